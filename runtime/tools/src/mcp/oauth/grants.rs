//! The steps that every way to a token shares. rmcp does the protocol.

use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationMetadata, ClientCredentialsConfig, OAuthTokenResponse,
};
use tenuto_protocol::{McpServerConfig, Secret};
use url::Url;

use crate::mcp::http;
use crate::web;

/// Runs work that reads certificates or waits for a lock away from the sessions' thread. It runs to its end even if
/// nobody waits any more, so a refresh token that has been used up is always replaced on disk.
pub(super) async fn off_thread<T: Send + 'static>(
    work: impl AsyncFnOnce() -> Result<T, String> + Send + 'static,
) -> Result<T, String> {
    let executor = tokio::runtime::Handle::current();
    tokio::task::spawn_blocking(move || executor.block_on(work())).await.map_err(|cause| cause.to_string())?
}

/// Finds the authorization server of the MCP server at `url`. `challenge` is its `WWW-Authenticate` header, or empty.
/// It also says whether that server takes the URL of a document as a client's id.
pub(super) async fn discover(url: &Url, challenge: &str) -> Result<(AuthorizationManager, bool), AuthError> {
    web::install_tls();
    // A public server must not be able to point the runtime at an address inside the network.
    let is_inside = web::addresses_of(url).await.is_ok_and(|all| all.iter().all(|it| !web::is_public(it.ip())));
    let mut manager = if is_inside {
        AuthorizationManager::new_allowing_private_addresses(url.clone()).await?
    } else {
        AuthorizationManager::new(url.clone()).await?
    };
    let metadata = match manager.resolve_metadata_from_challenge(Some(challenge).filter(|it| !it.is_empty())).await {
        Ok(resolved) => resolved.metadata,
        Err(mismatch @ AuthError::AuthorizationServerMismatch { .. }) => own_metadata(url).await.ok_or(mismatch)?,
        Err(other) => return Err(other),
    };
    let takes_url_as_id = metadata.additional_fields.get("client_id_metadata_document_supported");
    let takes_url_as_id = takes_url_as_id.is_some_and(|it| *it == true);
    manager.set_metadata(metadata);
    Ok((manager, takes_url_as_id))
}

/// A server of revision 2025-03-26 describes its authorization server at its own root, whatever path the issuer has.
/// Such a document counts only if it keeps to the server's origin, so that it can pass for no other issuer's.
async fn own_metadata(url: &Url) -> Option<AuthorizationMetadata> {
    let document = http::small_document(url.join("/.well-known/oauth-authorization-server").ok()?).await?;
    let metadata: AuthorizationMetadata = serde_json::from_str(&document).ok()?;
    let places = [metadata.issuer.as_ref()?, &metadata.authorization_endpoint, &metadata.token_endpoint];
    let is_own = |place: &String| Url::parse(place).is_ok_and(|place| place.origin() == url.origin());
    if places.into_iter().chain(&metadata.registration_endpoint).all(is_own) { Some(metadata) } else { None }
}

/// Gets a token with the client's own id and secret.
pub(super) async fn as_client(url: &Url, config: &McpServerConfig, challenge: &str) -> Result<Secret, String> {
    let exchange = async {
        let (mut manager, _) = discover(url, challenge).await?;
        let client = ClientCredentialsConfig::ClientSecret {
            client_id: config.oauth_client_id.clone().unwrap_or_default(),
            client_secret: config.oauth_client_secret.as_ref().map(Secret::expose).unwrap_or_default().into(),
            scopes: match config.oauth_scopes.clone() {
                Some(scopes) => scopes,
                None => manager.select_initial_scopes(&[]).await,
            },
            resource: Some(url.to_string()),
        };
        manager.configure_client_credentials(&client)?;
        manager.exchange_client_credentials(&client).await
    };
    let response = exchange.await.map_err(|cause| cause.to_string())?;
    access_token(&response).ok_or_else(|| "the authorization server gave no token".into())
}

/// The response's own accessor belongs to a crate that nothing else here needs.
pub(super) fn access_token(response: &OAuthTokenResponse) -> Option<Secret> {
    Some(serde_json::to_value(response).ok()?["access_token"].as_str()?.to_owned().into())
}
