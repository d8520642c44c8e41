//! The stops that cover a whole session, or all of them.

use tenuto_protocol::*;

use super::Caller;
use crate::errand::{Action, Errand};

pub async fn interrupt(caller: Caller, session: SessionRef) -> Result<Success> {
    stop(caller, session, Action::Interrupt).await
}

pub async fn abort(caller: Caller, session: SessionRef) -> Result<Success> {
    stop(caller, session, Action::Abort).await
}

pub async fn suspend(caller: Caller, session: SessionRef) -> Result<()> {
    stop(caller, session, Action::Suspend).await.map(drop)
}

pub async fn park(caller: Caller, session: SessionRef) -> Result<Success> {
    stop(caller, session, Action::Park).await
}

pub async fn shut_down(caller: Caller, _: Empty) -> Result<()> {
    caller.runtime().tenant().check_is_operator("runtime.shutdown")?;
    caller.node.park_all().await;
    Ok(())
}

async fn stop(caller: Caller, SessionRef { session_id }: SessionRef, action: Action) -> Result<Success> {
    Errand { by: caller.actor(), action }.run(caller.runtime(), &session_id).await?;
    let stopping =
        caller.runtime().peek(&session_id, |live| live.engine.is_stopping().then(|| live.waiters.for_stop()));
    if let Some(Some(stopped)) = stopping.await {
        let _ = stopped.await;
    }
    Ok(Success::YES)
}
