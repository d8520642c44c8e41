//! Requests whose results are read as plain JSON. rmcp's own types refuse a whole result for one odd field in it.

use rmcp::model::{CancelledNotificationParam, ClientRequest, CustomRequest, RequestId};
use rmcp::service::PeerRequestOptions;
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::Value;

pub(super) fn named(method: &str, params: Value) -> ClientRequest {
    ClientRequest::CustomRequest(CustomRequest::new(method, Some(params)))
}

/// Dropping the future sends `notifications/cancelled`.
pub(super) async fn send(peer: &Peer<RoleClient>, request: ClientRequest) -> Result<Value, ServiceError> {
    let handle = peer.send_request_with_option(request, PeerRequestOptions::no_options()).await?;
    let mut open = OpenRequest { peer, id: Some(handle.id.clone()) };
    let result = handle.await_response().await;
    open.id = None;
    serde_json::to_value(result?).map_err(|_| ServiceError::UnexpectedResponse)
}

struct OpenRequest<'a> {
    peer: &'a Peer<RoleClient>,
    id: Option<RequestId>,
}

impl Drop for OpenRequest<'_> {
    fn drop(&mut self) {
        if let (Some(id), Ok(executor)) = (self.id.take(), tokio::runtime::Handle::try_current()) {
            let notice = CancelledNotificationParam::new(Some(id), Some("The caller no longer waits.".into()));
            let peer = self.peer.clone();
            executor.spawn(async move { peer.notify_cancelled(notice).await });
        }
    }
}
