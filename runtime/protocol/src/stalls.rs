//! A stall is a run that needs no person and cannot go on.

use crate::{Labels, MessageId, SessionId, Timestamp, apply};

#[apply(object)]
pub struct Stall {
    pub session_id: SessionId,
    #[serde(flatten)]
    pub cause: StallCause,
    pub since: Timestamp,
    /// The session's labels.
    pub labels: Labels,
}

/// What a stalled run lacks. This form is stored.
#[apply(object)]
pub struct StallCause {
    pub needs: StallNeed,
    /// With `host`: the tools whose calls wait.
    pub tools: Vec<String>,
    /// The message whose run has stalled, or else the first one that waits for a run.
    pub message_id: Option<MessageId>,
    /// Somebody has held the queue on purpose, so no host takes the session up.
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub held: bool,
}

#[apply(words)]
pub enum StallNeed {
    /// A client that offers the `tools`.
    Host,
    /// A client that brings the session's own provider.
    Provider,
    /// Any resume that continues pending work.
    Resume,
}

#[apply(object)]
#[derive(Default)]
pub struct ListStallsParams {
    /// A session must have every one of these.
    pub labels: Option<Labels>,
    #[schemars(range(min = 1, max = crate::limits::PAGE_ITEMS))]
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}

/// Stalls, oldest first.
#[apply(object)]
pub struct StallPage {
    pub stalls: Vec<Stall>,
    /// Fetches the next page. Absent on the last.
    pub cursor: Option<String>,
}
