//! Tokens that an application gives, when it is asked with the event `mcp.oauth_required`.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use parking_lot::Mutex;
use tenuto_protocol::{ClientId, McpOauthCompleted, McpOauthOutcome, McpOauthRequired, Payload, Secret};
use tokio::sync::{oneshot, watch};

/// The application may have to wait for a person to log in.
const PATIENCE: Duration = Duration::from_secs(10 * 60);

/// One session's requests for tokens. None is stored, since each ends with its server.
#[derive(Default)]
pub struct TokenHost(Mutex<State>);

#[derive(Default)]
struct State {
    listeners: HashSet<ClientId>,
    open: HashMap<String, oneshot::Sender<Option<Secret>>>,
    notices: Vec<Payload>,
}

impl TokenHost {
    /// From now on, servers wait for this client's answers.
    pub fn add_listener(&self, client: ClientId) {
        self.0.lock().listeners.insert(client);
    }

    /// The open requests are cancelled when their last listener has gone.
    pub fn remove_listener(&self, client: &ClientId) {
        let mut state = self.0.lock();
        state.listeners.remove(client);
        if state.listeners.is_empty() {
            state.open.clear();
        }
    }

    /// Says whether the request was still open. No token cancels it.
    pub fn answer(&self, request: &str, token: Option<Secret>) -> bool {
        self.0.lock().open.remove(request).is_some_and(|asker| asker.send(token).is_ok())
    }

    /// The events that the session has yet to send.
    pub fn take_notices(&self) -> Vec<Payload> {
        std::mem::take(&mut self.0.lock().notices)
    }

    pub(super) fn is_listening(&self) -> bool {
        !self.0.lock().listeners.is_empty()
    }

    /// `announce` tells the session that there are notices. Dropping the future withdraws the request.
    pub(super) async fn ask(&self, request: McpOauthRequired, announce: &watch::Sender<()>) -> Option<Secret> {
        let (asker, answer) = oneshot::channel();
        let mut open =
            Open { host: self, announce, id: request.request_id.clone(), outcome: McpOauthOutcome::Cancelled };
        self.0.lock().open.insert(open.id.clone(), asker);
        open.tell(Payload::McpOauthRequired(Box::new(request)));
        if !self.is_listening() {
            return None;
        }
        let token = tokio::time::timeout(PATIENCE, answer).await.ok()?.ok()??;
        open.outcome = McpOauthOutcome::Token;
        Some(token)
    }
}

struct Open<'a> {
    host: &'a TokenHost,
    announce: &'a watch::Sender<()>,
    id: String,
    outcome: McpOauthOutcome,
}

impl Open<'_> {
    fn tell(&self, notice: Payload) {
        self.host.0.lock().notices.push(notice);
        self.announce.send_replace(());
    }
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        self.host.0.lock().open.remove(&self.id);
        self.tell(Payload::McpOauthCompleted(McpOauthCompleted { request_id: self.id.clone(), outcome: self.outcome }));
    }
}
