//! What holds of a provider's reply, in whatever API. The input is read as an event stream, and as a whole body.

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::stream;
use http_body::Frame;
use http_body_util::StreamBody;
use serde_json::{Value, json};
use tenuto_engine::{AssistantEntry, Entry, EntryCall, ModelEvent, ModelReply, ModelRequest};
use tenuto_model::fuzzing::Codec;

use crate::{block_on, pieces};

const STREAM: &str = "text/event-stream";
const WHOLE: &str = "application/json";

pub struct Api {
    pub codec: Codec,
    /// Whether the finished text may replace what was streamed.
    pub revises_text: bool,
    /// The model's text in a request, and the number of its calls.
    pub said: fn(&Value) -> (String, usize),
}

impl Api {
    pub fn check(&self, input: &[u8]) {
        for kind in [STREAM, WHOLE] {
            let events = self.read(kind, vec![input]);
            assert_eq!(events, self.read(kind, pieces(input)), "the cuts changed the reply");
            match events.split_last().unwrap() {
                (ModelEvent::Finished(reply), deltas) => {
                    self.check_deltas(reply, deltas);
                    check_size(reply, input);
                    self.check_next_request(reply);
                    if kind == WHOLE {
                        self.check_as_one_event(reply, input);
                    }
                }
                (ModelEvent::Failed(failure), _) => {
                    assert!(failure.message.chars().count() < 1_300 && !failure.message.contains(char::is_control));
                }
                (last, _) => panic!("it ended with {last:?}"),
            }
        }
    }

    fn read(&self, kind: &str, pieces: Vec<&[u8]>) -> Vec<ModelEvent> {
        let frames: Vec<Result<_, Infallible>> =
            pieces.into_iter().map(|piece| Ok(Frame::data(Bytes::copy_from_slice(piece)))).collect();
        let body = reqwest::Body::wrap(StreamBody::new(stream::iter(frames)));
        block_on(self.codec.read(http::Response::builder().header("content-type", kind).body(body).unwrap().into()))
    }

    fn check_deltas(&self, reply: &ModelReply, deltas: &[ModelEvent]) {
        let (mut text, mut reasoning) = (String::new(), String::new());
        for delta in deltas {
            match delta {
                ModelEvent::Text(more) if !more.is_empty() => text += more,
                ModelEvent::Reasoning(more) if !more.is_empty() => reasoning += more,
                ModelEvent::Arguments(piece) if !piece.arguments.is_empty() => {}
                other => panic!("{other:?} is no delta"),
            }
        }
        assert!(self.revises_text || text == reply.text, "{text:?} was streamed of {:?}", reply.text);
        assert_eq!(reasoning, reply.reasoning.clone().unwrap_or_default());
    }

    /// Some servers answer a request for a stream with the whole reply in one event.
    fn check_as_one_event(&self, reply: &ModelReply, body: &[u8]) {
        if reply.finish_reason.is_some() && str::from_utf8(body).is_ok_and(|body| !body.contains(['\r', '\n'])) {
            let events = self.read(STREAM, vec![b"data: ", body, b"\n\n"]);
            assert_eq!(events.last(), Some(&ModelEvent::Finished(Box::new(reply.clone()))));
        }
    }

    /// The reply goes back to the model as JSON, with its text and each of its calls just once.
    fn check_next_request(&self, reply: &ModelReply) {
        let calls = reply.calls.iter().enumerate().map(|(at, call)| EntryCall {
            id: format!("call_{at}").into(),
            name: call.name.clone(),
            arguments: json!({}),
        });
        let entry = AssistantEntry {
            text: reply.text.clone(),
            reasoning: reply.reasoning.clone(),
            calls: calls.collect(),
            provider_data: reply.provider_data.clone(),
        };
        let request = self.codec.encode(&ModelRequest {
            model: None,
            reasoning_effort: None,
            system: String::new(),
            tools: Vec::new(),
            history: &[Entry::User { text: "Go.".into() }, Entry::Assistant(Box::new(entry))],
            stream: true,
            output: None,
            vision: None,
        });
        let (text, calls) = (self.said)(&serde_json::from_slice(&request).unwrap());
        let visible = |text: &str| text.split_whitespace().collect::<String>();
        assert_eq!((visible(&text), calls), (visible(&reply.text), reply.calls.len()));
    }
}

/// A byte that is not UTF-8 becomes three, and a short number such as `1e15` is written out.
fn check_size(reply: &ModelReply, input: &[u8]) {
    let calls: usize = reply.calls.iter().map(|call| call.id.len() + call.name.len() + call.arguments.len()).sum();
    let data = reply.provider_data.as_ref().map_or(0, |it| it.data.to_string().len());
    let kept = reply.text.len() + reply.reasoning.as_ref().map_or(0, String::len) + calls + data;
    assert!(kept <= 6 * input.len(), "{} bytes became {kept}", input.len());
}

/// The elements of a list that may be missing.
pub fn list(value: &Value) -> impl Iterator<Item = &Value> + Clone {
    value.as_array().into_iter().flatten()
}
