//! A person's login in a browser, which sends its answer to a port on loopback.

use std::net::Ipv4Addr;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use rmcp::transport::auth::{
    AuthError, AuthorizationCallback, AuthorizationManager, CredentialStore, InMemoryCredentialStore, OAuthClientConfig,
};
use tenuto_protocol::McpServerConfig;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use url::Url;

use super::grants;
use super::logins::{Logins, StoredLogin};
use crate::mcp::connection;

const REQUEST_BYTES: u64 = 64 << 10;
const REQUEST_PATIENCE: Duration = Duration::from_secs(10);
const PAGE: &str = "Tenuto has the answer. You can close this page, and go back to the terminal.";

/// A login that waits for its person. An error is a clause that says what went wrong.
pub struct Login {
    /// The page that the person has to open.
    pub page: Url,
    server: Url,
    logins: Logins,
    client: OAuthClientConfig,
    manager: AuthorizationManager,
    memory: InMemoryCredentialStore,
    listener: TcpListener,
}

impl Login {
    pub async fn begin(config: &McpServerConfig, logins: Logins) -> Result<Self, String> {
        let server = config.url.as_deref().and_then(|url| Url::parse(url).ok()).ok_or("it has no `url`")?;
        let challenge = connection::challenge_of(config).await?.unwrap_or_default();
        let port = config.oauth_callback_port.unwrap_or(0);
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
        let listener =
            listener.map_err(|cause| format!("the port {port} cannot take the browser's answer: {cause}"))?;
        // A client that was registered with a port is registered as other runtimes spell its address.
        let redirect_uri = match (port, listener.local_addr()) {
            (0, Ok(address)) => format!("http://{address}/callback"),
            _ => format!("http://localhost:{port}/callback"),
        };
        let earlier = logins.read(&server);
        let prepare = async {
            let (mut manager, takes_url_as_id) = grants::discover(&server, &challenge.header).await?;
            let memory = InMemoryCredentialStore::new();
            manager.set_credential_store(memory.clone());
            let mut scopes = match config.oauth_scopes.clone() {
                Some(scopes) => scopes,
                None => manager.select_initial_scopes(&[]).await,
            };
            if let Some(earlier) = earlier.filter(|earlier| !earlier.wanted_scopes.is_empty()) {
                scopes.extend(earlier.credentials.granted_scopes.into_iter().chain(earlier.wanted_scopes));
                scopes.sort();
                scopes.dedup();
            }
            let scopes: Vec<&str> = scopes.iter().map(String::as_str).collect();
            let document = config.oauth_client_metadata_url.as_ref().filter(|_| takes_url_as_id);
            let client = match config.oauth_client_id.as_ref().or(document) {
                Some(id) => {
                    let mut client = OAuthClientConfig::new(id, &redirect_uri);
                    client.client_secret = config.oauth_client_secret.as_ref().map(|secret| secret.expose().into());
                    client
                }
                None => manager.register_client("Tenuto", &redirect_uri, &scopes).await?,
            };
            manager.configure_client(client.clone())?;
            let page = Url::parse(&manager.get_authorization_url(&scopes).await?)?;
            Ok(Self { page, server: server.clone(), logins, client, manager, memory, listener })
        };
        let login = prepare.await.map_err(|cause| match cause {
            AuthError::RegistrationFailed(cause) => {
                format!("it did not register a client ({cause}). Register one with it, and give --client-id")
            }
            other => other.to_string(),
        })?;
        // The page is handed to a program that opens any kind of address.
        if !matches!(login.page.scheme(), "http" | "https") {
            return Err("its authorization server has no web address".into());
        }
        Ok(login)
    }

    /// Waits for the browser, and stores the tokens.
    pub async fn finish(self) -> Result<(), String> {
        let answer = self.answer().await?;
        if let Some(error) = parameter(&answer, "error") {
            let description = parameter(&answer, "error_description").unwrap_or_default();
            return Err(format!("the authorization server said {error:.100} {description:.300}").trim_end().into());
        }
        let exchange = async {
            let AuthorizationCallback { code, csrf_token, issuer, .. } =
                AuthorizationCallback::from_redirect_url(answer.as_str())?;
            self.manager.exchange_code_for_token_with_issuer(&code, &csrf_token, issuer.as_deref()).await?;
            self.memory.load().await?.ok_or(AuthError::AuthorizationRequired)
        };
        let login = StoredLogin {
            credentials: exchange.await.map_err(|cause| cause.to_string())?,
            client_secret: self.client.client_secret,
            redirect_uri: self.client.redirect_uri,
            wanted_scopes: Vec::new(),
        };
        grants::off_thread(async move || {
            self.logins.store(&self.server, &login).map_err(|cause| format!("the login cannot be stored: {cause}"))
        })
        .await
    }

    /// Any page can make a browser call the port, so only a request with this login's `state` counts.
    async fn answer(&self) -> Result<Url, String> {
        let state = parameter(&self.page, "state");
        // A browser also opens connections on which it sends nothing.
        let mut visits = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept() => {
                    let (visitor, _) = accepted.map_err(|cause| format!("the browser's answer cannot be read: {cause}"))?;
                    visits.push(tokio::time::timeout(REQUEST_PATIENCE, serve(visitor, state.as_deref())));
                }
                Some(visit) = visits.next() => {
                    if let Ok(Some(answer)) = visit {
                        return Ok(answer);
                    }
                }
            }
        }
    }
}

/// Answers one request, and gives its address if it has the `state`.
async fn serve(mut visitor: TcpStream, state: Option<&str>) -> Option<Url> {
    let mut lines = BufReader::new((&mut visitor).take(REQUEST_BYTES)).lines();
    let first = lines.next_line().await.ok()??;
    // To close a connection with unread headers would reset it, and the page would be lost.
    while !lines.next_line().await.ok()??.is_empty() {}
    let address = Url::parse("http://localhost").ok()?.join(first.split(' ').nth(1)?).ok()?;
    let is_answer = state.is_some() && parameter(&address, "state").as_deref() == state;
    let (status, text) = if is_answer { ("200 OK", PAGE) } else { ("404 Not Found", "") };
    let head = format!("Content-Type: text/plain\r\nContent-Length: {}\r\nConnection: close", text.len());
    let _ = visitor.write_all(format!("HTTP/1.1 {status}\r\n{head}\r\n\r\n{text}").as_bytes()).await;
    if is_answer { Some(address) } else { None }
}

fn parameter(address: &Url, name: &str) -> Option<String> {
    address.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}
