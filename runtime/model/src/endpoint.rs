use std::sync::Arc;

use serde_json::Value;
use tenuto_protocol::{Error, ErrorCode, ModelInfo, ProviderConfig, Result};

use crate::anthropic::Messages;
use crate::api::Api;
use crate::call::Service;
use crate::chat::ChatCompletions;
use crate::http::ListedChoice;
use crate::request::{Format, Vendor};
use crate::responses::Responses;
use crate::scripted::Script;
use crate::traits::Traits;
use crate::{Credential, bad_option};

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

/// Fields of `extraBody` that Chat Completions has and Responses refuses.
const CHAT_FIELDS: [&str; 12] = [
    "frequency_penalty",
    "logit_bias",
    "logprobs",
    "max_completion_tokens",
    "max_tokens",
    "prediction",
    "presence_penalty",
    "reasoning_effort",
    "response_format",
    "seed",
    "stop",
    "verbosity",
];

impl Endpoint {
    /// Checks `config`, without touching the network. A refusal names its cause in the detail `option`.
    pub fn from_provider(config: &ProviderConfig) -> Result<Self> {
        Self::with_credential(config, None)
    }

    /// As [`Self::from_provider`]. A `credential` replaces the key and the token in `config`.
    pub fn with_credential(config: &ProviderConfig, credential: Option<Credential>) -> Result<Self> {
        if config.has_bearer_token_provider == Some(true) && credential.is_none() {
            let complaint = "needs a client that is attached to the session. Give it in a create or a resume.";
            return Err(bad_option("hasBearerTokenProvider", complaint));
        }
        let kind = match config.kind.as_deref() {
            None | Some("openai") => Some(Kind::OpenAi),
            Some("azure") => Some(Kind::Azure),
            Some("anthropic") => Some(Kind::Anthropic),
            Some("scripted") => None,
            Some(_) => return Err(bad_option("type", "must be \"openai\", \"azure\", \"anthropic\" or \"scripted\".")),
        };
        let may_use_responses = config.wire_api.is_none() && kind != Some(Kind::Anthropic) && suits_responses(config);
        let api: &dyn Api = match (kind, config.wire_api.as_deref()) {
            (Some(Kind::Anthropic), None) => &Messages,
            (Some(Kind::Anthropic), Some(_)) | (None, Some("responses")) => {
                return Err(bad_option("wireApi", "is for the types \"openai\" and \"azure\". Leave it out."));
            }
            (Some(Kind::OpenAi), None) if may_use_responses && Vendor::of(config) == Vendor::OpenAi => &Responses,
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
                Some(kind) => {
                    Provider::Remote(Arc::new(Service::new(config, kind, api, may_use_responses, credential)?))
                }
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

    /// Says that the endpoint serves many models and has no default, so that its list is not asked for one.
    pub fn without_listed_default(self) -> Self {
        Self { listed_choice: ListedChoice::Never, ..self }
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

/// Options that were written for Chat Completions keep a provider on that API.
fn suits_responses(config: &ProviderConfig) -> bool {
    let has_chat_field = config.extra_body.iter().flatten().any(|(field, _)| CHAT_FIELDS.contains(&field.as_str()));
    !has_chat_field && Format::new(config, &Responses, "").is_ok()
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
            ("apiKeyCommand", _) => return Err(Error::unsupported(option)),
            (option, _) => unknown.push(option),
        }
    }
    Ok(unknown)
}

fn unsupported_value(option: &str, value: &str, instead: &str) -> Error {
    let message = format!("Tenuto does not support a provider whose `{option}` is \"{value}\". Use \"{instead}\".");
    Error::new(ErrorCode::Unsupported, message).with("option", option)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn responses_is_the_default_on_openais_own_host_unless_the_options_are_for_chat() {
        let openai = "https://api.openai.com/v1";
        for (options, api) in [
            (json!({"baseUrl": openai}), "responses"),
            (json!({"baseUrl": openai, "extraBody": {"temperature": 1}}), "responses"),
            (json!({"baseUrl": openai, "wireApi": "completions"}), "chat"),
            (json!({"baseUrl": openai, "extraBody": {"seed": 1}}), "chat"),
            (json!({"baseUrl": openai, "compat": {"streamUsage": true}}), "chat"),
            (json!({"baseUrl": "http://localhost/v1"}), "chat"),
        ] {
            let endpoint = Endpoint::from_provider(&serde_json::from_value(options.clone()).unwrap()).unwrap();
            let Provider::Remote(service) = endpoint.provider else { panic!("{options} is not remote") };
            assert_eq!(service.format.api.facts().tag, api, "{options}");
        }
    }
}
