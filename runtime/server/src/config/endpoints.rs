//! Where model calls go, for sessions that bring no provider of their own.

use std::collections::BTreeMap;
use std::path::Path;

use tenuto_model::{Endpoint, is_openai_model};
use tenuto_protocol::{EndpointRef, Error, ErrorCode, ProviderConfig, Result};

use super::document::Document;
use super::{Variables, provider};

/// A fault of the environment, unlike one of the file, fails only what needs the endpoint in question.
#[derive(Clone, Debug)]
pub(super) struct Endpoints {
    pub default: Result<Endpoint>,
    /// The provider that is the default, unless the environment gives it.
    default_name: Option<String>,
    named: Named,
    /// Present if only keys in the environment say where calls go, so that a model's name has to choose the vendor.
    vendors: Option<Vendors>,
}

/// The vendors' own APIs. One whose key is not set has the error that says so.
#[derive(Clone, Debug)]
struct Vendors {
    openai: Result<Endpoint>,
    anthropic: Result<Endpoint>,
}

impl Vendors {
    /// A URL in the environment may be a gateway that serves any vendor's models, so then there is no choice to make.
    fn read(variable: Variables<'_>) -> Option<Self> {
        if URL_VARIABLES.iter().any(|url| variable(url).is_some()) {
            return None;
        }
        let missing = |key: &str| {
            let message = format!("The model is not one of the vendor whose key is set. Set {key}, or name another.");
            Err(Error::new(ErrorCode::ModelNotConfigured, message))
        };
        let openai = variable("OPENAI_API_KEY").map(|key| {
            let provider = ProviderConfig {
                base_url: Some(OPENAI.into()),
                api_key: Some(key.into()),
                ..ProviderConfig::default()
            };
            let endpoint = Endpoint::from_provider(&provider).map(Endpoint::without_listed_default);
            endpoint.map_err(|error| in_terms_of_variables(error, &[("apiKey", Some("OPENAI_API_KEY"))]))
        });
        let anthropic = from_environment(None, variable);
        if openai.is_none() && anthropic.is_none() {
            return None;
        }
        Some(Self {
            openai: openai.unwrap_or_else(|| missing("OPENAI_API_KEY")),
            anthropic: anthropic.unwrap_or_else(|| missing("ANTHROPIC_API_KEY")),
        })
    }

    /// A name in neither vendor's style never goes to OpenAI, since programs for many other servers use its variable.
    fn for_model(&self, model: Option<&str>) -> Result<Endpoint> {
        let lacks_anthropic = self.anthropic.as_ref().is_err_and(|error| error.code == ErrorCode::ModelNotConfigured);
        match model {
            Some(model) if is_openai_model(model) => self.openai.clone(),
            Some(model) if lacks_anthropic && !model.starts_with("claude-") => {
                let message = format!(
                    "No model endpoint is configured for `{model:.200}`, which does not look like one of OpenAI's \
                     models. Set OPENAI_BASE_URL to its server, or to {OPENAI} if it is one."
                );
                Err(Error::new(ErrorCode::ModelNotConfigured, message))
            }
            None if lacks_anthropic => self.openai.clone(),
            _ => self.anthropic.clone(),
        }
    }
}

type Named = BTreeMap<String, Result<Endpoint>>;

const OPENAI: &str = "https://api.openai.com/v1";

pub(super) const URL_VARIABLES: [&str; 3] = ["OPENAI_BASE_URL", "COPILOT_API_URL", "ANTHROPIC_BASE_URL"];

impl Endpoints {
    /// `file` is where the document is, or would be.
    pub fn read(
        document: &Document,
        file: &Path,
        auth_token_env: Option<&str>,
        variable: Variables<'_>,
    ) -> Result<Self> {
        let read = |(name, _): (&str, _)| Ok((name.to_owned(), provider::endpoint(document, name, variable)?));
        let named: Named = document.tables("providers").map(read).collect::<Result<_>>()?;
        let model = document.root["model"].as_str().map(String::from).or_else(|| variable("TENUTO_MODEL"));
        let routed = model.as_deref().and_then(|model| split(&named, model));
        let default_name = default_provider(document, routed.map(|(name, _)| name))?;
        let vendors = if default_name.is_none() { Vendors::read(variable) } else { None };
        let default = match (default_name, &vendors) {
            (Some(name), _) => named[name].clone(),
            (None, Some(vendors)) => vendors.for_model(model.as_deref()),
            (None, None) => from_environment(auth_token_env, variable).unwrap_or_else(|| Err(not_configured(file))),
        };
        let default = default.and_then(|default| match routed {
            Some((name, model)) => Ok(default.with_default_route(named[name].clone()?.with_model(model))),
            None => Ok(default.with_default_model(model.as_deref())),
        });
        Ok(Self { default, default_name: default_name.map(String::from), named, vendors })
    }

    pub fn for_model(&self, model: Option<&str>) -> Result<(Endpoint, EndpointRef)> {
        let model = model.filter(|model| !model.is_empty());
        let named = model.and_then(|model| split(&self.named, model)).map(|(name, _)| name.to_owned());
        let of_vendor = |model| Some(self.vendors.as_ref()?.for_model(Some(model)));
        let chosen = model.and_then(|model| self.route(model).or_else(|| of_vendor(model)));
        let endpoint = chosen.unwrap_or_else(|| self.default.clone())?;
        let name = named.or_else(|| self.default_name.clone());
        let reference = EndpointRef { name, origin: endpoint.origin(model), is_own: false };
        Ok((endpoint, reference))
    }

    pub fn are_several(&self) -> bool {
        self.named.len() > 1
    }

    pub fn route(&self, model: &str) -> Option<Result<Endpoint>> {
        let (name, model) = split(&self.named, model)?;
        Some(self.named[name].clone().map(|endpoint| endpoint.with_model(model)))
    }
}

/// Many models have a slash in their own name, so it parts only a name that is a provider's.
fn split<'a>(named: &Named, model: &'a str) -> Option<(&'a str, &'a str)> {
    model.split_once('/').filter(|(name, model)| named.contains_key(*name) && !model.is_empty())
}

/// `of_model` is the provider that the default model names.
fn default_provider<'a>(document: &'a Document, of_model: Option<&'a str>) -> Result<Option<&'a str>> {
    let names: Vec<&str> = document.tables("providers").map(|(name, _)| name).collect();
    match (document.root["provider"].as_str().or(of_model), names.as_slice()) {
        (None, []) => Ok(None),
        (None, [only]) => Ok(Some(only)),
        (Some(name), _) if names.contains(&name) => Ok(Some(name)),
        (Some(_), []) => Err(document.refuse(&["provider"], "`provider` must name a [providers.NAME] table. Add one.")),
        (Some(_), _) => {
            let complaint = format!("`provider` must name one of the providers: {}.", names.join(", "));
            Err(document.refuse(&["provider"], complaint))
        }
        (None, [first, ..]) => {
            let complaint = format!("There are several providers. Choose one at the top: provider = \"{first}\".");
            Err(document.refuse(&["providers"], complaint))
        }
    }
}

/// Each URL has its own credential, and never gets another's. Anthropic comes last, as its key alone selects it.
fn from_environment(auth_token_env: Option<&str>, variable: Variables<'_>) -> Option<Result<Endpoint>> {
    let [openai, copilot, anthropic] = URL_VARIABLES;
    let sources = [
        ("openai", openai, Some("OPENAI_API_KEY"), None),
        ("openai", copilot, auth_token_env, None),
        ("anthropic", anthropic, Some("ANTHROPIC_API_KEY"), Some("ANTHROPIC_AUTH_TOKEN")),
    ];
    sources.into_iter().find_map(|(kind, url, key, token)| {
        let provider = ProviderConfig {
            kind: Some(kind.into()),
            base_url: variable(url),
            api_key: key.and_then(variable).map(Into::into),
            bearer_token: token.and_then(variable).map(Into::into),
            ..ProviderConfig::default()
        };
        let selected = provider.base_url.is_some() || (url == anthropic && provider.api_key.is_some());
        let options = [("baseUrl", Some(url)), ("apiKey", key), ("bearerToken", token)];
        if !selected {
            return None;
        }
        let endpoint = Endpoint::from_provider(&provider).map_err(|error| in_terms_of_variables(error, &options));
        // Programs for the stock SDKs name no model, and count on their endpoint's default.
        Some(if url == copilot { endpoint.map(Endpoint::with_default_listed_first) } else { endpoint })
    })
}

/// `variables` has each option with the variable that it came from.
fn in_terms_of_variables(error: Error, variables: &[(&str, Option<&str>)]) -> Error {
    let message = variables.iter().fold(error.message, |message, (option, variable)| {
        message.replace(&format!("The provider's `{option}`"), variable.unwrap_or_default())
    });
    Error::new(ErrorCode::InvalidConfig, message)
}

fn not_configured(file: &Path) -> Error {
    let message = format!(
        "No model endpoint is configured. Pass `provider` when you create the session, or add a [providers.NAME] \
         table with a base_url to {}, or set TENUTO_MODEL with OPENAI_API_KEY, ANTHROPIC_API_KEY or OPENAI_BASE_URL.",
        file.display()
    );
    Error::new(ErrorCode::ModelNotConfigured, message)
}
