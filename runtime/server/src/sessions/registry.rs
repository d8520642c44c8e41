use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_channel::{Receiver, Sender};
use futures_util::future::join_all;
use parking_lot::Mutex;
use tenuto_protocol::{ClientId, Error, ErrorCode, Handle, Result, SessionId};
use tokio::sync::oneshot;
use tracing::Instrument;

use super::Live;
use super::audience::Audience;
use super::errand::{Errand, Needs, command};
use super::task::Task;
use crate::Runtime;

const RETRY_RELEASE: Duration = Duration::from_millis(500);
/// A store that is away must not hold a shutdown up.
const WITHDRAWING: Duration = Duration::from_millis(500);

/// Finds a session's task, and starts one where there is none.
#[derive(Default)]
pub(crate) struct Registry {
    /// A parked session has no entry.
    sessions: Mutex<HashMap<SessionId, Residency>>,
    closed: AtomicBool,
}

/// How a session is present in this runtime.
enum Residency {
    /// It has a task, with this mailbox. That is bounded by the requests that each connection may have in flight.
    Active(Sender<Errand>),
    /// It was unloaded for being idle, and is still claimed. Its clients do not notice.
    Resting(Box<Audience>),
}

/// Each of these queues its errand at once, so errands run in the order of the calls, whenever they are awaited.
impl Runtime {
    /// Runs `work` on the session, loading it if need be. The result comes after the commit.
    pub(crate) fn ask<T, F>(
        self: &Arc<Self>,
        id: &SessionId,
        needs: Needs,
        work: F,
    ) -> impl Future<Output = Result<T>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&mut Live) -> Result<T> + Send + 'static,
    {
        self.ask_about(id, needs, None, work)
    }

    /// As `ask`, for work that names something which may have happened before the session's checkpoint.
    pub(crate) fn ask_about<T, F>(
        self: &Arc<Self>,
        id: &SessionId,
        needs: Needs,
        handle: Option<Handle>,
        work: F,
    ) -> impl Future<Output = Result<T>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&mut Live) -> Result<T> + Send + 'static,
    {
        let (reply, replied) = oneshot::channel();
        let (taken, was_taken) = oneshot::channel();
        let command = command(handle, work, reply, was_taken);
        match self.sessions.check_open() {
            Ok(()) => self.queue(id, Errand::Command(needs, command)),
            Err(refusal) => drop(command.finish(Err(&refusal))),
        }
        async move {
            let _taken = taken;
            reply_from(replied).await
        }
    }

    /// Looks at the session as of its last commit. `None` if this runtime does not have it loaded.
    pub(crate) fn peek<T, F>(&self, id: &SessionId, look: F) -> impl Future<Output = Option<T>> + use<T, F>
    where
        T: Send + 'static,
        F: FnOnce(&mut Live) -> T + Send + 'static,
    {
        let (reply, replied) = oneshot::channel();
        if let Some(Residency::Active(mailbox)) = self.sessions.sessions.lock().get(id) {
            let _ = mailbox.try_send(Errand::Peek(Box::new(|live| drop(reply.send(look(live))))));
        }
        async move { replied.await.ok() }
    }

    /// Frees the session's place among the tenant's runs, if it has one, for the session that has waited longest.
    pub(super) fn give_turn_back(self: &Arc<Self>, id: &SessionId) {
        if let Some(next) = self.quotas.pass_turn_on(id) {
            drop(self.ask(&next, Needs::Stored, |live| {
                live.go_on();
                Ok(())
            }));
        }
    }

    /// Refuses further commands, and returns when those before it are done and every session is parked.
    pub(crate) async fn park_all(self: &Arc<Self>) {
        self.sessions.closed.store(true, Ordering::Relaxed);
        // What it parks from here on has stalled, unless another server is left.
        if self.options.carries_work_on() && !self.is_read_only() {
            let _ = tokio::time::timeout(WITHDRAWING, self.store.set_is_server(false)).await;
        }
        let ids: Vec<SessionId> = self.sessions.sessions.lock().keys().cloned().collect();
        let mailboxes: Vec<Sender<Errand>> = ids.iter().map(|id| self.mailbox_of(id)).collect();
        for mailbox in &mailboxes {
            let _ = mailbox.try_send(Errand::ParkIfLoaded);
        }
        join_all(mailboxes.iter().map(Sender::closed)).await;
    }

    pub(crate) fn leave(
        self: &Arc<Self>,
        id: &SessionId,
        client: ClientId,
    ) -> impl Future<Output = Result<()>> + use<> {
        let (reply, replied) = oneshot::channel();
        self.queue(id, Errand::Leave(client, reply));
        reply_from(replied)
    }

    pub(crate) fn delete(self: &Arc<Self>, id: &SessionId) -> impl Future<Output = Result<bool>> + use<> {
        let (reply, replied) = oneshot::channel();
        self.queue(id, Errand::Delete(reply));
        reply_from(replied)
    }

    pub(crate) fn rewind(
        self: &Arc<Self>,
        id: &SessionId,
        rewinding: super::Rewinding,
    ) -> impl Future<Output = Result<tenuto_protocol::Rewound>> + use<> {
        let (reply, replied) = oneshot::channel();
        match self.sessions.check_open() {
            Ok(()) => self.queue(id, Errand::Rewind(Box::new(rewinding), reply)),
            Err(refusal) => drop(reply.send(Err(refusal))),
        }
        reply_from(replied)
    }

    /// Gives up the claim on a session that cannot be loaded. Unless the cause is temporary, nobody wakes it again.
    pub(super) async fn give_up(self: &Arc<Self>, id: &SessionId, is_temporary: bool) {
        if is_temporary { self.release(id).await } else { drop(self.store.abandon(id).await) }
    }

    /// A claim that outlasted an outage would keep every node from waking the session.
    pub(super) async fn release(self: &Arc<Self>, id: &SessionId) {
        if self.store.release(id).await.is_err_and(|error| error.is_outage()) {
            self.release_later(id);
        }
    }

    pub(super) fn release_later(self: &Arc<Self>, id: &SessionId) {
        let (runtime, id) = (self.clone(), id.clone());
        tokio::spawn(async move {
            tokio::time::sleep(RETRY_RELEASE).await;
            runtime.queue(&id, Errand::LetGo);
        });
    }

    fn queue(self: &Arc<Self>, id: &SessionId, errand: Errand) {
        let _ = self.mailbox_of(id).try_send(errand);
    }

    fn mailbox_of(self: &Arc<Self>, id: &SessionId) -> Sender<Errand> {
        let mut sessions = self.sessions.sessions.lock();
        if let Some(Residency::Active(mailbox)) = sessions.get(id) {
            return mailbox.clone();
        }
        let (mailbox, errands) = async_channel::unbounded();
        let audience = match sessions.insert(id.clone(), Residency::Active(mailbox.clone())) {
            Some(Residency::Resting(audience)) => *audience,
            _ => Audience::new(id),
        };
        let span = tracing::debug_span!(parent: None, "session", %id);
        tokio::spawn(Task { runtime: self.clone(), errands, audience }.run().instrument(span));
        mailbox
    }
}

impl Registry {
    pub fn check_open(&self) -> Result<()> {
        match self.closed.load(Ordering::Relaxed) {
            true => {
                Err(Error::new(ErrorCode::ShuttingDown, "SERVER_SHUTTING_DOWN: start a new runtime, and resume there."))
            }
            false => Ok(()),
        }
    }

    /// Whether the session is loaded here, or has clients here.
    pub fn has(&self, id: &SessionId) -> bool {
        self.sessions.lock().contains_key(id)
    }

    pub fn confirm_claims(&self) {
        for residency in self.sessions.lock().values() {
            if let Residency::Active(mailbox) = residency {
                let _ = mailbox.try_send(Errand::ConfirmClaim);
            }
        }
    }

    /// The next errand. With none, the task is struck off under the same lock that queues errands, so none is stranded.
    pub(super) fn next_or_retire(&self, errands: &Receiver<Errand>, audience: &Audience) -> Option<Errand> {
        let mut sessions = self.sessions.lock();
        let errand = errands.try_recv().ok();
        if errand.is_none() && audience.guests.is_empty() {
            sessions.remove(&audience.session);
        } else if errand.is_none() {
            sessions.insert(audience.session.clone(), Residency::Resting(Box::new(audience.clone())));
        }
        errand
    }
}

async fn reply_from<T>(replied: oneshot::Receiver<Result<T>>) -> Result<T> {
    replied.await.map_err(|_| super::driver::bug())?
}
