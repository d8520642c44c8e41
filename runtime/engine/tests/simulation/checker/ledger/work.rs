//! What is known of launches, hooks, inspections, questions, sub-agents and what a run has spent.

use serde_json::Value;
use tenuto_protocol::{
    CallId, HookEnd, HookPermission, HookType, Payload, RequestId, Timestamp, ToolAnswer, Usage, Verdict,
};

use super::{Call, Kind, Ledger, Request, Said};
use crate::checker::{Act, Exchange};

#[derive(Clone, Debug)]
pub struct Inspected {
    pub tool: String,
    pub arguments: Value,
    pub verdict: Option<Verdict>,
    pub rules_number: u32,
}

#[derive(Debug, Default)]
pub struct Spent {
    /// While the session was loaded, or had a client.
    pub millis: u64,
    pub turns: u64,
    /// As the provider counted them in replies.
    pub tokens: u64,
    /// The run has spent more than `tokens`.
    pub has_other_tokens: bool,
    pub outputs_refused: u32,
    /// Of the session's own agent, in a row.
    pub empty_replies: u32,
    /// Of the latest reply of the session's own agent, unless that asked for calls.
    pub final_text: Option<String>,
}

impl Ledger {
    /// A launch that was stopped, and is still alive.
    pub fn dying(&self) -> Option<&Call> {
        self.launches.iter().filter_map(|id| self.call(id)).find(|call| call.ending.is_some())
    }

    /// A stop ends the work that it covers, even if its commit fails.
    pub fn note_unstored_stops(&mut self, lost: &[Exchange]) {
        let is_parked = !self.clients.is_empty() && lost.iter().any(|exchange| matches!(exchange.act, Act::Park));
        let mut halted = if is_parked { self.launches.clone() } else { Vec::new() };
        for event in lost.iter().flat_map(Exchange::stored) {
            match &event.payload {
                Payload::ToolComplete(it) if self.launches.contains(&it.call_id) => halted.push(it.call_id.clone()),
                Payload::ExternalToolCompleted(it)
                    if it.stopped.is_some()
                        && self.request(&it.request_id).is_some_and(|it| it.host.is_some() && !it.is_orphan) =>
                {
                    halted.push(it.call_id.clone());
                }
                _ => {}
            }
        }
        halted.iter().for_each(|id| self.call_mut(id).is_halted = true);
    }

    /// The latest, of its arguments as they are, under the rules as they are.
    pub fn inspection_of(&self, call: &Call) -> Option<&Inspected> {
        let is_of_call = |it: &&Inspected| it.tool == call.tool && it.arguments == call.current;
        self.inspections.iter().filter(is_of_call).rfind(|it| it.rules_number == self.rules_number)
    }

    pub(super) fn note_work(&mut self, payload: &Payload) {
        match payload {
            Payload::CallLaunched(launched) => self.call_mut(&launched.call_id).starts += 1,
            Payload::HookStart(start) => self.open_hooks.push(start.hook_invocation_id.clone()),
            Payload::HookEnd(end) => self.end_hook(end),
            Payload::UserInputRequested(it) => self.ask(Kind::Question, &it.request_id, &it.call_id, it.deadline),
            Payload::ElicitationRequested(it) => self.ask(Kind::Form, &it.request_id, &it.call_id, it.deadline),
            Payload::UserInputCompleted(it) => _ = self.settle(&it.request_id, &it.decided_by, it.stopped),
            Payload::ElicitationCompleted(it) => _ = self.settle(&it.request_id, &it.decided_by, it.stopped),
            Payload::SubagentStarted(started) => {
                let task = self.call_mut(&started.call_id);
                task.starts += 1;
                task.conversation.push(Said::Brief(started.prompt.clone()));
            }
            Payload::SubagentReplied(reply) => {
                let calls: Vec<_> = reply.tool_requests.iter().map(|request| request.call_id.clone()).collect();
                if !reply.content.is_empty() || !calls.is_empty() {
                    self.call_mut(&reply.call_id)
                        .conversation
                        .push(Said::Assistant { text: reply.content.clone(), calls });
                }
                self.spend(reply.usage);
            }
            Payload::AssistantMessage(reply) => {
                let is_empty = reply.content.is_empty() && reply.tool_requests.is_empty();
                self.spent.empty_replies = if is_empty { self.spent.empty_replies + 1 } else { 0 };
                self.spent.final_text = reply.tool_requests.is_empty().then(|| reply.content.clone());
                self.spend(reply.usage);
            }
            Payload::CompactionComplete(_) | Payload::Handoff(_) | Payload::ReplyDiscarded(_) => {
                self.spent.has_other_tokens = true
            }
            Payload::OutputRefused(refused) if !refused.is_empty => self.spent.outputs_refused += 1,
            _ => {}
        }
    }

    fn spend(&mut self, usage: Option<Usage>) {
        let tokens = usage.and_then(|usage| usage.input_tokens).unwrap_or(0);
        self.spent.turns += 1;
        self.spent.tokens += tokens;
        self.spent.has_other_tokens |= tokens == 0;
    }

    fn ask(&mut self, kind: Kind, id: &RequestId, call: &CallId, deadline: Option<Timestamp>) {
        let (id, call, arguments) = (id.clone(), call.clone(), Value::Null);
        self.requests.push(Request {
            id,
            call,
            kind,
            arguments,
            host: None,
            is_orphan: false,
            deadline,
            settled: None,
        });
    }

    fn end_hook(&mut self, end: &HookEnd) {
        self.open_hooks.retain(|open| *open != end.hook_invocation_id);
        let Some(call) = end.call_id.as_ref().map(|id| self.call_mut(id)) else { return };
        match (end.hook_type, &end.output, &mut call.ending) {
            (HookType::PreToolUse, Some(output), _) => {
                output.modified_args.iter().for_each(|arguments| call.current = arguments.clone());
                call.vetted = Some((call.current.clone(), output.permission_decision));
            }
            (HookType::PreToolUse, None, _) => call.vetted = Some((call.current.clone(), Some(HookPermission::Deny))),
            (HookType::PostToolUse | HookType::PostToolUseFailure, output, Some(ending)) => {
                ending.is_withheld = output.is_none();
                if let Some(ToolAnswer::Text(text)) = output.as_ref().and_then(|it| it.modified_result.as_ref()) {
                    ending.text_for_model.clone_from(text);
                }
            }
            _ => {}
        }
    }
}
