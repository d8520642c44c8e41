//! Whether a run has spent its budget. What it has spent is a fold of the log, and so survives a resume.

use tenuto_protocol::{ErrorCode, Fault, Timestamp, to_nanodollars};

use super::Situation;

impl Situation {
    /// This comes before each model call, so a run can pass its tokens and its cost by what the calls in flight take.
    pub(super) fn spent_budget(&self) -> Option<Fault> {
        let budget = self.state.setup.budget();
        let spent = self.state.spent;
        if let Some(most) = budget.max_turns
            && spent.turns + self.volatile.effects.turns() as u64 >= most
        {
            return Some(self.exhausted(most, "turns"));
        }
        if let Some(most) = budget.max_tokens
            && spent.tokens >= most
        {
            return Some(self.exhausted(most, "tokens"));
        }
        let most = budget.max_cost_usd?;
        if spent.nanodollars >= to_nanodollars(most) {
            return Some(self.exhausted(most, "US dollars"));
        }
        if spent.has_unpriced_call {
            let message = "The run has a budget in dollars, but the cost of a model call is not known: its model has no \
                           price, or its provider counted no tokens. Give each model a price, or use `maxTokens`.";
            return Some(Fault { code: ErrorCode::BudgetExhausted, message: message.into() });
        }
        None
    }

    pub(crate) fn spent_time(&self) -> Option<Fault> {
        let most = self.state.setup.budget().max_duration_ms?;
        if self.end_of_time()? <= self.env.now { Some(self.exhausted(most, "ms")) } else { None }
    }

    /// A session that is about to be unloaded needs no alarm, since its time then stands still.
    pub(super) fn out_of_time_at(&self) -> Option<Timestamp> {
        let end = self.end_of_time()?;
        if self.is_at_work() || self.has_clients() { Some(end) } else { None }
    }

    fn end_of_time(&self) -> Option<Timestamp> {
        let most = self.state.setup.budget().max_duration_ms?;
        if self.state.run.is_none() || !self.volatile.awake || self.state.waits_for_person() {
            return None;
        }
        let spent = self.state.spent;
        Some(spent.counted_until.plus_millis(most.saturating_sub(spent.millis)))
    }

    fn exhausted(&self, most: impl std::fmt::Display, unit: &str) -> Fault {
        let cap = if self.state.setup.ceiling.is_some() { ", which [budget] in tenuto.toml caps" } else { "" };
        let message =
            format!("The run has spent its budget of {most} {unit}. Send a message to go on, or raise `budget`{cap}.");
        Fault { code: ErrorCode::BudgetExhausted, message }
    }
}
