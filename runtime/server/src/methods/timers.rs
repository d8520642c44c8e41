//! Timers. They are in their session's log, so each method works whether or not that is loaded, and from any node.

use tenuto_engine::Situation;
use tenuto_protocol::*;

use super::Caller;
use super::reports::inspect;
use crate::command::{Command, Reply};
use crate::sessions::bug;

pub async fn add(caller: Caller, AddTimerParams { session_id, timer }: AddTimerParams) -> Result<TimerId> {
    match caller.runtime().submit(&session_id, Command::AddTimer(Box::new(timer))).await? {
        Reply::TimerAdded(id) => Ok(TimerId { id }),
        _ => Err(bug()),
    }
}

pub async fn list(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<TimerList> {
    Ok(TimerList { entries: inspect(caller.runtime(), &session_id, Situation::timers).await? })
}

pub async fn stop(caller: Caller, TimerRef { session_id, id }: TimerRef) -> Result<TimerStopped> {
    match caller.runtime().submit(&session_id, Command::StopTimer(id)).await? {
        Reply::TimerStopped(entry) => Ok(TimerStopped { entry }),
        _ => Err(bug()),
    }
}
