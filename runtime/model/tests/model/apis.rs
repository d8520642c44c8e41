//! The three APIs, for tests that run over all of them.

use serde_json::{Value, json};
use tenuto_model::Endpoint;

use crate::server::{Response, Server};
use crate::{anthropic, responses, support};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Api {
    Chat,
    Responses,
    Messages,
}

pub const APIS: [Api; 3] = [Api::Chat, Api::Responses, Api::Messages];

impl Api {
    pub fn options(self, mut options: Value) -> Value {
        match self {
            Self::Chat => {}
            Self::Responses => options["wireApi"] = "responses".into(),
            Self::Messages => options["type"] = "anthropic".into(),
        }
        options
    }

    pub fn endpoint(self, server: &Server, options: Value) -> Endpoint {
        server.endpoint(self.options(options))
    }

    pub fn ok(self) -> Response {
        match self {
            Self::Chat => support::ok(),
            Self::Responses => responses::streamed(&[responses::message("ok")]),
            Self::Messages => anthropic::streamed(&[json!({"type": "text", "text": "ok"})], "end_turn"),
        }
    }

    /// A reply with reasoning that holds `seal`, and one call.
    pub fn calling(self, seal: &str, id: &str, name: &str) -> Response {
        match self {
            Self::Chat => support::deltas([
                json!({"reasoning_details": [{"type": "reasoning.encrypted", "data": seal}]}),
                json!({"tool_calls": [{"id": id, "function": {"name": name, "arguments": "{\"a\":1}"}}]}),
            ]),
            Self::Responses => responses::streamed(&[responses::reasoning(seal), responses::function_call(id, name)]),
            Self::Messages => {
                anthropic::streamed(&[anthropic::thinking("hm", seal), anthropic::tool_use(id, name)], "tool_use")
            }
        }
    }

    pub fn history(self, body: &Value) -> Vec<Value> {
        body[if self == Self::Responses { "input" } else { "messages" }].as_array().unwrap().clone()
    }
}

/// Events that are named after their type, as Responses and Messages send them.
pub fn typed_events(events: &[Value]) -> String {
    events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap())).collect()
}

pub fn typed_stream(events: &[Value]) -> Response {
    Response::stream().piece(typed_events(events)).end()
}
