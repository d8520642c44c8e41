//! What revision 2026-07-28 does in other ways, since its servers send nothing unasked.

use std::convert::Infallible;
use std::time::Duration;

use rmcp::model::{CallToolRequest, CallToolRequestParams, ClientRequest, InputResponses, SubscriptionFilter};
use rmcp::{Peer, RoleClient, ServiceError};
use serde_json::Value;
use tokio::time::sleep;

use super::handler::Handler;
use super::requests;

const ROUNDS: usize = 16;
/// Before a round that brings the server nothing new.
const ROUND_PAUSE: Duration = Duration::from_millis(250);
const LISTEN_PAUSE: Duration = Duration::from_secs(5);

/// Calls a tool. A server that needs a form filled in says so in its reply, and is called again with the answers.
pub(super) async fn call(
    peer: &Peer<RoleClient>,
    handler: &Handler,
    mut params: CallToolRequestParams,
) -> Result<Value, ServiceError> {
    for _ in 0..ROUNDS {
        let result = requests::send(peer, ClientRequest::CallToolRequest(CallToolRequest::new(params.clone()))).await?;
        match result["resultType"].as_str() {
            None | Some("complete") => return Ok(result),
            // An older server would take the next round for a new call, and run the tool twice.
            Some("input_required") if is_stateless(peer) => {}
            _ => return Err(ServiceError::UnexpectedResponse),
        }
        let mut answers = InputResponses::new();
        for (key, request) in result["inputRequests"].as_object().into_iter().flatten() {
            if request["method"] != "elicitation/create" {
                return Err(ServiceError::UnexpectedResponse);
            }
            answers.insert(key.clone(), handler.ask(&request["params"]).await.map_err(ServiceError::McpError)?);
        }
        params.request_state = result["requestState"].as_str().map(String::from);
        if answers.is_empty() {
            params.request_state.as_ref().ok_or(ServiceError::UnexpectedResponse)?;
            sleep(ROUND_PAUSE).await;
        }
        params.input_responses = Some(answers).filter(|answers| !answers.is_empty());
    }
    Err(ServiceError::InputRequiredRoundsExceeded { max_rounds: ROUNDS })
}

/// Keeps a subscription to changes of the tools, if the server tells of them only so.
pub(super) async fn listen(peer: &Peer<RoleClient>, handler: &Handler) -> Infallible {
    let announces = peer.peer_info().and_then(|info| info.capabilities.tools.as_ref()?.list_changed);
    if !is_stateless(peer) || announces != Some(true) {
        return std::future::pending().await;
    }
    loop {
        if let Ok(mut changes) = peer.listen(SubscriptionFilter::builder().tools_list_changed().build()).await {
            // The tools may have changed while nobody listened.
            handler.tools_changed.notify_one();
            while let Ok(Some(_)) = changes.next().await {
                handler.tools_changed.notify_one();
            }
        }
        sleep(LISTEN_PAUSE).await;
    }
}

fn is_stateless(peer: &Peer<RoleClient>) -> bool {
    peer.peer_info().is_some_and(|info| !info.protocol_version.has_initialize())
}
