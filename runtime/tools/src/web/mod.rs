//! What `web_fetch` and the MCP client share of the web.

mod address;
mod markdown;
mod page;

use std::error::Error;

pub(crate) use self::address::{addresses_of, is_public, known_address};
pub use self::markdown::convert_page_if_asked;
pub(crate) use self::page::Page;

/// The way in for `fuzz/`: a response's body as text, before any conversion of HTML.
#[cfg(fuzzing)]
pub fn read_page(content_type: &str, bytes: &[u8]) -> Option<String> {
    Page::decode(content_type, bytes).map(|page| page.text)
}

pub(crate) fn install_tls() {
    // This fails only if a provider is installed already, and any will do.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds in a fraction of the time")]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

/// Gives the start of a body, and whether that is all of it.
pub(crate) async fn read_at_most(mut response: reqwest::Response, most: usize) -> reqwest::Result<(Vec<u8>, bool)> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > most {
            bytes.truncate(most);
            return Ok((bytes, false));
        }
    }
    Ok((bytes, true))
}

/// The outer errors add only the URL, which may hold a credential.
pub(crate) fn root_cause(mut error: &dyn Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
