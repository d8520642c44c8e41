//! What a repeated send or a late answer is told.
//!
//! This would grow with the log, so whatever is older than the last two contexts is left to the store's index.

use tenuto_protocol::{Event, Handle, Payload};

use super::{Accepted, Settlement, State, digest};

/// A session that never compacts forgets too. What is kept must cover a stop of the most calls that a turn can have.
const MOST_HANDLES: usize = 4096;

impl State {
    pub(crate) fn note_handle(&mut self, event: &Event) {
        let (seq, at) = (self.seq, event.timestamp);
        let accepted = |message_id, text: &str, before: Option<u64>| Accepted {
            seq,
            message_id: Clone::clone(message_id),
            prompt_digest: digest(text),
            messages_before: before.unwrap_or_default(),
        };
        match (Handle::of(&event.payload), &event.payload) {
            (Some(Handle::Key(key)), Payload::MessageQueued(it)) => {
                self.idempotency_keys
                    .insert(key, accepted(&it.message_id, &it.message.for_model(), it.messages_before));
            }
            (Some(Handle::Key(key)), Payload::UserMessage(it)) => {
                let text = it.transformed_content.as_ref().unwrap_or(&it.content);
                self.idempotency_keys.insert(key, accepted(&it.message_id, text, it.messages_before));
            }
            (Some(Handle::Key(key)), Payload::RunRetried(it)) => {
                let retry = accepted(&it.message_id, "", Some(self.messages));
                self.idempotency_keys.insert(key, Accepted { prompt_digest: Accepted::RETRY, ..retry });
            }
            (Some(Handle::Request(id)), payload) if let Some(it) = payload.settlement() => {
                self.settled.insert(id, Settlement { seq, stopped: it.stopped, by: it.by.cloned(), at });
            }
            (Some(Handle::Timer(key)), Payload::TimerAdded(timer)) => {
                self.timer_keys.insert(key, (seq, timer.id));
            }
            _ => {}
        }
        if self.settled.len() + self.idempotency_keys.len() + self.timer_keys.len() > MOST_HANDLES {
            self.forget_handles_up_to(seq.saturating_sub(MOST_HANDLES as u64 * 3 / 4));
        }
    }

    pub(super) fn forget_old_handles(&mut self) {
        self.forget_handles_up_to(self.context.started_at);
    }

    fn forget_handles_up_to(&mut self, cutoff: u64) {
        self.has_forgotten = true;
        self.idempotency_keys.retain(|_, accepted| accepted.seq > cutoff);
        self.settled.retain(|_, settlement| settlement.seq > cutoff);
        self.timer_keys.retain(|_, (seq, _)| *seq > cutoff);
    }

    pub(crate) fn may_have_forgotten(&self, handle: &Handle) -> bool {
        self.has_forgotten
            && match handle {
                Handle::Key(key) => !self.idempotency_keys.contains_key(key),
                Handle::Timer(key) => !self.timer_keys.contains_key(key),
                Handle::Request(id) => !self.settled.contains_key(id) && self.call_awaiting(id).is_none(),
            }
    }
}
