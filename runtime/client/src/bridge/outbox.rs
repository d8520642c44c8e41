use std::fmt::{Arguments, Write};

use parking_lot::Mutex;
use serde_json::value::RawValue;
use tenuto_protocol::{Error, Result, json};
use tokio::sync::Notify;

/// The messages that the other language has yet to take.
pub(super) struct Outbox {
    state: Mutex<State>,
    wake: Box<dyn Fn() + Send + Sync>,
    filled: Notify,
    drained: Notify,
}

#[derive(Default)]
struct State {
    /// A JSON array that lacks its closing bracket, or nothing.
    batch: String,
    is_closed: bool,
}

/// Above this, events wait in their streams, which are bounded too.
const BATCH_BYTES: usize = 4 * 1024 * 1024;

impl Outbox {
    pub fn new(wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self { state: Mutex::default(), wake: Box::new(wake), filled: Notify::new(), drained: Notify::new() }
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
            if self.state.lock().batch.len() <= BATCH_BYTES {
                return;
            }
            drained.await;
        }
    }

    pub fn close(&self, error: &Error, requested: bool) {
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
