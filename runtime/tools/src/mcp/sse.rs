//! The transport of revision 2024-11-05: one stream of events from the server, which first names where to post.

use std::sync::Arc;

use futures_util::StreamExt;
use rmcp::RoleClient;
use rmcp::model::{ClientJsonRpcMessage, ServerJsonRpcMessage};
use rmcp::transport::Transport;
use rmcp::transport::common::client_side_sse::BoxedSseResponse;
use rmcp::transport::streamable_http_client::StreamableHttpClient;
use url::Url;

use super::http_client::{Headers, HttpClient, HttpError};

pub(super) struct SseTransport {
    client: HttpClient,
    headers: Headers,
    endpoint: Arc<str>,
    events: BoxedSseResponse,
}

impl SseTransport {
    pub async fn open(client: HttpClient, url: &Url, headers: Headers) -> Result<Self, HttpError> {
        let unexpected = |cause: &'static str| HttpError::UnexpectedServerResponse(cause.into());
        let mut events = client.get_stream(url.as_str().into(), None, None, None, headers.clone()).await?;
        let named = loop {
            let event = events.next().await.ok_or_else(|| unexpected("its stream named no endpoint"))??;
            if event.event.as_deref() == Some("endpoint") {
                break event.data.unwrap_or_default();
            }
        };
        // The headers may hold a credential, which is for this origin alone.
        let endpoint = url.join(named.trim()).ok().filter(|endpoint| endpoint.origin() == url.origin());
        let endpoint = endpoint.ok_or_else(|| unexpected("its stream named an endpoint at another origin"))?;
        Ok(Self { client, headers, endpoint: endpoint.as_str().into(), events })
    }
}

impl Transport<RoleClient> for SseTransport {
    type Error = HttpError;

    fn send(&mut self, message: ClientJsonRpcMessage) -> impl Future<Output = Result<(), HttpError>> + Send + 'static {
        let (client, endpoint, headers) = (self.client.clone(), self.endpoint.clone(), self.headers.clone());
        async move { client.post_without_reply(&endpoint, &message, headers).await }
    }

    async fn receive(&mut self) -> Option<ServerJsonRpcMessage> {
        loop {
            let event = self.events.next().await?.ok()?;
            let is_message = event.event.is_none_or(|kind| kind == "message");
            if is_message && let Some(Ok(message)) = event.data.as_deref().map(serde_json::from_str) {
                return Some(message);
            }
        }
    }

    async fn close(&mut self) -> Result<(), HttpError> {
        self.events = futures_util::stream::empty().boxed();
        Ok(())
    }
}
