//! A span, its place in a trace, and its form in OTLP.

use serde_json::{Value, json};
use tenuto_engine::{BegunCall, BegunRun, Trail};
use tenuto_protocol::{CallId, ErrorCode, SessionId, Timestamp, TraceParent, Usage};
use uuid::Uuid;

use super::exporter::Exporter;

/// A model or a client chooses the names of tools and models, and may make them any length.
const NAME_CHARS: usize = 256;

const KIND_INTERNAL: u8 = 1;
const KIND_CLIENT: u8 = 3;
const STATUS_ERROR: u8 = 2;

/// Ids are derived from those of runs and calls, so every process that works on a run comes to the same ones.
pub(super) struct Place {
    trace: u128,
    span: u64,
    parent: Option<u64>,
    state: Option<String>,
}

/// Each of these is `None` where the caller's trace is not sampled.
impl Place {
    pub fn of_run(run: &BegunRun) -> Option<Self> {
        let own = Self::root(run.id.as_str());
        let Some(caller) = run.traceparent.as_deref().and_then(TraceParent::parse) else { return Some(own) };
        let (parent, state) = (Some(caller.span), run.tracestate.clone());
        caller.is_sampled.then_some(Self { trace: caller.trace, parent, state, ..own })
    }

    pub fn of_call(trail: &Trail, call: &BegunCall) -> Option<Self> {
        match call.is_direct && call.parent.is_none() {
            true => Some(Self::root(call.id.as_str())),
            false => Self::within(trail, call.parent.as_ref(), call.id.as_str()),
        }
    }

    /// Under the call of `task` if there is one, else under the run, else in a trace of its own.
    pub fn within(trail: &Trail, task: Option<&CallId>, id: &str) -> Option<Self> {
        let own = Self::root(id);
        let above = match (trail.calls.iter().find(|call| Some(&call.id) == task), &trail.run) {
            (Some(task), _) if task.is_direct => Self::root(task.id.as_str()),
            (Some(task), _) => Self::within(trail, None, task.id.as_str())?,
            (None, Some(run)) => Self::of_run(run)?,
            (None, None) => return Some(own),
        };
        Some(Self { span: own.span, parent: Some(above.span), ..above })
    }

    /// A UUID has bits set in each half, so neither id can be the invalid zero.
    fn root(id: &str) -> Self {
        let derived = Uuid::new_v5(&Uuid::nil(), id.as_bytes());
        Self { trace: derived.as_u128(), span: derived.as_u64_pair().1, parent: None, state: None }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Operation {
    InvokeAgent,
    Chat,
    ExecuteTool,
}

pub(super) struct Span {
    operation: Operation,
    place: Place,
    start: Timestamp,
    /// The agent, the model or the tool.
    pub subject: Option<String>,
    attributes: Vec<Value>,
}

impl Span {
    pub fn new(operation: Operation, place: Place, session: &SessionId, start: Timestamp) -> Self {
        let attributes = vec![attribute("gen_ai.conversation.id", session.as_str())];
        Self { operation, place, start, subject: None, attributes }
    }

    pub fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.attributes.extend(Some(value.into()).filter(|value| !value.is_null()).map(|value| attribute(key, value)));
    }

    pub fn set_name(&mut self, key: &str, name: Option<&str>) {
        self.set(key, name.map(|name| format!("{name:.NAME_CHARS$}")));
    }

    pub fn set_usage(&mut self, usage: Usage) {
        self.set("gen_ai.usage.input_tokens", usage.input_tokens);
        self.set("gen_ai.usage.output_tokens", usage.output_tokens);
        self.set("gen_ai.usage.cache_read.input_tokens", usage.cache_read_tokens);
        self.set("gen_ai.usage.reasoning.output_tokens", usage.reasoning_tokens);
    }

    /// An error's message is left out, since it may quote a prompt or a result.
    pub fn export(mut self, exporter: &Exporter, end: Timestamp, error: Option<ErrorCode>) {
        let (operation, kind) = match self.operation {
            Operation::InvokeAgent => ("invoke_agent", KIND_INTERNAL),
            Operation::Chat => ("chat", KIND_CLIENT),
            Operation::ExecuteTool => ("execute_tool", KIND_INTERNAL),
        };
        self.set("gen_ai.operation.name", operation);
        self.set("error.type", error.map(|code| code.to_string()));
        let nanos = |time: Timestamp| time.millis().saturating_mul(1_000_000).to_string();
        exporter.offer(tenuto_protocol::json::encode(&json!({
            "traceId": format!("{:032x}", self.place.trace),
            "spanId": format!("{:016x}", self.place.span),
            "parentSpanId": self.place.parent.map(|parent| format!("{parent:016x}")).unwrap_or_default(),
            "traceState": self.place.state.unwrap_or_default(),
            "name": self.subject.map_or_else(|| operation.into(), |it| format!("{operation} {it:.NAME_CHARS$}")),
            "kind": kind,
            "startTimeUnixNano": nanos(self.start),
            // The start may be by another machine's clock.
            "endTimeUnixNano": nanos(end.max(self.start)),
            "attributes": self.attributes,
            "status": error.map_or_else(|| json!({}), |_| json!({ "code": STATUS_ERROR })),
        })));
    }
}

pub(super) fn attribute(key: &str, value: impl Into<Value>) -> Value {
    json!({ "key": key, "value": any_value(value.into()) })
}

fn any_value(value: Value) -> Value {
    match value {
        // A count beyond 63 bits would have the collector refuse the whole request.
        Value::Number(count) => json!({ "intValue": count.as_i64().unwrap_or(i64::MAX).to_string() }),
        Value::Array(items) => {
            json!({ "arrayValue": { "values": items.into_iter().map(any_value).collect::<Value>() } })
        }
        text => json!({ "stringValue": text }),
    }
}
