//! The tool `task`. A sub-agent has a context of its own, and its calls are calls of the session like any other.

use serde::Deserialize;
use serde_json::json;
use tenuto_protocol::events::CallRef;
use tenuto_protocol::{
    CallId, CustomAgent, ErrorCode, HookType, Payload, SubagentEnded, SubagentReplied, SubagentStarted, limits,
};

use super::calls::Ending;
use super::chores::Hooked;
use super::hooks::Consulted;
use super::turns::storable;
use super::{ModelCallId, Session};
use crate::state::{Call, Phase, Stage};
use crate::{ModelEvent, ModelRequest, notices};

impl Session {
    /// The calls that should be in flight beside [`Session::model_call`]. They report to the same function.
    pub fn subagent_calls(&self) -> impl Iterator<Item = ModelCallId> {
        self.subagent_calls.iter().map(|(id, _)| *id)
    }

    pub fn subagent_request(&self, id: ModelCallId) -> Option<ModelRequest<'_>> {
        self.subagent(Some(self.task_of(id)?)).map(|agent| self.request_of(Some(agent)))
    }

    /// The call of `task` whose sub-agent makes this model call.
    pub fn task_of(&self, id: ModelCallId) -> Option<&CallId> {
        self.subagent_calls.iter().find(|(call, _)| *call == id).map(|(_, task)| task)
    }

    pub(super) fn delegate(&mut self, call: &Call) {
        #[derive(Deserialize)]
        struct Arguments {
            prompt: String,
            agent_type: String,
        }
        let Some(Arguments { prompt, agent_type }) = self.arguments_of(call) else { return };
        let Some(role) = self.delegates().find(|agent| agent.name == agent_type).cloned() else {
            let text = notices::no_such("agent", &agent_type, self.delegates().map(|agent| agent.name.as_str()));
            return self.end_call(&call.id, Ending::refusal(ErrorCode::InvalidArguments, text));
        };
        if call.is_direct() {
            let cure = "Only the model can call `task`. Select the agent, and send it a message.";
            return self.end_call(&call.id, Ending::refusal(ErrorCode::UnknownTool, cure));
        }
        if self.state.subagents.len() < limits::CALLS_AT_ONCE {
            self.record(Payload::SubagentStarted(Box::new(SubagentStarted {
                tool_call_id: call.tool_call_id.clone(),
                call_id: call.id.clone(),
                agent_name: role.name.clone(),
                agent_display_name: role.title(),
                agent_description: role.description.clone().unwrap_or_default(),
                role: CustomAgent { mcp_servers: None, ..role },
                prompt,
            })));
        }
    }

    pub(super) fn advance_subagent(&mut self, task: &CallId) {
        let Some(agent) = self.subagent(Some(task)) else { return };
        let mut calls = self.state.calls.iter().filter(|call| call.parent.as_ref() == Some(task));
        let (has_calls, is_rejected) = (calls.clone().next().is_some(), calls.clone().any(Call::ends_run));
        let (phase, is_stop_vetted, fruitless) = (agent.phase, agent.is_stop_vetted, agent.fruitless_turns);
        let (must_go_on, reply) = (agent.must_go_on, agent.reply.clone());
        let empty_replies = agent.empty_replies;
        let mut input = json!({ "agentId": task, "agentName": agent.role.name, "agentType": agent.role.name });
        let hooked = Hooked::Call(task.clone());
        if calls.any(Call::is_open) || self.subagent_calls.iter().any(|(_, calling)| calling == task) {
            return;
        }
        if phase == Phase::AwaitingCalls {
            if self.review_results(Some(task)) == Consulted::Wait {
                return;
            }
            if is_rejected {
                return self
                    .end_call(task, Ending { ends_run: true, ..Ending::success(notices::SUBAGENT_ENDED.into()) });
            }
            if empty_replies > limits::EMPTY_REPLY_RETRIES {
                let text = notices::subagent_failed("Its model gave only empty replies.");
                return self.end_call(task, Ending::refusal(ErrorCode::ModelInvalidResponse, text));
            }
            if has_calls || must_go_on || empty_replies > 0 {
                self.record(Payload::SubagentTurnEnded(CallRef { call_id: task.clone() }));
                return;
            }
            (input["stopReason"], input["response"]) = (json!("end_turn"), json!(reply));
            if is_stop_vetted || self.consult(HookType::SubagentStop, hooked, |_| input) == Consulted::GoOn {
                self.end_call(task, Ending::success(reply));
            }
        } else if fruitless > limits::FRUITLESS_TURNS {
            self.end_call(task, Ending::refusal(ErrorCode::Failure, notices::SUBAGENT_IN_CIRCLES));
        } else if (phase == Phase::AwaitingModel
            || self.consult(HookType::SubagentStart, hooked, |_| input) == Consulted::GoOn)
            && self.may_call_model()
            && self.is_equipped()
            && !self.transform_sections()
            && !self.end_run_if_over_budget()
        {
            let id = self.new_call_id();
            self.subagent_calls.push((id, task.clone()));
        }
    }

    pub(super) fn handle_subagent_event(&mut self, id: ModelCallId, event: ModelEvent) {
        let Some(index) = self.subagent_calls.iter().position(|(call, _)| *call == id) else { return };
        let task = self.subagent_calls[index].1.clone();
        let fail = |code, cause: &str| Ending::refusal(code, notices::subagent_failed(cause));
        match event {
            ModelEvent::Finished(reply) if reply.calls.len() > limits::CALLS_IN_A_TURN => {
                self.end_call(&task, fail(ErrorCode::ModelInvalidResponse, "It asked for too many calls in one turn."));
            }
            ModelEvent::Finished(reply) if reply.is_cut_off && reply.calls.is_empty() && !reply.text.is_empty() => {
                let cause = format!("Its report was cut off at the model's limit. It began:\n{}", reply.text);
                self.end_call(&task, fail(ErrorCode::ModelInvalidResponse, &cause));
            }
            ModelEvent::Finished(reply) => {
                self.subagent_calls.remove(index);
                let requests = self.tool_requests(reply.calls);
                self.record(Payload::SubagentReplied(Box::new(SubagentReplied {
                    call_id: task.clone(),
                    content: reply.text,
                    tool_requests: requests.clone(),
                    reasoning_text: reply.reasoning,
                    usage: reply.usage,
                    provider_data: storable(reply.provider_data),
                })));
                self.start_requested_calls(requests, Some(&task));
            }
            ModelEvent::Failed(failure) => self.end_call(&task, fail(failure.code, &failure.message)),
            _ => return,
        }
        self.advance();
    }

    /// Comes before the end of its call. Its own calls have ended.
    pub(super) fn dismiss_subagent(&mut self, call: &Call, error: Option<String>) {
        self.subagent_calls.retain(|(_, task)| *task != call.id);
        let Some(agent) = self.subagent(Some(&call.id)).filter(|_| call.stage == Stage::Delegated) else { return };
        let event = if error.is_some() { Payload::SubagentFailed } else { Payload::SubagentCompleted };
        let (agent_name, agent_display_name) = (agent.role.name.clone(), agent.role.title());
        self.record(event(SubagentEnded {
            tool_call_id: call.tool_call_id.clone(),
            agent_name,
            agent_display_name,
            error,
        }));
    }
}
