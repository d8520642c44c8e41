use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::*;

pub type Labels = BTreeMap<String, String>;

/// The params of `session.create`, `session.resume` and `session.options.update`.
#[apply(object)]
#[derive(Default)]
pub struct SessionOptions {
    /// `session.create` makes one up if it is absent.
    pub session_id: Option<SessionId>,
    #[serde(flatten)]
    pub settings: Settings,
    /// The tools that this client hosts.
    pub tools: Option<Vec<ToolSpec>>,
    /// This client answers `permission.requested`.
    pub request_permission: Option<bool>,
    /// This client answers every stopped call once its handler has cleaned up.
    pub cleanup_window: Option<bool>,
    /// This client answers `userInput.request`, so the model gets `ask_user`.
    pub request_user_input: Option<bool>,
    /// This client answers `elicitation.requested`.
    pub request_elicitation: Option<bool>,
    /// This client answers `exitPlanMode.request`, so a model that plans gets `exit_plan_mode`.
    pub request_exit_plan_mode: Option<bool>,
    pub provider: Option<ProviderConfig>,
    pub providers: Option<Vec<NamedProvider>>,
    /// Each is chosen by `PROVIDER/ID`, as the session's `model` or an agent's.
    pub models: Option<Vec<NamedModel>>,
    pub mcp_servers: Option<McpServers>,
    /// Goes into the model request's `User-Agent`.
    pub client_name: Option<String>,
    /// On resume: keep open requests answerable and carry the run on.
    pub continue_pending_work: Option<bool>,
    /// On resume: refuse with `not_stalled` unless the session has stalled, and otherwise carry its work on.
    pub if_stalled: Option<bool>,
    /// Takes this seat. The session then runs detached, and gets the seats' tools.
    pub seat: Option<Address>,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

/// The options that are stored with a session. Each holds until a later resume or update gives it a new value.
#[apply(object)]
#[derive(Default)]
pub struct Settings {
    pub model: Option<String>,
    pub reasoning_effort: Option<String>,
    pub system_message: Option<SystemMessage>,
    pub working_directory: Option<String>,
    /// Stream from the model, and send deltas.
    pub streaming: Option<bool>,
    /// Only these tools: names, or `custom:NAME`, `builtin:NAME`, `mcp:NAME` and `seat:NAME`, where NAME may be `*`.
    pub available_tools: Option<Vec<String>>,
    /// Never these tools, in the same notation. Exclusion wins.
    pub excluded_tools: Option<Vec<String>>,
    pub default_agent: Option<DefaultAgent>,
    /// Tools that belong to the session and not to a client. They have no handler: anyone may give a result.
    pub deferred_tools: Option<Vec<ToolSpec>>,
    pub permissions: Option<PermissionRoute>,
    /// A permission request that is still open after this long is denied.
    pub permission_timeout_ms: Option<u64>,
    /// The run goes on after the last client has left.
    pub detached: Option<bool>,
    /// A person's message does not wait behind open requests. Their calls become jobs, and the model answers.
    pub reply_while_waiting: Option<bool>,
    /// How long a command or a sub-agent may go on as a job. An hour if absent.
    pub job_lifetime_ms: Option<u64>,
    /// Whether a session that streams also sends its sub-agents' deltas. True if absent.
    pub include_sub_agent_streaming_events: Option<bool>,
    pub infinite_sessions: Option<InfiniteSessions>,
    pub handoff: Option<HandoffPolicy>,
    pub labels: Option<Labels>,
    pub name: Option<String>,
    pub model_capabilities: Option<ModelCapabilities>,
    /// The client that says so answers `hooks.invoke`. No call runs without its word, until this is set to false.
    pub hooks: Option<bool>,
    /// They hold beside those of `tenuto.toml`.
    pub permission_rules: Option<PermissionRules>,
    pub sandbox: Option<Sandbox>,
    /// For each run.
    pub budget: Option<Budget>,
    /// They hold beside those of `tenuto.toml`.
    pub prices: Option<Prices>,
    /// For how long a turn waits out rate limits and overloads. Two minutes if absent, and an hour if it is `detached`.
    pub retry_for_ms: Option<u64>,
    /// They are tried in order when a turn's model is busy or down.
    pub fallback_models: Option<Vec<String>>,
    pub custom_agents: Option<Vec<CustomAgent>>,
    /// The custom agent whose role the session takes.
    pub agent: Option<String>,
    pub excluded_builtin_agents: Option<Vec<String>>,
    /// Read no instruction file, such as `AGENTS.md`, from the working directory.
    pub skip_custom_instructions: Option<bool>,
    pub instruction_directories: Option<Vec<String>>,
    /// Load skills, agents and MCP servers from the working directory.
    pub enable_config_discovery: Option<bool>,
    /// Start the working directory's MCP servers only if a person has trusted them, as `tenuto run --trust` does.
    pub require_workspace_trust: Option<bool>,
    pub enable_skills: Option<bool>,
    pub skill_directories: Option<Vec<String>>,
    pub disabled_skills: Option<Vec<String>>,
    pub disabled_mcp_servers: Option<Vec<String>>,
    /// Keep what the built-in tools change in files, so that a rewind can take it back.
    pub enable_file_change_tracking: Option<bool>,
}

/// Takes the place of what the endpoint says of the model.
#[apply(object)]
#[derive(Copy, Default)]
pub struct ModelCapabilities {
    pub supports: Option<ModelSupports>,
    pub limits: Option<ModelLimits>,
}

#[apply(object)]
#[derive(Copy)]
pub struct ModelSupports {
    pub vision: Option<bool>,
}

#[apply(object)]
#[derive(Copy)]
pub struct ModelLimits {
    #[serde(rename = "max_prompt_tokens")]
    pub max_prompt_tokens: Option<u64>,
    #[serde(rename = "max_context_window_tokens")]
    pub max_context_window_tokens: Option<u64>,
}

#[apply(object)]
#[serde(deny_unknown_fields)]
pub struct DefaultAgent {
    /// Hidden from the model, but open to direct calls.
    pub excluded_tools: Option<Vec<String>>,
}

/// Who answers permission requests.
#[apply(words)]
pub enum PermissionRoute {
    /// An attached client. If none offers to, the call is denied.
    Client,
    /// Anyone, at any time, through `tenuto.requests.answer`.
    Inbox,
}

#[apply(object)]
#[derive(Default)]
pub struct SystemMessage {
    pub mode: Option<SystemMessageMode>,
    pub content: Option<String>,
    pub sections: Option<BTreeMap<String, SectionEdit>>,
}

#[apply(words)]
pub enum SystemMessageMode {
    Append,
    Replace,
    Customize,
}

#[apply(object)]
pub struct SectionEdit {
    pub action: SectionAction,
    pub content: Option<String>,
}

#[apply(words)]
pub enum SectionAction {
    Replace,
    Remove,
    Append,
    Prepend,
    Preserve,
    Transform,
}

/// All that a session's log records of its set-up. It holds no secret.
#[apply(object)]
#[derive(Default)]
pub struct Setup {
    pub settings: Settings,
    /// What the attached clients offered last. It outlasts them, so that a run can go on while none is there.
    pub tools: Vec<ToolSpec>,
    /// One of those clients answered permission requests.
    #[serde(default, skip_serializing_if = "is_false")]
    pub has_approver: bool,
    /// One of them answered the model's questions.
    #[serde(default, skip_serializing_if = "is_false")]
    pub has_respondent: bool,
    /// One of them reviewed plans.
    #[serde(default, skip_serializing_if = "is_false")]
    pub has_plan_reviewer: bool,
    /// The session uses a client's provider, whose credentials a resume must bring again.
    #[serde(default, skip_serializing_if = "is_false")]
    pub own_provider: bool,
    /// Where the conversation last went, or is about to go.
    pub endpoint: Option<EndpointRef>,
    /// A client has approved every call in advance. A cold resume withdraws that.
    #[serde(default, skip_serializing_if = "is_false")]
    pub approve_all: bool,
    /// The operator's budget, as it was at the last model call.
    pub ceiling: Option<Budget>,
}

impl Setup {
    /// The bounds that hold for each run.
    pub fn budget(&self) -> Budget {
        self.settings.budget.unwrap_or_default().within(self.ceiling.unwrap_or_default())
    }
}

/// Says which model endpoint is meant, and holds no credential.
#[apply(object)]
pub struct EndpointRef {
    /// The provider's name in `tenuto.toml` or in the session's `providers`, if it has one.
    pub name: Option<String>,
    /// The scheme, host and port of its URL.
    pub origin: String,
    /// A client brought it.
    #[serde(default, skip_serializing_if = "is_false")]
    pub is_own: bool,
}

#[apply(object)]
pub struct SessionOpened {
    pub session_id: SessionId,
    pub capabilities: Value,
    /// The `seq` of the last stored event when this client attached. It gets every later one live.
    pub seq: u64,
}

/// The params of a method that needs only a session.
#[apply(object)]
pub struct SessionRef {
    pub session_id: SessionId,
}

#[apply(object)]
pub struct ReleaseParams {
    pub session_id: SessionId,
    /// The last stored event that the caller has taken into account.
    pub seq: u64,
}

#[apply(object)]
pub struct SwitchModelParams {
    pub session_id: SessionId,
    pub model_id: String,
    /// The named provider that has the model. It means the same as `PROVIDER/model` for `modelId`.
    pub provider_id: Option<String>,
    pub reasoning_effort: Option<String>,
    pub model_capabilities: Option<ModelCapabilities>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: Map<String, Value>,
}

#[apply(object)]
pub struct CurrentModel {
    /// Absent if the endpoint chooses.
    pub model_id: Option<String>,
    pub reasoning_effort: Option<String>,
}

#[apply(object)]
pub struct ModelSwitched {
    pub model_id: String,
    pub deferred: bool,
}

#[apply(object)]
pub struct SetNameParams {
    pub session_id: SessionId,
    pub name: String,
}
