//! When a client's hooks are due, and what each query asks.

use serde_json::json;
use tenuto_protocol::methods::{INVOKE_HOOK, REQUEST_USER_INPUT, REVIEW_PLAN, TRANSFORM_SECTIONS};
use tenuto_protocol::{
    CallId, ClientId, HookCall, HookInput, HookParams, HookSubagent, HookType, PlanReviewParams, QuestionParams,
    ResultType, Sections, ToolResult, TransformParams,
};

use super::{Decision, Obstacle, Situation, Step};
use crate::effects::{Callback, Hooked, Query, Question};
use crate::job_tools::BASH;
use crate::prompt::is_transformed;
use crate::state::{Asked, Call, Queued, Stage, digest};
use crate::validation::SchemaCheck;

const END_TURN: &str = "end_turn";

impl Situation {
    pub(crate) fn has_hooks(&self) -> bool {
        self.state.setup.settings.hooks == Some(true)
    }

    pub fn has_hook_host(&self) -> bool {
        self.hook_host().is_some()
    }

    fn hook_host(&self) -> Option<&ClientId> {
        if self.has_hooks() { Some(&self.last_client(|client| client.serves.hooks)?.id) } else { None }
    }

    /// With no client at all, the session waits for one. Clients that serve no hooks do not hold it up.
    pub(super) fn hook_due(&self, kind: HookType, hooked: Hooked) -> Option<Obstacle> {
        if self.has_hook_host() {
            Some(Obstacle::Query(Query::Hook(kind, hooked)))
        } else if self.has_hooks() && !self.has_clients() {
            Some(Obstacle::Input)
        } else {
            None
        }
    }

    /// The hooks see each `wanted` message of the queue before the model does.
    pub(super) fn hook_before_message(&self, wanted: impl Fn(&Queued) -> bool) -> Option<Obstacle> {
        let is_due = |queued: &&Queued| queued.next_hook.is_some() || self.volatile.start_hook_due.is_some();
        let queued = self.state.queue.iter().filter(|queued| wanted(queued)).find(is_due)?;
        self.hook_due(queued.next_hook.unwrap_or(HookType::SessionStart), Hooked::Message(queued.id.clone()))
    }

    /// The hooks see the results of a turn before the model does.
    pub(super) fn hook_after_calls(&self, task: Option<&CallId>) -> Option<Obstacle> {
        let call = self.state.calls.iter().find(|call| call.is_review_due && call.is_by(task))?;
        let Stage::Ended { is_error, .. } = call.stage else { return None };
        let kind = if is_error { HookType::PostToolUseFailure } else { HookType::PostToolUse };
        self.hook_due(kind, Hooked::Call(call.id.clone()))
    }

    /// Gives `None` if the system message is ready as it is.
    pub(super) fn transform_system_message(&self) -> Option<Decision> {
        let before = self.volatile.findings.transformed.as_ref().map(|transformed| &transformed.0);
        if !is_transformed(&self.state.setup.settings, None) {
            return before.map(|_| Step::ForgetTransform.into());
        }
        let sections = self.sections_to_transform();
        match before {
            Some(before) if *before == sections => None,
            Some(_) => Some(Step::ForgetTransform.into()),
            None if self.last_client(|client| client.serves.transforms).is_some() => {
                Some(Obstacle::Query(Query::Transform(digest(&json!(sections).to_string()))).into())
            }
            None if self.has_clients() => None,
            None => Some(Obstacle::Input.into()),
        }
    }

    pub(crate) fn sections_to_transform(&self) -> Sections {
        self.prompt(None, &self.tools_for(None)).to_transform()
    }

    /// What the driver has to find out. It is worked out only when the query starts, since it can be large.
    pub(crate) fn question_of(&self, query: &Query) -> Option<Question> {
        let session_id = self.id.clone();
        Some(match query {
            Query::Hook(kind, hooked) => Question::Callback(self.hook_callback(self.hook_input(*kind, hooked)?)?),
            Query::Question(request) => {
                let call = self.state.call_awaiting(request)?;
                if let Stage::Questioning { asked: Asked::Plan(review), .. } = &call.stage {
                    let client = self.last_client(|client| client.serves.plans)?.id.clone();
                    let params = json!(PlanReviewParams { session_id, review: (**review).clone() });
                    return Some(Question::Callback(Callback { client, method: REVIEW_PLAN, params }));
                }
                let Stage::Questioning { asked: Asked::Question(question), .. } = &call.stage else { return None };
                let client = self.last_client(|client| client.serves.questions)?.id.clone();
                let params = json!(QuestionParams { session_id, question: question.clone() });
                Question::Callback(Callback { client, method: REQUEST_USER_INPUT, params })
            }
            Query::Transform(_) => {
                let client = self.last_client(|client| client.serves.transforms)?.id.clone();
                let params = json!(TransformParams { session_id, sections: self.sections_to_transform() });
                Question::Callback(Callback { client, method: TRANSFORM_SECTIONS, params })
            }
            Query::Inspection(id) => {
                let call = self.state.open_call(id)?;
                let is_builtin = self.effect_of_builtin(call).is_some();
                Question::Inspect { name: call.name.clone(), arguments: call.arguments.clone(), is_builtin }
            }
            Query::ArgumentCheck(id) => {
                let call = self.state.open_call(id)?;
                Question::Check(SchemaCheck::of_arguments(self.tool_of(call)?.1, &call.arguments)?.to_order())
            }
            Query::OutputCheck(_) => Question::Check(self.check_of_output()?.ok()?.to_order()),
            Query::JobOutput(id, is_running) => {
                let (asked, record) = self.job_read_by(self.state.open_call(id)?).ok()?;
                let from = if asked.from_start == Some(true) { 0 } else { record.read_to };
                let may_grow = *is_running && asked.wait_millis() > 0;
                Question::Output { call: record.job.call_id.clone(), from, may_grow }
            }
        })
    }

    /// Gives `None` if no client serves hooks.
    pub(crate) fn hook_callback(&self, input: HookInput) -> Option<Callback> {
        let client = self.hook_host()?.clone();
        let directory = self.state.setup.settings.working_directory.as_deref().unwrap_or_default();
        let params = json!(HookParams::new(self.id.clone(), self.env.now, directory, &input));
        Some(Callback { client, method: INVOKE_HOOK, params })
    }

    fn hook_input(&self, kind: HookType, hooked: &Hooked) -> Option<HookInput> {
        match hooked {
            Hooked::Run => {
                let stop_hook_active = self.state.run.as_ref()?.was_kept_going;
                Some(HookInput::AgentStop { stop_reason: END_TURN, stop_hook_active })
            }
            Hooked::Message(id) => {
                let message = &self.state.queue.iter().find(|queued| queued.id == *id)?.message;
                let prompt = message.prompt.clone();
                Some(match kind {
                    HookType::UserPromptSubmitted => HookInput::UserPromptSubmitted { prompt },
                    HookType::SessionStart => {
                        HookInput::SessionStart { source: self.volatile.start_hook_due?, initial_prompt: prompt }
                    }
                    _ => HookInput::UserPromptTransformed { prompt, transformed_prompt: message.for_model().into() },
                })
            }
            Hooked::Call(task) if matches!(kind, HookType::SubagentStart | HookType::SubagentStop) => {
                let subagent = self.subagent(Some(task))?;
                let name = &subagent.role.name;
                let agent = HookSubagent { agent_id: task.clone(), agent_name: name.clone(), agent_type: name.clone() };
                Some(match kind {
                    HookType::SubagentStart => HookInput::SubagentStart { agent },
                    _ => HookInput::SubagentStop { agent, stop_reason: END_TURN, response: subagent.reply.clone() },
                })
            }
            Hooked::Call(id) => Some(self.hook_input_about(self.state.calls.find(id)?)),
        }
    }

    fn hook_input_about(&self, about: &Call) -> HookInput {
        let subagent = self.subagent(about.parent.as_ref());
        let mut call = HookCall {
            tool_name: about.name.clone(),
            tool_args: about.arguments.to_string(),
            call_id: about.stands_in_for.as_ref().unwrap_or(&about.id).clone(),
            agent_id: subagent.map(|it| it.task.clone()),
            agent_type: subagent.map(|it| it.role.name.clone()),
        };
        // A hook that reviews the results of `bash` has to see all of a command's output, whichever tool gives it.
        if let Some(command) = self.command_shown_by(about).filter(|_| !about.is_open()) {
            call.tool_name = BASH.into();
            call.tool_args = json!({ "command": command }).to_string();
        }
        match &about.stage {
            Stage::Ended { text, is_error: true, .. } => HookInput::PostToolUseFailure { call, error: text.clone() },
            Stage::Ended { text, .. } => {
                let result_type = Some(ResultType::Success);
                let tool_result =
                    ToolResult { text_result_for_llm: text.clone(), result_type, ..ToolResult::default() };
                HookInput::PostToolUse { call, tool_result }
            }
            _ => HookInput::PreToolUse { call },
        }
    }
}
