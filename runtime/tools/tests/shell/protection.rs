//! A sandboxed command leaves nothing behind that another program would run.

use std::collections::BTreeMap;
use std::process::Command;

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde_json::json;

use crate::output::bash;
use crate::support::Bench;

crate::tests![
    what_git_runs_cannot_be_written,
    what_is_absent_cannot_be_planted,
    without_mounts_a_file_is_put_back,
    a_command_that_overlaps_does_not_bring_a_change_back,
    a_new_repository_is_kept_and_its_hooks_are_not,
    a_commit_works_in_a_linked_worktree,
    a_git_file_opens_no_other_repository,
    a_command_starts_where_it_says_and_takes_its_timeout_in_seconds,
];

const COMMIT: &str = "git -c user.name=Test -c user.email=test@example.com commit -q --allow-empty -m change";

fn outside_the_sandbox(bench: &Bench, script: &str) {
    assert!(Command::new("bash").args(["-ec", script]).current_dir(bench.path(".")).status().unwrap().success());
}

fn repository() -> Bench {
    let bench = Bench::sandboxed();
    outside_the_sandbox(&bench, &format!("git init -q; {COMMIT}"));
    bench
}

fn what_git_runs_cannot_be_written() {
    let bench = repository();
    let config = bench.read(".git/config");
    for command in ["echo x > .git/hooks/pre-commit", "git config core.pager x", "mv .git other", "rm -r .git/hooks"] {
        assert!(!bash(&bench, command).ends_with("[exit code 0]"), "{command}");
    }
    assert_eq!(bench.read(".git/config"), config);
    assert_eq!(bash(&bench, &format!("touch f && git add f && git checkout -qb next && {COMMIT}")), "[exit code 0]");
}

fn what_is_absent_cannot_be_planted() {
    let bench = repository();
    bench.write("../outside/tasks.json", "the user's own");
    let text = bash(&bench, "echo planted > .mcp.json; echo ../other > .git/commondir; ln -s ../outside .vscode");
    assert!(text.contains("changed .mcp.json") && text.contains("put back"), "{text}");
    for planted in [".mcp.json", ".git/commondir", ".vscode"] {
        assert!(!bench.path(planted).exists(), "{planted}");
    }
    assert_eq!(bench.read(".mcp.json.rejected-1"), b"planted\n");
    assert_eq!(bench.read("../outside/tasks.json"), b"the user's own");
}

fn without_mounts_a_file_is_put_back() {
    let bench = repository();
    let config = bench.read(".git/config");
    let on_a_system_without_namespaces = || {
        let rules = BTreeMap::from([(libc::SYS_unshare, vec![])]);
        let refuse = SeccompAction::Errno(libc::EPERM as u32);
        let filter =
            SeccompFilter::new(rules, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into().unwrap());
        seccompiler::apply_filter(&BpfProgram::try_from(filter.unwrap()).unwrap()).unwrap();
        bash(&bench, "echo x > .git/hooks/pre-commit && git config core.pager x")
    };
    let text = std::thread::scope(|scope| scope.spawn(on_a_system_without_namespaces).join().unwrap());
    assert!(text.contains("changed .git/config") && text.contains("changed .git/hooks"), "{text}");
    assert_eq!(bench.read(".git/config"), config);
    assert!(bench.path(".git/hooks").is_dir() && !bench.path(".git/hooks/pre-commit").exists());
}

fn a_command_that_overlaps_does_not_bring_a_change_back() {
    let bench = &Bench::sandboxed();
    outside_the_sandbox(bench, "mkfifo planted started finished");
    std::thread::scope(|scope| {
        let first = scope.spawn(|| bash(bench, "echo x > .mcp.json; echo > planted; cat started"));
        std::fs::read(bench.path("planted")).unwrap();
        scope.spawn(|| bash(bench, "echo > started; cat finished; echo x > .mcp.json"));
        first.join().unwrap();
        bench.write("finished", "");
    });
    assert!(!bench.path(".mcp.json").exists());
}

fn a_new_repository_is_kept_and_its_hooks_are_not() {
    let bench = Bench::sandboxed();
    assert_eq!(bash(&bench, &format!("git init -q && git config user.name Test && {COMMIT}")), "[exit code 0]");
    assert_eq!(bash(&bench, "git clone -q . vendor/copy"), "[exit code 0]");
    assert_eq!(bash(&bench, "rm -rf vendor"), "[exit code 0]");
    let text = bash(&bench, "git init -q sub && git -C sub config core.fsmonitor x && echo x > sub/.git/hooks/update");
    let config = String::from_utf8(bench.read("sub/.git/config")).unwrap();
    assert!(config.contains("repositoryformatversion") && !config.contains("fsmonitor"), "{config}");
    assert!(!bench.path("sub/.git/hooks/update").exists(), "{text}");

    outside_the_sandbox(&bench, "git -C sub config alias.up pull");
    assert_eq!(bash(&bench, "mv sub moved"), "[exit code 0]");
}

fn a_commit_works_in_a_linked_worktree() {
    let mut bench = repository();
    outside_the_sandbox(&bench, "git worktree add -q ../linked");
    bench.context.directory = bench.path("../linked");
    assert_eq!(bash(&bench, &format!("touch f && git add f && {COMMIT}")), "[exit code 0]");
    for command in
        ["echo x > ../work/.git/hooks/pre-commit", "git config core.pager x", "echo > .git", "touch ../work/f"]
    {
        assert!(!bash(&bench, command).ends_with("[exit code 0]"), "{command}");
    }
}

fn a_git_file_opens_no_other_repository() {
    let bench = Bench::sandboxed();
    outside_the_sandbox(&bench, "git init -q ../other; echo 'gitdir: ../other/.git' > .git");
    assert!(!bash(&bench, "touch ../other/.git/new").ends_with("[exit code 0]"));
}

fn a_command_starts_where_it_says_and_takes_its_timeout_in_seconds() {
    let bench = Bench::new();
    bench.write("pkg/inner", "");
    assert_eq!(bench.text("bash", json!({"cmd": "ls", "workdir": "pkg"})), "inner\n[exit code 0]");
    bench.refuses("bash", json!({"command": "true", "timeout": 120_000}), "in seconds");
}
