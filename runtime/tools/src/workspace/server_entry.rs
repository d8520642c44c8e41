//! One server in a workspace's file, from the form that another runtime takes to a config that can start.

use std::collections::{BTreeMap, HashSet};

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tenuto_protocol::{McpServerConfig, McpServers, Secret};

use super::reader::{Reader, quoted};
use super::variables::Variables;
use crate::{mcp, paths};

pub(super) const ENV_FILE: &str = "envFile";

/// Each field, with where other runtimes have it.
const SPELLINGS: [(&str, &[&str]); 9] = [
    ("type", &["/transport"]),
    ("url", &["/serverUrl", "/httpUrl"]),
    ("tools", &["/includeTools", "/enabledTools", "/allowedTools"]),
    ("disabledTools", &["/excludeTools"]),
    ("oauthClientId", &["/oauth/clientId", "/auth/CLIENT_ID"]),
    ("oauthClientSecret", &["/oauth/clientSecret", "/auth/CLIENT_SECRET"]),
    ("oauthScopes", &["/oauth/scopes", "/auth/scopes"]),
    ("oauthCallbackPort", &["/oauth/callbackPort"]),
    ("env", &["/environment"]),
];

/// These only describe a server, or ask for what holds anyway.
const REMARKS: [&str; 10] =
    ["$comment", "auth", "description", "disabled", "enabled", "gallery", "name", "oauth", "title", "version"];

/// Its variables are not filled in. No message quotes a value, which may be a credential.
pub(super) fn read(name: &str, mut entry: Value) -> Result<McpServerConfig, String> {
    respell(&mut entry);
    if entry["sandboxEnabled"] == true {
        return Err(format!("The MCP server `{name}` asks for a sandbox, and Tenuto runs no server in one."));
    }
    McpServerConfig::deserialize(&entry).map_err(|_| {
        let mut fields = entry.as_object().into_iter().flatten();
        match fields.find(|&(key, value)| McpServerConfig::deserialize(&json!({ key: value })).is_err()) {
            Some((key, _)) => format!("The MCP server `{name}` has a `{key}` of the wrong type. See docs/mcp.md."),
            None => format!("The MCP server `{name}` is malformed. Give an object with a `command` or a `url`."),
        }
    })
}

fn respell(entry: &mut Value) {
    for (field, places) in SPELLINGS {
        for place in places {
            if entry.get(field).is_none()
                && let Some(value) = entry.pointer_mut(place).map(Value::take)
            {
                entry[field] = value;
            }
        }
    }
    let Value::Object(fields) = entry else { return };
    fields.retain(|key, value| !value.is_null() && !REMARKS.contains(&key.as_str()));
    if fields.get("type").is_some_and(|kind| kind == "remote") {
        fields.remove("type");
    }
    if let Some(Value::String(scopes)) = fields.get("oauthScopes") {
        fields.insert("oauthScopes".into(), scopes.split_whitespace().collect());
    }
    if let Some(Value::Object(headers)) = fields.get_mut("headers") {
        // Files spell out what the protocol sends in any case.
        headers.retain(|name, _| !["accept", "content-type"].contains(&name.to_ascii_lowercase().as_str()));
    }
    for key in ["args", "env", "headers"] {
        make_text(fields, key);
    }
}

/// People write `"PORT": 3000`.
fn make_text(fields: &mut Map<String, Value>, key: &str) {
    let values: Vec<&mut Value> = match fields.get_mut(key) {
        Some(Value::Array(items)) => items.iter_mut().collect(),
        Some(Value::Object(entries)) => {
            entries.retain(|_, value| !value.is_null());
            entries.values_mut().collect()
        }
        _ => Vec::new(),
    };
    for value in values.into_iter().filter(|value| value.is_number() || value.is_boolean()) {
        *value = value.to_string().into();
    }
}

/// Fills in the variables. Also gives what was left out, each as the end of "The server starts without ...".
pub(super) fn complete(
    reader: &mut Reader,
    name: &str,
    mut config: McpServerConfig,
    variables: &Variables,
) -> Result<(McpServerConfig, Vec<String>), String> {
    let refuse = |cause: String| format!("The MCP server `{name}` cannot start, since {cause}");
    split_command(&mut config, variables);
    let own: HashSet<String> = config.env.iter().flat_map(BTreeMap::keys).cloned().collect();
    for argument in config.args.iter_mut().flatten() {
        *argument = variables.in_argument(argument, &own).map_err(refuse)?;
    }
    for text in [&mut config.command, &mut config.cwd, &mut config.url, &mut config.oauth_client_id] {
        *text = text.as_deref().map(|text| variables.in_text(text)).transpose().map_err(refuse)?;
    }
    if let Some(secret) = &mut config.oauth_client_secret {
        *secret = variables.in_value(secret.expose()).map_err(refuse)?.into();
    }
    let mut left_out = Vec::new();
    for values in config.env.iter_mut().chain(&mut config.headers) {
        values.retain(|key, value| {
            let filled = variables.in_value(value.expose()).map(|text| *value = text.into());
            filled.map_err(|cause| left_out.push(format!("its `{key}`, since {cause}"))).is_ok()
        });
    }
    if let Some(Value::String(file)) = config.other.remove(ENV_FILE) {
        let path = paths::absolute(variables.directory, variables.in_text(&file).map_err(refuse)?);
        match reader.read_again(&path) {
            Ok(text) => config.env = Some(assignments(&text).chain(config.env.unwrap_or_default()).collect()),
            Err(cause) => left_out.push(format!("its `{ENV_FILE}`, since {cause}")),
        }
    }
    if config.command.is_some() {
        let directory = paths::absolute(variables.directory, config.cwd.as_deref().unwrap_or("."));
        config.cwd = Some(directory.components().collect::<std::path::PathBuf>().display().to_string());
    }
    let is_asking = |value: &Value| *value != false && value.as_array().is_none_or(|items| !items.is_empty());
    let other = std::mem::take(&mut config.other);
    let ignored: Vec<&String> = other.iter().filter(|(_, value)| is_asking(value)).map(|(key, _)| key).collect();
    if !ignored.is_empty() {
        left_out.push(format!("its {}, which Tenuto does not support.", quoted(&ignored)));
    }
    mcp::check(&McpServers::from([(name.into(), config.clone())])).map_err(|error| error.message)?;
    Ok((config, left_out))
}

/// Cursor takes a whole command line as `command`.
fn split_command(config: &mut McpServerConfig, variables: &Variables) {
    let Some(command) = config.command.as_deref().filter(|command| command.contains(' ')) else { return };
    let is_program = variables.in_text(command).is_ok_and(|path| variables.directory.join(path).exists());
    if !is_program && let Some([program, arguments @ ..]) = shlex::split(command).as_deref() {
        config.args = Some(arguments.iter().cloned().chain(config.args.take().unwrap_or_default()).collect());
        config.command = Some(program.clone());
    }
}

/// The lines `NAME=value` of an `envFile`. Nothing in a value is expanded.
fn assignments(text: &str) -> impl Iterator<Item = (String, Secret)> {
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    lines.filter_map(|line| {
        let (name, value) = line.strip_prefix("export ").unwrap_or(line).split_once('=')?;
        let value = value.trim();
        let in_quotes = ['"', '\''].iter().find_map(|&quote| Some(value.strip_prefix(quote)?.rsplit_once(quote)?.0));
        let value = in_quotes.unwrap_or_else(|| value.split(" #").next().unwrap_or(value).trim_end());
        Some((name.trim().to_owned(), value.to_owned().into()))
    })
}
