//! What a session has in flight. Its own task polls all of it, so dropping a model call stops that there and then.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::future::select_all;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use tenuto_engine::{ChoreId, Finding, ModelCallId, ModelEvent, ModelFailure, ModelRequest, Session};
use tenuto_model::{CallOptions, Conversation};
use tenuto_protocol::{CallId, Error, Result};
use tenuto_tools::Outcome;
use tokio::task::JoinHandle;

use super::Live;
use super::chores::Chores;
use super::driver::bug;
use super::launches::Launches;
use crate::telemetry::ModelCallMeter;
use crate::{Config, Runtime, seats};

#[derive(Default)]
pub(super) struct Work {
    /// The history as encoded so far, and the context that it is of.
    conversation: (Conversation, u64),
    turn: ModelCall,
    aside: ModelCall,
    subagents: Vec<ModelCall>,
    chores: Chores,
    launches: Launches,
    /// A task of its own, since it may ask this very session something, and must not be left half done.
    seat_call: Option<(CallId, JoinHandle<Result<String>>)>,
}

pub(super) enum Progress {
    Model(ModelCallId, ModelEvent),
    SeatCall(CallId, Result<String>),
    Chore(ChoreId, Finding),
    Said(CallId, String),
    Launch(CallId, Outcome),
}

impl Progress {
    pub fn tell(self, engine: &mut Session) {
        match self {
            Self::Model(call, event) => engine.handle_model_event(call, event),
            Self::SeatCall(call, result) => engine.finish_seat_call(&call, result),
            Self::Chore(chore, finding) => engine.finish_chore(chore, finding),
            Self::Said(call, piece) => engine.launch_said(&call, piece),
            Self::Launch(call, Outcome { text, directory_is_gone: true, .. }) => {
                engine.finish_launch_without_directory(&call, text)
            }
            Self::Launch(call, Outcome { text, images, is_error, .. }) => {
                engine.finish_launch(&call, text, images, is_error)
            }
        }
    }
}

#[derive(Default)]
struct ModelCall(Option<(ModelCallId, BoxStream<'static, ModelEvent>)>);

impl Work {
    pub fn model_call(&self) -> Option<ModelCallId> {
        self.turn.id()
    }

    /// Drops and starts calls until those in flight are those that the engine wants.
    pub fn follow(&mut self, live: &mut Live, runtime: &Arc<Runtime>) {
        self.launches.follow(live, runtime);
        self.chores.follow(live, runtime);
        let (engine, config) = (&live.engine, &runtime.options.config);
        if self.conversation.1 != engine.context_number() {
            self.conversation = (Conversation::default(), engine.context_number());
        }
        if engine.model_call() != self.turn.id() {
            let start = |id| (id, start(&mut self.conversation.0, engine.model_request(), None, live, config));
            self.turn.0 = engine.model_call().map(start);
        }
        if engine.aside_call() != self.aside.id() {
            let start = |request| start(&mut Conversation::default(), request, None, live, config);
            self.aside.0 = engine.aside_call().zip(engine.aside_request().map(start));
        }
        self.subagents.retain(|call| engine.subagent_calls().any(|wanted| call.id() == Some(wanted)));
        for id in engine.subagent_calls() {
            if self.subagents.iter().all(|call| call.id() != Some(id)) {
                let task = engine.task_of(id);
                let start = |request| (id, start(&mut Conversation::default(), request, task, live, config));
                self.subagents.push(ModelCall(engine.subagent_request(id).map(start)));
            }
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
        let of_subagents = async {
            let calls: Vec<_> = self.subagents.iter_mut().map(|call| call.next().boxed()).collect();
            if calls.is_empty() { None } else { Some(select_all(calls).await.0) }
        };
        tokio::select! {
            biased;
            Some(ended) = seat_call => {
                self.seat_call = None;
                ended
            }
            progress = self.aside.next() => progress,
            (chore, finding) = self.chores.next() => Progress::Chore(chore, finding),
            progress = self.turn.next() => progress,
            Some(progress) = of_subagents => progress,
            Some(progress) = self.launches.next() => progress,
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
    task: Option<&CallId>,
    live: &Live,
    config: &Config,
) -> BoxStream<'static, ModelEvent> {
    let access = &live.audience.access;
    let route = match live.route(request.model, config) {
        Ok(route) => route,
        Err(error) => return stream::iter([failure(error)]).boxed(),
    };
    let confirmed = route.confirm(access);
    let endpoint = route.endpoint;
    let options = CallOptions {
        client_name: access.client_name.as_deref(),
        headers: live.engine.messages_in_run().filter_map(|message| live.request_headers.get(message)).last(),
    };
    let mut meter = ModelCallMeter::start(&live.audience.session, live.engine.trail(), task, &endpoint, &request);
    let events = conversation.call(&endpoint, request, options);
    // The call sends nothing until it is polled.
    let events = confirmed.map(|confirmed| match confirmed {
        Ok(()) => events,
        Err(error) => stream::iter([failure(error)]).boxed(),
    });
    let events =
        AssertUnwindSafe(events.flatten_stream()).catch_unwind().map(|event| event.unwrap_or_else(|_| failure(bug())));
    events.inspect(move |event| meter.observe(event)).boxed()
}

fn failure(error: Error) -> ModelEvent {
    ModelEvent::Failed(ModelFailure { code: error.code, message: error.message, status: None })
}
