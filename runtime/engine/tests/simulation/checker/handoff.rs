//! A handoff has a cause, holds messages back, and ends once: with its brief and the clearing together, or with neither.

use tenuto_engine::{Entry, ModelEvent, ModelRequest};
use tenuto_protocol::{HandoffReason, HandoffStarted, Payload};

use super::Promise::Context;
use super::ledger::{Part, Said};
use super::{Act, Ledger, Verdict, ensure, history};

pub fn check_event(ledger: &Ledger, act: &Act, payload: &Payload) -> Verdict {
    match payload {
        Payload::HandoffStarted(started) => check_start(ledger, act, started)?,
        Payload::UserMessage(_) | Payload::TurnStart(_) => {
            ensure!(ledger.handoff.is_none(), Context, "{} during a handoff", payload.kind());
        }
        Payload::HandoffCancelled(_) => {
            let is_stop = matches!(act, Act::Abort | Act::Suspend) || ledger.cold_resume_in == ledger.exchange;
            let is_over = is_stop || (ledger.compaction.is_none() && matches!(act, Act::Recap(ModelEvent::Failed(_))));
            let has_cause = ledger.handoff.as_ref().is_some_and(|handoff| is_over || handoff.met_failed_commit);
            ensure!(has_cause, Context, "{act:?} cancels the handoff {:?}", ledger.handoff);
        }
        Payload::Handoff(done) => {
            let has_replied = matches!(act, Act::Recap(ModelEvent::Finished(_)));
            let is_due = ledger.handoff.is_some() && ledger.compaction.is_none() && has_replied;
            ensure!(is_due && ledger.handed_off_in < ledger.exchange, Context, "{act:?} gives {done:?}");
            ensure!(done.summary == note_in(act), Context, "{act:?} is stored as {done:?}");
        }
        Payload::ContextCleared(cleared) => {
            let is_due = ledger.handoff.is_some() && ledger.handed_off_in == ledger.exchange;
            ensure!(is_due && !ledger.is_in_turn(), Context, "{act:?} clears the context out of turn");
            let lost = ledger.conversation.iter().skip(ledger.answered).find(|said| matches!(said, Said::User(_)));
            ensure!(lost.is_none(), Context, "{lost:?} is cleared before the model has answered it");
            check_brief(ledger, act, &cleared.initial_message)?;
        }
        _ => {}
    }
    Ok(())
}

pub fn check_reply(ledger: &Ledger, act: &Act) -> Verdict {
    let is_half_done = ledger.handed_off_in == ledger.exchange && ledger.cleared_in != ledger.exchange;
    ensure!(!is_half_done, Context, "a handoff is stored, and its context is not cleared");
    let is_stop = matches!(act, Act::Abort | Act::Suspend) || ledger.cold_resume_in == ledger.exchange;
    ensure!(!is_stop || ledger.handoff.is_none(), Context, "a handoff outlives {act:?}");
    ensure!(!matches!(act, Act::HandOff) || ledger.handoff.is_some(), Context, "{act:?} starts no handoff");
    Ok(())
}

pub fn check_request(ledger: &Ledger, request: &ModelRequest) -> Verdict {
    let Some((Entry::User { .. }, shown)) = request.history.split_last() else {
        return Err(Context.broken(format!("nothing is asked in {request:?}")));
    };
    let is_due = ledger.handoff.is_some() && !ledger.is_in_turn() && !ledger.is_dormant;
    ensure!(is_due, Context, "a note is asked for with {request:?}");

    let is_cut = matches!(shown.first(), Some(Entry::User { text }) if text.ends_with("earlier messages]"));
    let shown = &shown[usize::from(is_cut)..];
    let count = Part::count_said(&shown.iter().map(history::part).collect::<Vec<_>>());
    let start = if is_cut { ledger.conversation.len().saturating_sub(count) } else { 0 };
    history::check_recap(ledger, &ledger.conversation[start..], shown, request)
}

fn check_start(ledger: &Ledger, act: &Act, started: &HandoffStarted) -> Verdict {
    let is_fresh = matches!(ledger.conversation[..], [Said::Brief(_)] | [Said::Brief(_), _]) && ledger.compactions == 0;
    let may_start_itself = ledger.hands_off && !ledger.is_in_turn() && !is_fresh;
    let has_cause = match (started.reason, &started.message_id) {
        (HandoffReason::Manual, None) => matches!(act, Act::HandOff),
        (HandoffReason::Manual, Some(id)) => {
            let is_its_turn = ledger.running().next().is_none() && !ledger.is_queue_held && !ledger.is_dormant;
            is_its_turn && ledger.queued().next().is_some_and(|next| next.id == *id && next.is_command)
        }
        (HandoffReason::Fill, _) => may_start_itself,
        (HandoffReason::Compactions, _) => may_start_itself && ledger.compactions > 0,
    };
    ensure!(has_cause && ledger.handoff.is_none(), Context, "{act:?} is no cause for {started:?}");
    Ok(())
}

fn check_brief(ledger: &Ledger, act: &Act, brief: &str) -> Verdict {
    let has_request = ledger.first_request().is_none_or(|request| brief.contains(request));
    ensure!(has_request, Context, "the first request is not in the brief {brief:?}");
    let has_note =
        note_in(act).map_or(brief.contains("note is missing"), |note| brief.ends_with(&format!("\n> {note}")));
    ensure!(has_note, Context, "{act:?} gives the brief {brief:?}");
    let task = ledger.running().next().filter(|message| !brief.contains(&message.prompt));
    ensure!(task.is_none(), Context, "{task:?} is being worked on, and is not in the brief {brief:?}");
    let is_bare = |text| brief.lines().any(|line| line.contains(text) && !line.starts_with("> "));
    let mail = ledger.messages.iter().find(|message| message.hops.is_some() && is_bare(&message.prompt));
    ensure!(mail.is_none(), Context, "{mail:?} passes for a person's in the brief {brief:?}");
    Ok(())
}

fn note_in(act: &Act) -> Option<String> {
    let Act::Recap(ModelEvent::Finished(reply)) = act else { return None };
    let call = reply.calls.iter().find(|call| call.name == "handoff");
    let arguments = call.and_then(|call| serde_json::from_str::<serde_json::Value>(&call.arguments).ok());
    let note = arguments.as_ref().and_then(|arguments| arguments["note"].as_str()).unwrap_or(&reply.text);
    (!note.is_empty()).then(|| note.into())
}
