use std::fmt::{Arguments, Write};
use std::sync::Weak;

use parking_lot::Mutex;
use serde_json::value::RawValue;
use tenuto_protocol::{Error, Result, json};
use tokio::sync::{Notify, mpsc};

use crate::Events;
use crate::fanout::Inbox;

/// The messages that the other language has yet to take.
pub(super) struct Outbox {
    state: Mutex<State>,
    wake: Box<dyn Fn() + Send + Sync>,
    filled: Notify,
    drained: Notify,
    /// The streams that are being copied here.
    sources: Mutex<Vec<Weak<Inbox>>>,
}

#[derive(Default)]
struct State {
    /// A JSON array that lacks its closing bracket, or nothing.
    batch: String,
    /// The last events are not held back, since nobody may be left to take them.
    is_closing: bool,
    is_closed: bool,
}

/// Above this, events wait in their streams, which are bounded too.
const BATCH_BYTES: usize = 4 * 1024 * 1024;

impl Outbox {
    pub fn new(wake: impl Fn() + Send + Sync + 'static) -> Self {
        let (state, filled, drained, sources) = Default::default();
        Self { state, wake: Box::new(wake), filled, drained, sources }
    }

    pub fn add_source(&self, events: &Events) {
        self.sources.lock().push(events.inbox());
    }

    /// Waits until every event that has reached the client is here.
    pub async fn caught_up(&self) {
        let (bookmark, mut all_dropped) = mpsc::channel(1);
        self.sources.lock().retain(|source| source.upgrade().inspect(|inbox| inbox.bookmark(&bookmark)).is_some());
        drop(bookmark);
        all_dropped.recv().await;
    }

    /// `fields` are the members of a JSON object, without its braces.
    pub fn push(&self, kind: &str, fields: Arguments<'_>) {
        let mut state = self.state.lock();
        if state.is_closed {
            return;
        }
        let was_empty = state.batch.is_empty();
        let _ = write!(state.batch, r#"{}{{"type":"{kind}",{fields}}}"#, if was_empty { '[' } else { ',' });
        state.is_closed = kind == "closed";
        drop(state);
        if was_empty {
            self.filled.notify_waiters();
            (self.wake)();
        }
    }

    pub fn reply(&self, id: u64, reply: Result<Box<RawValue>>) {
        match reply {
            Ok(result) => self.push("reply", format_args!(r#""id":{id},"result":{result}"#)),
            Err(error) => self.push("reply", format_args!(r#""id":{id},"error":{}"#, json::encode(&error))),
        }
    }

    pub fn head(&self, id: u64, head: &RawValue) {
        self.push("head", format_args!(r#""id":{id},"head":{head}"#));
    }

    pub async fn event(&self, id: u64, event: &str) {
        self.push("event", format_args!(r#""id":{id},"event":{event}"#));
        loop {
            let drained = self.drained.notified();
            if self.has_room() {
                return;
            }
            drained.await;
        }
    }

    fn has_room(&self) -> bool {
        let state = self.state.lock();
        state.is_closing || state.batch.len() <= BATCH_BYTES
    }

    pub async fn close(&self, error: &Error, requested: bool) {
        self.state.lock().is_closing = true;
        self.drained.notify_waiters();
        self.caught_up().await;
        // Replies that waited for the same events go first, as do the handlers' cancellations.
        tokio::task::yield_now().await;
        self.push("closed", format_args!(r#""error":{},"requested":{requested}"#, json::encode(error)));
    }

    pub fn take(&self) -> Option<String> {
        let batch = std::mem::take(&mut self.state.lock().batch);
        self.drained.notify_waiters();
        (!batch.is_empty()).then(|| batch + "]")
    }

    pub async fn next(&self) -> Option<String> {
        loop {
            let filled = self.filled.notified();
            let was_closed = self.state.lock().is_closed;
            match self.take() {
                None if !was_closed => filled.await,
                batch => return batch,
            }
        }
    }
}
