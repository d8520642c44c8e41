//! The headers of one call, and the credential that is fetched for each of its requests.

use std::sync::Arc;

use parking_lot::Mutex;
use reqwest::header::{HeaderMap, HeaderName, USER_AGENT};
use reqwest::{Request, Response};
use tenuto_protocol::{ErrorCode, Result, Secret};

use super::{Remote, Secrets, headers};
use crate::failure::Failure;
use crate::{CallOptions, KeyFault, KeySource};

/// A source of keys, and the header that carries them.
pub(super) struct FetchedKey {
    pub header: HeaderName,
    pub source: Arc<dyn KeySource>,
}

pub(crate) struct CallHeaders {
    fixed: HeaderMap,
    /// Those of this call alone, which grow by each key that is fetched.
    secrets: Mutex<Secrets>,
}

impl Remote {
    pub fn headers(&self, options: CallOptions<'_>) -> Result<CallHeaders> {
        let mut fixed = self.headers.clone();
        fixed.entry(USER_AGENT).or_insert_with(|| headers::user_agent(self.product.as_deref(), options.client_name));
        let mut secrets = Secrets::default();
        if let Some(given) = options.headers {
            fixed.extend(headers::parse(given)?);
            secrets.add_headers(given);
        }
        Ok(CallHeaders { fixed, secrets: Mutex::new(secrets) })
    }

    /// All that the endpoint may have seen in this call, and must not be quoted on.
    pub(super) fn secrets_of(&self, headers: &CallHeaders) -> Secrets {
        self.secrets.with(&headers.secrets.lock())
    }

    /// Sends what `request` makes, with `send`. A fetched key that draws a 401 is replaced once.
    pub(super) async fn authorised<F: Future<Output = Result<Response, Failure>>>(
        &self,
        headers: &CallHeaders,
        request: impl Fn(HeaderMap) -> Request,
        send: impl Fn(Request) -> F,
    ) -> Result<Response, Failure> {
        // A header that was given by name outranks Tenuto's own.
        let Some(fetched) = self.fetched_key.as_ref().filter(|key| !headers.fixed.contains_key(&key.header)) else {
            return send(request(headers.fixed.clone())).await;
        };
        let (key, with_key) = fetched.add_to(headers, None).await?;
        match send(request(with_key)).await {
            Err(failure) if failure.status == Some(401) => {}
            outcome => return outcome,
        }
        let (_, with_new_key) = fetched.add_to(headers, Some(key)).await?;
        send(request(with_new_key)).await
    }
}

impl FetchedKey {
    async fn add_to(&self, headers: &CallHeaders, refused: Option<Secret>) -> Result<(Secret, HeaderMap), Failure> {
        let no_credential = |cause: &str| {
            let cure = "Mend what gives the provider its credential, and send the message again.";
            Failure::new(ErrorCode::ModelAuthentication, "got no credential", cure).quoting(cause)
        };
        let key = match self.source.key(refused).await {
            Ok(key) => key,
            Err(KeyFault::Gone) => return Err(Failure::provider_lost()),
            Err(KeyFault::Failed(cause)) => return Err(no_credential(&cause)),
        };
        let text = key.expose().trim();
        let Some(value) = headers::credential(&self.header, text) else {
            return Err(no_credential("what was given is empty, or has a line break or another stray character"));
        };
        headers.secrets.lock().add(text);
        let mut all = headers.fixed.clone();
        all.insert(self.header.clone(), value);
        Ok((key, all))
    }
}
