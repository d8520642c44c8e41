//! The loop: from message to turn to turn to outcome.

use serde_json::json;
use tenuto_protocol::events::{OutputRefused, RunEnded, SessionError, SessionIdle};
use tenuto_protocol::{
    Delivery, Empty, ErrorCode, Fault, HandoffReason, HookType, MessageId, Outcome, Payload, limits,
};

use super::chores::Hooked;
use super::hooks::Consulted;
use super::{Idle, Session};
use crate::state::{Call, Phase, Queued, is_handoff_command};
use crate::{Entry, notices, validation};

impl Session {
    pub(super) fn may_call_model(&self) -> bool {
        self.awake && !self.is_cleaning_up() && self.has_endpoint()
    }

    pub(super) fn advance_runs(&mut self) {
        loop {
            match self.state.run.as_ref().map(|run| run.phase) {
                Some(Phase::AwaitingCalls) if self.turn_calls().any(Call::is_open) => return,
                Some(Phase::AwaitingCalls) if self.review_results(None) == Consulted::Wait => return,
                Some(Phase::AwaitingCalls) if self.model_has_more_to_read() => {
                    self.end_turn();
                    self.consider_handoff();
                }
                Some(Phase::AwaitingCalls) if let Some(reason) = self.misfit_of_output() => self.refuse_output(reason),
                Some(Phase::AwaitingCalls) if self.has_replied_nothing() => self.refuse_empty_reply(),
                Some(Phase::AwaitingCalls) if self.vet_stop() == Consulted::Wait => return,
                Some(Phase::AwaitingCalls) => {
                    self.end_run(Outcome::Completed, None);
                    self.consider_handoff();
                }
                _ if self.model.is_some() || !self.may_call_model() => return,
                Some(Phase::BeforeTurn) if self.has_lost_its_steering() => match self.misfit_of_output() {
                    Some(reason) => self.refuse_output(reason),
                    None => self.end_run(Outcome::Completed, None),
                },
                None | Some(Phase::BeforeTurn) if self.state.handoff.is_some() => return self.ask_for_note(),
                Some(Phase::BeforeTurn) if self.is_going_in_circles() => {
                    let message = format!(
                        "For {} turns no call could run, or a hook refused every reply. Check the tools, approvers and hooks.",
                        limits::FRUITLESS_TURNS
                    );
                    self.fail_run(Fault { code: ErrorCode::ModelInvalidResponse, message }, None);
                }
                Some(Phase::BeforeTurn) if self.vet_message(Queued::is_steering) == Consulted::Wait => return,
                Some(Phase::BeforeTurn) => {
                    while self.deliver_queued(Queued::is_steering, Delivery::Steering) {}
                    self.start_turn();
                }
                Some(Phase::AwaitingModel) if self.end_run_if_over_budget() => {}
                Some(Phase::AwaitingModel) if !self.is_equipped() => return,
                Some(Phase::AwaitingModel) if let Some(fault) = self.missing_role() => self.fail_run(fault, None),
                Some(Phase::AwaitingModel) if self.transform_sections() => return,
                Some(Phase::AwaitingModel) if self.compact_before_turn() => return,
                Some(Phase::AwaitingModel) => self.call_model(),
                None if let Some(command) = self.next_handoff_command() => {
                    self.open_handoff(HandoffReason::Manual, Some(command));
                }
                None => {
                    let next = self.state.queue.front().filter(|_| !self.state.queue_held).map(|it| it.id.clone());
                    let is_next = |queued: &Queued| Some(&queued.id) == next.as_ref();
                    // Those that will steer it are vetted first too, so nothing comes between a message and its turn.
                    let is_of_run = |queued: &Queued| is_next(queued) || (next.is_some() && queued.is_steering());
                    if self.vet_message(is_of_run) == Consulted::Wait || !self.deliver_queued(is_next, Delivery::Queued)
                    {
                        return;
                    }
                }
            }
        }
    }

    /// It stays in the queue until its handoff is done, so a stop treats it as any other message.
    fn next_handoff_command(&self) -> Option<MessageId> {
        let next = self.state.queue.front().filter(|_| !self.state.queue_held)?;
        is_handoff_command(&next.message).then(|| next.id.clone())
    }

    /// The run went on only for a message, which a hook refused, or which was discarded while it had to wait.
    fn has_lost_its_steering(&self) -> bool {
        matches!(self.state.context.history.last(), Some(Entry::Assistant(_)))
            && self.state.context.notices.is_empty()
            && !self.state.queue.iter().any(Queued::is_steering)
    }

    fn is_going_in_circles(&self) -> bool {
        self.state.run.as_ref().is_some_and(|run| run.turn - run.last_fruitful_turn > limits::FRUITLESS_TURNS)
    }

    fn turn_calls(&self) -> impl Iterator<Item = &Call> {
        self.state.calls.iter().filter(|call| call.is_by(None))
    }

    /// A role narrows what the agent may do, so it does not run without it.
    fn missing_role(&self) -> Option<Fault> {
        let name = self.state.setup.settings.agent.as_ref().filter(|_| self.role().is_none())?;
        let message = notices::no_such("custom agent", name, self.custom_agents().map(|agent| agent.name.as_str()));
        Some(Fault { code: ErrorCode::InvalidParams, message })
    }

    /// Why the final reply will not do. A run that a call ended has none.
    fn misfit_of_output(&self) -> Option<String> {
        let format = self.state.run.as_ref()?.format.as_ref().filter(|_| self.turn_calls().next().is_none())?;
        let Some(Entry::Assistant(reply)) = self.state.context.history.last() else {
            return Some("The reply is empty.".into());
        };
        match serde_json::from_str(&reply.text) {
            Ok(value) => validation::check_against(&format.json_schema.schema, &value)
                .err()
                .map(|cause| format!("The reply's fields {cause}.")),
            Err(cause) => Some(format!("The reply is not JSON: {cause}.")),
        }
    }

    fn refuse_output(&mut self, reason: String) {
        if self.state.run.as_ref().is_some_and(|run| run.outputs_refused < limits::OUTPUT_REPAIRS) {
            self.record(Payload::OutputRefused(OutputRefused { reason, is_empty: false }));
        } else {
            let tries = limits::OUTPUT_REPAIRS + 1;
            let message = format!("None of {tries} replies fitted `responseFormat`. {reason} Simplify the schema.");
            self.fail_run(Fault { code: ErrorCode::InvalidOutput, message }, None);
        }
    }

    fn has_replied_nothing(&self) -> bool {
        self.state.run.as_ref().is_some_and(|run| run.empty_replies > 0)
    }

    fn refuse_empty_reply(&mut self) {
        if self.state.run.as_ref().is_some_and(|run| run.empty_replies <= limits::EMPTY_REPLY_RETRIES) {
            self.record(Payload::OutputRefused(OutputRefused { reason: "The reply is empty.".into(), is_empty: true }));
        } else {
            let message = format!(
                "The model gave {} empty replies in a row, so the task may be unfinished. Send a message to go on, or \
                 use another model.",
                limits::EMPTY_REPLY_RETRIES + 1
            );
            self.fail_run(Fault { code: ErrorCode::ModelInvalidResponse, message }, None);
        }
    }

    /// A hook cannot keep a run going that a person's refusal or a terminal tool has ended.
    fn vet_stop(&mut self) -> Consulted {
        let is_due = self.turn_calls().next().is_none();
        let Some(run) = self.state.run.as_ref().filter(|run| is_due && !run.is_stop_vetted) else {
            return Consulted::GoOn;
        };
        let is_active = run.was_kept_going;
        self.consult(
            HookType::AgentStop,
            Hooked::Run,
            |_| json!({ "stopReason": "end_turn", "stop_hook_active": is_active }),
        )
    }

    fn model_has_more_to_read(&self) -> bool {
        let is_ended = self.turn_calls().any(Call::ends_run);
        let must_go_on = self.state.run.as_ref().is_some_and(|run| run.must_go_on);
        // A message that cannot join at once may yet be discarded, and would leave the model nothing to answer.
        let is_steered = self.may_call_model() && self.state.queue.iter().any(Queued::is_steering);
        !is_ended && (self.turn_calls().next().is_some() || is_steered || must_go_on)
    }

    /// Gives the current run, if there is one, its outcome. Its calls must have ended.
    pub(super) fn end_run(&mut self, outcome: Outcome, error: Option<Fault>) {
        self.end_turn();
        let Some(run) = self.state.run.clone() else { return };
        for message_id in std::iter::once(run.message_id).chain(run.joined) {
            self.record(Payload::RunEnded(RunEnded {
                final_text_seq: run.final_text_seq,
                error: error.clone(),
                refusal: if outcome == Outcome::Completed { run.refusal.clone() } else { None },
                ..RunEnded::new(message_id, outcome)
            }));
        }
        self.tell_hook(HookType::SessionEnd, |_| match (outcome, error) {
            (Outcome::Completed, _) => json!({ "reason": "complete" }),
            (_, Some(fault)) => json!({ "reason": "error", "error": fault.message }),
            _ => json!({ "reason": "abort" }),
        });
        let is_stopped = matches!(outcome, Outcome::Aborted | Outcome::Suspended);
        self.idle_due = Some(if is_stopped { Idle::Stopped } else { Idle::Finished });
    }

    /// Fails the run at whatever point it is.
    pub(super) fn cut_run_off(&mut self, fault: Fault) {
        self.cut_reply_short();
        for id in self.state.open_call_ids(|call| !call.is_direct()) {
            self.stop_call(&id, fault.code, None);
        }
        self.fail_run(fault, None);
    }

    pub(super) fn fail_run(&mut self, fault: Fault, status: Option<u16>) {
        self.retract_reply();
        self.end_turn();
        self.record(self.error_event(&fault, status));
        let context = if fault.code.to_string().starts_with("model_") { "model_call" } else { "system" };
        let input = |_: &Self| json!({ "error": fault.message, "errorContext": context, "recoverable": false });
        self.tell_hook(HookType::ErrorOccurred, input);
        self.end_run(Outcome::Failed, Some(fault));
    }

    pub(super) fn error_event(&self, fault: &Fault, status_code: Option<u16>) -> Payload {
        error_event(fault, status_code, self.messages_in_run().next().cloned())
    }

    /// One `session.idle` follows the last run of a queue.
    pub(super) fn announce_idle(&mut self) {
        if self.state.run.is_none()
            && !self.is_stopping()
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
