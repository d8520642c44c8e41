//! What a session has in flight. Its own task polls all of it, so dropping a model call stops that there and then.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use tenuto_engine::{ModelCallId, ModelEvent, ModelFailure, ModelRequest};
use tenuto_model::{CallOptions, Conversation};
use tenuto_protocol::{CallId, Error, Result};
use tokio::task::JoinHandle;

use super::Live;
use super::driver::bug;
use crate::{Config, Runtime, seats};

#[derive(Default)]
pub(super) struct Work {
    /// The history as encoded so far, and the context that it is of.
    conversation: (Conversation, u64),
    turn: ModelCall,
    aside: ModelCall,
    /// A task of its own, since it may ask this very session something, and must not be left half done.
    seat_call: Option<(CallId, JoinHandle<Result<String>>)>,
}

pub(super) enum Progress {
    Model(ModelCallId, ModelEvent),
    SeatCall(CallId, Result<String>),
}

#[derive(Default)]
struct ModelCall(Option<(ModelCallId, BoxStream<'static, ModelEvent>)>);

impl Work {
    pub fn model_call(&self) -> Option<ModelCallId> {
        self.turn.id()
    }

    /// Drops and starts calls until those in flight are those that the engine wants.
    pub fn follow(&mut self, live: &Live, runtime: &Arc<Runtime>) {
        let (engine, config) = (&live.engine, &runtime.options.config);
        if self.conversation.1 != engine.context_number() {
            self.conversation = (Conversation::default(), engine.context_number());
        }
        if engine.model_call() != self.turn.id() {
            let start = |id| (id, start(&mut self.conversation.0, engine.model_request(), live, config));
            self.turn.0 = engine.model_call().map(start);
        }
        if engine.aside_call() != self.aside.id() {
            let start = |request| start(&mut Conversation::default(), request, live, config);
            self.aside.0 = engine.aside_call().zip(engine.aside_request().map(start));
        }
        let wanted = engine.seat_call();
        if wanted.as_ref().map(|call| &call.id) != self.seat_call.as_ref().map(|(id, _)| id) {
            let (runtime, session) = (runtime.clone(), live.audience.session.clone());
            self.seat_call =
                wanted.map(|call| (call.id.clone(), tokio::spawn(seats::carry_out(runtime, session, call))));
        }
    }

    /// Never returns while nothing is in flight.
    pub async fn next(&mut self) -> Progress {
        let seat_call = async {
            let (id, task) = self.seat_call.as_mut()?;
            Some(Progress::SeatCall(id.clone(), task.await.unwrap_or_else(|_| Err(bug()))))
        };
        tokio::select! {
            biased;
            Some(ended) = seat_call => {
                self.seat_call = None;
                ended
            }
            progress = self.aside.next() => progress,
            progress = self.turn.next() => progress,
        }
    }

    pub fn next_of_turn_if_ready(&mut self) -> Option<Progress> {
        self.turn.next().now_or_never()
    }
}

impl ModelCall {
    fn id(&self) -> Option<ModelCallId> {
        self.0.as_ref().map(|(id, _)| *id)
    }

    async fn next(&mut self) -> Progress {
        match &mut self.0 {
            Some((id, events)) => Progress::Model(*id, events.next().await.unwrap_or_else(|| failure(bug()))),
            None => std::future::pending().await,
        }
    }
}

fn start(
    conversation: &mut Conversation,
    request: ModelRequest<'_>,
    live: &Live,
    config: &Config,
) -> BoxStream<'static, ModelEvent> {
    let access = &live.audience.access;
    let endpoint = match access.provider.clone().map_or_else(|| config.default_endpoint(), Ok) {
        Ok(endpoint) => endpoint,
        Err(error) => return stream::iter([failure(error)]).boxed(),
    };
    let options = CallOptions {
        client_name: access.client_name.as_deref(),
        headers: live.engine.messages_in_run().filter_map(|message| live.request_headers.get(message)).last(),
    };
    let events = conversation.call(&endpoint, request, options);
    AssertUnwindSafe(events).catch_unwind().map(|event| event.unwrap_or_else(|_| failure(bug()))).boxed()
}

fn failure(error: Error) -> ModelEvent {
    ModelEvent::Failed(ModelFailure { code: error.code, message: error.message, status: None })
}
