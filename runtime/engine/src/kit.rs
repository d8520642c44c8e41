//! What the runtime brings to a loaded session. None of it is stored.

use serde_json::Value;
use tenuto_protocol::{CustomAgent, Instructions, Skill, ToolSpec};

#[derive(Clone, Debug, Default)]
pub struct Kit {
    /// The tools that work on files and processes.
    pub tools: &'static [ToolSpec],
    /// Gives the parameters of a call of one of `tools` their documented names, which hooks and approvers look for.
    pub respell: Option<fn(&str, Value) -> Value>,
    /// The operator has permission rules, so every call must be inspected.
    pub has_rules: bool,
    /// What is still being read or started: an MCP server's name, or nothing for the workspace's files. While there
    /// is any, the fields below are incomplete, and no turn starts.
    pub awaited: Vec<Option<String>>,
    pub mcp_tools: Vec<McpOffer>,
    pub instructions: Vec<Instructions>,
    pub skills: Vec<Skill>,
    pub agents: Vec<CustomAgent>,
}

#[derive(Clone, Debug)]
pub struct McpOffer {
    pub spec: ToolSpec,
    pub server: String,
    /// As the server calls it.
    pub name: String,
    pub title: String,
    pub read_only: bool,
    /// The one custom agent that gets it.
    pub agent: Option<String>,
}

impl Kit {
    pub(crate) fn is_complete(&self) -> bool {
        self.awaited.is_empty()
    }

    pub(crate) fn mcp_tool(&self, name: &str) -> Option<&McpOffer> {
        self.mcp_tools.iter().find(|tool| tool.spec.name == name)
    }
}
