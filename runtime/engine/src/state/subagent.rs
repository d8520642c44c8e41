use serde::{Deserialize, Serialize};
use tenuto_protocol::{CallId, CustomAgent, SubagentReplied, SubagentStarted};

use super::{Context, Phase, Stage, State};
use crate::{Entry, notices};

/// It lasts as long as the call of `task` that started it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Subagent {
    pub task: CallId,
    pub role: CustomAgent,
    pub context: Context,
    /// `BeforeTurn` only until its start hook has replied, or else its model.
    pub phase: Phase,
    pub reply: String,
    pub is_stop_vetted: bool,
    pub must_go_on: bool,
    /// In a row.
    pub fruitless_turns: u32,
    /// How many of its latest replies, in a row, had no text and no call.
    pub empty_replies: u32,
}

impl State {
    pub(super) fn subagent_mut(&mut self, task: Option<&CallId>) -> Option<&mut Subagent> {
        self.subagents.iter_mut().find(|agent| Some(&agent.task) == task)
    }

    /// A sub-agent's, or else the session's own.
    pub(super) fn context_mut(&mut self, task: Option<&CallId>) -> &mut Context {
        let of_subagent = self.subagents.iter_mut().find(|agent| Some(&agent.task) == task);
        of_subagent.map_or(&mut self.context, |agent| &mut agent.context)
    }

    pub(super) fn subagent_started(&mut self, started: &SubagentStarted) {
        let mut context = Context::default();
        context.push(Entry::user(&started.prompt));
        self.set_stage(&started.call_id, Stage::Delegated);
        self.subagents.push(Subagent {
            task: started.call_id.clone(),
            role: started.role.clone(),
            context,
            phase: Phase::BeforeTurn,
            reply: String::new(),
            is_stop_vetted: false,
            must_go_on: false,
            fruitless_turns: 0,
            empty_replies: 0,
        });
    }

    pub(super) fn subagent_replied(&mut self, it: &SubagentReplied) {
        let Some(agent) = self.subagent_mut(Some(&it.call_id)) else { return };
        (agent.phase, agent.reply) = (Phase::AwaitingCalls, it.content.clone());
        let is_empty = it.content.trim().is_empty() && it.tool_requests.is_empty();
        agent.empty_replies = if is_empty { agent.empty_replies + 1 } else { 0 };
        let entry = Entry::reply(&it.content, &it.reasoning_text, &it.tool_requests, &it.provider_data);
        entry.into_iter().for_each(|entry| agent.context.push(entry));
        let estimate = agent.context.tokens(|| 0);
        self.count_turn(it.usage, estimate);
    }

    pub(super) fn subagent_turn_ended(&mut self, task: &CallId) {
        let mut calls = self.calls.iter().filter(|call| call.parent.as_ref() == Some(task));
        let was_fruitful = calls.any(|call| matches!(call.stage, Stage::Ended { is_error: false, .. }));
        self.give_results(Some(task));
        if let Some(agent) = self.subagent_mut(Some(task)) {
            if agent.empty_replies > 0 {
                agent.context.notices.push(notices::EMPTY_REPLY.into());
            }
            agent.context.tell_notices();
            agent.fruitless_turns = if was_fruitful { 0 } else { agent.fruitless_turns + 1 };
            (agent.phase, agent.is_stop_vetted, agent.must_go_on) = (Phase::AwaitingModel, false, false);
        }
    }
}
