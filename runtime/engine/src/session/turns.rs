//! One model call, from its request to its stored reply.

use std::collections::HashSet;

use serde_json::Value;
use tenuto_protocol::events::*;
use tenuto_protocol::{
    ErrorCode, Fault, MessageId, Payload, ProviderData, SubagentReplied, Timestamp, ToolCallId, json, limits,
};

use super::Session;
use crate::effects::{EffectId, Work};
use crate::situation::ArrivingReply;
use crate::state::{AgentId, BYTES_PER_TOKEN, Phase};
use crate::{ModelEvent, ModelFailure, ModelReply, ReplyCall, wrapped_json};

impl Session {
    pub(super) fn take_model_event(&mut self, id: EffectId, agent: AgentId, event: ModelEvent) {
        match event {
            ModelEvent::Finished(reply) => {
                self.bill(*reply, |session, reply| session.take_reply(id, agent, reply));
            }
            ModelEvent::Failed(failure) => self.take_failure(id, agent, failure),
            ModelEvent::Discarded(reply) => self.bill(*reply, |_, _| {}),
            ModelEvent::ProviderLost => {
                self.retract_reply(&agent);
                self.warn_if_it_lacks_provider();
            }
            ModelEvent::Text(text) => self.stream_text(id, text),
            ModelEvent::Reasoning(delta_content) => {
                if let Some(reasoning_id) = self.start_streaming(id) {
                    let agent_id = agent.task().cloned();
                    self.announce(Payload::ReasoningDelta(ReasoningDelta { reasoning_id, delta_content, agent_id }));
                }
            }
            // Clients see a sub-agent's calls only once they are whole.
            ModelEvent::Arguments(_) if agent != AgentId::Own => {}
            ModelEvent::Arguments(piece) => self.stream_arguments(id, *piece),
            ModelEvent::Retrying { reason } => {
                self.announce_retraction(&agent);
                if agent == AgentId::Own {
                    self.announce(Payload::TurnRetry(TurnRetry { turn_id: self.turn_id(), reason }));
                }
                self.expect_reply(id, agent);
            }
            ModelEvent::Warning(message) => self.warn("model", message),
        }
    }

    pub(super) fn start_turn(&mut self) {
        self.record(Payload::TurnStart(TurnRef { turn_id: self.turn_id() }));
    }

    /// Ends the turn, if one is open.
    pub(super) fn end_turn(&mut self) {
        if self.state.run.as_ref().is_some_and(|run| run.turn.phase != Phase::BeforeTurn) {
            self.record(Payload::TurnEnd(TurnRef { turn_id: self.turn_id() }));
        }
    }

    pub(super) fn call_model(&mut self, agent: AgentId) {
        let id = self.start_effect(Work::Turn(agent.clone()));
        self.expect_reply(id, agent);
    }

    /// Drops the model call, and tells clients to forget what it streamed.
    pub(super) fn retract_reply(&mut self, agent: &AgentId) {
        self.announce_retraction(agent);
        if let Some(id) = self.volatile.effects.turn_of(agent) {
            self.drop_effect(id);
        }
    }

    fn announce_retraction(&mut self, agent: &AgentId) {
        if let Some(message_id) = self.streamed_reply(agent) {
            self.announce(Payload::MessageRetracted(MessageRef { message_id }));
        }
    }

    /// Drops the model call of the session's own agent, and stores the text that clients have already seen.
    pub(super) fn cut_reply_short(&mut self) {
        if let Some(id) = self.volatile.effects.turn_of(&AgentId::Own)
            && let Some(reply) = self.arriving_reply()
            && !reply.streamed.is_empty()
            && let Some(message) = self.assistant_message(reply.message_id.clone(), reply.streamed.clone())
        {
            self.drop_effect(id);
            self.record(Payload::AssistantMessage(Box::new(AssistantMessage { cut_short: true, ..message })));
        }
        self.retract_reply(&AgentId::Own);
    }

    pub(super) fn turn_id(&self) -> String {
        self.state.run.as_ref().map_or(0, |run| run.turn_number).to_string()
    }

    fn expect_reply(&mut self, id: EffectId, agent: AgentId) {
        let reply = ArrivingReply {
            message_id: self.new_id().into(),
            started: self.env.now,
            context_number: self.state.context_of(&agent).changed_at,
            agent,
            streamed: String::new(),
            has_streamed: false,
        };
        self.situation.env.replies.insert(id, reply);
    }

    /// Gives the id under which to send deltas, if the session wants them.
    fn start_streaming(&mut self, id: EffectId) -> Option<MessageId> {
        let settings = &self.situation.state.setup.settings;
        let reply = self.situation.env.replies.get_mut(&id)?;
        let is_own = reply.agent == AgentId::Own;
        if settings.streaming != Some(true) || (!is_own && settings.include_sub_agent_streaming_events == Some(false)) {
            return None;
        }
        let message_id = reply.message_id.clone();
        let is_first = !std::mem::replace(&mut reply.has_streamed, true);
        if is_first && is_own {
            self.announce(Payload::MessageStart(MessageRef { message_id: message_id.clone() }));
        }
        Some(message_id)
    }

    fn stream_text(&mut self, id: EffectId, delta_content: String) {
        let Some(message_id) = self.start_streaming(id) else { return };
        let Some(reply) = self.situation.env.replies.get_mut(&id) else { return };
        let offset = reply.streamed.len();
        reply.streamed.push_str(&delta_content);
        let agent_id = reply.agent.task().cloned();
        let task = agent_id.as_ref().and_then(|task| self.state.calls.find(task));
        let parent_tool_call_id = task.map(|task| task.tool_call_id.clone());
        let delta = MessageDelta { message_id, delta_content, offset, agent_id, parent_tool_call_id };
        self.announce(Payload::MessageDelta(delta));
    }

    fn stream_arguments(&mut self, id: EffectId, piece: ReplyCall) {
        if let Some(message_id) = self.start_streaming(id) {
            self.announce(Payload::ToolCallDelta(ToolCallDelta {
                message_id,
                tool_call_id: piece.id.into(),
                tool_name: piece.name,
                input_delta: piece.arguments,
            }));
        }
    }

    fn take_failure(&mut self, id: EffectId, agent: AgentId, failure: ModelFailure) {
        let fault = Fault { code: failure.code, message: failure.message.clone() };
        if fault.code == ErrorCode::ModelContextOverflow {
            let context_number = self.state.context_of(&agent).changed_at;
            let has_shrunk = self.env.replies.get(&id).is_some_and(|reply| reply.context_number != context_number);
            if has_shrunk || self.recover_from_overflow(&agent, &fault) {
                return self.retract_reply(&agent);
            }
        }
        if !self.schedule_next_try(&agent, &failure) {
            let fault = self.final_fault(&agent, fault);
            return self.fail(agent, fault, failure.status);
        }
        self.retract_reply(&agent);
    }

    fn take_reply(&mut self, id: EffectId, agent: AgentId, mut reply: ModelReply) {
        if let Some(message) = unusable(&reply, &agent) {
            return self.fail(agent, Fault { code: ErrorCode::ModelInvalidResponse, message }, None);
        }
        if agent == AgentId::Own {
            self.unwrap_output(id, &mut reply);
        }
        let requests = self.tool_requests(std::mem::take(&mut reply.calls));
        let Some(arrived) = self.situation.env.replies.remove(&id) else { return };
        reply.context_window = self.stated_window(&agent).or(reply.context_window);
        match agent.task() {
            None => self.record_own_reply(arrived, reply, requests.clone()),
            Some(task) => {
                self.record(Payload::SubagentReplied(Box::new(SubagentReplied {
                    call_id: task.clone(),
                    message_id: Some(arrived.message_id),
                    content: reply.text,
                    tool_requests: requests.clone(),
                    reasoning_text: reply.reasoning,
                    model: Some(reply.model),
                    usage: reply.usage,
                    context_window: reply.context_window,
                    provider_data: storable(reply.provider_data),
                })));
            }
        }
        self.drop_effect(id);
        self.start_requested_calls(requests, agent.task());
    }

    /// The JSON alone is stored as the reply, so that every reader of the log gets a text that it can parse.
    fn unwrap_output(&mut self, id: EffectId, reply: &mut ModelReply) {
        let Some(format) = self.state.run.as_ref().and_then(|run| run.format.as_ref()) else { return };
        if !reply.calls.is_empty() || reply.is_cut_off {
            return;
        }
        let Some(value) = wrapped_json::unwrap(&reply.text, &format.json_schema.schema) else { return };
        reply.text = value.into();
        // A message's deltas must add up to its text, so those of the wrapped reply are taken back.
        if self.streamed_reply(&AgentId::Own).is_some() {
            self.announce_retraction(&AgentId::Own);
            let message_id = self.new_id().into();
            if let Some(arriving) = self.situation.env.replies.get_mut(&id) {
                arriving.message_id = message_id;
                arriving.streamed.clear();
                arriving.has_streamed = false;
            }
            self.stream_text(id, reply.text.clone());
        }
    }

    /// What the settings say of the session's model does not hold for a sub-agent that has another.
    fn stated_window(&self, agent: &AgentId) -> Option<u64> {
        if self.subagent(agent.task()).is_some_and(|it| it.roles().any(|role| role.model.is_some())) {
            return None;
        }
        let stated = self.state.setup.settings.model_capabilities?.limits?;
        stated.max_prompt_tokens.or(stated.max_context_window_tokens).filter(|tokens| *tokens > 0)
    }

    fn record_own_reply(&mut self, arrived: ArrivingReply, reply: ModelReply, tool_requests: Vec<ToolRequest>) {
        let ArrivingReply { message_id, started, .. } = arrived;
        self.announce_usage(&reply, started);
        if let Some(content) = reply.reasoning.clone() {
            self.announce(Payload::Reasoning(Reasoning { reasoning_id: message_id.clone(), content }));
        }
        let Some(message) = self.assistant_message(message_id, reply.text) else { return };
        self.record(Payload::AssistantMessage(Box::new(AssistantMessage {
            tool_requests,
            reasoning_text: reply.reasoning,
            model: Some(reply.model),
            usage: reply.usage,
            context_window: reply.context_window,
            provider_data: storable(reply.provider_data),
            ..message
        })));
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
            inherited: false,
        })
    }

    fn tool_requests(&mut self, calls: Vec<ReplyCall>) -> Vec<ToolRequest> {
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
            duration: self.env.now.since(started).as_millis() as u64,
            finish_reason: reply.finish_reason.clone(),
        }));
    }
}

/// Says why nothing can be made of a reply, if that is so.
fn unusable(reply: &ModelReply, agent: &AgentId) -> Option<String> {
    let asked = reply.calls.len();
    if asked > limits::CALLS_IN_A_TURN {
        let limit = limits::CALLS_IN_A_TURN;
        return Some(format!("The model asked for {asked} calls in one turn, over the limit of {limit}. Send again."));
    }
    // A person is warned of a reply that breaks off. The agent that gets a report would take it for the whole.
    if *agent != AgentId::Own && reply.is_cut_off && asked == 0 && !reply.text.is_empty() {
        return Some(format!("Its report was cut off at the model's limit. It began:\n{}", reply.text));
    }
    None
}

fn storable(data: Option<ProviderData>) -> Option<ProviderData> {
    data.filter(|it| json::depth(&it.data) <= limits::STORED_JSON_DEPTH)
}

/// Anything but a whole object is kept as the text that it was. Nothing is guessed.
fn parse_arguments(text: String) -> Value {
    if text.trim().is_empty() {
        return Value::Object(Default::default());
    }
    if json::check_size("The call", &text).is_err() {
        return Value::String(text);
    }
    let mut bytes = text.clone().into_bytes();
    let is_shallow = json::repair(&mut bytes) <= limits::STORED_JSON_DEPTH;
    serde_json::from_slice(&bytes).ok().filter(|_| is_shallow).map_or(Value::String(text), Value::Object)
}
