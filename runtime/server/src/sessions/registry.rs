use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_channel::{Receiver, Sender};
use futures_util::future::join_all;
use parking_lot::Mutex;
use tenuto_protocol::{ClientId, Error, ErrorCode, Handle, Result, SessionId};
use tenuto_store::is_outage;
use tokio::sync::oneshot;

use super::audience::Audience;
use super::job::{Job, Needs, command};
use super::{Live, is_passing, task};
use crate::Runtime;

const RETRY_RELEASE: Duration = Duration::from_millis(500);

/// Finds a session's task, and starts one where there is none. A parked session has no entry here.
#[derive(Default)]
pub(crate) struct Registry {
    /// A mailbox is bounded by the requests that each connection may have in flight.
    mailboxes: Mutex<HashMap<SessionId, Sender<Job>>>,
    /// The clients of sessions that were unloaded for being idle. They do not notice.
    pub(super) resting: Mutex<HashMap<SessionId, Audience>>,
    closed: AtomicBool,
}

/// Each of these queues its job at once, so jobs run in the order of the calls, whenever they are awaited.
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
        let command = command(handle, work, reply);
        match self.sessions.check_open() {
            Ok(()) => self.queue(id, Job::Command(needs, command)),
            Err(refusal) => command.finish(Err(&refusal)),
        }
        reply_from(replied)
    }

    /// Looks at the session as of its last commit. `None` if this runtime does not have it loaded.
    pub(crate) async fn peek<T: Send + 'static>(
        &self,
        id: &SessionId,
        look: impl FnOnce(&mut Live) -> T + Send + 'static,
    ) -> Option<T> {
        let (reply, replied) = oneshot::channel();
        let job = Job::Peek(Box::new(|live| drop(reply.send(look(live)))));
        self.sessions.mailboxes.lock().get(id)?.try_send(job).ok()?;
        replied.await.ok()
    }

    pub(crate) fn leave(
        self: &Arc<Self>,
        id: &SessionId,
        client: ClientId,
    ) -> impl Future<Output = Result<()>> + use<> {
        let (reply, replied) = oneshot::channel();
        self.queue(id, Job::Leave(client, reply));
        reply_from(replied)
    }

    pub(crate) fn delete(self: &Arc<Self>, id: &SessionId) -> impl Future<Output = Result<bool>> + use<> {
        let (reply, replied) = oneshot::channel();
        self.queue(id, Job::Delete(reply));
        reply_from(replied)
    }

    /// Gives up the claim on a session that `cause` keeps from being loaded.
    pub(super) async fn give_up(self: &Arc<Self>, id: &SessionId, cause: &Error) {
        if is_passing(cause) { self.release(id).await } else { drop(self.store.abandon(id).await) }
    }

    /// A claim that outlasted an outage would keep every node from waking the session.
    pub(super) async fn release(self: &Arc<Self>, id: &SessionId) {
        if self.store.release(id).await.is_err_and(|error| is_outage(&error)) {
            self.release_later(id);
        }
    }

    pub(super) fn release_later(self: &Arc<Self>, id: &SessionId) {
        let (runtime, id) = (self.clone(), id.clone());
        tokio::spawn(async move {
            tokio::time::sleep(RETRY_RELEASE).await;
            runtime.queue(&id, Job::LetGo);
        });
    }

    fn queue(self: &Arc<Self>, id: &SessionId, job: Job) {
        let mut mailboxes = self.sessions.mailboxes.lock();
        let mailbox = mailboxes.entry(id.clone()).or_insert_with(|| {
            let (mailbox, jobs) = async_channel::unbounded();
            tokio::spawn(task::run(self.clone(), id.clone(), jobs));
            mailbox
        });
        if mailbox.try_send(job).is_err() {
            mailboxes.remove(id);
        }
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
        self.mailboxes.lock().contains_key(id) || self.resting.lock().contains_key(id)
    }

    pub fn confirm_claims(&self) {
        self.mailboxes.lock().values().for_each(|mailbox| drop(mailbox.try_send(Job::ConfirmClaim)));
    }

    /// Refuses further commands, and returns when those before it are done and every session is parked.
    pub async fn park_all(&self) {
        self.closed.store(true, Ordering::Relaxed);
        let mailboxes: Vec<_> = self.mailboxes.lock().values().cloned().collect();
        for mailbox in &mailboxes {
            let _ = mailbox.try_send(Job::ParkIfLoaded);
        }
        join_all(mailboxes.iter().map(Sender::closed)).await;
    }

    /// The next job. With none, the task is struck off under the same lock that queues jobs, so none is stranded.
    pub(super) fn next_or_retire(&self, id: &SessionId, jobs: &Receiver<Job>) -> Option<Job> {
        let mut mailboxes = self.mailboxes.lock();
        let job = jobs.try_recv().ok();
        if job.is_none() {
            mailboxes.remove(id);
        }
        job
    }
}

async fn reply_from<T>(replied: oneshot::Receiver<Result<T>>) -> Result<T> {
    replied.await.map_err(|_| super::driver::bug())?
}
