use serde_json::{Map, Value, json};
use tenuto_protocol::Result;

use super::reply::MessagesReader;
use super::{schema, thinking};
use crate::api::{Api, Facts};
use crate::layout::{Layout, Part};
use crate::reply::Reader;
use crate::request::json::{stated, write, write_field};
use crate::request::{CACHE_MARKER, History, Item, Profile, Prompt, Role, Tool, names};

pub(crate) struct Messages;

/// The API refuses blank text.
const EMPTY_MESSAGE: &str = "(empty)";
const END_OF_MESSAGE: &[u8] = b"]}";

impl Api for Messages {
    fn facts(&self) -> &'static Facts {
        &Facts {
            title: "Anthropic Messages",
            tag: "messages",
            path: "messages",
            history_field: "messages",
            schema_field: &["output_config", "format"],
            text_part: "text",
            image_part: "image",
            pdf_part: "document",
            reserved: &["max_tokens", "system"],
            switches: &["cacheMarkers", "thinkingBudget"],
        }
    }

    fn push(&self, history: &mut History, item: Item<'_>) {
        let text_block = |text: &str| json!({ "type": "text", "text": text });
        match item {
            Item::User { text, images } => {
                let text = Some(text).filter(|text| !text.trim().is_empty());
                let text = text.or(images.is_empty().then_some(EMPTY_MESSAGE)).map(text_block);
                let images = images.iter().map(|image| {
                    let source = json!({ "type": "base64", "media_type": image.mime_type, "data": image.data });
                    json!({ "type": if image.is_pdf() { "document" } else { "image" }, "source": source })
                });
                push_blocks(history, Role::User, text.into_iter().chain(images).collect());
            }
            Item::Result { id, text, is_error } => {
                let text = Some(text).filter(|text| !text.trim().is_empty()).or(is_error.then_some(EMPTY_MESSAGE));
                let block = stated([
                    ("type", "tool_result".into()),
                    ("tool_use_id", id.into()),
                    ("content", text.into()),
                    ("is_error", is_error.then_some(true).into()),
                ]);
                push_blocks(history, Role::User, vec![block.into()]);
            }
            Item::Assistant { entry, ids } => {
                let parts = history.own_data::<Layout>(entry).arrange(entry, ids);
                let blocks = parts.into_iter().map(|part| match part {
                    Part::Reasoning(block) => {
                        history.opaque_bytes += block.to_string().len();
                        block
                    }
                    Part::Text(text, _) => text_block(text),
                    Part::Call(call, id, _) => {
                        let name = names::tool_name(&call.name);
                        json!({ "type": "tool_use", "id": id, "name": name, "input": call.arguments })
                    }
                });
                let blocks = blocks.collect();
                push_blocks(history, Role::Assistant, blocks);
            }
        }
    }

    fn open_prompt(&self, body: &mut Vec<u8>, system: &str, profile: Profile) {
        let marker = if profile.cache_markers { CACHE_MARKER } else { b"" };
        if !system.trim().is_empty() {
            body.extend_from_slice(br#""system":[{"type":"text""#);
            write_field(body, "text", system);
            body.extend_from_slice(marker);
            body.extend_from_slice(b"}],");
        }
        body.extend_from_slice(br#""messages":["#);
    }

    fn open_tool(&self, body: &mut Vec<u8>, tool: &Tool<'_>) {
        tool.open(body, "input_schema");
    }

    fn options(&self, prompt: &Prompt<'_>, warnings: &mut Vec<String>) -> Result<Map<String, Value>> {
        let max_tokens = prompt.max_output_tokens.unwrap_or_else(|| default_max_tokens(prompt));
        let (thinking, effort) = thinking::settings(prompt, max_tokens, warnings)?;
        let schema = prompt.output.and_then(|output| schema::restricted(&output.schema));
        let format = schema.map(|schema| json!({ "type": "json_schema", "schema": schema }));
        let output_config = stated([("effort", effort.into()), ("format", format.into())]);
        Ok(stated([
            ("max_tokens", max_tokens.into()),
            ("thinking", thinking),
            ("output_config", Some(output_config).filter(|config| !config.is_empty()).into()),
        ]))
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<MessagesReader>::default()
    }
}

/// Roles must alternate, so blocks join the last message if it is of the same side.
fn push_blocks(history: &mut History, role: Role, blocks: Vec<Value>) {
    let (json, from_user) = (&mut history.json, role == Role::User);
    if history.last_role.is_some_and(|last| (last != Role::Assistant) == from_user) {
        json.truncate(json.len() - END_OF_MESSAGE.len());
        json.push(b',');
    } else {
        history.last_start = json.len();
        json.extend_from_slice(br#",{"role":"#);
        write(json, if from_user { "user" } else { "assistant" });
        json.extend_from_slice(br#","content":["#);
        // A marker reads the cache only if an entry lies within 20 blocks of it, so the previous request's is kept too.
        if from_user {
            history.markers[0] = history.markers[1];
        }
    }
    for block in &blocks {
        write(json, block);
        json.push(b',');
    }
    json.pop();
    if from_user {
        history.markers[1] = Some(json.len() - 1);
    }
    json.extend_from_slice(END_OF_MESSAGE);
}

/// The API demands a limit, and refuses one above the model's own.
fn default_max_tokens(prompt: &Prompt<'_>) -> u64 {
    const AMPLE: u64 = 32_000;
    if let Some(most) = prompt.traits.max_output_tokens {
        return most.min(AMPLE);
    }
    let model = prompt.model.to_lowercase().replace('.', "-");
    let named = |part| model.contains(part);
    if !named("claude") || named("claude-3-5") {
        8_192
    } else if named("claude-3") && !named("claude-3-7") {
        4_096
    } else {
        AMPLE
    }
}
