use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, ready};
use parking_lot::Mutex;
use serde_json::value::RawValue;
use tenuto_protocol::methods::{self, Method};
use tenuto_protocol::peer::Peer;
use tenuto_protocol::{ClientId, Error, ErrorCode, Lifecycle, Result, RunWaitParams, SessionId, json};
use tokio::sync::{broadcast, oneshot, watch};

use crate::attachment::Attachment;
use crate::fanout::Fanout;
use crate::host;
use crate::invocations::Invocations;
use crate::outage::PATIENCE;

/// What outlasts any one connection: the way to the runtime, the attached sessions and the running handlers.
pub(crate) struct Link {
    /// A connection over stdio is the only one that its runtime ever has.
    can_reconnect: bool,
    /// The client reconnects without limit, so its calls need a limit of their own.
    pub never_gives_up: bool,
    route: Mutex<Route>,
    /// Follows `route`.
    pub is_up: watch::Sender<bool>,
    closed: watch::Sender<Option<Error>>,
    /// The runtime's names for this client's connections since it was last in step with all of its sessions.
    pub names: Mutex<Vec<ClientId>>,
    pub sessions: Mutex<HashMap<SessionId, Arc<Attachment>>>,
    pub observers: Mutex<HashMap<String, Arc<Fanout>>>,
    pub invocations: Invocations,
    pub hosts: Mutex<Vec<Weak<host::Shared>>>,
    pub lifecycle: broadcast::Sender<Lifecycle>,
    pub warnings: broadcast::Sender<String>,
}

enum Route {
    Up(Peer),
    /// Requests wait here, in order, for the next connection.
    Down(Vec<Held>),
    Closed(Error),
}

struct Held {
    method: String,
    params: String,
    sent: oneshot::Sender<Reply>,
}

pub(crate) type Reply = BoxFuture<'static, Result<Box<RawValue>>>;

const LIFECYCLE_BACKLOG: usize = 1024;
const WARNINGS_BACKLOG: usize = 256;

impl Link {
    pub fn new(can_reconnect: bool, never_gives_up: bool) -> Arc<Self> {
        Arc::new(Self {
            can_reconnect,
            never_gives_up,
            is_up: watch::Sender::default(),
            route: Mutex::new(Route::Down(Vec::new())),
            closed: watch::Sender::default(),
            names: Mutex::default(),
            sessions: Mutex::default(),
            observers: Mutex::default(),
            invocations: Invocations::default(),
            hosts: Mutex::default(),
            lifecycle: broadcast::Sender::new(LIFECYCLE_BACKLOG),
            warnings: broadcast::Sender::new(WARNINGS_BACKLOG),
        })
    }

    /// Reports trouble that no caller is there to be told of.
    pub fn warn(&self, message: String) {
        tracing::warn!("{message}");
        let _ = self.warnings.send(message);
    }

    pub async fn call<M: Method>(&self, params: &M::Params) -> Result<M::Result> {
        decode::<M>(&self.call_raw(M::NAME, json::encode(params).get()).await?)
    }

    /// For a request that takes effect once, however often it arrives.
    pub async fn call_until_answered<M: Method>(&self, params: &M::Params) -> Result<M::Result> {
        decode::<M>(&self.repeat(M::NAME, json::encode(params).get()).await?)
    }

    pub async fn call_raw(&self, method: &str, params: &str) -> Result<Box<RawValue>> {
        if method == methods::WaitForRun::NAME
            && let Ok(wait) = serde_json::from_str::<RunWaitParams>(params)
        {
            // A wait for a run lasts as long as its caller said, whether or not the runtime is there.
            let patience = wait.timeout_ms.map_or(Duration::MAX, Duration::from_millis).max(PATIENCE);
            return tokio::select! {
                biased;
                report = self.within_outage(method, patience, self.repeat(method, params)) => report,
                never = self.warn_of_stalls(&wait.session_id, &wait.message_id) => match never {},
            };
        }
        self.within_outage(method, PATIENCE, self.call_by_kind(method, params)).await
    }

    async fn call_by_kind(&self, method: &str, params: &str) -> Result<Box<RawValue>> {
        match methods::kind_of(method) {
            Some(methods::Kind::Read) => return self.repeat(method, params).await,
            Some(methods::Kind::Keyed) if self.can_reconnect => return self.call_under_key(method, params).await,
            _ => {}
        }
        match self.request(method, params).await {
            Err(lost) if lost.code == ErrorCode::ConnectionLost => {
                self.reconnected().await?;
                let message = format!(
                    "The connection dropped during {method}, which may or may not have taken effect. \
                     The client has reconnected: check the session's status."
                );
                Err(Error::new(ErrorCode::ConnectionLost, message))
            }
            reply => reply,
        }
    }

    /// After a request was lost. If the runtime has died, this fails with its last words.
    pub async fn reconnected(&self) -> Result<()> {
        self.repeat(methods::Ping::NAME, "{}").await.map(drop)
    }

    pub async fn repeat(&self, method: &str, params: &str) -> Result<Box<RawValue>> {
        loop {
            match self.request(method, params).await {
                Err(lost) if lost.code == ErrorCode::ConnectionLost => match self.why_closed() {
                    Some(error) => return Err(error),
                    None => tokio::task::yield_now().await,
                },
                reply => return reply,
            }
        }
    }

    /// Queues the request at once.
    pub fn request(&self, method: &str, params: &str) -> Reply {
        match &mut *self.route.lock() {
            Route::Up(peer) => send(peer, method, params),
            Route::Closed(error) => ready(Err(error.clone())).boxed(),
            Route::Down(held) => {
                let (sent, reply) = oneshot::channel();
                // An outage has no limit, so the requests of callers who gave up must not pile up.
                if held.len() == held.capacity() {
                    held.retain(|held| !held.sent.is_closed());
                }
                held.push(Held { method: method.into(), params: params.into(), sent });
                let closed = |_| Error::new(ErrorCode::ConnectionLost, "The client closed. Start a new one.");
                async move { reply.await.map_err(closed)?.await }.boxed()
            }
        }
    }

    pub fn go_up(&self, peer: &Peer) {
        let mut route = self.route.lock();
        let Route::Down(held) = &mut *route else { return peer.close() };
        for Held { method, params, sent } in held.drain(..).filter(|held| !held.sent.is_closed()) {
            let _ = sent.send(send(peer, &method, &params));
        }
        *route = Route::Up(peer.clone());
        self.is_up.send_replace(true);
    }

    pub fn go_down(&self) {
        let mut route = self.route.lock();
        if let Route::Up(_) = *route {
            *route = Route::Down(Vec::new());
            self.is_up.send_replace(false);
        }
    }

    /// Fails every waiter and stops every handler. The first reason stands.
    pub fn close(&self, reason: Error) {
        {
            let mut route = self.route.lock();
            match &*route {
                Route::Closed(_) => return,
                Route::Up(peer) => peer.close(),
                Route::Down(_) => {}
            }
            *route = Route::Closed(reason.clone());
        }
        for session in self.attachments() {
            self.detach(&session, reason.clone());
        }
        self.closed.send_replace(Some(reason));
    }

    pub fn why_closed(&self) -> Option<Error> {
        match &*self.route.lock() {
            Route::Closed(reason) => Some(reason.clone()),
            _ => None,
        }
    }

    pub async fn closed(&self) -> Error {
        let mut closed = self.closed.subscribe();
        let reason = closed.wait_for(Option::is_some).await.ok().and_then(|reason| reason.clone());
        reason.expect("the sender lives in self")
    }

    pub fn attachment(&self, id: &SessionId) -> Option<Arc<Attachment>> {
        self.sessions.lock().get(id).cloned()
    }

    pub fn attachments(&self) -> Vec<Arc<Attachment>> {
        self.sessions.lock().values().cloned().collect()
    }

    /// Ends a session's streams with `reason`, and stops its handlers.
    pub fn detach(&self, session: &Arc<Attachment>, reason: Error) {
        let mut sessions = self.sessions.lock();
        if sessions.get(&session.id).is_some_and(|known| Arc::ptr_eq(known, session)) {
            sessions.remove(&session.id);
            // In this order, no handler can start in between.
            session.fanout.end(reason.clone());
            self.invocations.abandon(&session.id, reason.code);
        }
    }
}

/// A wait that nobody wants any more must not stay open in the runtime. A change is never cut off half done.
fn send(peer: &Peer, method: &str, params: &str) -> Reply {
    match methods::kind_of(method) {
        Some(methods::Kind::Read | methods::Kind::Wait) => peer.call_until_dropped(method, params).boxed(),
        _ => peer.call_raw(method, params).boxed(),
    }
}

pub(crate) fn decode<M: Method>(reply: &RawValue) -> Result<M::Result> {
    serde_json::from_str(reply.get()).map_err(|cause| unreadable(&format!("The reply to {}", M::NAME), cause))
}

/// Splits a JSON object into its members, which stay undecoded.
pub(crate) fn members(object: &str) -> Result<BTreeMap<String, &RawValue>> {
    serde_json::from_str(object).map_err(|_| Error::invalid_params("The params are not an object. Give one."))
}

pub(crate) fn unreadable(what: &str, cause: serde_json::Error) -> Error {
    Error::new(ErrorCode::ParseError, format!("{what} is unreadable: {cause}. Use a client as new as the runtime."))
}
