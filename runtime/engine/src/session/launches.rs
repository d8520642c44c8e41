//! Calls of built-in tools and MCP servers. The driver is handed each one once, after the commit that says so.

use serde_json::{Value, json};
use tenuto_protocol::events::{CallLaunched, PartialOutput};
use tenuto_protocol::{
    CallId, Effect, ErrorCode, Fault, HookType, Image, Payload, PermissionRequest, Timestamp, ToolResult, ToolSpec,
    limits,
};

use super::Session;
use super::calls::Ending;
use super::chores::Callback;
use crate::state::{Call, Stage};
use crate::tools::Source;

#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub id: CallId,
    /// For an MCP call, as the server calls the tool.
    pub name: String,
    pub arguments: Value,
    pub mcp_server: Option<String>,
    /// To be asked first. Its `metaToUse` goes with the MCP call.
    pub hook: Option<Callback>,
    /// The request that an approver allowed. A built-in tool refuses the call if it would now do something else.
    pub shown: Option<PermissionRequest>,
}

#[derive(Default)]
pub(super) struct Launches {
    /// Not yet handed over.
    fresh: Vec<Launch>,
    /// Handed over, and not yet back. One whose call has ended is being stopped.
    out: Vec<CallId>,
    /// After a park: when those that are out are stopped.
    pub grace_until: Option<Timestamp>,
}

impl Session {
    /// Call it after a commit. Each must come back through [`Session::finish_launch`], even if it is stopped.
    pub fn take_launches(&mut self) -> Vec<Launch> {
        let mut fresh = std::mem::take(&mut self.launches.fresh);
        fresh.retain(|launch| self.wants_launch(&launch.id));
        self.launches.out.extend(fresh.iter().map(|launch| launch.id.clone()));
        fresh
    }

    /// If not, the driver must stop it.
    pub fn wants_launch(&self, id: &CallId) -> bool {
        self.state.open_call(id).is_some()
    }

    pub fn launch_said(&mut self, id: &CallId, partial_output: String) {
        if let Some(call) = self.state.open_call(id) {
            let (tool_call_id, call_id) = (call.tool_call_id.clone(), id.clone());
            self.announce(Payload::PartialOutput(PartialOutput { tool_call_id, call_id, partial_output }));
        }
    }

    /// Its processes are gone by now. A call that was stopped keeps that verdict.
    pub fn finish_launch(&mut self, id: &CallId, text: String, images: Vec<Image>, is_error: bool) {
        self.launches.out.retain(|out| out != id);
        if self
            .state
            .open_call(id)
            .is_none_or(|call| call.source == Source::Builtin && call.stage != Stage::Launched { effect: Effect::Read })
        {
            self.forget_inspections();
        }
        self.launches.grace_until.take_if(|_| self.launches.out.is_empty());
        let ending = match is_error {
            true => Ending::refusal(ErrorCode::Failure, text),
            false => {
                let shown = |it: &Image| json!({ "type": "image", "mimeType": it.mime_type, "data": it.data });
                let binary_results_for_llm = (!images.is_empty()).then(|| images.iter().map(shown).collect());
                let ending = Ending::success(text);
                let reply = ending.reply.map(|result| ToolResult { binary_results_for_llm, ..result });
                Ending { images, reply, ..ending }
            }
        };
        self.end_call(id, ending);
        self.advance();
    }

    /// The launch found that the working directory is gone.
    pub fn finish_launch_without_directory(&mut self, id: &CallId, text: String) {
        self.end_without_directory(id, text.clone());
        self.finish_launch(id, text, Vec::new(), true);
    }

    /// The run fails with its call, since only a person can say where the project is now.
    pub(super) fn end_without_directory(&mut self, id: &CallId, message: String) {
        let is_in_run = self.state.open_call(id).is_some_and(|call| !call.is_direct());
        self.end_call(id, Ending::refusal(ErrorCode::WorkspaceNotFound, message.clone()));
        if is_in_run {
            self.cut_run_off(Fault { code: ErrorCode::WorkspaceNotFound, message });
        }
    }

    /// Whether a process may still be at work that a stop or a park has covered.
    pub fn is_stopping(&self) -> bool {
        self.launches.grace_until.is_some() || self.launches.out.iter().any(|id| !self.wants_launch(id))
    }

    pub(super) fn has_launches(&self) -> bool {
        !self.launches.out.is_empty() || self.launches.fresh.iter().any(|launch| self.wants_launch(&launch.id))
    }

    /// `None` unless it is a call of a tool for files or processes.
    pub(super) fn effect_of_builtin(&self, call: &Call) -> Option<Effect> {
        self.kit
            .tools
            .iter()
            .find(|tool| call.source == Source::Builtin && tool.name == call.name)
            .map(ToolSpec::effect)
    }

    /// A person who has ended the run by rejecting a call is not asked about those that waited behind it.
    pub(super) fn follows_a_rejection(&self, call: &Call) -> bool {
        let is_rejected = |other: &Call| matches!(other.stage, Stage::Ended { ends_run: true, is_error: true, .. });
        let mut earlier = self.state.calls.iter().take_while(|other| other.id != call.id);
        call.stage == Stage::New
            && !call.is_direct()
            && self.effect_of_builtin(call).is_some()
            && earlier.any(|other| other.parent == call.parent && is_rejected(other))
    }

    /// A built-in tool sees what the calls before it have written, and so do its approver and the rules.
    pub(super) fn is_its_turn(&self, call: &Call) -> bool {
        let Some(own) = self.effect_of_builtin(call) else { return true };
        let clashes = |other| self.effect_of_builtin(other).is_some_and(|it| it != Effect::Read || own != Effect::Read);
        let mut earlier = self.state.open_calls().take_while(|other| other.id != call.id);
        !earlier.any(|other| other.parent == call.parent && other.run == call.run && clashes(other))
    }

    /// A runtime that could not go on with the run is about to exit, and would cut the call off.
    pub(super) fn launch(&mut self, call: &Call, tool: &ToolSpec) {
        let effect = tool.effect();
        let running = || self.state.calls.iter().filter(|call| matches!(call.stage, Stage::Launched { .. }));
        // Two agents may mean one file.
        let edits = |call: &Call| call.source == Source::Builtin && ["create", "edit"].contains(&call.name.as_str());
        if !self.may_call_model() || running().count() >= limits::CALLS_AT_ONCE || (edits(call) && running().any(edits))
        {
            return;
        }
        let offer = self.kit.mcp_tool(&call.name).filter(|_| call.source == Source::Mcp);
        let hook = offer.zip(self.hook_host()).map(|(offer, client)| {
            let input = json!({
                "toolCallId": call.tool_call_id,
                "serverName": offer.server,
                "toolName": offer.name,
                "arguments": call.arguments,
            });
            self.hook_callback(client, HookType::PreMcpToolCall, input)
        });
        self.launches.fresh.push(Launch {
            id: call.id.clone(),
            name: offer.map_or(&call.name, |offer| &offer.name).clone(),
            arguments: call.arguments.clone(),
            mcp_server: offer.map(|offer| offer.server.clone()),
            hook,
            shown: call.shown.as_deref().cloned(),
        });
        self.record(Payload::CallLaunched(CallLaunched { call_id: call.id.clone(), effect }));
    }

    /// The log shows these launched, and no result will come: a crash or a failed commit has lost it.
    pub(super) fn give_up_lost_launches(&mut self) {
        let Launches { fresh, out, .. } = &self.launches;
        let is_known = |call: &Call| out.contains(&call.id) || fresh.iter().any(|launch| launch.id == call.id);
        for id in self.state.open_call_ids(|call| matches!(call.stage, Stage::Launched { .. }) && !is_known(call)) {
            self.stop_call(&id, ErrorCode::OutcomeUnknown, None);
        }
    }

    pub(super) fn roll_launches_back(&mut self, grace_until: Option<Timestamp>) {
        self.launches.fresh.clear();
        let is_in_grace = !self.awake && !self.launches.out.is_empty();
        self.launches.grace_until = grace_until.or(self.launches.grace_until).filter(|_| is_in_grace);
    }

    pub(super) fn begin_grace(&mut self) {
        for launch in std::mem::take(&mut self.launches.fresh) {
            self.stop_call(&launch.id, ErrorCode::Cancelled, None);
        }
        if !self.launches.out.is_empty() {
            self.launches.grace_until.get_or_insert(self.now.plus_millis(limits::PARK_GRACE.as_millis() as u64));
        }
    }

    pub(super) fn end_grace_if_due(&mut self) {
        if self.launches.grace_until.take_if(|until| *until <= self.now).is_some() {
            for id in self.launches.out.clone() {
                self.stop_call(&id, ErrorCode::Cancelled, None);
            }
        }
    }
}
