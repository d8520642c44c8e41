//! The answers that a person can give anywhere on the command line.

use serde_json::{Value, json};
use tenuto_client::Client;
use tenuto_protocol::methods::{AnswerRequest, Cancel};
use tenuto_protocol::{
    Actor, AnswerParams, Answered, CancelParams, Decision, DecisionKind, Error, FormAction, FormAnswer, OpenRequest,
    RequestKind, Result, ResultType, Timestamp, ToolResult,
};

use crate::terminal::escape;

pub enum Reply {
    Approve {
        arguments: Option<Value>,
    },
    ApproveForSession,
    /// Of a call: with a reason the model goes on, and without one the run ends. A question or a form takes no reason.
    Deny {
        reason: Option<String>,
    },
    /// A tool's result, a question's answer, or a form's fields in JSON.
    Text(String),
    Form(FormAnswer),
}

impl Reply {
    /// The refusal of `--on-ask deny`, after which the model goes on.
    pub fn for_nobody(request: &OpenRequest) -> Self {
        let is_call = matches!(request.kind, RequestKind::Permission | RequestKind::Tool);
        Self::Deny { reason: is_call.then(|| "Nobody is here to answer requests. Go on without this call.".into()) }
    }

    pub async fn give(self, client: &Client, request: &OpenRequest) -> Result<Answered> {
        let decision = |kind, feedback| json!(Decision { kind, feedback });
        let (answer, arguments) = match (self, request.kind) {
            (Self::Approve { arguments }, RequestKind::Permission) => {
                (decision(DecisionKind::ApproveOnce, None), arguments)
            }
            (Self::ApproveForSession, RequestKind::Permission) if request.session_rules.is_none() => {
                return Err(Error::invalid_params("No rule can allow that call in advance. Leave out --for-session."));
            }
            (Self::ApproveForSession, RequestKind::Permission) => {
                (decision(DecisionKind::ApproveForSession, None), None)
            }
            (Self::Deny { reason }, RequestKind::Permission) => (decision(DecisionKind::Reject, reason), None),
            (Self::Deny { reason }, RequestKind::Tool) if request.needs_person => (json!(withheld(reason)), None),
            (Self::Deny { reason: Some(_) }, RequestKind::Question | RequestKind::Form) => {
                return Err(Error::invalid_params("A question or a form takes no --reason. Leave it out, or answer."));
            }
            (Self::Deny { .. }, RequestKind::Question) => return cancel(client, request).await,
            (Self::Deny { .. }, RequestKind::Form) => {
                (json!(FormAnswer { action: FormAction::Decline, content: None }), None)
            }
            (Self::Text(text), RequestKind::Tool | RequestKind::Question) => (text.into(), None),
            (Self::Text(fields), RequestKind::Form) => (json!(filled_in(&fields)?), None),
            (Self::Form(answer), RequestKind::Form) => (json!(answer), None),
            _ => return Err(wrong_kind(request)),
        };
        let (session_id, request_id) = (request.session_id.clone(), request.request_id.clone());
        client.call::<AnswerRequest>(&AnswerParams { session_id, request_id, answer, arguments, by: None }).await
    }
}

/// A question may allow nothing but its choices, so the way to give no answer is to end its call.
async fn cancel(client: &Client, request: &OpenRequest) -> Result<Answered> {
    let (session_id, tool_call_id) = (Some(request.session_id.clone()), request.call_id.as_str().into());
    let result = client.call::<Cancel>(&CancelParams { session_id, tool_call_id }).await?;
    Ok(Answered { success: result.cancelled, ..Answered::default() })
}

fn filled_in(fields: &str) -> Result<FormAnswer> {
    let content = serde_json::from_str(fields).map_err(|cause| {
        Error::invalid_params(format!(r#"A form takes a JSON object, such as '{{"name": "Kim"}}' ({cause})."#))
    })?;
    Ok(FormAnswer { action: FormAction::Accept, content: Some(content) })
}

fn withheld(reason: Option<String>) -> ToolResult {
    let result_type = Some(if reason.is_some() { ResultType::Denied } else { ResultType::Rejected });
    let text = format!("The user gave no result for this call. {}", reason.unwrap_or_default());
    ToolResult { text_result_for_llm: text.trim_end().into(), result_type, ..ToolResult::default() }
}

/// What a request waits for, and the command that gives it.
pub fn wanted_by(request: &OpenRequest) -> (&'static str, String) {
    let id = &request.request_id;
    let (awaited, words) = match request.kind {
        RequestKind::Permission => ("approval", format!("approve {id}")),
        RequestKind::Tool => ("its result", format!("answer {id} RESULT")),
        RequestKind::Question => ("an answer", format!("answer {id} TEXT")),
        RequestKind::Form => ("a form's fields", format!("answer {id} JSON")),
    };
    (awaited, format!("tenuto requests {words}"))
}

fn wrong_kind(request: &OpenRequest) -> Error {
    let (awaited, command) = wanted_by(request);
    Error::invalid_params(match request.needs_person {
        true => format!("That request waits for {awaited}. Use `{command}`."),
        false => format!(
            "That call went to an application, and may have run. If that has gone, find out what happened, and use \
             `{command}`."
        ),
    })
}

pub fn too_late(by: Option<Actor>, at: Option<Timestamp>) -> Error {
    let by = by.and_then(|actor| actor.name).map(|name| format!(" by {}", escape::name(&name))).unwrap_or_default();
    let at = at.map(|at| format!(" at {at}")).unwrap_or_default();
    Error::invalid_params(format!("That request was already settled{by}{at}. This answer changed nothing."))
}
