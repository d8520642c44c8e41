use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{AbortHandle, BoxFuture, abortable, ready};
use futures_util::stream::{FuturesUnordered, StreamExt};
use parking_lot::Mutex;
use serde_json::value::RawValue;
use tokio::io::{AsyncRead, BufReader};
use tokio::task::JoinSet;

use super::envelope::{Incoming, response};
use super::{Dialect, Handler, Peer, frame};
use crate::{Error, ErrorCode, json, limits};

/// How long requests may take to finish once the other end has stopped sending.
const LAST_REPLIES: Duration = Duration::from_secs(1);

/// Yields the response, unless the message was a notification.
type Work = BoxFuture<'static, Option<String>>;

struct Reader<'a, H> {
    peer: &'a Peer,
    handler: &'a H,
    tasks: JoinSet<()>,
    /// The requests in progress, by id, so that the other end can give one up.
    in_flight: Arc<Mutex<HashMap<Box<str>, AbortHandle>>>,
}

pub(super) async fn read(peer: &Peer, input: impl AsyncRead + Unpin, handler: &impl Handler) {
    let mut reader = Reader { peer, handler, tasks: JoinSet::new(), in_flight: Arc::default() };
    let mut input = BufReader::with_capacity(16 * 1024, input);
    let outbox = &peer.0.outbox;
    tokio::select! {
        biased;
        () = reader.read_frames(&mut input) => {}
        () = outbox.died() => {}
    }
    peer.fail_calls();
    handler.input_ended();
    let _ = tokio::time::timeout(LAST_REPLIES, reader.tasks.join_all()).await;
    outbox.close();
    // Closing a socket with unread input resets it, which can destroy the error that explains the closing.
    let _ = tokio::time::timeout(LAST_REPLIES, tokio::io::copy_buf(&mut input, &mut tokio::io::sink())).await;
}

impl<H: Handler> Reader<'_, H> {
    async fn read_frames(&mut self, input: &mut BufReader<impl AsyncRead + Unpin>) {
        let dialect = self.peer.dialect();
        loop {
            if self.handler.pushes_back() {
                // A stranger may pile up no more replies than it may send in one frame.
                self.peer.0.outbox.drained_to(limits::BACKLOG_STALLED.min(self.handler.frame_limit())).await;
            }
            let frame = match dialect {
                Dialect::V3 => frame::read(input, || self.handler.frame_limit()).await,
                Dialect::Acp => frame::read_line(input, self.handler.frame_limit()).await,
            };
            match frame {
                Ok(Some(body)) => self.take_frame(body),
                Ok(None) => return,
                Err(error) if dialect == Dialect::Acp => {
                    self.peer.0.outbox.push(&[&response(dialect, RawValue::NULL, Err(error))]);
                }
                Err(error) => {
                    tracing::warn!("closing a connection: {error}");
                    return self.peer.0.outbox.push(&[&response(dialect, RawValue::NULL, Err(error))]);
                }
            }
            while self.tasks.try_join_next().is_some() {}
            tokio::task::coop::consume_budget().await;
        }
    }

    fn take_frame(&mut self, mut body: Vec<u8>) {
        let dialect = self.peer.dialect();
        let is_too_deep = json::repair(&mut body) > limits::JSON_DEPTH;
        let unreadable = |error| Incoming::Invalid { id: RawValue::NULL, error };
        let work = match str::from_utf8(body.trim_ascii()) {
            Err(cause) => self.start(unreadable(dialect.not_json(cause))),
            Ok(text) if is_too_deep => {
                let message = format!("The JSON is nested more than {} deep. Flatten it.", limits::JSON_DEPTH);
                self.start(Incoming::parse(text, dialect).refuse(Error::new(ErrorCode::TooDeep, message)))
            }
            Ok(text) if text.starts_with('[') => match serde_json::from_str::<Vec<&RawValue>>(text) {
                Err(cause) => self.start(unreadable(dialect.not_json(cause))),
                Ok(batch) if batch.is_empty() => self.start(Incoming::invalid(None, "the batch is empty")),
                Ok(batch) if batch.len() > limits::REQUESTS_IN_FLIGHT => self.start(unreadable(too_many())),
                Ok(batch) => Some(self.start_batch(&batch)),
            },
            Ok(text) => self.start(Incoming::parse(text, dialect)),
        };
        let Some(work) = work else { return };
        let peer = self.peer.clone();
        let mut replied = work.map(move |reply| reply.into_iter().for_each(|reply| peer.0.outbox.push(&[&reply])));
        if (&mut replied).now_or_never().is_none() {
            self.tasks.spawn(replied);
        }
    }

    fn start_batch(&self, batch: &[&RawValue]) -> Work {
        let dialect = self.peer.dialect();
        let mut work: FuturesUnordered<_> =
            batch.iter().filter_map(|it| self.start(Incoming::parse(it.get(), dialect))).collect();
        Box::pin(async move {
            let (mut replies, mut bytes) = (Vec::new(), 0);
            while let Some(reply) = work.next().await {
                bytes += reply.as_ref().map_or(0, String::len);
                if bytes > limits::FRAME_BYTES {
                    let message = "The replies to this batch do not fit in one frame. Send smaller batches.";
                    return Some(response(
                        dialect,
                        RawValue::NULL,
                        Err(Error::new(ErrorCode::ResponseTooLarge, message)),
                    ));
                }
                replies.extend(reply);
            }
            (!replies.is_empty()).then(|| format!("[{}]", replies.join(",")))
        })
    }

    fn start(&self, message: Incoming<'_>) -> Option<Work> {
        let dialect = self.peer.dialect();
        let is_full = self.tasks.len().max(self.in_flight.lock().len()) >= limits::REQUESTS_IN_FLIGHT;
        let work = match message {
            Incoming::Response { id, reply } => {
                self.peer.resolve(id, reply);
                return None;
            }
            Incoming::Invalid { id, error } => return Some(ready(Some(response(dialect, id, Err(error)))).boxed()),
            Incoming::Notification { method, params } if method == dialect.cancellation().0 => {
                self.cancel(params);
                return None;
            }
            _ if is_full => return self.start(message.refuse(too_many())),
            Incoming::Notification { method, params } => {
                self.handler.notification(&method, params)?.map(|()| None).boxed()
            }
            Incoming::Request { id, method, params } => self.start_request(id.to_owned(), &method, params),
        };
        Some(polled_once(work))
    }

    fn start_request(&self, id: Box<RawValue>, method: &str, params: &str) -> Work {
        let dialect = self.peer.dialect();
        let (work, abort) = abortable(AssertUnwindSafe(self.handler.request(method, params)).catch_unwind());
        let in_flight = self.in_flight.clone();
        in_flight.lock().insert(id.get().into(), abort);
        Box::pin(async move {
            let reply = match work.await {
                Ok(Ok(reply)) => reply,
                Ok(Err(_)) => Err(Error::new(ErrorCode::Internal, "The request hit a bug. Report it, with the log.")),
                Err(_) => {
                    Err(Error::new(ErrorCode::Cancelled, "The caller stopped waiting. The work may still be done."))
                }
            };
            in_flight.lock().remove(id.get());
            Some(response(dialect, &id, reply))
        })
    }

    fn cancel(&self, params: &str) {
        let params: HashMap<&str, &RawValue> = serde_json::from_str(params).unwrap_or_default();
        let (_, param) = self.peer.dialect().cancellation();
        if let Some(request) = params.get(param).and_then(|id| self.in_flight.lock().remove(id.get())) {
            request.abort();
        }
    }
}

/// Lets work take its place in a session's queue before the next message is looked at.
fn polled_once(mut work: Work) -> Work {
    match work.poll_unpin(&mut Context::from_waker(Waker::noop())) {
        Poll::Ready(reply) => ready(reply).boxed(),
        Poll::Pending => work,
    }
}

fn too_many() -> Error {
    let limit = limits::REQUESTS_IN_FLIGHT;
    Error::new(ErrorCode::TooManyRequests, format!("A connection may have {limit} requests open. Wait for replies."))
}
