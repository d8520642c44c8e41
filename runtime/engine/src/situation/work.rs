//! The one way by which effects leave: what a driver should have under way.

use super::Situation;
use crate::effects::{Asking, Effect, EffectId, Launch, ModelUse, Recap, SeatCall, Work};
use crate::state::AgentId;
use crate::{ModelRequest, SeatTool};

impl Situation {
    /// What should be under way once the last step is committed, oldest first.
    pub fn effects(&self) -> impl Iterator<Item = EffectId> {
        self.volatile.effects.iter().map(|(id, _)| id).filter(|id| self.wants(*id))
    }

    /// The driver must stop an effect that is no longer wanted. None is ever wanted again.
    pub fn wants(&self, id: EffectId) -> bool {
        match self.volatile.effects.get(id) {
            None => false,
            Some(Work::Launch(launch)) => !self.is_stopped(launch),
            Some(Work::Query(open)) => open.question.is_some(),
            Some(Work::Turn(_) | Work::Recap(_) | Work::SeatCall(_) | Work::Follow(_) | Work::StopDetached(_)) => true,
        }
    }

    /// Says how to start an effect. A model's request is worked out on each call.
    pub fn effect(&self, id: EffectId) -> Option<Effect<'_>> {
        Some(match self.volatile.effects.get(id)? {
            Work::Turn(agent) => {
                Effect::Model(self.request_of(agent), agent.task().map_or(ModelUse::Turn, ModelUse::Subagent))
            }
            Work::Recap(recap) => {
                let used = if recap.agent == AgentId::Own { ModelUse::Recap } else { ModelUse::SubagentRecap };
                Effect::Model(self.request_for_recap(recap), used)
            }
            Work::Follow(call) => Effect::Follow(call),
            Work::StopDetached(call) => Effect::StopDetached(call),
            Work::Query(open) => Effect::Query(open.question.as_ref()?),
            Work::Launch(launch) => Effect::Launch(launch),
            Work::SeatCall(id) => {
                let call = self.state.open_call(id)?;
                Effect::SeatCall(SeatCall {
                    id: id.clone(),
                    tool: SeatTool::named(&call.name)?,
                    arguments: call.arguments.clone(),
                    seat: self.seat()?.clone(),
                    hops: self.hops_of(call),
                })
            }
        })
    }

    /// The run's schema is left out, since a provider would hold the recap to it.
    fn request_for_recap<'a>(&'a self, recap: &'a Recap) -> ModelRequest<'a> {
        let mut request = self.request_of(&recap.agent);
        if recap.asking == Asking::WithoutTools {
            request.tools.clear();
        }
        ModelRequest { history: &recap.input, stream: false, output: None, ..request }
    }

    /// Whether the workspace's files are read and its MCP servers started, so that a request has all its instructions
    /// and tools.
    pub fn has_resources(&self) -> bool {
        self.env.resources.is_complete()
    }

    /// Whether some model call is under way, or about to be.
    pub fn is_calling_model(&self) -> bool {
        self.volatile.effects.iter().any(|(_, work)| matches!(work, Work::Turn(_) | Work::Recap(_)))
    }

    /// Whether this effect writes a handoff's note, whose brief needs [`set_workers`](crate::Session::set_workers).
    pub fn is_note(&self, id: EffectId) -> bool {
        matches!(self.volatile.effects.get(id), Some(Work::Recap(Recap { summary: None, .. })))
    }

    /// Whether a process may still be at work that a stop or a park has covered.
    pub fn is_stopping(&self) -> bool {
        let is_stopping = |work: &Work| match work {
            Work::Launch(launch) => self.is_stopped(launch),
            Work::StopDetached(_) => true,
            _ => false,
        };
        self.volatile.grace_until.is_some() || self.volatile.effects.iter().any(|(_, work)| is_stopping(work))
    }

    /// Nothing starts while what a stop has covered may still be at work.
    pub(crate) fn is_cleaning_up(&self) -> bool {
        !self.volatile.cleanups.is_empty() || self.is_stopping()
    }

    fn is_stopped(&self, launch: &Launch) -> bool {
        self.state.open_call(&launch.call).is_none() || self.volatile.losses.halted.contains(&launch.call)
    }
}
