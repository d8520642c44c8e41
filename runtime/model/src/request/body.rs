use bytes::Bytes;
use serde_json::{Value, json};

use super::history::{IMAGE_STAND_IN, PDF_STAND_IN};
use crate::api::Facts;
use crate::reply::{list_of, text_of};

/// An encoded request.
#[derive(Clone)]
pub(crate) struct Body {
    /// JSON, once they are joined.
    pub pieces: Vec<Bytes>,
    /// An estimate.
    pub tokens: u64,
    /// How many of its images came after the model's last reply.
    pub latest_images: usize,
    /// Whether the reply's schema may be in the API's own field.
    pub has_schema: bool,
}

/// A part of a request that a model can do without. One that an endpoint refuses would fail every later turn too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Extra {
    /// All but the latest turn's. Most limits are on the number or the total size of images.
    EarlierImages,
    Images,
    /// The API's own field for the reply's schema. The prompt has the schema too, and the reply is checked against it.
    Schema,
    /// It is sealed with a key, which changes with the account or the region behind an endpoint.
    Reasoning,
}

/// The first entry that keeps its images, and the first that keeps its reasoning.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Cutoffs {
    pub images: usize,
    pub reasoning: usize,
}

impl Body {
    /// The same request without `extra`, if it has any.
    pub fn without(&self, extra: Extra, api: &Facts) -> Option<Self> {
        let mut request: Value = serde_json::from_slice(&self.pieces.concat()).ok()?;
        let removed = match extra {
            Extra::EarlierImages => replace_images(request[api.history_field].as_array_mut()?, api, self.latest_images),
            Extra::Images => replace_images(request[api.history_field].as_array_mut()?, api, 0),
            Extra::Reasoning => remove_reasoning(request[api.history_field].as_array_mut()?),
            Extra::Schema => usize::from(self.has_schema && remove_field(&mut request, api.schema_field)),
        };
        // A budget for thinking is refused in a turn whose thinking is missing.
        if extra == Extra::Reasoning && request["thinking"]["type"] == "enabled" {
            request["thinking"] = json!({ "type": "disabled" });
        }
        let images = if matches!(extra, Extra::EarlierImages | Extra::Images) { removed } else { 0 };
        let tokens = self.tokens.saturating_sub((images * super::TOKENS_IN_AN_IMAGE) as u64);
        (removed > 0).then(|| Self { pieces: vec![request.to_string().into()], tokens, ..*self })
    }

    /// The names of the tools, as they were sent and in that order.
    pub fn tool_names(&self) -> Vec<String> {
        let request: Value = serde_json::from_slice(&self.pieces.concat()).unwrap_or_default();
        list_of(&request["tools"])
            .iter()
            .map(|tool| text_of(&tool.get("function").unwrap_or(tool)["name"]).into())
            .collect()
    }
}

impl Extra {
    pub fn warning(self) -> &'static str {
        match self {
            Self::EarlierImages => {
                "The model endpoint refused the conversation's images or PDFs, so the model goes on with only the \
                 latest ones. Attach an earlier one again if it is needed."
            }
            Self::Schema => {
                "The model endpoint refused the reply's schema, so the model is given it in the prompt alone. The \
                 reply is still checked against it."
            }
            Self::Images => {
                "The model endpoint refused the conversation's images or PDFs, so the model goes on without them. \
                 Use smaller ones, or a model that takes them."
            }
            Self::Reasoning => "The model endpoint refused the model's earlier reasoning, so it goes on without that.",
        }
    }
}

fn contents(history: &mut [Value]) -> impl Iterator<Item = &mut Vec<Value>> {
    history.iter_mut().filter_map(|message| message.get_mut("content")?.as_array_mut())
}

/// Spares the last `kept`.
fn replace_images(history: &mut [Value], api: &Facts, kept: usize) -> usize {
    let is_image = |part: &&mut Value| part["type"] == api.image_part || part["type"] == api.pdf_part;
    let images: Vec<_> = contents(history).flatten().filter(is_image).collect();
    let replaced = images.len().saturating_sub(kept);
    for part in images.into_iter().take(replaced) {
        let text = if part["type"] == api.pdf_part { PDF_STAND_IN } else { IMAGE_STAND_IN };
        *part = json!({ "type": api.text_part, "text": text });
    }
    replaced
}

/// An object that this leaves empty goes too.
fn remove_field(holder: &mut Value, path: &[&str]) -> bool {
    let (Some(fields), [name, rest @ ..]) = (holder.as_object_mut(), path) else { return false };
    let Some(value) = fields.get_mut(*name) else { return false };
    let removed = rest.is_empty() || remove_field(value, rest);
    if rest.is_empty() || *value == json!({}) {
        fields.shift_remove(*name);
    }
    removed
}

/// Responses has it as items, to which the ids of other items refer. Messages has it as blocks.
fn remove_reasoning(history: &mut Vec<Value>) -> usize {
    let remove = |parts: &mut Vec<Value>| {
        let is_reasoning =
            |part: &mut Value| matches!(part["type"].as_str(), Some("reasoning" | "thinking" | "redacted_thinking"));
        parts.extract_if(.., is_reasoning).count()
    };
    for item in history.iter_mut().filter_map(Value::as_object_mut) {
        item.shift_remove("id");
    }
    remove(history) + contents(history).map(remove).sum::<usize>()
}
