//! What a turn does when its provider is busy or down: it tries the fallback models, waits, and tries again.

use tenuto_protocol::events::NextTry;
use tenuto_protocol::{CallId, ErrorCode, Fault, Timestamp, limits};

use super::Situation;
use crate::ModelFailure;
use crate::state::{AgentId, Turn};

const FIRST_WAIT_MS: u64 = 500;
const LONGEST_WAIT_MS: u64 = 30_000;

impl Situation {
    /// Gives `None` if the failure stands. `chance` spreads out the sessions that one outage has hit together.
    pub(crate) fn next_try_after(&self, agent: &AgentId, failure: &ModelFailure, chance: u64) -> Option<NextTry> {
        let mut next = self.turn_of(agent)?.next_try.clone().unwrap_or_default();
        // A fallback that is of no use, for whatever reason, must not end the wait for the others.
        if !is_out_of_service(failure) && next.fallback_model.is_none() {
            return None;
        }
        let now = self.env.now;
        let fallbacks = self.state.setup.settings.fallback_models.as_deref().unwrap_or_default();
        next.busy_until.resize(fallbacks.len().max(next.fallbacks) + 1, None);
        next.busy_until[next.fallbacks] = failure.retry_in.map(|wait| now.plus_millis(wait.as_millis() as u64));
        if next.fallback_model.is_none() {
            next.cause = Some(Fault { code: failure.code, message: failure.message.clone() });
        }
        let tries = failure.tries.max(next.tries.saturating_add(1));
        let busy_until = next.busy_until.clone();
        let first_free = |from: usize, at: Timestamp| {
            (from..=fallbacks.len()).find(|number| busy_until[*number].is_none_or(|until| until <= at))
        };

        if let Some(number) = first_free(next.fallbacks + 1, now) {
            next.fallbacks = number;
            next.at = None;
            next.tries = tries - 1;
        } else {
            let asked_ms = busy_until.iter().flatten().min()?.since(now).as_millis() as u64;
            let left_ms = self.retry_for_ms().saturating_sub(next.waited_ms);
            if left_ms == 0 || asked_ms > left_ms {
                return None;
            }
            let backoff_ms = (FIRST_WAIT_MS << next.rounds.min(16)).min(LONGEST_WAIT_MS);
            let wait_ms = (backoff_ms - chance % (backoff_ms / 4)).clamp(asked_ms, left_ms);
            next.fallbacks = first_free(0, now.plus_millis(wait_ms))?;
            next.at = Some(now.plus_millis(wait_ms));
            next.rounds += 1;
            next.waited_ms += wait_ms;
            next.tries = tries;
        }
        next.fallback_model = next.fallbacks.checked_sub(1).map(|index| fallbacks[index].clone());
        Some(next)
    }

    /// What the agent fails with once no further try is left. A fallback's failure alone would hide the real cause.
    pub(crate) fn final_fault(&self, agent: &AgentId, last: Fault) -> Fault {
        match self.turn_of(agent).and_then(|turn| turn.next_try.as_ref()) {
            Some(NextTry { fallback_model: Some(model), cause: Some(cause), .. }) => Fault {
                code: cause.code,
                message: format!("{} The fallback `{model:.200}` failed too: {}", cause.message, last.message),
            },
            _ => last,
        }
    }

    /// How many tries the turn has had. `task` is the call whose sub-agent it belongs to.
    pub fn tries_of_turn(&self, task: Option<&CallId>) -> u32 {
        let agent = task.cloned().map_or(AgentId::Own, AgentId::Task);
        self.turn_of(&agent).and_then(|turn| turn.next_try.as_ref()).map_or(0, |next| next.tries)
    }

    fn retry_for_ms(&self) -> u64 {
        let settings = &self.state.setup.settings;
        let usual = if settings.detached == Some(true) { limits::RETRY_FOR_DETACHED } else { limits::RETRY_FOR };
        settings.retry_for_ms.unwrap_or(usual.as_millis() as u64)
    }

    pub(crate) fn turn_of(&self, agent: &AgentId) -> Option<&Turn> {
        match agent {
            AgentId::Own => self.state.run.as_ref().map(|run| &run.turn),
            AgentId::Task(task) => self.subagent(Some(task)).map(|subagent| &subagent.turn),
        }
    }

    /// The fallback that the agent's turn has come to.
    pub(super) fn fallback_of(&self, agent: &AgentId) -> Option<&str> {
        self.turn_of(agent)?.next_try.as_ref()?.fallback_model.as_deref()
    }

    /// Gives `None` unless the turn is waiting out its provider.
    pub(super) fn end_of_wait(&self, turn: &Turn) -> Option<Timestamp> {
        let at = turn.next_try.as_ref()?.at?;
        if at > self.env.now { Some(at) } else { None }
    }

    /// When the first of the agents that wait for a provider tries again.
    pub(super) fn next_try_at(&self) -> Option<Timestamp> {
        self.state.turns().filter_map(|turn| self.end_of_wait(turn)).min()
    }

    /// Only a detached session that holds no client's credentials can be unloaded between tries.
    pub(super) fn waits_in_memory(&self) -> bool {
        let setup = &self.state.setup;
        let can_be_unloaded = setup.settings.detached == Some(true) && !setup.own_provider && !self.has_clients();
        self.volatile.awake && !can_be_unloaded && self.has_endpoint() && self.next_try_at().is_some()
    }
}

/// Whether the fault lies with the provider, so that another model may take the same request.
fn is_out_of_service(failure: &ModelFailure) -> bool {
    failure.is_busy
        || matches!(
            failure.code,
            ErrorCode::ModelUnavailable
                | ErrorCode::ModelUnreachable
                | ErrorCode::ModelTimeout
                | ErrorCode::ModelQuotaExhausted
        )
}
