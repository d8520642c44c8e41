//! A tool's result, as a model reads it.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use tenuto_protocol::Image;

use super::secrets::Secrets;
use crate::{Outcome, image_in};

/// In base64, for all the images of a result.
const IMAGE_BYTES: usize = 5 << 20;
const IMAGES: usize = 8;

/// A block that makes no sense costs only itself. The text is whole, however long.
pub(super) fn outcome(result: &Value, secrets: &Secrets) -> Outcome {
    let blocks = match &result["content"] {
        Value::Array(blocks) => blocks.as_slice(),
        Value::Null => &[],
        one => std::slice::from_ref(one),
    };
    let mut images = Vec::new();
    let mut parts: Vec<String> = blocks.iter().filter_map(|block| render(block, &mut images)).collect();
    let structured = result.get("structuredContent").filter(|value| !value.is_null() && !is_said(value, &parts));
    parts.extend(structured.map(Value::to_string));
    let is_error = result["isError"] == true;
    let text = parts.join("\n");
    let text = if is_error { secrets.hide(&text) } else { text };
    Outcome { text, images, is_error, ..Outcome::default() }
}

/// Whether the text blocks hold the value already. SDKs wrap one that is no object, as in `{"result": ...}`, and give
/// each item of a list a block of its own.
fn is_said(value: &Value, parts: &[String]) -> bool {
    let says = |part: &String, value: &Value| {
        value == part.as_str() || serde_json::from_str::<Value>(part).is_ok_and(|said| said == *value)
    };
    let is_said_bare = |value: &Value| match value {
        _ if parts.iter().any(|part| says(part, value)) => true,
        Value::Array(items) if !items.is_empty() && items.len() == parts.len() => {
            parts.iter().zip(items).all(|(part, item)| says(part, item))
        }
        _ => false,
    };
    is_said_bare(value) || value.as_object().is_some_and(|it| it.len() == 1 && it.values().all(is_said_bare))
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
        "text" | "" if block["text"].is_string() => Some(field(block, "text")),
        "" if block.is_string() => block.as_str().map(String::from),
        "image" => add_image(field(block, "data"), images).err(),
        "resource" if resource["text"].is_string() => {
            Some(format!("[Resource {}]\n{}", field(resource, "uri"), field(resource, "text")))
        }
        "resource" if field(resource, "mimeType").starts_with("image/") => {
            add_image(field(resource, "blob"), images).err()
        }
        "resource" => Some(format!("[The binary resource {} is not shown.]", field(resource, "uri"))),
        "resource_link" => Some(format!("[Link to {}: {}]", field(block, "name"), field(block, "uri"))),
        // Any other block is likelier to be data that a model can read than not.
        other if block.get("data").is_none() && block.get("blob").is_none() && other != "audio" => {
            Some(block.to_string())
        }
        other => Some(format!("[Content of the type {other:.100} is not shown.]")),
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
