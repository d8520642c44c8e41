use serde_json::{Map, Value, json};
use tenuto_engine::AssistantEntry;
use tenuto_protocol::{Image, Result};

use super::reply::{ChatReader, Echo};
use crate::api::{Api, Facts};
use crate::reply::Reader;
use crate::request::json::{stated, write, write_field};
use crate::request::{History, Item, PDF_NAME, Profile, Prompt, Role, Tool, data_url, names};

pub(crate) struct ChatCompletions;

const BRIDGE: &str = "I have the tool results.";
/// Google's documented stand-in for the signature of a call that another model made.
const NO_SIGNATURE: &str = "skip_thought_signature_validator";

impl Api for ChatCompletions {
    fn facts(&self) -> &'static Facts {
        &Facts {
            title: "Chat Completions",
            tag: "chat",
            path: "chat/completions",
            history_field: "messages",
            schema_field: &["response_format"],
            text_part: "text",
            image_part: "image_url",
            pdf_part: "file",
            reserved: &["n"],
            switches: &[
                "bridgeToolResults",
                "cacheMarkers",
                "maxCompletionTokens",
                "mergeUserMessages",
                "returnReasoning",
                "shortCallIds",
                "streamUsage",
            ],
        }
    }

    fn push(&self, history: &mut History, item: Item<'_>) {
        match item {
            Item::User { text, images } => open_user(history, text, images),
            Item::Assistant { entry, ids } => open_assistant(history, entry, ids),
            Item::Result { id, text, .. } => {
                open(history, "tool", text);
                write_field(&mut history.json, "tool_call_id", id);
            }
        }
        history.json.push(b'}');
    }

    fn open_prompt(&self, body: &mut Vec<u8>, system: &str, _: Profile) {
        body.extend_from_slice(br#""messages":["#);
        if !system.is_empty() {
            body.extend_from_slice(br#"{"role":"system""#);
            write_field(body, "content", system);
            body.push(b'}');
        }
    }

    fn open_tool(&self, body: &mut Vec<u8>, tool: &Tool<'_>) {
        body.extend_from_slice(br#"{"type":"function","function":"#);
        tool.open(body, "parameters");
        body.push(b'}');
    }

    fn options(&self, prompt: &Prompt<'_>, _: &mut Vec<String>) -> Result<Map<String, Value>> {
        let (request, profile) = (prompt.request, prompt.style.profile);
        let limit_name = if profile.max_completion_tokens { "max_completion_tokens" } else { "max_tokens" };
        let format = prompt.named_schema().map(|schema| json!({ "type": "json_schema", "json_schema": schema }));
        Ok(stated([
            (
                "stream_options",
                (request.stream && profile.stream_usage).then(|| json!({ "include_usage": true })).into(),
            ),
            ("reasoning_effort", request.reasoning_effort.into()),
            (limit_name, prompt.max_output_tokens.into()),
            ("response_format", format.into()),
            ("cache_control", prompt.cache_control()),
        ]))
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<ChatReader>::default()
    }
}

fn open_user(history: &mut History, text: &str, images: &[&Image]) {
    let profile = history.style.profile;
    let mut earlier = Value::Null;
    if profile.merge_user_messages && history.last_role == Some(Role::User) {
        let message = history.json.split_off(history.last_start);
        earlier = serde_json::from_slice::<Value>(&message[1..]).unwrap_or_default()["content"].take();
    } else if profile.bridge_tool_results && history.last_role == Some(Role::Tool) {
        open(history, "assistant", BRIDGE);
        history.json.push(b'}');
    }
    let text_part = |text: &str| json!({ "type": "text", "text": text });
    let mut parts = match earlier {
        Value::Array(parts) => parts,
        Value::String(earlier) if images.is_empty() => return open(history, "user", &format!("{earlier}\n\n{text}")),
        Value::String(earlier) => vec![text_part(&earlier)],
        _ if images.is_empty() => return open(history, "user", text),
        _ => Vec::new(),
    };
    parts.extend((!text.is_empty()).then(|| text_part(text)));
    parts.extend(images.iter().map(|image| image_part(image)));
    open(history, "user", &parts);
}

fn image_part(image: &Image) -> Value {
    if image.is_pdf() {
        json!({ "type": "file", "file": { "filename": PDF_NAME, "file_data": data_url(image) } })
    } else {
        json!({ "type": "image_url", "image_url": { "url": data_url(image) } })
    }
}

fn open_assistant(history: &mut History, entry: &AssistantEntry, ids: &[String]) {
    let mut echo: Echo = history.own_data(entry);
    let profile = history.style.profile;
    if profile.signed_calls && echo.call_extras.is_empty() {
        echo.call_extras.push(Some(json!({ "google": { "thought_signature": NO_SIGNATURE } })));
    }
    if profile.return_reasoning && !echo.thoughts.is_empty() {
        open(history, "assistant", &with_thoughts(entry, &echo));
    } else {
        open(history, "assistant", &Some(&entry.text).filter(|text| !text.is_empty()));
    }
    let json = &mut history.json;
    if !entry.calls.is_empty() {
        let calls = entry.calls.iter().zip(ids).enumerate().map(|(at, (call, id))| {
            stated([
                ("id", json!(id)),
                ("type", json!("function")),
                ("function", json!({ "name": names::tool_name(&call.name), "arguments": call.arguments.to_string() })),
                ("extra_content", json!(echo.call_extras.get(at))),
            ])
        });
        write_field(json, "tool_calls", &calls.collect::<Vec<_>>());
    }
    if profile.return_reasoning {
        match echo.reasoning_field {
            Some(field) if profile.reasoning_in_every_turn || !entry.calls.is_empty() => {
                write_field(json, field.name(), entry.reasoning.as_deref().unwrap_or_default());
            }
            None if profile.reasoning_in_every_turn => write_field(json, "reasoning_content", ""),
            _ => {}
        }
        if !echo.reasoning_details.is_empty() {
            write_field(json, "reasoning_details", &echo.reasoning_details);
        }
    }
    if let Some(extra) = &echo.extra_content {
        write_field(json, "extra_content", extra);
    }
}

fn with_thoughts(entry: &AssistantEntry, echo: &Echo) -> Vec<Value> {
    let reasoning = entry.reasoning.as_deref().unwrap_or_default();
    let mut parts = Vec::new();
    for thought in &echo.thoughts {
        let Some(text) = reasoning.get(thought.range.clone()) else { continue };
        let thinking = json!([{ "type": "text", "text": text }]);
        let fields = [("type", json!("thinking")), ("thinking", thinking), ("signature", json!(thought.signature))];
        parts.push(stated(fields).into());
    }
    if !entry.text.is_empty() {
        parts.push(json!({ "type": "text", "text": entry.text }));
    }
    parts
}

fn open(history: &mut History, role: &str, content: &(impl serde::Serialize + ?Sized)) {
    history.last_start = history.json.len();
    history.json.extend_from_slice(br#",{"role":"#);
    write(&mut history.json, role);
    write_field(&mut history.json, "content", content);
}
