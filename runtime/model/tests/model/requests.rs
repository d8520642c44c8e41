//! What goes on the wire.

use serde_json::{Value, json};
use tenuto_engine::ModelRequest;
use tenuto_model::Conversation;
use tenuto_protocol::ErrorCode;

use crate::server::Server;
use crate::support::*;

#[tokio::test]
async fn a_request_holds_the_history_and_nothing_that_was_not_asked_for() {
    let server = Server::start([ok()]).await;
    let history =
        [user("a\0\"\u{2028}"), called("c1", "f"), result("c1", "r"), user("b"), said(""), user("c"), said("d")];
    let request = ModelRequest { system: "be brief".into(), stream: false, ..request(&history) };
    call(&server.endpoint(json!({})), request).await.reply();

    let call = json!({"id": "c1", "type": "function", "function": {"name": "f", "arguments": "{\"a\":1}"}});
    let messages = json!([
        {"role": "system", "content": "be brief"},
        {"role": "user", "content": "a\0\"\u{2028}"},
        {"role": "assistant", "content": null, "tool_calls": [call]},
        {"role": "tool", "content": "r", "tool_call_id": "c1"},
        {"role": "user", "content": "b"},
        {"role": "user", "content": "c"},
        {"role": "assistant", "content": "d"},
    ]);
    let sent = server.last();
    assert_eq!(sent.line, "POST /v1/chat/completions HTTP/1.1");
    let usage = json!({"include_usage": true});
    assert_eq!(sent.body, json!({"model": "m", "messages": messages, "stream": true, "stream_options": usage}));
    assert!(sent.headers.contains_key("content-length") && !sent.headers.contains_key("authorization"));
}

#[tokio::test]
async fn a_mistral_model_gets_alternating_roles_and_short_ids() {
    let server = Server::start([ok()]).await;
    let history =
        [user("a\""), user(""), user("\"b"), called("call_long_id", "f"), result("call_long_id", "r"), user("c")];
    let switches = json!({"compat": {"mergeUserMessages": true, "bridgeToolResults": true, "shortCallIds": true}});
    for options in [json!({"wireModel": "Devstral-Small"}), switches] {
        call(&server.endpoint(options), request(&history)).await.reply();
        let messages = server.last().body["messages"].as_array().unwrap().clone();
        let roles: Vec<_> = messages.iter().map(|message| message["role"].clone()).collect();
        assert_eq!(roles, ["user", "assistant", "tool", "assistant", "user"]);
        assert_eq!(messages[0]["content"], "a\"\n\n\n\n\"b");
        let id = messages[1]["tool_calls"][0]["id"].as_str().unwrap();
        assert!(id.len() == 9 && id.chars().all(char::is_alphanumeric) && messages[2]["tool_call_id"] == id, "{id}");
    }
}

#[tokio::test]
async fn reasoning_and_signatures_go_back_to_their_origin_alone() {
    for field in ["reasoning_content", "reasoning"] {
        let signature = json!({"google": {"thought_signature": "sig"}});
        let function = json!({"name": "f", "arguments": "{}"});
        let sealed = json!({"type": "reasoning.encrypted", "index": 0, "data": "x"});
        let response = deltas([
            json!({field: "th", "reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "th", "signature": ""}]}),
            json!({field: "ink", "reasoning_details": [{"type": "reasoning.text", "index": 0, "text": "ink"}]}),
            json!({"reasoning_details": [{"type": "reasoning.text", "index": 0, "signature": "s"}, sealed, sealed]}),
            json!({"tool_calls": [{"id": "a", "function": function}, {"extra_content": signature}]}),
            json!({"tool_calls": [{"id": "b", "function": function}]}),
        ]);
        let (server, other) = (Server::start([response]).await, Server::start([ok()]).await);
        let reply = greet(&server.endpoint(json!({}))).await.reply();
        let history = [user("hi"), entry(reply), result("a", ""), result("b", "")];
        let sent = async |server: &Server, options| {
            call(&server.endpoint(options), request(&history)).await.reply();
            server.last().body["messages"][1].clone()
        };

        let calls = ["a", "b"].map(|id| json!({"id": id, "type": "function", "function": function}));
        let mut expected = json!({"role": "assistant", "content": null, "tool_calls": calls});
        assert_eq!(sent(&other, json!({})).await, expected);
        assert_eq!(sent(&server, json!({"wireModel": "another"})).await, expected);
        expected["tool_calls"][0]["extra_content"] = signature;
        assert_eq!(sent(&server, json!({"compat": {"returnReasoning": false}})).await, expected);
        expected[field] = "think".into();
        expected["reasoning_details"] =
            json!([{"type": "reasoning.text", "index": 0, "text": "think", "signature": "s"}, sealed, sealed]);
        assert_eq!(sent(&server, json!({})).await, expected);
    }
}

#[tokio::test]
async fn tool_names_that_providers_refuse_get_aliases_both_ways() {
    let long = "x".repeat(80);
    let names = ["fs.read", "fs/read", "fs_read", "größe", &long];
    let tools = names.map(|name| tool(name, Value::Null));
    let history = [user("hi"), called("c", "fs.read"), result("c", "")];
    let request = ModelRequest { tools: tools.iter().collect(), ..request(&history) };
    let server = Server::start([ok()]).await;
    call(&server.endpoint(json!({})), request.clone()).await.reply();
    let body = server.last().body;
    let aliases: Vec<&str> = (0..5).map(|at| body["tools"][at]["function"]["name"].as_str().unwrap()).collect();
    assert!(aliases.iter().all(|it| it.len() <= 64 && it.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')));
    assert_eq!(body["messages"][1]["tool_calls"][0]["function"]["name"], aliases[0]);

    let calls = aliases.iter().map(|alias| json!({"tool_calls": [{"id": alias, "function": {"name": alias}}]}));
    let reply = call(&Server::start([deltas(calls)]).await.endpoint(json!({})), request).await.reply();
    assert_eq!(reply.calls.iter().map(|call| &call.name).collect::<Vec<_>>(), names);
}

#[tokio::test]
async fn an_awkward_schema_is_rewritten_or_left_out_with_one_warning() {
    let plain = json!({"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"]});
    let (defs, number) = (json!({"P": plain}), json!({"type": "number"}));
    let union = json!({"oneOf": [{"$ref": "#/$defs/P"}, {"properties": {"a": number, "b": number}}], "$defs": defs});
    let tools = [
        tool("plain", plain.clone()),
        tool("text", json!({"type": "string"})),
        tool("union", union),
        tool("empty", json!({})),
        tool("referred", json!({"$ref": "#/$defs/P", "$defs": defs})),
    ];
    let server = Server::start([ok()]).await;
    let (endpoint, mut conversation, history) = (server.endpoint(json!({})), Conversation::default(), [user("hi")]);
    let request = ModelRequest { tools: tools.iter().collect(), ..request(&history) };
    let outcome = call_in(&mut conversation, &endpoint, request.clone()).await;
    assert!(matches!(outcome.warnings()[..], [a, b] if a.contains("`text`") && b.contains("`union`")), "{outcome:?}");
    assert_eq!(call_in(&mut conversation, &endpoint, request).await.warnings().len(), 0);

    let sent = server.last().body["tools"].as_array().unwrap().clone();
    let merged = json!({"a": {"anyOf": [{"type": "string"}, number]}, "b": number});
    let expected = [
        plain.clone(),
        json!({"type": "object", "properties": merged, "$defs": defs}),
        json!({"type": "object", "properties": {}}),
        json!({"type": "object", "properties": plain["properties"], "required": ["a"], "$defs": defs}),
    ];
    assert_eq!(sent.iter().map(|tool| tool["function"]["parameters"].clone()).collect::<Vec<_>>(), expected);
}

#[tokio::test]
async fn a_request_past_a_limit_is_not_sent() {
    let server = Server::start([ok()]).await;
    let (tools, history) = ([tool("a", Value::Null), tool("b", Value::Null)], [user(&"word ".repeat(1_000))]);
    let request = ModelRequest { tools: tools.iter().collect(), ..request(&history) };
    let many = call(&server.endpoint(json!({"compat": {"maxTools": 1}})), request.clone()).await.failure();
    assert!(many.message.contains("has 2 tools"), "{many:?}");
    let long = call(&server.endpoint(json!({"maxPromptTokens": 500})), request).await.failure();
    assert_eq!((long.code, server.requests().len()), (ErrorCode::ModelContextOverflow, 0));
}
