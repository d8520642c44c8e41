//! What a hook's stored reply does.

use tenuto_protocol::{CallId, HookDecision, HookEnd, HookOutput, HookPermission, HookType, MessageId, ToolAnswer};

use super::wording;
use super::{Phase, Stage, State, Vetting};

impl State {
    pub(super) fn hook_ended(&mut self, end: &HookEnd) {
        match (end.hook_type, &end.output, &end.message_id, &end.call_id) {
            (kind, Some(output), Some(message), _) => self.message_vetted(kind, message, output),
            (HookType::PreToolUse, Some(output), _, Some(call)) => self.call_vetted(call, output),
            (HookType::PostToolUse | HookType::PostToolUseFailure, output, _, Some(call)) => {
                self.result_reviewed(call, output.as_ref());
            }
            (kind, Some(output), _, Some(task)) => self.subagent_vetted(kind, task, output),
            (HookType::AgentStop, Some(output), ..) => {
                let Some(run) = &mut self.run else { return };
                run.turn.is_stop_vetted = true;
                if let Some(reason) = reason_to_go_on(output) {
                    run.turn.must_go_on = true;
                    run.was_kept_going = true;
                    self.context.notices.push(reason);
                }
            }
            _ => {}
        }
    }

    fn message_vetted(&mut self, kind: HookType, id: &MessageId, output: &HookOutput) {
        if kind == HookType::SessionStart {
            return self.context.notices.extend(output.additional_context.clone());
        }
        let Some(queued) = self.queue.iter_mut().find(|queued| queued.id == *id) else { return };
        if kind == HookType::UserPromptTransformed {
            (queued.transformed, queued.next_hook) = (output.modified_transformed_prompt.clone(), None);
            return;
        }
        let message = &mut queued.message;
        message.prompt = output.modified_prompt.clone().unwrap_or(std::mem::take(&mut message.prompt));
        let contexts = message.context.take().into_iter().chain(output.additional_context.clone());
        message.context = contexts.reduce(|own, more| format!("{own}\n\n{more}"));
        queued.next_hook = Some(HookType::UserPromptTransformed);
    }

    fn call_vetted(&mut self, id: &CallId, output: &HookOutput) {
        let Some(call) = self.calls.find_mut(id).filter(|call| call.is_open()) else { return };
        call.vetting = Some(match output.permission_decision {
            Some(HookPermission::Allow) => Vetting::Allowed,
            Some(HookPermission::Ask) => Vetting::MustAsk,
            _ => Vetting::Seen,
        });
        let changed = output.modified_args.as_ref().filter(|arguments| **arguments != call.arguments);
        if let Some(arguments) = changed {
            // An approval covers only the arguments that were shown.
            (call.arguments, call.stage, call.approved) = (arguments.clone(), Stage::New, false);
        }
        // The reply that asked for a job's call is no longer the last.
        if !call.is_direct() && call.job.is_none() {
            let (task, tool_call_id) = (call.parent.clone(), call.tool_call_id.clone());
            let context = self.context_mut(task.as_ref());
            changed.into_iter().for_each(|arguments| context.rewrite_call(&tool_call_id, arguments));
            context.notices.extend(output.additional_context.clone());
        }
    }

    /// A hook that failed may have been there to take something out, so the model gets none of the result.
    fn result_reviewed(&mut self, id: &CallId, output: Option<&HookOutput>) {
        let Some(call) = self.calls.find_mut(id) else { return };
        call.is_review_due = false;
        let replacement = match output {
            None => Some(call.text_if_withheld().to_owned()),
            Some(output) => match &output.modified_result {
                Some(ToolAnswer::Text(text)) => Some(text.clone()),
                Some(ToolAnswer::Full(result)) => Some(result.text_result_for_llm.clone()),
                None => None,
            },
        };
        if let (Stage::Ended { text, images, .. }, Some(replacement)) = (&mut call.stage, replacement) {
            (*text, *images) = (replacement, Vec::new());
        }
        let task = call.parent.clone();
        self.context_mut(task.as_ref()).notices.extend(output.and_then(|output| output.additional_context.clone()));
    }

    fn subagent_vetted(&mut self, kind: HookType, task: &CallId, output: &HookOutput) {
        let Some(agent) = self.subagent_mut(Some(task)) else { return };
        if kind == HookType::SubagentStart {
            agent.turn.phase = Phase::AwaitingModel;
            agent.context.notices.extend(output.additional_context.clone());
            return agent.context.tell_notices();
        }
        let reason = reason_to_go_on(output);
        agent.turn.is_stop_vetted = true;
        agent.turn.must_go_on = reason.is_some();
        agent.context.notices.extend(reason);
        agent.reply = output.modified_response.clone().unwrap_or(std::mem::take(&mut agent.reply));
    }
}

fn reason_to_go_on(output: &HookOutput) -> Option<String> {
    let reason = output.reason.clone().unwrap_or_else(|| wording::GO_ON.into());
    (output.decision == Some(HookDecision::Block)).then_some(reason)
}
