//! What others write: a workspace's files, an MCP server's replies and challenges, and a model's calls. Each input is
//! tried as all of them.
//!
//! No server is ever started, and no call is run but an edit.

#![no_main]

use std::fs;
use std::path::Path;

use rmcp::transport::auth::WWWAuthenticateParams;
use serde_json::{Value, json};
use tenuto_protocol::McpServers;
use tenuto_tools::jobs::CommandSetting;
use tenuto_tools::workspace::{self, Found, ModelMenu, Search};
use tenuto_tools::{Reach, ToolContext, mcp};

const FILES: [&str; 5] =
    ["CLAUDE.md", ".cursor/rules/a.mdc", ".claude/skills/a/SKILL.md", ".claude/agents/a.md", ".vscode/mcp.json"];
/// Its one server takes its variables from the input.
const NAMING_ENV_FILE: &str = r#"{"mcpServers": {"of-env": {"command": "x", "envFile": "CLAUDE.md"}}}"#;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let root = tempfile::tempdir().unwrap();
    let directory = root.path().canonicalize().unwrap();
    check_workspace(text, &directory);
    check_edit(text, &directory);
    check_challenge(text);
    if let Ok(value) = serde_json::from_str(text) {
        check_reply(&value);
        check_arguments(&value);
    }
});

/// An agent is loaded or named in a warning, and each server that is given out could start.
fn check_workspace(text: &str, directory: &Path) {
    let mut found = read_workspace(text, directory);
    assert!(found.agents.len() == 1 || found.warnings.iter().any(|warning| warning.contains("agents/a.md")));
    let of_agents = found.agents.iter().flat_map(|agent| &agent.mcp_servers);
    of_agents.chain([&found.mcp_servers]).for_each(|servers: &McpServers| mcp::check(servers).unwrap());
    let size = format!("{found:?}").len();
    assert!(size < (1 << 20) + 1_000 * text.len(), "{} bytes became {size}", text.len());
    if text.contains('\n') && !text.contains(['\r', '\u{feff}']) {
        let as_on_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(found, read_workspace(&as_on_windows, directory));
    }

    let listed = "claude-sonnet-4-5-20250929";
    found.choose_models(&ModelMenu { listed: vec![listed.into()], ..ModelMenu::default() });
    assert!(found.agents.iter().all(|agent| agent.model.as_deref().is_none_or(|model| model == listed)));
}

fn read_workspace(text: &str, directory: &Path) -> Found {
    for path in FILES.map(|file| directory.join(file)) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    fs::write(directory.join(".mcp.json"), NAMING_ENV_FILE).unwrap();
    workspace::read(&Search {
        directory: directory.into(),
        reads_instructions: true,
        discovers: true,
        only_within: Some(vec![directory.into()]),
        ..Search::default()
    })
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
fn check_reply(reply: &Value) {
    for tool in mcp::read_reply(reply).1 {
        let name = tool.spec.name;
        assert!(name.len() <= 64 && name.chars().all(|it| it.is_ascii_alphanumeric() || "_-".contains(it)));
        assert!(tool.spec.parameters.unwrap()["properties"].is_object());
    }
}

/// Rules and approvers see a call after one respelling, and it runs after a second. So the second must change nothing.
fn check_arguments(arguments: &Value) {
    for tool in tenuto_tools::specs().iter().map(|spec| spec.name.as_str()) {
        let respelled = tenuto_tools::respell(tool, arguments.clone());
        assert_eq!(tenuto_tools::respell(tool, respelled.clone()), respelled, "{tool}");
        if let Reach::File(path) = tenuto_tools::reach_of(tool, arguments.clone()) {
            assert_eq!(respelled["path"], path);
        }
    }
}

/// The parser is a library's, but it runs on the thread that all sessions share, on a header that any server can send.
fn check_challenge(text: &str) {
    if http::HeaderValue::from_str(text).is_ok_and(|header| header.to_str().is_ok()) {
        WWWAuthenticateParams::parse(text, &"https://server.invalid/mcp".parse().unwrap());
    }
}
