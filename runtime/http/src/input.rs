//! Gathering a method's params from a request's path, query, headers and body.

use axum::body::{Body, Bytes};
use axum::extract::{RawPathParams, Request};
use axum::http::header::CONTENT_TYPE;
use axum::http::{HeaderMap, Method as Verb};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Body as _;
use schemars::Schema;
use serde_json::{Map, Value};
use tenuto_protocol::{Error, ErrorCode, Result, json, limits};

use crate::routes::Route;

/// One param of a method, as HTTP carries it.
pub struct Field {
    pub param: String,
    /// Its name in its place.
    pub name: String,
    pub place: Place,
    pub is_required: bool,
    is_text: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Path,
    Query,
    Header,
    Body,
}

const HEADERS: [(&str, &str); 2] = [("idempotencyKey", "Idempotency-Key"), ("lastEventId", "Last-Event-ID")];
/// A proxy may add these without the caller knowing, so no fault in them fails a request.
const TRACE_HEADERS: [&str; 2] = ["traceparent", "tracestate"];
/// These params are for a client that is attached to the session.
const LEFT_OUT: [&str; 3] = ["displayPrompt", "requestHeaders", "source"];

pub fn fields(params: &Schema, verb: &Verb, path: &str) -> Vec<Field> {
    let params = params.as_value();
    let field = |(param, schema): (&String, &Value)| {
        let in_path = match param.as_str() {
            "sessionId" => "id",
            // The thread has that name in a path, so what the method calls `id` is the path's last part.
            "id" => path.rsplit('{').next().unwrap_or_default().trim_end_matches('}'),
            other => other,
        };
        let (place, name) = match HEADERS.iter().find(|(carried, _)| carried == param) {
            Some((_, header)) => (Place::Header, *header),
            None if TRACE_HEADERS.contains(&param.as_str()) => (Place::Header, param.as_str()),
            None if path.contains(&format!("{{{in_path}}}")) => (Place::Path, in_path),
            None => (if verb == Verb::POST { Place::Body } else { Place::Query }, param.as_str()),
        };
        let is_required = place == Place::Path
            || params["required"].as_array().is_some_and(|required| required.iter().any(|it| it == param));
        let is_text = schema["type"] == "string" || schema["type"][0] == "string";
        Field { param: param.clone(), name: name.into(), place, is_required, is_text }
    };
    let properties = params["properties"].as_object().into_iter().flatten();
    properties.filter(|(param, _)| !LEFT_OUT.contains(&param.as_str())).map(field).collect()
}

pub async fn gather(route: &Route, path: &RawPathParams, request: Request) -> Result<Map<String, Value>> {
    let (head, body) = request.into_parts();
    let mut params = read_body(&head.headers, body).await?;
    for name in params.keys() {
        find(route, Place::Body, name)?;
    }
    let mut put = |field: &Field, text: &str| {
        let value = serde_json::from_str(text).ok().filter(|it: &Value| !field.is_text && !it.is_null());
        match params.insert(field.param.clone(), value.unwrap_or_else(|| text.into())) {
            Some(_) => Err(Error::invalid_params(format!("`{}` is given twice. Give it once.", field.name))),
            None => Ok(()),
        }
    };
    for (name, text) in path {
        put(find(route, Place::Path, name)?, text)?;
    }
    for (name, text) in form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes()) {
        put(find(route, Place::Query, &name)?, &text)?;
    }
    for field in route.fields_in(Place::Header) {
        if TRACE_HEADERS.contains(&field.name.as_str()) {
            let values: Vec<_> = head.headers.get_all(&field.name).iter().flat_map(|value| value.to_str()).collect();
            put(field, &values.join(","))?;
            continue;
        }
        // A client whose variable was unset sends an empty key, which would make all its requests one.
        for value in head.headers.get_all(&field.name).iter().filter(|value| !value.is_empty()) {
            let not_ascii = |_| Error::invalid_params(format!("`{}` is not ASCII. Encode it.", field.name));
            put(field, value.to_str().map_err(not_ascii)?)?;
        }
    }
    Ok(params)
}

fn find<'a>(route: &'a Route, place: Place, name: &str) -> Result<&'a Field> {
    route.fields_in(place).find(|field| field.name == name).ok_or_else(|| {
        let known: Vec<_> = route.fields_in(place).map(|field| field.name.as_str()).collect();
        let known = if known.is_empty() { "nothing".into() } else { known.join(", ") };
        let place = if place == Place::Body { "body" } else { "query" };
        Error::invalid_params(format!("`{name:.40}` does not belong in this route's {place}, which takes: {known}."))
    })
}

pub async fn read_body(headers: &HeaderMap, body: Body) -> Result<Map<String, Value>> {
    let bytes = read_json_bytes(headers, body, limits::HTTP_BODY_BYTES).await?;
    if bytes.is_empty() {
        return Ok(Map::new());
    }
    match serde_json::from_slice(&json_text(&bytes)?).map_err(not_json)? {
        Value::Object(fields) => Ok(fields),
        _ => Err(Error::invalid_params("The body is not a JSON object. Send one.")),
    }
}

/// A body that is empty, or is said to be JSON.
pub async fn read_json_bytes(headers: &HeaderMap, body: Body, limit: usize) -> Result<Bytes> {
    let too_large = || {
        let message = format!("The body is over the limit of {limit} bytes. Send less at once.");
        Error::new(ErrorCode::BodyTooLarge, message)
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let reading = Limited::new(body, limit).collect();
    let bytes = match tokio::time::timeout(limits::HTTP_SENDING, reading).await {
        Ok(Ok(body)) => body.to_bytes(),
        Ok(Err(cause)) if cause.is::<LengthLimitError>() => return Err(too_large()),
        Ok(Err(cause)) => return Err(Error::new(ErrorCode::InvalidRequest, format!("The body broke off: {cause}."))),
        Err(_) => {
            let message = format!("The body did not arrive within {:?}. Send it again.", limits::HTTP_SENDING);
            return Err(Error::new(ErrorCode::RequestTimeout, message));
        }
    };
    let kind = headers.get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()?.split(';').next());
    if !bytes.is_empty() && !kind.is_some_and(|kind| kind.trim().eq_ignore_ascii_case("application/json")) {
        let message = "The body must be JSON. Send the header `Content-Type: application/json`.";
        return Err(Error::new(ErrorCode::UnsupportedMediaType, message));
    }
    Ok(bytes)
}

/// The body in a form that is safe to parse.
pub fn json_text(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).to_vec();
    if json::repair(&mut text) >= limits::JSON_DEPTH {
        let message = format!("The JSON is nested {} deep or more. Flatten it.", limits::JSON_DEPTH);
        return Err(Error::new(ErrorCode::TooDeep, message));
    }
    json::check_size("The body", &text)?;
    Ok(text)
}

pub fn not_json(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::ParseError, format!("The body is not JSON in UTF-8: {cause}."))
}
