//! A run spends no more than its budget, fails for no less, and completes only with output that fits.

use serde_json::Value;
use tenuto_protocol::{ErrorCode, Outcome, Payload, Timestamp};

use super::Promise::Budget;
use super::{Kind, Ledger, Verdict, ensure};

const REPAIRS: u32 = 3;

pub fn check_event(ledger: &Ledger, payload: &Payload) -> Verdict {
    let (budget, spent) = (ledger.budget, &ledger.spent);
    let is_misfit = || {
        let fits = |text: &String| serde_json::from_str::<Value>(text).is_ok_and(|it| it.get("n").is_some());
        ledger.running().any(|message| message.wants_format) && !spent.final_text.iter().all(fits)
    };
    let is_right = match payload {
        Payload::SubagentReplied(_) => budget.max_turns.is_none_or(|most| spent.turns < most),
        Payload::AssistantMessage(_) => {
            budget.max_turns.is_none_or(|most| spent.turns < most)
                && budget.max_tokens.is_none_or(|most| spent.tokens < most)
        }
        Payload::OutputRefused(refused) if refused.is_empty => (1..=2).contains(&spent.empty_replies),
        Payload::OutputRefused(_) => is_misfit() && spent.outputs_refused < REPAIRS,
        Payload::SessionError(error) if error.error_code == Some(ErrorCode::InvalidOutput) => {
            is_misfit() && spent.outputs_refused == REPAIRS
        }
        Payload::SessionError(error) if error.error_code == Some(ErrorCode::BudgetExhausted) => {
            // The model calls of sub-agents count while they are in flight.
            let cut_off = ledger.calls.iter().filter(|call| call.tool == "task" && call.starts > 0);
            let cut_off = cut_off.filter(|task| task.ending.as_ref().is_some_and(|it| it.ended_in == ledger.exchange));
            budget.max_turns.is_some_and(|most| spent.turns + cut_off.count().saturating_sub(1) as u64 >= most)
                || budget.max_tokens.is_some_and(|most| spent.tokens >= most || spent.has_other_tokens)
                || budget.max_duration_ms.is_some_and(|most| spent.millis >= most)
        }
        Payload::RunEnded(ended) => {
            ended.outcome != Outcome::Completed
                || (!is_misfit() && (spent.empty_replies == 0 || ledger.running().all(|it| it.id != ended.message_id)))
        }
        _ => true,
    };
    ensure!(is_right, Budget, "{payload:?} follows {spent:?}");
    Ok(())
}

pub fn check_progress(ledger: &Ledger, alarm: Option<Timestamp>) -> Verdict {
    let Some(most) = ledger.budget.max_duration_ms else { return Ok(()) };
    let waits_for_person =
        ledger.requests.iter().any(|it| it.is_open() && (it.kind != Kind::Tool || it.host.is_none()));
    let is_counting = ledger.running().next().is_some() && !ledger.clients.is_empty() && !waits_for_person;
    let will_end = alarm.is_some_and(|alarm| alarm <= ledger.now.plus_millis(most));
    ensure!(will_end || !is_counting, Budget, "a run has {most} ms, and the alarm is set for {alarm:?}");
    Ok(())
}
