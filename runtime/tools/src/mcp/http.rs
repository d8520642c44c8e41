//! Reaching a server over HTTP, and what can go wrong there.

use std::sync::Arc;
use std::time::Duration;

use reqwest::{Client, StatusCode, redirect};
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::transport::{DynamicTransportError, StreamableHttpClientTransport};
use url::{Host, Url};

use super::http_client::{Headers, HttpClient, HttpError};
use super::link::Reason;
use super::oauth::Challenge;
use crate::web::{self, root_cause};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);
/// Below the five seconds after which common servers close a connection, since a call that meets that is not retried.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);
/// To resume a broken stream, over seven seconds. Without a limit, a dead server's calls would wait for their timeout.
const RESUME_ATTEMPTS: usize = 3;
const REDIRECTS: usize = 5;
const DOCUMENT_BYTES: usize = 64 << 10;
const DOCUMENT_TIMEOUT: Duration = Duration::from_secs(5);

pub(super) fn transport(client: HttpClient, url: &Url, headers: Headers) -> StreamableHttpClientTransport<HttpClient> {
    let mut config = StreamableHttpClientTransportConfig::with_uri(url.as_str())
        .custom_headers(headers)
        .reinit_on_expired_session(true);
    let mut backoff = ExponentialBackoff::default();
    backoff.max_times = Some(RESUME_ATTEMPTS);
    config.retry_config = Arc::new(backoff);
    StreamableHttpClientTransport::with_client(client, config)
}

pub(super) async fn client(url: Url) -> Result<Client, String> {
    // Reading the system's authorities takes long enough to hold up other sessions.
    let client = tokio::task::spawn_blocking(move || build_client(&url)).await.map_err(|error| error.to_string())?;
    client.map_err(|error| format!("TLS could not be set up: {}", root_cause(&error)))
}

/// Gives `None` for a document that is missing, slow or large.
pub(super) async fn small_document(url: Url) -> Option<String> {
    let request = client(url.clone()).await.ok()?.get(url).timeout(DOCUMENT_TIMEOUT);
    let response = request.send().await.ok()?.error_for_status().ok()?;
    let (bytes, is_whole) = web::read_at_most(response, DOCUMENT_BYTES).await.ok()?;
    String::from_utf8(bytes).ok().filter(|_| is_whole)
}

/// Another origin would get the headers, though nobody configured it. Any other status would turn a post into a get.
fn follow_within_origin(attempt: redirect::Attempt) -> redirect::Action {
    let is_same_origin = attempt.previous().first().is_some_and(|first| first.origin() == attempt.url().origin());
    let keeps_request = matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
    if is_same_origin && keeps_request && attempt.previous().len() <= REDIRECTS {
        return attempt.follow();
    }
    let place = format!("{}{:.200}", attempt.url().origin().ascii_serialization(), attempt.url().path());
    attempt.error(format!("it redirects to {place}. If that is the server, give it as the `url`"))
}

fn build_client(url: &Url) -> reqwest::Result<Client> {
    web::install_tls();
    let is_loopback = match url.host() {
        Some(Host::Domain(name)) => name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback() || address.is_unspecified(),
        None => false,
    };
    let builder = Client::builder()
        .redirect(redirect::Policy::custom(follow_within_origin))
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
    pub reason: Reason,
}

impl Trouble {
    pub fn new(cause: String, may_have_run: bool, is_fatal: bool) -> Self {
        Self { cause, may_have_run, is_fatal, reason: Reason::Other }
    }

    fn challenged(header: &str, wants_more_scope: bool) -> Self {
        let cause = "it wants other credentials (HTTP 401 or 403); give them in `headers`".into();
        let reason = Reason::Challenged(Challenge { header: header.into(), wants_more_scope });
        Self { reason, ..Self::new(cause, false, false) }
    }
}

impl From<&DynamicTransportError> for Trouble {
    fn from(DynamicTransportError { error, .. }: &DynamicTransportError) -> Self {
        error.downcast_ref::<HttpError>().map_or_else(|| Self::new(error.to_string(), true, true), Self::from)
    }
}

impl From<&HttpError> for Trouble {
    fn from(error: &HttpError) -> Self {
        let mut trouble = match error {
            HttpError::Client(error) => Self::new(root_cause(error), !error.is_connect() && !error.is_redirect(), true),
            HttpError::AuthRequired(it) => Self::challenged(&it.www_authenticate_header, false),
            HttpError::InsufficientScope(it) => Self::challenged(&it.www_authenticate_header, true),
            HttpError::HttpStatus(_) | HttpError::ResponseBodyTooLarge { .. } => {
                Self::new(error.to_string(), true, false)
            }
            _ => Self::new(error.to_string(), true, true),
        };
        match status_of(error) {
            Some(401) => return Self::challenged("", false),
            Some(400 | 404 | 405) => trouble.reason = Reason::OtherTransport,
            _ => {}
        }
        trouble
    }
}

/// The status of a response that rmcp has no error of its own for.
fn status_of(error: &HttpError) -> Option<u16> {
    match error {
        HttpError::Client(error) => error.status().map(|status| status.as_u16()),
        HttpError::ServerDoesNotSupportSse => Some(405),
        HttpError::UnexpectedServerResponse(text) => text.strip_prefix("HTTP ")?.get(..3)?.parse().ok(),
        _ => None,
    }
}
