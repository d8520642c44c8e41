use std::sync::Arc;

use serde_json::Value;
use tenuto_protocol::{Error, ErrorCode, ModelInfo, ProviderConfig, Result};

use crate::bad_option;
use crate::chat::Chat;
use crate::scripted::Script;

/// Where model calls go, with the credentials and settings that belong there. Clones share one model list.
#[derive(Clone)]
pub struct Endpoint {
    pub(crate) provider: Provider,
    pub(crate) warning: Option<Arc<str>>,
    fixed_model: Option<Arc<str>>,
    default_model: Option<Arc<str>>,
}

#[derive(Clone)]
pub(crate) enum Provider {
    Chat(Arc<Chat>),
    Scripted(Arc<Script>),
}

/// Options of protocol v3 that Tenuto does not honour.
const UNSUPPORTED: [&str; 3] = ["apiKeyCommand", "azure", "hasBearerTokenProvider"];

impl Endpoint {
    /// Checks `config`, without touching the network. A refusal names its cause in the detail `option`.
    pub fn from_provider(config: &ProviderConfig) -> Result<Self> {
        let build: fn(&ProviderConfig) -> Result<Provider> = match config.kind.as_deref() {
            None | Some("openai") => |config| Ok(Provider::Chat(Arc::new(Chat::new(config)?))),
            Some("scripted") => |config| Ok(Provider::Scripted(Arc::new(Script::new(config)?))),
            Some(kind @ ("anthropic" | "azure")) => return Err(unsupported_value("type", kind, "openai")),
            Some(_) => return Err(bad_option("type", "must be \"openai\" or \"scripted\".")),
        };
        match config.wire_api.as_deref() {
            None | Some("completions") => {}
            Some(api @ "responses") => return Err(unsupported_value("wireApi", api, "completions")),
            Some(_) => return Err(bad_option("wireApi", "must be \"completions\".")),
        }
        let unknown = unknown_options(config)?;
        let warning =
            || format!("Tenuto does not know these provider options, and ignores them: {}.", unknown.join(", "));
        Ok(Self {
            provider: build(config)?,
            warning: (!unknown.is_empty()).then(|| warning().into()),
            fixed_model: named(config.wire_model.as_deref()).or(named(config.model_id.as_deref())).map(Arc::from),
            default_model: None,
        })
    }

    /// Sets the model for sessions that name none.
    pub fn with_default_model(self, model: Option<&str>) -> Self {
        Self { default_model: named(model).map(Arc::from), ..self }
    }

    /// Asks the endpoint which models it serves.
    pub async fn list_models(&self) -> Result<Vec<ModelInfo>> {
        match &self.provider {
            Provider::Chat(chat) => chat.remote.list_models().await,
            Provider::Scripted(_) => Ok(vec![Script::model()]),
        }
    }

    /// The name to send, or nothing if the first model that the endpoint lists is to be used.
    pub(crate) fn model<'a>(&'a self, of_session: Option<&'a str>) -> Option<&'a str> {
        self.fixed_model.as_deref().or(named(of_session)).or(self.default_model.as_deref())
    }
}

impl std::fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match &self.provider {
            Provider::Chat(chat) => &chat.remote.label,
            Provider::Scripted(_) => "scripted",
        })
    }
}

fn named(model: Option<&str>) -> Option<&str> {
    model.filter(|name| !name.is_empty())
}

fn unknown_options(config: &ProviderConfig) -> Result<Vec<&str>> {
    let mut unknown = Vec::new();
    for (option, value) in &config.other {
        match (option.as_str(), value) {
            (_, Value::Null | Value::Bool(false)) => {}
            ("transport", value) if value == "http" => {}
            ("transport", value) if value == "websockets" => {
                return Err(unsupported_value("transport", "websockets", "http"));
            }
            ("transport", _) => return Err(bad_option("transport", "must be \"http\".")),
            (option, _) if UNSUPPORTED.contains(&option) => return Err(Error::unsupported(option)),
            (option, _) => unknown.push(option),
        }
    }
    Ok(unknown)
}

fn unsupported_value(option: &str, value: &str, instead: &str) -> Error {
    let message = format!("Tenuto does not support a provider whose `{option}` is \"{value}\". Use \"{instead}\".");
    Error::new(ErrorCode::Unsupported, message).with("option", option)
}
