use std::borrow::Cow;

use serde_json::Value;

use crate::{
    Attached, Attachment, CallId, EventId, EventJson, Fault, Headers, MessageId, OpenRequest, ResponseFormat,
    SessionId, Stall, apply,
};

#[apply(object)]
pub struct SendParams {
    pub session_id: SessionId,
    #[serde(flatten)]
    pub message: Message,
    /// Sent with this run's model requests, and never stored.
    pub request_headers: Option<Headers>,
    pub attachments: Option<Vec<Attachment>>,
    #[schemars(skip)]
    pub required_tool: Option<Value>,
    #[schemars(skip)]
    pub prepend: Option<bool>,
    #[schemars(skip)]
    pub wait: Option<bool>,
}

#[apply(object)]
#[derive(Default)]
pub struct Message {
    pub prompt: String,
    /// Given to the model before the prompt, and left out of the transcript.
    pub context: Option<String>,
    pub mode: Option<SendMode>,
    /// Shown in place of the prompt.
    pub display_prompt: Option<String>,
    // To ignore this spelling would let a run change files that was meant only to plan.
    #[serde(alias = "agent_mode")]
    pub agent_mode: Option<AgentMode>,
    /// Absent or `user` for a person's message.
    pub source: Option<String>,
    /// A second send with the same key and prompt adds nothing, and returns the first one's id.
    pub idempotency_key: Option<String>,
    pub response_format: Option<Box<ResponseFormat>>,
    /// The commands and sub-agents that become jobs in its run end with that run, unless they are detached.
    pub ends_jobs: Option<bool>,
    /// Its run gets what the last run has left of the budget, and not a new one.
    pub shares_budget: Option<bool>,
    /// W3C Trace Context, which the run's spans continue. A faulty one is ignored.
    pub traceparent: Option<String>,
    pub tracestate: Option<String>,
    /// The runtime fills this in, from `attachments`.
    #[schemars(skip)]
    pub attached: Option<Box<Attached>>,
}

impl SendParams {
    pub fn new(session_id: SessionId, message: Message) -> Self {
        Self {
            session_id,
            message,
            request_headers: None,
            attachments: None,
            required_tool: None,
            prepend: None,
            wait: None,
        }
    }
}

impl Message {
    pub fn for_model(&self) -> Cow<'_, str> {
        match &self.context {
            Some(context) => format!("<context>\n{context}\n</context>\n\n{}", self.prompt).into(),
            None => self.prompt.as_str().into(),
        }
    }
}

#[apply(words)]
pub enum SendMode {
    /// Wait for the current run to end.
    Enqueue,
    /// Join the current run before its next model call.
    Immediate,
}

#[apply(words)]
pub enum AgentMode {
    Interactive,
    Plan,
    Autopilot,
    Shell,
}

#[apply(words)]
pub enum Delivery {
    Idle,
    Steering,
    Queued,
}

#[apply(object)]
pub struct Sent {
    pub message_id: MessageId,
    pub already_present: bool,
    /// How many messages the transcript had when this one was accepted.
    #[serde(default)]
    pub message_count_before: u64,
}

#[apply(object)]
pub struct RetryParams {
    pub session_id: SessionId,
    /// A second retry with the same key adds nothing, and returns the first one's id.
    pub idempotency_key: Option<String>,
}

#[apply(object)]
pub struct SentAndEnded {
    pub message_id: MessageId,
    pub aborted: bool,
    pub outcome: Outcome,
    /// The run's last `assistant.message`.
    pub response: Option<EventJson>,
    /// The `session.idle` that followed the run, if one was sent.
    pub completion_event_id: Option<EventId>,
}

/// How a run ended.
#[apply(words)]
pub enum Outcome {
    Completed,
    Failed,
    Aborted,
    Suspended,
    Discarded,
}

#[apply(object)]
pub struct RunWaitParams {
    pub session_id: SessionId,
    pub message_id: MessageId,
    /// No limit if absent.
    pub timeout_ms: Option<u64>,
    /// Wait on through stalls and requests that need a person, and never report `waiting`.
    pub until_ended: Option<bool>,
}

#[apply(object)]
pub struct RunReport {
    pub outcome: WaitOutcome,
    pub final_text: Option<String>,
    pub error: Option<Fault>,
    pub refusal: Option<Refusal>,
    /// What the run waits on, if it has not ended.
    pub requests: Vec<OpenRequest>,
    /// Present if the run needs no person and cannot go on.
    pub stall: Option<Stall>,
}

/// The call whose rejection ended a run. The run's outcome is `completed`, but its task is not done.
#[apply(object)]
pub struct Refusal {
    pub call_id: CallId,
    pub tool_name: String,
}

/// How a run ended, or why a wait returned before it did.
#[apply(words)]
pub enum WaitOutcome {
    Completed,
    Failed,
    Aborted,
    Suspended,
    Discarded,
    Waiting,
    Timeout,
}

impl From<Outcome> for WaitOutcome {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Completed => Self::Completed,
            Outcome::Failed => Self::Failed,
            Outcome::Aborted => Self::Aborted,
            Outcome::Suspended => Self::Suspended,
            Outcome::Discarded => Self::Discarded,
        }
    }
}

#[apply(object)]
pub struct QueueItems {
    pub items: Vec<QueueItem>,
    pub steering_messages: Vec<String>,
}

#[apply(object)]
pub struct QueueItem {
    pub id: MessageId,
    pub message_id: MessageId,
    /// `message`.
    pub kind: String,
    pub display_text: String,
    pub agent_mode: AgentMode,
}

#[apply(object)]
pub struct Removed {
    pub removed: bool,
}
