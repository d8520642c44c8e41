//! `tenuto sessions`.

use std::collections::HashMap;
use std::io::stdout;

use serde_json::json;
use tenuto_client::Client;
use tenuto_protocol::methods::{Delete, GetThread, GetTranscript, Park, ReadLog};
use tenuto_protocol::{
    Envelope, Error, ErrorCode, Outcome, Result, Role, SessionId, SessionRef, Thread, Transcript, TranscriptCall,
    TranscriptMessage, limits,
};

use crate::flags::SessionsCommand;
use crate::request_text::exact_call;
use crate::standing::{Standing, stored_events};
use crate::terminal::{Style, age, escape, json_line, print, print_list, table, tty, word};
use crate::{jobs, lookup, seats, timers};

const TITLE_LENGTH: usize = 60;
/// Its owner, or a server, may load a session again between the park and the deletion.
const TRIES_TO_DELETE: usize = 3;

pub async fn run(client: &Client, command: SessionsCommand) -> Result<()> {
    match command {
        SessionsCommand::List { json } => list(client, json).await,
        SessionsCommand::Show { id, json } => show(client, lookup::session(client, &id).await?, json).await,
        SessionsCommand::Export { id } => export(client, &lookup::session(client, &id).await?).await,
        SessionsCommand::Delete { ids } => {
            let mut sessions = Vec::new();
            for id in &ids {
                let session = lookup::session(client, id).await?;
                sessions.extend((!sessions.contains(&session)).then_some(session));
            }
            for session_id in sessions {
                delete(client, SessionRef { session_id }).await?;
            }
            Ok(())
        }
    }
}

async fn list(client: &Client, as_json: bool) -> Result<()> {
    let threads = lookup::threads(client).await?;
    print_list(&threads, as_json, "There are no sessions. Start one with `tenuto run` or `tenuto chat`.", as_table)
}

fn as_table(threads: &[Thread]) -> String {
    let row = |thread: &Thread| {
        let title = escape::brief(&thread.title, TITLE_LENGTH);
        [lookup::short(thread.id.as_str()), word(&thread.state), age(thread.updated_at), title]
    };
    table(["ID", "STATE", "UPDATED", "TITLE"], threads.iter().map(row))
}

async fn show(client: &Client, session_id: SessionId, as_json: bool) -> Result<()> {
    let session = SessionRef { session_id };
    let detail = client.call::<GetThread>(&session).await?;
    let transcript = client.call::<GetTranscript>(&session).await?;
    if as_json {
        let mut whole = json!(detail);
        whole["transcript"] = json!(transcript);
        return print(json_line(&whole));
    }
    let advice = Standing::read(client, &session.session_id).await?.advice(client).await?;
    let mut parts = vec![heading(&detail.thread, &transcript)];
    let calls: HashMap<_, _> = transcript.calls.iter().map(|call| (&call.call_id, call)).collect();
    let mut delegated = HashMap::<_, String>::new();
    for (task, call) in transcript.calls.iter().filter_map(|call| call.parent_call_id.as_ref().zip(Some(call))) {
        let lines = call_text(call, "");
        delegated.entry(task).or_default().extend(lines.lines().map(|line| format!("sub-agent | {line}\n")));
    }
    let call_text = |call: &TranscriptCall| call_text(call, delegated.get(&call.call_id).map_or("", String::as_str));
    for message in &transcript.messages {
        let calls = message.call_ids.iter().filter_map(|id| calls.get(id));
        parts.push(message_text(message) + &calls.map(|call| call_text(call)).collect::<String>());
    }
    let direct: String = transcript.calls.iter().filter(|call| call.direct).map(call_text).collect();
    parts.extend((!direct.is_empty()).then(|| Style::Bold.paint("direct calls", &stdout()) + "\n" + &direct));
    if !detail.status.jobs.is_empty() {
        parts.push(jobs::as_table(&detail.status.jobs));
    }
    if !detail.status.timers.is_empty() {
        parts.push(timers::as_table(&detail.status.timers));
    }
    parts.extend((!advice.is_empty()).then(|| Style::Yellow.paint(&escape::prose(&advice), &stdout()) + "\n"));
    print(parts.join("\n"))
}

fn heading(thread: &Thread, transcript: &Transcript) -> String {
    let tokens = transcript.usage.input_tokens.zip(transcript.usage.output_tokens);
    let facts = [
        ("Session", Some(escape::name(thread.id.as_str()))),
        ("Title", Some(escape::brief(&thread.title, limits::TITLE_CHARS))),
        ("State", Some(word(&thread.state))),
        ("Started", Some(thread.created_at.to_string())),
        ("Directory", thread.directory.as_deref().map(escape::name)),
        ("Tokens", tokens.map(|(input, output)| format!("{input} in, {output} out"))),
    ];
    facts.into_iter().filter_map(|(name, value)| Some(format!("{name:10} {}\n", value?))).collect()
}

/// The text is indented, so that none of it can pass for a heading or a call.
fn message_text(message: &TranscriptMessage) -> String {
    let style = if message.role == Role::User { Style::Bold } else { Style::Dim };
    let author = match &message.mail {
        Some(Envelope { job_id: Some(job), .. }) => format!("notice of {job}"),
        Some(Envelope { timer_id: Some(timer), .. }) => format!("timer {timer}"),
        Some(mail) => format!("mail from {}", seats::sender(mail)),
        None => word(&message.role),
    };
    let mut text = style.paint(&author, &stdout()) + "\n" + &indented(&message.text);
    if let Some(outcome) = message.outcome.filter(|outcome| *outcome != Outcome::Completed) {
        let cause = message.error.as_ref().map(|fault| indented(&fault.message)).unwrap_or_default();
        text += &format!("{}\n{cause}", Style::Red.paint(&format!("run {}", word(&outcome)), &stdout()));
    }
    text
}

fn call_text(call: &TranscriptCall, subagents_calls: &str) -> String {
    let mut text = format!("call {}\n", exact_call(&call.tool_name, &call.arguments));
    if let Some(edited) = &call.edited_arguments {
        text += &format!("edited to {}\n", exact_call(&call.tool_name, edited));
    }
    if let Some(name) = call.decided_by.as_ref().and_then(|actor| actor.name.as_deref()) {
        text += &format!("decided by {}\n", escape::name(name));
    }
    text += subagents_calls;
    text + &match (&call.result, &call.error) {
        (_, Some(fault)) => indented(&format!("{}: {}", fault.code, fault.message)),
        (Some(result), None) => indented(result),
        (None, None) => "still open\n".into(),
    }
}

fn indented(text: &str) -> String {
    escape::prose(text).lines().map(|line| if line.is_empty() { "\n".into() } else { format!("  {line}\n") }).collect()
}

async fn export(client: &Client, id: &SessionId) -> Result<()> {
    let mut params = stored_events(id, limits::PAGE_ITEMS);
    loop {
        let page = client.call::<ReadLog>(&params).await?;
        print(page.events.iter().map(json_line).collect::<String>())?;
        if !page.has_more || tty::has_stdout_lost_its_reader() {
            return Ok(());
        }
        params.cursor = Some(page.cursor);
    }
}

async fn delete(client: &Client, session: SessionRef) -> Result<()> {
    let mut deleted = client.call::<Delete>(&session).await;
    for _ in 0..TRIES_TO_DELETE {
        if deleted.as_ref().is_err_and(|refusal| refusal.code == ErrorCode::SessionInUse) {
            client.call::<Park>(&session).await?;
            deleted = client.call::<Delete>(&session).await;
        }
    }
    match deleted?.error {
        Some(absent) => Err(Error::new(ErrorCode::SessionNotFound, absent)),
        None => print(format!("Deleted {}\n", escape::name(session.session_id.as_str()))),
    }
}
