//! A session's task. It does the errands that need no engine, loads the session for one that does, and ends when there
//! are none left.

use std::collections::VecDeque;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use async_channel::Receiver;
use futures_util::FutureExt;
use tenuto_engine::{Printed, State};
use tenuto_protocol::{CallId, Error, Result, SessionId};
use tenuto_store::{Claim, StoreError};

use super::Live;
use super::audience::Audience;
use super::driver::Driver;
use super::errand::{Errand, Needs};
use super::fold::{Folded, fold_counting};
use super::launches::printed;
use crate::{Runtime, detached};

pub(super) struct Task {
    pub runtime: Arc<Runtime>,
    pub errands: Receiver<Errand>,
    /// The clients that stay attached while the session is not loaded. A driver has them while it runs.
    pub audience: Audience,
}

impl Task {
    pub async fn run(mut self) {
        let id = self.audience.session.clone();
        let runtime = self.runtime.clone();
        let mut left_over = VecDeque::new();
        while let Some(errand) =
            left_over.pop_front().or_else(|| runtime.sessions.next_or_retire(&self.errands, &self.audience))
        {
            match AssertUnwindSafe(self.do_errand(errand, std::mem::take(&mut left_over))).catch_unwind().await {
                Ok(errands) => left_over = errands,
                // The engine is lost, and its clients with it. They know what to do about a connection that ends.
                Err(_) => {
                    tracing::error!("the session's task hit a bug, and the session was unloaded");
                    runtime.close_connections_of(&id);
                    runtime.give_up(&id, false).await;
                }
            }
            runtime.give_turn_back(&id);
            runtime.quotas.sessions.note(&id, self.has_clients());
        }
    }

    fn has_clients(&self) -> bool {
        !self.audience.guests.is_empty()
    }

    /// Returns the errands that were taken from the mailbox and are still to do.
    async fn do_errand(&mut self, errand: Errand, left_over: VecDeque<Errand>) -> VecDeque<Errand> {
        let id = self.audience.session.clone();
        match errand {
            Errand::Command(needs, command) => match self.load(needs).await {
                Ok(live) => return self.drive(live, Errand::Command(needs, command), left_over).await,
                Err(error) => drop(command.finish(Err(&error))),
            },
            Errand::Rewind(rewinding, reply) => match self.load(Needs::StoredAlone).await {
                Ok(live) => return self.drive(live, Errand::Rewind(rewinding, reply), left_over).await,
                Err(error) => drop(reply.send(Err(error))),
            },
            // Its clients have to hear of the park, and its claim has to go.
            Errand::ParkIfLoaded if self.has_clients() => match self.load(Needs::Stored).await {
                Ok(live) => return self.drive(live, Errand::ParkIfLoaded, left_over).await,
                Err(_) => self.runtime.release(&id).await,
            },
            Errand::Leave(client, reply) => {
                if self.audience.remove(&client).is_some() && !self.has_clients() {
                    self.runtime.release(&id).await;
                }
                let _ = reply.send(Ok(()));
            }
            Errand::Delete(reply) => drop(reply.send(self.delete().await)),
            Errand::LetGo if !self.has_clients() => self.runtime.release(&id).await,
            Errand::Peek(_) | Errand::ParkIfLoaded | Errand::ConfirmClaim | Errand::LetGo => {}
        }
        left_over
    }

    async fn drive(&mut self, live: Box<Live>, first: Errand, held: VecDeque<Errand>) -> VecDeque<Errand> {
        tracing::debug!(seq = live.committed, "loaded");
        let (audience, left_over) = Driver::new(&self.runtime, live, &self.errands, held).run(first).await;
        tracing::debug!(clients = audience.guests.len(), "unloaded");
        self.audience = audience;
        left_over
    }

    async fn load(&mut self, needs: Needs) -> Result<Box<Live>> {
        let runtime = &self.runtime;
        let id = &self.audience.session.clone();
        let has_clients = self.has_clients();
        if needs == Needs::New {
            if has_clients {
                return Err(Error::session_exists(id));
            }
            let nothing = Folded { state: State::default(), events_read: 0 };
            return Ok(Box::new(Live::new(runtime, nothing, Audience::new(id), None, Vec::new())));
        }
        if !has_clients && !needs.is_met_unattended(false) {
            let record = if needs == Needs::Recipient { runtime.store.session(id).await? } else { None };
            record.filter(|it| it.is_detached || it.is_loaded_elsewhere).ok_or_else(|| not_attached(id))?;
        }
        let claim = runtime.store.claim(id).await;
        if matches!(claim, Err(StoreError::InDoubt)) {
            runtime.release_later(id);
        }
        let Claim::Granted(granted) = claim.map_err(StoreError::without_doubt)? else {
            return Err(Error::session_in_use(id));
        };
        let folded = match Box::pin(fold_counting(&runtime.store, id)).await {
            Ok(folded) => folded,
            Err(unreadable) => {
                if !has_clients || !unreadable.is_temporary() {
                    runtime.give_up(id, unreadable.is_temporary()).await;
                }
                return Err(unreadable.into());
            }
        };
        if folded.state.tracks_files()
            && let Err(error) = Box::pin(crate::rewind::recovery::settle_session(runtime, id)).await
        {
            if !has_clients {
                runtime.release(id).await;
            }
            return Err(error);
        }
        let outputs = last_outputs(runtime, id, folded.state.running_commands().cloned().collect()).await;
        let audience = std::mem::replace(&mut self.audience, Audience::new(id));
        Ok(Box::new(Live::new(runtime, folded, audience, Some(granted), outputs)))
    }

    async fn delete(&mut self) -> Result<bool> {
        let id = self.audience.session.clone();
        detached::adopt_own(&self.runtime).await?;
        let existed = self.runtime.store.delete(&id).await?;
        self.audience.dismiss();
        if existed {
            self.runtime.note_deleted(&id).await;
        }
        Ok(existed)
    }
}

/// What each command had last printed, as far as this machine has it.
async fn last_outputs(runtime: &Runtime, id: &SessionId, calls: Vec<CallId>) -> Vec<(CallId, Printed)> {
    if calls.is_empty() {
        return Vec::new();
    }
    let (jobs, id) = (runtime.jobs.clone(), id.clone());
    let read = move |call: CallId| {
        let (_, piece) = jobs.command(&id, &call).read(0, Printed::TAIL_BYTES as u64);
        (call, printed(piece))
    };
    tokio::task::spawn_blocking(move || calls.into_iter().map(read).collect()).await.unwrap_or_default()
}

pub(super) fn not_attached(id: &SessionId) -> Error {
    Error::session_not_found(id, "Either there is none, or no client is attached to it. Resume it, or create it.")
}
