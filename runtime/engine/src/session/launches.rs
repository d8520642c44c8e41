//! Calls of built-in tools and MCP servers. The driver starts each one once, after the commit that says so.

use std::sync::Arc;

use serde_json::json;
use tenuto_protocol::events::CallLaunched;
use tenuto_protocol::{CallId, Effect, ErrorCode, Fault, HookInput, Image, JobKind, Payload, ToolResult, limits};

use super::Session;
use super::jobs::Telling;
use crate::effects::{EffectId, Launch, LaunchResult, Work};
use crate::job_tools::BASH;
use crate::situation::Ending;
use crate::state::{Call, Stage};
use crate::tools::Source;
use crate::{Outlasting, Printed};

impl Session {
    pub(super) fn launch(&mut self, id: &CallId) {
        let Some((call, _, tool)) = self.call_with_tool(id) else { return };
        let offer = if call.source == Source::Mcp { self.env.resources.mcp_tool(&call.name) } else { None };
        let hook = offer.and_then(|offer| {
            self.hook_callback(HookInput::PreMcpToolCall {
                tool_call_id: call.tool_call_id.clone(),
                server_name: offer.server.clone(),
                tool_name: offer.name.clone(),
                arguments: call.arguments.clone(),
            })
        });
        let outlasting = Outlasting {
            is_direct: call.is_direct(),
            may_detach: call.asks_to_detach(),
            ends_at: self.end_of_new_job(),
        };
        let outlasting = if call.is_builtin(BASH) { Some(outlasting) } else { None };
        let launch = Launch {
            call: id.clone(),
            name: offer.map_or(&call.name, |offer| &offer.name).clone(),
            arguments: call.arguments.clone(),
            mcp_server: offer.map(|offer| offer.server.clone()),
            hook,
            shown: call.shown.as_deref().cloned(),
            outlasting,
        };
        let is_read_only = call.source == Source::Builtin && self.is_held_to_plan(id);
        let effect = if is_read_only { Effect::Read } else { tool.effect() };
        self.record(Payload::CallLaunched(CallLaunched { call_id: id.clone(), effect }));
        self.start_effect(Work::Launch(Arc::new(launch)));
    }

    /// A call that was stopped meanwhile keeps that verdict.
    pub(super) fn finish_launch(&mut self, id: &CallId, result: LaunchResult) {
        let has_only_read = self.state.open_call(id).is_some_and(|call| {
            call.source != Source::Builtin || call.stage == Stage::Launched { effect: Effect::Read }
        });
        if !has_only_read {
            self.forget_inspections();
        }
        if self.volatile.effects.launches().next().is_none() {
            self.end_grace();
        }
        if result.is_detached {
            return self.start_job(id, JobKind::Command, Printed::default());
        }
        if self.env.commands.get(id).is_some_and(|command| command.still_running.is_some()) {
            // The command may have ended in the very step in which it was said to go on.
            self.start_jobs_of_commands();
            return self.finish_job_of_command(id, result);
        }
        let LaunchResult { text, images, is_error, directory_is_gone, .. } = result;
        if directory_is_gone {
            self.end_without_directory(id, text);
        } else if is_error && let Some(call) = self.state.open_call(id) {
            let text = self.without_vain_advice(call, text);
            self.record_end_of_call(id, Ending::refusal(ErrorCode::Failure, text));
        } else {
            self.record_end_of_call(id, success_with(text, images));
        }
    }

    /// The run fails with its call, since only a person can say where the project is now.
    pub(super) fn end_without_directory(&mut self, id: &CallId, message: String) {
        let is_in_run = self.state.open_call(id).is_some_and(|call| self.state.is_of_run(call));
        self.end_call(id, Ending::refusal(ErrorCode::WorkspaceNotFound, message.clone()));
        if is_in_run {
            self.cut_run_off(Fault { code: ErrorCode::WorkspaceNotFound, message });
        }
    }

    /// The launches that were decided on since the last commit. The driver has not started them.
    fn unstarted_launches(&self) -> impl Iterator<Item = (EffectId, &Launch)> {
        self.volatile.effects.launches().filter(|(id, _)| !self.last_commit.volatile.effects.contains(*id))
    }

    /// A launch that never started will report no end, so nothing may wait for one.
    pub(super) fn cancel_unstarted_launch(&mut self, call: &CallId) {
        let unstarted = self.unstarted_launches().find(|(_, launch)| launch.call == *call);
        if let Some((id, _)) = unstarted {
            self.drop_effect(id);
        }
    }

    /// The log shows these launched, and no result will come: a crash or a failed commit has lost it.
    pub(super) fn give_up_lost_launches(&mut self) {
        let is_known = |id: &CallId| self.volatile.effects.launches().any(|(_, launch)| launch.call == *id);
        let is_launched = |call: &Call| matches!(call.stage, Stage::Launched { .. }) && !call.is_detached_job();
        for id in self.state.open_call_ids(|call| is_launched(call) && !is_known(&call.id)) {
            self.stop_call(&id, ErrorCode::OutcomeUnknown, None);
            self.report_job(&id, Telling::CutOff);
        }
    }

    /// A park lets the tools that are at work run on for a moment, since most end at once.
    pub(super) fn begin_grace(&mut self) {
        let unstarted: Vec<CallId> = self.unstarted_launches().map(|(_, launch)| launch.call.clone()).collect();
        for call in unstarted {
            self.stop_call(&call, ErrorCode::Cancelled, None);
            self.report_job(&call, Telling::CutOff);
        }
        if self.volatile.effects.launches().next().is_some() {
            let until = self.env.now.plus_millis(limits::PARK_GRACE.as_millis() as u64);
            self.volatile_mut().grace_until.get_or_insert(until);
        }
    }

    pub(super) fn end_grace(&mut self) {
        if self.volatile.grace_until.is_some() {
            self.volatile_mut().grace_until = None;
        }
    }

    pub(super) fn stop_launches_if_grace_is_over(&mut self) {
        if self.volatile.grace_until.is_some_and(|until| until <= self.env.now) {
            self.end_grace();
            let calls: Vec<CallId> = self.volatile.effects.launches().map(|(_, launch)| launch.call.clone()).collect();
            self.end_attached_commands();
            for call in calls {
                self.stop_call(&call, ErrorCode::Cancelled, None);
                self.report_job(&call, Telling::CutOff);
            }
        }
    }
}

fn success_with(text: String, images: Vec<Image>) -> Ending {
    let shown = |image: &Image| json!({ "type": "image", "mimeType": image.mime_type, "data": image.data });
    let binary_results_for_llm = if images.is_empty() { None } else { Some(images.iter().map(shown).collect()) };
    let ending = Ending::success(text);
    let reply = ending.reply.map(|result| ToolResult { binary_results_for_llm, ..result });
    Ending { images, reply, ..ending }
}
