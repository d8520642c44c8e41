use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};
use tenuto_protocol::{RUNTIME_VERSION, Success};

use crate::ag_ui;
use crate::input::{Field, Place};
use crate::operations::{HEALTH, METRICS, READY};
use crate::reply::Refusal;
use crate::routes::{Action, Route};

/// The OpenAPI 3.1 document of these routes.
pub fn document(routes: &[Route]) -> Value {
    let settings = SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
    let mut generator = settings.into_generator();
    let success = json!(generator.subschema_for::<Success>());
    let probed = responses(200, "application/json", success, &mut generator);
    let probe = |name, summary| {
        let operation = json!({ "operationId": name, "summary": summary, "security": [], "responses": probed });
        json!({ "get": operation })
    };
    let mut paths = json!({
        HEALTH: probe("getHealth", "Says that the server is up."),
        READY: probe("getReadiness", "Says that the server is up, and that its store answers."),
        METRICS: { "get": {
            "operationId": "getMetrics",
            "summary": "The process's metrics, in Prometheus's text format.",
            "responses": responses(200, "text/plain", json!({ "type": "string" }), &mut generator),
        }},
    });
    let (text, objects) = (json!({ "type": "string" }), json!({ "type": "array", "items": { "type": "object" } }));
    let input = json!({
        "type": "object",
        "description": "AG-UI 1.0's `RunAgentInput`. These are the fields that Tenuto reads.",
        "properties": {
            "threadId": text, "runId": text, "protocolVersion": text,
            "messages": objects, "tools": objects, "context": objects, "resume": objects,
            "forwardedProps": { "type": "object", "properties": { "workspace": text, "model": text } },
        },
        "required": ["threadId", "runId", "messages"],
    });
    let events = server_sent_event(json!({ "type": "object", "description": "An event of AG-UI 1.0." }));
    paths[ag_ui::PATH]["post"] = json!({
        "operationId": "runAgent",
        "summary": "Runs a thread for an AG-UI client.",
        "parameters": [],
        "requestBody": { "required": true, "content": { "application/json": { "schema": input } } },
        "responses": responses(200, "text/event-stream", events, &mut generator),
    });
    for route in routes {
        paths[route.path][route.verb.as_str().to_lowercase()] = operation(route, &mut generator);
    }
    json!({
        "openapi": "3.1.0",
        "info": { "title": "Tenuto", "version": RUNTIME_VERSION, "license": { "name": "MIT", "identifier": "MIT" } },
        "security": [{ "token": [] }],
        "paths": paths,
        "components": {
            "securitySchemes": { "token": { "type": "http", "scheme": "bearer" } },
            "schemas": generator.definitions(),
        },
    })
}

fn operation(route: &Route, generator: &mut SchemaGenerator) -> Value {
    let (params, result) = ((route.params)(generator).to_value(), (route.result)(generator));
    let schema = |field: &Field| params["properties"][&field.param].clone();
    let places = [(Place::Path, "path"), (Place::Query, "query"), (Place::Header, "header")];
    let parameters = places.into_iter().flat_map(|(place, word)| {
        route.fields_in(place).map(move |field| {
            json!({ "name": field.name, "in": word, "required": field.is_required, "schema": never_null(schema(field)) })
        })
    });
    let mut operation = json!({
        "operationId": route.name,
        "summary": route.summary,
        "parameters": parameters.collect::<Vec<_>>(),
    });
    let properties: Map<_, _> = route.fields_in(Place::Body).map(|field| (field.name.clone(), schema(field))).collect();
    if !properties.is_empty() {
        let required: Vec<_> = route.fields_in(Place::Body).filter(|it| it.is_required).map(|it| &it.name).collect();
        let body =
            json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false });
        operation["requestBody"] =
            json!({ "required": !required.is_empty(), "content": { "application/json": { "schema": body } } });
    }
    let (media, result) = match route.action {
        Action::Call(method) => {
            operation["description"] = format!("The result is that of the method `{method}`.").into();
            ("application/json", json!(result))
        }
        Action::StreamLog | Action::StreamFeed => ("text/event-stream", server_sent_event(json!(result))),
    };
    operation["responses"] = responses(route.status.as_u16(), media, result, generator);
    operation
}

fn responses(status: u16, media: &str, schema: Value, generator: &mut SchemaGenerator) -> Value {
    let refusal = json!({ "application/json": { "schema": generator.subschema_for::<Refusal>() } });
    json!({
        status.to_string(): { "description": "Success.", "content": { media: { "schema": schema } } },
        "4XX": { "description": "The request was refused, and stored nothing.", "content": refusal },
        "5XX": { "description": "The store failed, or the runtime is ending.", "content": refusal },
    })
}

/// OpenAPI 3.1 has no form for a stream's items, so this says in words what the data of each is.
fn server_sent_event(data: Value) -> Value {
    json!({ "type": "string", "description": "Server-sent events. The data of an unnamed one fits `x-data`.", "x-data": data })
}

/// Outside a body, an optional param can only be left out.
fn never_null(mut schema: Value) -> Value {
    if let Some(kind) = schema["type"].get(0).cloned() {
        schema["type"] = kind;
    }
    schema
}
