//! The names of a call's parameters. Models bring names that they know from other runtimes. One whose meaning is plain
//! is translated, and any other refuses the call, since to ignore it would do something that nobody asked for.

use serde_json::{Map, Value, json};

use super::{Result, specs};

/// These explain a call to a person, and ask nothing of the tool.
const REMARKS: [&str; 5] = ["description", "explanation", "intent", "justification", "reason"];

/// Switches of other runtimes' tools. Tenuto's tools behave as if they were off.
const SWITCHES: [&str; 9] = [
    "background",
    "detach",
    "is_background",
    "multiline",
    "overwrite",
    "replaceAll",
    "replace_all",
    "run_in_background",
    "tty",
];

/// Each documented name, with its other spellings.
fn spellings(tool: &str) -> &'static [(&'static str, &'static [&'static str])] {
    const FILE: (&str, &[&str]) =
        ("path", &["file_path", "filePath", "filepath", "file", "filename", "absolute_path", "target_file"]);
    const DIRECTORY: (&str, &[&str]) = ("path", &["directory", "dir", "dir_path", "target_directory", "cwd"]);
    match tool {
        "view" => &[FILE],
        "create" => &[FILE, ("file_text", &["content", "contents", "text"])],
        "edit" => &[
            FILE,
            ("old_str", &["old_string", "oldString", "old_text", "oldText"]),
            ("new_str", &["new_string", "newString", "new_text", "newText"]),
        ],
        "grep" => &[
            DIRECTORY,
            ("pattern", &["regex"]),
            ("glob", &["include", "file_pattern"]),
            ("-i", &["i", "ignore_case", "ignoreCase", "case_insensitive"]),
            ("-n", &["n", "line_numbers"]),
            ("-A", &["A"]),
            ("-B", &["B"]),
            ("-C", &["C", "context"]),
            ("head_limit", &["limit", "max_results"]),
        ],
        "glob" => &[DIRECTORY, ("pattern", &["glob", "glob_pattern"])],
        "bash" => &[
            ("command", &["cmd", "script"]),
            ("cwd", &["workdir", "working_directory", "workingDirectory", "working_dir", "directory", "dir_path"]),
        ],
        _ => &[],
    }
}

/// Gives a call's parameters their documented names. A spelling that contradicts the documented one is left in place,
/// so that the call is refused.
pub fn respell(tool: &str, mut arguments: Value) -> Value {
    let Value::Object(given) = &mut arguments else { return arguments };
    for (name, others) in spellings(tool) {
        for other in *others {
            let Some(value) = given.get(*other).cloned() else { continue };
            if given.get(*name).is_none_or(|documented| documented.is_null() || *documented == value) {
                given.remove(*other);
                given.insert((*name).into(), value);
            }
        }
    }
    if tool == "view" && !given.contains_key("view_range") {
        respell_range(given);
    }
    if tool == "bash"
        && !given.contains_key("timeout")
        && let Some(milliseconds) = given.get("timeout_ms").and_then(Value::as_u64)
    {
        given.remove("timeout_ms");
        given.insert("timeout".into(), milliseconds.div_ceil(1000).into());
    }
    arguments
}

fn respell_range(given: &mut Map<String, Value>) {
    let mut take = |name: &str| {
        let number = given.get(name)?.as_i64()?;
        given.remove(name);
        Some(number)
    };
    let first = take("start_line").or_else(|| take("offset")).map(|first| first.max(1));
    let last = take("end_line").or_else(|| Some(take("limit")?.saturating_add(first.unwrap_or(1) - 1)));
    if first.is_some() || last.is_some() {
        given.insert("view_range".into(), json!([first.unwrap_or(1), last.unwrap_or(-1)]));
    }
}

/// Refuses a parameter that asks for something which the tool would not do.
pub fn check(tool: &str, given: &Map<String, Value>) -> Result<()> {
    let known = specs::parameters_of(tool);
    for (name, value) in given {
        if known.contains(&name.as_str()) || asks_nothing(tool, name, value) {
            continue;
        }
        let documented = spellings(tool).iter().find(|(_, others)| others.contains(&name.as_str()));
        let cure = match (documented, name.as_str()) {
            (Some((documented, _)), _) => format!("Give `{documented}` alone."),
            (None, "replace_all" | "replaceAll") => "Make one call for each passage.".into(),
            (None, "env") => "Set variables in `command`.".into(),
            (None, _) => format!("It takes `{}`.", known.join("`, `")),
        };
        return Err(format!("`{tool}` has no parameter `{name}`, so nothing was done. {cure}"));
    }
    Ok(())
}

fn asks_nothing(tool: &str, name: &str, value: &Value) -> bool {
    // With `initial_wait`, a caller says how soon it could do without the result. It always gets the whole result.
    let waits_for_the_end = tool == "bash" && (name == "initial_wait" || (name == "mode" && value == "sync"));
    value.is_null() || REMARKS.contains(&name) || (SWITCHES.contains(&name) && value == false) || waits_for_the_end
}
