//! What a message can carry besides its text, and what it can ask of the reply.

use serde_json::Value;

use crate::apply;

#[apply(object)]
pub struct Image {
    /// `image/png`, `image/jpeg`, `image/gif` or `image/webp`.
    pub mime_type: String,
    /// In base64.
    pub data: String,
}

/// Asks for a final reply that is JSON, and fits a schema.
#[apply(object)]
pub struct ResponseFormat {
    /// `json_schema`.
    #[serde(rename = "type")]
    pub kind: String,
    pub json_schema: OutputSchema,
}

#[apply(object)]
pub struct OutputSchema {
    pub name: Option<String>,
    pub strict: Option<bool>,
    pub schema: Value,
}
