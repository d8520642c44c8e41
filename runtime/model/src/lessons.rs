//! What an endpoint's refusals teach about the requests that it takes for a model.

use std::collections::{HashMap, HashSet};

use tenuto_engine::ModelRequest;

use crate::request::names;
use crate::traits::Thinking;

/// How requests have to differ from the default.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Lessons {
    pub needs_responses: bool,
    pub refuses_streams: bool,
    pub thinking: Thinking,
}

impl Lessons {
    /// `error` is the refusal of a bad request, in lower case.
    pub fn in_error(error: &str) -> Self {
        const REFUSALS: [&str; 4] = ["not supported", "not support", "unsupported", "does not match"];
        let needs_responses = error.contains("v1/responses");
        let refuses_streams = error.replace("upstream", "").replace("downstream", "").contains("stream");
        let mut thinking = Thinking::default();
        if error.contains("thinking") && REFUSALS.iter().any(|refusal| error.contains(refusal)) {
            // The refused type is named before those that are recommended in its place.
            let types = [
                ("adaptive", &mut thinking.adaptive),
                ("enabled", &mut thinking.enabled),
                ("disabled", &mut thinking.disabled),
            ];
            let named = types.into_iter().filter_map(|(name, is_taken)| Some((error.find(name)?, is_taken)));
            if let Some((_, is_taken)) = named.min_by_key(|(at, _)| *at) {
                *is_taken = Some(false);
            }
        }
        Self { needs_responses, refuses_streams, thinking }
    }

    pub fn and(self, more: Self) -> Self {
        Self {
            needs_responses: self.needs_responses || more.needs_responses,
            refuses_streams: self.refuses_streams || more.refuses_streams,
            thinking: more.thinking.or(self.thinking),
        }
    }
}

/// What has worked at one endpoint. A lesson is kept only once a request that followed it has been accepted.
#[derive(Default)]
pub(crate) struct Experience {
    lessons: HashMap<String, Lessons>,
    accepted: HashSet<Shape>,
}

/// All that a lesson may depend on. Once a request has been accepted, others of its shape need no second form.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Shape(u64);

impl Shape {
    pub fn of(request: &ModelRequest<'_>) -> Self {
        let ModelRequest { model, reasoning_effort, stream, .. } = request;
        Self(names::digest(&format!("{model:?} {reasoning_effort:?} {stream} {}", request.tools.is_empty())))
    }
}

impl Experience {
    pub fn lessons(&self, model: &str) -> Lessons {
        self.lessons.get(model).copied().unwrap_or_default()
    }

    pub fn has_accepted(&self, shape: Shape) -> bool {
        self.accepted.contains(&shape)
    }

    pub fn note_accepted(&mut self, shape: Shape, model: &str, lessons: Lessons) {
        /// Clients choose the names of models, and some servers accept any.
        const MOST_SHAPES: usize = 1_000;
        if self.accepted.len() >= MOST_SHAPES {
            *self = Self::default();
        }
        self.accepted.insert(shape);
        if lessons != Lessons::default() {
            self.lessons.insert(model.into(), self.lessons(model).and(lessons));
        }
    }
}
