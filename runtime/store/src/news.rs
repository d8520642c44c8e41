use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tenuto_protocol::SessionId;
use tokio::sync::broadcast;

/// A listener that falls further behind takes it as [`News::Anything`].
const BACKLOG: usize = 256;

/// A hint that another runtime has written. Whoever gets one reads the tables, which alone are the truth.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum News {
    Session(SessionId),
    Feed,
    Mail,
    Relay,
    /// A session was unloaded with a deadline, or with work to go on with.
    Unloaded,
    Anything,
}

/// Passes news on to each tenant's listeners.
#[derive(Clone, Default)]
pub(crate) struct Subscribers(Arc<Mutex<HashMap<String, broadcast::Sender<News>>>>);

impl Subscribers {
    pub fn subscribe(&self, tenant: &str) -> broadcast::Receiver<News> {
        self.0.lock().entry(tenant.into()).or_insert_with(|| broadcast::Sender::new(BACKLOG)).subscribe()
    }

    /// `None` stands for every tenant.
    pub fn publish(&self, tenant: Option<&str>, news: &News) {
        let tenants = self.0.lock();
        let send = |listeners: &broadcast::Sender<News>| drop(listeners.send(news.clone()));
        match tenant {
            Some(tenant) => tenants.get(tenant).into_iter().for_each(send),
            None => tenants.values().for_each(send),
        }
    }
}
