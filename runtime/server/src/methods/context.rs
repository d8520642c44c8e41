//! Compaction and handoff, on request.

use std::sync::Arc;

use tenuto_protocol::*;

use super::Caller;
use crate::Runtime;
use crate::errand::{Action, Errand};
use crate::relay::{self, Relayed};
use crate::sessions::Needs;

pub async fn compact(caller: Caller, params: CompactParams) -> Result<CompactionComplete> {
    let CompactParams { session_id: id, custom_instructions } = params;
    loop {
        let complete = match compact_here(caller.runtime(), &id, custom_instructions.clone()).await {
            Err(refusal) if refusal.code == ErrorCode::SessionInUse => {
                relay::send(caller.runtime(), &id, &Relayed::Compact(custom_instructions.clone())).await?
            }
            complete => Some(complete?),
        };
        if let Some(complete) = complete {
            return Ok(complete);
        }
    }
}

/// Fails with `session_in_use` if another runtime has the session.
pub(crate) fn compact_here(
    runtime: &Arc<Runtime>,
    id: &SessionId,
    instructions: Option<String>,
) -> impl Future<Output = Result<CompactionComplete>> + use<> {
    let (shared, parked) = (runtime.clone(), Error::session_parked(id));
    let started = runtime.ask(id, Needs::Recipient, move |live| {
        shared.quotas.admit_work(live.id())?;
        Ok(live.engine.compact(instructions)?.then(|| live.waiters.for_compaction()))
    });
    async move {
        match started.await? {
            Some(ended) => ended.await.map_err(|_| parked)?,
            None => Ok(CompactionComplete { success: true, ..CompactionComplete::default() }),
        }
    }
}

pub async fn hand_off(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<Success> {
    Errand { by: caller.actor(), action: Action::HandOff }
        .run(caller.runtime(), &session_id)
        .await
        .map(|_| Success::YES)
}
