//! Server-sent events. A stream that cannot start is an ordinary error; one that fails later ends with an `error` event.

use std::convert::Infallible;
use std::fmt::Write;
use std::time::Duration;

use async_stream::{stream, try_stream};
use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use futures_util::{Stream, StreamExt, stream};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tenuto_protocol::{Error, Result, SessionId, json};
use tenuto_server::Visitor;

use crate::reply::Refusal;

pub const LOG: &str = "Streams a thread's events. A stored one has its `seq` as its id.";
pub const FEED: &str = "Streams the feed of requests opened and settled and runs ended. An entry's id is its cursor.";

/// Proxies close a connection that stays silent.
const HEARTBEAT: Duration = Duration::from_secs(15);
const BETWEEN_CHANGES: Duration = Duration::from_millis(250);
const EVENTS_IN_A_WRITE: usize = 64;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct LogParams {
    session_id: SessionId,
    /// The `seq` of the last stored event that the reader has. From the start, if absent.
    after: Option<u64>,
    /// Takes the place of `after`.
    last_event_id: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FeedParams {
    /// Absent for the start of the feed, or `now` for its end.
    cursor: Option<String>,
    /// Takes the place of `cursor`.
    last_event_id: Option<String>,
    /// Also send an event named `changed` when any thread has changed, at most four times a second.
    changes: Option<bool>,
}

pub async fn log(visitor: Visitor, params: Value) -> Result<Response> {
    let LogParams { session_id, after, last_event_id } = parse(params)?;
    let mut observer = visitor.observe(session_id, last_event_id.or(after).or(Some(0))).await?;
    Ok(respond(try_stream! {
        loop {
            let event = observer.next().await?;
            yield frame(None, event.seq(), event.json.as_str());
        }
    }))
}

pub async fn feed(visitor: Visitor, params: Value) -> Result<Response> {
    let FeedParams { cursor, last_event_id, changes } = parse(params)?;
    let mut listener = changes.unwrap_or_default().then(|| visitor.listen());
    let mut page = visitor.open_feed(last_event_id.or(cursor)).await?;
    let entries = try_stream! {
        // An id with no data is no event. It gives a reader that started at `now` its place to come back to.
        if page.entries.is_empty() {
            yield format!("id: {}\n\n", page.cursor);
        }
        loop {
            for entry in &page.entries {
                yield frame(None, Some(&entry.cursor), json::encode(entry).get());
            }
            page = visitor.follow_feed(page.cursor).await?;
        }
    };
    let changes = stream! {
        while let Some(listener) = &mut listener && listener.changed().await {
            yield Ok(frame(Some("changed"), None::<u64>, "{}"));
            tokio::time::sleep(BETWEEN_CHANGES).await;
        }
    };
    Ok(respond(stream::select(entries, changes)))
}

fn parse<T: DeserializeOwned>(params: Value) -> Result<T> {
    serde_json::from_value(params)
        .map_err(|cause| Error::invalid_params(format!("The query or Last-Event-ID is not valid: {cause}.")))
}

/// `data` is compact JSON, and so one line.
fn frame(name: Option<&str>, id: Option<impl std::fmt::Display>, data: &str) -> String {
    let mut frame = String::with_capacity(data.len() + 32);
    let _ = name.map(|name| writeln!(frame, "event: {name}"));
    let _ = id.map(|id| writeln!(frame, "id: {id}"));
    frame + "data: " + data + "\n\n"
}

pub fn error_frame(error: Error) -> String {
    frame(Some("error"), None::<u64>, json::encode(&Refusal::from(error)).get())
}

fn respond(frames: impl Stream<Item = Result<String>> + Send + 'static) -> Response {
    send(stream::iter([Ok("retry: 1000\n\n".to_owned())]).chain(frames))
}

/// Writes frames as they come, with a comment in each long silence.
pub fn send(frames: impl Stream<Item = Result<String>> + Send + 'static) -> Response {
    let mut batches = Box::pin(frames).ready_chunks(EVENTS_IN_A_WRITE);
    let body = stream! {
        loop {
            let batch = tokio::time::timeout(HEARTBEAT, batches.next()).await;
            let Some(batch) = batch.unwrap_or_else(|_| Some(vec![Ok(":\n\n".into())])) else { return };
            let has_failed = batch.iter().any(Result::is_err);
            yield batch.into_iter().map(|frame| frame.unwrap_or_else(error_frame)).collect::<String>();
            if has_failed {
                return;
            }
        }
    };
    // nginx would otherwise hold events back until its buffer is full.
    let headers = [(CONTENT_TYPE.as_str(), "text/event-stream"), ("x-accel-buffering", "no")];
    (headers, Body::from_stream(body.map(Ok::<_, Infallible>))).into_response()
}
