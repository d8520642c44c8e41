//! How an agent's turn, a run and a sub-agent's task end.

use tenuto_protocol::events::{CallRef, LoopNoticed, OutputRefused, RunEnded, SessionError, SessionIdle};
use tenuto_protocol::{Empty, ErrorCode, Fault, HookInput, MessageId, Outcome, Payload};

use super::Session;
use crate::notices;
use crate::situation::{Ending, Idle};
use crate::state::{AgentId, Call, Queued, Stage};

impl Session {
    pub(super) fn begin_next_turn(&mut self, agent: AgentId) {
        match agent {
            AgentId::Own => {
                self.end_turn();
                self.consider_handoff();
            }
            AgentId::Task(call_id) => {
                self.record(Payload::SubagentTurnEnded(CallRef { call_id: call_id.clone() }));
                self.drop_old_images(Some(call_id));
            }
        }
    }

    pub(super) fn refuse_output(&mut self, reason: String, is_empty: bool) {
        self.record(Payload::OutputRefused(OutputRefused { reason, is_empty }));
    }

    pub(super) fn notice_loop(&mut self, agent: &AgentId, turns: u64) {
        self.record(Payload::LoopNoticed(LoopNoticed {
            call_id: agent.task().cloned(),
            notice: notices::in_a_loop(turns),
        }));
        self.warn("loop", format!("For {turns} turns a model has only repeated its calls. It has been told so."));
    }

    pub(super) fn finish(&mut self, agent: AgentId) {
        let AgentId::Task(task) = agent else {
            self.end_run(Outcome::Completed, None);
            return self.consider_handoff();
        };
        let ending = if self.state.calls.iter().any(|call| call.is_by(Some(&task)) && call.ends_run()) {
            Ending { ends_run: true, ..Ending::success(notices::SUBAGENT_ENDED.into()) }
        } else {
            Ending::success(self.subagent(Some(&task)).map(|subagent| subagent.reply.clone()).unwrap_or_default())
        };
        self.end_call(&task, ending);
    }

    /// The agent must have no open call. `status` is that of the provider's response, if one caused this.
    pub(super) fn fail(&mut self, agent: AgentId, fault: Fault, status: Option<u16>) {
        match agent {
            AgentId::Own => self.fail_run(fault, status),
            AgentId::Task(task) => {
                self.end_call(&task, Ending::refusal(fault.code, notices::subagent_failed(&fault.message)));
            }
        }
    }

    /// Gives the current run, if there is one, its outcome. Its calls must have ended.
    pub(super) fn end_run(&mut self, outcome: Outcome, error: Option<Fault>) {
        self.end_turn();
        self.end_jobs_of_run();
        let Some(run) = self.state.run.clone() else { return };
        for message_id in std::iter::once(run.message_id).chain(run.joined) {
            self.record(Payload::RunEnded(RunEnded {
                final_text_seq: run.final_text_seq,
                error: error.clone(),
                refusal: if outcome == Outcome::Completed { run.refusal.clone() } else { None },
                ..RunEnded::new(message_id, outcome)
            }));
        }
        let reason = match (outcome, &error) {
            (Outcome::Completed, _) => "complete",
            (_, Some(_)) => "error",
            _ => "abort",
        };
        self.tell_hook(HookInput::SessionEnd { reason, error: error.map(|fault| fault.message) });
        let is_stopped = matches!(outcome, Outcome::Aborted | Outcome::Suspended);
        self.volatile_mut().idle_due = Some(if is_stopped { Idle::Stopped } else { Idle::Finished });
    }

    /// Fails the run at whatever point it is. Sub-agents that work as jobs would fail in the same way, so they end too,
    /// and a budget that is spent also ends the run's other jobs.
    pub(super) fn cut_run_off(&mut self, fault: Fault) {
        self.cut_reply_short();
        let run = self.messages_in_run().next().cloned();
        let is_spent = fault.code == ErrorCode::BudgetExhausted && run.is_some();
        let is_covered =
            |call: &Call| self.state.is_of_run(call) || call.stage == Stage::Delegated || (is_spent && call.run == run);
        for id in self.state.open_call_ids(is_covered) {
            self.stop_call(&id, fault.code, None);
        }
        // With no run, the one that the jobs' notices start is the one to fail.
        if run.is_none() {
            return;
        }
        self.report_stopped_jobs();
        self.fail_run(fault, None);
    }

    pub(super) fn end_run_if_out_of_time(&mut self) {
        if let Some(fault) = self.spent_time() {
            self.cut_run_off(fault);
        }
    }

    pub(super) fn fail_run(&mut self, fault: Fault, status: Option<u16>) {
        self.retract_reply(&AgentId::Own);
        self.end_turn();
        self.record(self.error_event(&fault, status));
        let error_context = if fault.code.is_of_model() { "model_call" } else { "system" };
        self.tell_hook(HookInput::ErrorOccurred { error: fault.message.clone(), error_context, recoverable: false });
        self.end_run(Outcome::Failed, Some(fault));
    }

    pub(super) fn error_event(&self, fault: &Fault, status_code: Option<u16>) -> Payload {
        error_event(fault, status_code, self.messages_in_run().next().cloned())
    }

    /// One `session.idle` follows the last run of a queue. A wake-up does not hold it back, since a stock SDK takes the
    /// last reply before this event for the answer to its message.
    pub(super) fn announce_idle(&mut self) {
        let Some(idle) = self.volatile.idle_due else { return };
        let is_drained = self.state.queue_held || self.state.queue.iter().all(Queued::is_wake_up);
        if self.state.run.is_none() && !self.is_stopping() && is_drained {
            self.volatile_mut().idle_due = None;
            self.announce(Payload::AssistantIdle(Empty {}));
            let aborted = if idle == Idle::Stopped { Some(true) } else { None };
            self.announce(Payload::SessionIdle(SessionIdle { aborted }));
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
