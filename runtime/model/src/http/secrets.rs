use tenuto_protocol::Headers;
use url::Url;

/// Text that must not appear in a message, even when an endpoint echoes it.
#[derive(Clone, Default)]
pub(crate) struct Secrets(Vec<String>);

impl Secrets {
    pub(super) fn add(&mut self, secret: &str) {
        self.0.push(secret.into());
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

    pub(super) fn with(&self, more: &Self) -> Self {
        Self([&self.0[..], &more.0[..]].concat())
    }

    pub fn redact(&self, text: &str) -> String {
        tenuto_protocol::redact(text, &self.0)
    }
}
