use tenuto_protocol::{ProviderConfig, Result};
use url::Url;

use crate::bad_option;
use crate::endpoint::Kind;

/// Where an endpoint's operations are.
pub(super) struct Address {
    /// What precedes an operation's path.
    pub base: Url,
    /// Azure's dated API has the model's name in the path of a chat completion.
    deployments: bool,
}

const ANTHROPIC: &str = "https://api.anthropic.com";
const OPERATIONS: [&str; 3] = ["/chat/completions", "/responses", "/v1/messages"];
/// Versions of Azure's `v1` API, which has no deployments in its paths.
const UNDATED: [&str; 2] = ["v1", "preview"];

impl Address {
    pub fn new(config: &ProviderConfig, kind: Kind) -> Result<Self> {
        let (example, default) = match kind {
            Kind::OpenAi => ("http://localhost:11434/v1", None),
            Kind::Azure => ("https://NAME.openai.azure.com", None),
            Kind::Anthropic => (ANTHROPIC, Some(ANTHROPIC)),
        };
        let refuse = |complaint: &str| bad_option("baseUrl", format!("{complaint}. Give one like {example}."));
        let base = Url::parse(config.base_url.as_deref().or(default).ok_or_else(|| refuse("is missing"))?).ok();
        let base = base.filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut base = base.ok_or_else(|| refuse("is not an http:// or https:// URL"))?;
        let path = base.path().trim_end_matches('/').to_owned();
        if let Some(operation) = OPERATIONS.iter().find(|operation| path.ends_with(**operation)) {
            return Err(refuse(&format!("must stop before {operation}")));
        }
        let mut deployments = false;
        let root = path.strip_suffix("/v1").unwrap_or(&path);
        match kind {
            Kind::OpenAi => {}
            Kind::Anthropic => base.set_path(&format!("{root}/v1")),
            Kind::Azure if path.contains("/openai/deployments") => {
                return Err(refuse("must stop before /openai/deployments, since the model's name is the deployment"));
            }
            Kind::Azure if base.query_pairs().any(|(name, _)| name == "api-version") => {
                return Err(refuse("must leave the api-version to the option `azure`"));
            }
            Kind::Azure => {
                let version = config.azure.as_ref().and_then(|azure| azure.api_version.as_deref());
                let version = version.map(str::trim).filter(|version| !version.is_empty());
                deployments = version.is_some_and(|version| !UNDATED.contains(&version));
                let root = root.strip_suffix("/openai").unwrap_or(root);
                base.set_path(&format!("{root}/openai{}", if deployments { "" } else { "/v1" }));
                if let Some(version) = version {
                    base.query_pairs_mut().append_pair("api-version", version);
                }
            }
        }
        Ok(Self { base, deployments })
    }

    pub fn url(&self, operation: &str, model: &str) -> Url {
        let mut url = self.base.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty();
            if self.deployments && operation == "chat/completions" {
                path.extend(["deployments", model]);
            }
            path.extend(operation.split('/'));
        }
        url
    }
}
