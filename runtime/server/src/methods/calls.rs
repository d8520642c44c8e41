//! Direct calls, and cancelling any call.

use tenuto_protocol::*;

use super::Caller;
use crate::Runtime;
use crate::command::Command;
use crate::sessions::Needs;

pub async fn execute(caller: Caller, params: ExecuteParams) -> Result<ToolResult> {
    let (runtime, id) = (caller.runtime(), params.session_id.clone());
    let _findable = params.tool_call_id.clone().map(|call| Findable::new(runtime, (call, id.clone())));
    let shared = runtime.clone();
    let started = runtime.ask(&id, Needs::Attached, move |live| {
        live.admit_work(&shared)?;
        let call = live.engine.execute(params)?;
        Ok(live.waiters.for_call(call))
    });
    let unloaded =
        |_| Error::new(ErrorCode::SessionParked, "The session was unloaded. Resume it, and look at its status.");
    started.await?.await.map_err(unloaded)?
}

pub async fn cancel(caller: Caller, CancelParams { tool_call_id, session_id }: CancelParams) -> Result<CancelResult> {
    let runtime = caller.runtime();
    let session = match session_id {
        Some(id) => Some(id),
        None => find_session(runtime, &tool_call_id).await?,
    };
    let Some(session) = session else { return Ok(CancelResult { cancelled: false }) };
    let reply = runtime.submit(&session, Command::Cancel { call: tool_call_id, by: caller.actor() }).await?;
    Ok(CancelResult { cancelled: reply.done()?.success })
}

async fn find_session(runtime: &Runtime, call: &ToolCallId) -> Result<Option<SessionId>> {
    let arriving = |(id, session): &(ToolCallId, SessionId)| (id == call).then(|| session.clone());
    let mut sessions: Vec<_> = runtime.direct_calls.lock().iter().filter_map(arriving).collect();
    sessions.extend(runtime.store.sessions_with_call(call).await?);
    sessions.dedup();
    if sessions.len() > 1 {
        let message =
            format!("Several sessions have an open call named {call}. Give `sessionId` too, or use the callId.");
        return Err(Error::new(ErrorCode::AmbiguousCall, message));
    }
    Ok(sessions.pop())
}

/// Keeps a direct call in [`Runtime::direct_calls`] for as long as its caller waits.
struct Findable<'a> {
    runtime: &'a Runtime,
    call: (ToolCallId, SessionId),
}

impl<'a> Findable<'a> {
    fn new(runtime: &'a Runtime, call: (ToolCallId, SessionId)) -> Self {
        runtime.direct_calls.lock().push(call.clone());
        Self { runtime, call }
    }
}

impl Drop for Findable<'_> {
    fn drop(&mut self) {
        let mut calls = self.runtime.direct_calls.lock();
        if let Some(index) = calls.iter().position(|call| *call == self.call) {
            calls.swap_remove(index);
        }
    }
}
