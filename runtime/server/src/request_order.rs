//! Keeps one connection's requests about a session in the order in which they arrived.
//!
//! Most take their place in the session's queue as soon as they are read. One that first has to read a file or ask an
//! endpoint holds the later ones back, or an abort could overtake the message that it was meant to stop.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use serde::Deserialize;
use tenuto_protocol::SessionId;
use tokio::sync::watch;

#[derive(Default)]
pub(crate) struct RequestOrder(Mutex<HashMap<SessionId, Weak<Line>>>);

/// It exists for as long as some request holds it or waits in it.
#[derive(Default)]
struct Line {
    holds: watch::Sender<usize>,
    /// Its lock is given out in the order of asking.
    waiting: tokio::sync::Mutex<()>,
}

/// Dropping it lets the later requests go on.
pub(crate) struct Hold(Arc<Line>);

impl RequestOrder {
    /// A request must call this before it first waits for anything.
    pub fn hold(&self, session: &SessionId) -> Hold {
        let mut lines = self.0.lock();
        let line = lines.get(session).and_then(Weak::upgrade).unwrap_or_default();
        lines.insert(session.clone(), Arc::downgrade(&line));
        line.holds.send_modify(|holds| *holds += 1);
        Hold(line)
    }

    /// Returns when every earlier request about the session in `params` has taken its place.
    pub async fn wait_for_earlier(&self, params: &str) {
        if let Some(line) = self.line_of(params) {
            let _first = line.waiting.lock().await;
            let _ = line.holds.subscribe().wait_for(|holds| *holds == 0).await;
        }
    }

    fn line_of(&self, params: &str) -> Option<Arc<Line>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct About {
            session_id: SessionId,
        }
        let mut lines = self.0.lock();
        lines.retain(|_, line| line.strong_count() > 0);
        if lines.is_empty() {
            return None;
        }
        lines.get(&serde_json::from_str::<About>(params).ok()?.session_id)?.upgrade()
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        self.0.holds.send_modify(|holds| *holds -= 1);
    }
}
