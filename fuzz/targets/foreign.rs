//! What others write: a workspace's files, an MCP server's replies, and a model's edit. Each input is tried as all of them.
//!
//! No server is ever started.

#![no_main]

use std::fs;
use std::path::Path;

use serde_json::json;
use tenuto_protocol::McpServers;
use tenuto_tools::jobs::CommandSetting;
use tenuto_tools::workspace::{self, ModelMenu, Search};
use tenuto_tools::{ToolContext, mcp};

const FILES: [&str; 5] =
    ["CLAUDE.md", ".cursor/rules/a.mdc", ".claude/skills/a/SKILL.md", ".claude/agents/a.md", ".vscode/mcp.json"];

libfuzzer_sys::fuzz_target!(|text: &str| {
    let root = tempfile::tempdir().unwrap();
    check_workspace(text, root.path());
    check_edit(text, root.path());
    check_reply(text);
});

/// An agent is loaded or named in a warning, and each server that is given out could start.
fn check_workspace(text: &str, directory: &Path) {
    for path in FILES.map(|file| directory.join(file)) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    let search = Search { directory: directory.into(), reads_instructions: true, discovers: true, ..Search::default() };
    let mut found = workspace::read(&search);
    assert!(found.agents.len() == 1 || found.warnings.iter().any(|warning| warning.contains("agents/a.md")));
    let of_agents = found.agents.iter().flat_map(|agent| &agent.mcp_servers);
    of_agents.chain([&found.mcp_servers]).for_each(|servers: &McpServers| mcp::check(servers).unwrap());
    let listed = "claude-sonnet-4-5-20250929";
    found.choose_models(&ModelMenu { listed: vec![listed.into()], ..ModelMenu::default() });
    assert!(found.agents.iter().all(|agent| agent.model.as_deref().is_none_or(|model| model == listed)));
}

/// In a file with plain line ends, to replace every occurrence is what the standard library does.
fn check_edit(text: &str, directory: &Path) {
    let [old, new, file] = text.splitn(3, '|').collect::<Vec<_>>()[..] else { return };
    fs::write(directory.join("f"), file).unwrap();
    let context = ToolContext { directory: directory.into(), ..ToolContext::default() };
    let arguments = json!({"path": "f", "old_str": old, "new_str": new, "replace_all": true});
    let setting = CommandSetting::unwatched(&directory.join("output"));
    let call = tenuto_tools::run(context, "edit", arguments, None, setting, Default::default());
    let outcome = tenuto_fuzz::block_on(call);
    assert!(!outcome.text.starts_with("The tool failed"), "{}", outcome.text);
    let after = fs::read(directory.join("f")).unwrap();
    if outcome.is_error {
        assert_eq!(after, file.as_bytes());
    } else if !text.contains(['\r', '\u{feff}']) {
        assert_eq!(after, file.replace(old, new).as_bytes());
    }
}

/// Every tool that is offered has a name and a schema that a provider takes.
fn check_reply(text: &str) {
    let Ok(reply) = serde_json::from_str(text) else { return };
    for tool in mcp::read_reply(&reply).1 {
        let name = tool.spec.name;
        assert!(name.len() <= 64 && name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it)));
        assert!(tool.spec.parameters.unwrap()["properties"].is_object());
    }
}
