//! The loop: from message to turn to turn to outcome.

use tenuto_protocol::events::{RunEnded, SessionError, SessionIdle};
use tenuto_protocol::{Delivery, Empty, ErrorCode, Fault, HandoffReason, MessageId, Outcome, Payload, limits};

use super::{Idle, Session};
use crate::Entry;
use crate::state::{Call, Phase, Queued, Stage, is_handoff_command};

impl Session {
    pub(super) fn may_call_model(&self) -> bool {
        self.awake && self.cleanups.is_empty() && (self.has_credentials || !self.clients.is_empty())
    }

    pub(super) fn advance_runs(&mut self) {
        loop {
            match self.state.run.as_ref().map(|run| run.phase) {
                Some(Phase::AwaitingCalls) if self.turn_calls().any(Call::is_open) => return,
                Some(Phase::AwaitingCalls) if self.model_has_more_to_read() => {
                    self.end_turn();
                    self.consider_handoff();
                }
                Some(Phase::AwaitingCalls) => {
                    self.end_run(Outcome::Completed, None);
                    self.consider_handoff();
                }
                _ if self.model.is_some() || !self.may_call_model() => return,
                Some(Phase::BeforeTurn) if self.has_lost_its_steering() => self.end_run(Outcome::Completed, None),
                None | Some(Phase::BeforeTurn) if self.state.handoff.is_some() => return self.ask_for_note(),
                Some(Phase::BeforeTurn) if self.is_going_in_circles() => {
                    let message = format!(
                        "For {} turns the model asked only for calls that could not run. Check its tools and approvers.",
                        limits::FRUITLESS_TURNS
                    );
                    self.fail_run(Fault { code: ErrorCode::ModelInvalidResponse, message }, None);
                }
                Some(Phase::BeforeTurn) => {
                    while self.deliver_queued(Queued::is_steering, Delivery::Steering) {}
                    self.start_turn();
                }
                Some(Phase::AwaitingModel) if self.compact_before_turn() => return,
                Some(Phase::AwaitingModel) => self.call_model(),
                None if let Some(command) = self.next_handoff_command() => {
                    self.open_handoff(HandoffReason::Manual, Some(command));
                }
                None if !self.state.queue_held && self.deliver_queued(|_| true, Delivery::Queued) => {}
                None => return,
            }
        }
    }

    /// It stays in the queue until its handoff is done, so a stop treats it as any other message.
    fn next_handoff_command(&self) -> Option<MessageId> {
        let next = self.state.queue.front().filter(|_| !self.state.queue_held)?;
        is_handoff_command(&next.message).then(|| next.id.clone())
    }

    /// The run went on only for a message, which was discarded while a handoff held it.
    fn has_lost_its_steering(&self) -> bool {
        matches!(self.state.context.history.last(), Some(Entry::Assistant(_)))
            && !self.state.queue.iter().any(Queued::is_steering)
    }

    fn is_going_in_circles(&self) -> bool {
        self.state.run.as_ref().is_some_and(|run| run.turn - run.last_fruitful_turn > limits::FRUITLESS_TURNS)
    }

    fn turn_calls(&self) -> impl Iterator<Item = &Call> {
        self.state.calls.iter().filter(|call| !call.is_direct())
    }

    fn model_has_more_to_read(&self) -> bool {
        let is_ended = self.turn_calls().any(|call| matches!(call.stage, Stage::Ended { ends_run: true, .. }));
        // A message that cannot join at once may yet be discarded, and would leave the model nothing to answer.
        let is_steered = self.may_call_model() && self.state.queue.iter().any(Queued::is_steering);
        !is_ended && (self.turn_calls().next().is_some() || is_steered)
    }

    /// Gives the current run, if there is one, its outcome. Its calls must have ended.
    pub(super) fn end_run(&mut self, outcome: Outcome, error: Option<Fault>) {
        self.end_turn();
        let Some(run) = self.state.run.clone() else { return };
        for message_id in std::iter::once(run.message_id).chain(run.joined) {
            let (final_text_seq, error) = (run.final_text_seq, error.clone());
            self.record(Payload::RunEnded(RunEnded { message_id, outcome, final_text_seq, error }));
        }
        let is_stopped = matches!(outcome, Outcome::Aborted | Outcome::Suspended);
        self.idle_due = Some(if is_stopped { Idle::Stopped } else { Idle::Finished });
    }

    pub(super) fn fail_run(&mut self, fault: Fault, status: Option<u16>) {
        self.retract_reply();
        self.end_turn();
        self.record(self.error_event(&fault, status));
        self.end_run(Outcome::Failed, Some(fault));
    }

    pub(super) fn error_event(&self, fault: &Fault, status_code: Option<u16>) -> Payload {
        error_event(fault, status_code, self.messages_in_run().next().cloned())
    }

    /// One `session.idle` follows the last run of a queue.
    pub(super) fn announce_idle(&mut self) {
        if self.state.run.is_none()
            && (self.state.queue.is_empty() || self.state.queue_held)
            && let Some(idle) = self.idle_due.take()
        {
            self.announce(Payload::AssistantIdle(Empty {}));
            self.announce(Payload::SessionIdle(SessionIdle { aborted: (idle == Idle::Stopped).then_some(true) }));
        }
    }
}

pub(super) fn error_event(
    fault: &Fault,
    status_code: Option<u16>,
    originating_message_id: Option<MessageId>,
) -> Payload {
    let error_type = match fault.code {
        ErrorCode::ModelAuthentication => "authorization",
        ErrorCode::ModelRateLimited => "rate_limit",
        ErrorCode::ModelQuotaExhausted => "quota",
        ErrorCode::ModelContextOverflow => "context_limit",
        ErrorCode::StoreFull | ErrorCode::StoreCorrupt | ErrorCode::StoreUnavailable => "storage",
        _ => "query",
    };
    Payload::SessionError(SessionError {
        error_type: error_type.into(),
        message: fault.message.clone(),
        error_code: Some(fault.code),
        status_code,
        originating_message_id,
    })
}
