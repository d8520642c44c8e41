//! A recap is a model call that is no turn: it writes a summary or a handoff's note, and clients see none of its reply.

use tenuto_protocol::{ErrorCode, Fault};

use super::Session;
use crate::effects::{Recap, Summary, Work};
use crate::state::{BYTES_PER_TOKEN, bytes};
use crate::{Entry, ModelReply, notices};

/// A request that overflows at this size will not fit at any.
const SMALLEST_BYTES: usize = 512;

impl Session {
    /// Without a `summary`, it asks for the open handoff's note.
    pub(super) fn start_recap(&mut self, summary: Option<Summary>) {
        let window = usize::try_from(self.state.context.window()).unwrap_or(usize::MAX);
        self.ask_for_recap(summary, window.saturating_mul(BYTES_PER_TOKEN));
    }

    fn ask_for_recap(&mut self, summary: Option<Summary>, budget: usize) {
        let context = &self.state.context;
        let (mut input, text) = match &summary {
            Some(summary) => (context.head(summary.end, budget), notices::summarise(summary.instructions.as_deref())),
            None => (context.tail(budget), notices::WRITE_NOTE.into()),
        };
        let budget = budget.min(bytes(&input));
        input.push(Entry::User { text });
        self.start_effect(Work::Recap(Recap { input: input.into(), budget, summary }));
    }

    pub(super) fn finish_recap(&mut self, Recap { input, budget, summary }: Recap, reply: Result<ModelReply, Fault>) {
        let has_overflowed = reply.as_ref().is_err_and(|fault| fault.code == ErrorCode::ModelContextOverflow);
        if has_overflowed && budget > SMALLEST_BYTES {
            return self.ask_for_recap(summary, budget / 2);
        }
        match summary {
            Some(summary) => self.finish_compaction(summary, input.len() - 1, reply),
            None => self.finish_handoff(reply),
        }
    }

    /// A handoff stays open, and asks for its note again when the session next may.
    pub(super) fn drop_recap(&mut self) {
        if let Some((id, _)) = self.volatile.effects.recap() {
            self.drop_effect(id);
        }
        self.close_cut_off_compaction();
    }
}
