//! Compaction and handoff, on request.

use tenuto_protocol::*;

use super::Caller;
use crate::errand::{Action, Errand};
use crate::sessions::Needs;

pub async fn compact(caller: Caller, params: CompactParams) -> Result<CompactionComplete> {
    let CompactParams { session_id: id, custom_instructions } = params;
    let started = caller.runtime.ask(&id, Needs::Recipient, |live| {
        Ok(live.engine.compact(custom_instructions)?.then(|| live.waiters.for_compaction()))
    });
    match started.await? {
        Some(ended) => ended.await.map_err(|_| Error::session_parked(&id))?,
        None => Ok(CompactionComplete { success: true, ..CompactionComplete::default() }),
    }
}

pub async fn hand_off(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<Success> {
    Errand { by: caller.actor(), action: Action::HandOff }.run(&caller.runtime, &session_id).await.map(|_| Success::YES)
}
