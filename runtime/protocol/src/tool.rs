use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{RequestId, SessionId, ToolCallId, apply};

/// A tool that a client hosts.
#[apply(object)]
#[derive(Default)]
pub struct ToolSpec {
    #[schemars(regex(pattern = "^[A-Za-z0-9_-]+$"))]
    pub name: String,
    pub description: Option<String>,
    /// A JSON Schema for the arguments.
    pub parameters: Option<Value>,
    pub skip_permission: Option<bool>,
    pub overrides_built_in_tool: Option<bool>,
    /// A successful call ends the run.
    pub is_terminal: Option<bool>,
    pub metadata: Option<ToolMetadata>,
}

#[apply(object)]
#[derive(Default)]
pub struct ToolMetadata {
    /// `write` if absent.
    #[serde(rename = "tenuto.effect")]
    pub effect: Option<Effect>,
    /// A call may be dispatched again, under the same `callId`, when its host is lost.
    #[serde(rename = "tenuto.idempotent")]
    pub idempotent: Option<bool>,
    /// The tool has no handler: anyone may give its result, at any time.
    #[serde(rename = "tenuto.deferred")]
    pub deferred: Option<bool>,
    /// How long a call may take from its dispatch.
    #[serde(rename = "tenuto.timeoutMs")]
    pub timeout_ms: Option<u64>,
    /// A call whose arguments do not fit `parameters` is refused, before any approver or host sees it.
    #[serde(rename = "tenuto.validate")]
    pub validate: Option<bool>,
    /// The tool is one of `deferredTools`, and lasts only until the next `tenuto.threads.offerTools`.
    #[serde(rename = "tenuto.offered")]
    pub offered: Option<bool>,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

/// What a tool does to the world. After an interrupt, the next `transient` or `write` call is refused.
#[apply(words)]
pub enum Effect {
    Read,
    Transient,
    Write,
    Control,
}

impl ToolSpec {
    pub fn effect(&self) -> Effect {
        self.metadata.as_ref().and_then(|metadata| metadata.effect).unwrap_or(Effect::Write)
    }

    pub fn is_safe_to_repeat(&self) -> bool {
        self.effect() == Effect::Read || self.metadata.as_ref().is_some_and(|it| it.idempotent == Some(true))
    }

    pub fn is_deferred(&self) -> bool {
        self.metadata.as_ref().is_some_and(|metadata| metadata.deferred == Some(true))
    }

    pub fn is_offered(&self) -> bool {
        self.metadata.as_ref().is_some_and(|metadata| metadata.offered == Some(true))
    }

    pub fn is_validated(&self) -> bool {
        self.metadata.as_ref().is_some_and(|metadata| metadata.validate == Some(true))
    }

    pub fn timeout_ms(&self) -> Option<u64> {
        self.metadata.as_ref()?.timeout_ms
    }
}

#[apply(object)]
pub struct ToolList {
    pub tools: Vec<ToolSpec>,
}

/// What a tool gave back: text alone is a success.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(untagged, expecting = "a string, or an object with textResultForLlm and a known resultType")]
pub enum ToolAnswer {
    Text(String),
    Full(ToolResult),
}

#[apply(object)]
#[derive(Default)]
pub struct ToolResult {
    pub text_result_for_llm: String,
    pub result_type: Option<ResultType>,
    /// For the log. The model never sees it.
    pub error: Option<String>,
    pub tool_telemetry: Option<Map<String, Value>>,
    pub binary_results_for_llm: Option<Vec<Value>>,
}

#[apply(words)]
pub enum ResultType {
    Success,
    Failure,
    Denied,
    Rejected,
    Timeout,
}

#[apply(object)]
pub struct ToolAnswerParams {
    pub session_id: SessionId,
    pub request_id: RequestId,
    pub result: Option<ToolAnswer>,
    /// The handler threw. The model never sees this text.
    pub error: Option<String>,
}

#[apply(object)]
pub struct ExecuteParams {
    pub session_id: SessionId,
    pub name: String,
    pub arguments: Option<Value>,
    /// A name by which `tenuto.cancel` can find the call.
    pub tool_call_id: Option<ToolCallId>,
    /// How long the whole call may take, approval included.
    pub timeout_ms: Option<u64>,
}

#[apply(object)]
pub struct CancelParams {
    /// A `toolCallId` or a `callId`.
    pub tool_call_id: ToolCallId,
    pub session_id: Option<SessionId>,
}

#[apply(object)]
pub struct CancelResult {
    pub cancelled: bool,
}

/// How a host's clean-up after a stopped call went.
#[apply(words)]
pub enum CleanupOutcome {
    Done,
    Failed,
    Timeout,
    /// The host left, or the session was parked, first.
    Unconfirmed,
}
