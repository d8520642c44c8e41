use std::cmp::Reverse;

use tenuto_protocol::Headers;
use url::{Url, form_urlencoded};

/// Text that must not appear in a message, even when an endpoint echoes it.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<String>);

/// Anything shorter keeps nothing safe, and blanking it would garble ordinary words and numbers.
const SHORTEST: usize = 4;

impl Secrets {
    pub(super) fn add(&mut self, secret: &str) {
        if secret.len() >= SHORTEST {
            self.0.push(secret.into());
        }
    }

    pub(super) fn add_headers(&mut self, headers: &Headers) {
        for value in headers.values().map(|value| value.expose().trim()) {
            self.add(value);
            if let Some((_scheme, token)) = value.split_once(' ') {
                self.add(token.trim());
            }
        }
    }

    pub(super) fn add_query(&mut self, url: &Url) {
        for pair in url.query().unwrap_or_default().split('&').filter(|pair| !pair.starts_with("api-version=")) {
            self.add(pair.split_once('=').map_or(pair, |(_, value)| value));
        }
        url.query_pairs().filter(|(name, _)| name != "api-version").for_each(|(_, value)| self.add(&value));
    }

    /// Blanks each secret, as it is and as JSON or a URL would spell it.
    pub fn redact(&self, text: &str) -> String {
        let spellings = self.0.iter().flat_map(|secret| {
            let quoted = serde_json::Value::from(secret.as_str()).to_string();
            let in_json = quoted[1..quoted.len() - 1].to_owned();
            [
                secret.clone(),
                in_json.replace('/', "\\/"),
                in_json,
                form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
            ]
        });
        let mut spellings: Vec<String> = spellings.collect();
        // The longest go first, since one secret may contain another. NUL holds the place, as no header can contain it.
        spellings.sort_by_key(|spelling| Reverse(spelling.len()));
        let blanked = spellings.iter().fold(text.replace('\0', " "), |text, spelling| text.replace(spelling, "\0"));
        blanked.replace('\0', "[redacted]")
    }
}
