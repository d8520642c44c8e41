//! The AG-UI events that Tenuto sends.

use serde::Serialize;
use serde_json::Value;
use tenuto_protocol::{CallId, ErrorCode, Fault, SessionId, Usage, json};

use super::interrupts::Interrupt;
use super::message::{ChatMessage, Role};

/// The name of the `CUSTOM` event that carries a warning.
pub const WARNING: &str = "tenuto.warning";

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "SCREAMING_SNAKE_CASE", rename_all_fields = "camelCase")]
pub enum AgUiEvent<'a> {
    RunStarted { thread_id: &'a SessionId, run_id: &'a str, protocol_version: &'a str },
    RunFinished { thread_id: &'a SessionId, run_id: &'a str, outcome: RunOutcome, usage: &'a [TokenUsage] },
    RunError { message: String, code: ErrorCode, usage: &'a [TokenUsage] },
    MessagesSnapshot { messages: &'a [ChatMessage] },
    TextMessageStart { message_id: &'a str, role: Role },
    TextMessageContent { message_id: &'a str, delta: &'a str },
    TextMessageEnd { message_id: &'a str },
    ReasoningStart { message_id: &'a str },
    ReasoningMessageStart { message_id: &'a str, role: Role },
    ReasoningMessageContent { message_id: &'a str, delta: &'a str },
    ReasoningMessageEnd { message_id: &'a str },
    ReasoningEnd { message_id: &'a str },
    ToolCallStart { tool_call_id: &'a CallId, tool_call_name: &'a str, parent_message_id: Option<&'a str> },
    ToolCallArgs { tool_call_id: &'a CallId, delta: &'a str },
    ToolCallEnd { tool_call_id: &'a CallId },
    ToolCallResult { message_id: &'a str, tool_call_id: &'a CallId, content: &'a str, metadata: Option<Value> },
    Custom { name: &'a str, value: Value },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum RunOutcome {
    Success {
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pending_tool_call_ids: Vec<CallId>,
    },
    Interrupt {
        interrupts: Vec<Interrupt>,
    },
    Cancelled,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TokenUsage {
    model: Option<String>,
    input_tokens: Option<u64>,
    output_tokens: Option<u64>,
    reasoning_tokens: Option<u64>,
    cached_input_tokens: Option<u64>,
    cache_write_input_tokens: Option<u64>,
}

/// Events that wait to be written, as server-sent events.
#[derive(Default)]
pub struct Frames(String);

impl<'a> AgUiEvent<'a> {
    pub fn error(Fault { code, message }: Fault, usage: &'a [TokenUsage]) -> Self {
        Self::RunError { message, code, usage }
    }
}

impl TokenUsage {
    pub fn new(model: Option<String>, usage: Usage) -> Self {
        Self {
            model,
            input_tokens: usage.input_tokens,
            output_tokens: usage.output_tokens,
            reasoning_tokens: usage.reasoning_tokens,
            cached_input_tokens: usage.cache_read_tokens,
            cache_write_input_tokens: usage.cache_write_tokens,
        }
    }
}

impl Frames {
    pub fn push(&mut self, event: &AgUiEvent) {
        let json = json::encode(event);
        self.0.push_str("data: ");
        // A client's own JSON is passed back as it was laid out. JSON has a line break only between its tokens.
        if let AgUiEvent::MessagesSnapshot { .. } = event {
            self.0.extend(json.get().split('\n').flat_map(|line| line.split('\r')));
        } else {
            self.0.push_str(json.get());
        }
        self.0.push_str("\n\n");
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn take(&mut self) -> String {
        std::mem::take(&mut self.0)
    }
}
