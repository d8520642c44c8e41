//! The stops that cover a whole session, or all of them.

use tenuto_protocol::*;

use super::Caller;
use crate::command::{Command, Reply};

pub async fn interrupt(caller: Caller, session: SessionRef) -> Result<Success> {
    stop(&caller, session, Command::Interrupt { by: caller.actor() }).await
}

pub async fn abort(caller: Caller, session: SessionRef) -> Result<Success> {
    stop(&caller, session, Command::Abort { by: caller.actor() }).await
}

pub async fn suspend(caller: Caller, session: SessionRef) -> Result<()> {
    stop(&caller, session, Command::Suspend { by: caller.actor() }).await.map(drop)
}

pub async fn park(caller: Caller, session: SessionRef) -> Result<Success> {
    stop(&caller, session, Command::Park).await
}

pub async fn shut_down(caller: Caller, _: Empty) -> Result<()> {
    caller.runtime().tenant().check_is_operator("runtime.shutdown")?;
    caller.node.park_all().await;
    Ok(())
}

async fn stop(caller: &Caller, SessionRef { session_id }: SessionRef, command: Command) -> Result<Success> {
    submit_stop(caller, &session_id, command).await.map(|_| Success::YES)
}

/// Replies once the commands' processes are gone, and no call of a seat's tool can still take effect.
pub(super) async fn submit_stop(caller: &Caller, session_id: &SessionId, command: Command) -> Result<Reply> {
    let runtime = caller.runtime();
    let seat_calls = runtime.peek(session_id, |live| live.seat_calls.clone());
    let reply = runtime.submit(session_id, command).await?;
    let stopping = runtime.peek(session_id, |live| live.engine.is_stopping().then(|| live.waiters.for_stop()));
    if let Some(Some(stopped)) = stopping.await {
        let _ = stopped.await;
    }
    if let Some(seat_calls) = seat_calls.await {
        seat_calls.close();
        seat_calls.wait().await;
    }
    Ok(reply)
}
