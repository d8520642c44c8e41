//! What the runtime asks of a client: hooks, and changes to the system message.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{CallId, MessageId, SessionId, Timestamp, ToolAnswer, ToolCallId, ToolResult, apply};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum HookType {
    UserPromptSubmitted,
    UserPromptTransformed,
    SessionStart,
    PreToolUse,
    PreMcpToolCall,
    PostToolUse,
    PostToolUseFailure,
    SubagentStart,
    SubagentStop,
    AgentStop,
    SessionEnd,
    ErrorOccurred,
}

#[apply(object)]
pub struct HookParams {
    pub session_id: SessionId,
    pub hook_type: HookType,
    pub input: Value,
}

impl HookParams {
    /// Adds to the input what every hook is told.
    pub fn new(session_id: SessionId, now: Timestamp, directory: &str, input: &HookInput) -> Self {
        let mut fields = serde_json::json!(input);
        fields["sessionId"] = session_id.as_str().into();
        fields["timestamp"] = now.millis().into();
        fields["cwd"] = directory.into();
        Self { session_id, hook_type: input.hook_type(), input: fields }
    }
}

/// What each hook is told.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
#[serde(untagged, rename_all_fields = "camelCase")]
pub enum HookInput {
    UserPromptSubmitted {
        prompt: String,
    },
    UserPromptTransformed {
        prompt: String,
        transformed_prompt: String,
    },
    SessionStart {
        source: SessionStartSource,
        initial_prompt: String,
    },
    PreToolUse {
        #[serde(flatten)]
        call: HookCall,
    },
    PreMcpToolCall {
        tool_call_id: ToolCallId,
        server_name: String,
        tool_name: String,
        arguments: Value,
    },
    PostToolUse {
        #[serde(flatten)]
        call: HookCall,
        tool_result: ToolResult,
    },
    PostToolUseFailure {
        #[serde(flatten)]
        call: HookCall,
        error: String,
    },
    SubagentStart {
        #[serde(flatten)]
        agent: HookSubagent,
    },
    SubagentStop {
        #[serde(flatten)]
        agent: HookSubagent,
        stop_reason: &'static str,
        response: String,
    },
    AgentStop {
        stop_reason: &'static str,
        /// A hook has kept this run going before.
        #[serde(rename = "stop_hook_active")]
        stop_hook_active: bool,
    },
    SessionEnd {
        reason: &'static str,
        error: Option<String>,
    },
    ErrorOccurred {
        error: String,
        error_context: &'static str,
        recoverable: bool,
    },
}

impl HookInput {
    pub fn hook_type(&self) -> HookType {
        match self {
            Self::UserPromptSubmitted { .. } => HookType::UserPromptSubmitted,
            Self::UserPromptTransformed { .. } => HookType::UserPromptTransformed,
            Self::SessionStart { .. } => HookType::SessionStart,
            Self::PreToolUse { .. } => HookType::PreToolUse,
            Self::PreMcpToolCall { .. } => HookType::PreMcpToolCall,
            Self::PostToolUse { .. } => HookType::PostToolUse,
            Self::PostToolUseFailure { .. } => HookType::PostToolUseFailure,
            Self::SubagentStart { .. } => HookType::SubagentStart,
            Self::SubagentStop { .. } => HookType::SubagentStop,
            Self::AgentStop { .. } => HookType::AgentStop,
            Self::SessionEnd { .. } => HookType::SessionEnd,
            Self::ErrorOccurred { .. } => HookType::ErrorOccurred,
        }
    }
}

#[apply(words)]
pub enum SessionStartSource {
    New,
    Resume,
}

#[apply(object)]
pub struct HookCall {
    pub tool_name: String,
    /// The arguments, as JSON text.
    pub tool_args: String,
    pub call_id: CallId,
    /// These two are given if a sub-agent made the call.
    pub agent_id: Option<CallId>,
    pub agent_type: Option<String>,
}

#[apply(object)]
pub struct HookSubagent {
    pub agent_id: CallId,
    pub agent_name: String,
    pub agent_type: String,
}

#[apply(object)]
pub struct HookReply {
    pub output: Option<HookOutput>,
}

/// Each hook reads the fields that are meant for it.
#[apply(object)]
#[derive(Default)]
pub struct HookOutput {
    pub permission_decision: Option<HookPermission>,
    pub permission_decision_reason: Option<String>,
    pub modified_args: Option<Value>,
    pub modified_prompt: Option<String>,
    pub modified_transformed_prompt: Option<String>,
    pub modified_result: Option<ToolAnswer>,
    pub modified_response: Option<String>,
    /// Becomes the `_meta` of an MCP call.
    pub meta_to_use: Option<Value>,
    pub additional_context: Option<String>,
    pub decision: Option<HookDecision>,
    pub reason: Option<String>,
}

#[apply(words)]
pub enum HookPermission {
    Allow,
    Deny,
    Ask,
}

#[apply(words)]
pub enum HookDecision {
    Allow,
    Block,
}

#[apply(object)]
pub struct HookStart {
    pub hook_invocation_id: String,
    pub hook_type: HookType,
}

#[apply(object)]
pub struct HookEnd {
    pub hook_invocation_id: String,
    pub hook_type: HookType,
    pub success: bool,
    /// Present if it takes effect.
    pub output: Option<HookOutput>,
    pub error: Option<HookFailure>,
    pub call_id: Option<CallId>,
    pub message_id: Option<MessageId>,
}

#[apply(object)]
pub struct HookFailure {
    pub message: String,
}

pub type Sections = BTreeMap<String, SectionText>;

#[apply(object)]
pub struct SectionText {
    pub content: String,
}

#[apply(object)]
pub struct TransformParams {
    pub session_id: SessionId,
    pub sections: Sections,
}

#[apply(object)]
pub struct Transformed {
    pub sections: Sections,
}
