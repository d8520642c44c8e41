//! The operator's settings: `tenuto.toml`, and the environment.

mod document;
mod policy;
mod provider;
#[cfg(test)]
mod tests;
mod tokens;
mod workspaces;

use std::path::{Path, PathBuf};

use tenuto_model::Endpoint;
use tenuto_protocol::{Error, ErrorCode, ProviderConfig, Result};

use document::{Document, Shape};
use policy::Policy;
pub(crate) use tokens::Token;
use workspaces::Workspaces;

#[derive(Debug)]
pub struct Config {
    /// A fault of the environment, unlike one of the file, fails only what needs a model.
    default_endpoint: Result<Endpoint>,
    /// Likewise, only what listens.
    tokens: Result<Vec<Token>>,
    pub(crate) workspaces: Workspaces,
    pub(crate) policy: Policy,
    pub read_only: bool,
    /// The names by which HTTP clients may reach this machine, besides its own address.
    pub hosts: Vec<String>,
}

/// Looks up an environment variable. One that is blank counts as unset.
type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

const FILE: Shape = Shape::Table(&[
    ("model", Shape::Text),
    ("provider", Shape::Text),
    ("providers", Shape::Named(&provider::SHAPE)),
    ("workspaces", Shape::Named(&workspaces::SHAPE)),
    ("roots", Shape::Texts),
    ("tokens", Shape::Named(&tokens::SHAPE)),
    ("permissions", policy::PERMISSIONS),
    ("sandbox", policy::SANDBOX),
    ("read_only", Shape::Flag),
    ("hosts", Shape::Texts),
]);

impl Config {
    /// Reads `explicit_file`, else the file that `TENUTO_CONFIG` names, else `tenuto.toml` in `home` if it is there.
    ///
    /// `auth_token_env` names the variable that holds the token for `COPILOT_API_URL`.
    pub fn load(explicit_file: Option<&Path>, home: &Path, auth_token_env: Option<&str>) -> Result<Self> {
        let variable = |name: &str| {
            Some(std::env::var_os(name)?.to_string_lossy().trim().to_owned()).filter(|value| !value.is_empty())
        };
        Self::load_with(explicit_file, home, auth_token_env, &variable)
    }

    fn load_with(
        explicit_file: Option<&Path>,
        home: &Path,
        auth_token_env: Option<&str>,
        variable: Variables<'_>,
    ) -> Result<Self> {
        let in_home = home.join("tenuto.toml");
        let named = explicit_file.map(Path::to_owned).or_else(|| variable("TENUTO_CONFIG").map(PathBuf::from));
        // A link that leads nowhere is a fault to report, not an absent file.
        let path = named.or_else(|| in_home.symlink_metadata().is_ok().then(|| in_home.clone()));
        let document = path.as_deref().map(|path| Document::read(path, &FILE)).transpose()?.unwrap_or_default();

        let endpoint = match default_provider(&document, variable)? {
            Some(endpoint) => endpoint,
            None => from_environment(auth_token_env, variable)
                .unwrap_or_else(|| Err(not_configured(&path.unwrap_or(in_home)))),
        };
        let model = document.root["model"].as_str().map(String::from).or_else(|| variable("TENUTO_MODEL"));
        if document.texts("hosts").any(|host| host.contains(['/', ':', '*', ' '])) {
            let complaint = "`hosts` takes bare names, such as \"agents.example.com\": no scheme, port or wildcard.";
            return Err(document.refuse(&["hosts"], complaint));
        }
        Ok(Self {
            default_endpoint: endpoint.map(|endpoint| endpoint.with_default_model(model.as_deref())),
            tokens: tokens::read(&document, variable)?,
            workspaces: Workspaces::read(&document)?,
            policy: Policy::read(&document)?,
            read_only: document.root["read_only"] == true,
            hosts: document.texts("hosts").map(String::from).collect(),
        })
    }

    pub(crate) fn tokens(&self) -> Result<&[Token]> {
        self.tokens.as_deref().map_err(Error::clone)
    }

    /// The endpoint for sessions that bring no provider of their own.
    pub fn default_endpoint(&self) -> Result<Endpoint> {
        self.default_endpoint.clone()
    }
}

/// Checks every provider in the file, and returns the default one. The inner error is a variable that is not set.
fn default_provider(document: &Document, variable: Variables<'_>) -> Result<Option<Result<Endpoint>>> {
    let names: Vec<&str> = document.tables("providers").map(|(name, _)| name).collect();
    let chosen = match (document.root["provider"].as_str(), names.as_slice()) {
        (None, []) => return Ok(None),
        (None, [only]) => *only,
        (Some(name), _) if names.contains(&name) => name,
        (Some(_), []) => {
            return Err(document.refuse(&["provider"], "`provider` must name a [providers.NAME] table. Add one."));
        }
        (Some(_), _) => {
            let complaint = format!("`provider` must name one of the providers: {}.", names.join(", "));
            return Err(document.refuse(&["provider"], complaint));
        }
        (None, [first, ..]) => {
            let complaint = format!("There are several providers. Choose one at the top: provider = \"{first}\".");
            return Err(document.refuse(&["providers"], complaint));
        }
    };
    let mut default = None;
    for name in names {
        let endpoint = provider::endpoint(document, name, variable)?;
        if name == chosen {
            default = Some(endpoint);
        }
    }
    Ok(default)
}

/// Each URL has its own credential, and never gets the other's.
fn from_environment(auth_token_env: Option<&str>, variable: Variables<'_>) -> Option<Result<Endpoint>> {
    let sources = [("OPENAI_BASE_URL", Some("OPENAI_API_KEY")), ("COPILOT_API_URL", auth_token_env)];
    sources.into_iter().find_map(|(url_variable, key_variable)| {
        let provider = ProviderConfig {
            base_url: Some(variable(url_variable)?),
            api_key: key_variable.and_then(variable).map(Into::into),
            ..ProviderConfig::default()
        };
        Some(Endpoint::from_provider(&provider).map_err(|error| {
            let message = error.message.replace("The provider's `baseUrl`", url_variable);
            let message = message.replace("The provider's `apiKey`", key_variable.unwrap_or_default());
            Error::new(ErrorCode::InvalidConfig, message)
        }))
    })
}

fn not_configured(file: &Path) -> Error {
    let message = format!(
        "No model endpoint is configured. Pass `provider` when you create the session, or add a [providers.NAME] \
         table with a base_url to {}, or set OPENAI_BASE_URL (with OPENAI_API_KEY and TENUTO_MODEL as needed).",
        file.display()
    );
    Error::new(ErrorCode::ModelNotConfigured, message)
}
