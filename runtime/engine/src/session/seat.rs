//! Occupying a seat: its mail, and the calls of its tools, which the driver carries out.

use serde_json::Value;
use tenuto_protocol::events::{BuiltinStarted, MessageQueued, SessionWarning};
use tenuto_protocol::{Actor, Address, CallId, Empty, Error, ErrorCode, Mail, Message, Payload, Result, Seated};

use super::Session;
use super::calls::Ending;
use crate::builtin::SeatTool;
use crate::notices;
use crate::state::{Call, Stage};
use crate::tools::Source;

/// A call that may be carried out again after a crash, so whatever it does must be keyed by its `id`.
#[derive(Clone, Debug, PartialEq)]
pub struct SeatCall {
    pub id: CallId,
    pub tool: SeatTool,
    pub arguments: Value,
    /// The caller. No argument can change it.
    pub seat: Address,
    /// Of the mail that started the run, or 0.
    pub hops: u32,
}

impl Session {
    pub fn seat(&self) -> Option<&Address> {
        self.state.seat.as_ref().map(|seated| &seated.seat)
    }

    /// Also gives a seat that it has a new charter. The store refuses the commit if another session has the seat.
    pub fn take_seat(&mut self, seated: Seated) {
        self.record(Payload::Seated(seated));
    }

    pub fn leave_seat(&mut self, by: &Actor) {
        if self.state.seat.is_some() {
            self.abort(by);
            self.record(Payload::Unseated(Empty {}));
        }
    }

    /// Queues mail for a run of its own.
    pub fn receive(&mut self, mail: Mail) {
        if self.seat() == Some(&mail.to) {
            let (prompt, source) = (notices::mail(&mail), Some("seat".into()));
            let message = Message { prompt, display_prompt: Some(mail.text), source, ..Message::default() };
            let (message_id, mail) = (mail.message_id, Some(mail.envelope));
            self.record(Payload::MessageQueued(MessageQueued { message_id, message, mail, messages_before: None }));
            self.announce_queue_changed();
            self.wake();
        }
    }

    /// The call that should be under way.
    pub fn seat_call(&self) -> Option<SeatCall> {
        let call = self.state.running_builtin().filter(|_| self.awake)?;
        Some(SeatCall {
            id: call.id.clone(),
            tool: SeatTool::named(&call.name)?,
            arguments: call.arguments.clone(),
            seat: self.seat()?.clone(),
            hops: self.hops_of(call),
        })
    }

    /// 0 unless the call comes of mail.
    pub(super) fn hops_of(&self, call: &Call) -> u32 {
        self.state.run.as_ref().filter(|_| !call.is_direct()).map_or(0, |run| run.hops)
    }

    /// A call that was stopped meanwhile keeps that verdict.
    pub fn finish_seat_call(&mut self, id: &CallId, result: Result<String>) {
        // Only the model hears the refusal, and whoever waits for the chain's work would not know why it has stalled.
        if let Err(Error { code: ErrorCode::TooManyHops, message, .. }) = &result {
            let (warning_type, message) = (ErrorCode::TooManyHops.to_string(), message.clone());
            self.record(Payload::SessionWarning(SessionWarning { warning_type, message }));
        }
        self.end_call(
            id,
            result.map_or_else(|Error { code, message, .. }| Ending::refusal(code, message), Ending::success),
        );
        self.advance();
    }

    /// One at a time, so that the messages of one reply are sent in its order.
    pub(super) fn start_builtin(&mut self, call: &Call) {
        let is_being_checked = |it: &Call| {
            matches!(it.stage, Stage::New | Stage::Approved) && matches!(self.tool_of(it), Some((Source::Seat, _)))
        };
        let is_next = !self.state.calls.iter().take_while(|it| it.id != call.id).any(is_being_checked);
        if is_next && self.state.running_builtin().is_none() && !self.is_cleaning_up() {
            self.record(Payload::BuiltinStarted(BuiltinStarted { call_id: call.id.clone() }));
        }
    }

    pub(super) fn not_in_a_handoff(&self) -> Ending {
        Ending::refusal(ErrorCode::NotInHandoff, notices::not_in_a_handoff(&self.whose()))
    }
}
