//! Going on when a context fills up: compaction, and handoff.

use crate::{CallId, MessageId, SessionId, Timestamp, Usage, apply};

/// Thresholds are fractions of the model's context window.
#[apply(object)]
#[derive(Default)]
pub struct InfiniteSessions {
    /// True if absent.
    pub enabled: Option<bool>,
    /// From here on, a summary is written while the session goes on. 0.8 if absent.
    #[serde(default, deserialize_with = "crate::json::fraction")]
    pub background_compaction_threshold: Option<f64>,
    /// From here on, the next turn waits for it. 0.95 if absent.
    #[serde(default, deserialize_with = "crate::json::fraction")]
    pub buffer_exhaustion_threshold: Option<f64>,
}

/// When a session hands off by itself. With no policy, it never does.
#[apply(object)]
#[derive(Default)]
pub struct HandoffPolicy {
    /// True if absent.
    pub enabled: Option<bool>,
    /// How full the context is at the end of a turn. 85 if absent.
    pub at_percent: Option<u32>,
    /// 1 if absent.
    pub after_compactions: Option<u32>,
}

#[apply(object)]
pub struct CompactParams {
    pub session_id: SessionId,
    /// What the summary should dwell on.
    pub custom_instructions: Option<String>,
}

#[apply(words)]
pub enum CompactionTrigger {
    Threshold,
    ContextLimitRetry,
    Manual,
}

#[apply(object)]
pub struct CompactionStart {
    pub trigger: CompactionTrigger,
    pub conversation_tokens: u64,
    pub token_limit: u64,
    /// With a sub-agent: the `callId` of the call of `task` that started it.
    pub agent_id: Option<CallId>,
}

#[apply(object)]
#[derive(Default)]
pub struct CompactionComplete {
    pub success: bool,
    /// The summary takes the place of this many messages, from the start of the context.
    pub messages_removed: usize,
    /// An estimate.
    pub tokens_removed: u64,
    pub summary_content: Option<String>,
    /// What the model is told beside the summary, of the skills that it had loaded.
    pub skills_text: Option<String>,
    pub compaction_tokens_used: Option<Usage>,
    pub model: Option<String>,
    pub error: Option<String>,
    /// With a sub-agent: the `callId` of the call of `task` that started it.
    pub agent_id: Option<CallId>,
    /// It happened in the session that this one is a fork of.
    #[serde(default, skip_serializing_if = "crate::is_false")]
    pub inherited: bool,
}

#[apply(words)]
pub enum HandoffReason {
    Manual,
    Fill,
    Compactions,
}

/// From here on, messages are held for the next context.
#[apply(object)]
pub struct HandoffStarted {
    pub reason: HandoffReason,
    /// The `/handoff` that asked for it.
    pub message_id: Option<MessageId>,
}

#[apply(object)]
pub struct Handoff {
    pub handoff_time: Timestamp,
    /// `local`.
    pub source_type: String,
    /// The outgoing context's note, if it wrote one.
    pub summary: Option<String>,
    pub reason: HandoffReason,
    /// How full the outgoing context was.
    pub context_tokens: u64,
    pub model: Option<String>,
    pub usage: Option<Usage>,
}

#[apply(object)]
pub struct ContextCleared {
    pub messages_cleared: usize,
    /// The brief, which is all that the new context holds.
    pub initial_message: String,
}

/// Old images leave the context. The log keeps them.
#[apply(object)]
pub struct ImagesDropped {
    /// Their places among the context's messages, from 0.
    pub positions: Vec<usize>,
    /// What the model reads in place of each.
    pub text: String,
    /// The call of `task`, if the context is a sub-agent's.
    pub call_id: Option<CallId>,
}
