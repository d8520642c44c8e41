//! A session's task while the session is not loaded: it loads it for a job that needs that.

use std::sync::Arc;

use async_channel::Receiver;
use tenuto_engine::State;
use tenuto_protocol::{Error, Lifecycle, LifecycleKind, Result, SessionId, Timestamp};
use tenuto_store::Claim;

use super::audience::Audience;
use super::driver::{Driver, is_passing};
use super::job::{Job, Needs};
use super::{Live, fold};
use crate::Runtime;

pub(super) async fn run(runtime: Arc<Runtime>, id: SessionId, jobs: Receiver<Job>) {
    let mut left_over = None;
    while let Some(job) = left_over.take().or_else(|| runtime.sessions.next_or_retire(&id, &jobs)) {
        match job {
            Job::Command(needs, command) => match load(&runtime, &id, needs).await {
                Ok(live) => left_over = Driver::new(&runtime, live, &jobs).run(Job::Command(needs, command)).await,
                Err(error) => command.finish(Err(&error)),
            },
            Job::Leave(client, reply) => {
                if let Some(mut audience) = take_resting(&runtime, &id) {
                    audience.remove(&client);
                    if audience.guests.is_empty() {
                        let _ = runtime.store.release(&id).await;
                    }
                    audience.rest(&runtime);
                }
                let _ = reply.send(Ok(()));
            }
            Job::Delete(reply) => drop(reply.send(delete(&runtime, &id).await)),
            Job::Peek(_) | Job::ParkIfLoaded => {}
        }
    }
}

async fn load(runtime: &Runtime, id: &SessionId, needs: Needs) -> Result<Live> {
    let has_clients = runtime.sessions.resting.lock().contains_key(id);
    if needs == Needs::New {
        return match has_clients {
            true => Err(Error::session_exists(id)),
            false => Ok(Live::new(runtime, State::default(), Audience::new(id), Timestamp::now(), false)),
        };
    }
    if !has_clients && !needs.is_met_unattended(false) {
        let record = if needs == Needs::Recipient { runtime.store.session(id).await? } else { None };
        record.filter(|it| it.is_detached || it.is_loaded_elsewhere).ok_or_else(|| not_attached(id))?;
    }
    let Claim::Granted { started, goes_on } = runtime.store.claim(id).await? else {
        return Err(Error::session_in_use(id));
    };
    let state = match fold(&*runtime.store, id).await {
        Ok(state) => state,
        Err(unreadable) => {
            let store = &runtime.store;
            let _ = if is_passing(&unreadable) { store.release(id) } else { store.abandon(id) }.await;
            return Err(unreadable);
        }
    };
    Ok(Live::new(runtime, state, take_resting(runtime, id).unwrap_or_else(|| Audience::new(id)), started, goes_on))
}

async fn delete(runtime: &Runtime, id: &SessionId) -> Result<bool> {
    let existed = runtime.store.delete(id).await?;
    if let Some(mut audience) = take_resting(runtime, id) {
        audience.dismiss();
    }
    if existed {
        let scratch = runtime.scratch_of(id);
        if scratch.exists() {
            let _ = tokio::fs::remove_dir_all(scratch).await;
        }
        runtime.announce(&Lifecycle { kind: LifecycleKind::Deleted, session_id: id.clone(), metadata: None });
        runtime.signals.session_changed(id, false);
        runtime.signals.mail_changed();
        runtime.taps.session_deleted(id);
    }
    Ok(existed)
}

fn take_resting(runtime: &Runtime, id: &SessionId) -> Option<Audience> {
    runtime.sessions.resting.lock().remove(id)
}

pub(super) fn not_attached(id: &SessionId) -> Error {
    Error::session_not_found(id, "Either there is none, or no client is attached to it. Resume it, or create it.")
}
