//! One model call, from its request to its stored reply.

use std::collections::HashSet;

use serde_json::Value;
use tenuto_protocol::events::*;
use tenuto_protocol::{ErrorCode, Fault, MessageId, Payload, ProviderData, Timestamp, ToolCallId, json, limits};

use super::Session;
use crate::state::{BYTES_PER_TOKEN, Phase};
use crate::{ModelEvent, ModelReply, ReplyCall};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ModelCallId(pub(super) u64);

pub(super) struct ModelCall {
    pub id: ModelCallId,
    started: Timestamp,
    /// Of the history that it was made with.
    context_number: u64,
    pub reply_id: MessageId,
    /// What clients have been sent of the reply.
    pub streamed: String,
    has_streamed: bool,
}

impl Session {
    /// The model call that should be in flight.
    pub fn model_call(&self) -> Option<ModelCallId> {
        self.model.as_ref().map(|call| call.id)
    }

    /// Takes what a model call reports. A call that has been dropped is ignored.
    pub fn handle_model_event(&mut self, id: ModelCallId, event: ModelEvent) {
        if self.aside_call() == Some(id) {
            return self.handle_aside_event(event);
        }
        if self.model_call() != Some(id) {
            return self.handle_subagent_event(id, event);
        }
        match event {
            ModelEvent::Text(text) => self.stream_text(text),
            ModelEvent::Reasoning(delta_content) => {
                if let Some(reasoning_id) = self.start_streaming() {
                    self.announce(Payload::ReasoningDelta(ReasoningDelta { reasoning_id, delta_content }));
                }
            }
            ModelEvent::Retrying { reason } => {
                self.retract_reply();
                self.announce(Payload::TurnRetry(TurnRetry { turn_id: self.turn_id(), reason }));
                self.begin_attempt(id);
            }
            ModelEvent::Warning(message) => self.warn("model", message),
            ModelEvent::Finished(reply) => {
                self.take_reply(*reply);
                self.advance();
            }
            ModelEvent::Failed(failure) => {
                self.take_failure(Fault { code: failure.code, message: failure.message }, failure.status);
                self.advance();
            }
        }
    }

    pub(super) fn start_turn(&mut self) {
        self.record(Payload::TurnStart(TurnRef { turn_id: self.turn_id() }));
    }

    /// Ends the turn, if one is open.
    pub(super) fn end_turn(&mut self) {
        if self.state.run.as_ref().is_some_and(|run| run.phase != Phase::BeforeTurn) {
            self.record(Payload::TurnEnd(TurnRef { turn_id: self.turn_id() }));
        }
    }

    pub(super) fn call_model(&mut self) {
        let id = self.new_call_id();
        self.begin_attempt(id);
    }

    /// The reply under way, if clients have been sent any of it.
    pub(super) fn streamed_reply(&self) -> Option<MessageId> {
        self.model.as_ref().filter(|call| call.has_streamed).map(|call| call.reply_id.clone())
    }

    /// Drops the model call, and tells clients to forget what it streamed.
    pub(super) fn retract_reply(&mut self) {
        if let Some(message_id) = self.streamed_reply() {
            self.announce(Payload::MessageRetracted(MessageRef { message_id }));
        }
        self.model = None;
    }

    /// Drops the model call, and stores the text that clients have already seen.
    pub(super) fn cut_reply_short(&mut self) {
        if let Some(call) = self.model.take_if(|call| !call.streamed.is_empty())
            && let Some(message) = self.assistant_message(call.reply_id, call.streamed)
        {
            self.record(Payload::AssistantMessage(Box::new(AssistantMessage { cut_short: true, ..message })));
        }
        self.retract_reply();
    }

    fn turn_id(&self) -> String {
        self.state.run.as_ref().map_or(0, |run| run.turn).to_string()
    }

    fn begin_attempt(&mut self, id: ModelCallId) {
        let reply_id = self.new_id().into();
        self.model = Some(ModelCall {
            id,
            started: self.now,
            context_number: self.context_number(),
            reply_id,
            streamed: String::new(),
            has_streamed: false,
        });
    }

    /// The id under which to send deltas, if the session wants them.
    fn start_streaming(&mut self) -> Option<MessageId> {
        let call = self.model.as_mut().filter(|_| self.state.setup.settings.streaming == Some(true))?;
        let message_id = call.reply_id.clone();
        if !std::mem::replace(&mut call.has_streamed, true) {
            self.announce(Payload::MessageStart(MessageRef { message_id: message_id.clone() }));
        }
        Some(message_id)
    }

    fn stream_text(&mut self, delta_content: String) {
        if let Some(message_id) = self.start_streaming()
            && let Some(call) = &mut self.model
        {
            let offset = call.streamed.len();
            call.streamed.push_str(&delta_content);
            self.announce(Payload::MessageDelta(MessageDelta { message_id, delta_content, offset }));
        }
    }

    fn take_failure(&mut self, fault: Fault, status: Option<u16>) {
        let has_shrunk = self.model.as_ref().is_some_and(|call| call.context_number != self.context_number());
        if fault.code == ErrorCode::ModelContextOverflow && (has_shrunk || self.recover_from_overflow(&fault)) {
            self.retract_reply();
        } else {
            self.fail_run(fault, status);
        }
    }

    fn take_reply(&mut self, mut reply: ModelReply) {
        let stated = self.state.setup.settings.model_capabilities.and_then(|it| it.limits);
        let stated = stated.and_then(|it| it.max_prompt_tokens.or(it.max_context_window_tokens));
        reply.context_window = stated.filter(|tokens| *tokens > 0).or(reply.context_window);
        if reply.calls.len() > limits::CALLS_IN_A_TURN {
            let (asked, limit) = (reply.calls.len(), limits::CALLS_IN_A_TURN);
            let message =
                format!("The model asked for {asked} calls in one turn, over the limit of {limit}. Send again.");
            return self.fail_run(Fault { code: ErrorCode::ModelInvalidResponse, message }, None);
        }
        let Some(call) = self.model.take() else { return };
        self.announce_usage(&reply, call.started);
        if let Some(content) = reply.reasoning.clone() {
            self.announce(Payload::Reasoning(Reasoning { reasoning_id: call.reply_id.clone(), content }));
        }
        let Some(message) = self.assistant_message(call.reply_id, reply.text) else { return };
        let requests = self.tool_requests(reply.calls);
        self.record(Payload::AssistantMessage(Box::new(AssistantMessage {
            tool_requests: requests.clone(),
            reasoning_text: reply.reasoning,
            model: Some(reply.model),
            usage: reply.usage,
            context_window: reply.context_window,
            provider_data: storable(reply.provider_data),
            ..message
        })));
        self.start_requested_calls(requests, None);
    }

    fn assistant_message(&self, message_id: MessageId, content: String) -> Option<AssistantMessage> {
        Some(AssistantMessage {
            message_id,
            content,
            tool_requests: Vec::new(),
            reasoning_text: None,
            model: None,
            turn_id: self.turn_id(),
            originating_message_id: self.messages_in_run().next()?.clone(),
            usage: None,
            context_window: None,
            provider_data: None,
            cut_short: false,
        })
    }

    pub(super) fn tool_requests(&mut self, calls: Vec<ReplyCall>) -> Vec<ToolRequest> {
        let mut ids = HashSet::new();
        let request = |ReplyCall { id, name, arguments }| {
            let call_id = self.new_id();
            let is_usable = !id.is_empty() && ids.insert(id.clone());
            let tool_call_id = ToolCallId::from(if is_usable { id } else { format!("call_{}", call_id.simple()) });
            let arguments = parse_arguments(arguments);
            ToolRequest { tool_call_id, call_id: call_id.into(), name, arguments, kind: "function".into() }
        };
        calls.into_iter().map(request).collect()
    }

    fn announce_usage(&mut self, reply: &ModelReply, started: Timestamp) {
        let usage = reply.usage.unwrap_or_default();
        let counted = usage.input_tokens.unwrap_or(0).saturating_add(usage.output_tokens.unwrap_or(0));
        let estimated = || self.context_tokens() + (reply.text.len() / BYTES_PER_TOKEN) as u64;
        self.announce(Payload::UsageInfo(UsageInfo {
            token_limit: reply.context_window.unwrap_or(self.state.context.window()),
            current_tokens: if counted > 0 { counted } else { estimated() },
            messages_length: self.state.context.history.len() as u64 + 1,
        }));
        self.announce(Payload::AssistantUsage(AssistantUsage {
            model: reply.model.clone(),
            usage,
            duration: self.now.since(started).as_millis() as u64,
            finish_reason: reply.finish_reason.clone(),
        }));
    }
}

pub(super) fn storable(data: Option<ProviderData>) -> Option<ProviderData> {
    data.filter(|it| json::depth(&it.data) <= limits::STORED_JSON_DEPTH)
}

/// Anything but a whole object is kept as the text that it was. Nothing is guessed.
fn parse_arguments(text: String) -> Value {
    if text.trim().is_empty() {
        return Value::Object(Default::default());
    }
    let mut bytes = text.clone().into_bytes();
    let is_shallow = json::repair(&mut bytes) <= limits::STORED_JSON_DEPTH;
    serde_json::from_slice(&bytes).ok().filter(|_| is_shallow).map_or(Value::String(text), Value::Object)
}
