//! A response's body, as text that a model can read.

use encoding_rs::{Encoding, UTF_8};

use super::markdown;

/// A page names its encoding within so many bytes.
const HEAD_BYTES: usize = 1_024;

pub(crate) struct Page {
    pub text: String,
    is_html: bool,
}

impl Page {
    /// Gives `None` for what is not text. It blocks.
    pub fn decode(content_type: &str, bytes: &[u8]) -> Option<Self> {
        let content_type = content_type.to_ascii_lowercase();
        let head = String::from_utf8_lossy(&bytes[..bytes.len().min(HEAD_BYTES)]).to_ascii_lowercase();
        let starts_as_html = ["<!doctype html", "<html"].iter().any(|start| head.trim_start().starts_with(start));
        let is_html = content_type.contains("html") || (content_type.is_empty() && starts_as_html);
        let in_page = if is_html { charset_in(&head).map(Encoding::output_encoding) } else { None };
        let (text, _, _) = charset_in(&content_type).or(in_page).unwrap_or(UTF_8).decode(bytes);
        if text.contains('\0') || head.starts_with("%pdf-") {
            return None;
        }
        Some(Self { text: text.into_owned(), is_html })
    }

    /// Any other text than HTML stays as it is.
    pub async fn into_markdown(self) -> std::io::Result<String> {
        if self.is_html { markdown::of_html(&self.text).await } else { Ok(self.text) }
    }
}

fn charset_in(text: &str) -> Option<&'static Encoding> {
    let label = text.split_once("charset=")?.1.trim_start_matches(['"', '\'']);
    Encoding::for_label(label.split(['"', '\'', ';', ' ', '>', '/']).next()?.as_bytes())
}
