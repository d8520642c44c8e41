use serde::{Deserialize, Serialize};

use crate::{Labels, SessionId, SessionState, Timestamp, apply};

#[apply(object)]
pub struct SessionMetadata {
    pub session_id: SessionId,
    pub start_time: Timestamp,
    pub modified_time: Timestamp,
    pub is_remote: bool,
    /// The session's name, else the start of its first prompt.
    pub summary: Option<String>,
    pub context: Option<SessionContext>,
    pub state: SessionState,
    /// A run is open, or a message waits for one.
    pub has_work: bool,
    pub open_requests: u64,
    pub labels: Labels,
}

#[apply(object)]
pub struct SessionContext {
    pub cwd: String,
}

#[apply(object)]
#[derive(Default)]
pub struct ListParams {
    pub filter: Option<ListFilter>,
}

/// Tenuto records no git context, so a filter on one matches no session.
#[apply(object)]
#[derive(Default)]
pub struct ListFilter {
    pub cwd: Option<String>,
    pub git_root: Option<String>,
    pub repository: Option<String>,
    pub branch: Option<String>,
}

#[apply(object)]
#[derive(Default)]
pub struct PageSessionsParams {
    /// A session must have every one of these.
    pub labels: Option<Labels>,
    pub state: Option<SessionState>,
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}

#[apply(object)]
pub struct SessionList {
    pub sessions: Vec<SessionMetadata>,
    /// Fetches the next page. Absent on the last.
    pub cursor: Option<String>,
}

#[apply(object)]
pub struct FoundSession {
    pub session: Option<SessionMetadata>,
}

#[apply(object)]
pub struct FoundSessionId {
    pub session_id: Option<SessionId>,
}

/// The params of the notification `session.lifecycle`.
#[apply(object)]
pub struct Lifecycle {
    #[serde(rename = "type")]
    pub kind: LifecycleKind,
    pub session_id: SessionId,
    pub metadata: Option<LifecycleMetadata>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub enum LifecycleKind {
    #[serde(rename = "session.created")]
    Created,
    #[serde(rename = "session.updated")]
    Updated,
    #[serde(rename = "session.deleted")]
    Deleted,
}

#[apply(object)]
pub struct LifecycleMetadata {
    pub start_time: Timestamp,
    pub modified_time: Timestamp,
}

#[apply(object)]
pub struct FoundWorkspace {
    pub workspace: SessionWorkspace,
}

/// Protocol v3 spells these fields with underscores.
#[apply(object)]
pub struct SessionWorkspace {
    pub id: SessionId,
    pub cwd: Option<String>,
    pub name: Option<String>,
    #[serde(rename = "created_at")]
    pub created_at: Timestamp,
    #[serde(rename = "updated_at")]
    pub updated_at: Timestamp,
}
