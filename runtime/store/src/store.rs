use std::sync::Arc;
use std::time::Duration;

use tenuto_protocol::{
    Address, Event, EventJson, Fault, Handle, Labels, Mail, MessageId, OpenRequest, SessionId, SessionMetadata,
    SessionState, Stall, Timestamp, ToolCallId, UsageReport, WatchEntry,
};
use tokio::sync::{broadcast, oneshot};

use crate::backend::{Backend, Errand};
use crate::failure::Attempt;
use crate::news::Subscribers;
use crate::records::*;
use crate::sql::Sql;
use crate::tables::Tables;
use crate::{Interceptor, News, Operation, SentRelay, StoreError, StoreResult};

/// One tenant's part of a database. Nothing here can name another's.
///
/// A write that returns `Ok` is durable. Reads never claim a session.
#[derive(Clone)]
pub struct Store {
    backend: Arc<dyn Backend>,
    tenant: Arc<str>,
    subscribers: Subscribers,
    interceptor: Option<Arc<dyn Interceptor>>,
}

/// Writing a log.
impl Store {
    /// Makes this runtime the session's one writer, unless a live runtime is.
    pub async fn claim(&self, id: &SessionId) -> StoreResult<Claim> {
        let session = id.clone();
        let (claim, has_parked) = self.write(Operation::Claim(id), move |tables| tables.claim(&session)).await?;
        if has_parked {
            self.subscribers.publish(None, &News::Anything);
        }
        Ok(claim)
    }

    /// Fails with [`StoreError::Fenced`] if this runtime has lost its claim. A commit that is in doubt may be given again:
    /// it is stored once.
    pub async fn commit(&self, commit: &Arc<Commit>) -> StoreResult<SessionKey> {
        self.intercept(Operation::Commit(commit), async {
            let first = commit.clone();
            let mut committed = self.submit(false, move |tables| Ok((tables.commit(&first)?, tables.sql.me()))).await;
            if let Err(StoreError::Fenced(_)) = committed {
                let again = commit.clone();
                committed =
                    self.submit(false, move |tables| Ok((tables.find_committed(&again)?, tables.sql.me()))).await;
            }
            self.unless_lapsed(committed?)
        })
        .await
    }

    /// Gives up a claim without a commit.
    pub async fn release(&self, id: &SessionId) -> StoreResult<()> {
        self.let_go(id, true).await
    }

    /// As `release`, for a session that cannot be loaded. Nothing wakes it again, or it would be tried without end.
    pub async fn abandon(&self, id: &SessionId) -> StoreResult<()> {
        self.let_go(id, false).await
    }

    async fn let_go(&self, id: &SessionId, may_wake: bool) -> StoreResult<()> {
        let session = id.clone();
        self.write(Operation::Release(id), move |tables| tables.release(&session, may_wake)).await?;
        // It may have stalled, and no commit tells this runtime's own listeners of that.
        self.subscribers.publish(Some(&self.tenant), &News::Feed);
        self.subscribers.publish(Some(&self.tenant), &News::Session(id.clone()));
        Ok(())
    }

    /// Erases a session. Returns whether it existed.
    pub async fn delete(&self, id: &SessionId) -> StoreResult<bool> {
        let session = id.clone();
        self.intercept(Operation::Delete(id), self.submit(true, move |tables| tables.delete(&session))).await
    }

    /// Erases some of the sessions that have been finished and untouched since before `cutoff`, and names them.
    pub async fn expire(&self, cutoff: Timestamp) -> StoreResult<Vec<SessionId>> {
        self.intercept(Operation::Write, self.submit(true, move |tables| tables.expire(cutoff))).await
    }
}

/// Reading.
impl Store {
    pub async fn session(&self, id: &SessionId) -> StoreResult<Option<SessionRecord>> {
        let id = id.clone();
        self.query(move |tables| tables.session(&id)).await
    }

    /// The last changed first.
    pub async fn recent_sessions(
        &self,
        cwd: Option<String>,
        limit: Option<usize>,
    ) -> StoreResult<Vec<SessionMetadata>> {
        self.query(move |tables| tables.recent_sessions(&cwd, limit)).await
    }

    /// The newest first.
    pub async fn page_sessions(
        &self,
        labels: Labels,
        state: Option<SessionState>,
        page: Page,
    ) -> StoreResult<Paged<SessionMetadata>> {
        if state.is_some() {
            self.park_orphans().await?;
        }
        self.query(move |tables| tables.page_sessions(&labels, state, page)).await
    }

    pub async fn threads(&self, query: ThreadQuery) -> StoreResult<ThreadRecords> {
        if query.state.is_some() {
            self.park_orphans().await?;
        }
        self.query(move |tables| tables.threads(&query)).await
    }

    pub async fn thread(&self, id: &SessionId) -> StoreResult<Option<ThreadRecord>> {
        let id = id.clone();
        self.query(move |tables| tables.thread(&id)).await
    }

    /// A stretch of the log as it was stored. Positions are `seq`s.
    pub async fn read(&self, id: &SessionId, query: LogQuery) -> StoreResult<Paged<(u64, EventJson)>> {
        let id = id.clone();
        self.query(move |tables| tables.read(&id, &query)).await
    }

    /// The next events after `seq`, decoded and checked for gaps.
    pub async fn events_after(&self, id: &SessionId, seq: u64) -> StoreResult<Paged<Event>> {
        let id = id.clone();
        self.query(move |tables| tables.events_after(&id, seq)).await
    }

    pub async fn checkpoint(&self, id: &SessionId) -> StoreResult<Option<String>> {
        let id = id.clone();
        self.query(move |tables| tables.checkpoint(&id)).await
    }

    pub async fn find(&self, id: &SessionId, handle: &Handle) -> StoreResult<Option<Event>> {
        let (id, handle) = (id.clone(), handle.to_string());
        self.query(move |tables| tables.find(&id, &handle)).await
    }

    pub async fn run(&self, id: &SessionId, message: &MessageId) -> StoreResult<Option<RunRecord>> {
        let (id, message) = (id.clone(), message.clone());
        self.query(move |tables| tables.run(&id, &message)).await
    }

    /// The oldest first.
    pub async fn open_requests(&self, session: Option<SessionId>, page: Page) -> StoreResult<Paged<OpenRequest>> {
        self.find_requests(RequestQuery { session, ..RequestQuery::default() }, page).await
    }

    pub async fn find_requests(&self, query: RequestQuery, page: Page) -> StoreResult<Paged<OpenRequest>> {
        self.query(move |tables| tables.open_requests(&query, page)).await
    }

    pub async fn count_requests_for_people(&self) -> StoreResult<u64> {
        self.query(|tables| tables.count_requests_for_people()).await
    }

    /// At most two of the sessions that have an open call with this `toolCallId` or `callId`.
    pub async fn sessions_with_call(&self, id: &ToolCallId) -> StoreResult<Vec<SessionId>> {
        let id = id.clone();
        self.query(move |tables| tables.sessions_with_call(&id)).await
    }

    /// The oldest first.
    pub async fn stalls(&self, labels: Labels, page: Page) -> StoreResult<Paged<Stall>> {
        self.park_orphans().await?;
        self.query(move |tables| tables.stalls(&labels, page)).await
    }

    pub async fn stall_of(&self, id: &SessionId) -> StoreResult<Option<Stall>> {
        let id = id.clone();
        self.query(move |tables| tables.stall_of(&id)).await
    }

    /// How many runs of all tenants have this need, which is given as its word on the wire.
    pub async fn count_stalls(&self, need: &'static str) -> StoreResult<u64> {
        self.query(move |tables| tables.count_stalls(need)).await
    }

    pub async fn usage(&self, query: UsageQuery) -> StoreResult<UsageReport> {
        while self.query(|tables| tables.has_unbilled_logs()).await? {
            self.write(Operation::Write, |tables| tables.bill_old_logs()).await?;
        }
        self.query(move |tables| tables.usage(&query)).await
    }

    /// Requests opened and settled and runs stalled and ended, in the order of their commits.
    pub async fn feed(&self, page: Page) -> StoreResult<Vec<WatchEntry>> {
        self.query(move |tables| tables.feed(page)).await
    }

    pub async fn feed_end(&self) -> StoreResult<u64> {
        self.query(|tables| tables.feed_end()).await
    }

    /// The unloaded sessions whose deadlines come first.
    pub async fn deadlines(&self) -> StoreResult<Vec<(SessionId, Timestamp)>> {
        self.park_orphans().await?;
        self.find_if_present(|tables| tables.deadlines()).await
    }

    /// Some of the unloaded sessions that should go on by themselves.
    pub async fn unfinished(&self) -> StoreResult<Vec<SessionId>> {
        self.park_orphans().await?;
        self.find_if_present(|tables| tables.unfinished()).await
    }

    /// One more such session, which `unfinished` leaves out because its step may be what takes runtimes down.
    pub async fn suspect(&self) -> StoreResult<Option<SessionId>> {
        Ok(self.find_if_present(|tables| tables.suspect()).await?.pop())
    }
}

/// Between runtimes.
impl Store {
    /// Leaves a command for the session's owner. Returns `None` if it has no live owner but this runtime.
    pub async fn relay(&self, id: &SessionId, command: String) -> StoreResult<Option<SentRelay>> {
        let id = id.clone();
        let sent = self.write(Operation::Write, move |tables| tables.relay(&id, &command)).await?;
        Ok(sent.map(|relay| SentRelay::new(self.clone(), relay)))
    }

    /// Takes the commands that were left for this runtime. Each is taken once.
    pub async fn take_relays(&self) -> StoreResult<Vec<Relay>> {
        if !self.backend.exists() || !self.query(|tables| tables.has_relays()).await? {
            return Ok(Vec::new());
        }
        self.unless_lapsed(self.write(Operation::Write, |tables| Ok((tables.take_relays()?, tables.sql.me()))).await?)
    }

    pub async fn reply(&self, relay: RelayId, verdict: String) -> StoreResult<()> {
        self.write(Operation::Write, move |tables| tables.reply(relay, &verdict)).await
    }

    /// Makes `has_server` true for every runtime on the store, for as long as this one lives or until it
    /// takes that back.
    pub async fn set_is_server(&self, is_server: bool) -> StoreResult<()> {
        self.write(Operation::Write, move |tables| tables.sql.set_is_server(is_server)).await
    }

    /// Fails unless the store takes a write now.
    pub async fn try_writing(&self) -> StoreResult<()> {
        self.write(Operation::Write, |tables| tables.try_writing()).await
    }

    pub async fn has_server(&self) -> StoreResult<bool> {
        self.query(|tables| tables.sql.has_server()).await
    }

    /// How long a dead runtime keeps its claims.
    pub fn lease(&self) -> Duration {
        self.backend.lease()
    }

    pub fn news(&self) -> broadcast::Receiver<News> {
        self.subscribers.subscribe(&self.tenant)
    }
}

/// Who sits where, and their mail.
///
/// A seat changes hands, and mail moves into a session, only in the commit that logs it there. That commit fails if
/// the seat is taken or the mail has moved, which is what makes each happen once.
impl Store {
    /// The oldest first.
    pub async fn occupants(&self) -> StoreResult<Vec<Occupant>> {
        self.query(|tables| tables.occupants()).await
    }

    /// The seat that a session took last, whether or not it still has it.
    pub async fn last_seat(&self, id: &SessionId) -> StoreResult<Option<Address>> {
        let id = id.clone();
        self.query(move |tables| tables.last_seat(&id)).await
    }

    /// Returns whether it was there already. Refuses a full mailbox, and a worker that does not exist.
    pub async fn post(&self, mail: Mail) -> StoreResult<bool> {
        self.write(Operation::Write, move |tables| tables.post(&mail)).await
    }

    pub async fn mail(&self, id: &MessageId) -> StoreResult<Option<Mail>> {
        let id = id.clone();
        self.query(move |tables| tables.mail(&id)).await
    }

    /// The newest first.
    pub async fn list_mail(
        &self,
        workspace: Option<String>,
        label: Option<String>,
        page: Page,
    ) -> StoreResult<Paged<Mail>> {
        self.query(move |tables| tables.list_mail(&workspace, &label, page)).await
    }

    /// Each seat that has mail which no session has taken.
    pub async fn unopened(&self) -> StoreResult<Vec<Unopened>> {
        self.find_if_present(|tables| tables.unopened()).await
    }

    /// The oldest first.
    pub async fn unopened_at(&self, seat: &Address) -> StoreResult<Vec<Mail>> {
        let seat = seat.clone();
        self.query(move |tables| tables.unopened_at(&seat)).await
    }

    /// Gives up on those of these that no session has taken, and leaves a notice for the sender of each.
    pub async fn return_mail(&self, ids: Vec<MessageId>, fault: Fault) -> StoreResult<()> {
        self.write(Operation::Write, move |tables| ids.iter().try_for_each(|id| tables.return_mail(id, "sent", &fault)))
            .await
    }
}

impl Store {
    pub(crate) fn new(
        backend: Arc<dyn Backend>,
        tenant: Arc<str>,
        subscribers: Subscribers,
        interceptor: Option<Arc<dyn Interceptor>>,
    ) -> Self {
        Self { backend, tenant, subscribers, interceptor }
    }

    async fn intercept<T>(
        &self,
        operation: Operation<'_>,
        work: impl Future<Output = StoreResult<T>>,
    ) -> StoreResult<T> {
        if let Some(interceptor) = &self.interceptor {
            interceptor.before(operation).await?;
        }
        let found = work.await?;
        if let Some(interceptor) = &self.interceptor {
            interceptor.after(operation).await?;
        }
        Ok(found)
    }

    pub(crate) async fn write<T: Send + 'static>(
        &self,
        operation: Operation<'_>,
        work: impl Fn(&Tables) -> Attempt<T> + Send + 'static,
    ) -> StoreResult<T> {
        self.intercept(operation, self.submit(false, work)).await
    }

    /// Queues a write whose result nobody waits for.
    pub(crate) fn write_unobserved<T: Send + 'static>(&self, work: impl Fn(&Tables) -> Attempt<T> + Send + 'static) {
        let (reply, _) = oneshot::channel();
        self.backend.write(Box::new(Work { tenant: self.tenant.clone(), work, found: None, erases: false, reply }));
    }

    async fn submit<T: Send + 'static>(
        &self,
        erases: bool,
        work: impl Fn(&Tables) -> Attempt<T> + Send + 'static,
    ) -> StoreResult<T> {
        let (reply, replied) = oneshot::channel();
        self.backend.write(Box::new(Work { tenant: self.tenant.clone(), work, found: None, erases, reply }));
        replied.await.map_err(StoreError::thread_lost)?
    }

    pub(crate) async fn query<T: Send + 'static>(
        &self,
        work: impl Fn(&Tables) -> Attempt<T> + Send + 'static,
    ) -> StoreResult<T> {
        self.intercept(Operation::Read, async {
            let (reply, replied) = oneshot::channel();
            let errand = Work { tenant: self.tenant.clone(), work, found: None, erases: false, reply };
            self.backend.read(Box::new(errand)).await;
            replied.await.map_err(StoreError::thread_lost)?
        })
        .await
    }

    /// For a write that leads to effects. The process may have been frozen since, for so long that they are now
    /// another's to start.
    fn unless_lapsed<T>(&self, (written, me): (T, String)) -> StoreResult<T> {
        if self.backend.is_leased(&me) { Ok(written) } else { Err(StoreError::InDoubt) }
    }

    async fn find_if_present<T: Send + 'static>(&self, find: fn(&Tables) -> Attempt<Vec<T>>) -> StoreResult<Vec<T>> {
        if self.backend.exists() { self.query(find).await } else { Ok(Vec::new()) }
    }

    /// Where there are leases, whoever ends one does this.
    async fn park_orphans(&self) -> StoreResult<()> {
        if !self.lease().is_zero() {
            return Ok(());
        }
        let dead = self.find_if_present(|tables| tables.dead_owners()).await?;
        if !dead.is_empty() {
            let park = move |tables: &Tables| dead.iter().try_for_each(|owner| tables.park_sessions_of(owner));
            self.write(Operation::Write, park).await?;
            self.subscribers.publish(None, &News::Anything);
        }
        Ok(())
    }
}

struct Work<T, F> {
    tenant: Arc<str>,
    work: F,
    found: Option<T>,
    erases: bool,
    reply: oneshot::Sender<StoreResult<T>>,
}

impl<T: Send, F: Fn(&Tables) -> Attempt<T> + Send> Errand for Work<T, F> {
    fn run(&mut self, sql: &dyn Sql) -> Attempt<()> {
        self.found = Some((self.work)(&Tables { sql, tenant: &self.tenant })?);
        Ok(())
    }

    fn finish(self: Box<Self>, committed: StoreResult<()>) {
        let Self { found, reply, .. } = *self;
        if let Some(result) = committed.map(|()| found).transpose() {
            let _ = reply.send(result);
        }
    }

    fn tenant(&self) -> &str {
        &self.tenant
    }

    fn erases(&self) -> bool {
        self.erases
    }
}

/// Visits a session's events a page at a time, so memory follows what `visit` keeps and not the log's size.
pub async fn replay(store: &Store, id: &SessionId, after: u64, mut visit: impl FnMut(Event)) -> StoreResult<()> {
    let mut page = store.events_after(id, after).await?;
    while let Some(after) = page.next {
        // Another thread reads and decodes the next page meanwhile.
        let visited = async { page.items.into_iter().for_each(&mut visit) };
        page = tokio::join!(biased; store.events_after(id, after), visited).0?;
    }
    page.items.into_iter().for_each(visit);
    Ok(())
}
