//! Taking files and conversation back together.

use serde::{Deserialize, Serialize};

use crate::{CallId, EventId, SessionId, Timestamp, apply, is_false};

/// Makes an enum a closed set of kebab-case words.
macro_rules! hyphenated {
    ($item:item) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "kebab-case")]
        $item
    };
}

#[apply(object)]
pub struct RewindPoints {
    pub file_change_tracking_enabled: bool,
    /// If this is present, there are no `points`.
    pub unavailable_reason: Option<RewindObstacle>,
    /// The oldest comes first.
    pub points: Vec<RewindPoint>,
}

/// A person's message, to just before which the session can go back.
#[apply(object)]
pub struct RewindPoint {
    pub event_id: EventId,
    pub user_message: String,
    pub timestamp: Timestamp,
    pub can_restore_files: bool,
    /// How many files have changed since.
    pub file_count: u64,
    /// Like the counts of lines, this covers only the calls from this message to the next.
    pub turn_changed_files: bool,
    pub lines_added: u64,
    pub lines_removed: u64,
    /// Always false.
    pub is_autopilot_continuation: bool,
}

#[apply(hyphenated)]
pub enum RewindObstacle {
    FileChangeTrackingDisabled,
    SessionBusy,
}

#[apply(object)]
pub struct PreviewRewindParams {
    pub session_id: SessionId,
    pub event_id: String,
    /// It has the meaning that it has for the rewind itself.
    pub include_job_changes: Option<bool>,
}

#[apply(object)]
#[derive(Default)]
pub struct RewindPreview {
    /// The files can be rewound now. A busy session still gives them as they stand.
    pub available: bool,
    pub reason: Option<RewindObstacle>,
    pub file_count: u64,
    /// What would be put back, in the order of the paths.
    pub files: Vec<FilePreview>,
    /// What has changed too, and would be left as it is.
    pub skipped_files: Vec<SkippedFile>,
    /// The calls that may have had effects which would stay.
    pub irreversible_calls: Vec<IrreversibleCall>,
}

/// What the calls since a point have done to a file.
#[apply(object)]
pub struct FilePreview {
    pub path: String,
    pub change_type: FileChangeKind,
    pub lines_added: u64,
    pub lines_removed: u64,
}

#[apply(words)]
pub enum FileChangeKind {
    Created,
    Deleted,
    Modified,
}

#[apply(object)]
pub struct SkippedFile {
    pub path: String,
    pub reason: SkipReason,
    /// It changed while only jobs were running, so the change may be theirs or a person's.
    #[serde(default, skip_serializing_if = "is_false")]
    pub changed_during_job: bool,
}

#[apply(hyphenated)]
pub enum SkipReason {
    /// Somebody else has changed it since.
    UserModified,
    /// There is no copy of it.
    SkippedCapture,
}

#[apply(object)]
pub struct IrreversibleCall {
    pub call_id: CallId,
    pub tool_name: String,
    /// The start of its command, or else of its arguments.
    pub summary: String,
    pub reason: Irreversibility,
}

#[apply(words)]
pub enum Irreversibility {
    /// It is a command. What it changed in the working directory is undone, and whatever else it did is not.
    Command,
    /// What it changed in files was not recorded, or not all of it.
    Untracked,
    /// A client, an MCP server or a seat carried it out.
    External,
}

#[apply(object)]
pub struct RewindParams {
    pub session_id: SessionId,
    /// This event's run, and all that came after it, are taken back.
    pub event_id: String,
    pub mode: RewindMode,
    /// The files that changed while only jobs were running go back too.
    pub include_job_changes: Option<bool>,
}

#[apply(hyphenated)]
pub enum RewindMode {
    Conversation,
    ConversationAndFiles,
}

#[apply(object)]
pub struct Rewound {
    pub outcome: RewindOutcome,
    pub events_removed: Option<u64>,
    pub restored_files: Vec<String>,
    pub skipped_files: Vec<SkippedFile>,
    pub error: Option<String>,
}

#[apply(hyphenated)]
pub enum RewindOutcome {
    Success,
    SessionBusy,
    FileChangeTrackingDisabled,
    /// It failed, and all is as it was.
    FilesRolledBack,
    /// It failed, and some files are not yet as they were. That is tried again when the session is next loaded.
    RollbackIncomplete,
}

impl Rewound {
    pub fn with_nothing_done(outcome: RewindOutcome, error: Option<String>) -> Self {
        Self { outcome, events_removed: None, restored_files: Vec::new(), skipped_files: Vec::new(), error }
    }
}
