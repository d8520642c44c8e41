//! What is known of the model's context, and of the compactions and handoffs that replace it.

use tenuto_protocol::{CallId, MessageId, Payload};

use super::Ledger;
use crate::checker::Act;

#[derive(Clone, Debug)]
pub enum Said {
    User(MessageId),
    Assistant { text: String, calls: Vec<CallId> },
    Summary { text: String, first_request: Option<String> },
    Brief(String),
}

/// What an entry of a request stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Said,
    Result,
    Notice,
}

/// A compaction or a handoff that is under way.
#[derive(Debug, Default)]
pub struct Renewal {
    /// The `seq` of its start.
    pub began_at: usize,
    /// The `/handoff` that asked for it.
    pub command: Option<MessageId>,
    pub is_cut_off: bool,
    pub met_failed_commit: bool,
}

/// The recap call in flight.
pub struct Recap {
    /// Of the compaction or handoff that it was made for.
    pub began_at: usize,
    pub shown: Vec<Part>,
    pub is_stopped: bool,
}

impl Part {
    pub fn count_said(parts: &[Self]) -> usize {
        parts.iter().filter(|part| **part == Self::Said).count()
    }
}

impl Ledger {
    pub fn first_request(&self) -> Option<&str> {
        self.first_request.as_ref().and_then(|id| self.message(id)).map(|message| message.prompt.as_str())
    }

    pub fn is_in_turn(&self) -> bool {
        self.unanswered_turn.is_some() || self.open_calls().any(|call| !call.is_direct)
    }

    pub(super) fn stop_recap(&mut self) {
        self.compaction.iter_mut().for_each(|compaction| compaction.is_cut_off = true);
        self.recap.iter_mut().for_each(|recap| recap.is_stopped = true);
    }

    pub(super) fn note_context(&mut self, act: &Act, payload: &Payload) {
        let begin = |command| Some(Renewal { began_at: self.event_ids.len(), command, ..Renewal::default() });
        match payload {
            Payload::CompactionStart(_) => self.compaction = begin(None),
            Payload::CompactionComplete(complete) => {
                self.compaction = None;
                if let Some((text, recap)) = complete.summary_content.clone().zip(self.recap.as_ref()) {
                    let count = Part::count_said(&recap.shown[..complete.messages_removed]);
                    self.replace(count, Said::Summary { text, first_request: self.first_request().map(String::from) });
                    self.compactions += 1;
                }
            }
            Payload::HandoffStarted(started) => self.handoff = begin(started.message_id.clone()),
            Payload::HandoffCancelled(_) => {
                let lost = self.handoff.take().filter(|_| !matches!(act, Act::Abort | Act::Suspend));
                self.ended_command = lost.and_then(|handoff| handoff.command);
            }
            Payload::Handoff(_) => self.handed_off_in = self.exchange,
            Payload::ContextCleared(cleared) => {
                self.replace(self.conversation.len(), Said::Brief(cleared.initial_message.clone()));
                self.ended_command = self.handoff.take().and_then(|handoff| handoff.command);
                (self.cleared_in, self.compactions) = (self.exchange, 0);
            }
            _ => {}
        }
    }

    fn replace(&mut self, count: usize, with: Said) {
        self.conversation.splice(..count, [with]);
        (self.answered, self.refusals) = (self.answered.saturating_sub(count) + 1, 0);
    }
}
