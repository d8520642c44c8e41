//! A `[providers.NAME]` table. Its keys are those of a session's `provider`, in snake case.

use std::sync::Arc;

use serde_json::{Map, Value};
use tenuto_model::{Credential, Endpoint};
use tenuto_protocol::{Error, ErrorCode, ProviderConfig, Result};

use super::Variables;
use super::document::Document;
use super::document::Shape::{self, Any, Count, Flag, Named, Table, Text};
use super::key_command::KeyCommand;

pub(super) const SHAPE: Shape = Table(&[
    ("type", Text),
    ("base_url", Text),
    ("wire_api", Text),
    ("azure", Table(&[("api_version", Text)])),
    ("api_key", Text),
    ("api_key_env", Text),
    ("api_key_command", Text),
    ("bearer_token_env", Text),
    ("headers", Named(&Text)),
    ("headers_env", Named(&Text)),
    ("max_prompt_tokens", Count),
    ("max_output_tokens", Count),
    ("extra_body", Named(&Any)),
    ("ca_file", Text),
    ("max_retries", Count),
    ("timeouts", TIMEOUTS),
    ("compat", COMPAT),
    ("script", Text),
    ("record", Text),
]);

const TIMEOUTS: Shape =
    Table(&[("silence_ms", Count), ("progress_ms", Count), ("error_body_ms", Count), ("retry_wait_ms", Count)]);

const COMPAT: Shape = Table(&[
    ("max_completion_tokens", Flag),
    ("stream_usage", Flag),
    ("return_reasoning", Flag),
    ("short_call_ids", Flag),
    ("merge_user_messages", Flag),
    ("bridge_tool_results", Flag),
    ("encrypted_reasoning", Flag),
    ("cache_markers", Flag),
    ("thinking_budget", Flag),
    ("structured_output", Flag),
    ("schema_with_tools", Flag),
    ("max_tools", Count),
]);

/// The outer error is a fault in the file. The inner one is a variable that it names and that is not set.
pub(super) fn endpoint(document: &Document, name: &str, variable: Variables<'_>) -> Result<Result<Endpoint>> {
    let table = &document.root["providers"][name];
    let refuse = |key: &[&str], complaint: &str| document.refuse(&[&["providers", name], key].concat(), complaint);
    if name.contains('/') {
        return Err(refuse(&[], "A provider's name cannot have a slash, which parts it from a model's. Rename it."));
    }
    let scripted = table["type"] == "scripted";
    let has_key = ["api_key", "api_key_env", "bearer_token_env"].iter().any(|key| !table[key].is_null());
    let conflicts = [
        (has_key, "api_key_command", "`api_key_command` gives the credential. Leave the other key or token out."),
        (scripted, "api_key_command", "A scripted provider needs no key. Leave `api_key_command` out."),
        (!table["api_key"].is_null(), "api_key_env", "Give `api_key` or `api_key_env`, not both."),
        (scripted, "base_url", "A scripted provider has no `base_url`. Name its file in `script`."),
        (!scripted, "script", "`script` needs type = \"scripted\"."),
    ];
    if let Some((_, key, complaint)) = conflicts.iter().find(|(applies, key, _)| *applies && !table[key].is_null()) {
        return Err(refuse(&[key], complaint));
    }

    let mut unset = None;
    let mut secret = |key: &[&str], named: &Value| {
        let value = document.secret_in_variable(&[&["providers", name], key].concat(), named, variable)?;
        if let Err(error) = &value {
            unset = Some(Error { code: ErrorCode::ModelNotConfigured, ..error.clone() });
        }
        Ok::<_, Error>(Value::from(value.unwrap_or_default()))
    };
    let mut credential = None;
    let mut options = Value::Object(Map::new());
    for (key, value) in table.as_object().into_iter().flatten() {
        let path = || document.resolve(value.as_str().unwrap_or_default()).into();
        match key.as_str() {
            "api_key_env" => options["apiKey"] = secret(&[key], value)?,
            "api_key_command" => {
                let command = KeyCommand::new(value.as_str().unwrap_or_default(), document.resolve(".").into());
                credential = Some(Credential::ApiKey(Arc::new(command)));
            }
            "bearer_token_env" => options["bearerToken"] = secret(&[key], value)?,
            "headers" | "headers_env" => {
                for (header, given) in value.as_object().into_iter().flatten() {
                    options["headers"][header] =
                        if key == "headers" { given.clone() } else { secret(&[key, header], given)? };
                }
            }
            "script" => options["baseUrl"] = path(),
            "ca_file" | "record" => options[camel_case(key)] = path(),
            "azure" | "timeouts" | "compat" => {
                for (inner, value) in value.as_object().into_iter().flatten() {
                    options[key][camel_case(inner)] = value.clone();
                }
            }
            _ => options[camel_case(key)] = value.clone(),
        }
    }
    let config: ProviderConfig = serde_json::from_value(options).expect("the shape admits only what the type holds");
    let endpoint = Endpoint::with_credential(&config, credential).map_err(|error| {
        let option = error.details.get("option").and_then(Value::as_str).unwrap_or_default();
        let key = match snake_case(option) {
            key if key == "base_url" && scripted => "script".into(),
            key if table[&key].is_null() && !table[format!("{key}_env")].is_null() => format!("{key}_env"),
            key => key,
        };
        let complaint = error.message.replace(&format!("`{option}`"), &format!("`{key}`"));
        refuse(&key.split('.').collect::<Vec<_>>(), &complaint)
    })?;
    Ok(unset.map_or(Ok(endpoint), Err))
}

/// The variables in which a table says that its credentials are.
pub(super) fn secret_variables(table: &Value) -> impl Iterator<Item = &str> {
    let headers = table["headers_env"].as_object().into_iter().flat_map(Map::values);
    [&table["api_key_env"], &table["bearer_token_env"]].into_iter().chain(headers).filter_map(Value::as_str)
}

fn camel_case(key: &str) -> String {
    let mut words = key.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |name, word| name + &word[..1].to_uppercase() + &word[1..])
}

fn snake_case(option: &str) -> String {
    option.chars().map(|c| if c.is_uppercase() { format!("_{}", c.to_lowercase()) } else { c.into() }).collect()
}
