//! Asking a client's hooks. What one says is stored in `hook.end`, and takes effect in the fold.

use serde_json::{Value, json};
use tenuto_protocol::events::RunEnded;
use tenuto_protocol::methods::INVOKE_HOOK;
use tenuto_protocol::*;

use super::calls::Ending;
use super::chores::{About, Callback, Chore, Hooked, read_reply};
use super::runs::error_event;
use super::{Idle, Output, Session};
use crate::state::{Call, Queued, Stage};
use crate::{notices, tools};

/// What is left to do about a hook that is due.
#[derive(PartialEq)]
pub(super) enum Consulted {
    GoOn,
    Wait,
}

impl Session {
    pub(super) fn has_hooks(&self) -> bool {
        self.state.setup.settings.hooks == Some(true)
    }

    pub fn has_hook_host(&self) -> bool {
        self.hook_host().is_some()
    }

    pub(super) fn hook_host(&self) -> Option<ClientId> {
        self.clients.iter().rfind(|client| client.serves.hooks && self.has_hooks()).map(|client| client.id.clone())
    }

    pub(super) fn vet_call(&mut self, call: &Call) -> Consulted {
        if !self.has_hooks() || call.vetting.is_some() {
            return Consulted::GoOn;
        }
        if self.hook_host().is_none() && !self.clients.is_empty() {
            self.end_call(&call.id, Ending::refusal(ErrorCode::Denied, notices::NO_HOOK_HOST));
            return Consulted::Wait;
        }
        self.consult(HookType::PreToolUse, Hooked::Call(call.id.clone()), |it| it.about_call(call))
    }

    /// The hooks that see the results of a turn before the model does.
    pub(super) fn review_results(&mut self, task: Option<&CallId>) -> Consulted {
        let is_due = |call: &&Call| call.is_review_due && call.parent.as_ref() == task;
        let Some(call) = self.state.calls.iter().find(is_due).filter(|_| self.has_hooks()).cloned() else {
            return Consulted::GoOn;
        };
        let Stage::Ended { text, is_error, .. } = &call.stage else { return Consulted::GoOn };
        let (kind, field, value) = match is_error {
            true => (HookType::PostToolUseFailure, "error", json!(text)),
            false => {
                (HookType::PostToolUse, "toolResult", json!({ "textResultForLlm": text, "resultType": "success" }))
            }
        };
        self.consult(kind, Hooked::Call(call.id.clone()), |session| {
            let mut input = session.about_call(&call);
            input[field] = value;
            input
        })
    }

    /// The hooks that see the first `wanted` message of the queue before the model does.
    pub(super) fn vet_message(&mut self, wanted: impl Fn(&Queued) -> bool) -> Consulted {
        let is_due = |it: &&Queued| wanted(it) && (it.next_hook.is_some() || self.start_hook_due.is_some());
        let Some(queued) = self.state.queue.iter().find(is_due).filter(|_| self.has_hooks()) else {
            return Consulted::GoOn;
        };
        let Queued { id, message, .. } = queued;
        let kind = queued.next_hook.unwrap_or(HookType::SessionStart);
        let input = match kind {
            HookType::UserPromptSubmitted => json!({ "prompt": message.prompt }),
            HookType::SessionStart => json!({ "source": self.start_hook_due, "initialPrompt": message.prompt }),
            _ => json!({ "prompt": message.prompt, "transformedPrompt": message.for_model() }),
        };
        self.consult(kind, Hooked::Message(id.clone()), |_| input)
    }

    /// With no client at all the session waits for one. Clients that serve no hooks do not hold it up.
    pub(super) fn consult(&mut self, kind: HookType, hooked: Hooked, input: impl FnOnce(&Self) -> Value) -> Consulted {
        let Some(client) = self.hook_host() else {
            return if self.has_hooks() && self.clients.is_empty() { Consulted::Wait } else { Consulted::GoOn };
        };
        let about = About::Hook(kind, hooked);
        if !self.keep_chore(&about) {
            let (callback, invocation) = (self.hook_callback(client, kind, input(self)), self.new_id().to_string());
            self.record(Payload::HookStart(HookStart { hook_invocation_id: invocation.clone(), hook_type: kind }));
            self.start_chore(about, Chore::Callback(callback), Some(invocation));
        }
        Consulted::Wait
    }

    /// For a hook whose reply changes nothing.
    pub(super) fn tell_hook(&mut self, kind: HookType, input: impl FnOnce(&Self) -> Value) {
        if let Some(client) = self.hook_host() {
            self.outputs.push(Output::Tell(self.hook_callback(client, kind, input(self))));
        }
    }

    pub(super) fn hook_callback(&self, client: ClientId, hook_type: HookType, mut input: Value) -> Callback {
        input["sessionId"] = json!(self.id);
        input["timestamp"] = json!(self.now.millis());
        input["cwd"] = json!(self.state.setup.settings.working_directory.as_deref().unwrap_or_default());
        let params = json!(HookParams { session_id: self.id.clone(), hook_type, input });
        Callback { client, method: INVOKE_HOOK, params }
    }

    pub(super) fn finish_hook(&mut self, kind: HookType, hooked: Hooked, id: Option<String>, reply: Result<Value>) {
        let reply =
            read_reply::<Option<HookReply>>(reply).map(|reply| reply.and_then(|it| it.output).unwrap_or_default());
        let output = reply.and_then(|output| self.check_output(kind, &hooked, output));
        let end = HookEnd {
            success: output.is_ok(),
            output: output.clone().ok(),
            error: output.clone().err().map(|message| HookFailure { message }),
            call_id: if let Hooked::Call(call) = &hooked { Some(call.clone()) } else { None },
            message_id: if let Hooked::Message(message) = &hooked { Some(message.clone()) } else { None },
            ..hook_end(kind, id.unwrap_or_default())
        };
        self.record(Payload::HookEnd(Box::new(end)));
        self.start_hook_due.take_if(|_| kind == HookType::SessionStart && output.is_ok());

        let failure = |cause| Fault {
            code: ErrorCode::HookFailed,
            message: format!("The hook {} failed: {cause}. Mend its handler.", json!(kind)),
        };
        match (kind, hooked, output) {
            (HookType::PreToolUse, Hooked::Call(call), Ok(it)) if is_refusal(&it) => {
                let text = notices::denied_by_hook(it.permission_decision_reason.or(it.reason).as_deref());
                self.end_call(&call, Ending::refusal(ErrorCode::Denied, text));
            }
            (
                HookType::PreToolUse | HookType::SubagentStart | HookType::SubagentStop,
                Hooked::Call(call),
                Err(cause),
            ) => {
                let ending = Ending::refusal(ErrorCode::HookFailed, notices::HOOK_FAILED);
                self.end_call(&call, Ending { fault: Some(failure(cause)), ..ending });
            }
            (_, Hooked::Message(message), Ok(it)) if it.decision == Some(HookDecision::Block) => {
                let reason = it.reason.unwrap_or_else(|| "It gave no reason.".into());
                let text = format!("A hook refused this message. {reason}");
                self.refuse_message(message, Fault { code: ErrorCode::Denied, message: text });
            }
            (_, Hooked::Message(message), Err(cause)) => self.refuse_message(message, failure(cause)),
            (_, Hooked::Run, Err(cause)) => self.fail_run(failure(cause), None),
            _ => {}
        }
    }

    pub(super) fn abandon_hook(&mut self, kind: HookType, invocation: String) {
        let error = Some(HookFailure { message: "The session no longer waits for its reply.".into() });
        self.record(Payload::HookEnd(Box::new(HookEnd { error, ..hook_end(kind, invocation) })));
    }

    /// Protocol v3 gives a hook the arguments as JSON text, so it may give them back as that.
    fn check_output(&self, kind: HookType, hooked: &Hooked, mut output: HookOutput) -> Result<HookOutput, String> {
        if let (HookType::PreToolUse, Hooked::Call(id), Some(given)) = (kind, hooked, &mut output.modified_args) {
            if let Some(parsed) = given.as_str().and_then(|text| serde_json::from_str(text).ok()) {
                *given = parsed;
            }
            tools::check_is_object(given).map_err(|_| "`modifiedArgs` is not an object of a usable depth")?;
            let tool = self.state.open_call(id).and_then(|call| self.tool_of(call));
            let misfit =
                tool.filter(|(_, it)| it.is_validated()).map(|(_, it)| crate::validation::check_fit(it, given));
            misfit.transpose().map_err(|cause| format!("its `modifiedArgs` {cause}"))?;
        }
        Ok(output)
    }

    fn about_call(&self, call: &Call) -> Value {
        let mut input = json!({ "toolName": call.name, "toolArgs": call.arguments.to_string(), "callId": call.id });
        if let Some(agent) = self.subagent(call.parent.as_ref()) {
            (input["agentId"], input["agentType"]) = (json!(agent.task), json!(agent.role.name));
        }
        input
    }

    fn refuse_message(&mut self, id: MessageId, fault: Fault) {
        if self.state.queue.iter().any(|queued| queued.id == id) {
            self.record(error_event(&fault, None, Some(id.clone())));
            self.record(Payload::RunEnded(RunEnded { error: Some(fault), ..RunEnded::new(id, Outcome::Failed) }));
            self.announce_queue_changed();
            self.idle_due = Some(Idle::Finished);
        }
    }
}

fn is_refusal(output: &HookOutput) -> bool {
    output.permission_decision == Some(HookPermission::Deny) || output.decision == Some(HookDecision::Block)
}

fn hook_end(hook_type: HookType, hook_invocation_id: String) -> HookEnd {
    HookEnd {
        hook_invocation_id,
        hook_type,
        success: false,
        output: None,
        error: None,
        call_id: None,
        message_id: None,
    }
}
