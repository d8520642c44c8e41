use serde_json::{Map, Value, json};
use tenuto_engine::AssistantEntry;
use tenuto_protocol::{Image, Result};

use super::reply::ResponsesReader;
use crate::api::{Api, Facts};
use crate::layout::{Layout, Part, Slot};
use crate::reply::{Reader, list_of, text_of};
use crate::request::json::{stated, write, write_field};
use crate::request::{History, Item, PDF_NAME, Profile, Prompt, Tool, data_url, names};

pub(crate) struct Responses;

impl Api for Responses {
    fn facts(&self) -> &'static Facts {
        &Facts {
            title: "the Responses API",
            tag: "responses",
            path: "responses",
            history_field: "input",
            schema_field: &["text", "format"],
            text_part: "input_text",
            image_part: "input_image",
            pdf_part: "input_file",
            reserved: &["background", "conversation", "instructions", "previous_response_id", "store"],
            switches: &["cacheMarkers", "encryptedReasoning"],
        }
    }

    fn push(&self, history: &mut History, item: Item<'_>) {
        match item {
            Item::User { text, images } => {
                let text =
                    (!text.is_empty() || images.is_empty()).then(|| json!({ "type": "input_text", "text": text }));
                let images = images.iter().map(|image| image_part(image));
                let content: Value = text.into_iter().chain(images).collect();
                push(history, &json!({ "type": "message", "role": "user", "content": content }));
            }
            Item::Assistant { entry, ids } => push_assistant(history, entry, ids),
            Item::Result { id, text, .. } => {
                push(history, &json!({ "type": "function_call_output", "call_id": id, "output": text }));
            }
        }
    }

    fn open_prompt(&self, body: &mut Vec<u8>, system: &str, _: Profile) {
        body.extend_from_slice(br#""store":false"#);
        if !system.is_empty() {
            write_field(body, "instructions", system);
        }
        body.extend_from_slice(br#","input":["#);
    }

    /// Left to itself the API makes a tool strict, and so every optional parameter required.
    fn open_tool(&self, body: &mut Vec<u8>, tool: &Tool<'_>) {
        tool.open(body, "parameters");
        body.extend_from_slice(br#","type":"function","strict":false"#);
    }

    fn options(&self, prompt: &Prompt<'_>, _: &mut Vec<String>) -> Result<Map<String, Value>> {
        let format = prompt.named_schema().map(|mut format| {
            format.insert("type".into(), "json_schema".into());
            format.entry("strict").or_insert(false.into());
            json!({ "format": format })
        });
        // A model may reason though no effort was asked of it.
        let include = prompt.style.profile.encrypted_reasoning.then(|| json!(["reasoning.encrypted_content"]));
        Ok(stated([
            ("include", include.into()),
            ("reasoning", prompt.request.reasoning_effort.map(|effort| json!({ "effort": effort })).into()),
            ("max_output_tokens", prompt.max_output_tokens.into()),
            ("text", format.into()),
            ("cache_control", prompt.cache_control()),
        ]))
    }

    fn reader(&self) -> Box<dyn Reader> {
        Box::<ResponsesReader>::default()
    }
}

fn image_part(image: &Image) -> Value {
    if image.is_pdf() {
        json!({ "type": "input_file", "filename": PDF_NAME, "file_data": data_url(image) })
    } else {
        json!({ "type": "input_image", "image_url": data_url(image), "detail": "auto" })
    }
}

fn push_assistant(history: &mut History, entry: &AssistantEntry, ids: &[String]) {
    let mut layout: Layout = history.own_data(entry);
    let encrypted = history.style.profile.encrypted_reasoning;
    // Reasoning that is only an id cannot go back, as the server has kept nothing under that id.
    layout.0.retain(|slot| match slot {
        Slot::Reasoning(item) if text_of(&item["encrypted_content"]).is_empty() => {
            !list_of(&item["content"]).is_empty()
        }
        Slot::Reasoning(_) => encrypted,
        Slot::Text(..) | Slot::Call(_) => true,
    });
    // An item's id ties it to the reasoning before it, and is refused without that.
    let keep_ids = layout.has_reasoning();
    for part in layout.arrange(entry, ids) {
        let (mut item, labels) = match part {
            Part::Reasoning(item) => {
                history.opaque_bytes += text_of(&item["encrypted_content"]).len();
                (item, Map::new())
            }
            // The form in which a message came needs its id. Without one, only the plain form is valid.
            Part::Text(text, labels) if !(keep_ids && labels.contains_key("id")) => {
                (json!({ "type": "message", "role": "assistant", "content": text }), labels)
            }
            Part::Text(text, labels) => {
                let content = json!([{ "type": "output_text", "text": text, "annotations": [] }]);
                (json!({ "type": "message", "role": "assistant", "status": "completed", "content": content }), labels)
            }
            Part::Call(call, id, labels) => {
                let (name, arguments) = (names::tool_name(&call.name), call.arguments.to_string());
                (json!({ "type": "function_call", "call_id": id, "name": name, "arguments": arguments }), labels)
            }
        };
        for (name, value) in labels.into_iter().filter(|(name, _)| keep_ids || name != "id") {
            item[name] = value;
        }
        push(history, &item);
    }
}

fn push(history: &mut History, item: &Value) {
    history.last_start = history.json.len();
    history.json.push(b',');
    write(&mut history.json, item);
}
