//! OpenAI-compatible Chat Completions.

mod calls;
mod chunk;
mod messages;
mod names;
mod profile;
mod reply;
mod request;
mod tools;

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_stream::try_stream;
use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{Stream, StreamExt};
use parking_lot::Mutex;
use reqwest::Response;
use reqwest::header::HeaderMap;
use tenuto_engine::{ModelEvent, ModelFailure, ModelReply, ModelRequest};
use tenuto_protocol::{ProviderConfig, Result};
use tokio::time::{Instant, timeout, timeout_at};

pub(crate) use messages::Messages;
pub(crate) use request::Format;

use crate::failure::Failure;
use crate::http::{self, Attempt, Deadlines, REPLY_BYTES, Remote};
use crate::{CallOptions, bad_option};
use reply::Reply;
use request::Body;

pub(crate) struct Chat {
    pub remote: Arc<Remote>,
    format: Format,
}

/// What all the attempts of one call share.
struct Call {
    chat: Arc<Chat>,
    headers: HeaderMap,
    model: Option<String>,
    stream: bool,
    /// Closed, at the first attempt that knows the model's name, into `sealed`.
    body: Mutex<Body>,
    sealed: OnceLock<Bytes>,
    aliases: names::Aliases,
    origin: String,
}

/// How long usage may lag behind the finish reason.
const WAIT_AFTER_FINISH: Duration = Duration::from_secs(5);
/// How long the end of the response may lag behind `[DONE]`. Only a response read to its end frees its connection.
const WAIT_AFTER_DONE: Duration = Duration::from_millis(100);

impl Chat {
    pub fn new(config: &ProviderConfig) -> Result<Self> {
        for (option, given) in [("script", config.script.is_some()), ("record", config.record.is_some())] {
            if given {
                return Err(bad_option(option, "is for the type \"scripted\". Set that type, or leave it out."));
            }
        }
        let remote = Remote::new(config)?;
        Ok(Self { format: Format::new(config, &remote.label, remote.host())?, remote: Arc::new(remote) })
    }

    pub fn call(
        self: &Arc<Self>,
        request: &ModelRequest<'_>,
        options: CallOptions<'_>,
        messages: &mut Messages,
        warnings: &mut Vec<String>,
    ) -> BoxStream<'static, ModelEvent> {
        let prepared = self.remote.headers(options).and_then(|headers| {
            let body = self.format.encode(request, messages, warnings)?;
            Ok(Arc::new(Call {
                chat: self.clone(),
                headers,
                model: request.model.map(String::from),
                stream: request.stream,
                body: Mutex::new(body),
                sealed: OnceLock::new(),
                aliases: names::Aliases::of(&request.tools),
                origin: self.format.origin(request.model),
            }))
        });
        match prepared {
            Ok(call) => self.remote.clone().with_retries(options.headers, move || call.clone().attempt()),
            Err(error) => refused(error),
        }
    }
}

/// A call that fails without being sent.
pub(crate) fn refused(error: tenuto_protocol::Error) -> BoxStream<'static, ModelEvent> {
    stream::iter([ModelEvent::Failed(ModelFailure { code: error.code, message: error.message, status: None })]).boxed()
}

impl Call {
    fn attempt(self: Arc<Self>) -> Attempt {
        Box::pin(try_stream! {
            let remote = &self.chat.remote;
            let model = match &self.model {
                Some(model) => model.clone(),
                None => remote.first_model(&self.headers).await?,
            };
            let body = self.sealed.get_or_init(|| std::mem::take(&mut *self.body.lock()).seal(&model));
            let response = remote.post("chat/completions", &self.headers, body.clone(), self.stream).await?;
            let mut reply = Reply::default();
            for await delta in read(response, self.stream, remote.deadlines, &mut reply) {
                let delta = delta?;
                if self.stream {
                    yield delta;
                }
            }
            let context_window = self.chat.format.max_prompt_tokens.or_else(|| remote.context_window(&model));
            let reply = ModelReply { context_window, ..reply.finish(model, &self.origin, &self.aliases) };
            if let Some(warning) = dropped_history(&reply, request::estimate_tokens(body)) {
                yield ModelEvent::Warning(warning);
            }
            yield ModelEvent::Finished(Box::new(reply));
        })
    }
}

/// Gathers a response into `reply`, and yields its text and reasoning as they come.
fn read(
    response: Response,
    asked_to_stream: bool,
    deadlines: Deadlines,
    reply: &mut Reply,
) -> impl Stream<Item = Result<ModelEvent, Failure>> {
    try_stream! {
        if !http::is_event_stream(&response, asked_to_stream) {
            let body = http::read_whole(response, deadlines, REPLY_BYTES).await?;
            for delta in reply.absorb_whole(body)?.events() {
                yield delta;
            }
            return;
        }
        let mut events = http::events(response, deadlines.silence);
        let mut deadline = Instant::now() + deadlines.progress;
        loop {
            let next = timeout_at(deadline, events.next()).await;
            let event = match next.unwrap_or_else(|_| Some(Err(http::no_progress(deadlines.progress)))) {
                Some(Ok(event)) => event,
                _ if reply.has_finished() => return,
                Some(Err(failure)) => Err(failure)?,
                None => Err(Failure::cut_short())?,
            };
            let data = event.data.unwrap_or_default();
            match (event.event.as_deref(), data.trim()) {
                (_, "[DONE]") if reply.has_finished() || !reply.is_empty() => break,
                (_, "[DONE]") => Err(Failure::cut_short())?,
                (Some("error"), _) => Err(reply::error_event(&data))?,
                (Some("ping"), _) | (_, "") => continue,
                _ => {}
            }
            let delta = reply.absorb(data.into_bytes())?;
            let progressed = delta.progressed;
            for delta in delta.events() {
                yield delta;
            }
            if progressed {
                let patience = if reply.has_finished() { WAIT_AFTER_FINISH } else { deadlines.progress };
                deadline = Instant::now() + patience.min(deadlines.progress);
            }
        }
        let _ = timeout(WAIT_AFTER_DONE, events.count()).await;
    }
}

/// Ollama and others drop the start of a prompt that overflows their window, and say nothing.
fn dropped_history(reply: &ModelReply, estimate: u64) -> Option<String> {
    const SMALLEST_WINDOW: u64 = 1_000;
    let read = reply.usage?.input_tokens.filter(|read| (SMALLEST_WINDOW..estimate / 3).contains(read))?;
    Some(format!(
        "The model read {read} tokens of a prompt of about {estimate}, so its server may be dropping the start of \
         the conversation. Give the server a larger context window."
    ))
}
