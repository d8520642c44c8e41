//! The one pipeline that every call goes through: filters, marker, hook, rules, permission, marker again, dispatch.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use tenuto_protocol::events::*;
use tenuto_protocol::{
    ASK_USER, CallId, ClientId, Effect, Empty, Error, ErrorCode, ExecuteParams, Fault, Image, Payload, Result,
    ResultType, SkillInvoked, Timestamp, ToolResult, ToolSpec,
};

use super::hooks::Consulted;
use super::{Output, Session};
use crate::builtin::{self, SKILL, TASK};
use crate::notices;
use crate::state::{Asked, Call, Dispatch, Stage};
use crate::tools::{self, Source};
use crate::validation::check_fit;

/// How a call ends.
pub(super) struct Ending {
    /// What the model is told.
    pub text: String,
    pub fault: Option<Fault>,
    pub images: Vec<Image>,
    pub telemetry: Option<Map<String, Value>>,
    pub ends_run: bool,
    /// What a direct caller is told.
    pub reply: Result<ToolResult>,
}

impl Ending {
    /// The call gave no result, and everyone is told the same reason.
    pub fn refusal(code: ErrorCode, text: impl Into<String>) -> Self {
        let text = text.into();
        let (fault, reply) = (Some(Fault { code, message: text.clone() }), Err(Error::new(code, &text)));
        Self { text, fault, images: Vec::new(), telemetry: None, ends_run: false, reply }
    }

    pub fn success(text: String) -> Self {
        let result_type = Some(ResultType::Success);
        let reply = Ok(ToolResult { text_result_for_llm: text.clone(), result_type, ..ToolResult::default() });
        Self { text, fault: None, images: Vec::new(), telemetry: None, ends_run: false, reply }
    }
}

impl Session {
    /// Starts a direct call. Its result comes as [`Output::DirectCallEnded`].
    pub fn execute(&mut self, params: ExecuteParams) -> Result<CallId> {
        let arguments = params.arguments.unwrap_or_else(|| Map::new().into());
        tools::check_is_object(&arguments)?;
        if let Some(open) = self.state.open_calls().find(|call| call.is_direct() && !call.is_form()) {
            let cure = format!("The direct call {} is still open. Wait for it, or cancel it.", open.tool_call_id);
            return Err(Error::new(ErrorCode::SessionBusy, cure).with("toolCallId", &open.tool_call_id));
        }
        if !self.cleanups.is_empty() {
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

    /// For the session's own agent, or with `task`, for that sub-agent.
    pub(super) fn start_requested_calls(&mut self, requests: Vec<ToolRequest>, task: Option<&CallId>) {
        for ToolRequest { tool_call_id, call_id, name, arguments, .. } in requests {
            let start = ToolStart {
                originating_message_id: self.messages_in_run().next().cloned(),
                parent_call_id: task.cloned(),
                parent_tool_call_id: task.and_then(|id| self.state.open_call(id)).map(|it| it.tool_call_id.clone()),
                ..ToolStart::new(call_id, tool_call_id, name, arguments)
            };
            self.start_call(start);
        }
    }

    fn start_call(&mut self, start: ToolStart) {
        let (id, name) = (start.call_id.clone(), &start.tool_name);
        let (is_direct, found) = (start.originating_message_id.is_none(), self.find_tool(name));
        let refusal = if found.is_none() && name == builtin::HANDOFF {
            Some(self.not_in_a_handoff())
        } else if found.is_none() && !(is_direct && name == tools::WAIT) {
            Some(Ending::refusal(ErrorCode::UnknownTool, notices::unknown_tool(name)))
        } else if !start.arguments.is_object() {
            Some(Ending::refusal(ErrorCode::InvalidArguments, notices::ARGUMENTS_UNREADABLE))
        } else {
            let validated = found.map(|(_, tool)| tool).filter(|tool| tool.is_validated());
            let misfit = validated.and_then(|tool| check_fit(tool, &start.arguments).err());
            misfit.map(|cause| Ending::refusal(ErrorCode::InvalidArguments, notices::arguments_refused(name, &cause)))
        };
        let source = found.map(|(source, _)| source);
        let server = self.kit.mcp_tool(name).filter(|_| source == Some(Source::Mcp)).map(|tool| tool.server.clone());
        let arguments = match self.kit.respell {
            Some(respell) if source == Some(Source::Builtin) => respell(name, start.arguments),
            _ => start.arguments,
        };
        self.record(Payload::ToolStart(ToolStart {
            arguments,
            builtin: source == Some(Source::Builtin),
            mcp_server_name: server,
            ..start
        }));
        if let Some(refusal) = refusal {
            self.end_call(&id, refusal);
        }
    }

    /// One call's step can let another move, or itself again, so they go round until none does.
    pub(super) fn advance_calls(&mut self) {
        loop {
            let seq = self.state.seq;
            // Read once, so that the marker refuses every gated call of the turn that consumes it.
            let marker = self.state.marker;
            let can_move = |call: &Call| match call.stage {
                Stage::New | Stage::Approved | Stage::Delegated | Stage::Questioning { .. } => true,
                _ => self.is_host_lost(call),
            };
            for id in self.state.open_call_ids(can_move) {
                self.state.open_call(&id).cloned().into_iter().for_each(|call| self.advance_call(&call, marker));
            }
            if self.state.seq == seq {
                return;
            }
        }
    }

    fn advance_call(&mut self, call: &Call, marker: bool) {
        let found = self.tool_of(call).map(|(source, tool)| (source, tool.clone()));
        let needs_kit = match call.source {
            Source::Mcp => true,
            Source::Builtin if [SKILL, TASK].contains(&call.name.as_str()) => true,
            _ => call.parent.is_some() || self.state.setup.settings.agent.is_some(),
        };
        let is_gated = |tool: &ToolSpec| matches!(tool.effect(), Effect::Transient | Effect::Write);
        // The marker will be used up by the time the kit comes.
        let meets_marker = marker && found.as_ref().is_some_and(|(_, tool)| is_gated(tool));
        match (&call.stage, found) {
            (Stage::Delegated, _) => self.advance_subagent(&call.id),
            (Stage::Questioning { request, asked: Asked::Question(it), .. }, _) => self.put_to_client(request, it),
            (Stage::Dispatched(_), None) | (Stage::Questioning { .. }, _) => {}
            _ if self.follows_a_rejection(call) => self.stop_call(&call.id, ErrorCode::NotStarted, None),
            _ if needs_kit && !meets_marker && !self.is_equipped() => {}
            (Stage::Dispatched(first), Some((_, tool))) => self.dispatch_again(call, &tool, first),
            (Stage::New, None) if call.is_direct() && call.name == tools::WAIT => self.start_wait(call),
            // Its tool left with a client, and the call waits for another host. An MCP server comes with a client too.
            (_, None) if self.passes_filters(call) && (call.source == Source::Custom || self.clients.is_empty()) => {}
            (_, Some((source, tool))) if self.passes_filters(call) => {
                if meets_marker {
                    // Or a second message would get past what a person has stopped.
                    if self.state.marker && self.hops_of(call) == 0 {
                        self.record(Payload::MarkerConsumed(Empty {}));
                    }
                    self.end_call(&call.id, Ending::refusal(ErrorCode::UserAborted, notices::MARKER));
                } else if self.is_against_the_plan(call, &tool) {
                    self.end_call(
                        &call.id,
                        Ending::refusal(ErrorCode::Denied, notices::refused_while_planning(&call.name)),
                    );
                } else if self.is_its_turn(call)
                    && self.vet_call(call) == Consulted::GoOn
                    && self.is_permitted(call, &tool)
                {
                    self.carry_out(call, source, &tool);
                }
            }
            _ => self.end_call(&call.id, Ending::refusal(ErrorCode::UnknownTool, notices::unknown_tool(&call.name))),
        }
    }

    /// A sub-agent may start, since each of its own calls comes here too.
    fn is_against_the_plan(&self, call: &Call, tool: &ToolSpec) -> bool {
        let starts_subagent = call.source == Source::Builtin && call.name == TASK;
        self.is_planning()
            && !call.is_direct()
            && matches!(tool.effect(), Effect::Transient | Effect::Write)
            && !starts_subagent
    }

    pub(super) fn is_planning(&self) -> bool {
        self.state.run.as_ref().is_some_and(|run| run.is_planning)
    }

    fn carry_out(&mut self, call: &Call, source: Source, tool: &ToolSpec) {
        match (source, call.name.as_str()) {
            (Source::Custom, _) => self.dispatch(call, tool, None),
            (Source::Seat, _) => self.start_builtin(call),
            (Source::Builtin, ASK_USER) => self.ask_user(call),
            (Source::Builtin, SKILL) => self.load_skill(call),
            (Source::Builtin, TASK) => self.delegate(call),
            (Source::Builtin | Source::Mcp, _) => self.launch(call, tool),
        }
    }

    /// With none, the call has been refused.
    pub(super) fn arguments_of<T: DeserializeOwned>(&mut self, call: &Call) -> Option<T> {
        let refuse = |cause: &serde_json::Error| {
            let text = notices::arguments_refused(&call.name, &format!("are unusable: {:.300}", cause.to_string()));
            self.end_call(&call.id, Ending::refusal(ErrorCode::InvalidArguments, text));
        };
        tenuto_protocol::json::decode(&call.arguments).inspect_err(refuse).ok()
    }

    fn load_skill(&mut self, call: &Call) {
        #[derive(Deserialize)]
        struct Arguments {
            skill: String,
        }
        let Some(Arguments { skill: name }) = self.arguments_of(call) else { return };
        let Some(skill) = self.skills().find(|skill| skill.name == name).cloned() else {
            let text = notices::no_such("skill", &name, self.skills_for_model().map(|skill| skill.name.as_str()));
            return self.end_call(&call.id, Ending::refusal(ErrorCode::InvalidArguments, text));
        };
        if skill.manual_only && !call.is_direct() {
            return self.end_call(&call.id, Ending::refusal(ErrorCode::Denied, notices::MANUAL_SKILL));
        }
        let text = notices::skill(&skill);
        self.record(Payload::SkillInvoked(SkillInvoked { name, path: skill.path, content: skill.content }));
        self.end_call(&call.id, Ending::success(text));
    }

    pub(super) fn is_host_lost(&self, call: &Call) -> bool {
        let Stage::Dispatched(Dispatch { host: Some(host), seq, .. }) = &call.stage else { return false };
        self.client(host).is_none_or(|client| *seq <= client.since)
    }

    pub(super) fn end_call(&mut self, id: &CallId, ending: Ending) {
        let Some(call) = self.state.open_call(id).cloned() else { return };
        let Ending { text, fault, images, telemetry, ends_run, reply } = ending;
        self.inspected.retain(|(inspected, _)| inspected != id);
        self.dismiss_subagent(&call, fault.as_ref().map(|fault| fault.message.clone()));
        let is_direct = call.is_direct();
        let text_for_model = match &fault {
            _ if call.edited => Some(notices::edited(&call.arguments, &text)),
            Some(fault) if fault.message != text => Some(text.clone()),
            _ => None,
        };
        self.record(Payload::ToolComplete(ToolComplete {
            tool_call_id: call.tool_call_id.clone(),
            call_id: id.clone(),
            success: fault.is_none(),
            result: fault.is_none().then_some(ToolOutput { content: text }),
            error: fault,
            text_for_model,
            tool_telemetry: telemetry,
            images,
            ends_run: ends_run && !is_direct,
        }));
        if is_direct {
            match self.cleanups.iter_mut().find(|cleanup| cleanup.call_id == *id) {
                Some(cleanup) => cleanup.held_reply = reply.err(),
                None => self.outputs.push(Output::DirectCallEnded { call_id: id.clone(), result: reply }),
            }
        }
    }

    fn dispatch_again(&mut self, call: &Call, tool: &ToolSpec, first: &Dispatch) {
        let is_gated = self.state.marker && matches!(tool.effect(), Effect::Transient | Effect::Write);
        let may_repeat = first.safe_to_repeat && tool.is_safe_to_repeat() && !is_gated && self.passes_filters(call);
        if may_repeat && self.is_still_permitted(call, tool) {
            self.dispatch(call, tool, Some(first));
        }
    }

    /// Sends the call to the last client that offers its tool. With none, or during a clean-up, the call waits.
    fn dispatch(&mut self, call: &Call, tool: &ToolSpec, earlier: Option<&Dispatch>) {
        let offering = self.clients.iter().filter(|client| client.offers(&call.name));
        // A stock SDK runs every request that it sees for one of its tools.
        let mut hidden_from: Vec<ClientId> = offering.map(|client| client.id.clone()).collect();
        let host = hidden_from.pop().filter(|_| !tool.is_deferred());
        if self.is_cleaning_up() || (host.is_none() && !tool.is_deferred()) {
            return;
        }
        let (request_id, attempt, deadline) = match earlier {
            Some(earlier) => (earlier.request.clone(), earlier.attempt + 1, earlier.deadline),
            None => {
                let deadline = self.deadline_after(tool.timeout_ms()).into_iter().chain(call.deadline).min();
                (self.new_id().into(), 1, deadline)
            }
        };
        let request = ExternalToolRequested {
            request_id,
            session_id: self.id.clone(),
            tool_call_id: call.tool_call_id.clone(),
            call_id: call.id.clone(),
            tool_name: call.name.clone(),
            arguments: call.arguments.clone(),
            working_directory: self.state.setup.settings.working_directory.clone(),
            originating_message_id: call.run.clone(),
            host,
            attempt,
            deadline,
        };
        self.emit(Payload::ExternalToolRequested(request), Some(self.state.seq + 1), hidden_from);
    }

    fn start_wait(&mut self, call: &Call) {
        if !tools::is_allowed(&self.state.setup.settings, Source::Builtin, tools::WAIT) {
            return self.end_call(&call.id, Ending::refusal(ErrorCode::UnknownTool, notices::unknown_tool(&call.name)));
        }
        match tools::wait_millis(&call.arguments) {
            Ok(millis) => {
                let until = self.now.plus_millis(millis);
                self.record(Payload::WaitStarted(WaitStarted { call_id: call.id.clone(), until }));
            }
            Err(cure) => self.end_call(&call.id, Ending::refusal(ErrorCode::InvalidArguments, cure)),
        }
    }

    pub(super) fn deadline_for_person(&self, call: &Call) -> Option<Timestamp> {
        self.deadline_after(self.state.setup.settings.permission_timeout_ms).into_iter().chain(call.deadline).min()
    }

    pub(super) fn deadline_after(&self, millis: Option<u64>) -> Option<Timestamp> {
        millis.map(|millis| self.now.plus_millis(millis))
    }
}
