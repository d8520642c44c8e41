//! Starting a call, the steps that it can take, and ending it.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Map;
use tenuto_protocol::events::*;
use tenuto_protocol::{
    CallId, ClientId, Empty, Error, ErrorCode, ExecuteParams, Payload, PermissionRequest, Result, SkillInvoked,
    Subject, Timestamp, ToolSpec,
};

use super::{Output, Session};
use crate::effects::Work;
use crate::situation::{Ending, arguments_of};
use crate::state::{Call, Stage};
use crate::tools::{self, Source};
use crate::validation::SchemaCheck;
use crate::{builtin, notices};

impl Session {
    /// Starts a direct call. Its result comes as [`Output::DirectCallEnded`].
    pub fn execute(&mut self, params: ExecuteParams) -> Result<CallId> {
        let arguments = params.arguments.unwrap_or_else(|| Map::new().into());
        tools::check_is_object(&arguments)?;
        if let Some(open) = self.state.open_calls().find(|call| call.is_direct() && !call.is_form()) {
            let cure = format!("The direct call {} is still open. Wait for it, or cancel it.", open.tool_call_id);
            return Err(Error::new(ErrorCode::SessionBusy, cure).with("toolCallId", &open.tool_call_id));
        }
        if !self.volatile.cleanups.is_empty() {
            let cure = "A host is cleaning up after a stopped call. Try again within two seconds.";
            return Err(Error::new(ErrorCode::SessionBusy, cure));
        }
        let call_id = CallId::from(self.new_id());
        let tool_call_id = params.tool_call_id.unwrap_or_else(|| call_id.as_str().into());
        let start = ToolStart::new(call_id.clone(), tool_call_id, params.name, arguments);
        self.start_call(ToolStart { deadline: self.deadline_after(params.timeout_ms), ..start });
        self.wake();
        Ok(call_id)
    }

    /// They are the calls of the session's own agent, or with `task`, of that sub-agent.
    pub(super) fn start_requested_calls(&mut self, requests: Vec<ToolRequest>, task: Option<&CallId>) {
        // A sub-agent may outlast the run that started it.
        let parent = task.and_then(|id| self.state.open_call(id)).cloned();
        let run = parent.as_ref().map_or_else(|| self.messages_in_run().next().cloned(), |parent| parent.run.clone());
        for ToolRequest { tool_call_id, call_id, name, arguments, .. } in requests {
            let start = ToolStart {
                originating_message_id: run.clone(),
                parent_call_id: task.cloned(),
                parent_tool_call_id: parent.as_ref().map(|it| it.tool_call_id.clone()),
                ..ToolStart::new(call_id, tool_call_id, name, arguments)
            };
            self.start_call(start);
        }
    }

    fn start_call(&mut self, mut start: ToolStart) {
        let id = start.call_id.clone();
        if !start.is_direct()
            && let Some(meant) = self.meant_builtin(start.parent_call_id.as_ref(), &start.tool_name)
        {
            start.tool_name = meant.into();
        }
        let name = &start.tool_name;
        let source = self.find_tool(name).map(|(source, _)| source);
        let is_direct_wait = start.is_direct() && name == tools::WAIT;
        let refusal = if source.is_none() && name == builtin::HANDOFF {
            Some(Ending::refusal(ErrorCode::NotInHandoff, notices::not_in_a_handoff(&self.whose())))
        } else if source.is_none() && !is_direct_wait {
            Some(Ending::refusal(
                ErrorCode::UnknownTool,
                self.explain_unknown_tool(start.parent_call_id.as_ref(), name),
            ))
        } else if !start.arguments.is_object() {
            Some(Ending::refusal(ErrorCode::InvalidArguments, notices::ARGUMENTS_UNREADABLE))
        } else {
            None
        };
        match source {
            Some(Source::Builtin) => {
                start.builtin = true;
                start.arguments = (self.env.resources.builtins.respell)(name, start.arguments);
            }
            Some(Source::Mcp) => start.mcp_server_name = self.env.resources.mcp_tool(name).map(|it| it.server.clone()),
            _ => {}
        }
        self.record(Payload::ToolStart(start));
        if let Some(refusal) = refusal {
            self.end_call(&id, refusal);
        }
    }

    pub(super) fn call_with_tool(&self, id: &CallId) -> Option<(&Call, Source, &ToolSpec)> {
        let call = self.state.open_call(id)?;
        let (source, tool) = self.tool_of(call)?;
        Some((call, source, tool))
    }

    pub(super) fn refuse_at_marker(&mut self, id: &CallId) {
        // A run that no person started does not use the marker up, or a second one would get past what a person stopped.
        let was_woken = self.state.run.as_ref().is_some_and(|run| run.was_woken);
        let is_persons = |call: &Call| call.is_direct() || (self.hops_of(call) == 0 && !was_woken);
        if self.state.marker && self.state.open_call(id).is_some_and(is_persons) {
            self.record(Payload::MarkerConsumed(Empty {}));
        }
        self.end_call(id, Ending::refusal(ErrorCode::UserAborted, notices::MARKER));
    }

    pub(super) fn check_arguments_now(&mut self, id: &CallId) {
        let Some((call, _, tool)) = self.call_with_tool(id) else { return };
        let fit = SchemaCheck::of_arguments(tool, &call.arguments).map_or(Ok(()), |check| check.run());
        self.take_argument_check(id, fit);
    }

    pub(super) fn take_argument_check(&mut self, id: &CallId, fit: Result<(), String>) {
        let Some(call) = self.state.open_call(id) else { return };
        match fit {
            Ok(()) => drop(self.volatile_mut().findings.checked.insert(id.clone())),
            Err(cause) => {
                let text = notices::arguments_refused(&call.name, &cause);
                self.end_call(id, Ending::refusal(ErrorCode::InvalidArguments, text));
            }
        }
    }

    pub(super) fn ask_permission(&mut self, id: &CallId) {
        let request_id = self.new_id().into();
        let Some((call, source, tool)) = self.call_with_tool(id) else { return };
        let inspection = self.volatile.findings.inspections.get(id).map(|found| (**found).clone()).unwrap_or_default();
        let resources = &self.env.resources;
        let subject = match resources.mcp_tool(&call.name) {
            Some(offer) if source == Source::Mcp => Subject::Mcp {
                server_name: offer.server.clone(),
                tool_title: offer.title.clone(),
                read_only: offer.read_only,
            },
            _ => inspection.subject,
        };
        // As a rule, such a name would cover built-in tools too.
        let hides_builtin = ["read", "write"].contains(&call.name.as_str())
            || resources.builtins.specs.iter().any(|spec| spec.name == call.name);
        let session_rules = match self.effect_of_builtin(call) {
            _ if self.must_ask(call) => Vec::new(),
            Some(_) => inspection.session_rules,
            None if hides_builtin => Vec::new(),
            None => vec![call.name.clone()],
        };
        self.record(Payload::PermissionRequested(PermissionRequested {
            request_id,
            permission_request: PermissionRequest {
                subject,
                tool_call_id: call.tool_call_id.clone(),
                tool_name: call.name.clone(),
                tool_description: tool.description.clone().unwrap_or_default(),
                args: call.arguments.clone(),
                can_offer_session_approval: !session_rules.is_empty(),
                session_rules,
                not_allowed: inspection.not_allowed,
                earlier_call: self.state.unknown_outcomes.get(&call.name).cloned(),
            },
            call_id: id.clone(),
            originating_message_id: call.run.clone(),
            deadline: self.deadline_for_person(call),
        }));
        // The approver may edit the arguments, and the files may change while it waits.
        self.forget_findings_about(id);
    }

    /// Sends the call to the last client that offers its tool.
    pub(super) fn dispatch(&mut self, id: &CallId) {
        let new_request = self.new_id().into();
        let Some((call, _, tool)) = self.call_with_tool(id) else { return };
        let offering = self.env.clients.iter().filter(|client| client.offers(&call.name));
        // A stock SDK runs every request that it sees for one of its tools.
        let mut hidden_from: Vec<ClientId> = offering.map(|client| client.id.clone()).collect();
        let last = hidden_from.pop();
        let mut request = ExternalToolRequested {
            request_id: new_request,
            session_id: self.id.clone(),
            tool_call_id: call.tool_call_id.clone(),
            call_id: id.clone(),
            tool_name: call.name.clone(),
            arguments: call.arguments.clone(),
            working_directory: self.state.setup.settings.working_directory.clone(),
            originating_message_id: call.run.clone(),
            host: if tool.is_deferred() { None } else { last },
            attempt: 1,
            deadline: self.deadline_after(tool.timeout_ms()).into_iter().chain(call.deadline).min(),
        };
        if let Stage::Dispatched(earlier) = &call.stage {
            request.request_id = earlier.request.clone();
            request.attempt = earlier.attempt + 1;
            request.deadline = earlier.deadline;
        }
        self.emit(Payload::ExternalToolRequested(request), Some(self.state.seq + 1), hidden_from);
    }

    pub(super) fn start_wait(&mut self, id: &CallId) {
        let Some(call) = self.state.open_call(id) else { return };
        if !tools::is_allowed(&self.state.setup.settings, Source::Builtin, tools::WAIT) {
            return self.end_call(id, Ending::refusal(ErrorCode::UnknownTool, notices::unknown_tool(tools::WAIT)));
        }
        match tools::wait_millis(&call.arguments) {
            Ok(millis) => {
                let until = self.env.now.plus_millis(millis);
                self.record(Payload::WaitStarted(WaitStarted { call_id: id.clone(), until, job_id: None }));
            }
            Err(cure) => self.end_call(id, Ending::refusal(ErrorCode::InvalidArguments, cure)),
        }
    }

    pub(super) fn load_skill(&mut self, id: &CallId) {
        #[derive(Deserialize)]
        struct Arguments {
            skill: String,
        }
        let Some((call, Arguments { skill: name })) = self.read_arguments(id) else { return };
        let Some(skill) = self.skills().find(|skill| skill.name == name).cloned() else {
            let text = notices::no_such("skill", &name, self.skills_for_model().map(|skill| skill.name.as_str()));
            return self.end_call(id, Ending::refusal(ErrorCode::InvalidArguments, text));
        };
        if skill.manual_only && !call.is_direct() {
            return self.end_call(id, Ending::refusal(ErrorCode::Denied, notices::MANUAL_SKILL));
        }
        let text = notices::skill(&skill);
        self.record(Payload::SkillInvoked(SkillInvoked { name, path: skill.path, content: skill.content }));
        self.end_call(id, Ending::success(text));
    }

    /// Refuses the call, and gives `None`, if its arguments do not fit `T`.
    pub(super) fn read_arguments<T: DeserializeOwned>(&mut self, id: &CallId) -> Option<(Call, T)> {
        let call = self.state.open_call(id)?.clone();
        match arguments_of(&call) {
            Ok(arguments) => Some((call, arguments)),
            Err(text) => {
                self.end_call(id, Ending::refusal(ErrorCode::InvalidArguments, text));
                None
            }
        }
    }

    /// It does nothing to a call that has ended already.
    pub(super) fn end_call(&mut self, id: &CallId, ending: Ending) {
        let Some(call) = self.state.open_call(id) else { return };
        if call.is_running_command() && call.asks_to_detach() {
            self.start_effect(Work::StopDetached(id.clone()));
        }
        self.record_end_of_call(id, ending);
    }

    /// As [`Self::end_call`], where no detached command is left to stop.
    pub(super) fn record_end_of_call(&mut self, id: &CallId, ending: Ending) {
        let Some(call) = self.state.open_call(id).cloned() else { return };
        let Ending { text, fault, images, telemetry, ends_run, text_without_output, reply } = ending;
        self.forget_findings_about(id);
        self.cancel_unstarted_launch(id);
        self.dismiss_subagent(&call, fault.as_ref().map(|fault| fault.message.clone()));
        let text_for_model = match &fault {
            _ if call.edited => Some(notices::edited(&call.arguments, &text)),
            Some(fault) if fault.message != text => Some(text.clone()),
            _ => None,
        };
        self.record(Payload::ToolComplete(ToolComplete {
            tool_call_id: call.tool_call_id.clone(),
            call_id: id.clone(),
            success: fault.is_none(),
            result: if fault.is_none() { Some(ToolOutput { content: text }) } else { None },
            error: fault,
            text_for_model,
            text_without_output,
            tool_telemetry: telemetry,
            images,
            ends_run: ends_run && !call.is_direct() && call.job.is_none(),
        }));
        if call.is_direct() {
            match self.volatile_mut().cleanups.of_call(id) {
                Some(cleanup) => cleanup.held_reply = reply.err(),
                None => self.outputs.push(Output::DirectCallEnded { call_id: id.clone(), result: reply }),
            }
        }
    }

    pub(super) fn forget_findings_about(&mut self, id: &CallId) {
        let findings = &self.volatile.findings;
        if findings.inspections.contains_key(id) || findings.checked.contains(id) {
            let findings = &mut self.volatile_mut().findings;
            findings.inspections.remove(id);
            findings.checked.remove(id);
        }
    }

    pub(super) fn deadline_for_person(&self, call: &Call) -> Option<Timestamp> {
        self.deadline_after(self.state.setup.settings.permission_timeout_ms).into_iter().chain(call.deadline).min()
    }
}
