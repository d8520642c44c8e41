//! One end of a JSON-RPC 2.0 connection. Runtime and client use the same one.

mod dialect;
mod envelope;
mod frame;
mod outbox;
mod reader;

use std::collections::HashMap;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::oneshot;

pub use self::dialect::Dialect;
use self::outbox::Outbox;
use crate::methods::Method;
use crate::{Error, ErrorCode, Result, json, limits};

/// What one end does with the other's messages. Each is handed over, and polled once, in the order of arrival.
pub trait Handler: Send + Sync + 'static {
    fn request(&self, method: &str, params: &str) -> BoxFuture<'static, Result<Box<RawValue>>>;

    /// Returns the work that is left, if any.
    fn notification(&self, method: &str, params: &str) -> Option<BoxFuture<'static, ()>>;

    fn frame_limit(&self) -> usize;

    /// Whether to stop reading while the other end does not read. At most one end may, or both could wait for ever.
    fn pushes_back(&self) -> bool {
        false
    }

    /// Nothing more will arrive. Requests in progress get a moment to finish.
    fn input_ended(&self) {}
}

/// A handle for sending. Sending never waits: it queues, within the limits in [`limits`].
#[derive(Clone, Default)]
pub struct Peer(Arc<Shared>);

#[derive(Default)]
struct Shared {
    outbox: Outbox,
    calls: Mutex<Calls>,
}

#[derive(Default)]
struct Calls {
    last_id: u64,
    waiting: HashMap<u64, oneshot::Sender<Result<Box<RawValue>>>>,
    ended: bool,
}

struct CancelOnDrop {
    peer: Peer,
    id: u64,
}

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        if self.peer.0.calls.lock().waiting.remove(&self.id).is_some() {
            let (method, param) = self.peer.dialect().cancellation();
            self.peer.notify(method, &[&format!(r#"{{"{param}":{}}}"#, self.id)]);
        }
    }
}

impl Peer {
    pub fn new(dialect: Dialect) -> Self {
        Self(Arc::new(Shared { outbox: Outbox::new(dialect), calls: Mutex::default() }))
    }

    /// Serves the connection until either end closes it.
    pub async fn run(&self, input: impl AsyncRead + Unpin, output: impl AsyncWrite + Unpin, handler: &impl Handler) {
        tokio::join!(reader::read(self, input, handler), self.0.outbox.write_to(output));
    }

    /// Queues the request at once, so requests leave in the order of the calls, whenever they are awaited.
    pub fn call<M: Method>(&self, params: &M::Params) -> impl Future<Output = Result<M::Result>> + Send + use<M> {
        let reply = self.call_raw(M::NAME, json::encode(params).get());
        async move {
            serde_json::from_str(reply.await?.get()).map_err(|cause| {
                let message = format!("The reply to {} is unreadable: {cause}. Is the other end Tenuto?", M::NAME);
                Error::new(ErrorCode::ParseError, message)
            })
        }
    }

    /// As [`Peer::call`], with `params` as JSON text.
    pub fn call_raw(&self, method: &str, params: &str) -> impl Future<Output = Result<Box<RawValue>>> + Send + use<> {
        self.start_call(method, params).1
    }

    /// As [`Peer::call_raw`], and dropping the future before the reply tells the other end to give the request up.
    pub fn call_until_dropped(
        &self,
        method: &str,
        params: &str,
    ) -> impl Future<Output = Result<Box<RawValue>>> + Send + use<> {
        let (id, reply) = self.start_call(method, params);
        let cancel = CancelOnDrop { peer: self.clone(), id };
        async move {
            let _cancel = cancel;
            reply.await
        }
    }

    fn start_call(&self, method: &str, params: &str) -> (u64, impl Future<Output = Result<Box<RawValue>>> + use<>) {
        let (sender, reply) = oneshot::channel();
        let mut calls = self.0.calls.lock();
        calls.last_id += 1;
        let head = format!(r#"{{"jsonrpc":"2.0","id":{},"method":{},"params":"#, calls.last_id, json::encode(&method));
        if head.len() + params.len() >= limits::FRAME_BYTES {
            let message = format!("The request is over the limit of {} bytes. Send less at once.", limits::FRAME_BYTES);
            let _ = sender.send(Err(Error::new(ErrorCode::FrameTooLarge, message)));
        } else if !calls.ended {
            let id = calls.last_id;
            calls.waiting.insert(id, sender);
            self.0.outbox.push(&[&head, params, "}"]);
        }
        let lost =
            |_| Error::new(ErrorCode::ConnectionLost, "The connection closed before a reply came. Connect again.");
        (calls.last_id, async move { reply.await.map_err(lost)? })
    }

    /// `method` is a name from the method table, and `params` are the pieces of one JSON value.
    pub fn notify(&self, method: &'static str, params: &[&str]) {
        self.0.outbox.push(&[&[r#"{"jsonrpc":"2.0","method":""#, method, r#"","params":"#], params, &["}"]].concat());
    }

    /// The other end is so far behind that it should get only what it cannot do without.
    pub fn is_behind(&self) -> bool {
        self.0.outbox.backlog() > limits::BACKLOG_WITHOUT_DELTAS
    }

    /// Returns when the other end has taken most of what it was sent.
    pub async fn caught_up(&self) {
        self.0.outbox.drained_to(limits::BACKLOG_OF_OBSERVER).await;
    }

    /// Writes what is queued, and then ends the connection.
    pub fn close(&self) {
        self.0.outbox.close();
    }

    /// Returns when nothing more will be written.
    pub async fn closed(&self) {
        self.0.outbox.died().await;
    }

    fn dialect(&self) -> Dialect {
        self.0.outbox.dialect
    }

    fn resolve(&self, id: &RawValue, reply: Result<Box<RawValue>>) {
        match id.get().parse().ok().and_then(|id: u64| self.0.calls.lock().waiting.remove(&id)) {
            Some(caller) => drop(caller.send(reply)),
            None => tracing::debug!(error = ?reply.err(), "ignoring a response to no request"),
        }
    }

    fn fail_calls(&self) {
        *self.0.calls.lock() = Calls { ended: true, ..Calls::default() };
    }
}
