//! Each compaction ends once, and its summary stands only for what it was written from and the model has answered.

use tenuto_engine::{Entry, ModelEvent, ModelRequest};
use tenuto_protocol::{CompactionComplete, CompactionTrigger, ErrorCode, Payload};

use super::Promise::Context;
use super::ledger::{Part, Said};
use super::{Act, Ledger, Verdict, ensure, history};

pub fn check_event(ledger: &Ledger, act: &Act, payload: &Payload) -> Verdict {
    match payload {
        Payload::CompactionStart(start) => {
            ensure!(ledger.compaction.is_none(), Context, "a compaction starts before the last has ended");
            let has_cause = match start.trigger {
                CompactionTrigger::Manual => matches!(act, Act::Compact(Ok(true))),
                CompactionTrigger::Threshold => ledger.compacts && ledger.unanswered_turn.is_some(),
                CompactionTrigger::ContextLimitRetry => ledger.compacts && act.is_overflow(),
            };
            ensure!(has_cause, Context, "{act:?} is no cause for {start:?}");
        }
        Payload::CompactionComplete(complete) => check_ending(ledger, act, complete)?,
        _ => {}
    }
    Ok(())
}

pub fn check_reply(ledger: &Ledger, act: &Act) -> Verdict {
    let is_right = match act {
        Act::Compact(Ok(will_end)) => *will_end == ledger.compaction.is_some(),
        Act::Compact(Err(error)) if error.code == ErrorCode::SessionBusy => ledger.handoff.is_some(),
        Act::Compact(Err(_)) => ledger.clients.is_empty(),
        Act::Abort | Act::Suspend | Act::Park => ledger.compaction.is_none(),
        _ => true,
    };
    ensure!(is_right, Context, "{act:?} leaves the compaction {:?}", ledger.compaction);
    Ok(())
}

/// Gives the parts of the context that it shows.
pub fn check_request(ledger: &Ledger, request: &ModelRequest) -> Verdict<Vec<Part>> {
    let Some((Entry::User { .. }, shown)) = request.history.split_last() else {
        return Err(Context.broken(format!("nothing is asked in {request:?}")));
    };
    ensure!(!shown.is_empty(), Context, "a summary is asked for with {request:?}");
    let parts: Vec<_> = shown.iter().map(history::part).collect();
    let count = Part::count_said(&parts).min(ledger.conversation.len());
    history::check_recap(ledger, &ledger.conversation[..count], shown, request)?;
    Ok(parts)
}

fn check_ending(ledger: &Ledger, act: &Act, complete: &CompactionComplete) -> Verdict {
    let Some(compaction) = &ledger.compaction else {
        return Err(Context.broken(format!("{complete:?} ends no compaction")));
    };
    let written = match act {
        Act::Recap(ModelEvent::Finished(reply)) => Some(&reply.text).filter(|text| !text.is_empty()),
        _ => None,
    };
    let is_faithful = complete.summary_content.as_ref() == written
        && complete.success == written.is_some()
        && complete.success == complete.error.is_none();
    ensure!(is_faithful, Context, "{act:?} is stored as {complete:?}");
    if !complete.success {
        let has_cause = matches!(act, Act::Recap(_)) || compaction.is_cut_off || compaction.met_failed_commit;
        ensure!(has_cause, Context, "{act:?} is no cause to give up a summary");
        return Ok(());
    }

    let (shown, count) = (ledger.recap.as_ref().map_or(&[][..], |recap| &recap.shown), complete.messages_removed);
    ensure!((1..=shown.len()).contains(&count), Context, "a summary of {shown:?} replaces {count} entries");
    ensure!(shown.get(count) != Some(&Part::Result), Context, "a summary parts a call from its result");
    let unanswered = ledger.conversation[..Part::count_said(&shown[..count])].iter().skip(ledger.answered);
    for said in unanswered {
        let is_excused = matches!(said, Said::Assistant { .. }) && ledger.has_run_overflowed;
        ensure!(is_excused, Context, "{said:?} is summarised before the model has answered it");
    }
    Ok(())
}
