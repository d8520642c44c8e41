//! `tenuto requests`.

use std::io::stdout;

use tenuto_client::Client;
use tenuto_protocol::methods::Watch;
use tenuto_protocol::{Error, OpenRequest, RequestKind, Result, SessionState, WatchKind, WatchParams, limits};

use crate::flags::RequestsCommand;
use crate::lookup;
use crate::reply::{Reply, too_late};
use crate::request_text::{details, earlier_call_warning, exact_call};
use crate::standing::{self, Standing};
use crate::terminal::{Style, age, escape, json_line, notes, print, table};

pub async fn run(client: &Client, command: RequestsCommand) -> Result<()> {
    let (id, reply) = match command {
        RequestsCommand::List { session, json } => return list(client, session, json).await,
        RequestsCommand::Approve { id, for_session: true, .. } => (id, Reply::ApproveForSession),
        RequestsCommand::Approve { id, arguments, .. } => (id, Reply::Approve { arguments }),
        RequestsCommand::Deny { id, reason } => (id, Reply::Deny { reason }),
        RequestsCommand::Answer { id, result } => (id, Reply::Text(result)),
    };
    let open = lookup::open_requests(client, None).await?;
    let Some(request) = lookup::only_match(&id, open, |request| request.request_id.as_str())? else {
        return Err(not_open(client, &id).await?);
    };
    let (verb, arguments) = match &reply {
        Reply::Approve { arguments } => ("Approved", arguments.as_ref()),
        Reply::ApproveForSession => ("Approved", None),
        Reply::Deny { .. } => ("Denied", None),
        Reply::Text(_) | Reply::Form(_) => ("Answered", None),
    };
    let mut receipt = format!("{verb} {}\n", exact_call(&request.tool_name, arguments.unwrap_or(&request.arguments)));
    for rule in request.session_rules.iter().flatten().filter(|_| matches!(reply, Reply::ApproveForSession)) {
        receipt += &format!("Allowed for this session: {}\n", escape::name(rule));
    }
    let state = standing::status(client, &request.session_id).await?.state;
    let answered = reply.give(client, &request).await?;
    if !answered.success {
        return Err(too_late(answered.decided_by, answered.decided_at));
    }
    print(receipt)?;
    let mut standing = Standing::read(client, &request.session_id).await?;
    // The answer may have loaded the session into this command's own runtime, which is about to end.
    if state == SessionState::Parked {
        standing.status.state = state;
    }
    let advice = standing.advice(client).await?;
    if !advice.is_empty() {
        notes::say(Style::Plain, &advice);
    }
    Ok(())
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
        let (id, details) = (lookup::short(request.request_id.as_str()), details(request));
        if !details.is_empty() {
            let lines: String = details.iter().map(|(style, line)| style.paint(line, &stdout()) + "\n").collect();
            print(format!("\n{id}:\n{lines}"))?;
        }
        if let Some(warning) = earlier_call_warning(request) {
            notes::say(Style::Yellow, &format!("{id}: {warning}"));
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
