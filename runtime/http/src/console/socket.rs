//! The API's event streams, carried by a WebSocket.
//!
//! A browser allows six HTTP connections to a server over all its tabs, and a stream would hold one for good. It
//! does not count WebSockets among them. The page's one message names a stream, and the replies are that stream's text.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CONNECTION, SEC_WEBSOCKET_ACCEPT, SEC_WEBSOCKET_KEY, UPGRADE};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::{SinkExt, StreamExt};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use serde_json::Value;
use tenuto_protocol::methods::{Method, Observe, Watch};
use tenuto_protocol::{Error, Result, limits};
use tenuto_server::metrics::{self, Front};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::{Message, Role, WebSocketConfig};

use crate::gate::Gate;
use crate::{reply, streams};

/// RFC 6455 has the server hash this together with the client's key.
const HANDSHAKE_SUFFIX: &str = "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";

type Socket = WebSocketStream<TokioIo<Upgraded>>;

/// A browser can add no header to a WebSocket's request, so the token comes in here.
#[derive(Deserialize)]
struct Wanted {
    token: Option<String>,
    /// Those of a thread's stream if they have a `sessionId`, and else the feed's.
    params: Value,
}

pub async fn serve(State(gate): State<Arc<Gate>>, request: Request) -> Response {
    let headers = request.headers();
    let is_upgrade = headers.get(UPGRADE).is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket"));
    let Some(key) = headers.get(SEC_WEBSOCKET_KEY).filter(|_| is_upgrade) else {
        return reply::refusal(Error::invalid_params(
            "This is a WebSocket. A proxy must pass on the header `Upgrade`.",
        ));
    };
    let digest = sha1_smol::Sha1::from([key.as_bytes(), HANDSHAKE_SUFFIX.as_bytes()].concat()).digest();
    let accept = [(SEC_WEBSOCKET_ACCEPT, BASE64_STANDARD.encode(digest.bytes()))];
    tokio::spawn(async move {
        if let Ok(connection) = hyper::upgrade::on(request).await {
            converse(&gate, connection).await;
        }
    });
    (StatusCode::SWITCHING_PROTOCOLS, [(CONNECTION, "upgrade"), (UPGRADE, "websocket")], accept).into_response()
}

async fn converse(gate: &Gate, connection: Upgraded) {
    let _counted = metrics::count_connection(Front::Http);
    let most = Some(limits::HTTP_HEAD_BYTES);
    let config = WebSocketConfig::default().read_buffer_size(4096).max_message_size(most).max_frame_size(most);
    let mut socket = Socket::from_raw_socket(TokioIo::new(connection), Role::Server, Some(config)).await;
    let Ok(Some(Ok(Message::Text(first)))) = tokio::time::timeout(limits::HTTP_SENDING, socket.next()).await else {
        return;
    };
    match open(gate, &first).await {
        Ok(stream) => pass_on(stream, &mut socket).await,
        Err(refusal) => drop(socket.send(streams::error_frame(refusal).into()).await),
    }
    let _ = socket.close(None).await;
}

async fn open(gate: &Gate, message: &str) -> Result<Response> {
    let Wanted { token, params } = serde_json::from_str(message)
        .map_err(|_| Error::invalid_params("The message does not name a stream. Reload the page."))?;
    let bearer = token.and_then(|token| HeaderValue::try_from(format!("Bearer {token}")).ok());
    let headers: HeaderMap = bearer.map(|bearer| (AUTHORIZATION, bearer)).into_iter().collect();
    let visitor = gate.admit(&headers)?;
    let (method, opened) = match params.get("sessionId") {
        Some(_) => (Observe::NAME, streams::log(visitor, params).await),
        None => (Watch::NAME, streams::feed(visitor, params).await),
    };
    metrics::count_request(method, &opened);
    opened
}

/// The page has nothing more to say, so anything from it but a ping or a pong ends the stream.
async fn pass_on(stream: Response, socket: &mut Socket) {
    let mut chunks = stream.into_body().into_data_stream();
    loop {
        tokio::select! {
            chunk = chunks.next() => {
                let Some(Ok(Ok(text))) = chunk.map(|chunk| chunk.map(TryInto::try_into)) else { return };
                if socket.send(Message::Text(text)).await.is_err() {
                    return;
                }
            }
            heard = socket.next() => {
                if !matches!(heard, Some(Ok(Message::Ping(_) | Message::Pong(_)))) {
                    return;
                }
            }
        }
    }
}
