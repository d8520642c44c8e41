//! Promise 4: each stop ends what it covers and no more, nothing that it covers starts later, and hosts hear of it.

use tenuto_protocol::{CallId, ClientId, ErrorCode, Payload};

use super::Promise::Stop;
use super::ledger::Call;
use super::{Act, Ledger, Verdict, ensure};

pub fn check_event(ledger: &Ledger, act: &Act, payload: &Payload, hidden_from: &[ClientId]) -> Verdict {
    use Payload::*;
    let kind = payload.kind();
    let moved = match payload {
        PermissionRequested(asked) => Some(&asked.call_id),
        ExternalToolRequested(sent) => Some(&sent.call_id),
        WaitStarted(wait) => Some(&wait.call_id),
        BuiltinStarted(started) => Some(&started.call_id),
        CallLaunched(launched) => Some(&launched.call_id),
        SubagentStarted(started) => Some(&started.call_id),
        UserInputRequested(asked) => Some(&asked.call_id),
        _ => None,
    };
    if let Some(id) = moved {
        let call = ledger.call(id);
        ensure!(call.is_some_and(|call| call.ending.is_none()), Stop, "{kind} follows the end of {call:?}");
    }
    if moved.is_some() || matches!(payload, UserMessage(_) | TurnStart(_)) {
        ensure!(!ledger.is_dormant, Stop, "{kind} in a parked session, upon {act:?}");
    }
    if matches!(payload, ExternalToolRequested(_) | WaitStarted(_) | BuiltinStarted(_) | CallLaunched(_) | TurnStart(_))
    {
        ensure!(!ledger.is_cleaning_up(), Stop, "{kind} while a host is cleaning up");
    }
    if matches!(act, Act::Model(_) | Act::StaleReply) {
        let is_wanted = !matches!(act, Act::StaleReply) && ledger.model_call == Some(ledger.unanswered_turn);
        let is_reply = matches!(payload, AssistantMessage(_) | MessageDelta(_)) && payload.agent_id().is_none();
        ensure!(is_wanted || !is_reply, Stop, "{kind} comes from a model call that was dropped");
    }
    match payload {
        UserMessage(message) => {
            ensure!(!ledger.is_queue_held, Stop, "{message:?} leaves a queue that is held");
        }
        ExternalToolCompleted(done) => {
            ensure!(hidden_from.is_empty(), Stop, "{hidden_from:?} never hear of {done:?}");
        }
        ToolComplete(complete) => {
            let open = ledger.open_request_of(&complete.call_id);
            ensure!(open.is_none(), Stop, "a call ends, and nobody is told to drop {open:?}");
            if let Some(error) = &complete.error {
                check_cause(ledger, act, &complete.call_id, error.code)?;
            }
        }
        _ => {}
    }
    Ok(())
}

pub fn check_reply(ledger: &Ledger, act: &Act) -> Verdict {
    let all_end_as = |reason| {
        let missed = ledger.calls_met().find(|call| call.code() != Some(reason));
        ensure!(missed.is_none(), Stop, "{act:?} leaves {missed:?}");
        Ok(())
    };
    match act {
        Act::Cancel { id, found } => {
            let named = || ledger.calls_met().filter(|it| it.tool_call_id == *id || it.id.as_str() == id.as_str());
            let is_stopped = |code| matches!(code, Some(ErrorCode::Cancelled | ErrorCode::OutcomeUnknown));
            let has_own_stop = |parent: &Option<CallId>| {
                parent.as_ref().and_then(|it| ledger.call(it)).is_none_or(|task| !is_stopped(task.code()))
            };
            let stopped =
                ledger.calls_met().filter(|call| is_stopped(call.code()) && has_own_stop(&call.parent)).count();
            let is_right = match found {
                true => stopped == 1 && named().any(|call| is_stopped(call.code())),
                false => named().next().is_none(),
            };
            ensure!(is_right, Stop, "{act:?} stops {stopped} calls and leaves {:?}", named().collect::<Vec<_>>());
        }
        Act::Interrupt => all_end_as(ErrorCode::UserAborted)?,
        Act::Abort => {
            all_end_as(ErrorCode::Aborted)?;
            let left = ledger.running().chain(ledger.queued()).next();
            ensure!(left.is_none(), Stop, "an abort leaves {left:?}");
        }
        Act::Suspend => {
            all_end_as(ErrorCode::Suspended)?;
            ensure!(ledger.running().next().is_none(), Stop, "a suspend leaves its run open");
        }
        Act::Park => {
            let may_end =
                |call: &Call| call.tool == "wait" || call.is_form() || (call.is_launched() && !call.is_handed_over);
            let closed = ledger.calls_met().find(|call| call.ending.is_some() && !may_end(call));
            ensure!(closed.is_none(), Stop, "a park ends {closed:?}");
        }
        Act::Execute { reply: Ok(_), .. } => {
            ensure!(!ledger.is_cleaning_up(), Stop, "a direct call is taken while a host is cleaning up");
        }
        _ => {}
    }
    Ok(())
}

pub fn check_model_call(ledger: &Ledger) -> Verdict {
    if let Some(turn) = ledger.model_call {
        let is_wanted = turn.is_some() && turn == ledger.unanswered_turn && !ledger.is_dormant;
        ensure!(is_wanted, Stop, "a model call is in flight for a turn that was stopped");
        ensure!(!ledger.waits_for_provider(None), Stop, "a turn does not wait for its busy provider");
    }
    Ok(())
}

fn check_cause(ledger: &Ledger, act: &Act, id: &CallId, word: ErrorCode) -> Verdict {
    let call = ledger.call(id).unwrap();
    let of_request = ledger.requests.iter().rfind(|request| request.call == *id).and_then(|request| request.deadline);
    let is_overdue = matches!(act, Act::Time) && of_request.into_iter().chain(call.deadline).any(|it| it <= ledger.now);
    let (is_cancel, is_cold_resume) = (matches!(act, Act::Cancel { .. }), ledger.cold_resume_in == ledger.exchange);
    let (is_wait, is_orphan) = (call.tool == "wait", ledger.has_lost_its_host(id));
    let is_grace_over = matches!(act, Act::Time) && ledger.clients.is_empty();
    let is_parked_out = call.is_launched() && if call.is_handed_over { is_grace_over } else { ledger.is_dormant };
    let is_lost = call.is_launched() && !ledger.launches.contains(id) && matches!(act, Act::Load | Act::Time);
    let is_of_halted_run = ledger.calls_met().any(|call| call.is_halted) && matches!(act, Act::Time);
    let has_cause = match word {
        ErrorCode::NotStarted | ErrorCode::OutcomeUnknown if is_of_halted_run => true,
        ErrorCode::Cancelled if is_parked_out || (is_cancel && call.parent.is_some()) => true,
        ErrorCode::Cancelled if call.is_form() && (ledger.is_dormant || matches!(act, Act::Load)) => true,
        ErrorCode::OutcomeUnknown if is_lost || call.is_halted => true,
        ErrorCode::OutcomeUnknown if is_orphan && ledger.lost_calls_end_at.is_some_and(|at| at <= ledger.now) => true,
        ErrorCode::Cancelled => (is_cancel && !is_orphan) || (is_wait && ledger.is_dormant),
        ErrorCode::Aborted => matches!(act, Act::Abort),
        ErrorCode::Suspended => matches!(act, Act::Suspend),
        ErrorCode::Timeout => is_overdue && !is_orphan,
        ErrorCode::NotStarted => is_cold_resume || follows_a_rejection(ledger, call),
        ErrorCode::OutcomeUnknown => {
            is_cold_resume || (is_orphan && (is_cancel || is_overdue)) || (is_wait && matches!(act, Act::Load))
        }
        _ => true,
    };
    ensure!(has_cause, Stop, "{act:?} is no cause to end {call:?} as {word}");
    Ok(())
}

/// It is a tool for files, and waited behind a call of the same reply that a person has rejected.
fn follows_a_rejection(ledger: &Ledger, call: &Call) -> bool {
    let mut earlier = ledger.calls.iter().take_while(|other| other.id != call.id);
    call.is_for_files()
        && earlier.any(|other| other.made_in == call.made_in && other.code() == Some(ErrorCode::Rejected))
}
