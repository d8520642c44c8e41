use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::apply;

/// A credential. It crosses the wire from client to runtime, and appears nowhere else.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[schemars(inline)]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<String> for Secret {
    fn from(secret: String) -> Self {
        Self(secret)
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("[redacted]")
    }
}

/// HTTP headers, any of which may be a credential.
pub type Headers = BTreeMap<String, Secret>;

/// A session's own model endpoint. It is held in memory and never stored.
#[apply(object)]
#[derive(Default)]
pub struct ProviderConfig {
    /// `openai` (the default) or `scripted`.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub base_url: Option<String>,
    pub api_key: Option<Secret>,
    /// Used in place of `apiKey` when both are given.
    pub bearer_token: Option<Secret>,
    pub headers: Option<Headers>,
    pub wire_api: Option<String>,
    pub model_id: Option<String>,
    /// The name sent to the endpoint, where it differs from the session's.
    pub wire_model: Option<String>,
    pub max_prompt_tokens: Option<u64>,
    pub max_output_tokens: Option<u64>,
    #[serde(flatten)]
    pub other: Map<String, Value>,
}

#[apply(object)]
pub struct ModelList {
    pub models: Vec<ModelInfo>,
}

#[apply(object)]
pub struct ModelInfo {
    pub id: String,
    pub name: String,
    pub capabilities: Value,
}

/// Token counts as the provider reported them. An absent count is not zero.
#[apply(object)]
#[derive(Copy, Default)]
pub struct Usage {
    pub input_tokens: Option<u64>,
    pub output_tokens: Option<u64>,
    pub cache_read_tokens: Option<u64>,
    pub reasoning_tokens: Option<u64>,
}

/// What a provider needs to see again with its own message, such as signed reasoning.
#[apply(object)]
pub struct ProviderData {
    /// Identifies the endpoint and model. The data goes back to no other.
    pub origin: String,
    pub data: Value,
}
