//! A tool's result, as a model reads it.

use base64::prelude::{BASE64_STANDARD, Engine};
use rmcp::model::CallToolResult;
use serde_json::Value;
use tenuto_protocol::Image;

use super::secrets::Secrets;
use crate::{Outcome, image_in};

pub(super) const TEXT_BYTES: usize = 64 << 10;
/// In base64, for all the images of a result.
const IMAGE_BYTES: usize = 5 << 20;
const IMAGES: usize = 8;

pub(super) fn outcome(result: CallToolResult, secrets: &Secrets) -> Outcome {
    let mut images = Vec::new();
    let blocks = result.content.iter().filter_map(|block| serde_json::to_value(block).ok());
    let mut parts: Vec<String> = blocks.filter_map(|block| render(&block, &mut images)).collect();
    let is_said =
        |value: &Value| parts.iter().any(|part| serde_json::from_str::<Value>(part).is_ok_and(|said| said == *value));
    let structured = result.structured_content.filter(|value| !is_said(value));
    parts.extend(structured.as_ref().map(Value::to_string));
    let is_error = result.is_error == Some(true);
    let text = parts.join("\n");
    let text = if is_error { secrets.hide(&text) } else { text };
    Outcome { text: cut(text, TEXT_BYTES), images, is_error, ..Outcome::default() }
}

pub(super) fn cut(mut text: String, most: usize) -> String {
    if text.len() > most {
        let end = text.floor_char_boundary(most);
        let rest = text.len() - end;
        text.truncate(end);
        text.push_str(&format!("\n[Cut here: {rest} more bytes are not shown.]"));
        text.shrink_to_fit();
    }
    text
}

/// A block's text, or nothing for an image that joins `images`.
fn render(block: &Value, images: &mut Vec<Image>) -> Option<String> {
    let field = |value: &Value, key: &str| value[key].as_str().unwrap_or_default().to_owned();
    let resource = &block["resource"];
    match block["type"].as_str().unwrap_or_default() {
        "text" => Some(field(block, "text")),
        "image" => add_image(field(block, "data"), images).err(),
        "resource" if resource["text"].is_string() => {
            Some(format!("[Resource {}]\n{}", field(resource, "uri"), field(resource, "text")))
        }
        "resource" if field(resource, "mimeType").starts_with("image/") => {
            add_image(field(resource, "blob"), images).err()
        }
        "resource" => Some(format!("[The binary resource {} is not shown.]", field(resource, "uri"))),
        "resource_link" => Some(format!("[Link to {}: {}]", field(block, "name"), field(block, "uri"))),
        other => Some(format!("[Content of the type {other} is not shown.]")),
    }
}

/// An image that a provider refuses would fail every later request too, so its type is read from its bytes.
fn add_image(data: String, images: &mut Vec<Image>) -> Result<(), String> {
    if images.len() == IMAGES || images.iter().map(|image| image.data.len()).sum::<usize>() + data.len() > IMAGE_BYTES {
        let megabytes = IMAGE_BYTES >> 20;
        return Err(format!("[An image is not shown: a result may have {IMAGES}, of {megabytes} MiB in all.]"));
    }
    let bytes = BASE64_STANDARD.decode(&data).unwrap_or_default();
    let found = image_in("from the server", &bytes)
        .ok_or("[An image is not shown: it is not PNG, JPEG, GIF or WebP in base64.]")?;
    images.extend(found.map_err(|_| "[An image is not shown: it is damaged, or too large.]")?);
    Ok(())
}
