//! What a run has spent of its budget.

use serde::{Deserialize, Serialize};
use tenuto_protocol::events::ToolComplete;
use tenuto_protocol::{ErrorCode, Event, Fault, Payload, Timestamp, Usage};

use super::{Dispatch, Stage, State};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Spent {
    pub turns: u64,
    pub tokens: u64,
    pub millis: u64,
    pub counted_until: Timestamp,
}

impl State {
    pub(crate) fn waits_for_person(&self) -> bool {
        self.calls.iter().any(|call| {
            matches!(
                call.stage,
                Stage::Asking { .. } | Stage::Questioning { .. } | Stage::Dispatched(Dispatch { host: None, .. })
            )
        })
    }

    /// Comes before the event is folded. The time up to a resume, or to finding a call cut off, was spent unloaded.
    pub(super) fn count_time(&mut self, event: &Event) {
        let was_unloaded = match &event.payload {
            Payload::SessionResume(resume) => !resume.session_was_active,
            Payload::ToolComplete(ToolComplete { error: Some(Fault { code, .. }), .. }) => {
                *code == ErrorCode::OutcomeUnknown
            }
            _ => false,
        };
        let counts = !was_unloaded && !self.waits_for_person();
        if let Some(run) = &mut self.run {
            let last = std::mem::replace(&mut run.spent.counted_until, event.timestamp);
            run.spent.millis += if counts { event.timestamp.since(last).as_millis() as u64 } else { 0 };
        }
    }

    /// `estimate` stands in where the provider counted nothing.
    pub(super) fn count_turn(&mut self, usage: Option<Usage>, estimate: u64) {
        self.count_tokens(usage, estimate);
        self.run.iter_mut().for_each(|run| run.spent.turns += 1);
    }

    pub(super) fn count_tokens(&mut self, usage: Option<Usage>, estimate: u64) {
        let Usage { input_tokens, output_tokens, .. } = usage.unwrap_or_default();
        let counted = input_tokens.unwrap_or(0).saturating_add(output_tokens.unwrap_or(0));
        let tokens = if counted > 0 { counted } else { estimate };
        self.run.iter_mut().for_each(|run| run.spent.tokens = run.spent.tokens.saturating_add(tokens));
    }
}
