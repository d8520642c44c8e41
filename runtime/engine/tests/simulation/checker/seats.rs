//! Mail is taken once and stays a peer's, and a seat's call is carried out only as the log has it.
//!
//! Once taken, mail is a message like any other, and its order and its end are judged with theirs.

use tenuto_engine::SeatCall;
use tenuto_protocol::{Delivery, Payload};

use super::Promise::{EndsOnce, Mail, NeverFailOpen, NothingTwice, Stop, Stored};
use super::{Act, Exchange, Ledger, Verdict, ensure};

pub fn check_event(ledger: &Ledger, act: &Act, payload: &Payload) -> Verdict {
    match payload {
        Payload::MessageQueued(queued) => {
            ensure!(ledger.message(&queued.message_id).is_none(), NothingTwice, "{queued:?} is taken again");
            let given = if let Act::Mail { mail, .. } = act { Some(&mail.envelope) } else { None };
            ensure!(queued.mail.as_ref() == given, Mail, "{act:?} is stored as {queued:?}");
        }
        Payload::UserMessage(message) => {
            let hops = ledger.message(&message.message_id).and_then(|accepted| accepted.hops);
            let is_own_run = message.delivery == Delivery::Queued && message.source.as_deref() == Some("seat");
            let is_right = message.mail.as_ref().map(|mail| mail.hops) == hops && (hops.is_none() || is_own_run);
            ensure!(is_right, Mail, "mail of {hops:?} hops is delivered as {message:?}");
        }
        Payload::BuiltinStarted(started) => {
            let call = ledger.call(&started.call_id).unwrap();
            ensure!(call.starts == 0, NothingTwice, "{call:?} starts again");
            let is_allowed = ledger.seat.is_some() && call.is_a_seats() && ledger.excluded != Some(&call.tool);
            ensure!(is_allowed, NeverFailOpen, "{call:?} should have been held back");
            let first =
                ledger.open_calls().find(|open| open.is_a_seats() && ledger.open_request_of(&open.id).is_none());
            ensure!(first.is_some_and(|first| first.id == call.id), Mail, "{call:?} overtakes {first:?}");
        }
        _ => {}
    }
    Ok(())
}

pub fn check_reply(ledger: &Ledger, exchange: &Exchange) -> Verdict {
    if let Act::Mail { mail, .. } = &exchange.act {
        let is_taken = ledger.message(&mail.message_id).is_some();
        ensure!(is_taken == ledger.seat.is_some(), Stored, "{mail:?} meets the seat {:?}", ledger.seat);
    }
    Ok(())
}

/// Its effect is keyed by its id, so it may be asked for again, but only as the same call and while that is open.
pub fn check_call(ledger: &Ledger, asked: &SeatCall) -> Verdict {
    let Some(call) = ledger.call(&asked.id).filter(|call| call.starts > 0) else {
        return Err(Stored.broken(format!("{asked:?} is carried out before its start is stored")));
    };
    ensure!(call.ending.is_none() && !ledger.is_dormant, Stop, "{call:?} is carried out after a stop");
    let hops = ledger.hops_of(call).unwrap_or(0);
    let is_same = asked.arguments == call.current && Some(&asked.seat) == ledger.seat.as_ref() && asked.hops == hops;
    ensure!(is_same, NothingTwice, "{call:?} of {hops} hops is carried out as {asked:?}");
    Ok(())
}

pub fn check_progress(ledger: &Ledger, is_carried_out: bool) -> Verdict {
    let waiting = ledger
        .open_calls()
        .find(|call| call.is_a_seats() && ledger.open_request_of(&call.id).is_none())
        .filter(|_| ledger.must_move());
    ensure!(waiting.is_none() || is_carried_out, EndsOnce, "{waiting:?} does not move");
    Ok(())
}
