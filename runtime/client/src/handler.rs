use std::fmt;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, pending};
use serde::Serialize;
use serde_json::Value;
use tenuto_protocol::{
    CallId, Decision, DecisionKind, Effect, ErrorCode, PermissionRequest, RequestId, SessionId, ToolAnswer, ToolCallId,
    ToolSpec,
};
use tokio::sync::watch;

/// A tool that this client offers to a session.
#[derive(Clone)]
pub struct Tool {
    pub spec: ToolSpec,
    pub(crate) handler: Option<ToolHandler>,
}

/// One call of a tool.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Invocation {
    pub session_id: SessionId,
    pub request_id: RequestId,
    /// The same on every attempt and across restarts, so fit to be an idempotency key.
    pub call_id: CallId,
    pub tool_call_id: ToolCallId,
    pub tool_name: String,
    pub arguments: Value,
    pub working_directory: Option<String>,
    pub attempt: u32,
    #[serde(skip)]
    pub stop: Stop,
}

/// One permission request.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct PermissionAsk {
    pub session_id: SessionId,
    pub request_id: RequestId,
    pub call_id: CallId,
    pub request: PermissionRequest,
    #[serde(skip)]
    pub stop: Stop,
}

/// What a permission handler decides.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// With an approval, `arguments` replace the ones that were shown.
    Answer { decision: Decision, arguments: Option<Value> },
    /// Someone else will answer.
    LeaveOpen,
}

/// Tells a handler that its work is no longer wanted. The handler is never dropped, so it can undo what it began.
#[derive(Clone, Debug)]
pub struct Stop(pub(crate) watch::Receiver<Option<ErrorCode>>);

/// The error with which a stopped handler says that it has cleaned up. Any other says that its clean-up failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stopped(pub ErrorCode);

/// Its text goes into the log. The model never sees it.
pub type HandlerError = Box<dyn std::error::Error + Send + Sync>;

type Handler<In, Out> = Arc<dyn Fn(In) -> BoxFuture<'static, Result<Out, HandlerError>> + Send + Sync>;
pub(crate) type ToolHandler = Handler<Invocation, ToolAnswer>;
pub(crate) type PermissionHandler = Handler<PermissionAsk, Verdict>;

impl Tool {
    /// `parameters` is a JSON Schema for the arguments.
    pub fn new<F>(
        name: &str,
        description: &str,
        parameters: Value,
        handler: impl Fn(Invocation) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<ToolAnswer, HandlerError>> + Send + 'static,
    {
        Self::from_spec(spec(name, description, parameters), handler)
    }

    pub fn from_spec<F>(spec: ToolSpec, handler: impl Fn(Invocation) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = Result<ToolAnswer, HandlerError>> + Send + 'static,
    {
        Self { spec, handler: Some(Arc::new(move |call| handler(call).boxed())) }
    }

    /// A tool with no handler. Its result is given later, from any process, through `tenuto.requests.answer`.
    pub fn deferred(name: &str, description: &str, parameters: Value) -> Self {
        let mut spec = spec(name, description, parameters);
        spec.metadata.get_or_insert_default().deferred = Some(true);
        Self { spec, handler: None }
    }

    pub fn effect(mut self, effect: Effect) -> Self {
        self.spec.metadata.get_or_insert_default().effect = Some(effect);
        self
    }

    /// A call may run again, under the same `call_id`, if its host is lost.
    pub fn idempotent(mut self) -> Self {
        self.spec.metadata.get_or_insert_default().idempotent = Some(true);
        self
    }

    pub fn skip_permission(mut self) -> Self {
        self.spec.skip_permission = Some(true);
        self
    }
}

fn spec(name: &str, description: &str, parameters: Value) -> ToolSpec {
    let (description, parameters) = (Some(description.into()), Some(parameters));
    ToolSpec { name: name.into(), description, parameters, ..ToolSpec::default() }
}

impl Verdict {
    pub fn approve() -> Self {
        Self::Answer { decision: Decision { kind: DecisionKind::ApproveOnce, feedback: None }, arguments: None }
    }

    /// The model is told `feedback`, and the run goes on.
    pub fn reject(feedback: impl Into<String>) -> Self {
        let decision = Decision { kind: DecisionKind::Reject, feedback: Some(feedback.into()) };
        Self::Answer { decision, arguments: None }
    }
}

impl Stop {
    /// Why the handler was stopped, if it was.
    pub fn reason(&self) -> Option<ErrorCode> {
        *self.0.borrow()
    }

    pub async fn stopped(&self) -> Stopped {
        let reason = self.0.clone().wait_for(Option::is_some).await.ok().and_then(|reason| *reason);
        match reason {
            Some(reason) => Stopped(reason),
            None => pending().await,
        }
    }

    /// Runs `work`, and drops it if a stop comes first.
    pub async fn or<T>(&self, work: impl Future<Output = T>) -> Result<T, Stopped> {
        tokio::select! {
            biased;
            stopped = self.stopped() => Err(stopped),
            done = work => Ok(done),
        }
    }
}

impl fmt::Display for Stopped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The runtime reads this word as a clean-up that succeeded.
        ErrorCode::Cancelled.fmt(f)
    }
}

impl std::error::Error for Stopped {}
