//! What goes into the store, and what comes out.

use std::fmt;
use std::sync::Arc;

use tenuto_engine::Outlook;
use tenuto_protocol::{
    Address, Event, EventJson, Fault, Labels, Outcome, RequestKind, SessionId, SessionMetadata, SessionState,
    StallNeed, ThreadFilter, ThreadOrder, Timestamp,
};

/// A session's row. With it, a commit need ask the database nothing before it writes.
#[derive(Clone, Copy)]
pub struct SessionKey(pub(crate) i64);

pub enum Claim {
    Granted(Granted),
    InUse,
}

pub struct Granted {
    pub key: SessionKey,
    pub started: Timestamp,
    /// Its work was cut off or left to wait, and no stop has come since.
    pub goes_on: bool,
    pub has_stall: bool,
    /// How many runtimes have died in its present step, if that is so many that the step must be given up.
    pub crash_loop: Option<u64>,
}

/// What one transaction adds to one session.
pub struct Commit {
    pub session: SessionId,
    /// Without one, the session is created and claimed, and must not exist.
    pub key: Option<SessionKey>,
    /// The `seq` that the log must end at.
    pub after: u64,
    pub events: Vec<(Arc<Event>, EventJson)>,
    pub status: SessionStatus,
    /// What the last commit gave as the state, if the claim has been held since.
    pub state_before: Option<SessionState>,
    /// The store may have a stall of this session, which `status` then replaces. Most commits need not look.
    pub had_stall: bool,
    /// Takes the place of the last one.
    pub checkpoint: Option<String>,
}

/// What the store should know of a session, and cannot tell from its events.
#[derive(Clone, PartialEq)]
pub struct SessionStatus {
    pub state: SessionState,
    pub keeps_claim: bool,
    pub outlook: Outlook,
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

pub struct ThreadQuery {
    pub search: Option<String>,
    pub state: Option<ThreadFilter>,
    pub ids: Option<Vec<SessionId>>,
    pub order: ThreadOrder,
    /// The last thread of the page before.
    pub below: Option<ThreadPosition>,
    pub limit: usize,
}

/// Two runtimes may change two sessions at the same instant, so the key breaks a tie of ranks.
pub struct ThreadPosition {
    pub(crate) rank: u64,
    pub(crate) key: u64,
}

impl ThreadPosition {
    /// In the order of creation, the rank is the key, and a cursor has it once.
    pub fn parse(cursor: &str) -> Option<Self> {
        let (rank, key) = cursor.split_once('.').unwrap_or((cursor, cursor));
        Some(Self { rank: rank.parse().ok()?, key: key.parse().ok()? })
    }
}

impl fmt::Display for ThreadPosition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.rank == self.key { write!(f, "{}", self.key) } else { write!(f, "{}.{}", self.rank, self.key) }
    }
}

pub struct ThreadRecords {
    pub items: Vec<ThreadRecord>,
    pub next: Option<ThreadPosition>,
}

pub struct ThreadRecord {
    pub metadata: SessionMetadata,
    pub stalled: Option<StallNeed>,
    /// It has no work, and its last run failed.
    pub has_failed: bool,
}

#[derive(Default)]
pub struct RequestQuery {
    pub session: Option<SessionId>,
    pub kind: Option<RequestKind>,
    /// It is looked for as in a [`ThreadQuery`].
    pub search: Option<String>,
}

pub struct LogQuery {
    pub page: Page,
    /// From the newest to the oldest.
    pub backward: bool,
    pub kinds: Option<Vec<String>>,
}

pub struct UsageQuery {
    pub session: Option<SessionId>,
    pub labels: Labels,
    pub since: Option<Timestamp>,
    pub until: Option<Timestamp>,
    pub grouping: Grouping,
    /// What the page before gave as its cursor.
    pub cursor: Option<String>,
    pub limit: usize,
}

pub enum Grouping {
    Model,
    Day,
    EveryLabel,
    Label(String),
}

pub enum RunRecord {
    Pending,
    Ended(RunEnd),
}

pub struct RunEnd {
    pub outcome: Outcome,
    pub error: Option<Fault>,
    pub refusal: Option<tenuto_protocol::Refusal>,
    pub final_text: Option<String>,
    /// The `assistant.message` that holds `final_text`.
    pub response: Option<EventJson>,
}

#[derive(Clone, Copy)]
pub struct RelayId(pub(crate) i64);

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

pub struct Occupant {
    pub seat: Address,
    pub session: SessionId,
    pub state: SessionState,
    pub charter: Option<String>,
    pub seated_at: Timestamp,
    pub active_at: Timestamp,
    /// In its session's queue.
    pub mail_queued: u64,
}

pub struct Unopened {
    pub seat: Address,
    pub session: Option<SessionId>,
    pub count: u64,
}
