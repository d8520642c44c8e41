//! What every provider that is reached over HTTP shares, whatever its wire format.

mod address;
mod authorising;
mod body;
mod client;
mod headers;
mod models;
mod retry;
mod secrets;

use std::convert::Infallible;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures_util::stream;
use parking_lot::Mutex;
use percent_encoding::percent_decode_str;
use reqwest::header::{AUTHORIZATION, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Body, Method, Request, Response};
use tenuto_protocol::{ErrorCode, ProviderConfig, Result, Timeouts};
use tokio::time::timeout;
use url::{Position, Url};

pub(crate) use authorising::CallHeaders;
pub(crate) use body::{Incoming, REPLY_BYTES, no_progress};
pub use client::shared_client;
pub use headers::check_headers;
pub(crate) use models::ListedChoice;
pub(crate) use retry::Attempt;
pub(crate) use secrets::Secrets;

use crate::endpoint::Kind;
use crate::failure::Failure;
use crate::{Credential, asked_wait, bad_option};

/// An HTTP endpoint and its credentials.
pub(crate) struct Remote {
    /// The base URL without user, password and query, and so fit to be shown.
    pub label: String,
    pub origin: String,
    pub deadlines: Deadlines,
    address: address::Address,
    client: client::LazyClient,
    headers: HeaderMap,
    fetched_key: Option<authorising::FetchedKey>,
    product: Option<String>,
    secrets: Secrets,
    max_retries: Option<u32>,
    /// Only a limit that was given holds for the waits that are left to the session.
    has_own_retry_wait: bool,
    pub kind: Kind,
    /// Absent until the endpoint has been asked.
    models: Mutex<Option<Vec<models::Listed>>>,
}

#[derive(Clone, Copy)]
pub(crate) struct Deadlines {
    pub silence: Duration,
    pub progress: Duration,
    error_body: Duration,
    retry_wait: Duration,
}

const ANTHROPIC_VERSION: &str = "2023-06-01";
const MOST_RETRIES: u32 = 20;
const LONGEST_DEADLINE_MS: u64 = 24 * 60 * 60 * 1000;
const ERROR_BODY_BYTES: usize = 64 * 1024;

impl Remote {
    pub fn new(config: &ProviderConfig, kind: Kind, source: Option<Credential>) -> Result<Self> {
        let mut address = address::Address::new(config, kind)?;
        let base = &mut address.base;
        let mut secrets = Secrets::default();
        let mut headers = HeaderMap::new();
        secrets.add_query(base);
        if let Some(basic) = take_basic_credentials(base, &mut secrets) {
            headers.extend(headers::sensitive(&format!("Basic {basic}")).map(|value| (AUTHORIZATION, value)));
        }
        let key_header = match kind {
            Kind::OpenAi => AUTHORIZATION,
            Kind::Azure => HeaderName::from_static("api-key"),
            Kind::Anthropic => {
                headers.insert("anthropic-version", HeaderValue::from_static(ANTHROPIC_VERSION));
                HeaderName::from_static("x-api-key")
            }
        };
        let fetched_key = source.map(|source| match source {
            Credential::ApiKey(source) => authorising::FetchedKey { header: key_header.clone(), source },
            Credential::BearerToken(source) => authorising::FetchedKey { header: AUTHORIZATION, source },
        });
        let mut credential = None;
        let keys = [("apiKey", &config.api_key, key_header), ("bearerToken", &config.bearer_token, AUTHORIZATION)];
        for (option, key, header) in keys {
            let Some(key) = key.as_ref().map(|key| key.expose().trim()).filter(|key| !key.is_empty()) else { continue };
            let value = headers::credential(&header, key)
                .ok_or_else(|| bad_option(option, "has a line break or another stray character. Copy it again."))?;
            credential = Some((header, value));
            secrets.add(key);
        }
        match &fetched_key {
            Some(fetched) => drop(headers.remove(&fetched.header)),
            None => headers.extend(credential),
        }
        if let Some(given) = &config.headers {
            headers.extend(headers::parse(given).map_err(|error| error.with("option", "headers"))?);
            secrets.add_headers(given);
        }
        if config.max_retries.is_some_and(|retries| retries > MOST_RETRIES) {
            return Err(bad_option("maxRetries", format!("must be at most {MOST_RETRIES}.")));
        }
        Ok(Self {
            origin: base.origin().ascii_serialization(),
            label: base[..Position::AfterPath].trim_end_matches('/').into(),
            deadlines: Deadlines::new(config.timeouts.unwrap_or_default())?,
            client: client::LazyClient::new(base, config.ca_file.as_deref())?,
            address,
            kind,
            headers,
            fetched_key,
            product: config.model_provider.clone(),
            secrets,
            max_retries: config.max_retries,
            has_own_retry_wait: config.timeouts.is_some_and(|timeouts| timeouts.retry_wait_ms.is_some()),
            models: Mutex::default(),
        })
    }

    pub fn url(&self, operation: &str, model: &str) -> Url {
        self.address.url(operation, model)
    }

    /// Posts the pieces of a JSON text, and waits for the head of a successful response.
    ///
    /// `is_watched` says that the reply's pieces are wanted as they come.
    pub async fn post(
        &self,
        url: Url,
        headers: &CallHeaders,
        json: Vec<Bytes>,
        is_watched: bool,
    ) -> Result<Response, Failure> {
        let request = |headers| {
            let mut request = request(Method::POST, url.clone(), headers);
            request.headers_mut().entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
            request.headers_mut().insert(CONTENT_LENGTH, json.iter().map(Bytes::len).sum::<usize>().into());
            let pieces: Vec<Result<Bytes, Infallible>> = json.iter().cloned().map(Ok).collect();
            *request.body_mut() = Some(Body::wrap_stream(stream::iter(pieces)));
            request
        };
        let Deadlines { silence, progress, .. } = self.deadlines;
        let send = |request| async move {
            // An endpoint that does not stream is rightly silent for as long as it works on its reply.
            let response = if is_watched && silence < progress {
                timeout(silence, self.send(request)).await.map_err(|_| body::silent(silence))??
            } else {
                timeout(progress, self.send(request)).await.map_err(|_| no_progress(progress))??
            };
            self.successful(response).await
        };
        self.authorised(headers, request, send).await
    }

    async fn send(&self, request: Request) -> Result<Response, Failure> {
        self.client.get().await?.execute(request).await.map_err(|error| {
            let cause = root_cause(error);
            let failure =
                |cure| Failure::new(ErrorCode::ModelUnreachable, "could not be reached", cure).quoting(&cause);
            if cause.contains("certificate") {
                return failure("If a private authority signed its certificate, name that in the provider's caFile.");
            }
            failure("Check the base URL, that the server is running, and any proxy variables.").transient()
        })
    }

    async fn successful(&self, response: Response) -> Result<Response, Failure> {
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let retry_after = asked_wait::in_headers(response.headers());
        let advice = retry::advice(response.headers());
        let patience = self.deadlines.error_body;
        let deadlines = Deadlines { silence: patience, progress: patience, ..self.deadlines };
        let body = Incoming::new(response).read_whole(deadlines, ERROR_BODY_BYTES).await;
        let mut failure = Failure::from_status(status.as_u16(), body.ok());
        failure.retry_after = retry_after.or(failure.retry_after);
        failure.transient = !failure.is_blocked && advice.unwrap_or(failure.transient);
        Err(failure)
    }

    fn subject(&self) -> String {
        format!("The model endpoint {}", self.label)
    }
}

impl Deadlines {
    fn new(timeouts: Timeouts) -> Result<Self> {
        let read = |option, given: Option<u64>, default| match given.unwrap_or(default) {
            ms @ 1..=LONGEST_DEADLINE_MS => Ok(Duration::from_millis(ms)),
            _ => Err(bad_option(option, format!("must be from 1 to {LONGEST_DEADLINE_MS} (a day)."))),
        };
        Ok(Self {
            silence: read("timeouts.silenceMs", timeouts.silence_ms, 300_000)?,
            progress: read("timeouts.progressMs", timeouts.progress_ms, 900_000)?,
            error_body: read("timeouts.errorBodyMs", timeouts.error_body_ms, 5_000)?,
            retry_wait: read("timeouts.retryWaitMs", timeouts.retry_wait_ms, 60_000)?,
        })
    }
}

fn request(method: Method, url: Url, headers: HeaderMap) -> Request {
    let mut request = Request::new(method, url);
    *request.headers_mut() = headers;
    request
}

/// Takes the user and password out of `url`, and returns them as the `Basic` scheme encodes them.
fn take_basic_credentials(url: &mut Url, secrets: &mut Secrets) -> Option<String> {
    let parts = [url.username(), url.password().unwrap_or_default()];
    let [user, password] = parts.map(|part| percent_decode_str(part).decode_utf8_lossy().into_owned());
    if user.is_empty() && password.is_empty() {
        return None;
    }
    url.set_username("").and(url.set_password(None)).ok()?;
    let basic = BASE64_STANDARD.encode(format!("{user}:{password}"));
    for secret in [&user, &password, &basic] {
        secrets.add(secret);
    }
    Some(basic)
}

/// Without the URL, which may hold a secret.
pub fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let mut cause: &dyn std::error::Error = &error;
    while let Some(deeper) = cause.source() {
        cause = deeper;
    }
    cause.to_string()
}
