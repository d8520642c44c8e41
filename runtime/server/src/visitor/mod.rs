mod reading;
mod reply;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::value::RawValue;
use tenuto_protocol::methods::{AnswerRequest, CreateThread, Method, Observe, SendMessage, Watch};
use tenuto_protocol::{
    AnswerParams, CreateThreadParams, Error, ErrorCode, MessageId, Result, Secret, SendParams, SessionId, WatchPage,
    WatchParams, json,
};

pub use self::reading::Standing;
pub use self::reply::ShownReply;
use crate::connection::Connection;
use crate::methods::{inbox, threads};
use crate::signals::{Listener, Topic};
use crate::{Keys, Node, Observer, metrics};

/// A caller that has no connection of its own, such as one HTTP request. It goes through the same routing table, and
/// so the same checks, as any client.
#[derive(Clone)]
pub struct Visitor(Arc<Connection>);

impl Visitor {
    pub fn admit(node: &Arc<Node>, keys: &Keys, token: Option<&Secret>) -> Result<Self> {
        let connection = Connection::new(node.clone(), keys.clone());
        connection.admit(keys.open(node, token)?, None)?;
        // Nobody reads what an attached client is sent. A visitor that wants events observes them.
        connection.peer.close();
        Ok(Self(connection))
    }

    /// Gives the name that is recorded with its answers.
    pub fn introduce(&self, name: String) -> Result<()> {
        self.0.admit(self.0.grant()?, Some(name))
    }

    /// For a front that makes several calls for one request of its client. From here on, only
    /// [`Self::count_request`] counts against the tenant's quota.
    pub fn count_requests_by_hand(&self) {
        self.0.leave_counting_to_front();
    }

    pub fn count_request(&self) -> Result<()> {
        self.0.runtime().quotas.admit_request()
    }

    /// Fails if the routing table would refuse a call of this method.
    pub fn check(&self, method: &str) -> Result<()> {
        self.0.node.routes.check(&self.0, method)
    }

    pub fn is_attached(&self, session: &SessionId) -> bool {
        self.0.has_joined(session)
    }

    pub fn ask<M: Method>(&self, params: &M::Params) -> impl Future<Output = Result<M::Result>> + Send + use<M> {
        let reply = self.call(M::NAME, json::encode(params).get());
        async move {
            serde_json::from_str(reply.await?.get()).map_err(|cause| {
                Error::new(
                    ErrorCode::Internal,
                    format!("The reply to {} is unreadable: {cause}. Report this.", M::NAME),
                )
            })
        }
    }

    pub fn call(&self, method: &str, params: &str) -> BoxFuture<'static, Result<Box<RawValue>>> {
        self.0.node.routes.call(self.0.clone(), method, params)
    }

    /// Creates the thread that `first` is addressed to, and sends that message, or does neither. Gives `None` if the
    /// thread exists already.
    pub async fn create_thread_with(&self, thread: CreateThreadParams, first: SendParams) -> Result<Option<MessageId>> {
        self.check(CreateThread::NAME)?;
        self.check(SendMessage::NAME)?;
        threads::create_with(&self.0, thread, first).await
    }

    /// Fails if the session would refuse this answer, and changes nothing.
    pub async fn rehearse_answer(&self, answer: AnswerParams) -> Result<()> {
        self.check(AnswerRequest::NAME)?;
        inbox::rehearse_answer(&self.0, answer).await
    }

    /// What `tenuto.observe` sends to a connection.
    pub async fn observe(&self, session: SessionId, after: Option<u64>) -> Result<Observer> {
        self.check(Observe::NAME)?;
        Observer::start(self.0.runtime().clone(), session, after).await
    }

    /// As [`Self::observe`], for a `seq` that the caller has just read. With 0, it may create the session afterwards.
    pub fn observe_after(&self, session: SessionId, seq: u64) -> Result<Observer> {
        self.check(Observe::NAME)?;
        Ok(Observer::after(self.0.runtime().clone(), session, seq))
    }

    /// The first page of `tenuto.watch`, without waiting.
    pub async fn open_feed(&self, cursor: Option<String>) -> Result<WatchPage> {
        self.check(Watch::NAME)?;
        inbox::watch(self.0.clone(), WatchParams { cursor, wait_ms: Some(0), limit: None }).await
    }

    /// A later page. The whole stream counts as one request.
    pub async fn follow_feed(&self, cursor: String) -> Result<WatchPage> {
        self.0.node.check_open()?;
        inbox::watch(self.0.clone(), WatchParams { cursor: Some(cursor), wait_ms: None, limit: None }).await
    }

    /// The whole process's metrics, in Prometheus's text format.
    pub async fn metrics(&self) -> Result<String> {
        let runtime = self.0.runtime();
        runtime.tenant().check_is_operator("Reading the metrics")?;
        Ok(metrics::render(&runtime.store).await)
    }

    /// Tells when any session has changed.
    pub fn listen(&self) -> Listener {
        Listener::new(&self.0, Topic::AnySession, None)
    }
}
