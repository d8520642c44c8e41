//! The one pipeline that every call goes through: filters, marker, permission, dispatch.

use serde_json::{Map, Value};
use tenuto_protocol::events::*;
use tenuto_protocol::{
    CallId, ClientId, Effect, Empty, Error, ErrorCode, ExecuteParams, Fault, Payload, PermissionRequest,
    PermissionRoute, Result, Timestamp, ToolResult, ToolSpec,
};

use super::{Output, Session};
use crate::state::{Call, Dispatch, Stage};
use crate::tools::{self, Source};
use crate::validation::check_fit;
use crate::{builtin, notices};

/// How a call ends.
pub(super) struct Ending {
    /// What the model is told.
    pub text: String,
    pub fault: Option<Fault>,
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
        Self { text, fault, telemetry: None, ends_run: false, reply }
    }
}

impl Session {
    /// Starts a direct call. Its result comes as [`Output::DirectCallEnded`].
    pub fn execute(&mut self, params: ExecuteParams) -> Result<CallId> {
        let arguments = params.arguments.unwrap_or_else(|| Map::new().into());
        tools::check_is_object(&arguments)?;
        if let Some(open) = self.state.open_calls().find(|call| call.is_direct()) {
            let cure = format!("The direct call {} is still open. Wait for it, or cancel it.", open.tool_call_id);
            return Err(Error::new(ErrorCode::SessionBusy, cure).with("toolCallId", &open.tool_call_id));
        }
        if !self.cleanups.is_empty() {
            let cure = "A host is cleaning up after a stopped call. Try again within two seconds.";
            return Err(Error::new(ErrorCode::SessionBusy, cure));
        }
        let call_id = CallId::from(self.new_id());
        self.start_call(ToolStart {
            tool_call_id: params.tool_call_id.unwrap_or_else(|| call_id.as_str().into()),
            call_id: call_id.clone(),
            tool_name: params.name,
            arguments,
            originating_message_id: None,
            deadline: self.deadline_after(params.timeout_ms),
        });
        self.wake();
        Ok(call_id)
    }

    pub(super) fn start_call(&mut self, start: ToolStart) {
        let (id, name) = (start.call_id.clone(), &start.tool_name);
        let is_direct = start.originating_message_id.is_none();
        let refusal = if self.state.tool(name).is_none() && name == builtin::HANDOFF {
            Some(self.not_in_a_handoff())
        } else if self.state.tool(name).is_none() && !(is_direct && name == tools::WAIT) {
            Some(Ending::refusal(ErrorCode::UnknownTool, notices::unknown_tool(name)))
        } else if !start.arguments.is_object() {
            Some(Ending::refusal(ErrorCode::InvalidArguments, notices::ARGUMENTS_UNREADABLE))
        } else {
            let validated = self.state.tool(name).filter(|tool| tool.is_validated());
            let misfit = validated.and_then(|tool| check_fit(tool, &start.arguments).err());
            misfit.map(|cause| Ending::refusal(ErrorCode::InvalidArguments, notices::arguments_refused(name, &cause)))
        };
        self.record(Payload::ToolStart(start));
        if let Some(refusal) = refusal {
            self.end_call(&id, refusal);
        }
    }

    pub(super) fn advance_calls(&mut self) {
        // Read once, so that the marker refuses every gated call of the turn that consumes it.
        let marker = self.state.marker;
        let can_move = |call: &Call| matches!(call.stage, Stage::New | Stage::Approved) || self.is_host_lost(call);
        for id in self.state.open_call_ids(can_move) {
            let Some(call) = self.state.open_call(&id).cloned() else { continue };
            let tool = self.state.tool(&call.name).cloned();
            match (&call.stage, tool) {
                (Stage::Dispatched(first), Some(tool)) => self.dispatch_again(&call, &tool, first),
                (Stage::Dispatched(_), None) => {}
                (Stage::New, None) if call.is_direct() && call.name == tools::WAIT => self.start_wait(&call),
                _ if !self.passes_filters(&call) => {
                    self.end_call(&id, Ending::refusal(ErrorCode::UnknownTool, notices::unknown_tool(&call.name)));
                }
                // Its tool left with a client, and the call waits for another host.
                (_, None) => {}
                (_, Some(tool)) if marker && matches!(tool.effect(), Effect::Transient | Effect::Write) => {
                    // Or a second message would get past what a person has stopped.
                    if self.state.marker && self.hops_of(&call) == 0 {
                        self.record(Payload::MarkerConsumed(Empty {}));
                    }
                    self.end_call(&id, Ending::refusal(ErrorCode::UserAborted, notices::MARKER));
                }
                _ if self.state.is_seat_tool(&call.name) => self.start_builtin(&call),
                (Stage::New, Some(tool)) if self.needs_permission(&tool) => self.ask_permission(call, tool),
                (_, Some(tool)) => self.dispatch(&call, &tool, None),
            }
        }
    }

    pub(super) fn is_host_lost(&self, call: &Call) -> bool {
        let Stage::Dispatched(Dispatch { host: Some(host), seq, .. }) = &call.stage else { return false };
        self.client(host).is_none_or(|client| *seq <= client.since)
    }

    pub(super) fn end_call(&mut self, id: &CallId, ending: Ending) {
        let Some(call) = self.state.open_call(id) else { return };
        let Ending { text, fault, telemetry, ends_run, reply } = ending;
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
            ends_run: ends_run && !is_direct,
        }));
        if is_direct {
            match self.cleanups.iter_mut().find(|cleanup| cleanup.call_id == *id) {
                Some(cleanup) => cleanup.held_reply = reply.err(),
                None => self.outputs.push(Output::DirectCallEnded { call_id: id.clone(), result: reply }),
            }
        }
    }

    fn passes_filters(&self, call: &Call) -> bool {
        let settings = &self.state.setup.settings;
        let source = if self.state.is_seat_tool(&call.name) { Source::Seat } else { Source::Custom };
        match call.is_direct() {
            true => tools::is_allowed(settings, source, &call.name),
            false => tools::is_offered_to_model(settings, source, &call.name),
        }
    }

    fn needs_permission(&self, tool: &ToolSpec) -> bool {
        tool.skip_permission != Some(true) && !self.state.setup.approve_all
    }

    fn ask_permission(&mut self, call: Call, tool: ToolSpec) {
        let setup = &self.state.setup;
        if !setup.has_approver && setup.settings.permissions != Some(PermissionRoute::Inbox) {
            return self.end_call(&call.id, Ending::refusal(ErrorCode::Denied, notices::NO_APPROVER));
        }
        let deadline = self.deadline_after(setup.settings.permission_timeout_ms).into_iter().chain(call.deadline).min();
        let request_id = self.new_id().into();
        self.record(Payload::PermissionRequested(PermissionRequested {
            request_id,
            permission_request: PermissionRequest {
                kind: "custom-tool".into(),
                tool_call_id: call.tool_call_id,
                earlier_call: self.state.unknown_outcomes.get(&call.name).cloned(),
                tool_name: call.name,
                tool_description: tool.description.unwrap_or_default(),
                args: call.arguments,
            },
            call_id: call.id,
            originating_message_id: call.run,
            deadline,
        }));
    }

    fn dispatch_again(&mut self, call: &Call, tool: &ToolSpec, first: &Dispatch) {
        let is_gated = self.state.marker && matches!(tool.effect(), Effect::Transient | Effect::Write);
        let is_allowed = self.passes_filters(call) && (call.approved || !self.needs_permission(tool));
        if first.safe_to_repeat && tool.is_safe_to_repeat() && is_allowed && !is_gated {
            self.dispatch(call, tool, Some(first));
        }
    }

    /// Sends the call to the last client that offers its tool. With none, or during a clean-up, the call waits.
    fn dispatch(&mut self, call: &Call, tool: &ToolSpec, earlier: Option<&Dispatch>) {
        let offering = self.clients.iter().filter(|client| client.offers(&call.name));
        // A stock SDK runs every request that it sees for one of its tools.
        let mut hidden_from: Vec<ClientId> = offering.map(|client| client.id.clone()).collect();
        let host = hidden_from.pop().filter(|_| !tool.is_deferred());
        if !self.cleanups.is_empty() || (host.is_none() && !tool.is_deferred()) {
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

    fn deadline_after(&self, millis: Option<u64>) -> Option<Timestamp> {
        millis.map(|millis| self.now.plus_millis(millis))
    }
}
