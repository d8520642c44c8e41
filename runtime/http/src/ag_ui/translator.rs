//! A thread's events as AG-UI's.

use std::collections::{BTreeMap, HashSet};

use serde_json::json;
use tenuto_protocol::events::AssistantMessage;
use tenuto_protocol::{CallId, MessageId, OpenRequest, Payload, Usage};
use tenuto_server::ShownReply;

use super::conversation::{self, CallResult, Conversation};
use super::event::{AgUiEvent, Frames, TokenUsage, WARNING};
use super::message::{Role, ShownCall};

pub struct Translator {
    pub conversation: Conversation,
    pub frames: Frames,
    reply: Option<ShownReply>,
    /// The reply's reasoning has been started and not ended.
    is_reasoning: bool,
    /// The client has a call with other arguments than it runs with.
    is_snapshot_due: bool,
    /// The calls that this run has shown.
    started_calls: HashSet<CallId>,
    /// By model.
    usage: BTreeMap<Option<String>, Usage>,
}

impl Translator {
    pub fn new(conversation: Conversation, frames: Frames) -> Self {
        let (started_calls, usage) = Default::default();
        Self { conversation, frames, reply: None, is_reasoning: false, is_snapshot_due: false, started_calls, usage }
    }

    pub fn translate(&mut self, payload: &Payload) {
        if let Some(bill) = payload.bill() {
            *self.usage.entry(bill.model.map(String::from)).or_default() += bill.usage;
        }
        match payload {
            // A sub-agent's words reach the page as the result of its call, or in its job's notice.
            _ if payload.agent_id().is_some() => {}
            Payload::MessageDelta(delta) => self.add_text(&delta.message_id, delta.offset, &delta.delta_content),
            Payload::ReasoningDelta(delta) => self.add_reasoning(&delta.reasoning_id, &delta.delta_content),
            Payload::MessageRetracted(void) if self.reply.as_ref().is_some_and(|it| it.id == void.message_id) => {
                self.retract_reply();
            }
            Payload::AssistantMessage(reply) => self.finish_reply(reply),
            Payload::SessionWarning(warning) => {
                self.frames.push(&AgUiEvent::Custom { name: WARNING, value: json!(warning) });
            }
            _ => {}
        }
        if let Some(result) = conversation::result_in(payload) {
            return self.show_result(payload, &result);
        }
        if matches!(payload, Payload::PermissionCompleted(ruling) if ruling.edited_arguments.is_some()) {
            return self.show_edit(payload);
        }
        let Some(added) = self.conversation.apply(payload) else { return };
        let message_id = &added.id.clone();
        match payload {
            // Somebody else has written to the thread.
            Payload::MessageQueued(_) | Payload::UserMessage(_) => {
                self.frames.push(&AgUiEvent::TextMessageStart { message_id, role: added.role });
                self.frames.push(&AgUiEvent::TextMessageContent { message_id, delta: &added.text() });
                self.frames.push(&AgUiEvent::TextMessageEnd { message_id });
            }
            Payload::AssistantMessage(reply) => {
                conversation::calls_of(reply).iter().for_each(|call| self.show_call(call, Some(message_id)));
                self.send_due_snapshot();
            }
            _ => {}
        }
    }

    pub fn add_text(&mut self, id: &MessageId, offset: usize, piece: &str) {
        let reply = self.reply_with(id);
        let had_text = reply.has_text();
        let Some(delta) = reply.take_text(offset, piece) else { return };
        self.end_reasoning();
        if !had_text {
            self.frames.push(&AgUiEvent::TextMessageStart { message_id: id.as_str(), role: Role::Assistant });
        }
        self.frames.push(&AgUiEvent::TextMessageContent { message_id: id.as_str(), delta });
    }

    /// A client runs only the calls that the run has shown, so one that an earlier run showed is shown again.
    pub fn show_pending_call(&mut self, request: &OpenRequest) {
        let call = ShownCall::awaiting(request);
        let message_id = call.own_message_id();
        let parent = if self.conversation.has(&message_id) { Some(message_id.as_str()) } else { None };
        self.show_call(&call, parent);
    }

    pub fn send_snapshot(&mut self) {
        self.is_snapshot_due = false;
        self.frames.push(&AgUiEvent::MessagesSnapshot { messages: self.conversation.messages() });
    }

    /// Ends the reply that is being streamed, if there is one. It is in no snapshot, so a snapshot takes it away.
    pub fn retract_reply(&mut self) {
        if self.end_reply() {
            self.send_snapshot();
        }
    }

    pub fn usage(&self) -> Vec<TokenUsage> {
        self.usage.iter().map(|(model, usage)| TokenUsage::new(model.clone(), *usage)).collect()
    }

    fn reply_with(&mut self, id: &MessageId) -> &mut ShownReply {
        // An observer that has fallen behind may have lost the word that the reply before was retracted.
        if self.reply.as_ref().is_some_and(|reply| reply.id != *id) {
            self.retract_reply();
        }
        self.reply.get_or_insert_with(|| ShownReply::new(id.clone()))
    }

    fn add_reasoning(&mut self, reply: &MessageId, delta: &str) {
        self.reply_with(reply).note_reasoning();
        let message_id = &conversation::reasoning_id(reply);
        if !self.is_reasoning {
            self.is_reasoning = true;
            self.frames.push(&AgUiEvent::ReasoningStart { message_id });
            self.frames.push(&AgUiEvent::ReasoningMessageStart { message_id, role: Role::Reasoning });
        }
        self.frames.push(&AgUiEvent::ReasoningMessageContent { message_id, delta });
    }

    fn end_reasoning(&mut self) {
        if std::mem::take(&mut self.is_reasoning)
            && let Some(reply) = &self.reply
        {
            let message_id = &conversation::reasoning_id(&reply.id);
            self.frames.push(&AgUiEvent::ReasoningMessageEnd { message_id });
            self.frames.push(&AgUiEvent::ReasoningEnd { message_id });
        }
    }

    fn finish_reply(&mut self, reply: &AssistantMessage) {
        if !self.reply_with(&reply.message_id).has_reasoning()
            && let Some(reasoning) = &reply.reasoning_text
        {
            self.add_reasoning(&reply.message_id, reasoning);
        }
        self.add_text(&reply.message_id, 0, &reply.content);
        self.end_reply();
    }

    /// Returns whether the client has seen any of it.
    fn end_reply(&mut self) -> bool {
        self.end_reasoning();
        let Some(reply) = self.reply.take() else { return false };
        if reply.has_text() {
            self.frames.push(&AgUiEvent::TextMessageEnd { message_id: reply.id.as_str() });
        }
        reply.has_text() || reply.has_reasoning()
    }

    /// Only a snapshot can change a call that the client has, and one would take away a reply that is being streamed.
    fn show_edit(&mut self, payload: &Payload) {
        self.conversation.apply(payload);
        self.is_snapshot_due = true;
        self.send_due_snapshot();
    }

    fn send_due_snapshot(&mut self) {
        if self.is_snapshot_due && self.reply.is_none() {
            self.send_snapshot();
        }
    }

    fn show_result(&mut self, payload: &Payload, result: &CallResult) {
        if let Some(start) = self.conversation.release_call(result.call) {
            let call = ShownCall::started_by(&start);
            self.show_call(&call, Some(&call.own_message_id()));
        }
        let Some(added) = self.conversation.apply(payload) else { return };
        let metadata = match (result.error, result.job) {
            (Some(code), _) => Some(json!({ "tenuto": { "error": code } })),
            (None, Some(job)) => Some(json!({ "tenuto": { "jobId": job } })),
            (None, None) => None,
        };
        let CallResult { call: tool_call_id, text: content, .. } = *result;
        self.frames.push(&AgUiEvent::ToolCallResult { message_id: &added.id, tool_call_id, content, metadata });
    }

    fn show_call(&mut self, call: &ShownCall, parent_message_id: Option<&str>) {
        let tool_call_id = call.id;
        if self.started_calls.insert(tool_call_id.clone()) {
            self.frames.push(&AgUiEvent::ToolCallStart { tool_call_id, tool_call_name: call.name, parent_message_id });
            self.frames.push(&AgUiEvent::ToolCallArgs { tool_call_id, delta: &call.arguments_text() });
            self.frames.push(&AgUiEvent::ToolCallEnd { tool_call_id });
        }
    }
}
