//! Seeing to it that each reply of a model is in the log once.

use tenuto_protocol::Payload;
use tenuto_protocol::events::ReplyDiscarded;

use super::{Output, Session};
use crate::ModelReply;

impl Session {
    /// Hands a reply to `take`. If that stores no event with its usage, one is added.
    pub(super) fn bill(&mut self, reply: ModelReply, take: impl FnOnce(&mut Self, ModelReply)) {
        let discarded = ReplyDiscarded { model: Some(reply.model.clone()), usage: reply.usage };
        let before = self.outputs.len();
        take(self, reply);
        let has_bill =
            |output: &Output| matches!(output, Output::Event { event, .. } if event.payload.bill().is_some());
        if !self.outputs[before..].iter().any(has_bill) {
            self.record(Payload::ReplyDiscarded(discarded));
        }
    }
}
