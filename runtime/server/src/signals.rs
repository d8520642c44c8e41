use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tenuto_protocol::SessionId;
use tokio::sync::{Notify, watch};
use tokio::time::Instant;

use crate::connection::Connection;

/// Wakes long polls. A signal carries nothing: whoever gets one reads the store again.
#[derive(Default)]
pub(crate) struct Signals {
    /// A topic is here only while somebody listens to it.
    topics: Mutex<HashMap<Topic, watch::Sender<()>>>,
    /// A session may have been unloaded with a deadline, or with work to go on with.
    pub work_parked: Notify,
    pub mail_posted: Notify,
    pub relay_left: Notify,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Topic {
    /// Something of the session was committed.
    Session(SessionId),
    /// That, or the session had an ephemeral event.
    Events(SessionId),
    AnySession,
    Feed,
}

/// Made before the first read, so that no change falls between a read and a wait.
pub struct Listener {
    caller: Arc<Connection>,
    topic: Topic,
    signal: watch::Receiver<()>,
    until: Option<Instant>,
}

impl Signals {
    pub fn session_changed(&self, id: &SessionId, feed_grew: bool) {
        let topics = self.topics.lock();
        let changed = [Topic::Session(id.clone()), Topic::Events(id.clone()), Topic::AnySession];
        for topic in changed.into_iter().chain(feed_grew.then_some(Topic::Feed)) {
            if let Some(signal) = topics.get(&topic) {
                signal.send_replace(());
            }
        }
    }

    pub fn ephemeral_events_came(&self, id: &SessionId) {
        if let Some(signal) = self.topics.lock().get(&Topic::Events(id.clone())) {
            signal.send_replace(());
        }
    }

    pub fn mail_changed(&self) {
        self.mail_posted.notify_one();
        self.topics.lock().get(&Topic::AnySession).inspect(|signal| signal.send_replace(()));
    }

    pub fn feed_grew(&self) {
        self.topics.lock().get(&Topic::Feed).inspect(|signal| signal.send_replace(()));
    }

    pub fn anything_changed(&self) {
        [&self.work_parked, &self.mail_posted, &self.relay_left].into_iter().for_each(Notify::notify_one);
        self.topics.lock().values().for_each(|signal| signal.send_replace(()));
    }
}

impl Listener {
    pub(crate) fn new(caller: &Arc<Connection>, topic: Topic, patience_ms: Option<u64>) -> Self {
        let signal = caller.runtime().signals.topics.lock().entry(topic.clone()).or_default().subscribe();
        let until = patience_ms.and_then(|millis| Instant::now().checked_add(Duration::from_millis(millis)));
        Self { caller: caller.clone(), topic, signal, until }
    }

    /// Whether what was read since the last wait may be out of date.
    pub(crate) fn has_changed(&self) -> bool {
        self.signal.has_changed().unwrap_or(false)
    }

    /// False once the time is up, or the caller has gone.
    pub async fn changed(&mut self) -> bool {
        if self.until.is_some_and(|until| until <= Instant::now()) {
            return false;
        }
        tokio::select! {
            _ = self.signal.changed() => true,
            () = self.caller.ended() => false,
            () = tokio::time::sleep_until(self.until.unwrap_or_else(Instant::now)), if self.until.is_some() => false,
        }
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let mut topics = self.caller.runtime().signals.topics.lock();
        if topics.get(&self.topic).is_some_and(|signal| signal.receiver_count() == 1) {
            topics.remove(&self.topic);
        }
    }
}
