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
use crate::request::{Body, Format, History};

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
    /// An origin, and how long the history was when it refused the images in it.
    pub refused_images: (String, usize),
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
        if self.refused_images.1 > request.history.len() {
            self.refused_images = Default::default();
        }
        let (origin, entries) = &self.refused_images;
        let images_from = if *entries > 0 && *origin == format.origin(model) { *entries } else { 0 };
        format.encode(request, model, images_from, &mut self.history, &mut self.warnings)
    }

    /// Each warning is given once.
    pub fn take_warnings(&mut self) -> Vec<ModelEvent> {
        self.warnings.drain(..).filter(|warning| self.warned.insert(warning.clone())).map(ModelEvent::Warning).collect()
    }
}
