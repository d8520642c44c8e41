use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use parking_lot::Mutex;
use serde_json::value::RawValue;
use subtle::ConstantTimeEq;
use tenuto_protocol::methods::{Connect, Method};
use tenuto_protocol::peer::{Handler, Peer};
use tenuto_protocol::{Actor, ClientId, Error, ErrorCode, Result, Secret, SessionId, limits};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::watch;
use uuid::Uuid;

use crate::Runtime;

const DETACHMENTS_REMEMBERED: usize = 64;

/// One client.
pub(crate) struct Connection {
    pub id: ClientId,
    pub peer: Peer,
    pub runtime: Arc<Runtime>,
    token: Option<Secret>,
    authenticated: AtomicBool,
    name: Mutex<Option<String>>,
    sessions: Mutex<Sessions>,
    ended: watch::Sender<bool>,
}

#[derive(Default)]
struct Sessions {
    /// Each session that this client is attached to, or has asked to be.
    joined: HashSet<SessionId>,
    detached: VecDeque<SessionId>,
}

impl Connection {
    /// Serves one client until it has gone. With a token, it must `connect` first.
    pub async fn serve(
        runtime: Arc<Runtime>,
        token: Option<Secret>,
        input: impl AsyncRead + Unpin,
        output: impl AsyncWrite + Unpin,
    ) {
        let connection = Arc::new(Self {
            id: Uuid::new_v4().into(),
            peer: Peer::default(),
            runtime,
            authenticated: token.is_none().into(),
            token,
            name: Mutex::default(),
            sessions: Mutex::default(),
            ended: watch::Sender::default(),
        });
        connection.runtime.connections.lock().insert(connection.id.clone(), connection.clone());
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
        connection.runtime.connections.lock().remove(&connection.id);
    }

    pub fn is_authenticated(&self) -> bool {
        self.authenticated.load(Ordering::Relaxed)
    }

    /// Stock SDKs match on the words in capitals.
    pub fn check_token(&self, given: Option<&Secret>) -> Result<()> {
        match (&self.token, given) {
            (None, None) => Ok(()),
            (Some(token), Some(given)) if token.expose().as_bytes().ct_eq(given.expose().as_bytes()).into() => Ok(()),
            (Some(_), _) => Err(Error::new(
                ErrorCode::AuthenticationFailed,
                "AUTHENTICATION_FAILED: the token is wrong or missing. Send the runtime's connection token.",
            )),
            (None, Some(_)) => Err(Error::new(
                ErrorCode::AuthenticationNotConfigured,
                "AUTHENTICATION_NOT_CONFIGURED: this runtime has no token. Send none, or start it with one.",
            )),
        }
    }

    pub fn admit(&self, name: Option<String>) {
        self.authenticated.store(true, Ordering::Relaxed);
        *self.name.lock() = name;
    }

    pub fn actor(&self) -> Actor {
        Actor { client: self.id.clone(), name: self.name.lock().clone() }
    }

    /// Comes before the request to attach is queued, so that a leave queued by a dropped connection follows it.
    pub fn note_joining(&self, id: &SessionId) {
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
        if !self.0.is_authenticated() && method != Connect::NAME {
            let message = "AUTHENTICATION_REQUIRED: call connect with the runtime's token first.";
            return ready(Err(Error::new(ErrorCode::AuthenticationRequired, message))).boxed();
        }
        if let Err(refusal) = self.0.runtime.sessions.check_open() {
            return ready(Err(refusal)).boxed();
        }
        self.0.runtime.routes.call(self.0.clone(), method, params)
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
            drop(self.0.runtime.leave(&session, self.0.id.clone()));
        }
    }
}
