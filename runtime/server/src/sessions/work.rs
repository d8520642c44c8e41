//! What a session has in flight. Its own task polls all of it, so dropping an effect stops that there and then.

use std::collections::{HashMap, HashSet};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::future::ready;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use serde_json::Value;
use tenuto_engine::{
    Callback, Effect, EffectId, ModelEvent, ModelFailure, ModelRequest, ModelUse, Question, Report, SeatCall, Situation,
};
use tenuto_model::{CallOptions, Conversation};
use tenuto_protocol::{CallId, Error, ErrorCode, Inspection, Result, Verdict, json};
use tokio_stream::StreamMap;
use tokio_util::sync::CancellationToken;

use super::{Live, Pricing, bug, launches};
use crate::telemetry::ModelCallMeter;
use crate::{Config, Runtime, seats};

pub(super) type Reports = BoxStream<'static, Report>;

#[derive(Default)]
pub(super) struct Work {
    running: StreamMap<EffectId, Reports>,
    /// A launch is stopped through its token, and stays among those running until it has reported its end.
    launches: HashMap<EffectId, tokio_util::sync::DropGuard>,
    stopped_launches: Vec<EffectId>,
    /// The history as encoded so far, and the number of the context that it is of.
    conversation: (Conversation, u64),
    /// The commands that may have output on disk.
    outputs: HashSet<CallId>,
}

impl Work {
    pub fn new(live: &mut Live) -> Self {
        let mut outputs: HashSet<CallId> = live.engine.commands_with_output().cloned().collect();
        outputs.extend(live.commands_at_load.drain(..));
        Self { outputs, ..Self::default() }
    }

    /// Drops and starts effects until those in flight are those that the engine wants.
    pub fn follow(&mut self, live: &mut Live, runtime: &Arc<Runtime>) {
        self.stop_unwanted(&live.engine);
        self.erase_unwanted_output(live, runtime);
        if self.conversation.1 != live.engine.context_number() {
            self.conversation = (Conversation::default(), live.engine.context_number());
        }
        let new: Vec<EffectId> = live.engine.effects().filter(|id| !self.running.contains_key(id)).collect();
        for id in new {
            let config = &runtime.options.config;
            let reports = match live.engine.effect(id) {
                None => continue,
                Some(Effect::Model(request, used @ ModelUse::Turn)) => {
                    call_model(&mut self.conversation.0, request, used, live, config)
                }
                Some(Effect::Model(request, used @ ModelUse::Subagent(_))) => {
                    call_model(&mut Conversation::default(), request, used, live, config)
                }
                Some(Effect::Model(request, used @ ModelUse::SubagentRecap)) => {
                    call_model(&mut Conversation::default(), request, used, live, config)
                }
                // It may be asked for just after a resume, and its request must start as a turn's would.
                Some(Effect::Model(_, ModelUse::Recap)) if !live.engine.has_resources() => continue,
                Some(Effect::Model(request, used @ ModelUse::Recap)) => {
                    call_model(&mut self.conversation.0.branch(), request, used, live, config)
                }
                Some(Effect::Query(question)) => find_out(question.clone(), live, runtime),
                Some(Effect::Launch(launch)) => {
                    let stop = CancellationToken::new();
                    self.launches.insert(id, stop.clone().drop_guard());
                    launches::start(launch.clone(), live, runtime, stop)
                }
                Some(Effect::SeatCall(call)) => call_seat(call, live, runtime),
                Some(Effect::Follow(call)) => launches::follow(runtime.jobs.command(live.id(), call)),
                Some(Effect::StopDetached(call)) => launches::stop_detached(runtime.jobs.command(live.id(), call)),
            };
            self.running.insert(id, reports);
        }
    }

    fn erase_unwanted_output(&mut self, live: &Live, runtime: &Runtime) {
        let wanted: HashSet<CallId> = live.engine.commands_with_output().cloned().collect();
        for call in self.outputs.difference(&wanted) {
            let folder = runtime.jobs.command(live.id(), call);
            tokio::task::spawn_blocking(move || folder.erase());
        }
        self.outputs = wanted;
    }

    pub fn stop_unwanted(&mut self, engine: &Situation) {
        self.stopped_launches.retain(|id| self.running.contains_key(id));
        let stopped = self.launches.extract_if(|id, _| !engine.wants(*id));
        self.stopped_launches.extend(stopped.map(|(id, _)| id));
        let is_dropped = |id: &EffectId| !engine.wants(*id) && !self.stopped_launches.contains(id);
        for id in self.running.keys().copied().filter(is_dropped).collect::<Vec<_>>() {
            self.running.remove(&id);
        }
    }

    /// Never returns while nothing is in flight.
    pub async fn next(&mut self) -> (EffectId, Report) {
        match self.running.next().await {
            Some(report) => report,
            None => std::future::pending().await,
        }
    }

    pub fn next_if_ready(&mut self) -> Option<(EffectId, Report)> {
        self.running.next().now_or_never().flatten()
    }
}

fn call_model(
    conversation: &mut Conversation,
    request: ModelRequest<'_>,
    used: ModelUse<'_>,
    live: &Live,
    config: &Config,
) -> Reports {
    if live.engine.lacks_provider() {
        return stream::iter([Report::Model(ModelEvent::ProviderLost)]).boxed();
    }
    let access = &live.audience.access;
    let route = match live.route(request.model, config) {
        Ok(route) => route,
        Err(error) => return stream::iter([Report::Model(failure(error))]).boxed(),
    };
    let pricing = Pricing::of(request.model, Some(&route), &live.engine.setup().settings, config);
    if let Some(objection) = pricing.objection() {
        return stream::iter([Report::Model(failure(Error::new(ErrorCode::BudgetExhausted, objection)))]).boxed();
    }
    let (task, earlier_tries) = match used {
        ModelUse::Turn => (None, Some(live.engine.tries_of_turn(None))),
        ModelUse::Subagent(task) => (Some(task), Some(live.engine.tries_of_turn(Some(task)))),
        // The session waits for only some recaps, so each makes its own retries.
        ModelUse::Recap | ModelUse::SubagentRecap => (None, None),
    };
    // A send's headers may hold a credential for the session's own endpoint, which a fallback's must not see.
    let is_own_endpoint =
        || live.route(live.engine.model_name(), config).is_ok_and(|own| own.reference.origin == route.reference.origin);
    let headers = live.engine.messages_in_run().filter_map(|message| live.request_headers.get(message)).last();
    let options = CallOptions {
        client_name: access.client_name.as_deref(),
        headers: headers.filter(|_| is_own_endpoint()),
        earlier_tries,
    };
    let mut meter = ModelCallMeter::start(live.id(), live.engine.trail(), task, &route.endpoint, &request);
    // The call sends nothing until it is polled.
    let events = conversation.call(&route.endpoint, request, options);
    let events = route.confirm(access).map(|confirmed| match confirmed {
        Ok(()) => events,
        Err(error) => stream::iter([failure(error)]).boxed(),
    });
    let events = AssertUnwindSafe(events.flatten_stream()).catch_unwind();
    let events = events.map(move |event| {
        let mut event = event.unwrap_or_else(|_| failure(bug()));
        pricing.add_cost(&mut event);
        meter.observe(&event);
        event
    });
    // The engine ignores this, unless the stream ends without saying how.
    events.chain(stream::once(async { failure(bug()) })).map(Report::Model).boxed()
}

fn failure(error: Error) -> ModelEvent {
    ModelEvent::Failed(ModelFailure::new(error.code, error.message))
}

fn find_out(question: Question, live: &Live, runtime: &Runtime) -> Reports {
    let report = match question {
        Question::Callback(callback) => {
            let asked = call_back(live, callback);
            async move {
                match asked.await {
                    // The client's leaving follows, and a session that it leaves keeps its work.
                    Err(lost) if lost.code == ErrorCode::ConnectionLost => std::future::pending().await,
                    reply => Report::Reply(reply),
                }
            }
            .boxed()
        }
        Question::Check(order) => runtime.schemas.clone().check(order).map(Report::Checked).boxed(),
        Question::Output { call, from, may_grow } => {
            launches::read(live.tool_context(runtime), runtime.jobs.command(live.id(), &call), from, may_grow).boxed()
        }
        Question::Inspect { name, arguments, is_builtin } => match live.tool_context(runtime) {
            Ok(context) => {
                let rules = context.rules.clone();
                let renamed = live.engine.plain_name(&name);
                async move {
                    let mut found = tenuto_tools::inspect(context, rules.clone(), name, arguments, is_builtin).await;
                    if let Some((plain, is_shared)) = renamed {
                        found.verdict = rules.judge_renamed(found.verdict, &plain, is_shared);
                    }
                    Report::Inspection(Box::new(found))
                }
                .boxed()
            }
            Err(unreadable) => {
                let verdict = Some(Verdict::Deny { rule: unreadable.message });
                ready(Report::Inspection(Box::new(Inspection { verdict, ..Inspection::default() }))).boxed()
            }
        },
    };
    report.into_stream().boxed()
}

/// Nothing is sent until it is polled, which is after the events of its commit.
pub(super) fn call_back(live: &Live, callback: Callback) -> impl Future<Output = Result<Value>> + use<> {
    let peer = live.audience.peer_of(&callback.client).cloned();
    async move {
        let peer = peer.ok_or_else(|| Error::new(ErrorCode::ConnectionLost, "The client has left."))?;
        let reply = peer.call_until_dropped(callback.method, json::encode(&callback.params).get()).await?;
        json::check_size("The reply", reply.get())?;
        serde_json::from_str(reply.get()).map_err(|cause| Error::new(ErrorCode::ParseError, cause.to_string()))
    }
}

/// It has a task of its own, since it may ask this very session something, and must not be left half done.
fn call_seat(call: SeatCall, live: &mut Live, runtime: &Arc<Runtime>) -> Reports {
    let carried_out = seats::carry_out(runtime.clone(), live.id().clone(), call);
    let task = tokio::spawn(live.seat_calls.track_future(carried_out));
    task.map(|result| Report::SeatResult(result.unwrap_or_else(|_| Err(bug())))).into_stream().boxed()
}
