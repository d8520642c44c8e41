//! Handlers that the test itself plays, so that it decides when and how each one ends.

use serde_json::{Value, json};
use tenuto_client::protocol::ToolAnswer;
use tenuto_client::{HandlerError, Invocation, PermissionAsk, SessionConfig, Tool, Verdict};
use tokio::sync::{mpsc, oneshot};

pub struct Started<In, Out>(mpsc::UnboundedReceiver<(In, Ending<Out>)>);
pub struct Ending<Out>(oneshot::Sender<Result<Out, HandlerError>>);

pub type Calls = Started<Invocation, ToolAnswer>;
pub type Asks = Started<PermissionAsk, Verdict>;

pub fn parameters() -> Value {
    json!({ "type": "object", "properties": { "amount": { "type": "integer" } } })
}

/// The tool `work`, which needs permission.
pub fn gated_work() -> (Tool, Calls) {
    let (started, calls) = mpsc::unbounded_channel();
    (Tool::new("work", "Works.", parameters(), move |call| hand_over(started.clone(), call)), Started(calls))
}

pub fn work() -> (Tool, Calls) {
    let (tool, calls) = gated_work();
    (tool.skip_permission(), calls)
}

pub fn with_approver(config: SessionConfig) -> (SessionConfig, Asks) {
    let (started, asks) = mpsc::unbounded_channel();
    (config.on_permission(move |ask| hand_over(started.clone(), ask)), Started(asks))
}

async fn hand_over<In, Out>(started: mpsc::UnboundedSender<(In, Ending<Out>)>, input: In) -> Result<Out, HandlerError> {
    let (ending, ended) = oneshot::channel();
    let _ = started.send((input, Ending(ending)));
    match ended.await {
        Ok(outcome) => outcome,
        Err(_) => std::future::pending().await,
    }
}

impl<In, Out> Started<In, Out> {
    /// A handler whose ending is dropped runs for ever.
    pub async fn next(&mut self) -> (In, Ending<Out>) {
        self.0.recv().await.unwrap()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<Out> Ending<Out> {
    pub fn give(self, output: Out) {
        assert!(self.0.send(Ok(output)).is_ok());
    }

    pub fn fail(self, error: impl Into<HandlerError>) {
        assert!(self.0.send(Err(error.into())).is_ok());
    }
}

impl Ending<ToolAnswer> {
    pub fn say(self, text: &str) {
        self.give(ToolAnswer::Text(text.into()));
    }
}
