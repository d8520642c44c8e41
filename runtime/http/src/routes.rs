//! The one table of routes. The router and the OpenAPI document are both made from it.

use axum::extract::rejection::RawPathParamsRejection;
use axum::extract::{RawPathParams, Request};
use axum::http::{Method as Verb, StatusCode};
use axum::response::{IntoResponse, Response};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::Value;
use tenuto_protocol::methods::*;
use tenuto_protocol::{Error, ErrorCode, EventJson, Result, Success, WatchEntry};

use crate::gate::Gate;
use crate::input::{self, Field, Place};
use crate::reply;
use crate::streams::{self, FeedParams, LogParams};

pub struct Route {
    pub verb: Verb,
    pub path: &'static str,
    pub name: &'static str,
    pub summary: &'static str,
    pub action: Action,
    pub status: StatusCode,
    /// The params, each with its place in a request.
    pub fields: Vec<Field>,
    pub params: fn(&mut SchemaGenerator) -> Schema,
    /// Of the body, or of each event's data.
    pub result: fn(&mut SchemaGenerator) -> Schema,
}

#[derive(Clone, Copy)]
pub enum Action {
    Call(&'static str),
    StreamLog,
    StreamFeed,
}

impl Action {
    pub fn method(self) -> &'static str {
        match self {
            Self::Call(method) => method,
            Self::StreamLog => Observe::NAME,
            Self::StreamFeed => Watch::NAME,
        }
    }
}

#[rustfmt::skip]
pub fn all() -> Vec<Route> {
    let (get, post, delete) = (&Verb::GET, &Verb::POST, &Verb::DELETE);
    vec![
        call::<CreateThread>(post, "/v1/threads", "createThread").answers(StatusCode::CREATED),
        call::<ListThreads>(get, "/v1/threads", "listThreads"),
        call::<GetThread>(get, "/v1/threads/{id}", "getThread"),
        call::<Delete>(delete, "/v1/threads/{id}", "deleteThread"),
        call::<RenameThread>(post, "/v1/threads/{id}/title", "renameThread"),
        call::<ReadLog>(get, "/v1/threads/{id}/log", "readLog"),
        call::<SendMessage>(post, "/v1/threads/{id}/messages", "sendMessage").answers(StatusCode::ACCEPTED),
        call::<WaitForRun>(get, "/v1/threads/{id}/messages/{messageId}/wait", "waitForRun"),
        call::<GetTranscript>(get, "/v1/threads/{id}/transcript", "getTranscript"),
        call::<Abort>(post, "/v1/threads/{id}/abort", "abort"),
        call::<Interrupt>(post, "/v1/threads/{id}/interrupt", "interrupt"),
        call::<Suspend>(post, "/v1/threads/{id}/suspend", "suspend"),
        call::<AnswerRequest>(post, "/v1/threads/{id}/requests/{requestId}", "answerRequest"),
        call::<GetSettlement>(get, "/v1/threads/{id}/requests/{requestId}/settlement", "getSettlement"),
        call::<Retry>(post, "/v1/threads/{id}/retry", "retry").answers(StatusCode::ACCEPTED),
        call::<Compact>(post, "/v1/threads/{id}/compact", "compact"),
        call::<HandOff>(post, "/v1/threads/{id}/handoff", "handOff").answers(StatusCode::ACCEPTED),
        call::<ListRewindPoints>(get, "/v1/threads/{id}/rewind-points", "listRewindPoints"),
        call::<PreviewRewind>(get, "/v1/threads/{id}/rewind-points/{eventId}", "previewRewind"),
        call::<Rewind>(post, "/v1/threads/{id}/rewind", "rewind"),
        call::<UndoRewind>(post, "/v1/threads/{id}/rewind/undo", "undoRewind"),
        call::<GetMode>(get, "/v1/threads/{id}/mode", "getMode"),
        call::<SetMode>(post, "/v1/threads/{id}/mode", "setMode"),
        call::<ReadPlan>(get, "/v1/threads/{id}/plan", "readPlan"),
        call::<UpdatePlan>(post, "/v1/threads/{id}/plan", "updatePlan"),
        call::<DeletePlan>(delete, "/v1/threads/{id}/plan", "deletePlan"),
        call::<ReadTodos>(get, "/v1/threads/{id}/todos", "readTodos"),
        call::<ListTasks>(get, "/v1/threads/{id}/jobs", "listJobs"),
        call::<GetTaskProgress>(get, "/v1/threads/{id}/jobs/{jobId}", "getJobProgress"),
        call::<CancelTask>(delete, "/v1/threads/{id}/jobs/{jobId}", "cancelJob"),
        call::<ListTimers>(get, "/v1/threads/{id}/timers", "listTimers"),
        call::<AddTimer>(post, "/v1/threads/{id}/timers", "addTimer").answers(StatusCode::CREATED),
        call::<StopTimer>(delete, "/v1/threads/{id}/timers/{timerId}", "stopTimer"),
        call::<WhoAmI>(get, "/v1/threads/{id}/seat", "whoAmI"),
        call::<ListSeats>(get, "/v1/seats", "listSeats"),
        call::<Spawn>(post, "/v1/seats/{workspace}/{label}", "spawn").answers(StatusCode::CREATED),
        call::<Despawn>(delete, "/v1/seats/{workspace}/{label}", "despawn"),
        call::<Recharter>(post, "/v1/seats/{workspace}/{label}/charter", "updateSeat"),
        call::<SendMail>(post, "/v1/seats/{workspace}/{label}/mail", "sendMail").answers(StatusCode::ACCEPTED),
        call::<ListMail>(get, "/v1/mail", "listMail"),
        call::<ListRequests>(get, "/v1/requests", "listRequests"),
        call::<CountRequests>(get, "/v1/requests/count", "countRequests"),
        call::<ListStalls>(get, "/v1/stalls", "listStalls"),
        call::<GetUsage>(get, "/v1/usage", "getUsage"),
        call::<ListWorkspaces>(get, "/v1/workspaces", "listWorkspaces"),
        call::<GetAccess>(get, "/v1/access", "getAccess"),
        route::<LogParams, EventJson>(get, "/v1/threads/{id}/events", "followThread", streams::LOG, Action::StreamLog),
        route::<FeedParams, WatchEntry>(get, "/v1/events", "watch", streams::FEED, Action::StreamFeed),
    ]
}

fn call<M>(verb: &Verb, path: &'static str, name: &'static str) -> Route
where
    M: Method<Params: JsonSchema, Result: JsonSchema>,
{
    route::<M::Params, M::Result>(verb, path, name, M::SUMMARY.trim(), Action::Call(M::NAME))
}

fn route<Params: JsonSchema, Reply: JsonSchema>(
    verb: &Verb,
    path: &'static str,
    name: &'static str,
    summary: &'static str,
    action: Action,
) -> Route {
    let fields = input::fields(&Params::json_schema(&mut SchemaGenerator::default()), verb, path);
    let (params, result) = (Params::json_schema, SchemaGenerator::subschema_for::<Reply>);
    Route { verb: verb.clone(), path, name, summary, action, status: StatusCode::OK, fields, params, result }
}

impl Route {
    fn answers(self, status: StatusCode) -> Self {
        Self { status, ..self }
    }

    pub fn fields_in(&self, place: Place) -> impl Iterator<Item = &Field> {
        self.fields.iter().filter(move |field| field.place == place)
    }

    pub async fn serve(
        &self,
        gate: &Gate,
        path: Result<RawPathParams, RawPathParamsRejection>,
        request: Request,
    ) -> Result<Response> {
        let visitor = gate.admit(request.headers())?;
        let path = path.map_err(|_| Error::invalid_params("The path is not UTF-8. Percent-encode it as UTF-8."))?;
        let params = Value::Object(input::gather(self, &path, request).await?);
        let method = match self.action {
            Action::Call(method) => method,
            Action::StreamLog => return streams::log(visitor, params).await,
            Action::StreamFeed => return streams::feed(visitor, params).await,
        };
        let call = visitor.call(method, &params.to_string());
        // A client that hangs up ends its wait, but never leaves a write half done.
        let result = match self.verb {
            Verb::GET => call.await?,
            _ => tokio::spawn(call).await.map_err(|_| Error::new(ErrorCode::Internal, "The request hit a bug."))??,
        };
        // Protocol v3 reports this one failure as a result.
        if method == Delete::NAME && serde_json::from_str(result.get()).is_ok_and(|it: Success| !it.success) {
            return Err(Error::no_such_session(&params["sessionId"].as_str().unwrap_or_default().into()));
        }
        Ok((self.status, reply::json(result)).into_response())
    }
}
