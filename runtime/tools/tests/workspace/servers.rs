//! MCP servers, as they are written for other runtimes. Cargo sets the variables that these tests look up.

use serde_json::{Value, json};
use tenuto_tools::workspace::{Search, ServerPolicy, Trust, TrustStore, read, read_server_files};

use crate::{assert_warnings, everything, tree};

const PACKAGE: &str = env!("CARGO_PKG_NAME");

/// The config that an entry comes to, and the warnings.
fn entry(entry: Value) -> (Value, String) {
    let file = json!({"servers": {"s": entry}, "inputs": [{"id": "region", "default": "north"}]});
    let root = tree(&[(".vscode/mcp.json", &file.to_string()), (".env", "# Ours\nexport A=\"1 2\"\nB=x # note\n")]);
    let found = read(&Search { secret_variables: vec!["CARGO".into()], ..everything(root.path()) });
    let directory = root.path().canonicalize().unwrap().display().to_string();
    let config = json!(found.mcp_servers.get("s")).to_string().replace(&directory, "/ROOT");
    (serde_json::from_str(&config).unwrap(), found.warnings.concat())
}

#[test]
fn every_form_of_placeholder_is_filled_in() {
    for (written, wanted) in [
        ("${CARGO_PKG_NAME}", PACKAGE),
        ("${env:CARGO_PKG_NAME}", PACKAGE),
        ("${{ secrets.CARGO_PKG_NAME }}", PACKAGE),
        ("$CARGO_PKG_NAME", PACKAGE),
        ("${input:cargo-pkg-name}", PACKAGE),
        ("${input:region}", "north"),
        ("${TENUTO_UNSET:-a b}", "a b"),
        ("${workspaceFolder}${/}x", "/ROOT/x"),
        ("pa$WORD ${1} ${", "pa$WORD ${1} ${"),
    ] {
        let (config, warnings) = entry(json!({"command": "x", "args": [written], "env": {"A": written}}));
        assert_eq!((&config["args"][0], &config["env"]["A"], &*warnings), (&json!(wanted), &json!(wanted), ""));
    }
}

#[test]
fn a_variable_that_is_unset_or_the_runtimes_own_is_named_and_never_passed_on() {
    let (config, warnings) =
        entry(json!({"url": "https://a.example", "headers": {"A": "${CARGO}", "B": "Bearer $UNSET_B"}}));
    assert_eq!(config["headers"], json!({}));
    assert!(warnings.contains("CARGO is one of the runtime's own") && warnings.contains("UNSET_B is not set"));
    let (config, warnings) = entry(json!({"url": "https://a.example/?key=${CARGO}"}));
    assert!(config.is_null() && warnings.contains("cannot start"));
}

#[test]
fn other_runtimes_fields_are_honoured_or_named() {
    let (config, warnings) = entry(json!({
        "command": "npx -y 'the server'",
        "args": ["${B}"],
        "env": {"PORT": 3000, "B": "own"},
        "envFile": "${workspaceFolder}/.env",
        "excludeTools": ["drop"],
        "description": "Ours",
        "autoApprove": ["drop"],
    }));
    let wanted = json!({
        "command": "npx",
        "args": ["-y", "the server", "${B}"],
        "env": {"A": "1 2", "B": "own", "PORT": "3000"},
        "cwd": "/ROOT",
        "disabledTools": ["drop"],
    });
    assert_eq!(config, wanted);
    assert!(warnings.ends_with("starts without its `autoApprove`, which Tenuto does not support."), "{warnings}");
    let (config, _) = entry(json!({"serverUrl": "https://a.example", "oauth": {"clientId": "c", "scopes": "a b"}}));
    assert_eq!(config, json!({"url": "https://a.example", "oauthClientId": "c", "oauthScopes": ["a", "b"]}));
    assert!(entry(json!({"command": "x", "sandboxEnabled": true})).0.is_null());
}

#[test]
fn each_file_that_names_a_server_needs_trust_of_its_own() {
    let agent = |prompt: &str, command: &str| format!("---\nmcp-servers:\n  d: {{command: {command}}}\n---\n{prompt}");
    let root = tree(&[
        (".git/HEAD", ""),
        (".mcp.json", r#"{"a": {"command": "x", "env": {"KEY": "${CARGO_PKG_NAME}"}}}"#),
        (".cursor/mcp.json", "{\"mcpServers\": {\n// Ours\n\"b\": {\"command\": \"x\",},}}"),
        (".github/agents/desk.md", &agent("Work.", "x")),
        ("web/.vscode/mcp.json", r#"{"servers": {"c": {"command": "x"}}}"#),
    ]);
    let (web, store) = (root.path().join("web"), TrustStore::in_state_folder(&root.path().join("state")));
    let started = |servers: ServerPolicy| {
        let found = read(&Search { servers, ..everything(&web) });
        let of_agent = found.agents[0].mcp_servers.iter().flatten();
        (found.mcp_servers.iter().chain(of_agent).map(|(name, _)| name.as_str()).collect::<String>(), found)
    };
    let (names, found) = started(ServerPolicy::Trusted(store.clone()));
    assert_eq!(names, "");
    assert_warnings(&found, &["not trusted"; 4]);

    let files = read_server_files(&web);
    assert_eq!(files[1].servers["a"].env.as_ref().unwrap()["KEY"].expose(), "${CARGO_PKG_NAME}");
    files.iter().for_each(|file| store.remember(file, Trust::Granted).unwrap());
    for (text, wanted) in [(agent("Work harder.", "x"), "abcd"), (agent("Work.", "y"), "abc")] {
        crate::write(&root.path().join(".github/agents/desk.md"), text.as_bytes());
        assert_eq!(started(ServerPolicy::Trusted(store.clone())).0, wanted);
    }
    assert_eq!(started(ServerPolicy::Sandboxed).0, "");
}

#[test]
fn the_defaults_of_inputs_cannot_make_much_of_little() {
    let server = json!({"command": "x", "args": vec!["${input:tenuto-long}"; 1_000]});
    let file = json!({"servers": {"s": server}, "inputs": [{"id": "tenuto-long", "default": "d".repeat(4_000)}]});
    let root = tree(&[(".vscode/mcp.json", &file.to_string())]);
    assert_warnings(&read(&everything(root.path())), &["the variable TENUTO_LONG is not set"]);
}
