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

/// The body of a response.
pub(crate) struct Incoming {
    response: Response,
    /// What was read to learn the body's format.
    start: Vec<u8>,
}

impl Incoming {
    pub fn new(response: Response) -> Self {
        Self { response, start: Vec::new() }
    }

    /// Some endpoints stream or not whatever they were asked, and some mislabel what they send.
    pub async fn is_event_stream(&mut self, deadlines: Deadlines) -> Result<bool, Failure> {
        const OPENINGS: [&[u8]; 5] = [b"data:", b"event:", b"id:", b"retry:", b":"];
        const ENOUGH_BYTES: usize = 9;
        let kind = self.response.headers().get(CONTENT_TYPE).and_then(|kind| kind.to_str().ok());
        if kind.is_some_and(|kind| kind.contains("event-stream")) {
            return Ok(true);
        }
        let read = async {
            while self.start.len() < ENOUGH_BYTES {
                let Some(chunk) = next_chunk(&mut self.response, deadlines.silence).await? else { break };
                // Blank lines before the body are keep-alives.
                self.start.extend_from_slice(if self.start.is_empty() { chunk.trim_ascii_start() } else { &chunk });
            }
            Ok(())
        };
        timeout(deadlines.progress, read).await.map_err(|_| no_progress(deadlines.progress))??;
        let start = self.start.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.start);
        Ok(OPENINGS.iter().any(|opening| start.starts_with(opening)))
    }

    pub async fn read_whole(self, deadlines: Deadlines, limit: usize) -> Result<Vec<u8>, Failure> {
        let Self { mut response, start: mut body } = self;
        let read = async {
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

    /// Reads it as server-sent events.
    pub fn events(self, silence: Duration) -> BoxStream<'static, Result<Sse, Failure>> {
        let Self { mut response, start } = self;
        // The parser buffers an event of any size, so what it is fed between events is counted here.
        let buffered = Arc::new(AtomicUsize::new(0));
        let fed = buffered.clone();
        let chunks: BoxStream<'static, Result<Bytes, ReadFailure>> = Box::pin(try_stream! {
            if !start.is_empty() {
                yield Bytes::from(start);
            }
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
