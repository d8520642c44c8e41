//! The model endpoint that the flags name.

use tenuto_protocol::{Error, ProviderConfig, Result};

use crate::flags::{AgentFlags, Api};

/// The only key that it gets is one that is named beside it.
pub fn provider(flags: &AgentFlags) -> Result<Option<ProviderConfig>> {
    let Some(base_url) = flags.base_url.clone() else { return Ok(None) };
    // The name is not quoted, in case it is the key itself.
    let unset = || Error::invalid_params("The variable that --api-key-env names is not set. Give its name, without $.");
    let api_key = flags
        .api_key_env
        .as_ref()
        .map(|name| tenuto_server::environment::variable(name).ok_or_else(unset))
        .transpose()?
        .map(Into::into);
    let (kind, wire_api) = match flags.api {
        None | Some(Api::Completions) => (None, None),
        Some(Api::Responses) => (None, Some("responses".into())),
        Some(Api::Anthropic) => (Some("anthropic".into()), None),
        Some(Api::Azure) => (Some("azure".into()), None),
        Some(Api::AzureResponses) => (Some("azure".into()), Some("responses".into())),
    };
    Ok(Some(ProviderConfig { kind, wire_api, base_url: Some(base_url), api_key, ..ProviderConfig::default() }))
}
