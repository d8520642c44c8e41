use std::collections::HashMap;
use std::sync::Arc;

use reqwest::StatusCode;
use reqwest::header::{HeaderName, HeaderValue, WWW_AUTHENTICATE};
use rmcp::model::{ClientJsonRpcMessage, JsonRpcMessage};
use rmcp::transport::common::client_side_sse::BoxedSseResponse;
use rmcp::transport::streamable_http_client::{
    AuthRequiredError, InsufficientScopeError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse,
    StreamableHttpResponseLimits,
};

use super::MESSAGE_BYTES;
use super::oauth::Authorizer;

/// Adds the server's token to every request, bounds every reply, and ties an error without an id to the request that
/// drew it, which would else wait in vain.
#[derive(Clone)]
pub(super) struct HttpClient {
    client: reqwest::Client,
    authorizer: Option<Arc<Authorizer>>,
}

pub(super) type HttpError = StreamableHttpError<reqwest::Error>;
pub(super) type Headers = HashMap<HeaderName, HeaderValue>;

impl HttpClient {
    pub fn new(client: reqwest::Client, authorizer: Option<Arc<Authorizer>>) -> Self {
        Self { client, authorizer }
    }

    /// For the older transport, on which the reply comes in the stream.
    pub async fn post_without_reply(
        &self,
        uri: &str,
        message: &ClientJsonRpcMessage,
        headers: Headers,
    ) -> Result<(), HttpError> {
        let mut request = self.client.post(uri).headers(headers.into_iter().collect()).json(message);
        if let Some(token) = self.token() {
            request = request.bearer_auth(token);
        }
        let response = request.send().await?;
        let challenge = response.headers().get(WWW_AUTHENTICATE).and_then(|it| it.to_str().ok()).map(String::from);
        match (response.status(), challenge) {
            (StatusCode::UNAUTHORIZED, Some(header)) => Err(HttpError::AuthRequired(AuthRequiredError::new(header))),
            (StatusCode::FORBIDDEN, Some(header)) => {
                Err(HttpError::InsufficientScope(InsufficientScopeError::new(header, None)))
            }
            (status, _) if status.is_success() => Ok(()),
            (status, _) => Err(HttpError::UnexpectedServerResponse(format!("HTTP {status}").into())),
        }
    }

    fn token(&self) -> Option<String> {
        Some(self.authorizer.as_ref()?.token()?.expose().into())
    }
}

impl StreamableHttpClient for HttpClient {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, HttpError> {
        let id = if let JsonRpcMessage::Request(request) = &message { Some(request.id.clone()) } else { None };
        let has_session = session.is_some();
        let mut limits = StreamableHttpResponseLimits::default();
        (limits.max_sse_event_size, limits.max_json_response_size) = (MESSAGE_BYTES, MESSAGE_BYTES);
        let mut reply =
            self.client.post_message_with_response_limits(uri, message, session, self.token(), headers, limits).await?;
        if let StreamableHttpPostResponse::Json(JsonRpcMessage::Error(refusal), _) = &mut reply
            && refusal.id.is_none()
        {
            // Servers built on the MCP project's examples report a forgotten session so, and not with a 404.
            if has_session && refusal.error.message.to_lowercase().contains("no valid session") {
                return Err(HttpError::SessionExpired);
            }
            refusal.id = id;
        }
        Ok(reply)
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), HttpError> {
        self.client.delete_session(uri, session, self.token(), headers).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<BoxedSseResponse, HttpError> {
        self.client
            .get_stream_with_max_sse_event_size(uri, session, last_event, self.token(), headers, MESSAGE_BYTES)
            .await
    }
}
