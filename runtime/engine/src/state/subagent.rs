use serde::{Deserialize, Serialize};
use tenuto_protocol::{CallId, CustomAgent, SubagentReplied, SubagentStarted};

use super::wording;
use super::{Context, Phase, Repeats, Stage, State, Turn};
use crate::Entry;

/// It lasts as long as the call of `task` that started it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Subagent {
    pub task: CallId,
    pub role: CustomAgent,
    pub context: Context,
    pub turn: Turn,
    pub reply: String,
    /// For how many turns in a row none of its calls has succeeded.
    pub fruitless_turns: u32,
    pub repeats: Repeats,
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
            turn: Turn::default(),
            reply: String::new(),
            fruitless_turns: 0,
            repeats: Repeats::default(),
        });
    }

    pub(super) fn subagent_replied(&mut self, it: &SubagentReplied) {
        let Some(agent) = self.subagent_mut(Some(&it.call_id)) else { return };
        agent.turn.replied(&it.content, &it.tool_requests);
        agent.reply = it.content.clone();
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
            if agent.turn.empty_replies > 0 {
                agent.context.notices.push(wording::EMPTY_REPLY.into());
            }
            agent.context.tell_notices();
            agent.fruitless_turns = if was_fruitful { 0 } else { agent.fruitless_turns + 1 };
            agent.turn.ended(Phase::AwaitingModel);
        }
    }
}
