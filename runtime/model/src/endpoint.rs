use std::sync::Arc;

use serde_json::Value;
use tenuto_protocol::{Error, ErrorCode, ModelInfo, ProviderConfig, Result};

use crate::anthropic::Messages;
use crate::api::Api;
use crate::bad_option;
use crate::call::Service;
use crate::chat::ChatCompletions;
use crate::http::ListedChoice;
use crate::responses::Responses;
use crate::scripted::Script;

/// Where model calls go, with the credentials and settings that belong there. Clones share one model list.
#[derive(Clone)]
pub struct Endpoint {
    pub(crate) provider: Provider,
    pub(crate) warning: Option<Arc<str>>,
    pub(crate) traits: Traits,
    pub(crate) listed_choice: ListedChoice,
    fixed_model: Option<Arc<str>>,
    /// The provider's `modelId`. It yields to the session's model, or a switch of model would change nothing.
    own_model: Option<Arc<str>>,
    default_model: Option<Arc<str>>,
    default_route: Option<Arc<Endpoint>>,
}

#[derive(Clone)]
pub(crate) enum Provider {
    Remote(Arc<Service>),
    Scripted(Arc<Script>),
}

/// A remote provider's `type`, which decides its addresses and how it takes a key.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Kind {
    OpenAi,
    Azure,
    Anthropic,
}

/// What is known of a model, from its configuration or its endpoint's list.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traits {
    pub vision: Option<bool>,
    pub context_window: Option<u64>,
}

/// Options of protocol v3 that Tenuto does not honour.
const UNSUPPORTED: [&str; 2] = ["apiKeyCommand", "hasBearerTokenProvider"];

impl Endpoint {
    /// Checks `config`, without touching the network. A refusal names its cause in the detail `option`.
    pub fn from_provider(config: &ProviderConfig) -> Result<Self> {
        let kind = match config.kind.as_deref() {
            None | Some("openai") => Some(Kind::OpenAi),
            Some("azure") => Some(Kind::Azure),
            Some("anthropic") => Some(Kind::Anthropic),
            Some("scripted") => None,
            Some(_) => return Err(bad_option("type", "must be \"openai\", \"azure\", \"anthropic\" or \"scripted\".")),
        };
        let api: &dyn Api = match (kind, config.wire_api.as_deref()) {
            (Some(Kind::Anthropic), None) => &Messages,
            (Some(Kind::Anthropic), Some(_)) | (None, Some("responses")) => {
                return Err(bad_option("wireApi", "is for the types \"openai\" and \"azure\". Leave it out."));
            }
            (_, None | Some("completions")) => &ChatCompletions,
            (_, Some("responses")) => &Responses,
            (_, Some(_)) => return Err(bad_option("wireApi", "must be \"completions\" or \"responses\".")),
        };
        if config.azure.is_some() && kind != Some(Kind::Azure) {
            return Err(bad_option("azure", "is for the type \"azure\". Set that type, or leave it out."));
        }
        let unknown = unknown_options(config)?;
        let warning =
            || format!("Tenuto does not know these provider options, and ignores them: {}.", unknown.join(", "));
        Ok(Self {
            provider: match kind {
                Some(kind) => Provider::Remote(Arc::new(Service::new(config, kind, api)?)),
                None => Provider::Scripted(Arc::new(Script::new(config)?)),
            },
            traits: Traits::default(),
            listed_choice: ListedChoice::Only,
            warning: (!unknown.is_empty()).then(|| warning().into()),
            fixed_model: named(config.wire_model.as_deref()).map(Arc::from),
            own_model: named(config.model_id.as_deref()).map(Arc::from),
            default_model: None,
            default_route: None,
        })
    }

    /// Sets the model for sessions that name none.
    pub fn with_default_model(self, model: Option<&str>) -> Self {
        Self { default_model: named(model).map(Arc::from), ..self }
    }

    /// Says that the endpoint lists its default model first, so that a session need not name one of several.
    pub fn with_default_listed_first(self) -> Self {
        Self { listed_choice: ListedChoice::First, ..self }
    }

    /// Sends sessions that name no model to another endpoint.
    pub fn with_default_route(self, route: Self) -> Self {
        Self { default_route: Some(Arc::new(route)), ..self }
    }

    /// Sets the model for every request, whatever its session names.
    pub fn with_model(self, model: &str) -> Self {
        Self { fixed_model: Some(model.into()), ..self }
    }

    /// Asks the endpoint which models it serves.
    pub async fn list_models(&self) -> Result<Vec<ModelInfo>> {
        match &self.provider {
            Provider::Remote(service) => service.remote.list_models().await,
            Provider::Scripted(_) => Ok(vec![Script::model()]),
        }
    }

    /// Whether the model is the endpoint's configured default, or is in its list.
    pub async fn offers(&self, model: &str) -> bool {
        if self.default_model.as_deref() == Some(model) || self.own_model.as_deref() == Some(model) {
            return true;
        }
        self.list_models().await.is_ok_and(|models| models.iter().any(|listed| listed.id == model))
    }

    /// The scheme, host and port to which a session with this model would be sent.
    pub fn origin(&self, of_session: Option<&str>) -> String {
        match &self.choose(of_session).0.provider {
            Provider::Remote(service) => service.remote.origin.clone(),
            Provider::Scripted(_) => "scripted".into(),
        }
    }

    /// The provider as OpenTelemetry's conventions name it, and the model to ask for, if that is known beforehand.
    pub fn provider_and_model<'a>(&'a self, of_session: Option<&'a str>) -> (&'static str, Option<&'a str>) {
        let (endpoint, model) = self.choose(of_session);
        let Provider::Remote(service) = &endpoint.provider else { return ("scripted", model) };
        match service.remote.kind {
            Kind::OpenAi => ("openai", model),
            Kind::Azure => ("azure.ai.openai", model),
            Kind::Anthropic => ("anthropic", model),
        }
    }

    /// Where a request goes, and the name to send: none, if the endpoint's list of models is to decide.
    pub(crate) fn choose<'a>(&'a self, of_session: Option<&'a str>) -> (&'a Self, Option<&'a str>) {
        match (self.fixed_model.as_deref().or(named(of_session)).or(self.own_model.as_deref()), &self.default_route) {
            (None, Some(route)) => route.choose(None),
            (model, _) => (self, model.or(self.default_model.as_deref())),
        }
    }
}

impl std::fmt::Debug for Endpoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match &self.provider {
            Provider::Remote(service) => &service.remote.label,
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
