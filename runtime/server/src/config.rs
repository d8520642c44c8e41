//! The operator's settings: `tenuto.toml`, and the environment.

mod document;
mod endpoints;
mod key_command;
mod origins;
mod policy;
mod provider;
#[cfg_attr(unix, path = "config/shell_unix.rs")]
#[cfg_attr(windows, path = "config/shell_windows.rs")]
mod shell;
mod spending;
mod store;
mod tenants;
#[cfg(test)]
mod tests;
mod tokens;
mod workspaces;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tenuto_model::Endpoint;
use tenuto_protocol::{Budget, Error, Prices, Result};

use document::{Document, Shape};
use endpoints::Endpoints;
use policy::Policy;
pub use store::StoreConfig;
pub(crate) use tenants::{Right, Tenant};
pub(crate) use tokens::Token;
use workspaces::Workspaces;

/// What a command line says of where the settings are.
#[derive(Clone, Default)]
pub struct Sources {
    pub file: Option<PathBuf>,
    /// A store's URL, in place of any other.
    pub store: Option<String>,
}

/// As one tenant sees it, which at first is the operator.
#[derive(Clone, Debug)]
pub struct Config {
    pub(crate) tenant: Tenant,
    tenants: Arc<[Tenant]>,
    pub store: StoreConfig,
    file: Option<PathBuf>,
    endpoints: Endpoints,
    secret_variables: Vec<String>,
    /// A fault of the environment, unlike one of the file, fails only what listens.
    tokens: Result<Arc<[Token]>>,
    pub(crate) workspaces: Workspaces,
    pub(crate) policy: Policy,
    pub(crate) prices: Arc<Prices>,
    pub read_only: bool,
    /// The names by which HTTP clients may reach this machine, besides its own address.
    pub hosts: Vec<String>,
    /// The sites whose pages may call the HTTP routes.
    pub origins: Vec<String>,
    /// As an absolute path. A sandbox hides it.
    pub tls_key: Option<PathBuf>,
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
    ("tenants", Shape::Named(&tenants::SHAPE)),
    ("store", store::SHAPE),
    ("permissions", policy::PERMISSIONS),
    ("sandbox", policy::SANDBOX),
    ("budget", spending::BUDGET),
    ("prices", Shape::Named(&spending::PRICE)),
    ("read_only", Shape::Flag),
    ("hosts", Shape::Texts),
    ("origins", Shape::Texts),
]);

const WELL_KNOWN_SECRETS: [&str; 7] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "AZURE_OPENAI_API_KEY",
    "COPILOT_CONNECTION_TOKEN",
    "COPILOT_SDK_AUTH_TOKEN",
    "OPENAI_API_KEY",
    "TENUTO_TOKEN",
];

impl Config {
    /// Reads the file that is given, else the file that `TENUTO_CONFIG` names, else `tenuto.toml` in `home` if it is there.
    ///
    /// `auth_token_env` names the variable that holds the token for `COPILOT_API_URL`.
    pub fn load(sources: &Sources, home: &Path, auth_token_env: Option<&str>) -> Result<Self> {
        Self::load_with(sources, home, auth_token_env, &crate::environment::variable)
    }

    fn load_with(
        sources: &Sources,
        home: &Path,
        auth_token_env: Option<&str>,
        variable: Variables<'_>,
    ) -> Result<Self> {
        let in_home = home.join("tenuto.toml");
        let named = sources.file.clone().or_else(|| variable("TENUTO_CONFIG").map(PathBuf::from));
        // A link that leads nowhere is a fault to report, not an absent file.
        let path = named.or_else(|| in_home.symlink_metadata().is_ok().then(|| in_home.clone()));
        let document = path.as_deref().map(|path| Document::read(path, &FILE)).transpose()?.unwrap_or_default();

        let endpoints = Endpoints::read(&document, path.as_deref().unwrap_or(&in_home), auth_token_env, variable)?;
        if document.texts("hosts").any(|host| host.contains(['/', ':', '*', ' '])) {
            let complaint = "`hosts` takes bare names, such as \"agents.example.com\": no scheme, port or wildcard.";
            return Err(document.refuse(&["hosts"], complaint));
        }
        let store = StoreConfig::read(&document, sources.store.as_deref(), home, variable)?;
        let mut secret_variables = secret_variables(&document, auth_token_env, variable);
        secret_variables.extend(store.location.is_postgres().then(|| store::PASSWORD_VARIABLE.into()));
        let tenants = tenants::read(&document)?;
        Ok(Self {
            tenant: tenants[0].clone(),
            prices: spending::read_prices(&document)?,
            tenants: tenants.into(),
            store,
            file: path.map(|path| std::path::absolute(&path).unwrap_or(path)),
            endpoints,
            secret_variables,
            tokens: tokens::read(&document, variable)?.map(Arc::from),
            workspaces: Workspaces::read(&document)?,
            policy: Policy::read(&document)?,
            read_only: document.root["read_only"] == true,
            hosts: document.texts("hosts").map(String::from).collect(),
            origins: origins::read(&document)?,
            tls_key: None,
        })
    }

    pub(crate) fn of_each_tenant(&self) -> impl Iterator<Item = Self> {
        self.tenants.iter().map(|tenant| Self {
            workspaces: self.workspaces.of(tenant),
            policy: self.policy.of(tenant),
            tenant: tenant.clone(),
            ..self.clone()
        })
    }

    /// The default and the ceiling for each run of the tenant.
    pub(crate) fn budget(&self) -> Option<Budget> {
        self.tenant.budget
    }

    pub fn allow_all(&mut self) {
        self.policy.rules.allow.get_or_insert_default().push("*".into());
    }

    pub(crate) fn tokens(&self) -> Result<&[Token]> {
        self.tokens.as_deref().map_err(Error::clone)
    }

    /// The endpoint for sessions that bring no provider of their own.
    pub fn default_endpoint(&self) -> Result<Endpoint> {
        self.endpoints.default.clone()
    }

    /// The endpoint for a model named `NAME/model`, if `NAME` is a provider in the file. It sends `model`.
    pub fn route(&self, model: &str) -> Option<Result<Endpoint>> {
        self.endpoints.route(model)
    }

    /// Where a session without a provider of its own is sent with this model, and what it stores of that.
    pub fn endpoint_for(&self, model: Option<&str>) -> Result<(Endpoint, tenuto_protocol::EndpointRef)> {
        self.endpoints.for_model(model)
    }

    pub(crate) fn has_several_providers(&self) -> bool {
        self.endpoints.are_several()
    }

    /// The environment variables that hold the runtime's credentials and tokens, whether or not they are set.
    pub fn secret_variables(&self) -> Vec<String> {
        self.secret_variables.clone()
    }

    /// The further folders of a sandbox that names none of its own.
    pub fn usual_writable(&self) -> &[String] {
        self.policy.usual_writable()
    }

    /// The file that was read, as an absolute path.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }
}

fn secret_variables(document: &Document, auth_token_env: Option<&str>, variable: Variables<'_>) -> Vec<String> {
    let mut names = std::collections::BTreeSet::from(WELL_KNOWN_SECRETS);
    names.extend(auth_token_env.into_iter().chain([store::VARIABLE]));
    names.extend(crate::telemetry::secret_variables(variable));
    names.extend(document.tables("providers").flat_map(|(_, table)| provider::secret_variables(table)));
    names.extend(document.tables("tokens").filter_map(|(_, table)| table["token_env"].as_str()));
    // A URL may hold a password, or a key in its query.
    let holds_secret = |name: &&str| variable(name).is_some_and(|url| url.contains(['@', '?']));
    names.extend(endpoints::URL_VARIABLES.into_iter().filter(holds_secret));
    names.into_iter().map(String::from).collect()
}
