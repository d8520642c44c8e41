use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde_json::value::RawValue;
use tenuto_protocol::methods::{Method, Observe};
use tenuto_protocol::{Result, Secret, SessionId};

use crate::connection::Connection;
use crate::signals::{Listener, Topic};
use crate::{Keys, Observer, Runtime};

/// A caller that has no connection of its own, such as one HTTP request. It goes through the same routing table, and
/// so the same checks, as any client.
#[derive(Clone)]
pub struct Visitor(Arc<Connection>);

impl Visitor {
    pub fn admit(runtime: &Arc<Runtime>, keys: &Keys, token: Option<&Secret>) -> Result<Self> {
        let connection = Connection::new(runtime.clone(), keys.clone());
        connection.admit(keys.open(runtime, token)?, None);
        Ok(Self(connection))
    }

    pub fn call(&self, method: &str, params: &str) -> BoxFuture<'static, Result<Box<RawValue>>> {
        self.0.runtime.routes.call(self.0.clone(), method, params)
    }

    /// What `tenuto.observe` sends to a connection.
    pub async fn observe(&self, session: SessionId, after: Option<u64>) -> Result<Observer> {
        self.0.runtime.routes.check(&self.0, Observe::NAME)?;
        Observer::start(self.0.runtime.clone(), session, after).await
    }

    /// Tells when any session has changed.
    pub fn listen(&self) -> Listener {
        Listener::new(&self.0, Topic::AnySession, None)
    }
}
