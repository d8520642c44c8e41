//! One call to a model that is reached over HTTP.

use std::sync::Arc;

use async_stream::try_stream;
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use parking_lot::Mutex;
use reqwest::header::HeaderMap;
use tenuto_engine::{Entry, ModelEvent, ModelFailure, ModelReply, ModelRequest};
use tenuto_protocol::{Error, OutputSchema, ProviderConfig, Result, ToolSpec};

use crate::api::Api;
use crate::conversation::{Extent, Memory};
use crate::endpoint::Kind;
use crate::failure::Failure;
use crate::http::{Attempt, ListedChoice, Remote};
use crate::reply::Reply;
use crate::request::names::Aliases;
use crate::request::{Body, Extra, Format};
use crate::{CallOptions, Endpoint, bad_option};

/// A prompt of more tokens than this is worth a request to learn the model's context window.
const LARGE_PROMPT: u64 = 50_000;

/// A remote endpoint, and the API that it speaks.
pub(crate) struct Service {
    pub remote: Arc<Remote>,
    format: Format,
}

/// What all the attempts of one call share.
struct Call {
    service: Arc<Service>,
    memory: Arc<Mutex<Memory>>,
    headers: HeaderMap,
    stream: bool,
    extent: Extent,
    aliases: Aliases,
    context_window: Option<u64>,
    listed_choice: ListedChoice,
    stage: Mutex<Stage>,
}

#[derive(Clone)]
enum Stage {
    /// The request cannot be encoded until the endpoint has listed its models.
    Waiting(Arc<OwnedRequest>),
    Encoded(Encoded),
}

#[derive(Clone)]
struct Encoded {
    model: String,
    body: Body,
    /// What was taken out of the request, after the endpoint refused it.
    lost: Vec<Extra>,
}

struct OwnedRequest {
    model: Option<String>,
    reasoning_effort: Option<String>,
    system: String,
    tools: Vec<ToolSpec>,
    history: Vec<Entry>,
    output: Option<OutputSchema>,
    vision: Option<bool>,
}

impl Service {
    pub fn new(config: &ProviderConfig, kind: Kind, api: &'static dyn Api) -> Result<Self> {
        for (option, given) in [("script", config.script.is_some()), ("record", config.record.is_some())] {
            if given {
                return Err(bad_option(option, "is for the type \"scripted\". Set that type, or leave it out."));
            }
        }
        let remote = Remote::new(config, kind)?;
        Ok(Self { format: Format::new(config, api, &remote.label)?, remote: Arc::new(remote) })
    }

    pub fn call(
        self: &Arc<Self>,
        request: ModelRequest<'_>,
        options: CallOptions<'_>,
        endpoint: &Endpoint,
        memory: &Arc<Mutex<Memory>>,
    ) -> Result<BoxStream<'static, ModelEvent>> {
        let (stream, extent, aliases) = (request.stream, Extent::of(&request), Aliases::of(&request.tools));
        let model = request.model.map(String::from).or_else(|| self.remote.chosen_model(endpoint.listed_choice));
        let stage = match model.filter(|_| !self.must_ask_about_vision(&request)) {
            Some(model) => Stage::Encoded(self.encode(request, model, &mut memory.lock())?),
            None => Stage::Waiting(Arc::new(OwnedRequest::from(request))),
        };
        let call = Arc::new(Call {
            service: self.clone(),
            memory: memory.clone(),
            headers: self.remote.headers(options)?,
            stream,
            extent,
            aliases,
            context_window: self.format.max_prompt_tokens.or(endpoint.traits.context_window),
            listed_choice: endpoint.listed_choice,
            stage: Mutex::new(stage),
        });
        Ok(self.remote.clone().with_retries(options.headers, move || call.clone().attempt()))
    }

    fn must_ask_about_vision(&self, request: &ModelRequest<'_>) -> bool {
        request.vision.is_none()
            && !self.remote.has_listed()
            && request.history.iter().any(|entry| matches!(entry, Entry::Image(_)))
    }

    fn encode(&self, request: ModelRequest<'_>, model: String, memory: &mut Memory) -> Result<Encoded> {
        let request = ModelRequest { vision: request.vision.or_else(|| self.remote.listed(&model).vision), ..request };
        Ok(Encoded { body: memory.encode(&self.format, &request, &model)?, model, lost: Vec::new() })
    }
}

/// A call that fails without being sent.
pub(crate) fn refused(error: Error) -> BoxStream<'static, ModelEvent> {
    stream::iter([unsent(error)]).boxed()
}

fn unsent(error: Error) -> ModelEvent {
    ModelEvent::Failed(ModelFailure::new(error.code, error.message))
}

impl Call {
    fn attempt(self: Arc<Self>) -> Attempt {
        Box::pin(try_stream! {
            let Service { remote, format } = &*self.service;
            let mut sent = match self.encoded().await? {
                Ok(encoded) => encoded,
                Err(error) => {
                    yield unsent(error);
                    return;
                }
            };
            let warnings = self.memory.lock().take_warnings();
            for warning in warnings {
                yield warning;
            }
            if self.context_window.is_none() && sent.body.tokens > LARGE_PROMPT && !remote.has_listed() {
                remote.try_listing(&self.headers).await;
            }
            let api = format.api.facts();
            let response = loop {
                let url = remote.url(api.path, &sent.model);
                let failure = match remote.post(url, &self.headers, sent.body.pieces.clone(), self.stream).await {
                    Ok(response) => break response,
                    Err(failure) => failure,
                };
                match failure.blames.iter().find_map(|&extra| Some((extra, sent.body.without(extra, api)?))) {
                    Some((extra, body)) => {
                        sent.body = body;
                        sent.lost.retain(|&lost| (lost, extra) != (Extra::EarlierImages, Extra::Images));
                        sent.lost.push(extra);
                    }
                    None => Err(failure.naming_tool(&sent.body, &self.aliases))?,
                }
                *self.stage.lock() = Stage::Encoded(sent.clone());
            };
            let origin = format.origin(&sent.model);
            for &extra in &sent.lost {
                self.memory.lock().note_refusal(&origin, extra, self.extent);
                yield ModelEvent::Warning(extra.warning().into());
            }
            let mut reply = Reply::new(format.api.reader());
            for await delta in reply.read(response, self.stream, remote.deadlines) {
                let delta = delta.map_err(|failure| failure.naming_tool(&sent.body, &self.aliases))?;
                if self.stream {
                    yield delta;
                }
            }
            let (reply, warning) = reply.finish(&sent.model, origin, &self.aliases)?;
            for warning in warning.map(String::from).into_iter().chain(dropped_history(&reply, sent.body.tokens)) {
                yield ModelEvent::Warning(warning);
            }
            let context_window = self.context_window.or_else(|| remote.listed(&sent.model).context_window);
            yield ModelEvent::Finished(Box::new(ModelReply { context_window, ..reply }));
        })
    }

    /// The inner error is a request that is not to be sent.
    async fn encoded(&self) -> Result<Result<Encoded>, Failure> {
        let stage = self.stage.lock().clone();
        let request = match stage {
            Stage::Encoded(encoded) => return Ok(Ok(encoded)),
            Stage::Waiting(request) => request,
        };
        let model = match &request.model {
            Some(model) => {
                self.service.remote.try_listing(&self.headers).await;
                model.clone()
            }
            None => self.service.remote.choose_model(self.listed_choice, &self.headers).await?,
        };
        let encoded = self.service.encode(request.borrowed(self.stream), model, &mut self.memory.lock());
        Ok(encoded.inspect(|encoded| *self.stage.lock() = Stage::Encoded(encoded.clone())))
    }
}

impl OwnedRequest {
    fn borrowed(&self, stream: bool) -> ModelRequest<'_> {
        ModelRequest {
            model: self.model.as_deref(),
            reasoning_effort: self.reasoning_effort.as_deref(),
            system: self.system.clone(),
            tools: self.tools.iter().collect(),
            history: &self.history,
            stream,
            output: self.output.as_ref(),
            vision: self.vision,
        }
    }
}

impl From<ModelRequest<'_>> for OwnedRequest {
    fn from(request: ModelRequest<'_>) -> Self {
        Self {
            model: request.model.map(String::from),
            reasoning_effort: request.reasoning_effort.map(String::from),
            system: request.system,
            tools: request.tools.into_iter().cloned().collect(),
            history: request.history.to_vec(),
            output: request.output.cloned(),
            vision: request.vision,
        }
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
