//! Which tools a session may use, and what their arguments must look like.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenuto_protocol::{Error, ErrorCode, Result, Settings, json, limits};

/// Only direct calls reach it.
pub(crate) const WAIT: &str = "wait";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Source {
    Custom,
    Builtin,
    Mcp,
    Seat,
}

pub(crate) fn is_allowed(settings: &Settings, source: Source, name: &str) -> bool {
    settings.available_tools.as_ref().is_none_or(|patterns| matches(patterns, source, name))
        && !settings.excluded_tools.as_ref().is_some_and(|patterns| excludes(patterns, source, name))
}

/// Other runtimes write `Bash`, and whoever excludes that means the built-in tool too.
pub(crate) fn excludes(patterns: &[String], source: Source, name: &str) -> bool {
    let names_builtin =
        |pattern: &String| pattern.strip_prefix("builtin:").unwrap_or(pattern).eq_ignore_ascii_case(name);
    matches(patterns, source, name) || (source == Source::Builtin && patterns.iter().any(names_builtin))
}

pub(crate) fn matches(patterns: &[String], source: Source, name: &str) -> bool {
    let prefix = match source {
        Source::Custom => "custom:",
        Source::Builtin => "builtin:",
        Source::Mcp => "mcp:",
        Source::Seat => "seat:",
    };
    patterns.iter().map(|pattern| pattern.strip_prefix(prefix).unwrap_or(pattern)).any(|it| it == "*" || it == name)
}

pub(crate) fn is_valid_name(name: &str) -> bool {
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
}

pub(crate) fn check_depth(what: &str, value: &Value) -> Result<()> {
    if json::depth(value) > limits::STORED_JSON_DEPTH {
        let message = format!("{what} is nested more than {} deep. Flatten it.", limits::STORED_JSON_DEPTH);
        return Err(Error::new(ErrorCode::TooDeep, message));
    }
    Ok(())
}

pub(crate) fn check_is_object(arguments: &Value) -> Result<()> {
    if !arguments.is_object() {
        return Err(Error::invalid_params("`arguments` is not an object. Give one field for each parameter."));
    }
    check_depth("`arguments`", arguments)
}

pub(crate) fn wait_millis(arguments: &Value) -> Result<u64, String> {
    let most = limits::WAIT_TOOL.as_millis() as u64;
    let millis = arguments.get("duration_ms").and_then(Value::as_u64).filter(|millis| *millis <= most);
    millis.ok_or_else(|| format!("`wait` needs `duration_ms`, a whole number from 0 to {most}."))
}
