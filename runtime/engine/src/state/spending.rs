//! What a run has spent of its budget. Its jobs count, and so do the runs that their notices start, or a model could
//! go on for ever by way of them.

use serde::{Deserialize, Serialize};
use tenuto_protocol::{Event, Payload, Timestamp, Usage, to_nanodollars};

use super::{Call, Stage, State};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Spent {
    pub turns: u64,
    pub tokens: u64,
    pub nanodollars: u64,
    /// The cost of one of its model calls is not known.
    pub has_unpriced_call: bool,
    pub millis: u64,
    pub counted_until: Timestamp,
}

impl Spent {
    pub fn since(start: Timestamp) -> Self {
        Self { counted_until: start, ..Self::default() }
    }
}

impl State {
    /// Nothing of the run is at work meanwhile.
    pub(crate) fn waits_for_person(&self) -> bool {
        let is_at_work = |call: &Call| match call.stage {
            Stage::Delegated => !self.open_calls().any(|child| child.is_by(Some(&call.id))),
            _ => call.has_started() && !call.is_with_person(),
        };
        let mut of_run = self.calls.iter().filter(|call| self.is_of_run(call));
        of_run.clone().any(Call::is_with_person) && !of_run.any(is_at_work)
    }

    /// Comes before the event is folded. The time up to a loading was spent unloaded.
    pub(super) fn count_time(&mut self, event: &Event) {
        let is_timed = self.setup.budget().max_duration_ms.is_some();
        let counts = is_timed && !matches!(event.payload, Payload::Loaded(_)) && !self.waits_for_person();
        let worked_until = match &event.payload {
            Payload::ClockStepped(step) => step.from,
            _ => event.timestamp,
        };
        let last = std::mem::replace(&mut self.spent.counted_until, event.timestamp);
        if counts && self.run.is_some() {
            self.spent.millis += worked_until.since(last).as_millis() as u64;
        }
    }

    pub(super) fn count_cost(&mut self, payload: &Payload) {
        let Some(bill) = payload.bill() else { return };
        match bill.usage.cost_usd {
            Some(cost) => self.spent.nanodollars = self.spent.nanodollars.saturating_add(to_nanodollars(cost)),
            None => self.spent.has_unpriced_call = true,
        }
    }

    /// `estimate` stands in where the provider counted nothing.
    pub(super) fn count_turn(&mut self, usage: Option<Usage>, estimate: u64) {
        self.count_tokens(usage, estimate);
        self.spent.turns += 1;
    }

    pub(super) fn count_tokens(&mut self, usage: Option<Usage>, estimate: u64) {
        let Usage { input_tokens, output_tokens, .. } = usage.unwrap_or_default();
        let counted = input_tokens.unwrap_or(0).saturating_add(output_tokens.unwrap_or(0));
        let tokens = if counted > 0 { counted } else { estimate };
        self.spent.tokens = self.spent.tokens.saturating_add(tokens);
    }
}
