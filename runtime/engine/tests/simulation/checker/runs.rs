//! Promise 6: messages run in order, each ends once with the outcome that its cause calls for, and nothing hangs.

use tenuto_engine::ModelEvent;
use tenuto_protocol::events::{RunEnded, UserMessage};
use tenuto_protocol::{Delivery, ErrorCode, Outcome, Payload, Timestamp};

use super::Promise::EndsOnce;
use super::{Act, Ledger, Verdict, ensure};

pub fn check_event(ledger: &Ledger, act: &Act, payload: &Payload) -> Verdict {
    match payload {
        Payload::UserMessage(message) => check_delivery(ledger, act, message)?,
        Payload::RunEnded(ended) => check_outcome(ledger, act, ended)?,
        Payload::RunRetried(retried) => {
            let has_failed = ledger.message(&retried.failed_message_id).is_some_and(|it| it.error.is_some());
            ensure!(has_failed && ledger.running().next().is_none(), EndsOnce, "{retried:?} follows no failure");
        }
        Payload::TurnStart(_) | Payload::AssistantMessage(_) => {
            ensure!(ledger.running().next().is_some(), EndsOnce, "{} outside a run", payload.kind());
        }
        Payload::SessionError(error) => {
            let message = error.originating_message_id.as_ref().and_then(|id| ledger.message(id));
            ensure!(message.is_some_and(|it| it.outcome.is_none()), EndsOnce, "{error:?} is of no open message");
        }
        Payload::SessionIdle(_) => {
            let is_idle =
                ledger.running().next().is_none() && (ledger.is_queue_held || ledger.queued().next().is_none());
            ensure!(is_idle, EndsOnce, "the session is called idle with work to do");
            ensure!(ledger.has_ended_since_idle, EndsOnce, "{act:?} is called idle, though nothing has ended");
        }
        _ => {}
    }
    Ok(())
}

/// `alarm` is when the session asks to be told the time again.
pub fn check_progress(ledger: &Ledger, alarm: Option<Timestamp>) -> Verdict {
    let of_requests = ledger.requests.iter().filter(|request| request.is_open()).map(|request| request.deadline);
    let of_calls = ledger.open_calls().map(|call| call.deadline);
    let due = of_requests.chain(of_calls).flatten().chain(ledger.windows.iter().map(|window| window.until)).min();
    let has_other_cause = (ledger.budget.max_duration_ms.is_some() && ledger.running().next().is_some())
        || (ledger.clients.is_empty() && !ledger.launches.is_empty())
        || ledger.waits_for_time();
    let is_sooner = alarm.is_some_and(|alarm| ledger.now <= alarm && due.is_none_or(|due| alarm < due));
    ensure!(
        alarm == due || (has_other_cause && is_sooner),
        EndsOnce,
        "the next deadline is {due:?}, and the alarm is set for {alarm:?}"
    );

    for id in &ledger.callers {
        let is_pending =
            ledger.open_calls().any(|call| call.id == *id) || ledger.windows.iter().any(|it| it.call == *id);
        ensure!(is_pending, EndsOnce, "a direct caller never hears the end of {:?}", ledger.call(id));
    }
    if !ledger.must_move() {
        return Ok(());
    }
    for call in ledger.open_calls().filter(|call| ledger.offering(&call.tool).next().is_some()) {
        ensure!(ledger.open_request_of(&call.id).is_some(), EndsOnce, "{call:?} has a host and does not move");
    }
    if let Some(message) = ledger.running().next() {
        let is_moving =
            ledger.model_call.is_some() || ledger.recap.is_some() || ledger.open_calls().any(|call| !call.is_direct);
        ensure!(is_moving || ledger.waits_for_provider(None), EndsOnce, "the run of {message:?} waits for nothing");
    } else if ledger.handoff.is_none() {
        ensure!(ledger.is_queue_held || ledger.queued().next().is_none(), EndsOnce, "the queue does not move");
        ensure!(!ledger.is_idle_owed, EndsOnce, "no session.idle follows the last run");
    }
    Ok(())
}

fn check_delivery(ledger: &Ledger, act: &Act, message: &UserMessage) -> Verdict {
    let is_steering = message.delivery == Delivery::Steering;
    let next = ledger.queued().find(|queued| queued.is_steering || !is_steering).map(|queued| &queued.id);
    let just_sent = match act {
        Act::Send { reply: Ok(sent), .. } if ledger.message(&sent.message_id).is_none() => Some(&sent.message_id),
        _ => None,
    };
    ensure!(next.or(just_sent) == Some(&message.message_id), EndsOnce, "{message:?} is delivered out of turn");
    let is_command = ledger.message(&message.message_id).is_some_and(|message| message.is_command);
    ensure!(!is_command, EndsOnce, "the command {message:?} reaches the model");
    ensure!(ledger.running().next().is_some() == is_steering, EndsOnce, "{message:?} overlaps a run, or steers none");
    Ok(())
}

fn check_outcome(ledger: &Ledger, act: &Act, ended: &RunEnded) -> Verdict {
    let message = ledger.message(&ended.message_id);
    ensure!(message.is_some_and(|it| it.outcome.is_none()), EndsOnce, "{message:?} ends again, as {:?}", ended.outcome);
    let is_delivered = message.is_some_and(|message| message.is_delivered);
    let error = ended.error.as_ref().map(|error| error.code);
    let is_its_handoff_over = ledger.ended_command.as_ref() == Some(&ended.message_id);
    let due = match act {
        Act::Hook(None) if error == Some(ErrorCode::HookFailed) => Outcome::Failed,
        Act::Hook(Some(said)) if said.decision.is_some() && !is_delivered && error == Some(ErrorCode::Denied) => {
            Outcome::Failed
        }
        // The error that comes before it is judged with the budget.
        _ if is_delivered && matches!(error, Some(ErrorCode::BudgetExhausted | ErrorCode::InvalidOutput)) => {
            Outcome::Failed
        }
        Act::Abort | Act::Discard if !is_delivered => Outcome::Discarded,
        _ if is_its_handoff_over && ledger.cleared_in == ledger.exchange => Outcome::Completed,
        _ if is_its_handoff_over && error == Some(ErrorCode::StoreFull) => Outcome::Failed,
        Act::Recap(ModelEvent::Failed(failure)) if is_its_handoff_over && error == Some(failure.code) => {
            Outcome::Failed
        }
        _ if !is_delivered => {
            ensure!(false, EndsOnce, "{act:?} ends the queued {message:?}");
            return Ok(());
        }
        Act::Abort => Outcome::Aborted,
        Act::Suspend => Outcome::Suspended,
        Act::Model(ModelEvent::Failed(_)) => Outcome::Failed,
        Act::Model(_) if ledger.spent.empty_replies > 2 => Outcome::Failed,
        Act::Recap(_) if ledger.has_run_overflowed && error == Some(ErrorCode::ModelContextOverflow) => Outcome::Failed,
        _ if ledger.cold_resume_in == ledger.exchange => Outcome::Aborted,
        _ if ledger.run_at_failure.is_some() && error == Some(ErrorCode::StoreFull) => Outcome::Failed,
        _ => Outcome::Completed,
    };
    ensure!(ended.outcome == due && error.is_some() == (due == Outcome::Failed), EndsOnce, "{act:?} gives {ended:?}");
    ensure!(!is_delivered || !ledger.is_in_turn(), EndsOnce, "a run ends with a turn or a call open");
    Ok(())
}
