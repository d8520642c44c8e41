//! Instructions, as they are written for other runtimes.

use tenuto_tools::workspace::{Search, read};

use crate::{assert_warnings, everything, instructions, tree};

#[test]
fn each_runtimes_files_are_read_and_a_copy_only_once() {
    let root = tree(&[
        ("AGENTS.md", "shared"),
        ("CLAUDE.md", "shared"),
        (".cursorrules", "cursor"),
        (".github/instructions/all.instructions.md", "---\napplyTo: '**'\n---\nall"),
        (".github/instructions/web/ts.instructions.md", "---\napplyTo: '**/*.{ts,tsx}, *.js'\n---\ntypes"),
        (".claude/rules/api.md", "---\npaths:\n  - api/**\n---\napi"),
        (".cursor/rules/a.mdc", "---\ndescription:\nglobs: *.py,*.pyi\nalwaysApply: false\n---\npython"),
        (".cursor/rules/b.mdc", "---\ndescription: Releases\nglobs:\nalwaysApply: false\n---\ntag"),
        (".cursor/rules/c.mdc", "---\nalwaysApply: false\n---\nmanual"),
    ]);
    let found = read(&everything(root.path()));
    let wanted = [
        "shared",
        "cursor",
        "all",
        "For files that match **/*.{ts,tsx},*.js:\n\ntypes",
        "For files that match api/**:\n\napi",
        "For files that match *.py,*.pyi:\n\npython",
        "For this kind of task: Releases\n\ntag",
        "Read that file only if the user names it.",
    ];
    assert_eq!(instructions(&found), wanted);
    assert_warnings(&found, &[]);
}

#[test]
fn a_topic_for_which_there_is_no_room_is_named_to_the_model() {
    let topic = format!("---\napplyTo: '*.rs'\n---\n{}", "x".repeat(20 << 10));
    let root =
        tree(&[(".github/instructions/a.instructions.md", &topic), (".github/instructions/b.instructions.md", &topic)]);
    let found = read(&everything(root.path()));
    assert!(found.instructions[0].content.len() > 20 << 10);
    assert_eq!(
        found.instructions[1].content,
        "Read that file, and follow it, before you work on files that match *.rs."
    );
}

#[test]
fn an_import_takes_in_markdown_from_the_workspace_and_nothing_else() {
    let text = "See @docs/a.md, @../private.md and @.env, but not `@docs/code.md`.";
    let root = tree(&[
        ("private.md", "secret"),
        ("repo/.env", "secret"),
        ("repo/CLAUDE.md", text),
        ("repo/docs/a.md", "@../CLAUDE.md @b.md"),
        ("repo/docs/b.md", "b"),
        ("repo/docs/code.md", "code"),
    ]);
    let found = read(&everything(&root.path().join("repo")));
    assert_eq!(instructions(&found), [text, "@../CLAUDE.md @b.md", "b"]);
    assert_warnings(&found, &["leads out"]);
}

#[test]
fn an_import_takes_in_nothing_from_a_place_of_secrets() {
    let text = "@.ssh/notes.md @docs/../.aws/notes.md @home/.config/gh/notes.md @docs/secrets.md";
    let root = tree(&[
        ("CLAUDE.md", text),
        (".ssh/notes.md", "key"),
        (".aws/notes.md", "another key"),
        ("home/.config/gh/notes.md", "token"),
        ("docs/secrets.md", "How to rotate them"),
    ]);
    let named = Search { instruction_directories: vec![root.path().into()], ..Search::default() };
    for search in [everything(root.path()), named] {
        let found = read(&search);
        assert_eq!(instructions(&found), [text, "How to rotate them"]);
        assert_warnings(&found, &["usually holds secrets"; 3]);
    }
}
