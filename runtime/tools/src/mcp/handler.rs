use std::sync::Arc;

use futures_util::future::BoxFuture;
use rmcp::model::{
    ClientConfig, CustomRequest, CustomResult, ElicitRequestParams, ElicitResult, ElicitationAction, ErrorCode,
    ProtocolVersion,
};
use rmcp::service::{NotificationContext, RequestContext};
use rmcp::{ClientHandler, ErrorData, RoleClient};
use serde_json::{Map, Value, json};
use tokio::sync::{Notify, watch};

/// Answers a server's form: from its name, its message and the `requestedSchema`, to `{action, content?}`.
/// The future is dropped when the answer is no longer wanted.
pub type Elicit = Arc<dyn Fn(String, String, Value) -> BoxFuture<'static, Value> + Send + Sync>;

/// Takes what a server sends unasked, over one connection.
pub(super) struct Handler {
    server: String,
    elicit: Elicit,
    pub tools_changed: Notify,
    pub questions: Gauge,
    /// Withdraws the open questions.
    pub abandoned: Notify,
}

const OPEN_QUESTIONS: usize = 16;

impl Handler {
    pub fn new(server: String, elicit: Elicit) -> Self {
        Self { server, elicit, tools_changed: Notify::new(), questions: Gauge::default(), abandoned: Notify::new() }
    }

    /// Answers the params of `elicitation/create`. Dropping the future withdraws the question.
    pub async fn ask(&self, form: &Value) -> Result<Value, ErrorData> {
        let (Some(message), schema @ Value::Object(_)) = (form["message"].as_str(), &form["requestedSchema"]) else {
            return Err(ErrorData::invalid_params("Only form elicitation is supported.", None));
        };
        if self.questions.count() >= OPEN_QUESTIONS {
            return Err(ErrorData::invalid_request("Too many questions are open. Wait for an answer.", None));
        }
        let _open = self.questions.enter();
        let answer = (self.elicit)(self.server.clone(), message.into(), schema.clone()).await;
        Ok(match answer["action"].as_str() {
            Some("accept") => json!({"action": "accept", "content": with_defaults(&answer["content"], schema)}),
            Some("decline") => json!({"action": "decline"}),
            _ => cancelled(),
        })
    }

    async fn ask_while_wanted(&self, form: &Value, context: RequestContext<RoleClient>) -> Result<Value, ErrorData> {
        tokio::select! {
            biased;
            () = context.ct.cancelled() => Ok(cancelled()),
            () = self.abandoned.notified() => Ok(cancelled()),
            answer = self.ask(form) => answer,
        }
    }
}

fn cancelled() -> Value {
    json!({"action": "cancel"})
}

/// A field that the person left out has the value that the form proposed.
fn with_defaults(content: &Value, schema: &Value) -> Map<String, Value> {
    let mut content = content.as_object().cloned().unwrap_or_default();
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        if let Some(default) = field.get("default").filter(|default| !default.is_null()) {
            content.entry(name).or_insert_with(|| default.clone());
        }
    }
    content
}

impl ClientHandler for Handler {
    fn get_info(&self) -> ClientConfig {
        let mut info = ClientConfig::default();
        info.protocol_version = ProtocolVersion::LATEST_WITH_INITIALIZE;
        info.client_info = rmcp::model::Implementation::new("tenuto", env!("CARGO_PKG_VERSION"));
        info.capabilities.elicitation = serde_json::from_value(json!({"form": {}})).ok();
        info
    }

    async fn on_tool_list_changed(&self, _: NotificationContext<RoleClient>) {
        self.tools_changed.notify_one();
    }

    async fn create_elicitation(
        &self,
        request: ElicitRequestParams,
        context: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        let answer = self.ask_while_wanted(&json!(request), context).await?;
        Ok(serde_json::from_value(answer).unwrap_or_else(|_| ElicitResult::new(ElicitationAction::Cancel)))
    }

    /// A form comes here if rmcp cannot read its schema, as when a field's default is a fraction.
    async fn on_custom_request(
        &self,
        request: CustomRequest,
        context: RequestContext<RoleClient>,
    ) -> Result<CustomResult, ErrorData> {
        match (request.method.as_str(), &request.params) {
            ("elicitation/create", Some(form)) => self.ask_while_wanted(form, context).await.map(CustomResult),
            _ => Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, request.method, None)),
        }
    }
}

/// Counts what is under way.
#[derive(Default)]
pub(super) struct Gauge(watch::Sender<usize>);

pub(super) struct Entered<'a>(&'a Gauge);

impl Gauge {
    pub fn enter(&self) -> Entered<'_> {
        self.0.send_modify(|count| *count += 1);
        Entered(self)
    }

    pub fn count(&self) -> usize {
        *self.0.borrow()
    }

    pub async fn until(&self, holds: impl Fn(usize) -> bool) {
        let _ = self.0.subscribe().wait_for(|count| holds(*count)).await;
    }
}

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        self.0.0.send_modify(|count| *count -= 1);
    }
}
