//! Timers: stored messages that are delivered at a time. Protocol v3 calls them schedules.

use crate::{CallId, SessionId, Timestamp, apply, is_false};

#[apply(object)]
pub struct AddTimerParams {
    pub session_id: SessionId,
    #[serde(flatten)]
    pub timer: NewTimer,
}

/// It has exactly one of `at`, `afterMs` and `cron`.
#[apply(object)]
#[derive(Default)]
pub struct NewTimer {
    pub prompt: String,
    /// An instant with its offset, or milliseconds since 1970.
    #[serde(default, deserialize_with = "Timestamp::deserialize_instant")]
    pub at: Option<Timestamp>,
    pub after_ms: Option<u64>,
    /// Five fields from the minute to the day of the week, or six with the second first.
    pub cron: Option<String>,
    /// The IANA name of the zone in which `cron` is read. UTC if absent.
    #[serde(alias = "tz", alias = "timeZone")]
    pub timezone: Option<String>,
    /// A second timer with the same key adds nothing, and gets the first one's id.
    pub key: Option<String>,
    /// A person's next message removes the timer.
    pub cancel_on_message: Option<bool>,
}

#[apply(object)]
pub struct TimerId {
    pub id: u64,
}

#[apply(object)]
pub struct Timer {
    /// Timers are numbered within their session, from 1.
    pub id: u64,
    pub prompt: String,
    pub next_run_at: Timestamp,
    pub recurring: bool,
    pub cron: Option<String>,
    pub tz: Option<String>,
    pub key: Option<String>,
    #[serde(default, skip_serializing_if = "is_false")]
    pub cancel_on_message: bool,
    /// The model's call that added it. It is absent if a client did.
    pub call_id: Option<CallId>,
}

#[apply(object)]
pub struct TimerList {
    pub entries: Vec<Timer>,
}

#[apply(object)]
pub struct TimerRef {
    pub session_id: SessionId,
    pub id: u64,
}

#[apply(object)]
pub struct TimerStopped {
    /// Absent if there was no such timer.
    pub entry: Option<Timer>,
}

/// A timer has fallen due. The same commit queues its message, unless its last one is still in the queue.
#[apply(object)]
pub struct TimerFired {
    pub id: u64,
    /// Absent if the timer is used up.
    pub next_run_at: Option<Timestamp>,
}
