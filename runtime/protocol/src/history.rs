//! Going back in a conversation.

use crate::{EventId, SessionId, apply};

#[apply(object)]
pub struct ForkParams {
    pub session_id: SessionId,
    /// The copy ends before this event's run. Without it, it has every run that has ended.
    pub to_event_id: Option<String>,
    pub name: Option<String>,
}

#[apply(object)]
pub struct Forked {
    pub session_id: SessionId,
    pub name: Option<String>,
}

#[apply(object)]
pub struct TruncateParams {
    pub session_id: SessionId,
    /// This event's run, and all that came after it, leave the conversation.
    pub event_id: String,
}

#[apply(object)]
pub struct EventsRemoved {
    pub events_removed: u64,
}

/// The events from `fromSeq` up to this one are no longer part of the conversation. The log keeps them.
#[apply(object)]
pub struct Truncated {
    pub from_seq: u64,
}

#[apply(object)]
pub struct SnapshotRewind {
    pub up_to_event_id: EventId,
    pub events_removed: u64,
}
