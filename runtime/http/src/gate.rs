//! What every request must pass: it names this machine, comes from no page of a site that is not listed, and has a token.

use std::net::IpAddr;
use std::sync::Arc;

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::header::{self, AUTHORIZATION, HOST, ORIGIN};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use axum::middleware::Next;
use axum::response::Response;
use tenuto_protocol::{Error, ErrorCode, Result, Secret};
use tenuto_server::{Keys, Node, Visitor};

use crate::operations::{HEALTH, METRICS, READY};
use crate::{cors, reply};

const ON_EVERY_REPLY: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (header::CACHE_CONTROL, "no-store"),
];

pub struct Gate {
    pub node: Arc<Node>,
    pub keys: Keys,
    pub hosts: Vec<String>,
    pub origins: Vec<String>,
}

/// The address of this machine that the client connected to.
#[derive(Clone, Copy)]
pub struct Reached(pub IpAddr);

pub async fn guard(gate: State<Arc<Gate>>, reached: Extension<Reached>, request: Request, next: Next) -> Response {
    let checked = if gate.is_probe(&request) { Ok(()) } else { gate.check_site(request.headers(), reached.0) };
    let listed_origin = gate.listed_origin(request.headers()).cloned();
    let preflight = listed_origin.as_ref().and_then(|_| cors::answer_preflight(&request));
    let mut response = match (checked, preflight) {
        (Err(refusal), _) => reply::refusal(refusal),
        (Ok(()), Some(answer)) => answer,
        (Ok(()), None) => next.run(request).await,
    };
    if let Some(origin) = listed_origin {
        cors::allow(origin, response.headers_mut());
    }
    response.headers_mut().extend(ON_EVERY_REPLY.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}

impl Gate {
    pub fn admit(&self, headers: &HeaderMap) -> Result<Visitor> {
        let bearer = text(headers, AUTHORIZATION).and_then(|value| value.split_once(' '));
        let token = bearer.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer") && self.keys.are_needed());
        let token = token.map(|(_, token)| Secret::from(token.trim().to_owned()));
        if token.is_none() && self.keys.are_needed() {
            let message = "This route needs a token. Send the header `Authorization: Bearer TOKEN`.";
            return Err(Error::new(ErrorCode::AuthenticationRequired, message));
        }
        Visitor::admit(&self.node, &self.keys, token.as_ref())
    }

    /// Probes and scrapers send any Host, or none. A page that poses as one learns only that the server is up, since
    /// it has no token.
    fn is_probe(&self, request: &Request) -> bool {
        let path = request.uri().path();
        let is_harmless = path == HEALTH || path == READY || (path == METRICS && self.keys.are_needed());
        is_harmless && !request.headers().contains_key(ORIGIN)
    }

    /// Any page in a browser can send requests to a loopback address, and can give that address a name of its own.
    fn check_site(&self, headers: &HeaderMap, Reached(reached): Reached) -> Result<()> {
        let host = text(headers, HOST).and_then(|host| host.parse::<Authority>().ok());
        let is_ours = |name: &str| match name.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(address) if address.is_loopback() || address == reached.to_canonical() => true,
            _ => name.eq_ignore_ascii_case("localhost") || self.is_listed(name),
        };
        let Some(host) = host.filter(|host| is_ours(host.host())) else {
            let message = "The Host header does not name this server. Use its address, or add the name to `hosts` \
                           in tenuto.toml.";
            return Err(Error::new(ErrorCode::ForeignHost, message));
        };
        // A proxy that adds TLS may also put the server's own address into Host.
        let is_own_page = |origin: &str| match origin.split_once("://") {
            Some(("https", name)) if self.is_listed(name) => true,
            parts => parts.is_some_and(|(_, site)| host == site),
        };
        let is_allowed = text(headers, ORIGIN).is_some_and(is_own_page) || self.listed_origin(headers).is_some();
        if headers.contains_key(ORIGIN) && !is_allowed {
            let message = "A page of another site sent this request. Call Tenuto from your backend, or add the site to \
                           `origins` in tenuto.toml.";
            return Err(Error::new(ErrorCode::ForeignOrigin, message));
        }
        Ok(())
    }

    fn listed_origin<'a>(&self, headers: &'a HeaderMap) -> Option<&'a HeaderValue> {
        headers.get(ORIGIN).filter(|origin| self.origins.iter().any(|listed| listed == *origin))
    }

    fn is_listed(&self, name: &str) -> bool {
        self.hosts.iter().any(|host| host.eq_ignore_ascii_case(name))
    }
}

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}
