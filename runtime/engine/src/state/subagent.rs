use serde::{Deserialize, Serialize};
use tenuto_protocol::{CallId, CustomAgent, SubagentReplied, SubagentStarted};

use super::wording;
use super::{AgentId, Context, Phase, Repeats, Spent, Stage, State, Turn};
use crate::Entry;
use crate::facts::{Author, Facts};

/// It lasts as long as the call of `task` that started it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Subagent {
    pub task: CallId,
    pub role: CustomAgent,
    /// The roles of the sub-agents above it when it started. It has no tool that one of them lacks.
    pub superiors: Vec<CustomAgent>,
    pub context: Context,
    pub facts: Facts,
    /// What it has to read before it may finish.
    pub untold: Vec<String>,
    pub turn: Turn,
    pub reply: String,
    /// For how many turns in a row none of its calls has succeeded.
    pub fruitless_turns: u32,
    pub repeats: Repeats,
}

impl Subagent {
    /// Its own, and then those above it, from the nearest.
    pub fn roles(&self) -> impl Iterator<Item = &CustomAgent> {
        std::iter::once(&self.role).chain(self.superiors.iter().rev())
    }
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

    pub(super) fn facts_mut(&mut self, task: Option<&CallId>) -> &mut Facts {
        let of_subagent = self.subagents.iter_mut().find(|agent| Some(&agent.task) == task);
        of_subagent.map_or(&mut self.facts, |agent| &mut agent.facts)
    }

    pub(crate) fn subagent(&self, task: Option<&CallId>) -> Option<&Subagent> {
        self.subagents.iter().find(|agent| Some(&agent.task) == task)
    }

    pub(crate) fn context_of(&self, agent: &AgentId) -> &Context {
        self.subagent(agent.task()).map_or(&self.context, |agent| &agent.context)
    }

    pub(crate) fn facts_of(&self, agent: &AgentId) -> &Facts {
        self.subagent(agent.task()).map_or(&self.facts, |agent| &agent.facts)
    }

    /// The session's own agent, and then each sub-agent.
    pub(crate) fn agents(&self) -> impl Iterator<Item = AgentId> {
        std::iter::once(AgentId::Own).chain(self.subagents.iter().map(|agent| AgentId::Task(agent.task.clone())))
    }

    pub(super) fn subagent_started(&mut self, started: &SubagentStarted) {
        let Some(call) = self.calls.find(&started.call_id) else { return };
        let superior = self.subagent(call.parent.as_ref());
        let superiors = superior.iter().flat_map(|it| it.superiors.iter().chain([&it.role])).cloned().collect();
        if call.is_direct() && self.run.is_none() {
            self.spent = Spent::default();
        }
        let mut facts = Facts::default();
        facts.took_up(Author::Program, &started.prompt);
        let mut context = Context::default();
        context.push(Entry::user(&started.prompt));
        self.set_stage(&started.call_id, Stage::Delegated);
        self.subagents.push(Subagent {
            task: started.call_id.clone(),
            role: started.role.clone(),
            superiors,
            context,
            facts,
            untold: Vec::new(),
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
        if let Some(entry) = entry {
            agent.context.push(entry);
            agent.context.measured(it.usage.unwrap_or_default(), it.context_window);
        }
        let estimate = agent.context.tokens(|| 0);
        self.count_turn(it.usage, estimate);
    }

    pub(super) fn subagent_turn_ended(&mut self, task: &CallId) {
        let mut calls = self.calls.iter().filter(|call| call.is_by(Some(task)));
        let was_fruitful = calls.any(|call| matches!(call.stage, Stage::Ended { is_error: false, .. }));
        self.give_results(Some(task));
        if let Some(agent) = self.subagent_mut(Some(task)) {
            if agent.turn.empty_replies > 0 {
                agent.context.notices.push(wording::EMPTY_REPLY.into());
            }
            agent.context.notices.append(&mut agent.untold);
            agent.context.tell_notices();
            agent.context.turn_started();
            agent.fruitless_turns = if was_fruitful { 0 } else { agent.fruitless_turns + 1 };
            agent.turn.ended(Phase::AwaitingModel);
        }
    }

    /// Its calls go with it. Its jobs, and what it had yet to hear, pass to the agent that gave it its task.
    pub(super) fn subagent_ended(&mut self, task: &CallId) {
        let heir = self.calls.find(task).and_then(|call| call.parent.clone());
        self.calls.remove_all(|call| call.is_by(Some(task)));
        for job in self.calls.iter_mut().filter(|call| call.parent.as_ref() == Some(task)) {
            job.parent = heir.clone();
        }
        let ended = self.subagents.extract_if(.., |agent| agent.task == *task).next();
        let untold = ended.map(|agent| agent.untold).unwrap_or_default();
        match self.subagent_mut(heir.as_ref()) {
            Some(heir) => heir.untold.extend(untold),
            None => self.context.notices.extend(untold),
        }
    }
}
