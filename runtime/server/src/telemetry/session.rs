use std::collections::HashMap;

use tenuto_engine::{BegunCall, BegunRun, Finished, State, Trail};
use tenuto_protocol::events::{RunEnded, ToolComplete};
use tenuto_protocol::{CallId, Event, Payload, SessionId, Settings, Timestamp, json};

use super::content;
use super::exporter::Exporter;
use super::metrics::{self, Held};
use super::span::{Operation, Place, Span};

/// Measures a loaded session by its committed events, so no run or call is reported that the log does not have.
pub(crate) struct SessionMeter {
    tracer: Option<Box<Tracer>>,
    _loaded: Held,
}

struct Tracer {
    exporter: &'static Exporter,
    session: SessionId,
    /// As of the last commit. The engine's own has moved on by the time that events are released.
    trail: Trail,
    captured: Captured,
}

/// Content that waits for the end of its span. It stays empty unless the operator has opted in.
#[derive(Default)]
struct Captured {
    prompt: Option<String>,
    answer: Option<String>,
    arguments: HashMap<CallId, String>,
}

impl SessionMeter {
    /// `state` is as it was stored, before the engine has recovered from anything.
    pub fn new(session: &SessionId, state: &State) -> Self {
        let tracer = Exporter::get().map(|exporter| {
            let (session, trail) = (session.clone(), state.trail().clone());
            Box::new(Tracer { exporter, session, trail, captured: Captured::default() })
        });
        Self { tracer, _loaded: metrics::count_loaded_session() }
    }

    /// Takes the events of one commit.
    pub fn observe<'a>(&mut self, settings: &Settings, events: impl Iterator<Item = &'a Event> + Clone) {
        // A fork starts with copies of what happened in another session.
        if events.clone().any(|event| matches!(event.payload, Payload::RunEnded(RunEnded { inherited: true, .. }))) {
            return;
        }
        for event in events.filter(|event| event.seq.is_some()) {
            metrics::count_event(&event.payload);
            self.tracer.iter_mut().for_each(|tracer| tracer.observe(settings, event));
        }
    }
}

impl Tracer {
    fn observe(&mut self, settings: &Settings, event: &Event) {
        match (self.trail.apply(event), &event.payload) {
            (Some(Finished::Run(run)), Payload::RunEnded(end)) => self.run_ended(settings, run, end, event.timestamp),
            (Some(Finished::Call(call)), Payload::ToolComplete(end)) => self.call_ended(call, end, event.timestamp),
            (_, payload) if self.exporter.settings.captures_content => self.capture(payload),
            _ => {}
        }
    }

    fn capture(&mut self, payload: &Payload) {
        let Captured { prompt, answer, arguments } = &mut self.captured;
        let mut keep_arguments = |call: &CallId, given: &serde_json::Value| {
            arguments.insert(call.clone(), content::clip(&given.to_string()))
        };
        match payload {
            Payload::UserMessage(it) if self.trail.run.as_ref().is_some_and(|run| run.id == it.message_id) => {
                *prompt = Some(content::prompt(&it.content));
            }
            Payload::AssistantMessage(it) if !it.content.is_empty() => *answer = Some(it.content.clone()),
            Payload::ToolStart(it) => drop(keep_arguments(&it.call_id, &it.arguments)),
            Payload::PermissionCompleted(it) if let Some(edited) = &it.edited_arguments => {
                keep_arguments(&it.call_id, edited);
            }
            _ => {}
        }
    }

    fn run_ended(&mut self, settings: &Settings, run: BegunRun, end: &RunEnded, at: Timestamp) {
        let (prompt, answer) = (self.captured.prompt.take(), self.captured.answer.take());
        let Some(place) = Place::of_run(&run) else { return };
        let mut span = Span::new(Operation::InvokeAgent, place, &self.session, run.at);
        span.subject = settings.agent.clone();
        span.set_name("gen_ai.agent.name", settings.agent.as_deref());
        span.set_name("gen_ai.request.model", settings.model.as_deref());
        span.set_usage(run.usage);
        span.set("tenuto.message.id", run.id.as_str());
        span.set("tenuto.run.outcome", json::encode(&end.outcome).get().trim_matches('"'));
        span.set("gen_ai.input.messages", prompt);
        let finish_reason = if end.error.is_some() { "error" } else { "stop" };
        span.set("gen_ai.output.messages", answer.map(|text| content::answer(&text, finish_reason)));
        span.export(self.exporter, at, end.error.as_ref().map(|fault| fault.code));
    }

    fn call_ended(&mut self, call: BegunCall, end: &ToolComplete, at: Timestamp) {
        let arguments = self.captured.arguments.remove(&call.id);
        let Some(place) = Place::of_call(&self.trail, &call) else { return };
        let mut span = Span::new(Operation::ExecuteTool, place, &self.session, call.at);
        span.set_name("gen_ai.tool.name", Some(&call.tool));
        span.set_name("gen_ai.tool.call.id", Some(end.tool_call_id.as_str()));
        span.set("tenuto.call.id", call.id.as_str());
        span.set("gen_ai.tool.call.arguments", arguments);
        let result = end.result.as_ref().filter(|_| self.exporter.settings.captures_content);
        span.set("gen_ai.tool.call.result", result.map(|result| content::clip(&result.content)));
        span.subject = Some(call.tool);
        span.export(self.exporter, at, end.error.as_ref().map(|fault| fault.code));
    }
}
