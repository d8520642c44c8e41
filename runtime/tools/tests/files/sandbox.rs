use serde_json::json;

use crate::support::Bench;

#[test]
fn file_tools_write_only_where_they_may() {
    let mut bench = Bench::sandboxed();
    bench.write("../outside/f", "old");
    bench.link("door", "../outside");
    bench.link("dangling", "../outside/new");
    for path in ["../outside/new", "door/new", "dangling", "missing/../../outside/new"] {
        bench.refuses("create", json!({"path": path, "file_text": ""}), "does not allow writing");
    }
    let edit = json!({"path": "door/f", "old_str": "old", "new_str": "new"});
    bench.refuses("edit", edit.clone(), "does not allow writing");
    bench.text("create", json!({"path": "a/b/f", "file_text": "inside"}));
    assert_eq!(bench.read("a/b/f"), b"inside");

    bench.context.sandbox.as_mut().unwrap().writable = Some(vec!["door".into()]);
    bench.refuses("edit", edit.clone(), "real path");
    bench.context.sandbox.as_mut().unwrap().writable = Some(vec!["../outside".into()]);
    bench.text("edit", edit);
    assert_eq!(bench.read("../outside/f"), b"new");
}

#[test]
fn file_tools_cannot_read_secrets() {
    let mut bench = Bench::sandboxed();
    bench.write("conf/tenuto.toml", "hush");
    bench.context.secret_paths.push(bench.path("conf/tenuto.toml"));
    bench.link("door", "../state");
    for path in ["../state/token", "door/token", "conf/tenuto.toml", "/proc/self/environ", "/proc/self/mem"] {
        bench.refuses("view", json!({"path": path}), "sandbox hides");
        bench.refuses("grep", json!({"pattern": ".", "path": path}), "sandbox hides");
    }
    let text = bench.text("grep", json!({"pattern": "hush", "path": ".."}));
    assert!(
        text.starts_with("No matches.\n[The permission rules or the sandbox kept") && !text.contains("token"),
        "{text}"
    );
}

#[test]
fn a_secret_named_through_a_symlink_in_the_workspace_refuses_the_call() {
    let mut bench = Bench::sandboxed();
    bench.link("door", "../state");
    bench.context.secret_paths = vec![bench.path("door")];
    bench.refuses("view", json!({"path": "."}), "real path");
}

#[test]
fn file_tools_cannot_write_what_runs_later() {
    let mut bench = Bench::sandboxed();
    bench.write(".git/config", "[core]\n\thooksPath = .husky/_\n");
    let create = |path| json!({"path": path, "file_text": ""});
    let of_git = [".git/hooks/pre-commit", ".husky/pre-push", "a/b/c/d/.git/config", "sub/.git"];
    for path in of_git.into_iter().chain([".mcp.json", "web/.vscode/mcp.json", "web/.claude/agents/a.md"]) {
        bench.refuses("create", create(path), "sandbox protects");
    }
    bench.text("create", create(".git/info/exclude"));
    bench.context.sandbox.as_mut().unwrap().writable = Some(vec![".git/hooks".into()]);
    bench.text("create", create(".git/hooks/pre-commit"));
}
