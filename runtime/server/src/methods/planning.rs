//! A session's mode, its plan and its to-do list.

use tenuto_protocol::*;

use super::Caller;
use super::reports::inspect;
use super::stops::submit_stop;
use crate::command::Command;

pub async fn mode(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<SessionMode> {
    inspect(caller.runtime(), &session_id, |session| session.mode()).await
}

/// Plan mode stops the commands that may write, so the reply waits until their processes are gone.
pub async fn set_mode(caller: Caller, SetModeParams { session_id, mode }: SetModeParams) -> Result<ModeSet> {
    submit_stop(&caller, &session_id, Command::SetMode(mode)).await?;
    Ok(ModeSet { status: "applied".into(), model_changed: false })
}

pub async fn read(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<StoredPlan> {
    let content = inspect(caller.runtime(), &session_id, |session| session.plan().map(String::from)).await?;
    Ok(StoredPlan { exists: content.is_some(), content, path: None })
}

pub async fn update(caller: Caller, UpdatePlanParams { session_id, content }: UpdatePlanParams) -> Result<()> {
    caller.runtime().submit(&session_id, Command::SetPlan(Some(content))).await.map(drop)
}

pub async fn delete(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<()> {
    caller.runtime().submit(&session_id, Command::SetPlan(None)).await.map(drop)
}

pub async fn todos(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<TodoRows> {
    let rows = inspect(caller.runtime(), &session_id, |session| session.todos().to_vec()).await?;
    Ok(TodoRows { rows, dependencies: Vec::new() })
}
