use serde_json::{Value, json};

use crate::*;

/// A request that waits for an answer.
#[apply(object)]
pub struct OpenRequest {
    pub session_id: SessionId,
    pub request_id: RequestId,
    pub kind: RequestKind,
    pub call_id: CallId,
    pub tool_call_id: ToolCallId,
    pub tool_name: String,
    pub arguments: Value,
    /// The run that it holds up. A direct call has none.
    pub message_id: Option<MessageId>,
    pub opened_at: Timestamp,
    pub deadline: Option<Timestamp>,
    /// No host is working on it: it is a permission, a question, a form, or the result of a deferred tool.
    pub needs_person: bool,
    pub earlier_call: Option<EarlierCall>,
    /// What the call would change in a file, in the unified format.
    pub diff: Option<String>,
    /// The script that the call would run.
    pub command: Option<String>,
    /// The real path of the directory in which that script starts.
    pub cwd: Option<String>,
    /// That script is to run on after the runtime has gone.
    #[serde(default, skip_serializing_if = "is_false")]
    pub detached: bool,
    /// The allow rules that `approve-for-session` would add.
    pub session_rules: Option<Vec<String>>,
}

#[apply(words)]
pub enum RequestKind {
    Permission,
    Tool,
    Question,
    Form,
}

impl OpenRequest {
    /// The request that an event opened, if it opened one.
    pub fn opened_by(session_id: &SessionId, opened_at: Timestamp, payload: Payload) -> Option<Self> {
        let request_id = payload.opened_request()?.clone();
        let open = |kind, call_id, tool_call_id, tool_name, arguments, message_id, deadline| Self {
            session_id: session_id.clone(),
            request_id,
            kind,
            call_id,
            tool_call_id,
            tool_name,
            arguments,
            message_id,
            opened_at,
            deadline,
            needs_person: true,
            earlier_call: None,
            diff: None,
            command: None,
            cwd: None,
            detached: false,
            session_rules: None,
        };
        Some(match payload {
            Payload::PermissionRequested(it) => {
                let PermissionRequest { subject, tool_call_id, tool_name, args, .. } = it.permission_request;
                let run = it.originating_message_id;
                let request = Self {
                    earlier_call: it.permission_request.earlier_call,
                    session_rules: Some(it.permission_request.session_rules).filter(|rules| !rules.is_empty()),
                    ..open(RequestKind::Permission, it.call_id, tool_call_id, tool_name, args, run, it.deadline)
                };
                match subject {
                    Subject::Write { diff, .. } => Self { diff: Some(diff), ..request },
                    Subject::Shell { full_command_text, cwd, detached, .. } => {
                        Self { command: Some(full_command_text), cwd, detached, ..request }
                    }
                    Subject::CustomTool | Subject::Read { .. } | Subject::Url { .. } | Subject::Mcp { .. } => request,
                }
            }
            Payload::ExternalToolRequested(it) => {
                let (call, run) = (it.call_id, it.originating_message_id);
                let request =
                    open(RequestKind::Tool, call, it.tool_call_id, it.tool_name, it.arguments, run, it.deadline);
                Self { needs_person: it.host.is_none(), ..request }
            }
            Payload::UserInputRequested(it) => {
                let (asked, run) = (json!(it.question), it.originating_message_id);
                open(RequestKind::Question, it.call_id, it.tool_call_id, ASK_USER.into(), asked, run, it.deadline)
            }
            // It takes a decision, as any other permission does, so whatever can approve a call can approve a plan.
            Payload::ExitPlanModeRequested(it) => {
                let shown = json!({ "summary": it.review.summary, "plan": it.review.plan_content });
                let (tool, run) = (EXIT_PLAN_MODE.into(), it.originating_message_id);
                open(RequestKind::Permission, it.call_id, it.tool_call_id, tool, shown, run, it.deadline)
            }
            Payload::ElicitationRequested(it) => {
                let (id, run) = (it.call_id.as_str().into(), it.originating_message_id);
                open(RequestKind::Form, it.call_id, id, ELICITATION.into(), json!(it.form), run, it.deadline)
            }
            _ => return None,
        })
    }
}

/// How a request of any kind ended.
pub struct Settled<'a> {
    pub request: &'a RequestId,
    pub by: Option<&'a Actor>,
    pub stopped: Option<ErrorCode>,
}

impl Payload {
    pub fn opened_request(&self) -> Option<&RequestId> {
        match self {
            Self::PermissionRequested(it) => Some(&it.request_id),
            Self::ExternalToolRequested(it) => Some(&it.request_id),
            Self::UserInputRequested(it) => Some(&it.request_id),
            Self::ElicitationRequested(it) => Some(&it.request_id),
            Self::ExitPlanModeRequested(it) => Some(&it.request_id),
            _ => None,
        }
    }

    pub fn settlement(&self) -> Option<Settled<'_>> {
        let (request, by, stopped) = match self {
            Self::PermissionCompleted(it) => (&it.request_id, &it.decided_by, it.stopped),
            Self::ExternalToolCompleted(it) => (&it.request_id, &it.decided_by, it.stopped),
            Self::UserInputCompleted(it) => (&it.request_id, &it.decided_by, it.stopped),
            Self::ElicitationCompleted(it) => (&it.request_id, &it.decided_by, it.stopped),
            Self::ExitPlanModeCompleted(it) => (&it.request_id, &it.decided_by, it.stopped),
            _ => return None,
        };
        Some(Settled { request, by: by.as_ref(), stopped })
    }
}

#[apply(object)]
#[derive(Default)]
pub struct ListRequestsParams {
    pub session_id: Option<SessionId>,
    pub kind: Option<RequestKind>,
    /// Text that the session's title has, in any letter case, or its whole id.
    #[schemars(length(max = crate::limits::TITLE_CHARS))]
    pub search: Option<String>,
    #[schemars(range(min = 1, max = crate::limits::PAGE_ITEMS))]
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}

/// Open requests, oldest first.
#[apply(object)]
pub struct RequestPage {
    pub requests: Vec<OpenRequest>,
    /// Fetches the next page. Absent on the last.
    pub cursor: Option<String>,
}

#[apply(object)]
pub struct RequestCount {
    /// The open requests that no host is working on.
    pub need_person: u64,
}

#[apply(object)]
pub struct RequestRef {
    pub session_id: SessionId,
    pub request_id: RequestId,
}

#[apply(object)]
pub struct RequestSettlement {
    /// The event that settled the request: who decided and which way, or what `stopped` it. Absent until there is one.
    pub event: Option<EventJson>,
}

#[apply(object)]
pub struct AnswerParams {
    pub session_id: SessionId,
    pub request_id: RequestId,
    /// A `Decision`, a `ToolAnswer`, a question's `UserAnswer` or its text, a `FormAnswer`, or a `PlanAnswer`.
    pub answer: Value,
    /// With an approval: the call runs with these arguments in place of the ones shown.
    pub arguments: Option<Value>,
    /// The person who answers, for the record.
    pub by: Option<String>,
}

#[apply(object)]
#[derive(Default)]
pub struct Answered {
    pub success: bool,
    /// Why it changed nothing: `unknown_request`, `already_answered`, or the word that ended the call.
    pub reason: Option<String>,
    pub decided_by: Option<Actor>,
    pub decided_at: Option<Timestamp>,
    /// The answer is stored, but the run cannot go on.
    pub stall: Option<Stall>,
}

#[apply(object)]
#[derive(Default)]
pub struct WatchParams {
    /// Absent for the start of the feed, or `now` for its end.
    pub cursor: Option<String>,
    /// How long to wait while there is nothing new. 30 s if absent.
    pub wait_ms: Option<u64>,
    pub limit: Option<usize>,
}

#[apply(object)]
pub struct WatchPage {
    pub entries: Vec<WatchEntry>,
    pub cursor: String,
}

#[apply(object)]
pub struct WatchEntry {
    pub kind: WatchKind,
    /// Resumes the feed just after this entry.
    pub cursor: String,
    pub session_id: SessionId,
    pub timestamp: Timestamp,
    pub request_id: Option<RequestId>,
    /// With `request_opened`.
    pub request: Option<OpenRequest>,
    /// With `request_settled`, unless the runtime settled it.
    pub decided_by: Option<Actor>,
    pub message_id: Option<MessageId>,
    /// With `run_ended`, as are `finalText` and `error`.
    pub outcome: Option<Outcome>,
    pub final_text: Option<String>,
    pub error: Option<Fault>,
    /// With `run_stalled`.
    pub stall: Option<Stall>,
}

#[apply(words)]
pub enum WatchKind {
    RequestOpened,
    RequestSettled,
    RunEnded,
    RunStalled,
}
