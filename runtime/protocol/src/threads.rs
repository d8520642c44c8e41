//! A thread is an ordinary session that runs detached, so that nobody has to stay connected to it.

use std::collections::HashSet;

use crate::{Budget, Labels, MessageId, SessionId, StallNeed, Status, Timestamp, ToolSpec, apply, limits};

#[apply(object)]
#[derive(Default)]
pub struct CreateThreadParams {
    /// The thread's id. One is made up if it is absent.
    pub id: Option<SessionId>,
    /// Counted after trimming.
    #[schemars(length(min = 1, max = limits::TITLE_CHARS))]
    pub title: String,
    /// Needed only if there are several.
    pub workspace: Option<String>,
    /// The first message. It is stored with the thread, or neither is.
    pub prompt: Option<String>,
    /// Given to the model with `prompt`, and left out of the transcript.
    pub context: Option<String>,
    /// The mode in which the thread starts.
    pub mode: Option<crate::SessionMode>,
    pub model: Option<String>,
    /// Added to the system message.
    pub instructions: Option<String>,
    /// Each call of one of these becomes a request for its result, which anyone may give.
    pub tools: Option<Vec<ToolSpec>>,
    pub labels: Option<Labels>,
    /// A permission request that is still open after this long is denied.
    pub permission_timeout_ms: Option<u64>,
    /// For each run.
    pub budget: Option<Budget>,
    /// For how long a turn waits out rate limits and overloads. An hour if absent.
    pub retry_for_ms: Option<u64>,
    /// They are tried in order when a turn's model is busy or down.
    pub fallback_models: Option<Vec<String>>,
    /// Keep what its calls change in files, so that a rewind can take it back.
    pub enable_file_change_tracking: Option<bool>,
    /// A person's message does not wait behind open requests. Their calls become jobs, and the model answers.
    pub reply_while_waiting: Option<bool>,
    /// How long a command or a sub-agent may go on as a job. An hour if absent.
    pub job_lifetime_ms: Option<u64>,
    /// A repeat with the same key adds nothing, and returns the first thread.
    pub idempotency_key: Option<String>,
    /// W3C Trace Context, which the first run's spans continue. A faulty one is ignored.
    pub traceparent: Option<String>,
    pub tracestate: Option<String>,
}

#[apply(object)]
pub struct OfferToolsParams {
    pub session_id: SessionId,
    /// Anyone may give their results. One that has the name of any other tool of the thread is left out.
    pub tools: Vec<ToolSpec>,
}

impl OfferToolsParams {
    /// The deferred tools that a session has after the offer, if it had `stored` before.
    pub fn applied_to(&self, stored: &[ToolSpec]) -> Vec<ToolSpec> {
        let mut tools: Vec<ToolSpec> = stored.iter().filter(|tool| !tool.is_offered()).cloned().collect();
        let own: HashSet<String> = tools.iter().map(|tool| tool.name.clone()).collect();
        for offered in self.tools.iter().filter(|tool| !own.contains(&tool.name)) {
            let mut offered = offered.clone();
            offered.metadata.get_or_insert_default().offered = Some(true);
            tools.push(offered);
        }
        tools
    }
}

#[apply(object)]
pub struct Thread {
    /// The session's id.
    pub id: SessionId,
    /// The session's name, else the start of its first prompt.
    pub title: String,
    /// The workspace that has this directory, if one does.
    pub workspace: Option<String>,
    pub directory: Option<String>,
    pub state: ThreadState,
    /// It is idle, and its last run failed.
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub failed: bool,
    /// What its run lacks, if that has stalled.
    pub stalled: Option<StallNeed>,
    pub open_requests: u64,
    pub labels: Labels,
    pub created_at: Timestamp,
    pub updated_at: Timestamp,
}

/// What a thread is doing, whether or not it is loaded.
#[apply(words)]
pub enum ThreadState {
    Idle,
    Running,
    Waiting,
}

#[apply(object)]
pub struct ThreadCreated {
    #[serde(flatten)]
    pub thread: Thread,
    /// A prompt was accepted.
    pub started: bool,
    pub message_id: Option<MessageId>,
    pub already_present: bool,
}

#[apply(object)]
pub struct ThreadDetail {
    #[serde(flatten)]
    pub thread: Thread,
    pub status: Status,
}

#[apply(object)]
#[derive(Default)]
pub struct ListThreadsParams {
    /// Text that the title has, in any letter case, or a whole id.
    #[schemars(length(max = limits::TITLE_CHARS))]
    pub search: Option<String>,
    pub state: Option<ThreadFilter>,
    /// Only these threads. One that does not exist is left out.
    #[schemars(length(max = limits::PAGE_DEFAULT))]
    pub ids: Option<Vec<SessionId>>,
    /// `created` if absent.
    pub order: Option<ThreadOrder>,
    #[schemars(range(min = 1, max = limits::PAGE_ITEMS))]
    pub limit: Option<usize>,
    pub cursor: Option<String>,
}

/// A `state`, or the idle threads that have `failed`, or the waiting ones that have `stalled`.
#[apply(words)]
pub enum ThreadFilter {
    Idle,
    Running,
    Waiting,
    Failed,
    Stalled,
}

#[apply(words)]
pub enum ThreadOrder {
    Created,
    /// A thread that changes while the pages are read moves to the first.
    Activity,
}

#[apply(object)]
pub struct RenameThreadParams {
    pub session_id: SessionId,
    /// Counted after trimming.
    #[schemars(length(min = 1, max = limits::TITLE_CHARS))]
    pub title: String,
}

/// Sessions, the latest first.
#[apply(object)]
pub struct ThreadPage {
    pub threads: Vec<Thread>,
    /// Fetches the next page. Absent on the last.
    pub cursor: Option<String>,
}
