//! The names of a call's parameters. Models bring names that they know from other runtimes. One whose meaning is plain
//! is translated, and any other refuses the call, since to ignore it would do something that nobody asked for.

use serde_json::{Map, Value, json};

use super::{Result, Tool, near_miss, values};

/// These explain a call to a person, and ask nothing of the tool.
const REMARKS: [&str; 5] = ["description", "explanation", "intent", "justification", "reason"];

/// Switches of other runtimes' tools. Tenuto's tools behave as if they were off.
const SWITCHES: [&str; 3] = ["multiline", "overwrite", "tty"];

/// Gives a call's parameters their documented names. A spelling that contradicts the documented one is left in place,
/// so that the call is refused.
pub fn respell(tool: &str, mut arguments: Value) -> Value {
    let Value::Object(given) = &mut arguments else { return arguments };
    let spellings = Tool::named(tool).map_or(&[][..], |tool| tool.spellings);
    for (name, others) in spellings {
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
    if tool == "bash" && given.get("mode").is_some_and(|mode| mode == "async" || mode == "background") {
        given.remove("mode");
        given.insert("background".into(), true.into());
    }
    if let Some(tool) = Tool::named(tool) {
        values::retype(tool, given);
    }
    arguments
}

fn respell_range(given: &mut Map<String, Value>) {
    let mut take = |name: &str| {
        let number = values::integer(given.get(name)?)?;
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
pub fn check(tool: &Tool, given: &Map<String, Value>) -> Result<()> {
    let known = tool.parameters();
    for (name, value) in given {
        if known.contains(&name.as_str()) || asks_nothing(tool.name, name, value) {
            continue;
        }
        let documented = tool.spellings.iter().find(|(_, others)| others.contains(&name.as_str()));
        let cure = match (documented, name.as_str()) {
            (Some((documented, _)), _) => format!("Give `{documented}` alone."),
            (None, "env") => "Set variables in `command`.".into(),
            (None, _) => {
                let guess = near_miss::closest(name, known.iter().copied()).map(|it| format!("Did you mean `{it}`? "));
                format!("{}It takes `{}`.", guess.unwrap_or_default(), known.join("`, `"))
            }
        };
        return Err(format!("`{}` has no parameter `{name}`, so nothing was done. {cure}", tool.name));
    }
    Ok(())
}

fn asks_nothing(tool: &str, name: &str, value: &Value) -> bool {
    let waits_for_the_end = tool == "bash" && name == "mode" && value == "sync";
    // Claude Code's fetch takes a question about the page. Here the model reads the page, and answers that itself.
    let is_question = tool == "web_fetch" && name == "prompt";
    let is_off = SWITCHES.contains(&name) && value == false;
    value.is_null() || REMARKS.contains(&name) || is_off || waits_for_the_end || is_question
}
