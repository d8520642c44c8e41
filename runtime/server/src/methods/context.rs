//! Compaction and handoff, on request.

use tenuto_protocol::*;

use super::Caller;
use crate::command::{Command, Reply};
use crate::sessions::bug;

pub async fn compact(caller: Caller, params: CompactParams) -> Result<CompactionComplete> {
    let command = Command::Compact { instructions: params.custom_instructions };
    match caller.runtime().submit(&params.session_id, command).await? {
        Reply::Compacted(complete) => Ok(complete),
        _ => Err(bug()),
    }
}

pub async fn hand_off(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<Success> {
    caller.runtime().submit(&session_id, Command::HandOff).await.map(|_| Success::YES)
}
