//! What the runtime brings to a loaded session. None of it is stored.

use serde_json::Value;
use tenuto_protocol::{CustomAgent, Instructions, Skill, ToolSpec};

#[derive(Clone, Debug, Default)]
pub struct Resources {
    pub builtins: Builtins,
    /// The operator has permission rules, so every call must be inspected.
    pub has_rules: bool,
    /// How far the machine's time zone is ahead of UTC.
    pub utc_offset_seconds: i32,
    /// What is still being read or started: an MCP server's name, or nothing for the workspace's files. While there
    /// is any, the fields below are incomplete, and no turn starts.
    pub awaited: Vec<Option<String>>,
    pub mcp_tools: Vec<McpOffer>,
    /// What MCP servers say of how to use their tools, each after its server's name.
    pub mcp_instructions: Vec<(String, String)>,
    pub instructions: Vec<Instructions>,
    pub skills: Vec<Skill>,
    pub agents: Vec<CustomAgent>,
}

/// The tools that work on files and processes. Of these, the engine knows only `bash` by name.
#[derive(Clone, Copy, Debug)]
pub struct Builtins {
    pub specs: &'static [ToolSpec],
    /// Gives the parameters of a call their documented names, which hooks and approvers look for.
    pub respell: fn(&str, Value) -> Value,
    /// The tool that a model means by another runtime's name for it.
    pub meant_tool: fn(&str) -> Option<&'static str>,
    /// Whether the tool of this name writes the one file that it is given.
    pub is_file_writer: fn(&str) -> bool,
    /// Gives what a terminal would show of a command's output.
    pub as_shown: fn(&str) -> String,
}

#[derive(Clone, Debug)]
pub struct McpOffer {
    pub spec: ToolSpec,
    pub server: String,
    /// The server's own name for it.
    pub name: String,
    pub title: String,
    pub read_only: bool,
    /// The one custom agent that gets it.
    pub agent: Option<String>,
}

impl Resources {
    pub(crate) fn is_complete(&self) -> bool {
        self.awaited.is_empty()
    }

    pub(crate) fn mcp_tool(&self, name: &str) -> Option<&McpOffer> {
        self.mcp_tools.iter().find(|tool| tool.spec.name == name)
    }
}

impl McpOffer {
    /// Whether a pattern of the form `server/tool` covers it. Either part may be `*`, and the tool may end in one.
    pub(crate) fn is_named_by(&self, patterns: &[String]) -> bool {
        // An agent's server gets the agent's name before its own, if the session has another by that name.
        let renamed = self.agent.as_ref().and_then(|agent| self.server.strip_prefix(agent)?.strip_prefix('-'));
        let mut pairs = patterns.iter().filter_map(|it| it.strip_prefix("mcp:").unwrap_or(it).rsplit_once('/'));
        pairs.any(|(server, tool)| {
            let is_tool = tool.strip_suffix('*').map_or(tool == self.name, |start| self.name.starts_with(start));
            (server == "*" || server == self.server || Some(server) == renamed) && (is_tool || tool == self.spec.name)
        })
    }
}

impl Builtins {
    pub(crate) fn writes_a_file(&self, name: &str) -> bool {
        (self.is_file_writer)(name)
    }
}

impl Default for Builtins {
    fn default() -> Self {
        Self {
            specs: &[],
            respell: |_, arguments| arguments,
            meant_tool: |_| None,
            is_file_writer: |_| false,
            as_shown: str::to_owned,
        }
    }
}
