//! `tenuto run`.

use std::io::{IsTerminal, stderr};

use serde_json::Value;
use tenuto_protocol::{Message, Result, SessionId, WaitOutcome};
use tenuto_server::Sources;
use tokio::time::sleep;

use super::aftermath::Aftermath;
use super::conversation::Conversation;
use super::follow::LAST_OUTPUT;
use super::output::Output;
use super::report::{Exit, Report};
use super::{prompt, verify};
use crate::flags::RunFlags;
use crate::lookup;
use crate::terminal::signals::Signals;
use crate::terminal::{Style, cannot_write, notes};

pub async fn run(flags: RunFlags, sources: &Sources) -> Result<Exit> {
    let (mut signals, mut output, is_json) = (Signals::catch()?, Output::new(flags.json), flags.json);
    let has_schema = flags.schema.is_some();
    let attempt = attempt(flags, sources, &mut output, &mut signals).await;
    let (mut report, session, aftermath) =
        attempt.unwrap_or_else(|error| (Report::failed(error), None, Aftermath::default()));
    if has_schema && report.outcome != WaitOutcome::Completed {
        report.output = Value::Null;
    }
    report.explain();
    if let Some(id) = session.as_ref().filter(|_| report.exit == Exit::Success && !is_json && stderr().is_terminal()) {
        notes::say(Style::Dim, &format!("Session {}", lookup::short(id.as_str())));
    }

    let summary = report.summary(session.as_ref(), aftermath);
    let printing = async {
        if let Some(line) = report.value_line() {
            output.message(&line).await;
        }
        output.json(&summary).await;
    };
    let was_signalled = matches!(report.exit, Exit::Interrupted | Exit::Terminated);
    tokio::select! {
        biased;
        () = printing => {}
        signal = signals.next() => return Ok(signal.into()),
        () = sleep(LAST_OUTPUT), if was_signalled => {}
    }
    match output.failure().filter(|_| report.exit == Exit::Success) {
        Some(closed) if closed.kind() == std::io::ErrorKind::BrokenPipe => Ok(Exit::StdoutClosed),
        Some(cause) => Err(cannot_write(cause)),
        None => Ok(report.exit),
    }
}

async fn attempt(
    flags: RunFlags,
    sources: &Sources,
    output: &mut Output,
    signals: &mut Signals,
) -> Result<(Report, Option<SessionId>, Aftermath)> {
    let format = flags.schema.as_deref().map(prompt::response_format).transpose()?;
    let prompt = tokio::select! {
        prompt = prompt::read(&flags) => prompt?,
        signal = signals.next() => {
            return Ok((Report { outcome: WaitOutcome::Aborted, exit: signal.into(), ..Report::unfinished() }, None, Aftermath::default()));
        }
    };
    let mut conversation = Conversation::open(flags.agent, sources).await?;
    conversation.format = format;
    conversation.ends_jobs = true;
    let message = prompt.map(|prompt| Message { prompt, ..Message::default() });
    let mut report = conversation.take_turn(message, output, signals).await;
    if let Some(command) = &flags.verify {
        report = verify::until_it_passes(command, report, &mut conversation, output, signals).await;
    }
    let mut aftermath = Aftermath::default();
    if let Some(id) = conversation.id.as_ref().filter(|_| report.first_event.is_some()) {
        let was_signalled = matches!(report.exit, Exit::Interrupted | Exit::Terminated);
        tokio::select! {
            surveyed = Aftermath::survey(conversation.client(), id, &report) => match surveyed {
                Ok(surveyed) => aftermath = surveyed,
                Err(error) if report.error.is_none() => notes::error(&error),
                Err(_) => {}
            },
            () = sleep(LAST_OUTPUT), if was_signalled => {}
            _ = signals.next() => {}
        }
    }
    conversation.close().await;
    Ok((report, conversation.id, aftermath))
}
