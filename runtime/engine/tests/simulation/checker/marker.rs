//! The marker: after an interrupt, the next calls that would change the world are refused, and no others.

use tenuto_protocol::events::{BuiltinStarted, CallLaunched, ExternalToolRequested};
use tenuto_protocol::{CallId, ErrorCode, Payload, Status};

use super::Promise::Marker;
use super::ledger::Call;
use super::{Act, Ledger, Verdict, ensure};

pub fn check_event(ledger: &Ledger, act: &Act, payload: &Payload) -> Verdict {
    let is_consumed_now = ledger.marker_consumed_in == ledger.exchange;
    match payload {
        Payload::ExternalToolRequested(ExternalToolRequested { call_id, .. })
        | Payload::CallLaunched(CallLaunched { call_id, .. })
        | Payload::BuiltinStarted(BuiltinStarted { call_id }) => check_start(ledger, call_id)?,
        Payload::SubagentStarted(started) => check_start(ledger, &started.call_id)?,
        Payload::MarkerConsumed(_) => {
            ensure!(ledger.marker_set_in.is_some(), Marker, "a marker that is not set is consumed");
            let is_mails = ledger.open_calls().all(|call| ledger.hops_of(call).is_some());
            ensure!(!is_mails, Marker, "mail uses up the marker");
        }
        Payload::ToolComplete(complete)
            if complete.error.as_ref().is_some_and(|it| it.code == ErrorCode::UserAborted) =>
        {
            let call = ledger.call(&complete.call_id).unwrap();
            let meets_marker = is_consumed_now || (ledger.marker_set_in.is_some() && ledger.hops_of(call).is_some());
            let is_refusal = meets_marker && is_gated(ledger, call) && call.starts == 0;
            ensure!(is_refusal || matches!(act, Act::Interrupt), Marker, "{call:?} is refused for no marker");
        }
        _ => {}
    }
    Ok(())
}

pub fn check_reply(ledger: &Ledger) -> Verdict {
    if ledger.marker_consumed_in == ledger.exchange {
        let is_refused = |call: &&Call| {
            call.ending
                .as_ref()
                .is_some_and(|it| it.ended_in == ledger.exchange && it.code == Some(ErrorCode::UserAborted))
        };
        let mut refused = ledger.calls.iter().filter(is_refused).peekable();
        ensure!(refused.peek().is_some(), Marker, "the marker is consumed, and no call is refused");
        for call in refused.filter(|call| call.made_in == ledger.exchange) {
            let spared =
                ledger.open_calls().find(|sibling| sibling.made_in == call.made_in && is_gated(ledger, sibling));
            ensure!(spared.is_none(), Marker, "{spared:?} outlives its refused sibling");
        }
    }
    Ok(())
}

pub fn check_status(ledger: &Ledger, status: &Status) -> Verdict {
    let is_set = ledger.marker_set_in.is_some();
    ensure!(status.interrupted == is_set, Marker, "the status shows {}, where {is_set} is due", status.interrupted);
    Ok(())
}

fn check_start(ledger: &Ledger, id: &CallId) -> Verdict {
    let is_barred = ledger.marker_set_in.is_some() || ledger.marker_consumed_in == ledger.exchange;
    let call = ledger.call(id).unwrap();
    ensure!(!is_barred || !is_gated(ledger, call), Marker, "{} starts past the marker", call.tool);
    Ok(())
}

fn is_gated(ledger: &Ledger, call: &Call) -> bool {
    ledger.declared(&call.tool).is_some_and(|tool| tool.is_gated)
}
