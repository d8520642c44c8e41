mod agents;
mod instructions;
mod servers;

use std::fs;
use std::path::Path;

use tempfile::TempDir;
use tenuto_tools::workspace::{Found, Search, read};

const SKILL: &str = "---\nname: review\ndescription: >\n  Reviews\n  code\n---\n\n    indented\n\nBe kind. é\n";
const AGENT: &str = "---\ndescription: Reads\ntools: view, grep\nskills: [review]\ninfer: false\n---\nOnly read.\n";
const SERVERS: &str = "{\"mcpServers\": {\n\"files\": {\"command\": \"serve\"}}}";

fn tree(files: &[(&str, &str)]) -> TempDir {
    let root = TempDir::new().unwrap();
    for (path, text) in files {
        write(&root.path().join(path), text.as_bytes());
    }
    root
}

fn write(path: &Path, bytes: &[u8]) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

fn everything(directory: &Path) -> Search {
    Search { directory: directory.into(), reads_instructions: true, discovers: true, ..Search::default() }
}

fn instructions(found: &Found) -> Vec<&str> {
    found.instructions.iter().map(|file| file.content.as_str()).collect()
}

#[track_caller]
fn assert_warnings(found: &Found, expected: &[&str]) {
    assert_eq!(found.warnings.len(), expected.len(), "{:#?}", found.warnings);
    for (warning, words) in found.warnings.iter().zip(expected) {
        assert!(warning.contains(words), "{warning}");
    }
}

#[test]
fn instructions_run_from_the_repositorys_root_to_the_directory() {
    let root = tree(&[
        ("AGENTS.md", "above"),
        ("loose/AGENTS.md", "loose"),
        ("repo/.git", "gitdir: elsewhere"),
        ("repo/AGENTS.md", "root"),
        ("repo/.github/copilot-instructions.md", "github"),
        ("repo/a/b/agents.md", "here"),
        ("repo/a/b/c/AGENTS.md", "below"),
    ]);
    assert_eq!(instructions(&read(&everything(&root.path().join("repo/a/b")))), ["root", "github", "here"]);
    assert_eq!(instructions(&read(&everything(&root.path().join("loose")))), ["loose"]);
}

#[test]
fn named_directories_are_read_without_the_workspace() {
    let root = tree(&[
        ("AGENTS.md", "workspace"),
        (".mcp.json", SERVERS),
        (".github/agents/reader.agent.md", AGENT),
        (".github/skills/review/SKILL.md", SKILL),
        ("extra/.github/instructions/b.instructions.md", "---\napplyTo: '**/*.rs'\n---\nRust"),
        ("extra/.github/instructions/a.instructions.md", "first"),
        ("mine/plain/SKILL.md", "No front matter"),
    ]);
    let found = read(&Search {
        directory: root.path().into(),
        instruction_directories: vec!["extra".into(), "missing".into()],
        skill_directories: vec!["mine".into(), "mine/plain".into()],
        ..Search::default()
    });
    assert_eq!(instructions(&found), ["first", "For files that match **/*.rs:\n\nRust"]);
    assert_eq!(
        found.skills.iter().map(|skill| (&*skill.name, skill.is_discovered)).collect::<Vec<_>>(),
        [("plain", false)]
    );
    assert!(found.agents.is_empty() && found.mcp_servers.is_empty());
    assert_warnings(&found, &["instructionDirectories"]);
}

#[test]
fn a_named_skill_wins_over_a_discovered_one() {
    let root = tree(&[(".claude/skills/a/SKILL.md", SKILL), ("mine/b/SKILL.md", SKILL)]);
    let found = read(&Search { skill_directories: vec!["mine".into()], ..everything(root.path()) });
    assert_eq!(found.skills.iter().map(|skill| skill.is_discovered).collect::<Vec<_>>(), [false]);
    assert_warnings(&found, &["already"]);
}

#[test]
fn every_way_to_save_a_file_gives_the_same_result() {
    let forms: [fn(&str) -> Vec<u8>; 6] = [
        |text| text.into(),
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| format!("\n \n{text}\n\n").into(),
        |text| text.replace("description", "Description").replace("---\n", "--- \n").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for form in forms {
        let root = tree(&[]);
        write(&root.path().join("AGENTS.md"), &form("One\nTwo\n"));
        write(&root.path().join(".github/skills/x/skill.md"), &form(SKILL));
        write(&root.path().join(".github/agents/reader.Agent.MD"), &form(AGENT));
        write(&root.path().join(".mcp.json"), &form(SERVERS));
        let found = read(&everything(root.path()));
        assert_warnings(&found, &[]);
        assert_eq!(instructions(&found), ["One\nTwo"]);
        let (skill, agent) = (&found.skills[0], &found.agents[0]);
        assert_eq!(
            [&skill.name, &skill.description, &skill.content],
            ["review", "Reviews code", "    indented\n\nBe kind. é"]
        );
        assert_eq!((&*agent.name, &*agent.prompt, agent.infer), ("reader", "Only read.", Some(false)));
        assert_eq!(agent.tools.as_ref().unwrap(), &["view", "grep"]);
        assert_eq!(found.mcp_servers["files"].command.as_deref(), Some("serve"));
    }
}

#[test]
fn a_bad_file_costs_only_itself() {
    let root = tree(&[
        ("AGENTS.md", &"x".repeat(300 << 10)),
        (".github/skills/a/SKILL.md", "---\nname: a\nname: b\n---\n"),
        (".github/skills/b/SKILL.md", "---\nname: b\n"),
        (".github/skills/c/SKILL.md/file", ""),
        (".github/skills/e/SKILL.md", SKILL),
        (".github/agents/a.agent.md", "---\ntools: {view: true}\n---\nText"),
        (".github/agents/b.agent.md", "---\nhooks: {Stop: []}\n---\nText"),
        (".github/agents/c.agent.md", AGENT),
        (".mcp.json", r#"{"servers": {"a": {"command": "x", "env": "hunter2"}, "b": {}, "c": {"command": "x"}}}"#),
    ]);
    write(&root.path().join(".github/skills/d/SKILL.md"), b"caf\xe9");
    let found = read(&everything(root.path()));
    let causes = ["256 KiB", "line 3", "not end", "regular", "UTF-8", "`tools`", "`hooks`", "`env`", "neither"];
    assert_warnings(&found, &causes);
    assert!(!found.warnings.concat().contains("hunter2"));
    assert_eq!([found.skills.len(), found.agents.len(), found.mcp_servers.len()], [1; 3]);
}

#[cfg(unix)]
#[test]
fn a_link_may_not_lead_out_of_the_workspace() {
    let root = tree(&[
        ("private/key", "secret"),
        ("private/skills/a/SKILL.md", SKILL),
        ("repo/.git/config", "token"),
        ("repo/.github/agents/.keep", ""),
        ("repo/docs/rules.md", "inside"),
    ]);
    let repo = root.path().join("repo");
    for (link, target) in [
        ("AGENTS.md", "docs/rules.md"),
        (".github/copilot-instructions.md", "../../private/key"),
        (".github/skills", "../../private/skills"),
        (".github/agents/a.agent.md", "../../.git/config"),
    ] {
        std::os::unix::fs::symlink(target, repo.join(link)).unwrap();
    }
    let found = read(&everything(&repo));
    assert_eq!(instructions(&found), ["inside"]);
    assert!(found.skills.is_empty() && found.agents.is_empty());
    assert_warnings(&found, &["leads out"; 3]);
}

#[test]
#[cfg(unix)]
fn a_link_may_not_lead_to_a_secret() {
    let root = tree(&[(".env", "KEY=secret"), (".mcp.json", "{}"), (".cursor/.keep", "")]);
    for (link, target) in [("AGENTS.md", ".env"), (".cursor/mcp.json", "../.mcp.json")] {
        std::os::unix::fs::symlink(target, root.path().join(link)).unwrap();
    }
    let found = read(&everything(root.path()));
    assert!(found.instructions.is_empty());
    assert_warnings(&found, &["usually holds secrets"]);
}

#[test]
fn files_and_warnings_are_bounded() {
    let root = tree(&[]);
    for number in 0..2_100 {
        write(&root.path().join(format!(".agents/skills/{}/{number:04}/SKILL.md", number / 700)), b"Text");
    }
    let mut found = read(&everything(root.path()));
    assert_eq!((found.skills.len(), &*found.skills[1_999].name), (2_000, "1999"));
    assert_eq!(found.take_warnings().len(), 51);
}
