//! A session's mode, its plan, the review of that plan, and the model's to-do list.

use crate::{Actor, CallId, ErrorCode, MessageId, RequestId, SessionId, Timestamp, ToolCallId, apply};

pub const EXIT_PLAN_MODE: &str = "exit_plan_mode";
pub const UPDATE_TODOS: &str = "update_todos";

#[apply(words)]
#[derive(Default)]
pub enum SessionMode {
    #[default]
    Interactive,
    /// The agent can change nothing until a person approves its plan.
    Plan,
    /// The agent asks no questions. Its calls need the same approvals as ever.
    Autopilot,
}

#[apply(object)]
pub struct SetModeParams {
    pub session_id: SessionId,
    pub mode: SessionMode,
}

#[apply(object)]
pub struct ModeSet {
    /// `applied`.
    pub status: String,
    /// Always false, since a mode has no model of its own.
    pub model_changed: bool,
}

#[apply(object)]
pub struct ModeChanged {
    pub previous_mode: SessionMode,
    pub new_mode: SessionMode,
}

/// A plan is kept in the log, so its `path` is always null.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
pub struct StoredPlan {
    pub exists: bool,
    pub content: Option<String>,
    pub path: Option<String>,
}

#[apply(object)]
pub struct UpdatePlanParams {
    pub session_id: SessionId,
    /// In Markdown.
    pub content: String,
}

#[apply(object)]
pub struct PlanChanged {
    pub operation: PlanOperation,
    /// Absent once the plan is deleted.
    pub content: Option<String>,
    /// The call in which the model wrote it. Absent if a client did.
    pub call_id: Option<CallId>,
}

#[apply(words)]
pub enum PlanOperation {
    Create,
    Update,
    Delete,
}

/// What a person is asked to approve.
#[apply(object)]
pub struct PlanReview {
    pub summary: String,
    pub plan_content: String,
    pub actions: Vec<PlanAction>,
    pub recommended_action: PlanAction,
}

/// What follows the approval of a plan.
#[apply(words)]
pub enum PlanAction {
    /// Plan mode ends, and so does the run.
    ExitOnly,
    Interactive,
    Autopilot,
    /// It is never offered, and is taken as `autopilot`.
    AutopilotFleet,
}

#[apply(object)]
pub struct PlanReviewParams {
    pub session_id: SessionId,
    #[serde(flatten)]
    pub review: PlanReview,
}

#[apply(object)]
#[derive(Default)]
pub struct PlanAnswer {
    pub approved: bool,
    /// `interactive` if absent.
    pub selected_action: Option<PlanAction>,
    /// What the model is told. A refusal without it ends the run.
    pub feedback: Option<String>,
}

#[apply(object)]
pub struct PlanAnswerParams {
    pub session_id: SessionId,
    pub request_id: RequestId,
    pub response: PlanAnswer,
}

#[apply(object)]
pub struct ExitPlanModeRequested {
    pub request_id: RequestId,
    #[serde(flatten)]
    pub review: PlanReview,
    pub tool_call_id: ToolCallId,
    pub call_id: CallId,
    pub originating_message_id: Option<MessageId>,
    pub deadline: Option<Timestamp>,
}

#[apply(object)]
pub struct ExitPlanModeCompleted {
    pub request_id: RequestId,
    #[serde(flatten)]
    pub answer: PlanAnswer,
    pub decided_by: Option<Actor>,
    /// What ended the request, if no answer did.
    pub stopped: Option<ErrorCode>,
}

#[apply(object)]
pub struct Todo {
    /// Its position in the list, from 1.
    pub id: String,
    pub title: String,
    pub status: TodoStatus,
}

#[apply(words)]
pub enum TodoStatus {
    Pending,
    InProgress,
    Done,
    Blocked,
}

/// The model's to-do list is now this.
#[apply(object)]
pub struct TodosUpdated {
    pub todos: Vec<Todo>,
}

#[apply(object)]
pub struct TodoRows {
    pub rows: Vec<Todo>,
    /// Always empty, since the list's order says what comes first.
    pub dependencies: Vec<String>,
}
