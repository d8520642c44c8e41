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
use crate::request::{Body, Cutoffs, Extra, Format, History};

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
}

/// What one call leaves for the next.
#[derive(Default)]
pub(crate) struct Memory {
    /// An origin, and how long the history was when it last refused each extra.
    refused: (String, Cutoffs),
    history: History,
    warnings: Vec<String>,
    warned: BTreeSet<String>,
}

impl Conversation {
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
            Provider::Remote(service) => service.call(request, options, endpoint.traits.context_window, &self.memory),
            Provider::Scripted(script) => script.call(&request, &mut self.memory.lock()),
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
    pub fn encode(&mut self, format: &Format, request: &ModelRequest<'_>, model: &str) -> Result<Body> {
        let (origin, cutoffs) = &mut self.refused;
        if cutoffs.images.max(cutoffs.reasoning) > request.history.len() {
            *cutoffs = Cutoffs::default();
        }
        let cutoffs = if *origin == format.origin(model) { *cutoffs } else { Cutoffs::default() };
        format.encode(request, model, cutoffs, &mut self.history, &mut self.warnings)
    }

    /// Leaves `extra` out of the first `entries`, in later requests to `origin`.
    pub fn note_refusal(&mut self, origin: &str, extra: Extra, entries: usize) {
        if self.refused.0 != origin {
            self.refused = (origin.into(), Cutoffs::default());
        }
        match extra {
            Extra::Images => self.refused.1.images = entries,
            Extra::Reasoning => self.refused.1.reasoning = entries,
        }
    }

    /// Each warning is given once.
    pub fn take_warnings(&mut self) -> Vec<ModelEvent> {
        self.warnings.drain(..).filter(|warning| self.warned.insert(warning.clone())).map(ModelEvent::Warning).collect()
    }
}
