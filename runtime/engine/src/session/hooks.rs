//! What a client's hooks have said. It is stored in `hook.end`, and takes effect in the fold.

use serde_json::{Value, json};
use tenuto_protocol::events::RunEnded;
use tenuto_protocol::*;

use super::reports::read_reply;
use super::runs::error_event;
use super::{Output, Session};
use crate::effects::Hooked;
use crate::situation::{Ending, Idle};
use crate::validation::SchemaCheck;
use crate::{notices, tools};

impl Session {
    /// This is for a hook whose reply changes nothing.
    pub(super) fn tell_hook(&mut self, input: HookInput) {
        if let Some(callback) = self.hook_callback(input) {
            self.outputs.push(Output::Tell(callback));
        }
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
        match (&hooked, &output) {
            (_, Ok(_)) if kind == HookType::SessionStart => self.volatile_mut().start_hook_due = None,
            (Hooked::Call(call), Ok(output)) if output.modified_args.is_some() => self.forget_findings_about(call),
            _ => {}
        }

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
            // A check that is not quick comes next in the call's pipeline.
            if let Some((_, tool)) = tool
                && let Some(check) = SchemaCheck::of_arguments(tool, given)
                && tool.is_validated()
                && check.is_quick()
            {
                check.run().map_err(|cause| format!("its `modifiedArgs` {cause}"))?;
            }
        }
        Ok(output)
    }

    fn refuse_message(&mut self, id: MessageId, fault: Fault) {
        if self.state.queue.iter().any(|queued| queued.id == id) {
            self.record(error_event(&fault, None, Some(id.clone())));
            self.record(Payload::RunEnded(RunEnded { error: Some(fault), ..RunEnded::new(id, Outcome::Failed) }));
            self.announce_queue_changed();
            self.volatile_mut().idle_due = Some(Idle::Finished);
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
