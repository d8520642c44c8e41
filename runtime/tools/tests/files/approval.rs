//! What an approver is shown, and that it is what runs.

use serde_json::{Value, json};
use tenuto_protocol::{Inspection, PermissionRequest, Subject};
use tenuto_tools::{Outcome, Rules};

use crate::support::{Bench, block_on, setting_for};

fn edit(old: &str, new: &str) -> Value {
    json!({"path": "f", "old_str": old, "new_str": new})
}

fn inspect(bench: &Bench, rules: Value, tool: &str, arguments: &Value) -> Inspection {
    let rules = Rules::parse(&[&serde_json::from_value(rules).unwrap()], &[]).unwrap();
    block_on(tenuto_tools::inspect(bench.context.clone(), rules, tool.into(), arguments.clone(), true))
}

fn show(bench: &Bench, tool: &str, args: Value) -> PermissionRequest {
    let inspection = inspect(bench, json!({}), tool, &args);
    assert_eq!(inspection.failure, None);
    PermissionRequest {
        subject: inspection.subject,
        tool_call_id: "call".into(),
        tool_name: tool.into(),
        tool_description: String::new(),
        args,
        can_offer_session_approval: false,
        session_rules: Vec::new(),
        not_allowed: Vec::new(),
        earlier_call: None,
    }
}

fn approve(bench: &Bench, shown: PermissionRequest) -> Outcome {
    let (output, _) = setting_for(&bench.context);
    let (tool, arguments) = (shown.tool_name.clone(), shown.args.clone());
    block_on(tenuto_tools::run(bench.context.clone(), &tool, arguments, Some(shown), output, Default::default()))
}

#[test]
fn an_approval_lapses_when_the_change_has_come_under_another_heading() {
    let bench = Bench::new();
    let body = "a\nb\nc\nd\ndebug = false\ne\nf\ng\n";
    bench.write("f", format!("[staging]\n{body}"));
    let shown = show(&bench, "edit", edit("false", "true"));
    bench.write("f", format!("[production]\n{body}"));
    let outcome = approve(&bench, shown.clone());
    assert!(outcome.is_error && outcome.text.contains("View the file again"), "{outcome:?}");
    assert_eq!(bench.read("f"), format!("[production]\n{body}").as_bytes());

    bench.write("f", format!("[staging]\n{body}[production]\n"));
    assert!(!approve(&bench, shown).is_error);
}

#[test]
fn an_approval_lapses_when_its_path_leads_elsewhere() {
    let bench = Bench::new();
    bench.write("a/f", "old");
    bench.write("b/f", "old");
    for (tool, arguments) in [
        ("view", json!({"path": "door/f"})),
        ("create", json!({"path": "door/new", "file_text": ""})),
        ("edit", json!({"path": "door/f", "old_str": "old", "new_str": "new"})),
        ("bash", json!({"command": "rm f", "cwd": "door"})),
    ] {
        bench.link("door", "a");
        let shown = show(&bench, tool, arguments);
        std::fs::remove_file(bench.path("door")).unwrap();
        bench.link("door", "b");
        assert!(approve(&bench, shown).text.contains("now leads elsewhere"), "{tool}");
        std::fs::remove_file(bench.path("door")).unwrap();
    }
}

#[test]
fn a_call_that_cannot_work_fails_before_anybody_is_asked() {
    let bench = Bench::new();
    bench.write("f", "text");
    for (tool, arguments, words) in [
        ("edit", edit("absent", "new"), "does not occur"),
        ("create", json!({"path": "f", "file_text": ""}), "exists already"),
        ("view", json!({"path": "absent"}), "does not exist"),
        ("grep", json!({"pattern": "("}), "not valid"),
        ("bash", json!({"command": "ls", "cwd": "absent"}), "not a directory"),
        ("bash", json!({"command": "ls", "user": "nobody"}), "no parameter `user`"),
    ] {
        let failure = inspect(&bench, json!({}), tool, &arguments).failure;
        assert!(failure.as_ref().is_some_and(|text| text.contains(words)), "{tool}: {failure:?}");
    }
}

#[test]
fn an_early_failure_tells_nothing_of_a_file_that_may_not_be_read() {
    let bench = Bench::new();
    bench.write("f", "twice twice");
    let failure = |rules, old| inspect(&bench, rules, "edit", &edit(old, "new")).failure;
    assert_eq!(failure(json!({}), "twice"), failure(json!({}), "absent"));
    assert!(failure(json!({"allow": ["read"]}), "twice").unwrap().contains("more than once"));
    assert_eq!(failure(json!({"deny": ["read(f)"]}), "twice"), failure(json!({"deny": ["read(f)"]}), "absent"));

    let guarded = inspect(&bench, json!({"ask": ["read(f)"]}), "edit", &edit("absent", "new"));
    assert!(guarded.failure.is_none() && matches!(guarded.subject, Subject::Read { .. }), "{guarded:?}");
    let outside = inspect(&bench, json!({}), "view", &json!({"path": "../state/absent"}));
    assert_eq!(outside.failure, None);
}

#[test]
fn an_approval_to_replace_every_occurrence_does_not_cover_one_that_was_added_since() {
    let bench = Bench::new();
    let text = format!("old\n{}", "filler\n".repeat(20));
    bench.write("f", &text);
    let shown = show(&bench, "edit", json!({"path": "f", "old_str": "old", "new_str": "new", "replace_all": true}));
    bench.write("f", format!("{text}old\n"));
    assert!(approve(&bench, shown.clone()).text.contains("has changed"));
    bench.write("f", &text);
    assert!(!approve(&bench, shown).is_error);
}

#[test]
fn a_near_miss_shows_nothing_that_the_model_may_not_read() {
    let bench = Bench::new();
    bench.write("f", "key =\thunter2\n");
    bench.write("secret.txt", "");
    let failure = |rules, tool, arguments| inspect(&bench, rules, tool, &arguments).failure.unwrap();
    assert!(failure(json!({"allow": ["read"]}), "edit", edit("key = h", "")).contains("line 1"));
    assert!(!failure(json!({}), "edit", edit("key = h", "")).contains("line 1"));
    assert!(failure(json!({}), "view", json!({"path": "secrt.txt"})).contains("secret.txt"));
    assert!(!failure(json!({"deny": ["read(secret.txt)"]}), "view", json!({"path": "secrt.txt"})).contains("secret"));
}
