//! The bearer tokens of servers that want OAuth. A token is sought only when a server has refused a request, so there
//! is no clock to get wrong: first in the stored logins, then with the client's own secret, and last from the host.

mod grants;
mod host;
mod login;
mod logins;

use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::transport::WWWAuthenticateParams;
use tenuto_protocol::{McpOauthChallenge, McpOauthClient, McpOauthReason, McpOauthRequired, McpServerConfig, Secret};
use tokio::sync::watch;
use url::Url;

pub use self::host::TokenHost;
pub use self::login::Login;
pub use self::logins::Logins;
use super::config::CLIENT_CREDENTIALS;
use super::http;
use super::secrets::Secrets;

/// Where a session's servers may get tokens.
#[derive(Clone, Default)]
pub struct TokenSources {
    pub host: Arc<TokenHost>,
    pub logins: Option<Logins>,
}

/// A server's refusal of a request, for want of a token or of a scope. The request did not run.
#[derive(Clone, Debug, Default)]
pub(super) struct Challenge {
    /// Its `WWW-Authenticate` header, which is empty if there was none.
    pub header: String,
    pub wants_more_scope: bool,
}

/// One server's token, through all its connections.
pub(super) struct Authorizer {
    server: String,
    url: Url,
    config: McpServerConfig,
    sources: TokenSources,
    secrets: Secrets,
    announce: watch::Sender<()>,
    token: Mutex<Option<Secret>>,
    /// Calls that are refused together wait for one new token.
    renewing: tokio::sync::Mutex<()>,
}

impl Authorizer {
    /// Gives `None` for a server that is a command, or whose config has a credential of its own.
    pub fn of(
        server: &str,
        config: &McpServerConfig,
        sources: TokenSources,
        secrets: Secrets,
        announce: watch::Sender<()>,
    ) -> Option<Arc<Self>> {
        let url = Url::parse(config.url.as_deref()?).ok()?;
        let has_header = config.headers.iter().flatten().any(|(name, _)| name.eq_ignore_ascii_case("authorization"));
        if has_header || url.password().is_some() {
            return None;
        }
        let (server, config) = (server.into(), config.clone());
        let (token, renewing) = Default::default();
        Some(Arc::new(Self { server, url, config, sources, secrets, announce, token, renewing }))
    }

    pub fn token(&self) -> Option<Secret> {
        self.token.lock().clone()
    }

    /// Takes the stored login's token, since a server may answer without one, and then offer less.
    pub async fn start_from_login(&self) {
        if self.token().is_none()
            && let Some(logins) = &self.sources.logins
            && let Some(token) = logins.token(&self.url).await
        {
            self.keep(token);
        }
    }

    /// Gets a token in place of the one that was `refused`. The error completes the sentence "The MCP server ...".
    pub async fn renew(&self, challenge: &Challenge, refused: Option<Secret>) -> Result<(), String> {
        let _alone = self.renewing.lock().await;
        if self.token() != refused {
            return Ok(());
        }
        let params = WWWAuthenticateParams::parse(&challenge.header, &self.url);
        let mut trouble = None;
        match self.without_a_person(challenge, params.scope.clone(), refused.clone()).await {
            Ok(Some(token)) => {
                self.keep(token);
                return Ok(());
            }
            Ok(None) => {}
            Err(cause) => trouble = Some(cause),
        }
        let reasons: &[McpOauthReason] = match refused {
            None => &[McpOauthReason::Initial],
            Some(_) if challenge.wants_more_scope => &[McpOauthReason::Upscope],
            Some(_) => &[McpOauthReason::Refresh, McpOauthReason::Reauth],
        };
        for reason in reasons {
            if self.sources.host.is_listening() {
                let request = self.request_for_host(*reason, &params).await;
                if let Some(token) = self.sources.host.ask(request, &self.announce).await {
                    self.keep(token);
                    return Ok(());
                }
            }
        }
        Err(self.explain(challenge, trouble))
    }

    /// The end of the sentence "The MCP server ...", for a challenge that no token has met.
    pub fn explain(&self, challenge: &Challenge, trouble: Option<String>) -> String {
        let need = if challenge.wants_more_scope { "a login with more rights" } else { "a login" };
        let trouble = trouble.map(|cause| format!(" ({cause})")).unwrap_or_default();
        let cure = match self.sources.logins {
            Some(_) => {
                "A person can run `tenuto mcp login` with its name or URL, or give a credential in its `headers`"
            }
            None => "The application must give it a token, or a credential in its `headers`",
        };
        format!("wants {need}{trouble}. {cure}")
    }

    async fn without_a_person(
        &self,
        challenge: &Challenge,
        scope: Option<String>,
        refused: Option<Secret>,
    ) -> Result<Option<Secret>, String> {
        if self.config.oauth_grant_type.as_deref() == Some(CLIENT_CREDENTIALS)
            && self.config.oauth_client_secret.is_some()
        {
            let (url, config, header) = (self.url.clone(), self.config.clone(), challenge.header.clone());
            return grants::off_thread(async move || grants::as_client(&url, &config, &header).await).await.map(Some);
        }
        let Some(logins) = &self.sources.logins else { return Ok(None) };
        let further_scope = if challenge.wants_more_scope { Some(scope.unwrap_or_default()) } else { None };
        logins.replace(&self.url, refused, challenge.header.clone(), further_scope).await
    }

    async fn request_for_host(&self, reason: McpOauthReason, params: &WWWAuthenticateParams) -> McpOauthRequired {
        // Every onlooker sees the event, and a query may hold a key.
        let mut server_url = self.url.clone();
        server_url.set_query(None);
        let metadata_url = params.resource_metadata_url.as_ref();
        let resource_metadata = match metadata_url.filter(|url| url.origin() == self.url.origin()) {
            Some(url) => http::small_document(url.clone()).await,
            None => None,
        };
        McpOauthRequired {
            request_id: uuid::Uuid::new_v4().to_string(),
            server_name: self.server.clone(),
            server_url: server_url.into(),
            reason,
            www_authenticate_params: Some(McpOauthChallenge {
                resource_metadata_url: metadata_url.map(Url::to_string),
                scope: params.scope.clone(),
                error: params.error.clone(),
            }),
            resource_metadata,
            static_client_config: self
                .config
                .oauth_client_id
                .clone()
                .map(|client_id| McpOauthClient { client_id, public_client: self.config.oauth_public_client }),
        }
    }

    fn keep(&self, token: Secret) {
        self.secrets.add(token.expose());
        *self.token.lock() = Some(token);
    }
}
