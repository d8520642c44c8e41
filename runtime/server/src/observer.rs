//! Following a session's events without attaching to it, whichever runtime has it, if any has.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use tenuto_protocol::{Error, ErrorCode, Event, EventJson, Result, SessionId, limits};
use tenuto_store::{LogQuery, Page};
use tokio::sync::Notify;

use crate::Runtime;

/// Gives every stored event once and in order, and between them the ephemeral events of this runtime.
pub struct Observer {
    runtime: Arc<Runtime>,
    session: SessionId,
    tap: Arc<Tap>,
    /// The last stored event that was given out, or that waits in `from_store`.
    seq: u64,
    from_store: VecDeque<(u64, EventJson)>,
    /// A read of the store is due. It stays due if a caller gives `next` up in the middle of it.
    has_gap: bool,
}

#[derive(Clone)]
pub struct Observed {
    /// The last stored event before this one.
    pub(crate) after: u64,
    pub(crate) is_stored: bool,
    pub json: EventJson,
    /// An event that comes from the store has yet to be decoded.
    pub(crate) event: Option<Arc<Event>>,
}

/// Where sessions put their events for their observers.
#[derive(Default)]
pub(crate) struct Observers(Mutex<HashMap<SessionId, Vec<Arc<Tap>>>>);

#[derive(Default)]
struct Tap {
    queue: Mutex<Queue>,
    changed: Notify,
}

#[derive(Default)]
struct Queue {
    events: VecDeque<Observed>,
    bytes: usize,
    /// The store may hold events that are not in the queue.
    has_missed: bool,
    is_deleted: bool,
}

impl Observed {
    pub fn seq(&self) -> Option<u64> {
        self.is_stored.then_some(self.after + 1)
    }

    pub fn into_event(self) -> Result<Arc<Event>> {
        match self.event {
            Some(event) => Ok(event),
            None => decode(&self.json).map(Arc::new),
        }
    }
}

pub(crate) fn decode(json: &EventJson) -> Result<Event> {
    json.decode().map_err(|cause| {
        Error::new(ErrorCode::StoreCorrupt, format!("A stored event is unreadable: {cause}. Run `tenuto store check`."))
    })
}

impl Observer {
    /// Starts after the stored event `seq`, without asking whether there is one. With 0, the session need not exist
    /// until the first call of `next`.
    pub(crate) fn after(runtime: Arc<Runtime>, session: SessionId, seq: u64) -> Self {
        let tap = Arc::new(Tap::default());
        runtime.observers.0.lock().entry(session.clone()).or_default().push(tap.clone());
        Self { runtime, session, tap, seq, from_store: VecDeque::new(), has_gap: true }
    }

    /// Starts after the stored event `after`, or else at this instant.
    pub(crate) async fn start(runtime: Arc<Runtime>, session: SessionId, after: Option<u64>) -> Result<Self> {
        let mut observer = Self::after(runtime, session, 0);
        let record = observer.runtime.store.session(&observer.session).await?;
        let end = record.ok_or_else(|| Error::no_such_session(&observer.session))?.seq;
        if after > Some(end) {
            let message = format!("The session's log ends at event {end}. Start from that or an earlier one.");
            return Err(Error::new(ErrorCode::InvalidCursor, message));
        }
        observer.wait_for_publication().await;
        let first_tapped = observer.tap.queue.lock().events.front().map(|event| event.after);
        observer.seq = after.unwrap_or(first_tapped.map_or(end, |first| first.min(end)));
        Ok(observer)
    }

    /// Fails when the session is deleted. Dropping the future loses nothing.
    pub async fn next(&mut self) -> Result<Observed> {
        loop {
            if let Some((seq, json)) = self.from_store.pop_front() {
                return Ok(Observed { after: seq - 1, is_stored: true, json, event: None });
            }
            match self.take_tapped()? {
                Tapped::Event(event) => return Ok(event),
                Tapped::Gap => self.catch_up().await?,
                Tapped::Nothing => self.tap.changed.notified().await,
            }
        }
    }

    fn take_tapped(&mut self) -> Result<Tapped> {
        let mut queue = self.tap.queue.lock();
        while let Some(event) = queue.events.pop_front_if(|event| event.after <= self.seq) {
            queue.bytes -= event.json.as_str().len();
            if event.after == self.seq {
                self.seq += u64::from(event.is_stored);
                return Ok(Tapped::Event(event));
            }
        }
        if queue.is_deleted {
            return Err(Error::session_not_found(&self.session, "It has been deleted."));
        }
        self.has_gap |= std::mem::take(&mut queue.has_missed) || !queue.events.is_empty();
        Ok(if self.has_gap { Tapped::Gap } else { Tapped::Nothing })
    }

    /// A commit shows in the store before its events reach the tap. The session's task does nothing else in between.
    async fn wait_for_publication(&self) {
        self.runtime.peek(&self.session, |_| ()).await;
    }

    /// Reads only as far as the next tapped event, so that the ephemeral ones keep their places.
    async fn catch_up(&mut self) -> Result<()> {
        let page = Page { from: Some(self.seq), limit: limits::PAGE_DEFAULT };
        let read = self.runtime.store.read(&self.session, LogQuery { page, backward: false, kinds: None }).await?;
        self.wait_for_publication().await;
        self.has_gap = false;
        let mut queue = self.tap.queue.lock();
        let tapped_from = queue.events.front().map_or(u64::MAX, |event| event.after);
        queue.has_missed |= read.next.is_some() || read.items.last().is_some_and(|(seq, _)| *seq > tapped_from);
        self.from_store.extend(read.items.into_iter().take_while(|(seq, _)| *seq <= tapped_from));
        self.seq = self.from_store.back().map_or(self.seq, |(seq, _)| *seq);
        Ok(())
    }
}

enum Tapped {
    Event(Observed),
    Gap,
    Nothing,
}

impl Drop for Observer {
    fn drop(&mut self) {
        let mut sessions = self.runtime.observers.0.lock();
        if let Some(observers) = sessions.get_mut(&self.session) {
            observers.retain(|tap| !Arc::ptr_eq(tap, &self.tap));
            if observers.is_empty() {
                sessions.remove(&self.session);
            }
        }
    }
}

impl Observers {
    /// An observer that is too far behind loses what waits for it, and finds the stored events in the store.
    pub fn publish(&self, session: &SessionId, events: impl Iterator<Item = Observed> + Clone) {
        self.change(Some(session), |queue| {
            if queue.bytes > limits::BACKLOG_OF_OBSERVER {
                *queue = Queue { is_deleted: queue.is_deleted, ..Queue::default() };
            }
            for event in events.clone() {
                queue.bytes += event.json.as_str().len();
                queue.events.push_back(event);
            }
        });
    }

    pub fn session_deleted(&self, session: &SessionId) {
        self.change(Some(session), |queue| queue.is_deleted = true);
        self.0.lock().remove(session);
    }

    /// `None` stands for any session.
    pub fn another_runtime_wrote(&self, session: Option<&SessionId>) {
        self.change(session, |queue| queue.has_missed = true);
    }

    fn change(&self, session: Option<&SessionId>, change: impl Fn(&mut Queue)) {
        let sessions = self.0.lock();
        let apply = |tap: &Arc<Tap>| {
            change(&mut tap.queue.lock());
            tap.changed.notify_one();
        };
        match session {
            Some(session) => sessions.get(session).into_iter().flatten().for_each(apply),
            None => sessions.values().flatten().for_each(apply),
        }
    }
}
