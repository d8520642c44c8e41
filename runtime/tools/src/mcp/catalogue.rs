//! A server's tools, as a model is offered them.

use rmcp::model::Tool;
use serde_json::{Value, json};
use tenuto_protocol::ToolSpec;
use tenuto_protocol::json::depth;

use super::content::cut;

#[derive(Clone, Debug, PartialEq)]
pub struct McpTool {
    /// It declares no effect, so it counts as a write whatever the server says.
    pub spec: ToolSpec,
    pub server: String,
    /// As the server calls it.
    pub name: String,
    pub title: String,
    /// The server's own claim, for an approver to weigh.
    pub read_only: bool,
}

const NAME_BYTES: usize = 64;
const DESCRIPTION_BYTES: usize = 16 << 10;
const SCHEMA_BYTES: usize = 256 << 10;
const SCHEMA_DEPTH: usize = 64;
const TOOLS: usize = 1_000;

/// Keeps the tools that `wanted` names and that a request can carry, in order of name.
pub(super) fn offer(server: &str, all: &[String], wanted: Option<&[String]>, mut tools: Vec<Tool>) -> Vec<McpTool> {
    tools.retain(|tool| wanted.is_none_or(|names| names.iter().any(|name| name == "*" || *name == tool.name)));
    tools.sort_by(|a, b| a.name.cmp(&b.name));
    tools.dedup_by(|a, b| a.name == b.name);
    tools.into_iter().filter_map(|tool| describe(server, all, tool)).take(TOOLS).collect()
}

fn describe(server: &str, all: &[String], tool: Tool) -> Option<McpTool> {
    // Providers refuse a whole request for one schema that lacks either.
    let mut schema = (*tool.input_schema).clone();
    schema.insert("type".into(), "object".into());
    schema.entry("properties").or_insert_with(|| json!({}));
    let schema = Value::Object(schema);
    if depth(&schema) > SCHEMA_DEPTH || schema.to_string().len() > SCHEMA_BYTES {
        tracing::warn!(server, tool = %tool.name, "an MCP tool is left out, since its schema is too large or too deep");
        return None;
    }
    let hints = tool.annotations.unwrap_or_default();
    Some(McpTool {
        spec: ToolSpec {
            name: model_name(server, &tool.name, all),
            description: tool.description.map(|text| cut(text.into(), DESCRIPTION_BYTES)),
            parameters: Some(schema),
            ..ToolSpec::default()
        },
        server: server.into(),
        title: tool.title.or(hints.title).unwrap_or_else(|| tool.name.to_string()),
        name: tool.name.into(),
        read_only: hints.read_only_hint == Some(true),
    })
}

/// Depends on no other tool, so that a name in the history or in an approval never comes to mean another.
fn model_name(server: &str, tool: &str, all: &[String]) -> String {
    let plain = format!("{server}-{tool}");
    let could_be_of = |other: &String| plain.strip_prefix(other.as_str()).is_some_and(|rest| rest.starts_with('-'));
    let is_ambiguous = all.iter().any(|other| other.len() > server.len() && could_be_of(other));
    if plain.len() <= NAME_BYTES && plain.chars().all(is_valid) && !is_ambiguous {
        return plain;
    }
    let suffix = format!("_{:08x}", fnv1a(server.bytes().chain([0]).chain(tool.bytes())));
    let room = NAME_BYTES - suffix.len();
    // The tool's name tells the model more than the server's.
    let server_room = room.saturating_sub(tool.chars().count() + 1).max(room / 3);
    let kept = server.chars().take(server_room).chain(['-']).chain(tool.chars()).take(room);
    kept.map(|c| if is_valid(c) { c } else { '_' }).chain(suffix.chars()).collect()
}

fn is_valid(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

/// Names are stored, and the standard library's hash may change between releases.
fn fnv1a(bytes: impl Iterator<Item = u8>) -> u32 {
    bytes.fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}
