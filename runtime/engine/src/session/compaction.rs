//! Putting a summary in place of the start of the context. The log keeps everything.

use tenuto_protocol::{
    CompactionComplete, CompactionStart, CompactionTrigger, Error, ErrorCode, Fault, Payload, Result,
};

use super::Session;
use crate::ModelReply;
use crate::effects::{Summary, Work};
use crate::facts::clip;
use crate::state::{AgentId, BYTES_PER_TOKEN, bytes};

impl Session {
    /// Returns whether a `session.compaction_complete` will follow. With nothing to summarise, none does.
    pub fn compact(&mut self, instructions: Option<String>) -> Result<bool> {
        if self.state.handoff.is_some() {
            return Err(Error::new(ErrorCode::SessionBusy, "A handoff is under way, and will empty the context."));
        }
        if self.volatile.effects.recap().is_none() {
            if !self.has_endpoint() {
                let cure = "No model endpoint is at hand for this session. Resume it, with its provider.";
                return Err(Error::new(ErrorCode::ModelNotConfigured, cure));
            }
            let summary = Summary { instructions, ..Summary::up_to(self.state.context.answered_length()) };
            self.start_compaction(&AgentId::Own, CompactionTrigger::Manual, summary);
        }
        Ok(self.volatile.effects.recap().is_some())
    }

    /// Returns whether the call that overflowed will be made again, with less. Each summary shortens the history, so
    /// this cannot go on for ever.
    pub(super) fn recover_from_overflow(&mut self, agent: &AgentId, overflow: &Fault) -> bool {
        if self.compaction_policy().is_none() {
            return false;
        }
        let context = self.state.context_of(agent);
        // A tool's result may be summarised unread. A person's message may not.
        let answered = context.answered_length();
        let end = if answered > context.floor() { answered } else { context.length_with_results() };
        if self.volatile.effects.recap_of(agent).is_none() {
            self.start_compaction(agent, CompactionTrigger::ContextLimitRetry, Summary::up_to(end));
        }
        let run = self.messages_in_run().next().cloned();
        let Some((id, recap)) = self.volatile.effects.recap_of(agent) else { return false };
        let mut recap = recap.clone();
        let Some(summary) = &mut recap.summary else { return false };
        summary.holds_turn = true;
        summary.overflow = Some((run, overflow.clone()));
        self.volatile_mut().effects.insert(id, Work::Recap(recap));
        true
    }

    pub(super) fn finish_compaction(
        &mut self,
        agent: AgentId,
        summary: Summary,
        covered: usize,
        reply: Result<ModelReply, Fault>,
    ) {
        let context = self.state.context_of(&agent);
        let mut complete = CompactionComplete { agent_id: agent.task().cloned(), ..CompactionComplete::default() };
        if let Ok(reply) = &reply {
            complete.model = Some(reply.model.clone());
            complete.compaction_tokens_used = reply.usage;
        }
        match reply {
            Ok(reply) if reply.is_cut_off => {
                let cause = "The summary was cut off at the model's output limit, so the context is as it was.";
                complete.error = Some(format!("{cause} Raise the provider's maxOutputTokens."));
            }
            Ok(reply) if !reply.text.trim().is_empty() => {
                let text = clip(&reply.text, context.room());
                let removed = covered.min(summary.kept_from);
                let skills = self
                    .state
                    .facts_of(&agent)
                    .skills
                    .to_carry_over(&context.history[removed..], context.room_for_skills());
                let freed = bytes(&context.history[..removed]).saturating_sub(text.len() + skills.len());
                complete.skills_text = if skills.is_empty() { None } else { Some(skills) };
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
        let cause = complete.error.clone().unwrap_or_default();
        self.record(Payload::CompactionComplete(complete));
        if succeeded && agent == AgentId::Own {
            self.consider_handoff();
        } else if !succeeded
            && let Some((run, overflow)) = summary.overflow
            && (agent != AgentId::Own || run.is_some_and(|run| self.is_pending(&run)))
        {
            let message = format!("{} No summary could be written to make room: {cause}", overflow.message);
            self.fail(agent, Fault { message, ..overflow }, None);
        }
    }

    /// Every start gets its end, after a stop or a crash too.
    pub(super) fn close_cut_off_compactions(&mut self) {
        let is_cut_off = |agent: &AgentId| {
            self.state.context_of(agent).is_compacting && self.volatile.effects.recap_of(agent).is_none()
        };
        for agent in self.state.agents().filter(is_cut_off).collect::<Vec<_>>() {
            let error = Some("It was stopped, and the context is as it was.".into());
            let agent_id = agent.task().cloned();
            self.record(Payload::CompactionComplete(CompactionComplete { error, agent_id, ..Default::default() }));
        }
    }

    pub(super) fn start_compaction(&mut self, agent: &AgentId, trigger: CompactionTrigger, summary: Summary) {
        let context = self.state.context_of(agent);
        if summary.kept_from > context.floor() {
            self.record(Payload::CompactionStart(CompactionStart {
                trigger,
                conversation_tokens: self.context_tokens_of(agent),
                token_limit: context.window(),
                agent_id: agent.task().cloned(),
            }));
            self.start_recap(agent.clone(), Some(summary));
        }
    }
}
