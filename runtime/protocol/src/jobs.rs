//! Jobs: calls that go on after their turn has. Protocol v3 calls them tasks.

use crate::{CallId, JobId, SessionId, Timestamp, ToolCallId, apply, is_false};

#[apply(object)]
pub struct Job {
    pub id: JobId,
    /// The call that goes on. It gets its `tool.execution_complete` when the job ends.
    pub call_id: CallId,
    pub tool_call_id: ToolCallId,
    pub tool_name: String,
    pub kind: JobKind,
    /// A few words on what it does.
    pub description: String,
    pub state: JobState,
    /// It is a command that outlives the runtime.
    #[serde(default, skip_serializing_if = "is_false")]
    pub detached: bool,
    pub started_at: Timestamp,
    /// When its lifetime is over. A call that waits for an answer has none.
    pub ends_at: Option<Timestamp>,
    pub ended_at: Option<Timestamp>,
}

#[apply(words)]
pub enum JobKind {
    Command,
    Agent,
    /// A call that was waiting for an answer when a person's message came.
    Call,
}

#[apply(words)]
pub enum JobState {
    Running,
    Completed,
    Failed,
    Cancelled,
}

/// A call has become a job. It comes again if a job of the kind `call` turns out to be a command that goes on.
#[apply(object)]
pub struct JobStarted {
    pub job_id: JobId,
    pub call_id: CallId,
    pub kind: JobKind,
    pub description: String,
    /// What the model gets as the call's result, so that its turn can go on.
    pub text: String,
    /// How many bytes of the command's output that text covers.
    #[serde(default)]
    pub read_to: u64,
    #[serde(default, skip_serializing_if = "is_false")]
    pub detached: bool,
    pub ends_at: Option<Timestamp>,
}

/// A job's call has ended, and the same commit holds whatever the model is told of that.
#[apply(object)]
pub struct JobEnded {
    pub job_id: JobId,
    pub call_id: CallId,
    pub state: JobState,
}

/// The model has been given a job's output up to this byte.
#[apply(object)]
pub struct JobRead {
    pub job_id: JobId,
    pub read_to: u64,
}

#[apply(object)]
pub struct JobRemoved {
    pub job_id: JobId,
}

/// An agent reads this before its next turn. It wakes no session.
#[apply(object)]
pub struct AgentTold {
    /// With a sub-agent: the call of `task` that started it.
    pub call_id: Option<CallId>,
    /// The job whose end it tells of, if it does.
    pub job_id: Option<JobId>,
    pub text: String,
}

/// Names a job, or a command or sub-agent that its turn still waits for.
#[apply(object)]
pub struct TaskRef {
    pub session_id: SessionId,
    pub id: String,
}

#[apply(object)]
pub struct CancelTaskParams {
    pub session_id: SessionId,
    pub id: String,
    /// If false, the model hears of the job's end only with its next message. True if absent.
    pub wake: Option<bool>,
}

#[apply(object)]
pub struct TaskList {
    pub tasks: Vec<Task>,
}

/// A command or a sub-agent, as protocol v3 describes one.
#[apply(object)]
pub struct Task {
    /// The job's id, or the `callId` while it is not yet a job.
    pub id: String,
    pub tool_call_id: ToolCallId,
    pub description: String,
    pub status: JobState,
    pub started_at: Timestamp,
    pub completed_at: Option<Timestamp>,
    pub execution_mode: ExecutionMode,
    pub can_promote_to_background: bool,
    #[serde(rename = "type")]
    pub kind: TaskKind,
    /// With `shell`.
    pub command: Option<String>,
    pub attachment_mode: Option<AttachmentMode>,
    /// With `agent`.
    pub agent_type: Option<String>,
    pub prompt: Option<String>,
    /// The start of what it came to, once it has completed.
    pub result: Option<String>,
    pub error: Option<String>,
}

#[apply(words)]
pub enum TaskKind {
    Shell,
    Agent,
}

#[apply(words)]
pub enum ExecutionMode {
    Sync,
    Background,
}

#[apply(words)]
pub enum AttachmentMode {
    Attached,
    Detached,
}

#[apply(object)]
pub struct FoundTask {
    pub task: Option<Task>,
}

#[apply(object)]
pub struct Promoted {
    pub promoted: bool,
}

#[apply(object)]
pub struct FoundProgress {
    /// It is `null` if there is no such task.
    #[serialize_always]
    pub progress: Option<TaskProgress>,
}

#[apply(object)]
pub struct TaskProgress {
    #[serde(rename = "type")]
    pub kind: TaskKind,
    /// With `shell`: the end of its output, as a terminal would show it.
    pub recent_output: Option<String>,
    /// With `agent`: its calls that are under way.
    pub recent_activity: Option<Vec<ProgressLine>>,
}

#[apply(object)]
pub struct ProgressLine {
    pub message: String,
    pub timestamp: Timestamp,
}

#[apply(object)]
pub struct StartAgentParams {
    pub session_id: SessionId,
    pub agent_type: String,
    pub prompt: String,
    /// It stands in for a `description` that is absent.
    pub name: Option<String>,
    pub description: Option<String>,
    pub model: Option<String>,
}

#[apply(object)]
pub struct AgentStarted {
    /// The job's id.
    pub agent_id: JobId,
}

#[apply(object)]
pub struct TellTaskParams {
    pub session_id: SessionId,
    pub id: String,
    pub message: String,
}

#[apply(object)]
pub struct TaskTold {
    pub sent: bool,
    pub error: Option<String>,
}
