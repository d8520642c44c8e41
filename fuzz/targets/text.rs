//! The small languages: cursors, timestamps, shell commands and permission rules. Each input is tried as all of them.
//!
//! No command is ever run.

#![no_main]
// The included sources hold more than their parsers.
#![allow(dead_code, unused_imports)]

#[path = "../../runtime/tools/src/paths.rs"]
mod paths;
#[path = "../../runtime/server/src/sessions/recent.rs"]
mod recent;
#[path = "../../runtime/tools/src/rules/mod.rs"]
mod rules;
#[path = "../../runtime/tools/src/shell/mod.rs"]
mod shell;

/// One tool of each kind, for the rules to be about. The real table would bring in the tools themselves.
mod builtin {
    use crate::rules::Access;

    pub fn access_of(name: &str) -> Option<Access> {
        match name {
            "view" => Some(Access::Read),
            "grep" => Some(Access::Search),
            "create" => Some(Access::Create),
            "edit" => Some(Access::Edit),
            "bash" => Some(Access::Command),
            _ => None,
        }
    }
}

/// The rules ask it only for the user's credentials, which no input can change.
mod sandbox {
    pub const CREDENTIALS: [&str; 1] = [".config/gh"];

    pub fn credentials() -> Vec<std::path::PathBuf> {
        Vec::new()
    }
}

use std::path::Path;

use recent::Position;
use rules::{Rules, Target, covering_script};
use shell::Script;
use tenuto_protocol::{PermissionRules, Timestamp, Verdict};

const DIRECTORY: &str = "/nonexistent/work";
const FORBIDDEN: &str = "forbidden";

libfuzzer_sys::fuzz_target!(|text: &str| {
    check_cursor(text);
    check_timestamp(text);
    check_rule(text);
    let script = Script::parse(text);
    check_approval(text, &script);
    check_denial(text, &script);
    check_words(text, &script);
    check_looking(text, &script);
});

fn check_cursor(text: &str) {
    let Some(position) = Position::parse(text) else { return };
    assert!(Position::parse(&position.to_string()) == Some(position));
    assert!(Position::of(position.seq) <= position);
    assert!(position.seq.checked_add(1).is_none_or(|next| position < Position::of(next)));
}

fn check_timestamp(text: &str) {
    let read = |text: &str| serde_json::from_value::<Timestamp>(text.into()).ok();
    let as_people_write = text.parse::<Timestamp>();
    for timestamp in read(text).into_iter().chain(as_people_write).chain(text.parse().map(Timestamp::from_millis)) {
        assert_eq!(read(&timestamp.to_string()), Some(timestamp));
        // Their text sorts as they do.
        let later = timestamp.plus_millis(text.len() as u64);
        assert_eq!(timestamp.to_string().cmp(&later.to_string()), timestamp.cmp(&later));
    }
}

/// Whatever a rule allows, the same rule denies.
fn check_rule(text: &str) {
    let (rule, subject) = text.split_once('\n').unwrap_or((text, "src/a"));
    let allowing = Rules::parse(&[&PermissionRules { allow: Some(vec![rule.into()]), ..Default::default() }], &[]);
    let Ok(allowing) = allowing else { return };
    let denying = denying(rule);
    let is_denied = |verdict| matches!(verdict, Some(Verdict::Deny { .. }));
    if judge(&allowing, subject) == Some(Verdict::Allow) {
        assert!(is_denied(judge(&denying, subject)));
    }
    if let Ok(url) = url::Url::parse(subject) {
        assert!(allowing.judge_url(&url) != Some(Verdict::Allow) || is_denied(denying.judge_url(&url)));
    }
    let Ok(target) = Target::new(Path::new(DIRECTORY), subject) else { return };
    for tool in ["view", "grep", "edit"] {
        let verdict = |rules: &Rules| rules.for_paths(tool, Path::new(DIRECTORY)).verdict(&target);
        assert!(verdict(&allowing) != Some(Verdict::Allow) || is_denied(verdict(&denying)));
    }
}

/// Approving a script for the session allows that script, and no further command.
fn check_approval(text: &str, script: &Script) {
    let approved = Rules::parse(&[], &covering_script(text, script)).unwrap();
    assert_eq!(approved.judge_script(text, script, Path::new(DIRECTORY), Path::new(DIRECTORY)), Some(Verdict::Allow));
    if !text.contains(FORBIDDEN) {
        assert_ne!(judge(&approved, &format!("{FORBIDDEN}\n{text}")), Some(Verdict::Allow));
    }
}

/// No text hides a denied command that stands before it, nor does a legible one hide what follows it.
fn check_denial(text: &str, script: &Script) {
    let rules = denying(&format!("bash({FORBIDDEN} *)"));
    assert!(judge(&rules, &format!("{FORBIDDEN} x\n{text}")).is_some());
    if script.is_legible {
        assert!(judge(&rules, &format!("{text}\n\n{FORBIDDEN} x")).is_some());
    }
}

/// A script that rules may allow by its parts has the commands that a second, independent reading finds.
fn check_words(text: &str, script: &Script) {
    let Some(expected) = script.is_plain.then(|| tenuto_fuzz::words::commands(text)).flatten() else { return };
    let found = script.commands.iter().map(|command| command.words.iter().map(|word| word.literal.clone()).collect());
    if let Some(found) = found.collect::<Option<Vec<Vec<String>>>>() {
        assert_eq!(found, expected);
    }
}

/// No text makes a script that removes a file pass for one that only looks.
fn check_looking(text: &str, script: &Script) {
    assert!(!Script::parse(&format!("rm x\n{text}")).only_looks());
    if script.cannot_write() {
        assert!(!Script::parse(&format!("{text}\n\nrm x")).only_looks());
    }
}

fn denying(rule: &str) -> Rules {
    Rules::parse(&[&PermissionRules { deny: Some(vec![rule.into()]), ..Default::default() }], &[]).unwrap()
}

fn judge(rules: &Rules, text: &str) -> Option<Verdict> {
    rules.judge_script(text, &Script::parse(text), Path::new(DIRECTORY), Path::new(DIRECTORY))
}
