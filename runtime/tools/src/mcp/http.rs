//! The streamable HTTP transport.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use reqwest::{Client, redirect};
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport};
use url::{Host, Url};

use super::http_client::{Headers, HttpClient, HttpError};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Below the five seconds after which common servers close a connection, since a call that meets that is not retried.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);
/// To resume a broken stream, over seven seconds. Without a limit, a dead server's calls would wait for their timeout.
const RESUME_ATTEMPTS: usize = 3;

pub(super) async fn transport(url: Url, headers: Headers) -> Result<StreamableHttpClientTransport<HttpClient>, String> {
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .custom_headers(headers)
        .reinit_on_expired_session(true);
    let mut backoff = ExponentialBackoff::default();
    backoff.max_times = Some(RESUME_ATTEMPTS);
    config.retry_config = Arc::new(backoff);
    // Reading the system's authorities takes long enough to hold up other sessions.
    let client = tokio::task::spawn_blocking(move || client(&url)).await.map_err(|error| error.to_string())?;
    let client = client.map_err(|error| format!("TLS could not be set up: {}", root_cause(&error)))?;
    Ok(StreamableHttpClientTransport::with_client(HttpClient(client), config))
}

fn client(url: &Url) -> reqwest::Result<Client> {
    // This fails only if a provider is installed already, and any will do.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds in a fraction of the time")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let is_loopback = match url.host() {
        Some(Host::Domain(name)) => name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback() || address.is_unspecified(),
        None => false,
    };
    // A redirect would carry the headers to an endpoint that nobody configured.
    let builder = Client::builder()
        .redirect(redirect::Policy::none())
        .tcp_nodelay(true)
        .connect_timeout(CONNECT_TIMEOUT)
        .pool_idle_timeout(IDLE_TIMEOUT);
    let builder = if is_loopback { builder.no_proxy() } else { builder };
    if url.scheme() == "https" { builder.build() } else { builder.tls_certs_only([]).build() }
}

/// What a transport's error says of the request and of the connection.
pub(super) struct Trouble {
    pub cause: String,
    pub may_have_run: bool,
    pub is_fatal: bool,
}

impl From<&DynamicTransportError> for Trouble {
    fn from(DynamicTransportError { error, .. }: &DynamicTransportError) -> Self {
        let (cause, may_have_run, is_fatal) = match error.downcast_ref::<HttpError>() {
            Some(HttpError::Client(error)) => (root_cause(error), !error.is_connect(), true),
            Some(HttpError::AuthRequired(_) | HttpError::InsufficientScope(_)) => {
                ("it wants other credentials (HTTP 401 or 403); give them in `headers`".into(), false, false)
            }
            Some(HttpError::HttpStatus(_) | HttpError::ResponseBodyTooLarge { .. }) => (error.to_string(), true, false),
            _ => (error.to_string(), true, true),
        };
        Self { cause, may_have_run, is_fatal }
    }
}

/// The outer errors add only the URL, which may hold a credential.
fn root_cause(mut error: &dyn Error) -> String {
    while let Some(source) = error.source() {
        error = source;
    }
    error.to_string()
}
