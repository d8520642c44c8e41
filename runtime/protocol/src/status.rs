use serde_json::Value;

use crate::{
    Actor, CallId, Envelope, Fault, Job, MessageId, Outcome, RequestId, Timer, Timestamp, ToolCallId, Usage, apply,
};

#[apply(object)]
pub struct Status {
    pub state: SessionState,
    pub waiting_on: Vec<Wait>,
    /// The messages that were accepted and have not yet reached the model, in order.
    pub queued: Vec<MessageId>,
    /// The message whose run is under way.
    pub message_id: Option<MessageId>,
    /// An interrupt's marker is set.
    pub interrupted: bool,
    /// The reply that is being streamed.
    pub partial: Option<PartialText>,
    /// The jobs that have not ended, oldest first.
    #[serde(default)]
    pub jobs: Vec<Job>,
    #[serde(default)]
    pub timers: Vec<Timer>,
    /// The last stored event that this status takes into account.
    pub seq: u64,
}

#[apply(words)]
pub enum SessionState {
    Idle,
    /// The model, a host or a built-in tool is at work.
    Running,
    /// Nothing will happen until a request is answered or a host attaches.
    Waiting,
    /// No runtime has the session loaded.
    Parked,
}

/// One thing that a session waits on.
#[apply(object)]
pub struct Wait {
    pub kind: WaitKind,
    pub request_id: Option<RequestId>,
    pub call_id: Option<CallId>,
    pub tool_call_id: Option<ToolCallId>,
    pub tool_name: Option<String>,
    /// With `tool`: the client that got the call has gone.
    pub host_lost: Option<bool>,
    pub deadline: Option<Timestamp>,
}

#[apply(words)]
pub enum WaitKind {
    /// A model call. With a `deadline`, the provider was busy, and the call is made again at that time.
    Model,
    /// The next model call, which a resume will start.
    Resume,
    /// The session was held with a provider of its own, and no client has brought it.
    Provider,
    Permission,
    /// A client that offers the call's tool.
    Host,
    Tool,
    Cleanup,
    Compaction,
    Handoff,
    Question,
    Hook,
    Subagent,
    /// The workspace's files, or the MCP server that `toolName` names.
    Setup,
}

#[apply(object)]
pub struct Activity {
    pub has_active_work: bool,
    pub abortable: bool,
}

#[apply(object)]
pub struct PartialText {
    pub message_id: MessageId,
    pub text: String,
}

#[apply(object)]
#[derive(Default)]
pub struct Transcript {
    pub messages: Vec<TranscriptMessage>,
    pub calls: Vec<TranscriptCall>,
    pub usage: Usage,
    /// The last text from the model that was not empty.
    pub final_assistant_text: String,
    /// The last stored event that this transcript takes into account.
    pub seq: u64,
}

#[apply(object)]
pub struct TranscriptMessage {
    pub message_id: MessageId,
    pub role: Role,
    pub text: String,
    pub timestamp: Timestamp,
    /// A user's message that has this is from another seat, a job or a timer, and not from a person.
    pub mail: Option<Envelope>,
    pub reasoning: Option<String>,
    pub model: Option<String>,
    pub usage: Option<Usage>,
    /// The calls that an assistant's message asked for.
    pub call_ids: Vec<CallId>,
    /// How the run of a user's message ended.
    pub outcome: Option<Outcome>,
    pub error: Option<Fault>,
}

#[apply(words)]
pub enum Role {
    User,
    Assistant,
}

#[apply(object)]
pub struct TranscriptCall {
    pub call_id: CallId,
    pub tool_call_id: ToolCallId,
    pub tool_name: String,
    pub arguments: Value,
    /// What an approver put in their place.
    pub edited_arguments: Option<Value>,
    /// Who answered its permission request.
    pub decided_by: Option<Actor>,
    pub direct: bool,
    /// With a sub-agent's call: the call of `task` that started the sub-agent.
    pub parent_call_id: Option<CallId>,
    /// An open call has neither `result` nor `error`.
    pub result: Option<String>,
    pub error: Option<Fault>,
}
