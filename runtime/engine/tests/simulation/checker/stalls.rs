//! Promise 10: every accepted message has ended, is at work, has a stored time at which it goes on, or is listed with
//! what it waits for.

use tenuto_engine::{GoesOn, Outlook};
use tenuto_protocol::StallNeed;

use super::Promise::NoSilentStall;
use super::{Kind, Ledger, Verdict, ensure};

/// `stored` is all that the store says of the session, and `is_loaded` whether a runtime has it in memory.
pub fn check(ledger: &Ledger, stored: &Outlook, is_loaded: bool) -> Verdict {
    let waiting = ledger.running().chain(ledger.queued()).next();
    let of_run =
        || ledger.requests.iter().filter(|it| it.is_open() && ledger.call(&it.call).is_some_and(|it| !it.is_direct));
    let needs_person = of_run().any(|request| request.kind != Kind::Tool || request.host.is_none());
    let is_called = ledger.model_call.is_some() || ledger.recap.is_some() || !ledger.subagent_calls.is_empty();
    let is_hosted = of_run().any(|request| request.host.is_some() && !request.is_orphan);

    if let Some(stall) = &stored.stall {
        ensure!(waiting.is_some() || ledger.handoff.is_some(), NoSilentStall, "{stall:?} is listed, and nothing waits");
        ensure!(
            stall.message_id.as_ref() == waiting.map(|it| &it.id),
            NoSilentStall,
            "{stall:?} is not of {waiting:?}"
        );
        ensure!(!needs_person, NoSilentStall, "{stall:?} is listed for a run that needs a person");
        ensure!(
            stall.held || !(is_called || is_hosted),
            NoSilentStall,
            "{stall:?} is listed for a run that is at work"
        );
        let is_lacking = |tool: &String| {
            let mut calls = ledger.open_calls().filter(|call| call.tool == *tool);
            calls.any(|call| ledger.has_lost_its_host(&call.id) || ledger.offering(tool).next().is_none())
        };
        let names_its_tools = (stall.needs == StallNeed::Host) != stall.tools.is_empty();
        ensure!(
            names_its_tools && stall.tools.iter().all(is_lacking),
            NoSilentStall,
            "{stall:?} names the wrong tools"
        );
        return Ok(());
    }

    let Some(waiting) = waiting else { return Ok(()) };
    let is_in_runtime = |tool: &str| tool == "wait" || tool == "elicitation" || tool.starts_with("seats_");
    let is_at_work = is_called
        || !ledger.launches.is_empty()
        || !ledger.windows.is_empty()
        || ledger.is_query_due
        || ledger.are_resources_due
        || ledger.open_calls().any(|call| is_in_runtime(&call.tool));
    let will_be_woken = stored.goes_on == GoesOn::AtDeadline && !ledger.next_tries.is_empty();
    let has_time = stored.deadline.is_some() && (will_be_woken || (is_loaded && ledger.waits_for_time()));
    ensure!(
        needs_person || is_hosted || has_time || (is_loaded && is_at_work),
        NoSilentStall,
        "{waiting:?} waits in silence, and the store has {stored:?}"
    );
    Ok(())
}
