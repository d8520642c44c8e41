//! Putting a summary in place of the start of the context. The log keeps everything.

use tenuto_protocol::{
    CompactionComplete, CompactionStart, CompactionTrigger, Error, ErrorCode, Fault, InfiniteSessions, MessageId,
    Payload, Result,
};

use super::Session;
use super::aside::Purpose;
use crate::ModelReply;
use crate::facts::clip;
use crate::state::{BYTES_PER_TOKEN, bytes};

const BACKGROUND_THRESHOLD: f64 = 0.8;
const BLOCKING_THRESHOLD: f64 = 0.95;
/// One exchange, and the next message.
const FIRST_ENTRIES: usize = 3;
/// With a threshold that a summary alone passes, or a model that cannot write one, every turn would try again.
const ENTRIES_BETWEEN: usize = 6;

pub(super) struct Summary {
    /// It covers as much of the history before this as fits in one request.
    pub end: usize,
    /// What it covers from here on stays in the context too.
    kept_from: usize,
    pub instructions: Option<String>,
    holds_turn: bool,
    /// The run that fails if there is no summary, and what with. A failed commit may end that run sooner.
    overflow: Option<(MessageId, Fault)>,
}

impl Summary {
    fn up_to(end: usize) -> Self {
        Self { end, kept_from: end, instructions: None, holds_turn: false, overflow: None }
    }
}

impl Session {
    /// Returns whether a `session.compaction_complete` will follow. With nothing to summarise, none does.
    pub fn compact(&mut self, instructions: Option<String>) -> Result<bool> {
        if self.state.handoff.is_some() {
            return Err(Error::new(ErrorCode::SessionBusy, "A handoff is under way, and will empty the context."));
        }
        if self.aside.is_none() {
            if !self.has_endpoint() {
                let cure = "No model endpoint is at hand for this session. Resume it, with its provider.";
                return Err(Error::new(ErrorCode::ModelNotConfigured, cure));
            }
            let summary = Summary { instructions, ..Summary::up_to(self.state.context.answered_length()) };
            self.start_compaction(CompactionTrigger::Manual, summary);
        }
        Ok(self.aside.is_some())
    }

    /// Starts a compaction if one is due, and returns whether the turn must wait for one.
    pub(super) fn compact_before_turn(&mut self) -> bool {
        let Some(policy) = self.compaction_policy() else { return false };
        let context = &self.state.context;
        let fill = self.context_tokens() as f64 / context.window() as f64;
        let is_full = fill >= policy.buffer_exhaustion_threshold.unwrap_or(BLOCKING_THRESHOLD);
        let is_due = is_full || fill >= policy.background_compaction_threshold.unwrap_or(BACKGROUND_THRESHOLD);
        let least = context.length_when_compacted.map_or(FIRST_ENTRIES, |length| length + ENTRIES_BETWEEN);
        if self.aside.is_none() && is_due && context.history.len() >= least {
            // The turn's input is kept even if the turn does not wait, since a crash or a park may make it start again.
            let end = context.history.len();
            // As in protocol v3, a low threshold holds only the turns after the one that starts the summary.
            let holds_turn = is_full && fill >= BLOCKING_THRESHOLD;
            let summary = Summary { end, holds_turn, ..Summary::up_to(context.answered_length()) };
            self.start_compaction(CompactionTrigger::Threshold, summary);
            return holds_turn && self.aside.is_some();
        }
        self.summary().is_some_and(|summary| summary.holds_turn || is_full)
    }

    /// Returns whether the call that overflowed will be made again, with less. Each summary shortens the history, so
    /// this cannot go on for ever.
    pub(super) fn recover_from_overflow(&mut self, overflow: &Fault) -> bool {
        if self.compaction_policy().is_none() {
            return false;
        }
        let context = &self.state.context;
        // A tool's result may be summarised unread. A person's message may not.
        let answered = context.answered_length();
        let end = if answered > context.floor() { answered } else { context.length_with_results() };
        if self.aside.is_none() {
            self.start_compaction(CompactionTrigger::ContextLimitRetry, Summary::up_to(end));
        }
        let run = self.messages_in_run().next().cloned();
        let Some(summary) = self.summary() else { return false };
        (summary.holds_turn, summary.overflow) = (true, run.map(|run| (run, overflow.clone())));
        true
    }

    pub(super) fn finish_compaction(&mut self, summary: Summary, covered: usize, reply: Result<ModelReply, Fault>) {
        let context = &self.state.context;
        let mut complete = CompactionComplete::default();
        match reply {
            Ok(reply) if reply.is_cut_off => {
                let cause = "The summary was cut off at the model's output limit, so the context is as it was.";
                complete.error = Some(format!("{cause} Raise the provider's maxOutputTokens."));
                complete.compaction_tokens_used = reply.usage;
            }
            Ok(reply) if !reply.text.trim().is_empty() => {
                let text = clip(&reply.text, context.room());
                let removed = covered.min(summary.kept_from);
                let freed = bytes(&context.history[..removed]).saturating_sub(text.len());
                (complete.success, complete.messages_removed) = (true, removed);
                complete.tokens_removed = (freed / BYTES_PER_TOKEN) as u64;
                complete.summary_content = Some(text);
                let mut usage = reply.usage.unwrap_or_default();
                let estimate = bytes(&context.history[..covered]).div_ceil(BYTES_PER_TOKEN) as u64;
                usage.input_tokens = usage.input_tokens.filter(|tokens| *tokens > 0).or(Some(estimate));
                complete.compaction_tokens_used = Some(usage);
            }
            Ok(_) => complete.error = Some("The model wrote no summary.".into()),
            Err(fault) => complete.error = Some(fault.message),
        }
        let succeeded = complete.success;
        self.record(Payload::CompactionComplete(complete));
        if succeeded {
            self.consider_handoff();
        } else if let Some((run, overflow)) = summary.overflow
            && self.is_pending(&run)
        {
            self.fail_run(overflow, None);
        }
    }

    /// Every start gets its end, after a stop or a crash too.
    pub(super) fn close_cut_off_compaction(&mut self) {
        if self.state.is_compacting && self.aside.is_none() {
            let error = Some("It was stopped, and the context is as it was.".into());
            self.record(Payload::CompactionComplete(CompactionComplete { error, ..CompactionComplete::default() }));
        }
    }

    pub(super) fn context_tokens(&self) -> u64 {
        self.state.context.tokens(|| {
            let request = self.model_request();
            request.system.len() + tenuto_protocol::json::encode(&request.tools).get().len()
        })
    }

    fn start_compaction(&mut self, trigger: CompactionTrigger, summary: Summary) {
        if summary.kept_from > self.state.context.floor() {
            let (conversation_tokens, token_limit) = (self.context_tokens(), self.state.context.window());
            self.record(Payload::CompactionStart(CompactionStart { trigger, conversation_tokens, token_limit }));
            self.start_aside(Purpose::Summary(summary));
        }
    }

    fn summary(&mut self) -> Option<&mut Summary> {
        match &mut self.aside.as_mut()?.purpose {
            Purpose::Summary(summary) => Some(summary),
            Purpose::Note => None,
        }
    }

    fn compaction_policy(&self) -> Option<InfiniteSessions> {
        Some(self.state.setup.settings.infinite_sessions.clone().unwrap_or_default())
            .filter(|it| it.enabled != Some(false))
    }
}
