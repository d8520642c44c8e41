//! A recap is a model call that is no turn: it writes a summary or a handoff's note, and clients see none of its reply.
//!
//! Its request offers the turn's tools, since they are part of what a provider caches. No call that it asks for runs.

use tenuto_protocol::{ErrorCode, Fault};

use super::Session;
use super::handoff::note_in;
use crate::effects::{Asking, Recap, Summary, Work};
use crate::state::{AgentId, BYTES_PER_TOKEN, bytes};
use crate::{AssistantEntry, Entry, ModelReply, notices};

/// A request that overflows at this size will not fit at any.
const SMALLEST_BYTES: usize = 512;

impl Session {
    /// Without a `summary`, it asks for the open handoff's note.
    pub(super) fn start_recap(&mut self, agent: AgentId, summary: Option<Summary>) {
        let window = usize::try_from(self.state.context_of(&agent).window()).unwrap_or(usize::MAX);
        self.ask_for_recap(agent, summary, window.saturating_mul(BYTES_PER_TOKEN), Asking::Plainly);
    }

    fn ask_for_recap(&mut self, agent: AgentId, summary: Option<Summary>, budget: usize, asking: Asking) {
        let context = self.state.context_of(&agent);
        let (mut input, mut text) = match &summary {
            Some(summary) => (context.head(summary.end, budget), notices::summarise(summary.instructions.as_deref())),
            None => (context.tail(budget), notices::WRITE_NOTE.into()),
        };
        let budget = budget.min(bytes(&input));
        match asking {
            Asking::Plainly => {}
            Asking::Firmly => text = format!("{text}\n\n{}", notices::CALL_NO_TOOL),
            Asking::WithoutTools => input = input.into_iter().map(without_calls).collect(),
        }
        input.push(Entry::User { text });
        self.start_effect(Work::Recap(Recap { agent, input: input.into(), budget, summary, asking }));
    }

    pub(super) fn finish_recap(&mut self, recap: Recap, reply: Result<ModelReply, Fault>) {
        let has_overflowed = reply.as_ref().is_err_and(|fault| fault.code == ErrorCode::ModelContextOverflow);
        if has_overflowed && recap.budget > SMALLEST_BYTES {
            return self.ask_for_recap(recap.agent, recap.summary, recap.budget / 2, recap.asking);
        }
        if let Some(asking) = self.next_asking(&recap, &reply) {
            return self.ask_for_recap(recap.agent, recap.summary, recap.budget, asking);
        }
        match recap.summary {
            Some(summary) => self.finish_compaction(recap.agent, summary, recap.input.len() - 1, reply),
            None => self.finish_handoff(reply),
        }
    }

    /// Gives `None` if the reply, or the failure, is the last word.
    fn next_asking(&self, recap: &Recap, reply: &Result<ModelReply, Fault>) -> Option<Asking> {
        if recap.asking == Asking::WithoutTools {
            return None;
        }
        match reply {
            Ok(reply) if reply.calls.is_empty() => None,
            Ok(reply) if recap.summary.is_none() && note_in(reply).is_some() => None,
            // The text beside a call only announces that call, so it is no recap either.
            Ok(_) if recap.asking == Asking::Plainly => Some(Asking::Firmly),
            Ok(_) => Some(Asking::WithoutTools),
            // Gateways to Bedrock refuse calls in a request that offers no tool, and the session may have lost its own.
            Err(fault) if fault.code == ErrorCode::ModelRejected && self.request_of(&recap.agent).tools.is_empty() => {
                let has_calls = recap.input.iter().any(|entry| matches!(entry, Entry::ToolResult { .. }));
                if has_calls { Some(Asking::WithoutTools) } else { None }
            }
            Err(_) => None,
        }
    }

    /// A handoff stays open, and asks for its note again when the session next may.
    pub(super) fn drop_recap(&mut self, agent: &AgentId) {
        if let Some((id, _)) = self.volatile.effects.recap_of(agent) {
            self.drop_effect(id);
        }
        self.close_cut_off_compactions();
    }
}

/// Each entry stays one entry, since a summary counts those that it covers. Reasoning goes, as it is sealed to the tools.
fn without_calls(entry: Entry) -> Entry {
    match entry {
        Entry::Assistant(reply) => {
            let text = notices::calls_as_text(&reply.text, &reply.calls);
            Entry::Assistant(Box::new(AssistantEntry { text, ..AssistantEntry::default() }))
        }
        Entry::ToolResult { id, text, is_error } => Entry::User { text: notices::result_as_text(&id, &text, is_error) },
        Entry::User { .. } | Entry::Image(_) => entry,
    }
}
