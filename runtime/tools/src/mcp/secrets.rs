use std::sync::Arc;

use parking_lot::Mutex;
use tenuto_protocol::McpServerConfig;
use url::Url;

/// What no error may repeat: the credentials in a server's config, and its tokens. Clones share them.
#[derive(Clone)]
pub(super) struct Secrets(Arc<Mutex<Vec<String>>>);

impl Secrets {
    pub fn of(config: &McpServerConfig) -> Self {
        let mut values: Vec<&str> = Vec::new();
        for value in config.env.iter().flatten().map(|(_, value)| value.expose()) {
            values.extend(value.lines().map(str::trim));
        }
        for value in config.headers.iter().flatten().map(|(_, value)| value.expose().trim()) {
            // A server may quote a token without its scheme.
            values.extend([value].into_iter().chain(value.split_whitespace().skip(1)));
        }
        values.extend(config.oauth_client_secret.as_ref().map(|secret| secret.expose()));
        let url = config.url.as_deref().and_then(|url| Url::parse(url).ok());
        if let Some(url) = &url {
            let query = url.query().unwrap_or_default().split('&').filter_map(|pair| pair.split_once('='));
            values.extend(query.map(|(_, value)| value).chain(url.password()).chain([url.as_str()]));
        }
        Self(Arc::new(Mutex::new(values.into_iter().map(String::from).collect())))
    }

    pub fn add(&self, token: &str) {
        self.0.lock().push(token.into());
    }

    pub fn hide(&self, text: &str) -> String {
        tenuto_protocol::redact(text, &self.0.lock().clone())
    }
}
