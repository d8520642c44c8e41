use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::value::RawValue;
use tenuto_protocol::methods::{Method, Observe, Watch};
use tenuto_protocol::{Result, Secret, SessionId, WatchPage, WatchParams};

use crate::connection::Connection;
use crate::methods::inbox;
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
        Ok(Self(connection))
    }

    pub fn call(&self, method: &str, params: &str) -> BoxFuture<'static, Result<Box<RawValue>>> {
        self.0.node.routes.call(self.0.clone(), method, params)
    }

    /// What `tenuto.observe` sends to a connection.
    pub async fn observe(&self, session: SessionId, after: Option<u64>) -> Result<Observer> {
        self.0.node.routes.check(&self.0, Observe::NAME)?;
        Observer::start(self.0.runtime().clone(), session, after).await
    }

    /// The first page of `tenuto.watch`, without waiting.
    pub async fn open_feed(&self, cursor: Option<String>) -> Result<WatchPage> {
        self.0.node.routes.check(&self.0, Watch::NAME)?;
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
