//! The tools that simulated clients host.

use std::sync::{Arc, LazyLock};

use serde_json::{Value, json};
use tenuto_engine::{Builtins, McpOffer, Resources, Serves};
use tenuto_protocol::ToolSpec;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Offer {
    Everything,
    /// Some of the same names, declared more warily: each needs permission, and `upsert` is not safe to repeat.
    Wary,
    /// No tools, and no answers to permission requests.
    Nothing,
}

pub const TOOLS: [&str; 7] = ["pay", "note", "look", "upsert", "survey", "flash", "finish"];

/// The runtime's own. Of those that a seat brings, one changes the world and one only reads.
pub const BUILT_IN: [&str; 4] = ["seats_send", "seats_send", "seats_list", "handoff"];

/// What an equipped session has besides. `fetch` and `post` are an MCP server's.
pub const EQUIPMENT: [&str; 9] = ["view", "edit", "bash", "bash", "fetch", "post", "ask_user", "task", "task"];

static OF_FILES: LazyLock<Arc<[ToolSpec]>> = LazyLock::new(|| {
    declare(json!([
        { "name": "view", "skipPermission": true, "metadata": { "tenuto.effect": "read" } },
        { "name": "edit", "skipPermission": true },
        { "name": "bash" },
    ]))
});

static OF_SERVER: LazyLock<Arc<[ToolSpec]>> = LazyLock::new(|| {
    declare(json!([
        { "name": "fetch", "skipPermission": true, "metadata": { "tenuto.effect": "read" } },
        { "name": "post" },
    ]))
});

static EVERYTHING: LazyLock<Arc<[ToolSpec]>> = LazyLock::new(|| {
    declare(json!([
        { "name": "pay", "parameters": { "required": ["n"] } },
        { "name": "note", "skipPermission": true },
        { "name": "look", "skipPermission": true, "metadata": { "tenuto.effect": "read" } },
        { "name": "upsert", "metadata": { "tenuto.idempotent": true } },
        { "name": "survey", "skipPermission": true, "metadata": { "tenuto.deferred": true } },
        { "name": "flash", "skipPermission": true, "metadata": { "tenuto.effect": "transient", "tenuto.timeoutMs": 1000 } },
        { "name": "finish", "skipPermission": true, "isTerminal": true, "metadata": { "tenuto.effect": "control" } },
    ]))
});

static WARY: LazyLock<Arc<[ToolSpec]>> = LazyLock::new(|| {
    declare(json!([
        { "name": "note" },
        { "name": "look", "metadata": { "tenuto.effect": "read" } },
        { "name": "upsert" },
    ]))
});

impl Offer {
    pub fn serves(self) -> Serves {
        let is_full = self == Self::Everything;
        Serves { hooks: is_full, questions: self != Self::Nothing, forms: is_full, plans: false, transforms: false }
    }

    pub fn tools(self) -> Arc<[ToolSpec]> {
        match self {
            Self::Everything => EVERYTHING.clone(),
            Self::Wary => WARY.clone(),
            Self::Nothing => Arc::new([]),
        }
    }
}

pub fn resources(has_rules: bool, has_server: bool, is_complete: bool) -> Resources {
    let offer = |spec: &ToolSpec| McpOffer {
        spec: spec.clone(),
        server: "server".into(),
        name: spec.name.clone(),
        title: spec.name.clone(),
        read_only: spec.name == "fetch",
        agent: None,
    };
    let mcp_tools = OF_SERVER.iter().filter(|_| has_server).map(offer).collect();
    let awaited = if is_complete { Vec::new() } else { vec![None] };
    let builtins = Builtins { specs: &OF_FILES, is_file_writer: |name| name == "edit", ..Builtins::default() };
    Resources { builtins, has_rules, awaited, mcp_tools, ..Resources::default() }
}

/// For the setting `deferredTools`.
pub fn kept() -> Vec<ToolSpec> {
    declare(json!([{ "name": "survey", "skipPermission": true }])).to_vec()
}

fn declare(tools: Value) -> Arc<[ToolSpec]> {
    serde_json::from_value(tools).unwrap()
}
