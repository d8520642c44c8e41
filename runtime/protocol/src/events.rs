//! The `data` of each event. Stored events are a storage format too: a field may be added, but never changed.

use serde_json::{Map, Value};

use crate::*;

#[apply(object)]
pub struct SessionStart {
    pub session_id: SessionId,
    pub version: u32,
    pub producer: String,
    pub copilot_version: String,
    pub start_time: Timestamp,
    pub selected_model: Option<String>,
    pub reasoning_effort: Option<String>,
    pub context: Option<SessionContext>,
    pub setup: Setup,
}

#[apply(object)]
pub struct SessionResume {
    pub resume_time: Timestamp,
    pub event_count: u64,
    pub continue_pending_work: bool,
    pub session_was_active: bool,
    pub selected_model: Option<String>,
    pub reasoning_effort: Option<String>,
    pub context: Option<SessionContext>,
    /// Present if the resume changed it.
    pub setup: Option<Setup>,
}

#[apply(object)]
pub struct Configured {
    pub setup: Setup,
}

#[apply(object)]
pub struct SessionIdle {
    pub aborted: Option<bool>,
}

#[apply(object)]
pub struct SessionError {
    pub error_type: String,
    pub message: String,
    pub error_code: Option<ErrorCode>,
    pub status_code: Option<u16>,
    pub originating_message_id: Option<MessageId>,
}

#[apply(object)]
pub struct SessionWarning {
    pub warning_type: String,
    pub message: String,
}

#[apply(object)]
pub struct SessionInfo {
    pub info_type: String,
    pub message: String,
}

#[apply(object)]
pub struct ModelChange {
    pub new_model: String,
    pub previous_model: Option<String>,
    pub reasoning_effort: Option<String>,
    pub model_capabilities: Option<ModelCapabilities>,
}

#[apply(object)]
pub struct TitleChanged {
    pub title: String,
}

/// How full the context is. `currentTokens` is an estimate.
#[apply(object)]
pub struct UsageInfo {
    pub token_limit: u64,
    pub current_tokens: u64,
    pub messages_length: u64,
}

/// A message was accepted, and waits its turn.
#[apply(object)]
pub struct MessageQueued {
    pub message_id: MessageId,
    pub message: Message,
    pub mail: Option<Envelope>,
    /// With an idempotency key: the `messageCountBefore` that a repeat is told.
    pub messages_before: Option<u64>,
}

/// A message reached the conversation.
#[apply(object)]
pub struct UserMessage {
    pub message_id: MessageId,
    pub content: String,
    /// What the model gets, where it differs from `content`.
    pub transformed_content: Option<String>,
    pub delivery: Delivery,
    pub agent_mode: Option<AgentMode>,
    pub source: Option<String>,
    pub idempotency_key: Option<String>,
    pub mail: Option<Envelope>,
    /// A blob is given without its data, which is in `images` or `attachedText`.
    pub attachments: Option<Vec<Attachment>>,
    pub attached_text: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    pub response_format: Option<Box<ResponseFormat>>,
    pub ends_jobs: Option<bool>,
    pub shares_budget: Option<bool>,
    /// With an idempotency key, if it was not queued first.
    pub messages_before: Option<u64>,
    /// The sender's W3C Trace Context.
    pub traceparent: Option<String>,
    pub tracestate: Option<String>,
}

impl MessageQueued {
    pub fn is_from_person(&self) -> bool {
        is_from_person(self.mail.as_ref(), self.message.source.as_deref())
    }
}

impl UserMessage {
    pub fn is_from_person(&self) -> bool {
        is_from_person(self.mail.as_ref(), self.source.as_deref())
    }
}

fn is_from_person(mail: Option<&Envelope>, source: Option<&str>) -> bool {
    mail.is_none() && source.is_none_or(|source| source == "user")
}

#[apply(object)]
pub struct TurnRef {
    pub turn_id: String,
}

#[apply(object)]
pub struct TurnRetry {
    pub turn_id: String,
    pub reason: String,
}

#[apply(object)]
pub struct MessageRef {
    pub message_id: MessageId,
}

#[apply(object)]
pub struct MessageDelta {
    pub message_id: MessageId,
    pub delta_content: String,
    /// The UTF-8 length of the message's text before this delta.
    pub offset: usize,
    /// With a sub-agent: the `callId` of the call of `task` that started it.
    pub agent_id: Option<CallId>,
    pub parent_tool_call_id: Option<ToolCallId>,
}

#[apply(object)]
pub struct ReasoningDelta {
    /// The id of the message that this reasoning leads to.
    pub reasoning_id: MessageId,
    pub delta_content: String,
    /// With a sub-agent: the `callId` of the call of `task` that started it.
    pub agent_id: Option<CallId>,
}

#[apply(object)]
pub struct ToolCallDelta {
    /// The id of the message that will ask for the call.
    pub message_id: MessageId,
    pub tool_call_id: ToolCallId,
    pub tool_name: String,
    /// The next piece of the arguments' JSON text.
    pub input_delta: String,
}

#[apply(object)]
pub struct Reasoning {
    pub reasoning_id: MessageId,
    pub content: String,
}

#[apply(object)]
pub struct AssistantMessage {
    pub message_id: MessageId,
    pub content: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tool_requests: Vec<ToolRequest>,
    pub reasoning_text: Option<String>,
    pub model: Option<String>,
    pub turn_id: String,
    pub originating_message_id: MessageId,
    pub usage: Option<Usage>,
    /// In tokens, if the endpoint or its configuration says.
    pub context_window: Option<u64>,
    pub provider_data: Option<ProviderData>,
    /// A stop cut the reply off, and this is the text that had been streamed.
    #[serde(default, skip_serializing_if = "is_false")]
    pub cut_short: bool,
    /// It was written in the session that this one is a fork of.
    #[serde(default, skip_serializing_if = "is_false")]
    pub inherited: bool,
}

#[apply(object)]
pub struct ToolRequest {
    pub tool_call_id: ToolCallId,
    pub call_id: CallId,
    pub name: String,
    /// An object, or else the text that the model gave in place of one.
    pub arguments: Value,
    /// `function`.
    #[serde(rename = "type")]
    pub kind: String,
}

#[apply(object)]
pub struct AssistantUsage {
    pub model: String,
    #[serde(flatten)]
    pub usage: Usage,
    /// In milliseconds.
    pub duration: u64,
    pub finish_reason: Option<String>,
}

#[apply(object)]
pub struct ToolStart {
    pub tool_call_id: ToolCallId,
    pub call_id: CallId,
    pub tool_name: String,
    pub arguments: Value,
    /// The run that made the call. A direct call has none.
    pub originating_message_id: Option<MessageId>,
    pub deadline: Option<Timestamp>,
    /// The runtime has this tool itself.
    #[serde(default, skip_serializing_if = "is_false")]
    pub builtin: bool,
    pub mcp_server_name: Option<String>,
    /// With a sub-agent's call: the call of `task` that started the sub-agent.
    pub parent_call_id: Option<CallId>,
    pub parent_tool_call_id: Option<ToolCallId>,
}

impl ToolStart {
    /// A direct call.
    pub fn new(call_id: CallId, tool_call_id: ToolCallId, tool_name: String, arguments: Value) -> Self {
        Self {
            tool_call_id,
            call_id,
            tool_name,
            arguments,
            originating_message_id: None,
            deadline: None,
            builtin: false,
            mcp_server_name: None,
            parent_call_id: None,
            parent_tool_call_id: None,
        }
    }

    pub fn is_direct(&self) -> bool {
        self.originating_message_id.is_none() && self.parent_call_id.is_none()
    }
}

#[apply(object)]
pub struct PartialOutput {
    pub tool_call_id: ToolCallId,
    pub call_id: CallId,
    /// What has come since the last such event.
    pub partial_output: String,
}

#[apply(object)]
pub struct ToolComplete {
    pub tool_call_id: ToolCallId,
    pub call_id: CallId,
    pub success: bool,
    pub result: Option<ToolOutput>,
    pub error: Option<Fault>,
    /// What the model is told, where it differs from `result.content` or `error.message`.
    pub text_for_model: Option<String>,
    /// With a stopped command that had printed something: what the model is told if a hook has to see that, and cannot.
    pub text_without_output: Option<String>,
    pub tool_telemetry: Option<Map<String, Value>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub images: Vec<Image>,
    /// The model is not called again in this run.
    #[serde(default, skip_serializing_if = "is_false")]
    pub ends_run: bool,
}

impl ToolComplete {
    /// The result, or else why there is none.
    pub fn text(&self) -> &str {
        let output = self.result.as_ref().map(|result| result.content.as_str());
        output.or(self.error.as_ref().map(|fault| fault.message.as_str())).unwrap_or_default()
    }
}

#[apply(object)]
pub struct ToolOutput {
    pub content: String,
}

#[apply(object)]
pub struct PermissionRequested {
    pub request_id: RequestId,
    pub permission_request: PermissionRequest,
    pub call_id: CallId,
    pub originating_message_id: Option<MessageId>,
    pub deadline: Option<Timestamp>,
}

#[apply(object)]
pub struct PermissionCompleted {
    pub request_id: RequestId,
    pub result: Ruling,
    pub tool_call_id: ToolCallId,
    pub call_id: CallId,
    pub decided_by: Option<Actor>,
    /// What ended the request, if no answer did.
    pub stopped: Option<ErrorCode>,
    /// What the approver put in place of the arguments that were shown.
    pub edited_arguments: Option<Value>,
    /// The allow rules that hold in this session from here on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub session_rules: Vec<String>,
}

#[apply(object)]
pub struct ExternalToolRequested {
    pub request_id: RequestId,
    pub session_id: SessionId,
    pub tool_call_id: ToolCallId,
    pub call_id: CallId,
    pub tool_name: String,
    pub arguments: Value,
    pub working_directory: Option<String>,
    pub originating_message_id: Option<MessageId>,
    /// The one client that runs it. A deferred tool has none.
    pub host: Option<ClientId>,
    /// Above 1 only for a tool that is safe to repeat, after its host was lost.
    pub attempt: u32,
    pub deadline: Option<Timestamp>,
}

#[apply(object)]
pub struct ExternalToolCompleted {
    pub request_id: RequestId,
    pub call_id: CallId,
    pub decided_by: Option<Actor>,
    /// What ended the request, if no answer did. The host must then stop its handler.
    pub stopped: Option<ErrorCode>,
}

#[apply(object)]
pub struct Abort {
    /// `user_initiated`.
    pub reason: String,
}

#[apply(object)]
pub struct RunEnded {
    pub message_id: MessageId,
    pub outcome: Outcome,
    /// The `seq` of the run's last `assistant.message` that has text.
    pub final_text_seq: Option<u64>,
    pub error: Option<Fault>,
    pub refusal: Option<Refusal>,
    /// It ran in the session that this one is a fork of.
    #[serde(default, skip_serializing_if = "is_false")]
    pub inherited: bool,
}

impl RunEnded {
    pub fn new(message_id: MessageId, outcome: Outcome) -> Self {
        Self { message_id, outcome, final_text_seq: None, error: None, refusal: None, inherited: false }
    }
}

/// A run has started that goes on from a failed one.
#[apply(object)]
pub struct RunRetried {
    pub message_id: MessageId,
    pub failed_message_id: MessageId,
    pub idempotency_key: Option<String>,
}

/// A model call failed, and the turn will make another.
#[apply(object)]
pub struct RetryScheduled {
    /// With a sub-agent's turn: the call of `task` that started the sub-agent.
    pub call_id: Option<CallId>,
    pub error: Fault,
    #[serde(flatten)]
    pub next: NextTry,
}

/// A turn tries its own model and then each fallback, which makes one round, and waits between rounds.
#[apply(object)]
#[derive(Default)]
pub struct NextTry {
    /// Absent if it is made at once.
    pub at: Option<Timestamp>,
    /// Absent for the agent's own model.
    pub fallback_model: Option<String>,
    /// The number of that fallback, from 1.
    pub fallbacks: usize,
    /// How many rounds have failed.
    pub rounds: u32,
    /// The sum of the waits between them.
    pub waited_ms: u64,
    /// For the agent's own model and then each fallback: when it may be asked again, if it was last found busy.
    pub busy_until: Vec<Option<Timestamp>>,
    /// Why the agent's own model failed last.
    pub cause: Option<Fault>,
    /// How many tries count against a provider's `maxRetries`. The first tries of a round's models count as one.
    #[serde(default)]
    pub tries: u32,
}

/// A model's reply was of no use, and is not stored. It is billed all the same.
#[apply(object)]
pub struct ReplyDiscarded {
    pub model: Option<String>,
    pub usage: Option<Usage>,
}

/// A model keeps repeating the same calls with the same results, and is told so.
#[apply(object)]
pub struct LoopNoticed {
    /// With a sub-agent: the call of `task` that started it.
    pub call_id: Option<CallId>,
    pub notice: String,
}

/// The day is no longer the one that the model was last told.
#[apply(object)]
pub struct DateNoticed {
    /// Such as `2026-01-31`.
    pub date: String,
    pub notice: String,
}

/// The wall clock has jumped, or the machine has slept, during a run that has a budget of time or waits for its provider.
#[apply(object)]
pub struct ClockStepped {
    /// What the clock would show at this event if it had not.
    pub from: Timestamp,
}

/// The reply was empty, or did not fit the message's `responseFormat`, and the model is asked again.
#[apply(object)]
pub struct OutputRefused {
    pub reason: String,
    /// The reply had no text and no call, in a run without a `responseFormat`.
    #[serde(default, skip_serializing_if = "is_false")]
    pub is_empty: bool,
}

#[apply(object)]
pub struct Interrupted {
    pub by: Actor,
}

#[apply(object)]
pub struct CallRef {
    pub call_id: CallId,
}

/// A built-in tool or an MCP server has the call. It is never given the call again.
#[apply(object)]
pub struct CallLaunched {
    pub call_id: CallId,
    pub effect: Effect,
}

/// The runtime is carrying out the call of a seat's tool.
#[apply(object)]
pub struct BuiltinStarted {
    pub call_id: CallId,
}

#[apply(object)]
pub struct WaitStarted {
    pub call_id: CallId,
    pub until: Timestamp,
    /// With `read_bash`: the job that it waits on.
    pub job_id: Option<JobId>,
}

#[apply(object)]
pub struct CleanupEnded {
    pub call_id: CallId,
    pub tool_call_id: ToolCallId,
    pub tool_name: String,
    pub outcome: CleanupOutcome,
    /// What the host reported. The model never sees it.
    pub error: Option<String>,
}
