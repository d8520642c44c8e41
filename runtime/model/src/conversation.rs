use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};
use parking_lot::Mutex;
use tenuto_engine::{ModelEvent, ModelRequest};
use tenuto_protocol::{Headers, Result};

use crate::Endpoint;
use crate::call::refused;
use crate::endpoint::Provider;
use crate::request::{Body, Cutoffs, Extra, Format, History, latest_turn, names};
use crate::traits::Traits;

/// One live session's calls. It keeps the history encoded, so that a turn encodes only what is new.
#[derive(Default)]
pub struct Conversation {
    memory: Arc<Mutex<Memory>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct CallOptions<'a> {
    /// The application's name, for `User-Agent`.
    pub client_name: Option<&'a str>,
    /// Headers for this call alone. They replace the endpoint's own of the same name.
    pub headers: Option<&'a Headers>,
    /// How many tries earlier calls have spent on this request, if the caller counts them. Only a caller that does is
    /// left to wait for a provider with `maxRetries`, since no other could keep to that limit.
    pub earlier_tries: Option<u32>,
}

/// What one call leaves for the next.
#[derive(Default)]
pub(crate) struct Memory {
    /// An origin, and how long the history was when it last refused each extra.
    refused: (String, Cutoffs),
    /// An origin, and the digest of the last reply's schema that it refused.
    refused_schema: Option<(String, u64)>,
    history: History,
    warnings: Vec<String>,
    warned: BTreeSet<String>,
}

/// What a refusal of one request's extras would cover.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    entries: usize,
    latest_turn: usize,
    schema: Option<u64>,
}

impl Extent {
    pub fn of(request: &ModelRequest<'_>) -> Self {
        let schema = request.output.map(|output| names::digest(&output.schema.to_string()));
        Self { entries: request.history.len(), latest_turn: latest_turn(request.history), schema }
    }
}

impl Conversation {
    /// Gives a conversation for one call beside the turns. It leaves out what the endpoint has refused of them, so that
    /// its request starts as theirs do.
    pub fn branch(&self) -> Self {
        let refused = self.memory.lock().refused.clone();
        Self { memory: Arc::new(Mutex::new(Memory { refused, ..Memory::default() })) }
    }

    /// Prepares a call. Nothing is sent until the stream is polled, and dropping it closes the connection.
    pub fn call(
        &mut self,
        endpoint: &Endpoint,
        request: ModelRequest<'_>,
        options: CallOptions<'_>,
    ) -> BoxStream<'static, ModelEvent> {
        let (endpoint, model) = endpoint.choose(request.model);
        let request = ModelRequest { model, vision: request.vision.or(endpoint.traits.vision), ..request };
        self.memory.lock().warnings.extend(endpoint.warning.as_deref().map(String::from));
        let events = match &endpoint.provider {
            Provider::Remote(service) => service.call(request, options, endpoint, &self.memory),
            Provider::Scripted(script) => script.call(&request, options.earlier_tries, &mut self.memory.lock()),
        };
        let events = events.unwrap_or_else(refused);
        let warnings = self.memory.lock().take_warnings();
        if warnings.is_empty() {
            return events;
        }
        stream::iter(warnings).chain(events).boxed()
    }
}

impl Memory {
    pub fn encode(&mut self, format: &Format, request: &ModelRequest<'_>, model: &str, traits: Traits) -> Result<Body> {
        let (origin, cutoffs) = &mut self.refused;
        if cutoffs.images.max(cutoffs.reasoning) > request.history.len() {
            *cutoffs = Cutoffs::default();
        }
        let cutoffs = if *origin == format.origin(model) { *cutoffs } else { Cutoffs::default() };
        let unconstrained = (self.refused_schema.as_ref())
            .filter(|(origin, schema)| *origin == format.origin(model) && Extent::of(request).schema == Some(*schema))
            .map(|_| ModelRequest { output: None, ..request.clone() });
        format.encode(
            unconstrained.as_ref().unwrap_or(request),
            model,
            traits,
            cutoffs,
            &mut self.history,
            &mut self.warnings,
        )
    }

    /// Leaves `extra` out of later requests to `origin`, as far as `extent` reaches.
    pub fn note_refusal(&mut self, origin: &str, extra: Extra, extent: Extent) {
        if self.refused.0 != origin {
            self.refused = (origin.into(), Cutoffs::default());
        }
        match extra {
            Extra::EarlierImages => self.refused.1.images = extent.latest_turn,
            Extra::Images => self.refused.1.images = extent.entries,
            Extra::Reasoning => self.refused.1.reasoning = extent.entries,
            Extra::Schema => self.refused_schema = extent.schema.map(|schema| (origin.into(), schema)),
        }
    }

    /// Each warning is given once.
    pub fn take_warnings(&mut self) -> Vec<ModelEvent> {
        self.warnings.drain(..).filter(|warning| self.warned.insert(warning.clone())).map(ModelEvent::Warning).collect()
    }
}
