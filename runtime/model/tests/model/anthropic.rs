//! Anthropic Messages.

use serde_json::{Value, json};
use tenuto_engine::{Entry, ModelEvent, ModelRequest};
use tenuto_protocol::ErrorCode::*;

use crate::apis::{Api::Messages, typed_stream};
use crate::server::{Response, Server};
use crate::support::*;

pub fn thinking(text: &str, signature: &str) -> Value {
    json!({"type": "thinking", "thinking": text, "signature": signature})
}

pub fn tool_use(id: &str, name: &str) -> Value {
    json!({"type": "tool_use", "id": id, "name": name, "input": {"a": 1}})
}

fn text(text: &str) -> Value {
    json!({"type": "text", "text": text})
}

pub fn events(blocks: &[Value], stop_reason: &str) -> Vec<Value> {
    let usage = json!({"input_tokens": 3, "cache_creation_input_tokens": 20,
        "cache_read_input_tokens": 100, "output_tokens": 1});
    let message = json!({"model": "real", "content": [], "stop_reason": null, "usage": usage});
    let mut events = vec![json!({"type": "message_start", "message": message}), json!({"type": "ping"})];
    for (index, block) in blocks.iter().enumerate() {
        let (mut start, mut deltas) = (block.clone(), Vec::new());
        for field in ["text", "thinking", "signature"].into_iter().filter(|field| block.get(field).is_some()) {
            start[field] = "".into();
            deltas.push(json!({"type": format!("{field}_delta"), field: block[field]}));
        }
        if let Some(input) = start.get_mut("input") {
            let input = std::mem::replace(input, json!({})).to_string();
            deltas.extend(
                ["", &input[..1], &input[1..]].map(|it| json!({"type": "input_json_delta", "partial_json": it})),
            );
        }
        events.push(json!({"type": "content_block_start", "index": index, "content_block": start}));
        events
            .extend(deltas.iter().map(|delta| json!({"type": "content_block_delta", "index": index, "delta": delta})));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let usage = json!({"input_tokens": 3, "cache_read_input_tokens": null, "output_tokens": 7});
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    events
}

pub fn streamed(blocks: &[Value], stop_reason: &str) -> Response {
    typed_stream(&events(blocks, stop_reason))
}

fn whole(blocks: &[Value], stop_reason: &str) -> Response {
    let usage = json!({"input_tokens": 3, "cache_creation_input_tokens": 20,
        "cache_read_input_tokens": 100, "output_tokens": 7});
    Response::whole(
        200,
        "",
        json!({"type": "message", "model": "real", "content": blocks, "stop_reason": stop_reason, "usage": usage}),
    )
}

async fn outcome_of(response: Response) -> Outcome {
    let options = json!({"maxRetries": 1, "timeouts": {"retryWaitMs": 1}});
    greet(&Messages.endpoint(&Server::start([response]).await, options)).await
}

async fn body_of(options: Value, request: ModelRequest<'_>) -> Value {
    let server = Server::start([Messages.ok()]).await;
    call(&Messages.endpoint(&server, options), request).await.reply();
    server.last().body
}

#[tokio::test]
async fn a_request_alternates_roles_leads_with_results_has_no_blank_text_and_is_marked_for_the_cache() {
    let failed = Entry::ToolResult { id: "c2".into(), text: "no".into(), is_error: true };
    let history =
        [user(" "), said("\n"), user("a"), called("c1", "f"), result("c1", ""), called("c2", "f"), failed, user("b")];
    let tools = [tool("f", Value::Null), tool("g", Value::Null)];
    let request = ModelRequest { system: "be brief".into(), tools: tools.iter().collect(), ..request(&history) };

    let (mark, schema) = (json!({"type": "ephemeral"}), json!({"type": "object", "properties": {}}));
    let expected = json!({
        "system": [{"type": "text", "text": "be brief", "cache_control": mark}],
        "messages": [
            {"role": "user", "content": [text("(empty)"), text("a")]},
            {"role": "assistant", "content": [tool_use("c1", "f")]},
            {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "cache_control": mark}]},
            {"role": "assistant", "content": [tool_use("c2", "f")]},
            {"role": "user", "content": [
                {"type": "tool_result", "tool_use_id": "c2", "content": "no", "is_error": true},
                {"type": "text", "text": "b", "cache_control": mark},
            ]},
        ],
        "tools": [{"name": "f", "input_schema": schema}, {"name": "g", "input_schema": schema, "cache_control": mark}],
        "max_tokens": 8192, "stream": true, "model": "m",
    });
    assert_eq!(body_of(json!({}), request.clone()).await, expected);
    assert!(!body_of(json!({"compat": {"cacheMarkers": false}}), request).await.to_string().contains("cache_control"));
}

#[tokio::test]
async fn the_base_url_may_have_v1_or_not_and_a_token_replaces_the_key() {
    let server = Server::start([Messages.ok()]).await;
    for (path, token) in [("/gate", None), ("/gate/v1/", Some("token"))] {
        let options = json!({"baseUrl": format!("{}{path}", server.url), "apiKey": "key", "bearerToken": token});
        greet(&endpoint(Messages.options(options)).unwrap()).await.reply();
        let sent = server.last();
        assert_eq!(
            (&*sent.line, &*sent.headers["anthropic-version"]),
            ("POST /gate/v1/messages HTTP/1.1", "2023-06-01")
        );
        let credentials = ["x-api-key", "authorization"].map(|name| sent.headers.get(name).map(String::as_str));
        assert_eq!(credentials, if token.is_some() { [None, Some("Bearer token")] } else { [Some("key"), None] });
    }
}

#[tokio::test]
async fn thinking_goes_back_verbatim_and_in_order_though_a_hook_rewrote_a_call() {
    let redacted = json!({"type": "redacted_thinking", "data": "x"});
    let mut blocks = vec![
        thinking("é\n", "s1"),
        text("one"),
        redacted,
        tool_use("a", "f"),
        thinking("", "s2"),
        text("two"),
        tool_use("b", "g"),
    ];
    for response in [streamed(&blocks, "tool_use"), whole(&blocks, "tool_use")] {
        let server = Server::start([response]).await;
        let endpoint = Messages.endpoint(&server, json!({}));
        let outcome = greet(&endpoint).await;
        assert_eq!(outcome.0[0], ModelEvent::Reasoning("é\n".into()));
        let reply = outcome.reply();
        assert_eq!(
            (&*reply.model, &*reply.text, reply.finish_reason.as_deref()),
            ("real", "onetwo", Some("tool_calls"))
        );
        assert_eq!(
            json!(reply.usage),
            json!({"inputTokens": 123, "outputTokens": 7, "cacheReadTokens": 100, "cacheWriteTokens": 20})
        );

        let Entry::Assistant(mut reply) = entry(reply) else { unreachable!() };
        reply.calls[1].arguments = json!({"hooked": true});
        blocks[6]["input"] = json!({"hooked": true});
        call(&endpoint, request(&[user("hi"), Entry::Assistant(reply), result("a", ""), result("b", "")]))
            .await
            .reply();
        assert_eq!(server.last().body["messages"][1]["content"], json!(blocks));
    }
}

#[tokio::test]
async fn an_effort_becomes_what_the_model_takes() {
    let budget = |tokens: u32| json!({"type": "enabled", "budget_tokens": tokens});
    for (options, effort, thinking, config) in [
        (
            json!({"wireModel": "claude-opus-4-6"}),
            "galactic",
            json!({"type": "adaptive", "display": "summarized"}),
            json!({"effort": "galactic"}),
        ),
        (
            json!({"compat": {"thinkingBudget": false}}),
            "low",
            json!({"type": "adaptive", "display": "summarized"}),
            json!({"effort": "low"}),
        ),
        (
            json!({"wireModel": "claude-opus-5"}),
            "minimal",
            json!({"type": "adaptive", "display": "summarized"}),
            json!({"effort": "low"}),
        ),
        (json!({"wireModel": "claude-sonnet-4.5"}), "high", budget(16_384), Value::Null),
        (json!({"wireModel": "claude-sonnet-4-20250514", "maxOutputTokens": 4_000}), "max", budget(3_000), Value::Null),
        (json!({"extraBody": {"thinking": budget(5_000)}}), "none", json!({"type": "disabled"}), Value::Null),
    ] {
        let body = body_of(options, ModelRequest { reasoning_effort: Some(effort), ..request(&[user("hi")]) }).await;
        assert_eq!((&body["thinking"], &body["output_config"]), (&thinking, &config), "{effort}");
    }
    let server = Server::start([Messages.ok()]).await;
    for (options, effort) in [(json!({}), "galactic"), (json!({"maxOutputTokens": 1_024}), "low")] {
        let request = ModelRequest { reasoning_effort: Some(effort), ..request(&[]) };
        let failure = call(&Messages.endpoint(&server, options), request).await.failure();
        assert!(failure.message.contains("`reasoningEffort`") && server.requests().is_empty(), "{failure:?}");
    }
}

#[tokio::test]
async fn a_budget_waits_for_the_end_of_a_turn_that_began_without_thinking() {
    let server = Server::start([Messages.calling("seal", "a", "f")]).await;
    let endpoint = Messages.endpoint(&server, json!({}));
    let own = entry(greet(&endpoint).await.reply());
    let foreign = [user("hi"), called("a", "f"), result("a", "")];
    for (history, expected) in [
        (foreign.to_vec(), "disabled"),
        ([&foreign[..], &[said("done"), user("on")]].concat(), "enabled"),
        (vec![user("hi"), own, result("a", ""), called("b", "f"), result("b", "")], "enabled"),
    ] {
        let outcome = call(&endpoint, ModelRequest { reasoning_effort: Some("low"), ..request(&history) }).await;
        assert_eq!(server.last().body["thinking"]["type"], expected);
        assert_eq!(outcome.warnings().len(), usize::from(expected == "disabled"));
    }
}

#[tokio::test]
async fn a_schema_is_cut_down_to_what_the_api_takes_or_left_to_the_prompt() {
    let rich = json!({"type": "object", "required": ["minimum"], "$defs": {"N": {"type": "integer", "minimum": 1}},
        "properties": {"minimum": {"type": "array", "maxItems": 3,
            "items": {"oneOf": [{"$ref": "#/$defs/N"}, {"const": "x"}]}}}});
    let plain = json!({"type": "object", "required": ["minimum"], "additionalProperties": false,
        "properties": {"minimum": {"type": "array", "items": {"anyOf": [{"type": "integer"}, {"const": "x"}]}}}});
    for (schema, expected) in [
        (rich, plain),
        (json!({"type": "object", "properties": {"next": {"$ref": "#"}}}), Value::Null),
        (json!({"type": "object", "additionalProperties": {"type": "string"}}), Value::Null),
        (json!({"type": "object", "properties": {"any": {}}}), Value::Null),
    ] {
        let body = body_of(json!({}), ModelRequest { output: Some(&output(schema)), ..request(&[user("hi")]) }).await;
        assert_eq!(body["output_config"]["format"]["schema"], expected);
    }
}

#[tokio::test]
async fn each_stop_reason_has_its_own_outcome() {
    let refused = outcome_of(streamed(&[text("I")], "refusal")).await;
    assert!(refused.failure().code == ModelRejected && refused.retries().is_empty(), "{refused:?}");
    let paused = outcome_of(streamed(&[text("so far")], "pause_turn")).await;
    assert_eq!((paused.reply().finish_reason.as_deref(), paused.warnings().len()), (Some("pause_turn"), 1));
    let cut = outcome_of(whole(&[tool_use("a", "f"), tool_use("b", "f")], "max_tokens")).await.reply();
    assert_eq!([&*cut.calls[0].arguments, &*cut.calls[1].arguments], [r#"{"a":1}"#, r#"{"a":1"#]);
    assert_eq!(cut.finish_reason.as_deref(), Some("length"));
    let full = outcome_of(streamed(&[text("so far")], "model_context_window_exceeded")).await;
    assert!(full.failure().code == ModelContextOverflow && full.retries().is_empty(), "{full:?}");
}

#[tokio::test]
async fn the_last_delta_tells_the_tokens_of_thinking_and_the_reason_for_a_refusal() {
    let ending =
        |delta: Value, usage: Value| typed_stream(&[json!({"type": "message_delta", "delta": delta, "usage": usage})]);
    let usage = json!({"output_tokens": 7, "output_tokens_details": {"thinking_tokens": 4}});
    let reply = outcome_of(ending(json!({"stop_reason": "end_turn"}), usage)).await.reply();
    assert_eq!(json!(reply.usage), json!({"outputTokens": 7, "reasoningTokens": 4}));
    let refusal = json!({"stop_reason": "refusal", "stop_details": {"type": "refusal", "explanation": "Too risky"}});
    assert!(outcome_of(ending(refusal, json!({}))).await.failure().message.contains("Too risky"));
}

#[tokio::test]
async fn a_billing_error_inside_a_stream_is_not_retried() {
    let error = json!({"type": "error", "error": {"type": "billing_error", "message": "Pay"}});
    let outcome = outcome_of(typed_stream(&[error])).await;
    assert_eq!((outcome.failure().code, outcome.retries().len()), (ModelQuotaExhausted, 0));
}

#[tokio::test]
async fn an_overload_inside_a_stream_is_retried() {
    let mut events = events(&[text("par")], "end_turn")[..4].to_vec();
    events.push(json!({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}));
    let outcome = outcome_of(typed_stream(&events)).await;
    assert_eq!((outcome.failure().code, outcome.retries().len()), (ModelUnavailable, 1));
}

#[tokio::test]
async fn with_no_model_named_the_first_listed_one_shapes_the_request() {
    let listed = json!({"data": [{"id": "claude-opus-4-6", "display_name": "Opus", "max_input_tokens": 200_000}]});
    let server = Server::start([Response::whole(200, "", listed), Messages.ok()]).await;
    let request = ModelRequest { model: None, ..request(&[]) };
    let reply = call(&Messages.endpoint(&server, json!({})), request).await.reply();
    assert_eq!(
        (&*server.requests()[0].line, reply.context_window),
        ("GET /v1/models?limit=1000 HTTP/1.1", Some(200_000))
    );
    assert_eq!(server.last().body["max_tokens"], 32_000);
}
