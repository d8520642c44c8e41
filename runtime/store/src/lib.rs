//! The event log, who may write it, and the indexes that answer questions about sessions which are not loaded.
//!
//! Every index is derived from events in the transaction that appends them, so none can disagree with the log.

mod facts;
mod seats;
mod sqlite;

use std::sync::Arc;

use async_trait::async_trait;
use tenuto_protocol::{
    Event, EventJson, Fault, Handle, Labels, MessageId, OpenRequest, Outcome, Result, SessionId, SessionMetadata,
    SessionState, Timestamp, ToolCallId, WatchEntry,
};
use tokio::sync::watch;

pub use crate::facts::is_in_feed;
pub use crate::seats::{Occupant, SeatStore, Unopened};
pub use crate::sqlite::{SqliteStore, create_private_folder};

/// A write that returns `Ok` is durable. Reads never claim a session.
#[async_trait]
pub trait Store: SeatStore {
    /// Makes this runtime the session's one writer, unless a live runtime is.
    async fn claim(&self, id: &SessionId) -> Result<Claim>;
    /// Fails with `session_in_use` if this runtime has lost its claim.
    async fn commit(&self, commit: Commit) -> Result<()>;
    /// Gives up a claim without a commit.
    async fn release(&self, id: &SessionId) -> Result<()>;
    /// As `release`, for a session that cannot be loaded. Nothing wakes it again, or it would be tried without end.
    async fn abandon(&self, id: &SessionId) -> Result<()>;
    /// Erases a session, so that no file holds its text. Returns whether it existed.
    async fn delete(&self, id: &SessionId) -> Result<bool>;

    async fn session(&self, id: &SessionId) -> Result<Option<SessionRecord>>;
    /// The last changed first.
    async fn recent_sessions(&self, cwd: Option<String>, limit: Option<usize>) -> Result<Vec<SessionMetadata>>;
    /// The newest first.
    async fn page_sessions(
        &self,
        labels: Labels,
        state: Option<SessionState>,
        page: Page,
    ) -> Result<Paged<SessionMetadata>>;

    /// A stretch of the log as it was stored. Positions are `seq`s.
    async fn read(&self, id: &SessionId, query: LogQuery) -> Result<Paged<(u64, EventJson)>>;
    /// The next events after `seq`, decoded and checked for gaps.
    async fn events_after(&self, id: &SessionId, seq: u64) -> Result<Paged<Event>>;
    async fn checkpoint(&self, id: &SessionId) -> Result<Option<String>>;
    async fn find(&self, id: &SessionId, handle: &Handle) -> Result<Option<Event>>;
    async fn run(&self, id: &SessionId, message: &MessageId) -> Result<Option<RunRecord>>;

    /// The oldest first.
    async fn open_requests(&self, session: Option<SessionId>, page: Page) -> Result<Paged<OpenRequest>>;
    /// At most two of the sessions that have an open call with this `toolCallId` or `callId`.
    async fn sessions_with_call(&self, id: &ToolCallId) -> Result<Vec<SessionId>>;
    /// Requests opened and settled and runs ended, in the order of their commits.
    async fn feed(&self, page: Page) -> Result<Vec<WatchEntry>>;
    async fn feed_end(&self) -> Result<u64>;
    /// The sessions that have events after this position of the feed.
    async fn changed_since(&self, position: u64) -> Result<Vec<SessionId>>;
    /// The unloaded sessions whose deadlines come first.
    async fn deadlines(&self) -> Result<Vec<(SessionId, Timestamp)>>;
    /// Some of the unloaded sessions that should go on by themselves.
    async fn unfinished(&self) -> Result<Vec<SessionId>>;

    /// Leaves a command for the session's owner. Returns `None` if it has no live owner but this runtime.
    async fn relay(&self, id: &SessionId, command: String) -> Result<Option<RelayId>>;
    async fn track(&self, relay: RelayId) -> Result<Tracking>;
    /// Returns whether the recipient had taken it.
    async fn withdraw(&self, relay: RelayId) -> Result<bool>;
    /// Takes the commands that were left for this runtime. Each is taken once.
    async fn take_relays(&self) -> Result<Vec<Relay>>;
    async fn reply(&self, relay: RelayId, verdict: String) -> Result<()>;

    /// Changes whenever another runtime has written.
    fn foreign_writes(&self) -> watch::Receiver<()>;
}

/// Visits a session's events a page at a time, so memory follows what `visit` keeps and not the log's size.
pub async fn replay(store: &dyn Store, id: &SessionId, after: u64, mut visit: impl FnMut(Event)) -> Result<()> {
    let mut seq = Some(after);
    while let Some(after) = seq {
        let page = store.events_after(id, after).await?;
        page.items.into_iter().for_each(&mut visit);
        seq = page.next;
    }
    Ok(())
}

pub enum Claim {
    Granted { started: Timestamp, goes_on: bool },
    InUse,
}

/// What one transaction adds to one session.
pub struct Commit {
    pub session: SessionId,
    /// The `seq` that the log must end at. At 0 the session is created and claimed, and must not exist.
    pub after: u64,
    pub events: Vec<(Arc<Event>, EventJson)>,
    pub standing: Standing,
    /// Takes the place of the last one.
    pub checkpoint: Option<String>,
}

/// What the store should know of a session, and cannot tell from its events.
#[derive(Clone, Copy, PartialEq)]
pub struct Standing {
    pub state: SessionState,
    pub keeps_claim: bool,
    pub deadline: Option<Timestamp>,
    pub has_work: bool,
    /// If it is unloaded from here on, any server should wake it.
    pub goes_on: bool,
}

pub struct SessionRecord {
    pub metadata: SessionMetadata,
    pub seq: u64,
    pub is_loaded_elsewhere: bool,
    pub is_detached: bool,
}

#[derive(Clone, Copy)]
pub struct Page {
    /// The position of the last item of the page before.
    pub from: Option<u64>,
    pub limit: usize,
}

pub struct Paged<T> {
    pub items: Vec<T>,
    /// Where the next page starts, if there is more.
    pub next: Option<u64>,
}

pub struct LogQuery {
    pub page: Page,
    /// From the newest to the oldest.
    pub backward: bool,
    pub kinds: Option<Vec<String>>,
}

pub enum RunRecord {
    Pending,
    Ended(RunEnd),
}

pub struct RunEnd {
    pub outcome: Outcome,
    pub error: Option<Fault>,
    pub final_text: Option<String>,
    /// The `assistant.message` that holds `final_text`.
    pub response: Option<EventJson>,
}

#[derive(Clone, Copy)]
pub struct RelayId(i64);

pub struct Relay {
    pub id: RelayId,
    pub session: SessionId,
    pub command: String,
}

pub enum Tracking {
    Waiting,
    Answered(String),
    /// The recipient died, or the session was deleted, before there was a verdict.
    Lost,
}
