use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{CallId, ClientId, RequestId, SessionId, Subject, Timestamp, ToolCallId, apply};

/// What an approver is asked.
#[apply(object)]
pub struct PermissionRequest {
    #[serde(flatten)]
    pub subject: Subject,
    pub tool_call_id: ToolCallId,
    pub tool_name: String,
    pub tool_description: String,
    pub args: Value,
    #[serde(default)]
    pub can_offer_session_approval: bool,
    /// The allow rules that `approve-for-session` would add.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub session_rules: Vec<String>,
    /// The parts of a script that no allow pattern covers, if the session has such patterns.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_allowed: Vec<String>,
    /// An earlier call of this tool that may or may not have taken effect.
    pub earlier_call: Option<EarlierCall>,
}

#[apply(object)]
pub struct EarlierCall {
    pub call_id: CallId,
    pub tool_call_id: ToolCallId,
    pub arguments: Value,
    /// When it ended as `outcome_unknown`.
    pub ended_at: Timestamp,
}

/// An approver's answer.
#[apply(object)]
pub struct Decision {
    pub kind: DecisionKind,
    /// With a refusal: what the model is told. The run then goes on.
    pub feedback: Option<String>,
}

/// `approve-for-session` also adds the request's `sessionRules`. Every other approval covers the one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DecisionKind {
    #[serde(alias = "approved", alias = "approve-read-only-for-session", alias = "approved-for-location")]
    ApproveOnce,
    #[serde(alias = "approved-for-session")]
    ApproveForSession,
    ApproveForLocation,
    ApprovePermanently,
    #[serde(alias = "denied-interactively-by-user", alias = "cancelled")]
    Reject,
    #[serde(
        alias = "denied-no-approval-rule-and-could-not-request-from-user",
        alias = "denied-by-rules",
        alias = "denied-by-content-exclusion-policy",
        alias = "denied-by-permission-request-hook"
    )]
    UserNotAvailable,
}

/// How a permission request ended.
#[apply(object)]
pub struct Ruling {
    pub kind: RulingKind,
    pub feedback: Option<String>,
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
pub enum RulingKind {
    #[serde(rename = "approved")]
    Approved,
    #[serde(rename = "denied-interactively-by-user")]
    DeniedByUser,
    #[serde(rename = "denied-no-approval-rule-and-could-not-request-from-user")]
    DeniedUnanswered,
    #[serde(rename = "cancelled")]
    Cancelled,
}

/// Who gave an answer or a stop.
#[apply(object)]
pub struct Actor {
    pub client: ClientId,
    /// As the client stated it. The runtime does not verify it.
    pub name: Option<String>,
}

#[apply(object)]
pub struct DecisionParams {
    pub session_id: SessionId,
    pub request_id: RequestId,
    pub result: Decision,
}

#[apply(object)]
pub struct PendingPermissions {
    pub items: Vec<PendingPermission>,
}

#[apply(object)]
pub struct PendingPermission {
    pub request_id: RequestId,
    /// As in `permission.requested`, except that a command has the `kind` `commands`, and `commandIdentifiers`.
    pub request: Value,
}

impl PendingPermission {
    /// Protocol v3 lists a request in the form that it gives to a prompt on a screen.
    pub fn new(request_id: RequestId, asked: &PermissionRequest) -> Self {
        let mut request = serde_json::json!(asked);
        if let Subject::Shell { commands, .. } = &asked.subject {
            request["kind"] = "commands".into();
            request["commandIdentifiers"] = commands.iter().map(|command| command.identifier.as_str()).collect();
        }
        Self { request_id, request }
    }

    /// The request as its `permission.requested` gave it.
    pub fn as_asked(&self) -> serde_json::Result<PermissionRequest> {
        let mut request = self.request.clone();
        if request["kind"] == "commands" {
            request["kind"] = "shell".into();
        }
        crate::json::decode(&request)
    }
}

#[apply(object)]
pub struct ApproveAllParams {
    pub session_id: SessionId,
    pub enabled: bool,
}
