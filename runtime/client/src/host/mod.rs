//! A worker for the sessions that have certain labels.
//!
//! `search` finds the sessions that stall, and `hosted` sees each through on a task of its own.

mod hosted;
mod search;
mod setbacks;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, join_all};
use parking_lot::Mutex;
use tenuto_protocol::{Error, ErrorCode, Labels, Message, Result, SendParams, Sent, SessionId};
use tokio::sync::{Semaphore, mpsc, oneshot, watch};
use tokio::time::{Instant, sleep_until};

use self::hosted::Errand;
use self::search::Search;
use self::setbacks::Setbacks;
use crate::link::Link;
use crate::{Client, Events, HandlerError, Session, SessionConfig};

/// Opens the sessions with its labels when they stall, and lets them go when they are idle or wait only for a person.
///
/// Of many hosts, one gets each stall. Dropping it stops it, with [`Host::GRACE`].
#[must_use = "a host stops when it is dropped"]
pub struct Host(Arc<Shared>);

/// What a host's tasks have in common.
pub(crate) struct Shared {
    client: Client,
    labels: Labels,
    planner: Planner,
    /// One permit for each session that the host has taken up.
    places: Arc<Semaphore>,
    /// The mailbox of each session's task. A task leaves this map only under its lock, with an empty mailbox.
    sessions: Mutex<HashMap<SessionId, mpsc::UnboundedSender<Errand>>>,
    setbacks: Setbacks,
    /// Once the host is stopping: when it leaves its sessions, whatever they are doing. Each task holds a receiver
    /// for as long as it runs.
    deadline: watch::Sender<Option<Instant>>,
}

/// How to open one session.
pub(crate) struct Plan {
    pub config: SessionConfig,
    /// Another language's SDK wants to know how the opening went, to keep or withdraw its handlers.
    pub opened: Option<oneshot::Sender<Result<(Session, Events)>>>,
}

pub(crate) type Planner =
    Box<dyn Fn(SessionId, Labels) -> BoxFuture<'static, Result<Plan, HandlerError>> + Send + Sync>;

/// No grace is longer, so that a deadline is always a valid instant.
const LONGEST_GRACE: Duration = Duration::from_secs(365 * 24 * 3600);

impl Client {
    /// Makes this process a worker for the sessions that have all of `labels`.
    ///
    /// `options` makes a session's config from its id and labels, each time that the session is opened. If it fails,
    /// or lacks what the session needs, the host logs a warning and tries that session again after a growing pause.
    pub async fn host<F>(
        &self,
        labels: Labels,
        options: impl Fn(SessionId, Labels) -> F + Send + Sync + 'static,
    ) -> Result<Host>
    where
        F: Future<Output = Result<SessionConfig, HandlerError>> + Send + 'static,
    {
        self.host_at_most(Host::LIMIT, labels, options).await
    }

    /// As [`Client::host`], for up to `limit` stalled sessions at once.
    pub async fn host_at_most<F>(
        &self,
        limit: usize,
        labels: Labels,
        options: impl Fn(SessionId, Labels) -> F + Send + Sync + 'static,
    ) -> Result<Host>
    where
        F: Future<Output = Result<SessionConfig, HandlerError>> + Send + 'static,
    {
        let plan = |config| Plan { config, opened: None };
        let planner = move |id, labels| options(id, labels).map(move |config| config.map(plan)).boxed();
        Host::start(self, limit, labels, Box::new(planner)).await
    }
}

impl Host {
    /// How many stalled sessions a host takes up at once, unless it is told otherwise.
    pub const LIMIT: usize = 100;
    /// How long running tools get to finish when a host is dropped.
    pub const GRACE: Duration = Duration::from_secs(10);

    pub(crate) async fn start(client: &Client, limit: usize, labels: Labels, planner: Planner) -> Result<Self> {
        if limit == 0 {
            return Err(Error::invalid_params("A host's `limit` must be 1 or more. Leave it out for the default."));
        }
        let shared = Arc::new(Shared {
            client: client.clone(),
            labels,
            planner,
            places: Arc::new(Semaphore::new(limit.min(Semaphore::MAX_PERMITS))),
            sessions: Mutex::default(),
            setbacks: Setbacks::default(),
            deadline: watch::Sender::default(),
        });
        let search = Search::begin(shared.clone()).await?;
        let mut hosts = client.link().hosts.lock();
        hosts.retain(|host| host.strong_count() > 0);
        hosts.push(Arc::downgrade(&shared));
        tokio::spawn(search.run(shared.deadline.subscribe()));
        Ok(Self(shared))
    }

    /// Sends a message to one of this host's sessions, and sees its run through as it would a stalled one.
    ///
    /// A session that does not exist is created, with `labels` beside the host's own.
    pub async fn send(&self, session: impl Into<SessionId>, labels: Labels, message: Message) -> Result<Sent> {
        self.send_params(SendParams::new(session.into(), message), labels).await
    }

    pub(crate) async fn send_params(&self, params: SendParams, labels: Labels) -> Result<Sent> {
        let (reply, replied) = oneshot::channel();
        let id = params.session_id.clone();
        self.0.give(&id, Errand::Send { params: Box::new(params), labels, reply });
        replied.await.unwrap_or_else(|_| {
            let message = "The host has stopped. Send the message through another, with the same idempotency key.";
            Err(self.0.link().why_closed().unwrap_or_else(|| Error::new(ErrorCode::ShuttingDown, message)))
        })
    }

    /// Takes no more sessions, and leaves each as soon as none of its tools is running, or else after `grace`.
    /// Other hosts carry their runs on.
    pub async fn stop(&self, grace: Duration) {
        self.0.stop(grace).await;
    }

    /// Waits until the host has stopped. It fails if that was because the client lost its runtime for good.
    pub async fn stopped(&self) -> Result<()> {
        self.0.deadline.closed().await;
        match self.0.link().why_closed() {
            Some(reason) if !self.0.is_stopping() => Err(reason),
            _ => Ok(()),
        }
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        self.0.begin_to_stop(Self::GRACE);
    }
}

impl Link {
    /// A host that went on would take up the very sessions that its client is leaving.
    pub fn stop_hosts(&self, grace: Duration) -> impl Future<Output = ()> + use<> {
        let hosts: Vec<_> = self.hosts.lock().iter().filter_map(|host| host.upgrade()).collect();
        hosts.iter().for_each(|host| host.begin_to_stop(grace));
        async move {
            join_all(hosts.iter().map(|host| host.deadline.closed())).await;
        }
    }
}

impl Shared {
    fn link(&self) -> &Arc<Link> {
        self.client.link()
    }

    fn is_for(&self, labels: &Labels) -> bool {
        self.labels.iter().all(|(name, value)| labels.get(name) == Some(value))
    }

    /// Hands an errand to the session's task, and starts one if there is none. A host that is stopping drops the errand.
    fn give(self: &Arc<Self>, id: &SessionId, errand: Errand) {
        let deadline = self.deadline.subscribe();
        if self.is_stopping() {
            return;
        }
        let mut sessions = self.sessions.lock();
        let mailbox = sessions.entry(id.clone()).or_insert_with(|| hosted::spawn(self.clone(), id.clone(), deadline));
        let _ = mailbox.send(errand);
    }

    fn is_stopping(&self) -> bool {
        self.deadline.borrow().is_some()
    }

    fn begin_to_stop(&self, grace: Duration) {
        let asked = Instant::now() + grace.min(LONGEST_GRACE);
        self.deadline.send_modify(|deadline| *deadline = Some(deadline.map_or(asked, |earlier| earlier.min(asked))));
    }

    async fn stop(&self, grace: Duration) {
        self.begin_to_stop(grace);
        self.deadline.closed().await;
    }
}

/// Waits until the deadline has passed. A later stop may bring it forward.
async fn time_is_up(mut deadline: watch::Receiver<Option<Instant>>) {
    loop {
        let due = *deadline.borrow_and_update();
        tokio::select! {
            () = sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => return,
            _ = deadline.changed() => {}
        }
    }
}
