//! MCP servers.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::{Headers, Secret, SessionId, apply};

pub type McpServers = BTreeMap<String, McpServerConfig>;

/// A command to start, or a URL. It may hold credentials, so it is never stored.
#[apply(object)]
#[derive(Default)]
pub struct McpServerConfig {
    /// `stdio` (also `local`) or `http`. It follows from `command` or `url` if absent.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub command: Option<String>,
    pub args: Option<Vec<String>>,
    pub env: Option<BTreeMap<String, Secret>>,
    #[serde(alias = "workingDirectory")]
    pub cwd: Option<String>,
    pub url: Option<String>,
    pub headers: Option<Headers>,
    /// The tools to offer, or `*`. All of them if absent.
    pub tools: Option<Vec<String>>,
    /// How long a call may take, in milliseconds.
    pub timeout: Option<u64>,
    #[serde(flatten)]
    #[schemars(skip)]
    pub other: Map<String, Value>,
}

#[apply(object)]
pub struct McpServer {
    pub name: String,
    pub status: McpStatus,
    pub error: Option<String>,
}

#[apply(words)]
pub enum McpStatus {
    Pending,
    Connected,
    Failed,
    Disabled,
    Stopped,
}

#[apply(object)]
pub struct McpServerList {
    pub servers: Vec<McpServer>,
}

#[apply(object)]
pub struct McpServerRef {
    pub session_id: SessionId,
    pub server_name: String,
}

#[apply(object)]
pub struct McpToolList {
    pub tools: Vec<McpToolInfo>,
}

#[apply(object)]
pub struct McpToolInfo {
    /// As the server calls it.
    pub name: String,
    pub description: Option<String>,
}

#[apply(object)]
pub struct McpRunning {
    pub running: bool,
}
