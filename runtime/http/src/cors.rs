//! What lets the pages of the operator's `origins` call the routes. A token is never a cookie, so no credentials are
//! allowed.

use axum::extract::Request;
use axum::http::header::{self, ACCESS_CONTROL_REQUEST_HEADERS, ACCESS_CONTROL_REQUEST_METHOD};
use axum::http::{HeaderMap, HeaderValue, Method as Verb, StatusCode};
use axum::response::{IntoResponse, Response};

/// The reply to the question that a browser asks before a request, if this is one. It comes without a token.
pub fn answer_preflight(request: &Request) -> Option<Response> {
    if request.method() != Verb::OPTIONS || !request.headers().contains_key(ACCESS_CONTROL_REQUEST_METHOD) {
        return None;
    }
    let allowed =
        [(header::ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, DELETE"), (header::ACCESS_CONTROL_MAX_AGE, "600")];
    let asked = request.headers().get(ACCESS_CONTROL_REQUEST_HEADERS).cloned();
    let headers = asked.map(|names| [(header::ACCESS_CONTROL_ALLOW_HEADERS, names)]);
    Some((StatusCode::NO_CONTENT, allowed, headers, ()).into_response())
}

pub fn allow(origin: HeaderValue, reply: &mut HeaderMap) {
    reply.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
    reply.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("Retry-After"));
    reply.insert(header::VARY, HeaderValue::from_static("Origin"));
}
