use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::FutureExt;
use parking_lot::Mutex;
use serde_json::Value;
use serde_json::value::RawValue;
use tenuto_protocol::methods::{GET_PROVIDER_TOKEN, INVOKE_HOOK, REQUEST_USER_INPUT, REVIEW_PLAN, TRANSFORM_SECTIONS};
use tenuto_protocol::{SessionOptions, json};
use tokio::sync::oneshot;

use super::command::{Command, parse};
use super::outbox::Outbox;
use crate::callback::FORM;
use crate::{HandlerError, Invocation, PermissionAsk, SessionConfig, Stop, Tool, Verdict};

/// Stands in for the handlers that run in the other language.
pub(super) struct Handlers {
    outbox: Arc<Outbox>,
    last: AtomicU64,
    running: Mutex<HashMap<u64, oneshot::Sender<Answer>>>,
}

type Answer = Result<Command, HandlerError>;

impl Handlers {
    pub fn new(outbox: Arc<Outbox>) -> Arc<Self> {
        Arc::new(Self { outbox, last: AtomicU64::new(0), running: Mutex::default() })
    }

    pub fn config(self: &Arc<Self>, mut options: SessionOptions) -> SessionConfig {
        let tools = options.tools.take().unwrap_or_default();
        let has_approver = options.request_permission == Some(true);
        let mut config = SessionConfig::new(options);
        for spec in tools {
            let this = self.clone();
            config = config.tool(match spec.is_deferred() {
                true => Tool { spec, handler: None },
                false => Tool::from_spec(spec, move |call| this.clone().run_tool(call)),
            });
        }
        for method in [INVOKE_HOOK, REQUEST_USER_INPUT, REVIEW_PLAN, TRANSFORM_SECTIONS, GET_PROVIDER_TOKEN, FORM] {
            if method != FORM || config.options.request_elicitation == Some(true) {
                let this = self.clone();
                let handler = move |params, stop| this.clone().call_back(method, params, stop).boxed();
                config.callbacks.insert(method, Arc::new(handler));
            }
        }
        let this = self.clone();
        if has_approver { config.on_permission(move |ask| this.clone().ask(ask)) } else { config }
    }

    pub fn answer(&self, handler: u64, answer: Answer) {
        if let Some(waiter) = self.running.lock().remove(&handler) {
            let _ = waiter.send(answer);
        }
    }

    async fn run_tool(self: Arc<Self>, call: Invocation) -> Result<tenuto_protocol::ToolAnswer, HandlerError> {
        let answer = self.run("tool", "call", json::encode(&call), call.stop).await?;
        Ok(parse(answer.result.as_deref(), "result")?)
    }

    async fn ask(self: Arc<Self>, ask: PermissionAsk) -> Result<Verdict, HandlerError> {
        let answer = self.run("permission", "ask", json::encode(&ask), ask.stop).await?;
        let Some(decision) = answer.result else { return Ok(Verdict::LeaveOpen) };
        let arguments = answer.arguments.map(|edited| parse(Some(&edited), "arguments")).transpose()?;
        Ok(Verdict::Answer { decision: parse(Some(&decision), "decision")?, arguments })
    }

    async fn call_back(self: Arc<Self>, method: &str, params: Value, stop: Stop) -> Result<Value, HandlerError> {
        let request = json::encode(&serde_json::json!({ "method": method, "params": params }));
        let answer = self.run("callback", "request", request, stop).await?;
        Ok(answer.result.map(|result| parse(Some(&result), "result")).transpose()?.unwrap_or_default())
    }

    async fn run(&self, kind: &str, field: &str, request: Box<RawValue>, stop: Stop) -> Answer {
        let handler = self.last.fetch_add(1, Ordering::Relaxed) + 1;
        let (waiter, mut answer) = oneshot::channel();
        self.running.lock().insert(handler, waiter);
        self.outbox.push(kind, format_args!(r#""handler":{handler},"{field}":{request}"#));
        let mut answer = tokio::select! {
            biased;
            answer = &mut answer => answer,
            stopped = stop.stopped() => {
                self.outbox.push("cancel", format_args!(r#""handler":{handler},"reason":"{}""#, stopped.0));
                answer.await
            }
        }??;
        answer.error.take().map_or(Ok(answer), |thrown| Err(thrown.into()))
    }
}
