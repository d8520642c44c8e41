//! Reading a response within deadlines and size limits.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use async_stream::try_stream;
use bytes::Bytes;
use futures_util::StreamExt;
use futures_util::stream::BoxStream;
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use sse_stream::{Sse, SseByteStream};
use tenuto_protocol::ErrorCode;
use tokio::time::timeout;

use super::{Deadlines, root_cause};
use crate::failure::Failure;

/// The most that a reply may hold, and the most that one event or one whole body may take.
pub(crate) const REPLY_BYTES: usize = 16 << 20;

/// Some endpoints stream or not, whatever they were asked, so the content type decides where it can.
pub(crate) fn is_event_stream(response: &Response, asked: bool) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok()).unwrap_or_default();
    kind.contains("event-stream") || (asked && !kind.contains("json") && !kind.contains("html"))
}

pub(crate) async fn read_whole(mut response: Response, deadlines: Deadlines, limit: usize) -> Result<Vec<u8>, Failure> {
    let read = async {
        let mut body = Vec::new();
        while let Some(chunk) = next_chunk(&mut response, deadlines.silence).await? {
            if body.len() + chunk.len() > limit {
                return Err(Failure::too_large(limit));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(body)
    };
    timeout(deadlines.progress, read).await.map_err(|_| no_progress(deadlines.progress))?
}

/// The server-sent events of a response.
pub(crate) fn events(mut response: Response, silence: Duration) -> BoxStream<'static, Result<Sse, Failure>> {
    // The parser buffers an event of any size, so what it is fed between events is counted here.
    let buffered = Arc::new(AtomicUsize::new(0));
    let fed = buffered.clone();
    let chunks: BoxStream<'static, Result<Bytes, ReadFailure>> = Box::pin(try_stream! {
        while let Some(chunk) = next_chunk(&mut response, silence).await.map_err(ReadFailure)? {
            if fed.fetch_add(chunk.len(), Relaxed) > REPLY_BYTES {
                Err(ReadFailure(Failure::too_large(REPLY_BYTES)))?;
            }
            yield chunk;
        }
    });
    Box::pin(SseByteStream::new(chunks).map(move |event| {
        buffered.store(0, Relaxed);
        event.map_err(unwrap_failure)
    }))
}

async fn next_chunk(response: &mut Response, silence: Duration) -> Result<Option<Bytes>, Failure> {
    let chunk = timeout(silence, response.chunk()).await.map_err(|_| silent(silence))?;
    chunk.map_err(|error| Failure::cut_short().quoting(root_cause(error)))
}

pub(super) fn silent(deadline: Duration) -> Failure {
    let cure = "Check the server, or raise the provider's timeouts.silenceMs.";
    Failure::new(ErrorCode::ModelTimeout, format!("sent nothing for {deadline:?}"), cure)
}

pub(crate) fn no_progress(deadline: Duration) -> Failure {
    let cure = "Check the server, or raise the provider's timeouts.progressMs.";
    Failure::new(ErrorCode::ModelTimeout, format!("made no progress on its reply for {deadline:?}"), cure)
}

/// Carries a [`Failure`] through the parser, which passes on only standard errors.
#[derive(Debug)]
struct ReadFailure(Failure);

impl std::fmt::Display for ReadFailure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the response could not be read")
    }
}

impl std::error::Error for ReadFailure {}

fn unwrap_failure(error: sse_stream::Error) -> Failure {
    match error {
        sse_stream::Error::Body(error) => {
            error.downcast::<ReadFailure>().map_or_else(|_| Failure::cut_short(), |it| it.0)
        }
        error => Failure::invalid("sent a malformed event stream").quoting(error),
    }
}
