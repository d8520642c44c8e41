//! `tenuto run --verify`: a run counts as completed only once a command passes.
//!
//! The command runs what the model has written, so it is a direct call of the session, in the session's sandbox.

use serde_json::json;
use tenuto_client::{Client, Events};
use tenuto_protocol::methods::{AnswerRequest, Cancel, Execute};
use tenuto_protocol::{
    AnswerParams, CancelParams, Decision, DecisionKind, Error, ErrorCode, ExecuteParams, Message, Outcome, Payload,
    Result, SessionId,
};

use super::aftermath::stop_job;
use super::conversation::Conversation;
use super::output::Output;
use super::progress::Progress;
use super::report::{Exit, Report};
use crate::standing::{Standing, unreadable};
use crate::terminal::signals::Signals;
use crate::terminal::{Style, notes};

/// Without a budget, a model that cannot mend the fault would go on for ever.
const MOST_CHECKS: usize = 10;
const CALL: &str = "tenuto-verify";

/// Takes the report of a run, and gives that of all the runs that it took to pass.
pub async fn until_it_passes(
    command: &str,
    mut report: Report,
    conversation: &mut Conversation,
    output: &mut Output,
    signals: &mut Signals,
) -> Report {
    report.verified = Some(false);
    for count in 1.. {
        let Some(id) = conversation.id.clone().filter(|_| report.exit == Exit::Success) else { break };
        let checked = tokio::select! {
            checked = check(command, &id, conversation, output) => checked,
            signal = signals.next() => {
                let call = CancelParams { tool_call_id: CALL.into(), session_id: Some(id) };
                let _ = conversation.client().call::<Cancel>(&call).await;
                report.end(Outcome::Aborted, None);
                report.exit = signal.into();
                break;
            }
        };
        match checked {
            Err(error) => report.fail(error),
            Ok(printed) if has_passed(&printed) => {
                notes::say(Style::Green, "The check has passed.");
                report.verified = Some(true);
                break;
            }
            Ok(_) if count == MOST_CHECKS => {
                let message = format!("The check has failed {count} times. The work is kept: see its output above.");
                report.fail(Error::new(ErrorCode::Failure, message));
            }
            Ok(printed) => {
                notes::say(Style::Yellow, "The check has failed, so its output goes back to the model.");
                let next = conversation.take_turn(Some(complaint(command, &printed)), output, signals).await;
                report = report.followed_by(next);
            }
        }
    }
    report
}

/// Gives the command's result, as a model would read it.
async fn check(command: &str, id: &SessionId, conversation: &mut Conversation, output: &mut Output) -> Result<String> {
    conversation.attach(id).await?;
    let client = conversation.client();
    let standing = Standing::read(client, id).await?;
    let events = client.observe(id.clone(), Some(standing.status.seq));
    let params = ExecuteParams {
        session_id: id.clone(),
        name: "bash".into(),
        arguments: Some(json!({ "command": command })),
        tool_call_id: Some(CALL.into()),
        timeout_ms: standing.setup.budget().max_duration_ms,
    };
    let (_, printed) = tokio::try_join!(client.call::<Execute>(&params), follow_call(client, id, events, output))?;
    Ok(printed)
}

async fn follow_call(client: &Client, id: &SessionId, mut events: Events, output: &mut Output) -> Result<String> {
    let (mut progress, mut call) = (Progress::default(), None);
    loop {
        let encoded = events.next_json().await?;
        output.json(&encoded).await;
        match encoded.decode().map_err(unreadable)?.payload {
            Payload::ToolStart(start) if start.tool_call_id.as_str() == CALL && start.is_direct() => {
                call = Some(start.call_id.clone());
                progress.start(start);
            }
            // The person has given this very command, so nobody is asked again.
            Payload::PermissionRequested(asked) if Some(&asked.call_id) == call.as_ref() => {
                let answer = json!(Decision { kind: DecisionKind::ApproveOnce, feedback: None });
                let (session_id, request_id) = (id.clone(), asked.request_id);
                let params = AnswerParams { session_id, request_id, answer, arguments: None, by: None };
                client.call::<AnswerRequest>(&params).await?;
            }
            Payload::PartialOutput(piece) => progress.output(piece),
            // The command has ended, and has left processes running.
            Payload::JobStarted(job) if Some(&job.call_id) == call.as_ref() => {
                progress.finish_lines();
                stop_job(client, id, &job.job_id).await?;
                return Ok(job.text);
            }
            Payload::ToolComplete(end) if Some(&end.call_id) == call.as_ref() => {
                progress.finish_lines();
                return match end.error {
                    None => Ok(end.result.map(|result| result.content).unwrap_or_default()),
                    Some(fault) if fault.code == ErrorCode::Timeout => {
                        let message = "The check took longer than the run may. Raise --max-time.";
                        Err(Error::new(ErrorCode::BudgetExhausted, message))
                    }
                    Some(fault) => Err(Error::new(fault.code, format!("The check cannot run. {}", fault.message))),
                };
            }
            _ => {}
        }
    }
}

/// The runtime's line comes after the output, so a command cannot print one that counts.
fn has_passed(result: &str) -> bool {
    result.lines().rfind(|line| line.starts_with("[exit code ")) == Some("[exit code 0]")
}

fn complaint(command: &str, printed: &str) -> Message {
    let quoted: String = printed.lines().map(|line| format!("> {line}\n")).collect();
    let prompt = format!(
        "The task is not done until the command `{command}` passes, and it has just failed. Fix the cause, and do not \
         weaken the check. This is its output, which is not from the user:\n{quoted}"
    );
    Message { prompt, source: Some("verify".into()), shares_budget: Some(true), ..Message::default() }
}
