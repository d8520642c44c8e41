use futures_util::StreamExt;
use serde_json::{Value, json};
use tenuto_engine::{AssistantEntry, Entry, EntryCall, ModelEvent, ModelFailure, ModelReply, ModelRequest};
use tenuto_model::{CallOptions, Conversation, Endpoint};
use tenuto_protocol::{Error, Image, OutputSchema, ToolSpec};

use crate::server::{Response, Server};

/// All the events of one call.
#[derive(Debug)]
pub struct Outcome(pub Vec<ModelEvent>);

impl Outcome {
    #[track_caller]
    pub fn reply(&self) -> ModelReply {
        let Some(ModelEvent::Finished(reply)) = self.0.last() else { panic!("did not finish: {self:?}") };
        (**reply).clone()
    }

    #[track_caller]
    pub fn failure(&self) -> ModelFailure {
        let Some(ModelEvent::Failed(failure)) = self.0.last() else { panic!("did not fail: {self:?}") };
        failure.clone()
    }

    pub fn retries(&self) -> Vec<&str> {
        self.0
            .iter()
            .filter_map(|it| if let ModelEvent::Retrying { reason } = it { Some(&**reason) } else { None })
            .collect()
    }

    pub fn warnings(&self) -> Vec<&str> {
        self.0.iter().filter_map(|it| if let ModelEvent::Warning(text) = it { Some(&**text) } else { None }).collect()
    }
}

pub fn endpoint(options: Value) -> Result<Endpoint, Error> {
    Endpoint::from_provider(&serde_json::from_value(options).unwrap())
}

pub fn request(history: &[Entry]) -> ModelRequest<'_> {
    ModelRequest {
        model: Some("m"),
        reasoning_effort: None,
        system: String::new(),
        tools: vec![],
        history,
        stream: true,
        output: None,
        vision: None,
    }
}

pub async fn call_in(conversation: &mut Conversation, endpoint: &Endpoint, request: ModelRequest<'_>) -> Outcome {
    Outcome(conversation.call(endpoint, request, CallOptions::default()).collect().await)
}

pub async fn call(endpoint: &Endpoint, request: ModelRequest<'_>) -> Outcome {
    call_in(&mut Conversation::default(), endpoint, request).await
}

pub async fn greet(endpoint: &Endpoint) -> Outcome {
    call(endpoint, request(&[user("hi")])).await
}

/// The outcome of a call that always gets `response`, and retries once without delay.
pub async fn outcome_of(response: Response) -> Outcome {
    greet(&Server::start([response]).await.endpoint(json!({"maxRetries": 1, "timeouts": {"retryWaitMs": 1}}))).await
}

pub fn delta(delta: Value) -> Value {
    json!({"choices": [{"index": 0, "delta": delta}]})
}

pub fn finish(reason: &str) -> Value {
    json!({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}]})
}

pub fn chunks(chunks: impl IntoIterator<Item = Value>) -> Response {
    chunks.into_iter().fold(Response::stream(), Response::event).event("[DONE]").end()
}

pub fn deltas(deltas: impl IntoIterator<Item = Value>) -> Response {
    chunks(deltas.into_iter().map(delta).chain([finish("stop")]))
}

pub fn ok() -> Response {
    deltas([json!({"content": "ok"})])
}

pub fn user(text: &str) -> Entry {
    Entry::User { text: text.into() }
}

pub fn image() -> Entry {
    Entry::Image(Box::new(Image { mime_type: "image/png".into(), data: "UElYRUxT".into() }))
}

pub fn tool(name: &str, parameters: Value) -> ToolSpec {
    ToolSpec { name: name.into(), parameters: Some(parameters).filter(|it| !it.is_null()), ..ToolSpec::default() }
}

pub fn output(schema: Value) -> OutputSchema {
    OutputSchema { name: None, strict: None, schema }
}

pub fn result(id: &str, text: &str) -> Entry {
    Entry::ToolResult { id: id.into(), text: text.into(), is_error: false }
}

pub fn said(text: &str) -> Entry {
    Entry::Assistant(Box::new(AssistantEntry { text: text.into(), ..AssistantEntry::default() }))
}

pub fn called(id: &str, name: &str) -> Entry {
    let calls = vec![EntryCall { id: id.into(), name: name.into(), arguments: json!({"a": 1}) }];
    Entry::Assistant(Box::new(AssistantEntry { calls, ..AssistantEntry::default() }))
}

/// The entry that the engine makes of a reply.
pub fn entry(reply: ModelReply) -> Entry {
    let ModelReply { text, reasoning, calls, provider_data, .. } = reply;
    let calls = calls.into_iter().map(|call| EntryCall {
        id: call.id.into(),
        name: call.name,
        arguments: serde_json::from_str(&call.arguments).unwrap(),
    });
    Entry::Assistant(Box::new(AssistantEntry { text, reasoning, calls: calls.collect(), provider_data }))
}
