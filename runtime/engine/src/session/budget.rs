//! Ending a run that has spent its budget. What it has spent is a fold of the log, and so survives a resume.

use tenuto_protocol::{ErrorCode, Fault, Timestamp};

use super::Session;

impl Session {
    /// Comes before each model call, so a run can pass its tokens by what the calls in flight then take.
    pub(super) fn end_run_if_over_budget(&mut self) -> bool {
        let Some((budget, run)) = self.state.setup.settings.budget.zip(self.state.run.as_ref()) else { return false };
        let turns = run.spent.turns + self.subagent_calls.len() as u64;
        let spent = [(budget.max_turns, turns, "turns"), (budget.max_tokens, run.spent.tokens, "tokens")];
        let passed = spent.into_iter().find_map(|(most, spent, unit)| most.filter(|it| spent >= *it).zip(Some(unit)));
        passed.inspect(|(most, unit)| self.exhaust(*most, unit)).is_some()
    }

    pub(super) fn end_run_if_out_of_time(&mut self) {
        let most = self.state.setup.settings.budget.and_then(|budget| budget.max_duration_ms);
        if let Some(most) = most.filter(|_| self.end_of_time().is_some_and(|at| at <= self.now)) {
            self.exhaust(most, "ms");
        }
    }

    /// A session that is about to be unloaded needs no alarm, since its time then stands still.
    pub(super) fn out_of_time_at(&self) -> Option<Timestamp> {
        self.end_of_time().filter(|_| self.is_at_work() || !self.clients.is_empty())
    }

    fn end_of_time(&self) -> Option<Timestamp> {
        let most = self.state.setup.settings.budget?.max_duration_ms?;
        let is_running = self.awake && !self.state.waits_for_person();
        let spent = self.state.run.as_ref().filter(|_| is_running)?.spent;
        Some(spent.counted_until.plus_millis(most.saturating_sub(spent.millis)))
    }

    fn exhaust(&mut self, most: u64, unit: &str) {
        let message =
            format!("The run has spent its budget of {most} {unit}. Send a message to go on, or raise `budget`.");
        self.cut_run_off(Fault { code: ErrorCode::BudgetExhausted, message });
    }
}
