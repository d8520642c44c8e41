//! The sessions that a host could not get going, and when it may try each again.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use tenuto_protocol::SessionId;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until};

use crate::outage::Backoff;

#[derive(Default)]
pub(super) struct Setbacks {
    sessions: Mutex<HashMap<SessionId, Setback>>,
    added: Notify,
}

struct Setback {
    backoff: Backoff,
    /// Absent once the pause is over. The entry stays, so that the next pause is longer.
    paused_until: Option<Instant>,
}

const BACKOFF: Backoff = Backoff::new(Duration::from_millis(500), Duration::from_secs(60));

impl Setbacks {
    /// Returns how long the session is left alone.
    pub fn add(&self, id: &SessionId) -> Duration {
        let mut sessions = self.sessions.lock();
        let setback = sessions.entry(id.clone()).or_insert(Setback { backoff: BACKOFF, paused_until: None });
        let pause = setback.backoff.next();
        setback.paused_until = Some(Instant::now() + pause);
        self.added.notify_one();
        pause
    }

    pub fn forget(&self, id: &SessionId) {
        self.sessions.lock().remove(id);
    }

    /// Forgets the sessions whose pause is over, unless they may still fail again.
    pub fn forget_unless(&self, is_current: impl Fn(&SessionId) -> bool) {
        self.sessions.lock().retain(|id, setback| setback.paused_until.is_some() || is_current(id));
    }

    pub fn is_paused(&self, id: &SessionId) -> bool {
        self.sessions.lock().get(id).is_some_and(|setback| setback.paused_until.is_some())
    }

    /// Waits until some pause is over, or else until `latest`, and ends every pause that is over by then.
    pub async fn end_next_pauses(&self, latest: Instant) {
        loop {
            let first = self.sessions.lock().values().filter_map(|setback| setback.paused_until).min();
            tokio::select! {
                biased;
                () = sleep_until(first.map_or(latest, |first| first.min(latest))) => break,
                () = self.added.notified() => {}
            }
        }
        let now = Instant::now();
        for setback in self.sessions.lock().values_mut() {
            setback.paused_until.take_if(|until| *until <= now);
        }
    }
}
