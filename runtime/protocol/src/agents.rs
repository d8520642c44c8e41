//! Custom agents, sub-agents and skills.

use serde_json::{Map, Value};

use crate::events::ToolRequest;
use crate::{CallId, McpServers, MessageId, ProviderData, SessionId, ToolCallId, Usage, apply};

/// A role that a session can take, or give to a sub-agent.
#[apply(object)]
#[derive(Default)]
pub struct CustomAgent {
    pub name: String,
    pub display_name: Option<String>,
    pub description: Option<String>,
    /// Added to the system message.
    pub prompt: String,
    /// Narrows the session's tools, in the notation of `availableTools`.
    pub tools: Option<Vec<String>>,
    /// Tools that it does not get, in the same notation.
    pub excluded_tools: Option<Vec<String>>,
    /// The only agents to which it may give a task. Any, if absent.
    pub agents: Option<Vec<String>>,
    /// The model may give it a task. True if absent.
    pub infer: Option<bool>,
    /// Skills whose text it starts with.
    pub skills: Option<Vec<String>>,
    pub model: Option<String>,
    pub reasoning_effort: Option<String>,
    /// Servers whose tools only this agent gets. They are never stored.
    pub mcp_servers: Option<McpServers>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: Map<String, Value>,
}

impl CustomAgent {
    pub fn title(&self) -> String {
        self.display_name.as_ref().unwrap_or(&self.name).clone()
    }
}

#[apply(object)]
pub struct AgentInfo {
    pub id: String,
    pub name: String,
    pub display_name: String,
    pub description: String,
    pub model: Option<String>,
    pub tools: Option<Vec<String>>,
    pub skills: Option<Vec<String>>,
    /// Only if the list was asked to include it.
    pub prompt: Option<String>,
}

#[apply(object)]
pub struct ListAgentsParams {
    pub session_id: SessionId,
    pub include_built_in_agents: Option<bool>,
    pub include_prompt: Option<bool>,
}

#[apply(object)]
pub struct AgentList {
    pub agents: Vec<AgentInfo>,
}

#[apply(object)]
pub struct CurrentAgent {
    /// It is `null` if no agent is selected.
    #[serialize_always]
    pub agent: Option<AgentInfo>,
}

/// Names one of a session's agents or skills.
#[apply(object)]
pub struct NameRef {
    pub session_id: SessionId,
    pub name: String,
}

#[apply(object)]
pub struct SubagentStarted {
    pub tool_call_id: ToolCallId,
    /// Of the call of `task`, which lasts as long as the sub-agent does.
    pub call_id: CallId,
    pub agent_name: String,
    pub agent_display_name: String,
    pub agent_description: String,
    pub role: CustomAgent,
    pub prompt: String,
}

#[apply(object)]
pub struct SubagentReplied {
    pub call_id: CallId,
    /// The id that its deltas had.
    pub message_id: Option<MessageId>,
    pub content: String,
    pub tool_requests: Vec<ToolRequest>,
    pub reasoning_text: Option<String>,
    pub model: Option<String>,
    pub usage: Option<Usage>,
    /// In tokens, if the endpoint or its configuration says.
    pub context_window: Option<u64>,
    pub provider_data: Option<ProviderData>,
}

#[apply(object)]
pub struct SubagentEnded {
    pub tool_call_id: ToolCallId,
    pub agent_name: String,
    pub agent_display_name: String,
    /// With `subagent.failed`.
    pub error: Option<String>,
}

#[apply(object)]
pub struct SkillInfo {
    pub name: String,
    pub description: String,
    pub enabled: bool,
    /// `project` if it was found in the working directory, else `custom`.
    pub source: String,
    pub user_invocable: bool,
    pub path: String,
}

#[apply(object)]
pub struct SkillList {
    pub skills: Vec<SkillInfo>,
}

#[apply(object)]
pub struct SkillsReloaded {
    /// Each names a file that could not be used.
    pub warnings: Vec<String>,
    pub errors: Vec<String>,
}

#[apply(object)]
pub struct SkillInvoked {
    pub name: String,
    pub path: String,
    pub content: String,
}

/// A `SKILL.md`.
#[derive(Clone, Debug, PartialEq)]
pub struct Skill {
    pub name: String,
    pub description: String,
    pub path: String,
    /// The text after the front matter.
    pub content: String,
    /// It was found in the working directory, and not in a directory that the session named.
    pub is_discovered: bool,
    /// Only a person may start it, so it is never listed to the model or loaded by it.
    pub manual_only: bool,
}

/// A file such as `AGENTS.md`.
#[derive(Clone, Debug, PartialEq)]
pub struct Instructions {
    pub path: String,
    pub content: String,
}
