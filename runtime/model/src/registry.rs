use std::collections::BTreeMap;
use std::sync::Arc;

use tenuto_protocol::{Error, NamedModel, NamedProvider, ProviderConfig, Result};

use crate::traits::Traits;
use crate::{Credential, Endpoint};

/// A session's own `providers` and `models`, by ids of the form `provider/model`.
#[derive(Clone, Debug, Default)]
pub struct Registry(Option<Arc<BTreeMap<String, Endpoint>>>);

const MOST_ENTRIES: usize = 1_000;

impl Registry {
    /// Checks every entry, without touching the network.
    pub fn new(providers: &[NamedProvider], models: &[NamedModel]) -> Result<Self> {
        Self::with_credentials(providers, models, |_| None)
    }

    /// As [`Self::new`]. `credential_of` gives the credential of a provider that does not hold its own.
    pub fn with_credentials(
        providers: &[NamedProvider],
        models: &[NamedModel],
        credential_of: impl Fn(&NamedProvider) -> Option<Credential>,
    ) -> Result<Self> {
        let refuse = |option: &str, complaint: String| Error::invalid_params(complaint).with("option", option);
        if providers.len().max(models.len()) > MOST_ENTRIES {
            return Err(refuse("models", format!("Give at most {MOST_ENTRIES} `providers`, and as many `models`.")));
        }
        let mut configs = BTreeMap::new();
        for provider in providers {
            let NamedProvider { name, config } = provider;
            let credential = credential_of(provider);
            if name.is_empty() || name.contains('/') {
                return Err(refuse("providers", "Each of `providers` needs a `name`, with no slash in it.".into()));
            }
            if configs.insert(name, (config, credential.clone())).is_some() {
                return Err(refuse("providers", format!("Two of `providers` are named `{name}`. Rename one.")));
            }
            Endpoint::with_credential(config, credential)
                .map_err(|error| within(&format!("provider `{name}`"), error))?;
        }
        let mut routes = BTreeMap::new();
        for model in models {
            let id = format!("{}/{}", model.provider, model.id);
            if model.id.is_empty() {
                return Err(refuse("models", "Each of `models` needs an `id`.".into()));
            }
            let Some((config, credential)) = configs.get(&model.provider) else {
                return Err(refuse(
                    "models",
                    format!("The provider of the model `{id}` is unknown. Add it to `providers`."),
                ));
            };
            let endpoint =
                endpoint(config, credential.clone(), model).map_err(|error| within(&format!("model `{id}`"), error))?;
            if routes.insert(id.clone(), endpoint).is_some() {
                return Err(refuse("models", format!("Two of `models` are `{id}`. Give each its own `id`.")));
            }
        }
        Ok(Self((!routes.is_empty()).then(|| Arc::new(routes))))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn ids(&self) -> Vec<String> {
        self.0.iter().flat_map(|routes| routes.keys()).cloned().collect()
    }

    pub fn has_provider(&self, name: &str) -> bool {
        self.0.iter().flat_map(|routes| routes.keys()).any(|id| id.split('/').next() == Some(name))
    }

    /// The endpoint of the model with this id. It sends that model's wire name, whatever a request names.
    pub fn route(&self, model: &str) -> Option<Endpoint> {
        self.0.as_ref()?.get(model).cloned()
    }
}

fn endpoint(provider: &ProviderConfig, credential: Option<Credential>, model: &NamedModel) -> Result<Endpoint> {
    let capability = |pointer: &str| model.capabilities.as_ref()?.pointer(pointer);
    let limit = |name: &str| capability(&format!("/limits/{name}"))?.as_u64();
    let wire_model = model.wire_model.as_deref().filter(|name| !name.is_empty()).unwrap_or(&model.id);
    // An `id` is often a nickname, which says less of the model than its wire name does.
    let is_well_known = |name: &str| name.starts_with("claude-") || crate::is_openai_model(name);
    let known_id = if is_well_known(&model.id) && !is_well_known(wire_model) { Some(model.id.clone()) } else { None };
    let config = ProviderConfig {
        model_id: model.model_id.clone().or(known_id),
        wire_model: Some(wire_model.into()),
        max_prompt_tokens: model.max_prompt_tokens.or(limit("maxPromptTokens")).or(provider.max_prompt_tokens),
        max_output_tokens: model.max_output_tokens.or(limit("maxOutputTokens")).or(provider.max_output_tokens),
        ..provider.clone()
    };
    let mut endpoint = Endpoint::with_credential(&config, credential)?;
    endpoint.traits = Traits {
        vision: capability("/supports/vision").and_then(|vision| vision.as_bool()),
        context_window: model.max_context_window_tokens.or(limit("maxContextWindowTokens")),
        ..Traits::default()
    };
    Ok(endpoint)
}

fn within(place: &str, error: Error) -> Error {
    Error { message: format!("In the {place}: {}", error.message), ..error }
}
