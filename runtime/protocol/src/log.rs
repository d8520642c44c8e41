use serde::{Deserialize, Serialize};

use crate::{EventId, EventJson, SessionId, apply};

/// The params of the notification `session.event`.
#[apply(object)]
pub struct SessionEvent {
    pub session_id: SessionId,
    pub event: EventJson,
}

#[apply(object)]
pub struct ObserveParams {
    pub session_id: SessionId,
    /// The caller's name for this request, which each notification carries.
    pub observer_id: String,
    /// The `seq` of the last stored event that the caller has. From now on, if absent.
    pub after: Option<u64>,
}

/// The params of the notification `tenuto.observed`.
#[apply(object)]
pub struct ObservedEvent {
    pub observer_id: String,
    pub event: EventJson,
}

#[apply(object)]
pub struct EventList {
    pub events: Vec<EventJson>,
}

#[apply(object)]
pub struct ReadLogParams {
    pub session_id: SessionId,
    /// From an earlier read or tail, or an event's `seq` as a string. Absent for the start.
    pub cursor: Option<String>,
    pub max: Option<usize>,
    /// How long to wait while there is nothing new.
    pub wait_ms: Option<u64>,
    pub types: Option<EventTypes>,
    /// True if absent.
    pub include_ephemeral: Option<bool>,
    pub direction: Option<Direction>,
    #[schemars(skip)]
    pub agent_scope: Option<String>,
    #[schemars(skip)]
    pub agent_ids: Option<Vec<String>>,
}

/// A list of event types, or `*`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(untagged, expecting = "a list of event types, or \"*\"")]
pub enum EventTypes {
    One(String),
    Some(Vec<String>),
}

#[apply(words)]
pub enum Direction {
    Forward,
    Backward,
}

#[apply(object)]
pub struct LogPage {
    pub events: Vec<EventJson>,
    pub cursor: String,
    pub has_more: bool,
    pub cursor_status: CursorStatus,
}

#[apply(words)]
pub enum CursorStatus {
    Ok,
    /// The cursor is not from this log, and the read began again.
    Expired,
}

#[apply(object)]
pub struct LogTail {
    pub cursor: String,
}

#[apply(object)]
pub struct InterestParams {
    pub session_id: SessionId,
    pub event_type: String,
}

#[apply(object)]
pub struct Interest {
    pub handle: String,
}

#[apply(object)]
pub struct LogParams {
    pub session_id: SessionId,
    pub message: String,
    pub level: Option<LogLevel>,
    pub ephemeral: Option<bool>,
}

#[apply(words)]
pub enum LogLevel {
    Info,
    Warning,
    Error,
}

#[apply(object)]
pub struct Logged {
    pub event_id: EventId,
}
