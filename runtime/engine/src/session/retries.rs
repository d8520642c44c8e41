//! Trying again: a model call whose provider was busy, and a run that failed.

use tenuto_protocol::events::{RetryScheduled, RunRetried, TurnRetry};
use tenuto_protocol::{Error, ErrorCode, Fault, MessageId, Payload, Result, Sent};

use super::Session;
use crate::ModelFailure;
use crate::effects::Recap;
use crate::state::{Accepted, AgentId, Phase};

impl Session {
    /// Starts a run that goes on from the last one, which must have failed.
    pub fn retry(&mut self, idempotency_key: Option<String>) -> Result<Sent> {
        if let Some(first) = idempotency_key.as_ref().and_then(|key| self.state.idempotency_keys.get(key)) {
            if first.prompt_digest != Accepted::RETRY {
                let cure = "This idempotencyKey was used for a message. Give the retry its own key.";
                return Err(Error::new(ErrorCode::IdempotencyConflict, cure).with("messageId", &first.message_id));
            }
            let message_id = first.message_id.clone();
            return Ok(Sent { message_id, already_present: true, message_count_before: first.messages_before });
        }
        if self.has_work() || !self.state.queue.is_empty() {
            let cure = "The session has work, so there is nothing to retry. Let it finish, or abort it.";
            return Err(Error::new(ErrorCode::SessionBusy, cure));
        }
        let Some(failed) = &self.state.failed_run else {
            let cure = "The session's last run did not fail, so there is nothing to retry. Send a message.";
            return Err(Error::new(ErrorCode::RunNotFound, cure));
        };
        let failed_message_id = failed.message_id.clone();
        let message_id = MessageId::from(self.new_id());
        let message_count_before = self.state.messages;
        self.record(Payload::RunRetried(RunRetried {
            message_id: message_id.clone(),
            failed_message_id,
            idempotency_key,
        }));
        self.warn_if_it_lacks_provider();
        self.wake();
        Ok(Sent { message_id, already_present: false, message_count_before })
    }

    /// Returns whether the agent's model call will be made again. The one that failed must then be dropped.
    pub(super) fn schedule_next_try(&mut self, agent: &AgentId, failure: &ModelFailure) -> bool {
        let chance = self.new_id().as_u64_pair().1;
        let Some(next) = self.next_try_after(agent, failure, chance) else { return false };
        if *agent == AgentId::Own {
            let plan = match (&next.fallback_model, next.at) {
                (_, Some(at)) => {
                    format!("The turn is tried again in {:.0} s.", at.since(self.env.now).as_secs_f64().ceil())
                }
                (model, None) => format!("The turn is tried with {}.", model.as_deref().unwrap_or_default()),
            };
            let reason = format!("{} {plan}", failure.message);
            self.announce(Payload::TurnRetry(TurnRetry { turn_id: self.turn_id(), reason }));
        }
        let error = Fault { code: failure.code, message: failure.message.clone() };
        self.record(Payload::RetryScheduled(Box::new(RetryScheduled { call_id: agent.task().cloned(), error, next })));
        true
    }

    /// A summary or a note that a turn cannot do without is waited for as the turn itself is. Returns whether it will be
    /// asked for again.
    pub(super) fn schedule_next_recap(&mut self, recap: &Recap, failure: &ModelFailure) -> bool {
        let is_needed = recap.summary.as_ref().is_none_or(|summary| summary.holds_turn);
        let is_before_call = self.turn_of(&recap.agent).is_some_and(|turn| turn.phase != Phase::AwaitingCalls)
            && self.volatile.effects.turn_of(&recap.agent).is_none();
        // A recap that is too long is asked for again with less, and not of another model.
        let may_pass = failure.code != ErrorCode::ModelContextOverflow;
        may_pass && is_needed && is_before_call && self.schedule_next_try(&recap.agent, failure)
    }
}
