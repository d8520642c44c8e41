//! Agents and skills, as they are written for other runtimes.

use tenuto_protocol::CustomAgent;
use tenuto_tools::workspace::{Found, ModelMenu, read};

use crate::{assert_warnings, everything, tree};

fn with_agent(front_matter: &str) -> Found {
    let root = tree(&[(".claude/agents/a.md", &format!("---\n{front_matter}\n---\nWork."))]);
    let mut found = read(&everything(root.path()));
    found.warn_of_missing_tools(|name| name == "desk");
    found
}

fn tools(agent: &CustomAgent) -> String {
    let patterns = agent.tools.iter().flatten().filter(|it| !it.starts_with("custom:") && !it.ends_with("_bash"));
    patterns.cloned().collect::<Vec<_>>().join(" ")
}

#[test]
fn they_are_found_in_every_runtimes_folder_up_to_the_root_and_the_nearest_wins() {
    let agent = |prompt: &str| format!("---\ndescription: Works\n---\n{prompt}");
    let root = tree(&[
        (".git/HEAD", ""),
        (".github/agents/README.md", "About these agents"),
        (".github/agents/a.md", &agent("outer")),
        (".github/chatmodes/b.chatmode.md", "b"),
        (".claude/agents/team/c.md", &agent("c")),
        (".cursor/agents/c.md", &agent("c")),
        (".cursor/skills/group/s/SKILL.md", "s"),
        ("web/.github/agents/a.agent.md", &agent("inner")),
    ]);
    let found = read(&everything(&root.path().join("web")));
    assert_eq!(found.agents.iter().map(|it| &*it.prompt).collect::<Vec<_>>(), ["inner", "c", "b"]);
    assert_eq!(found.skills[0].name, "s");
    assert_warnings(&found, &["already"]);
}

#[test]
fn a_tool_has_its_name_of_any_runtime() {
    for (names, wanted) in [
        ("[read, edit, search, execute, web, agent]", "view create edit grep glob bash web_fetch task"),
        ("Read, Edit, Glob, WebFetch, Bash(*)", "view edit glob web_fetch bash"),
        ("Read Write", "view create edit"),
        ("[view, edit]", "view edit"),
        ("['edit/*', edit/createDirectory]", "create edit edit/createDirectory"),
        ("['search/codebase', 'edit/editFiles', 'execute/runInTerminal']", "view grep glob create edit bash"),
        ("['desk/*', desk/find, mcp__desk__file]", "desk/* desk/find desk/file"),
        ("[]", ""),
    ] {
        let found = with_agent(&format!("tools: {names}"));
        assert_eq!(tools(&found.agents[0]), wanted, "{names}");
        assert_warnings(&found, &[]);
    }
}

#[test]
fn what_cannot_be_honoured_is_named_and_widens_nothing() {
    for (front_matter, wanted, warning) in [
        ("tools: Read, Bash(git diff:*, git log:*)", "view", "`Bash(git diff:*, git log:*)`"),
        ("tools: [read, execute/runTests, other/*]", "view execute/runTests other/*", "`execute/runTests`, `other/*`"),
        ("tools: LS, NotebookEdit", "LS LS/* */LS NotebookEdit NotebookEdit/* */NotebookEdit", "`LS`, `NotebookEdit`"),
        ("tools: Read\npermissionMode: bypassPermissions", "view", "`permissionMode`"),
        ("allowed-tools: Read\nmaxTurns: 3\ncolor: red", "view", "its `maxTurns`, which"),
    ] {
        let found = with_agent(front_matter);
        assert_eq!(tools(&found.agents[0]), wanted, "{front_matter}");
        assert_warnings(&found, &[warning]);
    }
    assert_eq!(tools(&with_agent("tools: Read, Bash\nreadonly: true").agents[0]), "builtin:view");
    assert!(!tools(&with_agent("permissionMode: plan").agents[0]).contains("edit"));
    assert_eq!(with_agent("tools: Task(x, y)").agents[0].agents.as_ref().unwrap(), &["x", "y"]);
    let withheld = with_agent("disallowedTools: Write, Bash(rm *), mcp__desk").agents.remove(0).excluded_tools.unwrap();
    assert!(["create", "bash", "desk/*"].iter().all(|tool| withheld.contains(&tool.to_string())));
    for doubtful in ["isolation: worktree", "description: a\n  tools: [Read]", "name: a\ntools Read", "tools: [Read"] {
        let found = with_agent(doubtful);
        assert!(found.agents.is_empty() && found.warnings[0].starts_with("Skipped"), "{doubtful}");
    }
}

#[test]
fn a_limit_that_is_oddly_written_holds_or_the_agent_is_skipped() {
    for names in ["Bash; Edit", "Bash Edit, Write", "Bash(rm *) Edit", "['Bash (rm *)', Edit]"] {
        let withheld = with_agent(&format!("disallowedTools: {names}")).agents.remove(0).excluded_tools.unwrap();
        assert!(["bash", "edit"].iter().all(|tool| withheld.contains(&tool.to_string())), "{names}");
    }
    assert_eq!(tools(&with_agent("tools: Read, Bash\npermissionMode: Plan").agents[0]), "builtin:view");
    assert!(with_agent("excluded-tools: [Bash]").agents.is_empty());

    let root = tree(&[
        (".github/agents/a.agent.md", "```chatagent\n---\ntools: [read]\n---\nWork.\n```"),
        (".github/agents/b.agent.md", "<!-- Generated. -->\n---\ntools: [read]\n---\nWork."),
        (".github/agents/c.agent.md", "Work.\n\n---\nNote: be brief."),
    ]);
    let found = read(&everything(root.path()));
    assert_eq!(found.agents.iter().map(|it| &*it.name).collect::<Vec<_>>(), ["c"]);
    assert_warnings(&found, &["not at its start"; 2]);
}

#[test]
fn front_matter_that_is_not_quite_yaml_is_read_as_it_was_meant() {
    let dialogue = "Reviews. Examples: <example>\nuser: \"Look\"\nassistant: I will\n</example>";
    for description in ["Use when: asked", "[beta] Reviews", "*Always* use it", "\"Quoted\" and more", dialogue] {
        let found = with_agent(&format!("description: {description}\nargument-hint: [a] [b]\ntools:\n- Read"));
        assert_eq!(found.agents[0].description, Some(description.replace('\n', " ")));
        assert_eq!(tools(&found.agents[0]), "view");
        assert_warnings(&found, &[]);
    }
}

#[test]
fn a_model_is_found_under_any_spelling_and_otherwise_left_to_the_session() {
    let listed =
        ["claude-sonnet-4-5-20250929", "claude-sonnet-4-20250514", "openai/gpt-4.1", "gpt-4.1-mini", "qwen3:latest"];
    let with_list = ModelMenu { listed: listed.map(String::from).into(), ..ModelMenu::default() };
    let without_list = ModelMenu::default();
    for (written, menu, wanted) in [
        ("sonnet", &with_list, Some(listed[0])),
        ("Claude Sonnet 4 (copilot)", &with_list, Some(listed[1])),
        ("claude-4.5-sonnet", &with_list, Some(listed[0])),
        ("[GPT-5, GPT-4.1]", &with_list, Some(listed[2])),
        ("qwen3", &with_list, Some(listed[4])),
        ("opus", &with_list, None),
        ("gpt-4", &with_list, None),
        ("my-deployment", &without_list, Some("my-deployment")),
        ("Claude Haiku 4.5", &without_list, None),
    ] {
        let mut found = with_agent(&format!("model: {written}"));
        found.choose_models(menu);
        assert_eq!(found.agents[0].model.as_deref(), wanted, "{written}");
        assert_eq!(found.warnings.len(), usize::from(wanted.is_none()), "{written}");
    }
    assert!(!with_agent("model: inherit").names_models());
}

#[test]
fn a_skill_says_what_it_asks_for_in_vain() {
    let text =
        "---\ndescription: Ships\nallowed-tools: Bash\nlicense: MIT\n---\nRun ${CLAUDE_SKILL_DIR}/go.\n!`git status`";
    let root = tree(&[(".claude/skills/ship/SKILL.md", text)]);
    let found = read(&everything(root.path()));
    assert!(found.skills[0].content.contains(".claude/skills/ship/go."));
    assert_warnings(&found, &["`allowed-tools`, `!command`."]);
}

#[test]
fn aliases_are_followed_but_cannot_make_much_of_little() {
    let found = with_agent("metadata: &reading [view, grep]\ntools: *reading");
    assert_eq!(tools(&found.agents[0]), "view grep");

    let ten = |item: &str| [item; 10].join(",");
    let of_nodes = format!("[&a [{}], &b [{}], &c [{}], [{}]]", ten("1"), ten("*a"), ten("*b"), ten("*c"));
    let of_text = format!("[&a {}, {}]", "x".repeat(1_000), ["*a"; 90].join(","));
    for value in [of_nodes, of_text] {
        // What YAML may not read is plain text, which a description has to be.
        let found = with_agent(&format!("description: {value}"));
        assert_warnings(&found, &[]);
        assert_eq!(found.agents[0].description, Some(value));
    }
}

#[test]
fn each_word_of_a_withheld_entry_counts_towards_the_limit() {
    let words: Vec<String> = (0..1_001).map(|number| format!("t{number}")).collect();
    let found = with_agent(&format!("disallowedTools: [{}]", words.join(" ")));
    assert!(found.agents.is_empty());
    assert_warnings(&found, &["more than 1000 names"]);
}
