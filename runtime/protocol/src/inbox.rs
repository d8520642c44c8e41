use serde_json::Value;

use crate::events::{ExternalToolRequested, PermissionRequested};
use crate::{
    Actor, CallId, EarlierCall, Fault, MessageId, Outcome, Payload, RequestId, SessionId, Timestamp, ToolCallId, apply,
};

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
    /// No host is working on it: it is a permission, or the result of a deferred tool.
    pub needs_person: bool,
    pub earlier_call: Option<EarlierCall>,
}

#[apply(words)]
pub enum RequestKind {
    Permission,
    Tool,
}

impl OpenRequest {
    /// The request that an event opened, if it opened one.
    pub fn opened_by(session_id: &SessionId, opened_at: Timestamp, payload: Payload) -> Option<Self> {
        match payload {
            Payload::PermissionRequested(PermissionRequested {
                request_id,
                permission_request: asked,
                call_id,
                originating_message_id,
                deadline,
            }) => Some(Self {
                session_id: session_id.clone(),
                request_id,
                kind: RequestKind::Permission,
                call_id,
                tool_call_id: asked.tool_call_id,
                tool_name: asked.tool_name,
                arguments: asked.args,
                message_id: originating_message_id,
                opened_at,
                deadline,
                needs_person: true,
                earlier_call: asked.earlier_call,
            }),
            Payload::ExternalToolRequested(ExternalToolRequested {
                request_id,
                session_id,
                tool_call_id,
                tool_name,
                arguments,
                call_id,
                originating_message_id,
                host,
                deadline,
                ..
            }) => Some(Self {
                session_id,
                request_id,
                kind: RequestKind::Tool,
                call_id,
                tool_call_id,
                tool_name,
                arguments,
                message_id: originating_message_id,
                opened_at,
                deadline,
                needs_person: host.is_none(),
                earlier_call: None,
            }),
            _ => None,
        }
    }
}

#[apply(object)]
#[derive(Default)]
pub struct ListRequestsParams {
    pub session_id: Option<SessionId>,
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
pub struct AnswerParams {
    pub session_id: SessionId,
    pub request_id: RequestId,
    /// A `Decision` for a permission, or a `ToolAnswer` for a tool.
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
}

#[apply(words)]
pub enum WatchKind {
    RequestOpened,
    RequestSettled,
    RunEnded,
}
