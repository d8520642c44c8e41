//! A session's task while the session is not loaded: it loads it for a job that needs that.

use std::collections::VecDeque;
use std::sync::Arc;

use async_channel::Receiver;
use tenuto_engine::State;
use tenuto_protocol::{Error, Result, SessionId, Timestamp};
use tenuto_store::{Claim, is_in_doubt};

use super::audience::Audience;
use super::driver::Driver;
use super::job::{Job, Needs};
use super::{Live, fold, is_passing};
use crate::Runtime;

pub(super) async fn run(runtime: Arc<Runtime>, id: SessionId, jobs: Receiver<Job>) {
    let mut left_over = VecDeque::new();
    while let Some(job) = left_over.pop_front().or_else(|| runtime.sessions.next_or_retire(&id, &jobs)) {
        match job {
            Job::Command(needs, command) => match load(&runtime, &id, needs).await {
                Ok(live) => {
                    left_over = Driver::new(&runtime, live, &jobs, left_over).run(Job::Command(needs, command)).await
                }
                Err(error) => command.finish(Err(&error)),
            },
            Job::Leave(client, reply) => {
                if let Some(mut audience) = take_resting(&runtime, &id) {
                    audience.remove(&client);
                    if audience.guests.is_empty() {
                        runtime.release(&id).await;
                    }
                    audience.rest(&runtime);
                }
                let _ = reply.send(Ok(()));
            }
            Job::Delete(reply) => drop(reply.send(delete(&runtime, &id).await)),
            Job::LetGo if !is_resting(&runtime, &id) => runtime.release(&id).await,
            Job::Peek(_) | Job::ParkIfLoaded | Job::ConfirmClaim | Job::LetGo => {}
        }
        runtime.quotas.runs.note(&id, false);
        runtime.quotas.sessions.note(&id, is_resting(&runtime, &id));
    }
}

async fn load(runtime: &Arc<Runtime>, id: &SessionId, needs: Needs) -> Result<Live> {
    let has_clients = is_resting(runtime, id);
    if needs == Needs::New {
        return match has_clients {
            true => Err(Error::session_exists(id)),
            false => Ok(Live::new(runtime, State::default(), Audience::new(id), None, Timestamp::now(), false)),
        };
    }
    if !has_clients && !needs.is_met_unattended(false) {
        let record = if needs == Needs::Recipient { runtime.store.session(id).await? } else { None };
        record.filter(|it| it.is_detached || it.is_loaded_elsewhere).ok_or_else(|| not_attached(id))?;
    }
    let claim = runtime.store.claim(id).await;
    if claim.as_ref().is_err_and(is_in_doubt) {
        runtime.release_later(id);
    }
    let Claim::Granted { key, started, goes_on } = claim.map_err(|error| tenuto_store::without_doubt(&error))? else {
        return Err(Error::session_in_use(id));
    };
    let state = match fold(&runtime.store, id).await {
        Ok(state) => state,
        Err(unreadable) => {
            if !has_clients || !is_passing(&unreadable) {
                runtime.give_up(id, &unreadable).await;
            }
            return Err(unreadable);
        }
    };
    Ok(Live::new(
        runtime,
        state,
        take_resting(runtime, id).unwrap_or_else(|| Audience::new(id)),
        Some(key),
        started,
        goes_on,
    ))
}

async fn delete(runtime: &Runtime, id: &SessionId) -> Result<bool> {
    let existed = runtime.store.delete(id).await?;
    if let Some(mut audience) = take_resting(runtime, id) {
        audience.dismiss();
    }
    if existed {
        runtime.note_deleted(id).await;
    }
    Ok(existed)
}

fn is_resting(runtime: &Runtime, id: &SessionId) -> bool {
    runtime.sessions.resting.lock().contains_key(id)
}

fn take_resting(runtime: &Runtime, id: &SessionId) -> Option<Audience> {
    runtime.sessions.resting.lock().remove(id)
}

pub(super) fn not_attached(id: &SessionId) -> Error {
    Error::session_not_found(id, "Either there is none, or no client is attached to it. Resume it, or create it.")
}
