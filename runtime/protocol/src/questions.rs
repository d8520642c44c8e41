//! Questions to a person: the model's `ask_user`, and the forms of MCP servers and clients.

use serde_json::{Map, Value};

use crate::{Actor, CallId, ErrorCode, MessageId, RequestId, SessionId, Timestamp, ToolCallId, apply};

pub const ASK_USER: &str = "ask_user";
/// A form is a direct call by this name, so that stops, deadlines and the inbox treat it as any other.
pub const ELICITATION: &str = "elicitation";

#[apply(object)]
pub struct Question {
    pub question: String,
    pub choices: Option<Vec<String>>,
    /// An answer need not be one of the choices.
    pub allow_freeform: bool,
}

#[apply(object)]
pub struct QuestionParams {
    pub session_id: SessionId,
    #[serde(flatten)]
    pub question: Question,
}

#[apply(object)]
pub struct UserAnswer {
    pub answer: String,
    pub was_freeform: Option<bool>,
}

#[apply(object)]
pub struct UserInputRequested {
    pub request_id: RequestId,
    #[serde(flatten)]
    pub question: Question,
    pub tool_call_id: ToolCallId,
    pub call_id: CallId,
    pub originating_message_id: Option<MessageId>,
    pub deadline: Option<Timestamp>,
}

#[apply(object)]
pub struct UserInputCompleted {
    pub request_id: RequestId,
    pub answer: Option<String>,
    pub was_freeform: Option<bool>,
    pub decided_by: Option<Actor>,
    /// What ended the request, if no answer did.
    pub stopped: Option<ErrorCode>,
}

#[apply(object)]
pub struct Form {
    pub message: String,
    /// A JSON Schema for an object.
    pub requested_schema: Value,
    /// The MCP server that asks.
    pub elicitation_source: Option<String>,
}

#[apply(object)]
pub struct FormParams {
    pub session_id: SessionId,
    #[serde(flatten)]
    pub form: Form,
}

#[apply(object)]
pub struct FormAnswer {
    pub action: FormAction,
    pub content: Option<Map<String, Value>>,
}

#[apply(words)]
pub enum FormAction {
    Accept,
    Decline,
    Cancel,
}

#[apply(object)]
pub struct FormAnswerParams {
    pub session_id: SessionId,
    pub request_id: RequestId,
    pub result: FormAnswer,
}

#[apply(object)]
pub struct ElicitationRequested {
    pub request_id: RequestId,
    #[serde(flatten)]
    pub form: Form,
    pub call_id: CallId,
    /// The run that waits for the MCP server.
    pub originating_message_id: Option<MessageId>,
    pub deadline: Option<Timestamp>,
}

#[apply(object)]
pub struct ElicitationCompleted {
    pub request_id: RequestId,
    #[serde(flatten)]
    pub answer: FormAnswer,
    pub decided_by: Option<Actor>,
    /// What ended the request, if no answer did.
    pub stopped: Option<ErrorCode>,
}

#[apply(object)]
pub struct Capabilities {
    pub ui: UiCapabilities,
}

#[apply(object)]
pub struct UiCapabilities {
    /// Somebody can fill in a form.
    pub elicitation: bool,
}
