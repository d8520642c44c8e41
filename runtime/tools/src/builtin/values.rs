//! Values that models write in another type than the schema's, such as `"true"`, `"20"` or `"[1, 40]"`.

use serde_json::{Map, Value, json};

use super::Tool;

/// Gives each value the type of its parameter, where it can mean only one thing. Any other is left to be refused.
pub fn retype(tool: &Tool, given: &mut Map<String, Value>) {
    for (name, value) in given.iter_mut() {
        let meant = match (name.as_str(), tool.type_of(name)) {
            ("view_range", _) => range(value),
            ("output_mode", _) => output_mode(value),
            ("command", _) => command_line(value),
            (_, Some("integer")) => integer(value).map(Value::from),
            (_, Some("boolean")) => value.as_str().and_then(|it| it.to_ascii_lowercase().parse().ok()).map(Value::Bool),
            (_, Some("array")) => value.as_str().and_then(|it| serde_json::from_str(it).ok()).filter(Value::is_array),
            _ => None,
        };
        if let Some(meant) = meant {
            *value = meant;
        }
    }
}

pub fn integer(value: &Value) -> Option<i64> {
    let text = match value {
        Value::Number(number) => number.as_str(),
        other => other.as_str()?.trim(),
    };
    text.strip_suffix(".0").unwrap_or(text).parse().ok()
}

/// Lines are counted from 1, so a first line of 0 can only mean the start.
fn range(value: &Value) -> Option<Value> {
    let ends: Vec<i64> = match value {
        Value::Array(ends) => ends.iter().map(integer).collect::<Option<_>>()?,
        Value::String(text) => {
            let text = text.trim().trim_start_matches('[').trim_end_matches(']');
            let (first, last) = text.split_once([',', ':']).or_else(|| text.split_once('-'))?;
            vec![first.trim().parse().ok()?, last.trim().parse().ok()?]
        }
        _ => return None,
    };
    match ends[..] {
        [0, last] if last != 0 => Some(json!([1, last])),
        _ => Some(json!(ends)),
    }
}

fn output_mode(value: &Value) -> Option<Value> {
    match value.as_str()?.to_ascii_lowercase().as_str() {
        "content" | "lines" | "matches" => Some("content".into()),
        "files" | "filenames" | "files_with_match" | "fileswithmatches" => Some("files_with_matches".into()),
        _ => None,
    }
}

/// Codex's shell takes a list of words, which is mostly `["bash", "-lc", SCRIPT]`.
fn command_line(value: &Value) -> Option<Value> {
    let words: Vec<&str> = value.as_array()?.iter().map(Value::as_str).collect::<Option<_>>()?;
    match words[..] {
        ["bash", "-c" | "-lc", script] | [script] => Some(script.into()),
        _ => shlex::try_join(words).ok().map(Value::from),
    }
}
