//! What the runtime asks of a client: hooks, and changes to the system message.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{CallId, MessageId, SessionId, ToolAnswer, apply};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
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
