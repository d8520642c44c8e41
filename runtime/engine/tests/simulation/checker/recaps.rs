//! The call that writes a summary or a note is in flight just while one is wanted, and clients see none of its reply.

use tenuto_engine::ModelRequest;
use tenuto_protocol::{Payload, Status, WaitKind};

use super::Promise::{Context, EndsOnce, Stop, Stored};
use super::ledger::Recap;
use super::{Act, Ledger, Verdict, compaction, ensure, handoff};

pub fn check_event(act: &Act, payload: &Payload) -> Verdict {
    use Payload::*;
    ensure!(!matches!(act, Act::StaleRecap), Stop, "{} comes from a recap call that was dropped", payload.kind());
    let is_shown = matches!(payload, AssistantMessage(_) | MessageStart(_) | MessageDelta(_) | ToolStart(_));
    ensure!(!is_shown || !matches!(act, Act::Recap(_)), Context, "{act:?} reaches clients as {}", payload.kind());
    Ok(())
}

pub fn check_request(ledger: &Ledger, request: &ModelRequest) -> Verdict<Recap> {
    let (began_at, shown) = match (&ledger.compaction, &ledger.handoff) {
        (Some(compaction), _) => (compaction.began_at, compaction::check_request(ledger, request)?),
        (None, Some(handoff)) => (handoff.began_at, handoff::check_request(ledger, request).map(|()| Vec::new())?),
        (None, None) => return Err(Stop.broken("a recap call is made for no compaction or handoff".into())),
    };
    Ok(Recap { began_at, shown, is_stopped: false })
}

pub fn check_progress(ledger: &Ledger) -> Verdict {
    let may_ask = ledger.must_move() && !ledger.is_in_turn() && !ledger.waits_for_provider(None);
    let is_due = ledger.compaction.is_some() || (ledger.handoff.is_some() && may_ask);
    ensure!(!is_due || ledger.recap.is_some(), EndsOnce, "a summary or a note is due, and nobody writes it");
    Ok(())
}

pub fn check_status(ledger: &Ledger, status: &Status) -> Verdict {
    if let Some(recap) = &ledger.recap {
        let wanted = ledger.compaction.as_ref().or(ledger.handoff.as_ref());
        let is_wanted = !recap.is_stopped && wanted.is_some_and(|it| it.began_at == recap.began_at);
        ensure!(is_wanted, Stop, "a recap call is in flight for work that was stopped");
    }
    let shows = |kind| status.waiting_on.iter().any(|wait| wait.kind == kind);
    let agrees = shows(WaitKind::Compaction) == ledger.compaction.is_some()
        && shows(WaitKind::Handoff) == ledger.handoff.is_some();
    ensure!(agrees, Stored, "the log does not bear out {status:?}");
    Ok(())
}
