use std::collections::{HashSet, VecDeque};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::value::RawValue;
use tenuto_protocol::peer::{Handler, Peer};
use tenuto_protocol::{Actor, ClientId, Error, ErrorCode, Grant, Result, SessionId, limits};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::watch;
use uuid::Uuid;

use crate::request_order::RequestOrder;
use crate::{Keys, Node, Runtime};

const DETACHMENTS_REMEMBERED: usize = 64;

/// One client.
pub(crate) struct Connection {
    pub id: ClientId,
    pub peer: Peer,
    pub node: Arc<Node>,
    /// That of its first token. It never changes, since its sessions and its requests in flight belong there.
    tenant: OnceLock<Arc<Runtime>>,
    pub keys: Keys,
    pub order: RequestOrder,
    /// What it may do, and what it calls itself.
    admission: Mutex<Option<(Grant, Option<String>)>>,
    sessions: Mutex<Sessions>,
    ended: watch::Sender<bool>,
    /// Its front counts requests itself, since it makes several calls for each.
    is_counted_by_front: AtomicBool,
}

#[derive(Default)]
struct Sessions {
    /// Each session that this client is attached to.
    joined: HashSet<SessionId>,
    detached: VecDeque<SessionId>,
}

impl Connection {
    pub fn new(node: Arc<Node>, keys: Keys) -> Arc<Self> {
        let (peer, tenant, order, admission, sessions, ended, is_counted_by_front) = Default::default();
        let connection = Self {
            id: Uuid::new_v4().into(),
            peer,
            node,
            tenant,
            keys,
            order,
            admission,
            sessions,
            ended,
            is_counted_by_front,
        };
        // This succeeds only where no token is needed.
        let _ = connection.keys.open(&connection.node, None).and_then(|grant| connection.admit(grant, None));
        Arc::new(connection)
    }

    /// Serves one client until it has gone. If there are keys, it must `connect` first.
    pub async fn serve(node: Arc<Node>, keys: Keys, input: impl AsyncRead + Unpin, output: impl AsyncWrite + Unpin) {
        let connection = Self::new(node, keys);
        connection.node.connections.lock().insert(connection.id.clone(), connection.clone());
        let close_if_anonymous = async {
            tokio::time::sleep(limits::TIME_TO_AUTHENTICATE).await;
            if !connection.is_authenticated() {
                connection.peer.close();
            }
            std::future::pending().await
        };
        let front = Front(connection.clone());
        tokio::select! {
            () = connection.peer.run(input, output, &front) => {}
            () = close_if_anonymous => {}
        }
        connection.node.connections.lock().remove(&connection.id);
    }

    pub fn is_authenticated(&self) -> bool {
        self.admission.lock().is_some()
    }

    pub fn admit(&self, grant: Grant, name: Option<String>) -> Result<()> {
        let refusal =
            || Error::new(ErrorCode::Forbidden, "A connection serves one tenant. Open another for this token.");
        let asked = self.node.tenant(&grant.tenant).ok_or_else(refusal)?;
        if !Arc::ptr_eq(self.tenant.get_or_init(|| asked.clone()), asked) {
            return Err(refusal());
        }
        *self.admission.lock() = Some((grant, name));
        Ok(())
    }

    pub fn leave_counting_to_front(&self) {
        self.is_counted_by_front.store(true, Ordering::Relaxed);
    }

    pub fn is_metered(&self) -> bool {
        !self.is_counted_by_front.load(Ordering::Relaxed)
    }

    pub fn runtime(&self) -> &Arc<Runtime> {
        self.tenant.get().expect("only `connect` is routed before admission")
    }

    pub fn belongs_to(&self, runtime: &Runtime) -> bool {
        self.tenant.get().is_some_and(|own| std::ptr::eq(&**own, runtime))
    }

    /// Stock SDKs match on the words in capitals.
    pub fn grant(&self) -> Result<Grant> {
        let message = "AUTHENTICATION_REQUIRED: call connect with the runtime's token first.";
        let grant = self.admission.lock().as_ref().map(|(grant, _)| grant.clone());
        grant.ok_or_else(|| Error::new(ErrorCode::AuthenticationRequired, message))
    }

    pub fn actor(&self) -> Actor {
        self.acting_for(None)
    }

    /// A client may claim any name, so the name of its token goes on record too.
    pub fn acting_for(&self, person: Option<String>) -> Actor {
        let (token, own) = self.admission.lock().clone().map(|(grant, name)| (grant.name, name)).unwrap_or_default();
        let name = match (person.or(own), token) {
            (Some(claimed), Some(token)) => Some(format!("{claimed} via {token}")),
            (claimed, token) => claimed.or(token),
        };
        Actor { client: self.id.clone(), name }
    }

    pub fn has_joined(&self, id: &SessionId) -> bool {
        self.sessions.lock().joined.contains(id)
    }

    pub fn has_joined_any(&self) -> bool {
        !self.sessions.lock().joined.is_empty()
    }

    pub fn note_joined(&self, id: &SessionId) {
        // It hung up while its request to attach was queued.
        if *self.ended.borrow() {
            return drop(self.runtime().leave(id, self.id.clone()));
        }
        let mut sessions = self.sessions.lock();
        sessions.detached.retain(|detached| detached != id);
        sessions.joined.insert(id.clone());
    }

    pub fn note_left(&self, id: &SessionId) {
        self.sessions.lock().joined.remove(id);
    }

    pub fn note_detached(&self, id: &SessionId) {
        let detached = &mut self.sessions.lock().detached;
        detached.truncate(DETACHMENTS_REMEMBERED - 1);
        detached.push_front(id.clone());
    }

    pub fn has_just_detached(&self, id: &SessionId) -> bool {
        self.sessions.lock().detached.contains(id)
    }

    pub async fn ended(&self) {
        let _ = self.ended.subscribe().wait_for(|ended| *ended).await;
    }
}

struct Front(Arc<Connection>);

impl Handler for Front {
    fn request(&self, method: &str, params: &str) -> BoxFuture<'static, Result<Box<RawValue>>> {
        crate::metrics::count_when_answered(method, self.0.node.routes.call(self.0.clone(), method, params))
    }

    fn notification(&self, method: &str, params: &str) -> Option<BoxFuture<'static, ()>> {
        Some(self.request(method, params).map(drop).boxed())
    }

    fn frame_limit(&self) -> usize {
        if self.0.is_authenticated() { limits::FRAME_BYTES } else { limits::FRAME_BYTES_BEFORE_AUTH }
    }

    fn pushes_back(&self) -> bool {
        true
    }

    fn input_ended(&self) {
        self.0.ended.send_replace(true);
        let joined = std::mem::take(&mut self.0.sessions.lock().joined);
        for session in joined {
            drop(self.0.runtime().leave(&session, self.0.id.clone()));
        }
    }
}
