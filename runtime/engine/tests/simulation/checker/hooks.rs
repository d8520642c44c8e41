//! A hook's word is stored as it was given, once, and no hook is asked in a parked session.

use tenuto_protocol::Payload;

use super::Promise::{EndsOnce, NeverFailOpen, Stop};
use super::{Act, Ledger, Verdict, ensure};

pub fn check_event(ledger: &Ledger, act: &Act, payload: &Payload) -> Verdict {
    match payload {
        Payload::HookStart(start) => {
            let is_served = ledger.has_hooks && ledger.clients.iter().any(|client| client.serves.hooks);
            ensure!(is_served && !ledger.is_dormant, Stop, "{start:?} has no client to go to");
        }
        Payload::HookEnd(end) => {
            ensure!(ledger.open_hooks.contains(&end.hook_invocation_id), EndsOnce, "{end:?} ends no open hook");
            let given = if let Act::Hook(said) = act { said.as_deref() } else { None };
            ensure!(
                end.output.is_none() || end.output.as_ref() == given,
                NeverFailOpen,
                "{act:?} is stored as {end:?}"
            );
        }
        _ => {}
    }
    Ok(())
}
