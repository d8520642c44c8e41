//! Schemas that providers refuse: a tool's, and a reply's.

use serde_json::{Value, json};
use tenuto_engine::ModelRequest;
use tenuto_model::Conversation;

use crate::apis::{APIS, Api};
use crate::server::{Response, Server};
use crate::support::*;

fn refusal(message: &str) -> Response {
    Response::whole(400, "", json!({"error": {"type": "invalid_request_error", "message": message}}))
}

#[tokio::test]
async fn slips_are_mended_at_any_depth_of_a_tools_schema_and_data_is_left_alone() {
    let data = json!({"type": "array", "required": true});
    let given = json!({"type": "object", "required": ["b"], "$defs": {"L": {"type": ["array", "null"]}}, "properties": {
        "a": {"type": "array", "required": true, "default": data},
        "b": {"required": true, "anyOf": [{"type": "array", "items": {"type": "array"}}]},
        "required": {"type": "object", "required": false, "properties": {"c": {"required": true}}},
    }});
    let list = json!({"type": "array", "items": {}});
    let defs = json!({"L": {"type": ["array", "null"], "items": {}}});
    let expected = json!({"type": "object", "required": ["b", "a"], "$defs": defs, "properties": {
        "a": {"type": "array", "items": {}, "default": data},
        "b": {"anyOf": [{"type": "array", "items": list}]},
        "required": {"type": "object", "required": ["c"], "properties": {"c": {}}},
    }});
    let (server, tool) = (Server::start([ok()]).await, tool("f", given));
    call(&server.endpoint(json!({})), ModelRequest { tools: vec![&tool], ..request(&[]) }).await.reply();
    assert_eq!(server.last().body["tools"][0]["function"]["parameters"], expected);
}

#[tokio::test]
async fn a_refused_tool_is_named_as_the_session_knows_it() {
    let tools = [tool("left_out", json!({"type": "string"})), tool("a", Value::Null), tool("get.image", Value::Null)];
    let history = [user("see"), image()];
    let request = ModelRequest { tools: tools.iter().collect(), vision: Some(true), ..request(&history) };
    let server = Server::start([ok()]).await;
    call(&server.endpoint(json!({})), request.clone()).await.reply();
    let alias = server.last().body["tools"][1]["function"]["name"].as_str().unwrap().to_owned();
    for api in APIS {
        for (message, named) in [
            (&*format!("Invalid schema for function '{alias}': 1 is not of type 'string'."), true),
            ("tools.1.custom.input_schema: JSON schema is invalid.", true),
            ("GenerateContentRequest.tools[0].function_declarations[1].parameters: missing field.", true),
            ("tools.9.custom.input_schema: JSON schema is invalid.", false),
        ] {
            let server = Server::start([refusal(message)]).await;
            let said = call(&api.endpoint(&server, json!({})), request.clone()).await.failure().message;
            let found = ["the tool `get.image`", "excludedTools", "the model's name"].map(|it| said.contains(it));
            assert_eq!((found, server.requests().len()), ([named, named, !named], 1), "{said}");
        }
    }
}

#[tokio::test]
async fn a_reply_schema_that_is_refused_is_left_out_from_then_on_and_another_is_not() {
    let (refused, other) = (output(json!({"type": "string"})), output(json!({"type": "number"})));
    for (api, field, message) in [
        (Api::Chat, "response_format", "Invalid schema for response_format 'response'."),
        (Api::Responses, "text", "Unsupported parameter: 'text.format'."),
        (Api::Messages, "output_config", "The compiled grammar is too large. Simplify your tool schemas."),
        (Api::Messages, "output_config", "Invalid schema: Enum value 'low' does not match declared type."),
    ] {
        let server = Server::start([refusal(message), api.ok()]).await;
        let (endpoint, mut conversation) = (api.endpoint(&server, json!({})), Conversation::default());
        for (output, warnings) in [(&refused, 1), (&refused, 0), (&other, 0)] {
            let request = ModelRequest { output: Some(output), ..request(&[]) };
            let outcome = call_in(&mut conversation, &endpoint, request).await;
            assert_eq!((&*outcome.reply().text, outcome.warnings().len()), ("ok", warnings));
        }
        let sent: Vec<bool> = server.requests().iter().map(|it| it.body.get(field).is_some()).collect();
        assert_eq!(sent, [true, false, false, true], "{api:?}");

        let server = Server::start([refusal(message)]).await;
        let request = ModelRequest { output: Some(&refused), ..request(&[]) };
        call(&api.endpoint(&server, json!({})), request).await.failure();
        assert_eq!(server.requests().len(), 2);
    }
}
