//! One call to a model that is reached over HTTP.

use std::sync::Arc;

use async_stream::try_stream;
use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use reqwest::Response;
use tenuto_engine::{Entry, ModelEvent, ModelFailure, ModelReply, ModelRequest};
use tenuto_protocol::{Error, ErrorCode, OutputSchema, ProviderConfig, Result, ToolSpec};

use crate::api::Api;
use crate::conversation::{Extent, Memory};
use crate::endpoint::Kind;
use crate::failure::Failure;
use crate::http::{Attempt, CallHeaders, ListedChoice, Remote};
use crate::lessons::{Experience, Lessons, Shape};
use crate::overflow::Probes;
use crate::reply::{Finished, Reply};
use crate::request::names::Aliases;
use crate::request::{Body, Extra, Format};
use crate::responses::Responses;
use crate::traits::{Traits, window_by_name};
use crate::{CallOptions, Credential, Endpoint, bad_option};

/// A prompt of more tokens than this could fill a small context window, so it is worth a request to learn the model's.
const LARGE_PROMPT: u64 = 3_000;

/// A remote endpoint, and the API that it speaks.
pub(crate) struct Service {
    pub remote: Arc<Remote>,
    pub format: Format,
    /// For a model that the endpoint serves only through Responses, unless the provider's options rule that API out.
    responses: Option<Format>,
    experience: Mutex<Experience>,
}

/// What all the attempts of one call share.
struct Call {
    service: Arc<Service>,
    memory: Arc<Mutex<Memory>>,
    headers: Arc<CallHeaders>,
    /// Whether the caller wants the reply's pieces as they come.
    stream: bool,
    extent: Extent,
    shape: Shape,
    aliases: Aliases,
    context_window: Option<u64>,
    listed_choice: ListedChoice,
    /// It is copied only if it may have to be encoded later, or in another form.
    request: Option<OwnedRequest>,
    /// Absent while the request cannot be encoded until the endpoint has listed its models.
    encoded: Mutex<Option<Encoded>>,
}

#[derive(Clone)]
struct Encoded {
    model: String,
    body: Body,
    lessons: Lessons,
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
    pub fn new(
        config: &ProviderConfig,
        kind: Kind,
        api: &'static dyn Api,
        may_use_responses: bool,
        credential: Option<Credential>,
    ) -> Result<Self> {
        for (option, given) in [("script", config.script.is_some()), ("record", config.record.is_some())] {
            if given {
                return Err(bad_option(option, "is for the type \"scripted\". Set that type, or leave it out."));
            }
        }
        let remote = Remote::new(config, kind, credential)?;
        let format = Format::new(config, api, &remote.label)?;
        let responses = if may_use_responses { Some(Format::new(config, &Responses, &remote.label)?) } else { None };
        Ok(Self { format, responses, remote: Arc::new(remote), experience: Mutex::default() })
    }

    pub fn call(
        self: &Arc<Self>,
        request: ModelRequest<'_>,
        options: CallOptions<'_>,
        endpoint: &Endpoint,
        memory: &Arc<Mutex<Memory>>,
    ) -> Result<BoxStream<'static, ModelEvent>> {
        let model = request.model.map(String::from).or_else(|| self.remote.chosen_model(endpoint.listed_choice));
        let mut encoded = None;
        if let Some(model) = model.filter(|_| !self.must_ask_about_vision(&request)) {
            encoded = Some(self.encode(request.clone(), model, Lessons::default(), &mut memory.lock())?);
        }
        let shape = Shape::of(&request);
        let is_settled = encoded.is_some() && self.experience.lock().has_accepted(shape);
        let headers = Arc::new(self.remote.headers(options)?);
        let call = Arc::new(Call {
            service: self.clone(),
            memory: memory.clone(),
            headers: headers.clone(),
            stream: request.stream,
            extent: Extent::of(&request),
            shape,
            aliases: Aliases::of(&request.tools),
            context_window: self.format.max_prompt_tokens.or(endpoint.traits.context_window),
            listed_choice: endpoint.listed_choice,
            request: if is_settled { None } else { Some(OwnedRequest::from(request)) },
            encoded: Mutex::new(encoded),
        });
        let attempt = {
            let call = call.clone();
            move || call.clone().attempt()
        };
        Ok(self.remote.clone().with_retries(headers, options.earlier_tries, attempt, move |failure| {
            call.clone().diagnose(failure).boxed()
        }))
    }

    fn must_ask_about_vision(&self, request: &ModelRequest<'_>) -> bool {
        request.vision.is_none()
            && !self.remote.has_listed()
            && request.history.iter().any(|entry| matches!(entry, Entry::Image(_)))
    }

    fn format_for(&self, lessons: Lessons) -> &Format {
        match &self.responses {
            Some(responses) if lessons.needs_responses => responses,
            _ => &self.format,
        }
    }

    /// `untried` are lessons to follow besides those that have worked before.
    fn encode(
        &self,
        request: ModelRequest<'_>,
        model: String,
        untried: Lessons,
        memory: &mut Memory,
    ) -> Result<Encoded> {
        let lessons = self.experience.lock().lessons(&model).and(untried);
        let format = self.format_for(lessons);
        let listed = self.remote.listed(&model);
        let traits = Traits { thinking: lessons.thinking.or(listed.thinking), ..listed };
        // A connection that is silent for minutes may be dropped, and its reply billed all the same.
        let stream = request.stream || !(lessons.refuses_streams || format.streams_lack_usage());
        let request = ModelRequest { vision: request.vision.or(traits.vision), stream, ..request };
        Ok(Encoded { body: memory.encode(format, &request, &model, traits)?, model, lessons, lost: Vec::new() })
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
            let remote = &self.service.remote;
            let mut sent = match self.encoded().await? {
                Ok(encoded) => encoded,
                Err(error) => {
                    yield unsent(error);
                    return;
                }
            };
            let posted = self.post(&mut sent).await;
            let warnings = self.memory.lock().take_warnings();
            for warning in warnings {
                yield warning;
            }
            let response = posted?;
            self.service.experience.lock().note_accepted(self.shape, &sent.model, sent.lessons);
            let format = self.service.format_for(sent.lessons);
            let origin = format.origin(&sent.model);
            for &extra in &sent.lost {
                self.memory.lock().note_refusal(&origin, extra, self.extent);
                yield ModelEvent::Warning(extra.warning().into());
            }
            let mut reply = Reply::new(format.api.reader());
            let mut read = Ok(());
            for await delta in reply.read(response, remote.deadlines) {
                match delta {
                    Ok(delta) if self.stream => yield self.with_tools_own_name(delta),
                    Ok(_) => {}
                    Err(failure) => read = Err(failure.naming_tool(&sent.body, &self.aliases)),
                }
            }
            let bill = reply.bill(&sent.model);
            let finished = read.and_then(|()| reply.finish(&sent.model, origin, &self.aliases));
            if finished.is_err() && let Some(bill) = bill {
                yield bill;
            }
            let Finished { reply, last_deltas, ending } = finished?;
            if self.stream {
                for delta in last_deltas {
                    yield self.with_tools_own_name(delta);
                }
            }
            for warning in ending.warning().map(String::from).into_iter().chain(dropped_history(&reply, sent.body.tokens)) {
                yield ModelEvent::Warning(warning);
            }
            let stated = self.context_window.or_else(|| remote.listed(&sent.model).context_window);
            let context_window = stated.or_else(|| window_by_name(format.known_name(&sent.model)));
            yield ModelEvent::Finished(Box::new(ModelReply { context_window, ..reply }));
        })
    }

    fn with_tools_own_name(&self, mut delta: ModelEvent) -> ModelEvent {
        if let ModelEvent::Arguments(piece) = &mut delta {
            self.aliases.resolve(&mut piece.name);
        }
        delta
    }

    /// The inner error is a request that is not to be sent.
    async fn encoded(&self) -> Result<Result<Encoded>, Failure> {
        let remote = &self.service.remote;
        let known = self.encoded.lock().clone();
        let model = match &known {
            Some(known)
                if self.context_window.is_some() || known.body.tokens <= LARGE_PROMPT || remote.has_listed() =>
            {
                return Ok(Ok(known.clone()));
            }
            Some(known) => Some(known.model.clone()),
            None => self.request.as_ref().and_then(|request| request.model.clone()),
        };
        let model = match model {
            Some(model) => {
                remote.try_listing(&self.headers).await;
                model
            }
            None => remote.choose_model(self.listed_choice, &self.headers).await?,
        };
        // What the list says of the model may change the request.
        let encoded = self.encode_again(model, Lessons::default()).or(known.map(Ok));
        let encoded = encoded.expect("a request that is not yet encoded is kept");
        *self.encoded.lock() = encoded.clone().ok();
        Ok(encoded)
    }

    fn encode_again(&self, model: String, lessons: Lessons) -> Option<Result<Encoded>> {
        let request = self.request.as_ref()?.borrowed(self.stream);
        Some(self.service.encode(request, model, lessons, &mut self.memory.lock()))
    }

    /// Posts the request, and posts it again for as long as a refusal shows how it could be changed.
    async fn post(&self, sent: &mut Encoded) -> Result<Response, Failure> {
        loop {
            let failure = match self.post_body(sent, sent.body.pieces.clone()).await {
                Ok(response) => return Ok(response),
                Err(failure) => failure,
            };
            match self.following(&failure, sent).or_else(|| self.without_blamed(&failure, sent)) {
                Some(changed) => *sent = changed,
                None => return Err(failure.naming_tool(&sent.body, &self.aliases)),
            }
            *self.encoded.lock() = Some(sent.clone());
        }
    }

    async fn post_body(&self, like: &Encoded, body: Vec<Bytes>) -> Result<Response, Failure> {
        let remote = &self.service.remote;
        let url = remote.url(self.service.format_for(like.lessons).api.facts().path, &like.model);
        remote.post(url, &self.headers, body, self.stream).await
    }

    /// The request in the form that `failure` asks for, if that is another.
    fn following(&self, failure: &Failure, sent: &Encoded) -> Option<Encoded> {
        let lessons = sent.lessons.and(failure.lessons);
        if lessons == sent.lessons {
            return None;
        }
        let changed = self.encode_again(sent.model.clone(), lessons)?.ok()?;
        if changed.body.pieces == sent.body.pieces { None } else { Some(changed) }
    }

    fn without_blamed(&self, failure: &Failure, sent: &Encoded) -> Option<Encoded> {
        let api = self.service.format_for(sent.lessons).api.facts();
        let (extra, body) = failure.blames.iter().find_map(|&extra| Some((extra, sent.body.without(extra, api)?)))?;
        let mut changed = Encoded { body, ..sent.clone() };
        changed.lost.retain(|&lost| (lost, extra) != (Extra::EarlierImages, Extra::Images));
        changed.lost.push(extra);
        Some(changed)
    }

    /// Finds out whether a refusal that gives no known cause was one of length. It also gives the bills for finding out.
    async fn diagnose(self: Arc<Self>, failure: Failure) -> (Failure, Vec<ModelEvent>) {
        let mut bills = Vec::new();
        if failure.may_be_length && self.is_refused_for_length(&failure, &mut bills).await {
            return (failure.for_length(), bills);
        }
        (failure, bills)
    }

    async fn is_refused_for_length(&self, failure: &Failure, bills: &mut Vec<ModelEvent>) -> bool {
        let Some(sent) = self.encoded.lock().clone() else { return false };
        let api = self.service.format_for(sent.lessons).api.facts();
        let body = sent.body.clone();
        let Ok(Some(probes)) = tokio::task::spawn_blocking(move || Probes::of(&body, api)).await else { return false };
        if self.probe(&sent, probes.short, bills).await.is_err() {
            return false;
        }
        self.probe(&sent, probes.as_long, bills).await.is_err_and(|again| {
            again.code == ErrorCode::ModelContextOverflow || (again.may_be_length && again.status == failure.status)
        })
    }

    /// The reply is read to its end, which is where its usage is.
    async fn probe(&self, like: &Encoded, body: Vec<u8>, bills: &mut Vec<ModelEvent>) -> Result<(), Failure> {
        let response = self.post_body(like, vec![body.into()]).await?;
        let mut reply = Reply::new(self.service.format_for(like.lessons).api.reader());
        let read = reply.read(response, self.service.remote.deadlines).map_ok(drop).try_collect().await;
        bills.extend(reply.bill(&like.model));
        read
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
