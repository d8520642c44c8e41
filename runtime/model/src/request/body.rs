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
    pub images: usize,
}

impl Body {
    /// The same request with text in place of each image, if it has any.
    pub fn without_images(&self, api: &Facts) -> Option<Self> {
        let mut request: Value = (self.images > 0).then(|| serde_json::from_slice(&self.json).ok())??;
        let messages = request[api.history_field].as_array_mut()?.iter_mut();
        let parts = messages.filter_map(|message| message.get_mut("content")?.as_array_mut()).flatten();
        for part in parts.filter(|part| part["type"] == api.image_part) {
            *part = json!({ "type": api.text_part, "text": IMAGE_STAND_IN });
        }
        let tokens = self.tokens.saturating_sub((self.images * super::TOKENS_IN_AN_IMAGE) as u64);
        Some(Self { json: request.to_string().into(), tokens, images: 0 })
    }
}
