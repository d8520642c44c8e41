use bytes::Bytes;
use serde_json::{Value, json};

use super::history::IMAGE_STAND_IN;
use crate::api::Facts;

/// An encoded request.
#[derive(Clone)]
pub(crate) struct Body {
    pub json: Bytes,
    /// An estimate.
    pub tokens: u64,
}

/// A part of a history that a model can do without. One that an endpoint refuses would fail every later turn too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Extra {
    Images,
    /// It is sealed with a key, which changes with the account or the region behind an endpoint.
    Reasoning,
}

/// For each [`Extra`], the first entry that keeps it.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Cutoffs {
    pub images: usize,
    pub reasoning: usize,
}

impl Body {
    /// The same request without `extra`, if it has any.
    pub fn without(&self, extra: Extra, api: &Facts) -> Option<Self> {
        let mut request: Value = serde_json::from_slice(&self.json).ok()?;
        let history = request[api.history_field].as_array_mut()?;
        let removed = match extra {
            Extra::Images => replace_images(history, api),
            Extra::Reasoning => remove_reasoning(history),
        };
        // A budget for thinking is refused in a turn whose thinking is missing.
        if extra == Extra::Reasoning && request["thinking"]["type"] == "enabled" {
            request["thinking"] = json!({ "type": "disabled" });
        }
        let saved = if extra == Extra::Images { removed * super::TOKENS_IN_AN_IMAGE } else { 0 };
        (removed > 0)
            .then(|| Self { json: request.to_string().into(), tokens: self.tokens.saturating_sub(saved as u64) })
    }
}

impl Extra {
    pub fn warning(self) -> &'static str {
        match self {
            Self::Images => {
                "The model endpoint refused the conversation's images, so the model goes on without them. Use smaller \
                 images, or a model that can see."
            }
            Self::Reasoning => "The model endpoint refused the model's earlier reasoning, so it goes on without that.",
        }
    }
}

fn contents(history: &mut [Value]) -> impl Iterator<Item = &mut Vec<Value>> {
    history.iter_mut().filter_map(|message| message.get_mut("content")?.as_array_mut())
}

fn replace_images(history: &mut [Value], api: &Facts) -> usize {
    let mut replaced = 0;
    for part in contents(history).flatten().filter(|part| part["type"] == api.image_part) {
        *part = json!({ "type": api.text_part, "text": IMAGE_STAND_IN });
        replaced += 1;
    }
    replaced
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
