//! Approvals, questions and forms as AG-UI's interrupts, and `resume` as their answers.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tenuto_protocol::{
    AnswerParams, CallId, Error, ErrorCode, OpenRequest, RequestId, RequestKind, Result, Timestamp, escape, json,
};

use super::input::{Resume, ResumeStatus};
use super::message::{self, ChatMessage, Role};

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Interrupt {
    id: RequestId,
    reason: &'static str,
    message: String,
    tool_call_id: Option<CallId>,
    response_schema: Value,
    expires_at: Option<Timestamp>,
    metadata: Value,
}

/// To skip a misspelt `editedArgs` would approve the call as it was.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Approval {
    approved: bool,
    edited_args: Option<Value>,
    feedback: Option<String>,
    for_session: Option<bool>,
}

/// What a `resume` entry asks of its request.
pub enum Response {
    Answer(AnswerParams),
    /// A question cannot be refused, so its call is cancelled.
    Cancel(CallId),
}

/// A tool's result is no interrupt. A page gives it in a message.
pub fn is_interrupt(request: &OpenRequest) -> bool {
    request.kind != RequestKind::Tool
}

impl Interrupt {
    pub fn new(request: &OpenRequest) -> Self {
        let asked = &request.arguments;
        let text = |name: &str| asked[name].as_str().unwrap_or_default().to_owned();
        let (reason, message, response_schema) = match request.kind {
            RequestKind::Permission | RequestKind::Tool => {
                ("tool_call", ask_to_approve(request), approval_schema(request))
            }
            RequestKind::Question => ("input_required", text("question"), answer_schema(asked)),
            RequestKind::Form => ("input_required", text("message"), asked["requestedSchema"].clone()),
        };
        Self {
            id: request.request_id.clone(),
            reason,
            message,
            tool_call_id: if request.kind == RequestKind::Form { None } else { Some(request.call_id.clone()) },
            response_schema,
            expires_at: request.deadline,
            metadata: json!({ "tenuto": request }),
        }
    }
}

/// A page may show nothing but this text, so it has all that is being approved.
fn ask_to_approve(request: &OpenRequest) -> String {
    let call =
        |arguments: &Value| format!("{} {}", escape::name(&request.tool_name), escape::json(&arguments.to_string()));
    let mut message = format!("Allow {}?", call(&request.arguments));
    if request.detached {
        message += "\nIt is detached, so it runs on after the server has stopped.";
    }
    if let Some(earlier) = &request.earlier_call {
        message += &format!("\nAn earlier call was cut off, and may have taken effect: {}", call(&earlier.arguments));
    }
    message
}

fn approval_schema(request: &OpenRequest) -> Value {
    let mut properties = json!({
        "approved": { "type": "boolean" },
        "editedArgs": { "type": "object", "description": "With an approval: the call runs with these arguments." },
        "feedback": { "type": "string", "description": "With a refusal: the model is told this, and goes on." },
    });
    if let Some(rules) = &request.session_rules {
        let description = format!("With an approval: also allow {} in this thread.", escape::name(&rules.join(", ")));
        properties["forSession"] = json!({ "type": "boolean", "description": description });
    }
    json!({ "type": "object", "properties": properties, "required": ["approved"] })
}

fn answer_schema(question: &Value) -> Value {
    let mut answer = json!({ "type": "string" });
    if let Some(choices) = question.get("choices") {
        answer[if question["allowFreeform"] == true { "examples" } else { "enum" }] = choices.clone();
    }
    json!({ "type": "object", "properties": { "answer": answer }, "required": ["answer"] })
}

pub fn response(entry: &Resume, request: &OpenRequest) -> Result<Response> {
    let payload = &entry.payload;
    let misfit = |wanted: &str| {
        let id = &request.request_id;
        Error::invalid_params(format!("The `payload` for the interrupt {id} does not fit. Give {wanted}."))
    };
    let mut arguments = None;
    let answer = match (request.kind, entry.status) {
        (RequestKind::Permission, ResumeStatus::Cancelled) => json!({ "kind": "reject" }),
        (RequestKind::Permission, ResumeStatus::Resolved) => {
            let wanted =
                "an object with `approved`, true or false, and at most `editedArgs`, `feedback` and `forSession`";
            let approval: Approval =
                json::decode(payload).ok().filter(|_| payload.is_object()).ok_or_else(|| misfit(wanted))?;
            if !approval.approved {
                json!({ "kind": "reject", "feedback": approval.feedback })
            } else {
                arguments = approval.edited_args;
                json!({ "kind": if approval.for_session == Some(true) { "approve-for-session" } else { "approve-once" } })
            }
        }
        (RequestKind::Question, ResumeStatus::Cancelled) => return Ok(Response::Cancel(request.call_id.clone())),
        (RequestKind::Question, ResumeStatus::Resolved) => {
            let text = payload.as_str().or(payload["answer"].as_str());
            json!({ "answer": text.ok_or_else(|| misfit("an object with the text in `answer`"))? })
        }
        (RequestKind::Form, ResumeStatus::Cancelled) => json!({ "action": "cancel" }),
        (RequestKind::Form, ResumeStatus::Resolved) => {
            json!({ "action": "accept", "content": payload.as_object().ok_or_else(|| misfit("the form's fields"))? })
        }
        (RequestKind::Tool, _) => return Err(unknown(&request.request_id)),
    };
    Ok(Response::Answer(AnswerParams { arguments, ..answer_to(request, answer) }))
}

pub fn answer_to(request: &OpenRequest, answer: Value) -> AnswerParams {
    let (session_id, request_id) = (request.session_id.clone(), request.request_id.clone());
    AnswerParams { session_id, request_id, answer, arguments: None, by: None }
}

/// The open interrupts that the client may know of. A job or a timer can open one between two runs, and a client that
/// keeps the thread's replies and lacks the call has never been asked about it.
pub fn known_to_client<'a>(open: &'a [OpenRequest], given: &[ChatMessage]) -> Vec<&'a OpenRequest> {
    let keeps_replies = given.iter().any(|message| message.role == Role::Assistant);
    let missing = message::missing_calls(open, given);
    let is_known = |request: &OpenRequest| !keeps_replies || !missing.contains(&request.call_id);
    open.iter().filter(|request| is_interrupt(request) && is_known(request)).collect()
}

/// AG-UI allows no partial answer, and no new message while an interrupt is open. A request that opened after those that
/// are being answered may be news to the client, so that one is only raised again.
pub fn check_all_answered(known: &[&OpenRequest], resume: &[Resume], has_new_message: bool) -> Result<()> {
    let last_answered =
        known.iter().filter(|request| is_answered(request, resume)).map(|request| request.opened_at).max();
    let mut missing = Vec::new();
    for request in known.iter().filter(|request| !is_answered(request, resume)) {
        if Some(request.opened_at) <= last_answered || (has_new_message && resume.is_empty()) {
            missing.push(request.request_id.as_str());
        }
    }
    if missing.is_empty() {
        return Ok(());
    }
    let message = format!(
        "The thread has open interrupts that `resume` does not answer: {}. Answer them all. A run with no new message \
         gives them again.",
        missing.join(", ")
    );
    Err(Error::new(ErrorCode::SessionBusy, message))
}

/// Of two answers to one interrupt, nobody can tell which was meant.
pub fn check_each_answered_once(resume: &[Resume]) -> Result<()> {
    let mut answered = HashSet::new();
    match resume.iter().map(|entry| entry.interrupt_id.as_str()).find(|id| !answered.insert(*id)) {
        Some(id) => Err(Error::invalid_params(format!("`resume` answers `{id:.100}` twice. Give one answer."))),
        None => Ok(()),
    }
}

pub fn is_answered(request: &OpenRequest, resume: &[Resume]) -> bool {
    resume.iter().any(|entry| entry.interrupt_id == request.request_id)
}

pub fn unknown(id: &RequestId) -> Error {
    let id = id.as_str();
    Error::invalid_params(format!("The thread has no interrupt `{id:.100}`. Use an id that its last run gave."))
}

pub fn expired(id: &RequestId) -> Error {
    Error::invalid_params(format!("The interrupt {id} has expired, and was refused. Give it the status `cancelled`."))
}
