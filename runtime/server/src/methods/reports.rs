//! What a session is doing and has done. None of these loads or claims it.

use tenuto_engine::{Situation, TranscriptBuilder};
use tenuto_protocol::*;
use tenuto_store::{Page, RunEnd, RunRecord, SessionRecord, replay};

use super::Caller;
use crate::Runtime;
use crate::sessions::fold;
use crate::signals::{Listener, Topic};

pub async fn status(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<Status> {
    if let Some(status) = caller.runtime().peek(&session_id, |live| live.engine.status()).await {
        return Ok(status);
    }
    let mut status = inspect(caller.runtime(), &session_id, Situation::status).await?;
    let record = record(&caller, &session_id).await?;
    if record.is_loaded_elsewhere {
        // Only the owner knows its clients.
        status.state = record.metadata.state;
        for wait in &mut status.waiting_on {
            wait.host_lost = None;
            wait.kind = if wait.kind == WaitKind::Resume { WaitKind::Model } else { wait.kind };
        }
    }
    Ok(status)
}

pub async fn activity(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<Activity> {
    let has_work = inspect(caller.runtime(), &session_id, Situation::has_work).await?;
    Ok(Activity { has_active_work: has_work, abortable: has_work })
}

pub async fn pending_permissions(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<PendingPermissions> {
    Ok(PendingPermissions { items: inspect(caller.runtime(), &session_id, Situation::pending_permissions).await? })
}

pub async fn transcript(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<Transcript> {
    let _turn = caller.runtime().whole_reads.acquire().await;
    let mut transcript = TranscriptBuilder::default();
    replay(&caller.runtime().store, &session_id, 0, |event| transcript.apply(event)).await?;
    Ok(transcript.finish())
}

pub async fn wait_for_run(caller: Caller, params: RunWaitParams) -> Result<RunReport> {
    let RunWaitParams { session_id: id, message_id, timeout_ms, until_ended } = params;
    let store = &caller.runtime().store;
    let mut listener = Listener::new(&caller, Topic::Session(id.clone()), timeout_ms);
    loop {
        if let RunRecord::Ended(end) = store.run(&id, &message_id).await?.ok_or_else(|| run_not_found(&message_id))? {
            let RunEnd { outcome, final_text, error, refusal, .. } = end;
            return Ok(RunReport {
                outcome: outcome.into(),
                final_text,
                error,
                refusal,
                requests: Vec::new(),
                stall: None,
            });
        }
        // A queued message waits on whatever the run ahead of it waits on.
        let mut requests =
            store.open_requests(Some(id.clone()), Page { from: None, limit: limits::PAGE_ITEMS }).await?.items;
        requests.retain(|request| request.message_id.is_some());
        // But it does not wait on what an earlier run has left as a job.
        if requests.iter().any(|request| request.message_id.as_ref() != Some(&message_id)) {
            let of_jobs = inspect(caller.runtime(), &id, Situation::requests_of_jobs).await?;
            requests.retain(|it| it.message_id.as_ref() == Some(&message_id) || !of_jobs.contains(&it.request_id));
        }
        let needs_person = requests.iter().any(|request| request.needs_person);
        let stall = if needs_person { None } else { store.stall_of(&id).await? };
        let is_stuck =
            stall.is_some() || (!needs_person && !requests.is_empty() && has_no_host_at_work(&caller, &id).await?);
        // What was read in several steps holds together only if nothing was committed meanwhile.
        let is_waiting = until_ended != Some(true) && (needs_person || (is_stuck && !listener.has_changed()));
        if is_waiting || !listener.changed().await {
            let outcome = if is_waiting { WaitOutcome::Waiting } else { WaitOutcome::Timeout };
            return Ok(RunReport { outcome, final_text: None, error: None, refusal: None, requests, stall });
        }
    }
}

async fn has_no_host_at_work(caller: &Caller, id: &SessionId) -> Result<bool> {
    Ok(matches!(record(caller, id).await?.metadata.state, SessionState::Waiting | SessionState::Parked))
}

/// Looks at the loaded session, or else at a copy that is folded from the log and thrown away.
pub(crate) async fn inspect<T: Send + 'static>(
    runtime: &Runtime,
    id: &SessionId,
    look: impl Fn(&Situation) -> T + Clone + Send + 'static,
) -> Result<T> {
    let look_at_loaded = look.clone();
    match runtime.peek(id, move |live| look_at_loaded(&live.engine)).await {
        Some(seen) => Ok(seen),
        None => {
            let _turn = runtime.whole_reads.acquire().await;
            Ok(look(&Situation::new(id.clone(), fold(&runtime.store, id).await?)))
        }
    }
}

pub(super) async fn record(caller: &Caller, id: &SessionId) -> Result<SessionRecord> {
    caller.runtime().store.session(id).await?.ok_or_else(|| Error::no_such_session(id))
}

pub(super) fn run_not_found(id: &MessageId) -> Error {
    Error::new(ErrorCode::RunNotFound, format!("This session has no message {id}. Use the id that session.send gave."))
}
