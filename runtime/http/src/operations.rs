//! The routes for orchestrators, load balancers and monitoring.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use tenuto_protocol::{Error, ErrorCode, Success, json};

use crate::gate::Gate;
use crate::reply;

pub const HEALTH: &str = "/health";
pub const READY: &str = "/ready";
pub const METRICS: &str = "/metrics";

pub fn routes() -> Router<Arc<Gate>> {
    Router::new().route(HEALTH, get(health)).route(READY, get(ready)).route(METRICS, get(metrics))
}

async fn health(gate: State<Arc<Gate>>) -> Response {
    gate.node.check_open().map_or_else(reply::refusal, |()| success())
}

async fn ready(gate: State<Arc<Gate>>) -> Response {
    match gate.node.check_ready().await {
        Ok(()) => success(),
        Err(ending) if ending.code == ErrorCode::ShuttingDown => reply::refusal(ending),
        // The store's own words say where it is, and this caller has shown no token.
        Err(fault) => {
            tracing::warn!("not ready: {fault}");
            let refusal = Error::new(fault.code, "The store cannot be read. The runtime's log has the cause.");
            (StatusCode::SERVICE_UNAVAILABLE, reply::refusal(refusal)).into_response()
        }
    }
}

async fn metrics(gate: State<Arc<Gate>>, headers: HeaderMap) -> Response {
    match async { gate.admit(&headers)?.metrics().await }.await {
        Ok(text) => ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], text).into_response(),
        Err(refusal) => reply::refusal(refusal),
    }
}

fn success() -> Response {
    reply::json(json::encode(&Success::YES))
}
