//! What a message can carry besides its text, and what it can ask of the reply.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::apply;

#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
pub enum Attachment {
    /// Text, an image or a PDF, which is read when the message is sent.
    File {
        path: String,
        #[serde(default)]
        display_name: String,
        line_range: Option<LineRange>,
    },
    Directory {
        path: String,
        #[serde(default)]
        display_name: String,
    },
    Selection {
        file_path: String,
        #[serde(default)]
        display_name: String,
        #[serde(default)]
        text: String,
        #[serde(default)]
        selection: TextRange,
    },
    /// Text, an image or a PDF, in base64.
    Blob { data: String, mime_type: String, display_name: Option<String> },
}

/// From 1, and with both ends.
#[apply(object)]
#[derive(Copy)]
pub struct LineRange {
    pub start: usize,
    pub end: usize,
}

#[apply(object)]
#[derive(Default)]
pub struct TextRange {
    pub start: TextPosition,
    pub end: TextPosition,
}

#[apply(object)]
#[derive(Default)]
pub struct TextPosition {
    pub line: u64,
    pub character: u64,
}

/// A message's attachments, and what the model gets of them.
#[apply(object)]
#[derive(Default)]
pub struct Attached {
    pub attachments: Vec<Attachment>,
    pub text: String,
    pub images: Vec<Image>,
}

/// What a model needs sight for: a picture, or the pages of a PDF.
#[apply(object)]
pub struct Image {
    /// `image/png`, `image/jpeg`, `image/gif` or `image/webp`. An attachment may also be `application/pdf`.
    pub mime_type: String,
    /// In base64.
    pub data: String,
}

impl Image {
    pub const PDF: &str = "application/pdf";

    pub fn is_pdf(&self) -> bool {
        self.mime_type == Self::PDF
    }

    /// Whether every provider takes its type and size.
    pub fn is_usable(&self) -> bool {
        ["image/png", "image/jpeg", "image/gif", "image/webp"].contains(&self.mime_type.as_str())
            && (1..=crate::limits::IMAGE_BYTES.div_ceil(3) * 4).contains(&self.data.len())
    }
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
