//! Whether a run has spent its budget. What it has spent is a fold of the log, and so survives a resume.

use tenuto_protocol::{ErrorCode, Fault, Timestamp};

use super::Situation;

impl Situation {
    /// This comes before each model call, so a run can pass its tokens by what the calls in flight then take.
    pub(super) fn spent_budget(&self) -> Option<Fault> {
        let budget = self.state.setup.settings.budget?;
        let spent = self.state.run.as_ref()?.spent;
        let turns = spent.turns + self.volatile.effects.subagent_turns() as u64;
        match (budget.max_turns, budget.max_tokens) {
            (Some(most), _) if turns >= most => Some(exhausted(most, "turns")),
            (_, Some(most)) if spent.tokens >= most => Some(exhausted(most, "tokens")),
            _ => None,
        }
    }

    pub(crate) fn spent_time(&self) -> Option<Fault> {
        let most = self.state.setup.settings.budget?.max_duration_ms?;
        if self.end_of_time()? <= self.env.now { Some(exhausted(most, "ms")) } else { None }
    }

    /// A session that is about to be unloaded needs no alarm, since its time then stands still.
    pub(super) fn out_of_time_at(&self) -> Option<Timestamp> {
        let end = self.end_of_time()?;
        if self.is_at_work() || self.has_clients() { Some(end) } else { None }
    }

    fn end_of_time(&self) -> Option<Timestamp> {
        let most = self.state.setup.settings.budget?.max_duration_ms?;
        if !self.volatile.awake || self.state.waits_for_person() {
            return None;
        }
        let spent = self.state.run.as_ref()?.spent;
        Some(spent.counted_until.plus_millis(most.saturating_sub(spent.millis)))
    }
}

fn exhausted(most: u64, unit: &str) -> Fault {
    let message = format!("The run has spent its budget of {most} {unit}. Send a message to go on, or raise `budget`.");
    Fault { code: ErrorCode::BudgetExhausted, message }
}
