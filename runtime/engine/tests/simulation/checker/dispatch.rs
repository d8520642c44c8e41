//! Promise 3: a call reaches one host once, a message is taken once, and an ending says whether the tool had started.

use tenuto_protocol::events::{ExternalToolRequested, ToolComplete};
use tenuto_protocol::{ClientId, ErrorCode, Payload, Status};

use super::Promise::NothingTwice;
use super::{Act, Kind, Ledger, Verdict, ensure};

pub fn check_event(ledger: &Ledger, act: &Act, payload: &Payload, hidden_from: &[ClientId]) -> Verdict {
    match payload {
        Payload::ToolStart(start) => {
            ensure!(ledger.call(&start.call_id).is_none(), NothingTwice, "{start:?} reuses a call id");
            let overlaps = matches!(act, Act::Execute { .. })
                && start.originating_message_id.is_none()
                && ledger.open_calls().any(|call| call.is_direct && !call.is_form());
            ensure!(!overlaps, NothingTwice, "two direct calls are open at once");
        }
        Payload::WaitStarted(wait) => {
            ensure!(ledger.call(&wait.call_id).is_some_and(|it| it.starts == 0), NothingTwice, "a wait begins again");
        }
        Payload::ExternalToolRequested(sent) => {
            check_host(ledger, sent, hidden_from)?;
            check_repeat(ledger, sent)?;
        }
        Payload::ToolComplete(complete) => check_ending(ledger, act, complete)?,
        _ => {}
    }
    Ok(())
}

pub fn check_reply(ledger: &Ledger, act: &Act) -> Verdict {
    if let Act::Send { message, reply } = act {
        let key = &message.idempotency_key;
        let first =
            ledger.messages.iter().find(|it| key.is_some() && it.key == *key && it.accepted_in < ledger.exchange);
        let is_right = match (first, reply) {
            (None, Ok(sent)) => !sent.already_present,
            (Some(first), Ok(sent)) => sent.already_present && sent.message_id == first.id,
            (Some(first), Err(error)) => first.prompt != message.prompt && error.code == ErrorCode::IdempotencyConflict,
            (None, Err(_)) => false,
        };
        ensure!(is_right, NothingTwice, "{act:?} follows {first:?}");
    }
    if ledger.cold_resume_in == ledger.exchange {
        for call in ledger.calls_met() {
            let due = if call.starts > 0 { ErrorCode::OutcomeUnknown } else { ErrorCode::NotStarted };
            ensure!(call.code() == Some(due), NothingTwice, "a cold resume leaves {call:?}");
        }
    }
    Ok(())
}

pub fn check_status(ledger: &Ledger, status: &Status) -> Verdict {
    for wait in &status.waiting_on {
        if let Some((call, is_lost)) = wait.call_id.as_ref().zip(wait.host_lost) {
            ensure!(is_lost == ledger.has_lost_its_host(call), NothingTwice, "{wait:?} is wrong about its host");
        }
    }
    Ok(())
}

fn check_host(ledger: &Ledger, sent: &ExternalToolRequested, hidden_from: &[ClientId]) -> Verdict {
    let offering = || ledger.offering(&sent.tool_name).map(|client| &client.id);
    let would_run: Vec<_> = offering().filter(|client| !hidden_from.contains(client)).collect();
    ensure!(would_run.len() <= 1, NothingTwice, "{would_run:?} all get the call of {}", sent.tool_name);
    let is_right = match ledger.declared(&sent.tool_name).is_some_and(|tool| tool.is_deferred) {
        true => sent.host.is_none(),
        false => {
            sent.host.is_some()
                && sent.host.as_ref() == offering().last()
                && would_run.first().copied() == sent.host.as_ref()
        }
    };
    ensure!(is_right, NothingTwice, "{sent:?} does not go to the last client that offers it");
    Ok(())
}

fn check_repeat(ledger: &Ledger, sent: &ExternalToolRequested) -> Verdict {
    let call = ledger.call(&sent.call_id).unwrap();
    ensure!(sent.attempt == call.starts + 1, NothingTwice, "{call:?} is dispatched as attempt {}", sent.attempt);
    let earlier = ledger.request(&sent.request_id);
    if call.starts == 0 {
        ensure!(earlier.is_none(), NothingTwice, "{sent:?} reuses a request id");
        return Ok(());
    }
    let is_safe = call.was_safe_to_repeat && ledger.declared(&call.tool).is_some_and(|tool| tool.is_safe_to_repeat);
    ensure!(is_safe, NothingTwice, "{} is not safe to repeat, and is dispatched again", call.tool);
    let is_orphan = earlier
        .is_some_and(|earlier| earlier.call == call.id && earlier.arguments == sent.arguments && earlier.is_orphan);
    ensure!(is_orphan, NothingTwice, "{sent:?} repeats {earlier:?}");
    Ok(())
}

fn check_ending(ledger: &Ledger, act: &Act, complete: &ToolComplete) -> Verdict {
    use ErrorCode::*;
    let call = ledger.call(&complete.call_id).unwrap();
    let (has_started, is_task) = (call.starts > 0, call.tool == "task");
    let question =
        ledger.requests.iter().rfind(|it| it.call == call.id && matches!(it.kind, Kind::Question | Kind::Form));
    if let Some(settled) = question.and_then(|question| question.settled.as_ref()) {
        let code = complete.error.as_ref().map(|error| error.code);
        let is_right = code == settled.stopped && (code.is_some() || matches!(act, Act::Answer { .. } | Act::Respond));
        ensure!(is_right, NothingTwice, "{act:?} ends {question:?} as {complete:?}");
        return Ok(());
    }
    let Some(error) = &complete.error else {
        let is_earned = match act {
            _ if is_task => call.conversation.len() > 1 || ledger.spent.turns > 1,
            Act::LaunchEnded(id) => *id == call.id,
            Act::Answer { .. } | Act::Time | Act::SeatResult => has_started && !call.is_launched(),
            _ => false,
        };
        ensure!(is_earned, NothingTwice, "{complete:?} is a result that no tool gave");
        return Ok(());
    };
    let told = complete.text_for_model.as_ref().unwrap_or(&error.message);
    let (says_started, says_not) =
        (told.contains("outcome is unknown"), told.contains("not started") || told.contains("not run"));
    let is_truthful = match error.code {
        OutcomeUnknown => has_started && says_started,
        NotStarted => !has_started && says_not,
        Cancelled | UserAborted | Aborted | Suspended | Timeout | BudgetExhausted => {
            says_started == has_started && says_not != has_started
        }
        Failure | UnknownTarget => has_started,
        HookFailed => is_task || !has_started,
        StoreFull | ModelUnavailable | ModelRateLimited | ModelContextOverflow => is_task && has_started,
        _ => !has_started,
    };
    ensure!(is_truthful, NothingTwice, "a call (started: {has_started}) ends as {} with: {told}", error.code);
    Ok(())
}
