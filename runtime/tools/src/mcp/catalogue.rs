//! A server's tools, as a model is offered them.

use serde_json::{Value, json};
use tenuto_protocol::json::depth;
use tenuto_protocol::{McpServerConfig, ToolSpec};

use super::content::cut;
use super::resources::ResourceTool;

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
    /// It is no tool of the server's own, and stands for this use of its resources.
    pub for_resources: Option<ResourceTool>,
}

/// What a server says that it has.
#[derive(Default)]
pub(super) struct Listing {
    /// As the server wrote them.
    pub tools: Vec<Value>,
    pub has_resources: bool,
    pub instructions: Option<String>,
    /// Why the list of tools stops early.
    pub gap: Option<String>,
}

/// What a session makes of that.
#[derive(Default, PartialEq)]
pub(super) struct Catalogue {
    /// In order of name.
    pub tools: Vec<McpTool>,
    pub instructions: Option<String>,
    /// What was left out, and why.
    pub warnings: Vec<String>,
}

const NAME_BYTES: usize = 64;
const DESCRIPTION_BYTES: usize = 16 << 10;
const INSTRUCTION_BYTES: usize = 8 << 10;
const SCHEMA_BYTES: usize = 256 << 10;
const SCHEMA_DEPTH: usize = 64;
const TOOLS: usize = 1_000;
const WARNINGS: usize = 10;

impl Catalogue {
    /// Keeps the tools that the config wants and that a request can carry. `all` names the session's servers.
    pub fn of(server: &str, all: &[String], config: &McpServerConfig, listing: Listing) -> Self {
        let mut faults = Vec::from_iter(listing.gap.map(|cause| format!("listed only some of its tools: {cause}")));
        let own = listing.tools.into_iter().map(|entry| (entry, None));
        let resource_tools = ResourceTool::ALL.into_iter().filter(|_| listing.has_resources);
        let mut tools = Vec::new();
        for (entry, for_resources) in own.chain(resource_tools.map(|tool| (tool.entry(), Some(tool)))) {
            let Some(name) = entry["name"].as_str().filter(|name| !name.is_empty()) else {
                faults.push("has a tool without a name, which is left out".into());
                continue;
            };
            if is_wanted(config, name) && is_for_model(&entry) {
                match describe(server, all, name, &entry) {
                    Ok(tool) => tools.push(McpTool { for_resources, ..tool }),
                    Err(cause) => faults.push(format!("has a tool `{name:.100}` that is left out, since {cause}")),
                }
            }
        }
        // The sort is stable, so a server's own tool hides one of ours.
        tools.sort_by(|a, b| a.name.cmp(&b.name));
        tools.dedup_by(|a, b| a.name == b.name);
        faults.truncate(WARNINGS);
        if tools.len() > TOOLS {
            tools.truncate(TOOLS);
            faults.push(format!("has more than {TOOLS} tools, and the rest are left out. Choose some in its `tools`"));
        }
        Self {
            tools,
            instructions: listing.instructions.filter(|it| !it.trim().is_empty()).map(|it| cut(it, INSTRUCTION_BYTES)),
            warnings: faults.iter().map(|fault| format!("The MCP server `{server}` {fault}.")).collect(),
        }
    }
}

fn is_wanted(config: &McpServerConfig, tool: &str) -> bool {
    let names_it = |names: &Vec<String>| names.iter().any(|name| name == "*" || name == tool);
    config.tools.as_ref().is_none_or(names_it) && !config.disabled_tools.as_ref().is_some_and(names_it)
}

/// An MCP app has tools that only its own interface may call.
fn is_for_model(entry: &Value) -> bool {
    entry["_meta"]["ui"]["visibility"].as_array().is_none_or(|callers| callers.iter().any(|caller| caller == "model"))
}

fn describe(server: &str, all: &[String], name: &str, entry: &Value) -> Result<McpTool, &'static str> {
    if entry["execution"]["taskSupport"] == "required" {
        return Err("it runs only as a task, which Tenuto does not support");
    }
    let mut schema = match &entry["inputSchema"] {
        Value::Object(schema) => schema.clone(),
        Value::Null | Value::Bool(true) => serde_json::Map::new(),
        _ => return Err("its `inputSchema` is not an object"),
    };
    // Providers refuse a whole request for one schema that lacks either, or whose `required` is no list.
    schema.insert("type".into(), "object".into());
    if !schema.get("properties").is_some_and(Value::is_object) {
        schema.insert("properties".into(), json!({}));
    }
    schema.retain(|key, value| key != "required" || value.is_array());
    let schema = Value::Object(schema);
    if depth(&schema) > SCHEMA_DEPTH || schema.to_string().len() > SCHEMA_BYTES {
        return Err("its schema is too large or too deep");
    }
    let hints = &entry["annotations"];
    Ok(McpTool {
        spec: ToolSpec {
            name: model_name(server, name, all),
            description: entry["description"].as_str().map(|text| cut(text.into(), DESCRIPTION_BYTES)),
            parameters: Some(schema),
            ..ToolSpec::default()
        },
        server: server.into(),
        title: entry["title"].as_str().or(hints["title"].as_str()).unwrap_or(name).into(),
        name: name.into(),
        read_only: hints["readOnlyHint"] == true,
        for_resources: None,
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
