//! Hosts whose `options` run in the other language.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::FutureExt;
use parking_lot::Mutex;
use serde_json::json;
use tenuto_protocol::json::encode;
use tenuto_protocol::{Empty, Error, ErrorCode, Labels, Result, SessionId};
use tokio::sync::oneshot;

use super::outbox::Outbox;
use crate::host::Plan;
use crate::{Client, Events, HandlerError, Host, Session, SessionConfig};

pub(super) struct Hosts {
    outbox: Arc<Outbox>,
    /// By the id of the command that started each.
    running: Mutex<HashMap<u64, Arc<Host>>>,
    last_ticket: AtomicU64,
    /// The hosts that wait for options, by ticket.
    asked: Mutex<HashMap<u64, oneshot::Sender<Result<Plan, HandlerError>>>>,
}

impl Hosts {
    pub fn new(outbox: Arc<Outbox>) -> Arc<Self> {
        let (running, last_ticket, asked) = Default::default();
        Arc::new(Self { outbox, running, last_ticket, asked })
    }

    /// Returns when the host has stopped.
    pub async fn run(self: &Arc<Self>, id: u64, client: &Client, limit: usize, labels: Labels) -> Result<()> {
        let this = self.clone();
        let planner = move |session, labels| this.clone().ask(id, session, labels).boxed();
        let host = Arc::new(Host::start(client, limit, labels, Box::new(planner)).await?);
        self.running.lock().insert(id, host.clone());
        self.outbox.head(id, &encode(&Empty {}));
        let stopped = host.stopped().await;
        self.running.lock().remove(&id);
        stopped
    }

    pub fn get(&self, id: u64) -> Result<Arc<Host>> {
        let stopped = || Error::new(ErrorCode::ShuttingDown, "The host has stopped. Start another.");
        self.running.lock().get(&id).cloned().ok_or_else(stopped)
    }

    /// Gives a host the options that it asked for, and says how its opening of the session went.
    pub async fn supply(&self, ticket: u64, config: Result<SessionConfig>) -> Result<(Session, Events)> {
        let config = config.inspect_err(|invalid| self.refuse(ticket, invalid.to_string()))?;
        let (opened, outcome) = oneshot::channel();
        if let Some(host) = self.asked.lock().remove(&ticket) {
            let _ = host.send(Ok(Plan { config, opened: Some(opened) }));
        }
        outcome.await.unwrap_or_else(|_| Err(Error::new(ErrorCode::Cancelled, "The host did not open the session.")))
    }

    pub fn refuse(&self, ticket: u64, cause: String) {
        if let Some(host) = self.asked.lock().remove(&ticket) {
            let _ = host.send(Err(cause.into()));
        }
    }

    async fn ask(self: Arc<Self>, id: u64, session: SessionId, labels: Labels) -> Result<Plan, HandlerError> {
        let ticket = self.last_ticket.fetch_add(1, Ordering::Relaxed) + 1;
        let (host, plan) = oneshot::channel();
        self.asked.lock().insert(ticket, host);
        let request = encode(&json!({ "ticket": ticket, "sessionId": session, "labels": labels }));
        self.outbox.event(id, request.get()).await;
        plan.await?
    }
}
