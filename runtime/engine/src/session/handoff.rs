//! Giving the session a fresh context that starts from a brief.
//!
//! The brief and the clearing are one commit, so whatever cuts a handoff off, exactly one context is current.

use serde::Deserialize;
use tenuto_protocol::events::{RunEnded, SessionWarning};
use tenuto_protocol::{
    ContextCleared, Empty, ErrorCode, Fault, Handoff, HandoffReason, HandoffStarted, MessageId, Outcome, Payload, json,
};

use super::Session;
use super::runs::error_event;
use crate::facts::{NOTE_CHARS, clip};
use crate::situation::Idle;
use crate::state::AgentId;
use crate::{ModelReply, builtin};

impl Session {
    /// It begins when the open turn, if any, has ended.
    pub fn hand_off(&mut self) {
        self.open_handoff(HandoffReason::Manual, None);
        self.wake();
    }

    /// Tells the engine what only the store knows, for the brief.
    pub fn set_workers(&mut self, workers: Vec<String>) {
        self.situation.env.workers = workers;
    }

    pub(super) fn open_handoff(&mut self, reason: HandoffReason, message_id: Option<MessageId>) {
        if self.state.handoff.is_none() {
            self.record(Payload::HandoffStarted(HandoffStarted { reason, message_id }));
        }
    }

    pub(super) fn consider_handoff(&mut self) {
        if let Some(reason) = self.reason_to_hand_off() {
            self.open_handoff(reason, None);
        }
    }

    pub(super) fn finish_handoff(&mut self, reply: Result<ModelReply, Fault>) {
        let Some(HandoffStarted { reason, message_id }) = self.state.handoff.clone() else { return };
        let reply = match reply.and_then(whole) {
            Ok(reply) => reply,
            Err(fault) => {
                let message = format!("The handoff is cancelled, and the context is as it was. {}", fault.message);
                self.record(Payload::SessionWarning(SessionWarning { warning_type: "handoff".into(), message }));
                return self.fail_handoff(fault);
            }
        };
        let note = note_in(&reply).or(Some(reply.text).filter(|text| !text.trim().is_empty()));
        let (facts, context) = (&self.state.facts, &self.state.context);
        let skills = facts.skills.to_carry_over(&[], context.room_for_skills());
        let initial_message = facts.brief(&self.whose(), &self.env.workers, &skills, note.as_deref(), context.room());
        self.record(Payload::Handoff(Handoff {
            handoff_time: self.env.now,
            source_type: "local".into(),
            summary: note.map(|note| clip(&note, NOTE_CHARS)),
            reason,
            context_tokens: self.context_tokens(),
            model: Some(reply.model),
            usage: reply.usage,
        }));
        let messages_cleared = self.state.context.history.len();
        self.record(Payload::ContextCleared(ContextCleared { messages_cleared, initial_message }));
        if let Some(message_id) = message_id.filter(|id| self.is_pending(id)) {
            self.end_command(message_id, Outcome::Completed, None);
        }
    }

    /// Drops any summary too. The context stays as it was.
    pub(super) fn cancel_handoff(&mut self) {
        self.drop_recap(&AgentId::Own);
        if self.state.handoff.is_some() {
            self.record(Payload::HandoffCancelled(Empty {}));
        }
    }

    /// Its `/handoff` fails with it, or would start the next.
    pub(super) fn fail_handoff(&mut self, fault: Fault) {
        let command = self.state.handoff.as_ref().and_then(|handoff| handoff.message_id.clone());
        self.cancel_handoff();
        if let Some(message_id) = command.filter(|id| self.is_pending(id)) {
            self.record(error_event(&fault, None, Some(message_id.clone())));
            self.end_command(message_id, Outcome::Failed, Some(fault));
        }
    }

    fn end_command(&mut self, message_id: MessageId, outcome: Outcome, error: Option<Fault>) {
        self.record(Payload::RunEnded(RunEnded { error, ..RunEnded::new(message_id, outcome) }));
        self.volatile_mut().idle_due = Some(Idle::Finished);
    }

    pub(super) fn whose(&self) -> String {
        self.seat().map_or_else(|| format!("the session {}", self.id), |seat| format!("the seat {seat}"))
    }
}

/// A note that breaks off would lose the rest of what the fresh context needs.
fn whole(reply: ModelReply) -> Result<ModelReply, Fault> {
    if reply.is_cut_off && note_in(&reply).is_none() {
        let message = "The note was cut off at the model's output limit. Raise the provider's maxOutputTokens.".into();
        return Err(Fault { code: ErrorCode::ModelInvalidResponse, message });
    }
    Ok(reply)
}

pub(super) fn note_in(reply: &ModelReply) -> Option<String> {
    #[derive(Deserialize)]
    struct Arguments {
        note: String,
    }
    let mut arguments = reply.calls.iter().find(|call| call.name == builtin::HANDOFF)?.arguments.clone().into_bytes();
    json::repair(&mut arguments);
    serde_json::from_slice(&arguments).ok().map(|it: Arguments| it.note).filter(|note| !note.trim().is_empty())
}
