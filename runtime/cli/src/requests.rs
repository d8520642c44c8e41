//! `tenuto requests`, and the answers that a person can give anywhere on the command line.

use serde_json::{Value, json};
use tenuto_client::Client;
use tenuto_protocol::methods::{AnswerRequest, Watch};
use tenuto_protocol::{
    Actor, AnswerParams, Answered, Decision, DecisionKind, Error, OpenRequest, RequestKind, Result, ResultType,
    Timestamp, ToolResult, WatchKind, WatchParams, limits,
};

use crate::flags::RequestsCommand;
use crate::lookup;
use crate::standing::{Standing, earlier_call_warning, exact_call};
use crate::terminal::{Style, age, escape, json_line, notes, print, table};

pub enum Reply {
    Approve {
        arguments: Option<Value>,
    },
    /// With a reason the model goes on, and without one the run ends.
    Deny {
        reason: Option<String>,
    },
    Result(String),
}

pub async fn run(client: &Client, command: RequestsCommand) -> Result<()> {
    let (id, reply) = match command {
        RequestsCommand::List { session, json } => return list(client, session, json).await,
        RequestsCommand::Approve { id, arguments } => (id, Reply::Approve { arguments }),
        RequestsCommand::Deny { id, reason } => (id, Reply::Deny { reason }),
        RequestsCommand::Answer { id, result } => (id, Reply::Result(result)),
    };
    let open = lookup::open_requests(client, None).await?;
    let Some(request) = lookup::only_match(&id, open, |request| request.request_id.as_str())? else {
        return Err(not_open(client, &id).await?);
    };
    let (verb, arguments) = match &reply {
        Reply::Approve { arguments } => ("Approved", arguments.as_ref()),
        Reply::Deny { .. } => ("Denied", None),
        Reply::Result(_) => ("Answered", None),
    };
    let receipt = format!("{verb} {}\n", exact_call(&request.tool_name, arguments.unwrap_or(&request.arguments)));
    let answered = reply.give(client, &request).await?;
    if !answered.success {
        return Err(too_late(answered.decided_by, answered.decided_at));
    }
    print(receipt)?;
    let advice = Standing::read(client, &request.session_id).await?.advice(client).await?;
    if !advice.is_empty() {
        notes::say(Style::Plain, &advice);
    }
    Ok(())
}

impl Reply {
    pub async fn give(self, client: &Client, request: &OpenRequest) -> Result<Answered> {
        let (answer, arguments) = match (self, request.kind) {
            (Self::Approve { arguments }, RequestKind::Permission) => {
                (json!(Decision { kind: DecisionKind::ApproveOnce, feedback: None }), arguments)
            }
            (Self::Deny { reason }, RequestKind::Permission) => {
                (json!(Decision { kind: DecisionKind::Reject, feedback: reason }), None)
            }
            (Self::Deny { reason }, RequestKind::Tool) if request.needs_person => (json!(withheld(reason)), None),
            (Self::Result(text), RequestKind::Tool) => (text.into(), None),
            (_, kind) => return Err(wrong_kind(request, kind)),
        };
        let (session_id, request_id) = (request.session_id.clone(), request.request_id.clone());
        client.call::<AnswerRequest>(&AnswerParams { session_id, request_id, answer, arguments, by: None }).await
    }
}

fn withheld(reason: Option<String>) -> ToolResult {
    let result_type = Some(if reason.is_some() { ResultType::Denied } else { ResultType::Rejected });
    let text = format!("The user gave no result for this call. {}", reason.unwrap_or_default());
    ToolResult { text_result_for_llm: text.trim_end().into(), result_type, ..ToolResult::default() }
}

fn wrong_kind(request: &OpenRequest, kind: RequestKind) -> Error {
    let id = &request.request_id;
    Error::invalid_params(match kind {
        RequestKind::Permission => format!("That request waits for approval. Use `tenuto requests approve {id}`."),
        RequestKind::Tool if request.needs_person => {
            format!("That request waits for a result. Use `tenuto requests answer {id} RESULT`.")
        }
        _ => format!(
            "That call went to an application, and may have run. If that has gone, find out what happened, and use \
             `tenuto requests answer {id} RESULT`."
        ),
    })
}

async fn list(client: &Client, session: Option<String>, as_json: bool) -> Result<()> {
    let session = match session {
        Some(given) => Some(lookup::session(client, &given).await?),
        None => None,
    };
    let requests = lookup::open_requests(client, session).await?;
    if as_json {
        return print(requests.iter().map(json_line).collect::<String>());
    }
    if requests.is_empty() {
        notes::say(Style::Dim, "No request is open.");
        return Ok(());
    }
    print(table(["ID", "SESSION", "WAITS FOR", "OPENED", "CALL"], requests.iter().map(row)))?;
    for request in &requests {
        if let Some(warning) = earlier_call_warning(request) {
            notes::say(Style::Yellow, &format!("{}: {warning}", lookup::short(request.request_id.as_str())));
        }
    }
    Ok(())
}

fn row(request: &OpenRequest) -> [String; 5] {
    let awaited = match request.kind {
        RequestKind::Permission => "approval",
        RequestKind::Tool if request.needs_person => "result",
        RequestKind::Tool => "host",
        RequestKind::Question | RequestKind::Form => "answer",
    };
    let [id, session] = [request.request_id.as_str(), request.session_id.as_str()].map(lookup::short);
    [id, session, awaited.into(), age(request.opened_at), exact_call(&request.tool_name, &request.arguments)]
}

/// Only the feed can say, from an id alone, who settled a request.
async fn not_open(client: &Client, given: &str) -> Result<Error> {
    let mut params = WatchParams { cursor: None, wait_ms: Some(0), limit: Some(limits::PAGE_ITEMS) };
    loop {
        let page = client.call::<Watch>(&params).await?;
        if page.entries.is_empty() {
            return Ok(Error::invalid_params(format!("There is no request `{given}`. See `tenuto requests list`.")));
        }
        let mut settled = page.entries.into_iter().filter(|entry| entry.kind == WatchKind::RequestSettled);
        if let Some(entry) =
            settled.find(|it| it.request_id.as_ref().is_some_and(|id| lookup::names(given, id.as_str())))
        {
            return Ok(too_late(entry.decided_by, Some(entry.timestamp)));
        }
        params.cursor = Some(page.cursor);
    }
}

pub fn too_late(by: Option<Actor>, at: Option<Timestamp>) -> Error {
    let by = by.and_then(|actor| actor.name).map(|name| format!(" by {}", escape::name(&name))).unwrap_or_default();
    let at = at.map(|at| format!(" at {at}")).unwrap_or_default();
    Error::invalid_params(format!("That request was already settled{by}{at}. This answer changed nothing."))
}
