use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tenuto_protocol::{McpServerConfig, McpServers};

use super::reader::{Bounds, Reader, find};
use crate::mcp;

pub(super) fn read(reader: &mut Reader, directory: &Path) -> McpServers {
    let mut servers = McpServers::new();
    let Some(path) = find(directory, ".mcp.json") else { return servers };
    for (name, entry) in reader.parse(&path, Bounds::Within(directory), entries).unwrap_or_default() {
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
    servers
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
