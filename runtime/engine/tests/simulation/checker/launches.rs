//! A launch is handed over once, as the log has it, and holds everything back from its stop until its death.

use tenuto_engine::Launch;
use tenuto_protocol::{CallId, Payload, Timestamp};

use super::Promise::{EndsOnce, NeverFailOpen, NothingTwice, Stop, Stored};
use super::ledger::Call;
use super::{Ledger, Verdict, ensure};

const GRACE_MILLIS: u64 = 2_000;

pub fn check_event(ledger: &Ledger, payload: &Payload) -> Verdict {
    use Payload::*;
    if let ExternalToolRequested(_) | BuiltinStarted(_) | CallLaunched(_) | TurnStart(_) | SessionIdle(_) = payload {
        let dying = ledger.dying();
        ensure!(dying.is_none(), Stop, "{} while {dying:?} is still alive", payload.kind());
    }
    if let CallLaunched(launched) = payload {
        let call = ledger.call(&launched.call_id).unwrap();
        ensure!(call.starts == 0, NothingTwice, "{call:?} is launched again");
    }
    if let PartialOutput(said) = payload {
        ensure!(ledger.open_calls().any(|call| call.id == said.call_id), Stop, "{said:?} follows its call's end");
    }
    Ok(())
}

pub fn check_handover(ledger: &Ledger, launch: &Launch) -> Verdict {
    let Some(call) = ledger.call(&launch.call).filter(|call| call.is_launched()) else {
        return Err(Stored.broken(format!("{launch:?} is handed over before its start is stored")));
    };
    ensure!(!call.is_handed_over, NothingTwice, "{call:?} is handed over again");
    ensure!(call.ending.is_none() && !ledger.is_dormant, Stop, "{call:?} is handed over after a stop");
    let is_same = launch.name == call.tool
        && launch.arguments == call.current
        && launch.mcp_server.is_some() == ["fetch", "post"].contains(&call.tool.as_str());
    ensure!(is_same, NeverFailOpen, "{call:?} is handed over as {launch:?}");
    let rival = ledger.launches.iter().filter_map(|id| ledger.call(id)).find(|alive| clash(alive, call));
    ensure!(rival.is_none(), Stop, "{call:?} runs beside {rival:?}");
    Ok(())
}

pub fn check_wanted(ledger: &Ledger, id: &CallId, is_wanted: bool) -> Verdict {
    let call = ledger.call(id).unwrap();
    ensure!(is_wanted == (call.ending.is_none() && !call.is_halted), Stop, "{call:?} is wanted: {is_wanted}");
    Ok(())
}

pub fn check_unload(ledger: &Ledger) -> Verdict {
    let is_quiet = ledger.launches.is_empty() && ledger.subagent_calls.is_empty() && !ledger.is_query_due;
    ensure!(is_quiet, Stop, "a session is unloaded with a launch, a sub-agent or a query at work");
    Ok(())
}

pub fn check_progress(ledger: &Ledger, alarm: Option<Timestamp>) -> Verdict {
    for call in ledger.open_calls() {
        if call.is_launched() {
            ensure!(ledger.launches.contains(&call.id), EndsOnce, "{call:?} waits for a launch that is not alive");
            let grace = ledger.parked_at.plus_millis(GRACE_MILLIS);
            let will_stop = ledger.now < grace && alarm.is_some_and(|alarm| alarm <= grace);
            ensure!(will_stop || !ledger.is_dormant, Stop, "{call:?} outlasts a park's grace");
        } else if ledger.must_move() && ["view", "edit", "bash", "ask_user"].contains(&call.tool.as_str()) {
            let is_in_line = ledger.open_calls().take_while(|it| it.id != call.id).any(|it| clash(it, call))
                || ledger.open_calls().any(|it| it.is_launched() && clash(it, call));
            ensure!(is_in_line || ledger.open_request_of(&call.id).is_some(), EndsOnce, "{call:?} does not move");
        }
    }
    Ok(())
}

/// An agent's tools see what its earlier ones wrote, and no two agents edit at once.
fn clash(one: &Call, other: &Call) -> bool {
    let is_one_agent = one.parent == other.parent && one.is_direct == other.is_direct;
    (one.tool == "edit" && other.tool == "edit")
        || (is_one_agent && one.is_for_files() && other.is_for_files() && (one.writes_files() || other.writes_files()))
}
