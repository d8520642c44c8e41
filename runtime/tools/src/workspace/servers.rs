use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tenuto_protocol::{McpServerConfig, McpServers};

use super::reader::{Bounds, Reader, find};
use super::trust;
use crate::mcp;

/// A workspace's `.mcp.json`, as it was at one reading.
pub struct ServerFile {
    pub path: PathBuf,
    /// There is at least one, and each has passed [`mcp::check`].
    pub servers: McpServers,
    /// Stands for the workspace, and for the text that `servers` came from.
    pub(super) digest: String,
}

impl ServerFile {
    pub fn untrusted_warning(&self) -> String {
        let names: Vec<&str> = self.servers.keys().map(String::as_str).collect();
        format!(
            "Skipped the MCP servers in {} ({}): the file is not trusted as it now stands. To start them, read it, \
             and give --trust to `tenuto run` or `tenuto chat`.",
            self.path.display(),
            names.join(", ")
        )
    }
}

pub(super) fn read(reader: &mut Reader, directory: &Path) -> Option<ServerFile> {
    let directory = directory.canonicalize().ok()?;
    let path = find(&directory, ".mcp.json")?;
    let parse = |text: &str| Ok((entries(text)?, trust::digest(&directory, text)));
    let (entries, digest) = reader.parse(&path, Bounds::Within(&directory), parse)?;
    let mut servers = McpServers::new();
    for (name, entry) in entries {
        if entry["disabled"] == true {
            continue;
        }
        if servers.len() == mcp::SERVERS {
            reader.skip(&path, format!("only its first {} servers are used. Remove the rest.", mcp::SERVERS));
            break;
        }
        match server(name, &entry) {
            Ok(server) => servers.extend(server),
            Err(cause) => reader.warn(format!("Skipped a server in {}. {cause}", path.display())),
        }
    }
    if servers.is_empty() {
        return None;
    }
    Some(ServerFile { path, servers, digest })
}

fn entries(text: &str) -> Result<Map<String, Value>, String> {
    let file: Value =
        serde_json::from_str(text).map_err(|error| format!("it is not valid JSON: {error}. Correct it."))?;
    let entries = file.get("mcpServers").or_else(|| file.get("servers")).and_then(Value::as_object);
    entries.cloned().ok_or_else(|| r#"it lists no servers. Write {"mcpServers": {"NAME": {...}}}."#.into())
}

fn server(name: String, entry: &Value) -> Result<McpServers, String> {
    // Serde's own message would quote the value, which may be a credential.
    let config = McpServerConfig::deserialize(entry).map_err(|_| {
        let mut fields = entry.as_object().into_iter().flatten();
        match fields.find(|&(key, value)| McpServerConfig::deserialize(&json!({ key: value })).is_err()) {
            Some((key, _)) => format!("The MCP server `{name}` has a `{key}` of the wrong type. See docs/mcp.md."),
            None => format!("The MCP server `{name}` is malformed. Give an object with a `command` or a `url`."),
        }
    })?;
    let server = McpServers::from([(name, config)]);
    mcp::check(&server).map_err(|error| error.message)?;
    Ok(server)
}
