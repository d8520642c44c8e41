//! OpenAI Responses.

use serde_json::{Value, json};
use tenuto_engine::{ModelEvent, ModelRequest};
use tenuto_protocol::ErrorCode::*;

use crate::apis::{Api::Responses, typed_stream};
use crate::server::{Response, Server};
use crate::support::*;

pub fn message(text: &str) -> Value {
    let content = json!([{"type": "output_text", "text": text, "annotations": []}]);
    json!({"type": "message", "role": "assistant", "status": "completed", "content": content})
}

pub fn reasoning(seal: &str) -> Value {
    json!({"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "hm"}],
        "encrypted_content": seal})
}

pub fn function_call(id: &str, name: &str) -> Value {
    json!({"type": "function_call", "id": "fc_1", "call_id": id, "name": name, "arguments": "{\"a\":1}"})
}

fn response(items: &[Value]) -> Value {
    let usage = json!({"input_tokens": 9, "output_tokens": 5, "input_tokens_details": {"cached_tokens": 2},
        "output_tokens_details": {"reasoning_tokens": 1}});
    json!({"object": "response", "model": "real", "status": "completed", "error": null,
        "output": items, "usage": usage})
}

pub fn events(items: &[Value]) -> Vec<Value> {
    let mut events = vec![json!({"type": "response.created", "response": {"status": "in_progress", "output": []}})];
    for item in items {
        events.push(json!({"type": "response.output_item.added", "item": {"type": item["type"]}}));
        for (kind, pointer) in [
            ("output_text", "/content/0/text"),
            ("reasoning_summary_text", "/summary/0/text"),
            ("function_call_arguments", "/arguments"),
        ] {
            events.extend(
                item.pointer(pointer).map(|delta| json!({"type": format!("response.{kind}.delta"), "delta": delta})),
            );
        }
        events.push(json!({"type": "response.output_item.done", "item": item}));
    }
    events.push(json!({"type": "response.completed", "response": response(items)}));
    events
}

pub fn streamed(items: &[Value]) -> Response {
    typed_stream(&events(items))
}

async fn outcome_of(response: Response) -> Outcome {
    greet(&Responses.endpoint(&Server::start([response]).await, json!({"maxRetries": 0}))).await
}

/// What is sent for a reply of `items` in the next request.
async fn replayed(items: &[Value], options: Value) -> Vec<Value> {
    let server = Server::start([streamed(items)]).await;
    let endpoint = Responses.endpoint(&server, options);
    call(&endpoint, request(&[entry(greet(&endpoint).await.reply())])).await.reply();
    Responses.history(&server.last().body)
}

#[tokio::test]
async fn a_request_is_stateless_asks_for_encrypted_reasoning_and_has_plain_function_tools() {
    let server = Server::start([Responses.ok()]).await;
    let (history, tools) = ([user("a"), called("c1", "f"), result("c1", "r"), said("b")], [tool("f", Value::Null)]);
    let request = ModelRequest { system: "be brief".into(), tools: tools.iter().collect(), ..request(&history) };
    call(&Responses.endpoint(&server, json!({})), request).await.reply();
    let expected = json!({
        "model": "m", "stream": true, "store": false, "instructions": "be brief",
            "include": ["reasoning.encrypted_content"],
        "input": [
            {"type": "message", "role": "user", "content": [{"type": "input_text", "text": "a"}]},
            {"type": "function_call", "call_id": "c1", "name": "f", "arguments": "{\"a\":1}"},
            {"type": "function_call_output", "call_id": "c1", "output": "r"},
            {"type": "message", "role": "assistant", "content": "b"},
        ],
        "tools": [{"type": "function", "name": "f", "strict": false, "parameters": {"type": "object",
            "properties": {}}}],
    });
    assert_eq!((&*server.last().line, server.last().body), ("POST /v1/responses HTTP/1.1", expected));

    for options in [json!({"compat": {"encryptedReasoning": false}}), json!({"wireModel": "gpt-4.1"})] {
        greet(&Responses.endpoint(&server, options)).await.reply();
        assert_eq!(server.last().body.get("include"), None);
    }
}

#[tokio::test]
async fn a_reply_reads_the_same_streamed_whole_or_with_no_output_in_its_last_event() {
    let items = [reasoning("seal"), message("one"), message("two"), function_call("a", "f")];
    let mut bare = events(&items);
    bare.last_mut().unwrap()["response"]["output"] = json!([]);
    for response in [streamed(&items), typed_stream(&bare), Response::whole(200, "", response(&items))] {
        let outcome = outcome_of(response).await;
        let deltas =
            outcome.0.iter().filter_map(|it| if let ModelEvent::Text(text) = it { Some(&**text) } else { None });
        let reply = outcome.reply();
        assert_eq!([&deltas.collect::<String>(), &reply.text], ["one\n\ntwo"; 2]);
        assert_eq!((reply.reasoning.as_deref(), reply.finish_reason.as_deref()), (Some("hm"), Some("tool_calls")));
        assert_eq!([&*reply.model, &*reply.calls[0].id, &*reply.calls[0].arguments], ["real", "a", "{\"a\":1}"]);
        assert_eq!(
            json!(reply.usage),
            json!({"inputTokens": 9, "outputTokens": 5, "cacheReadTokens": 2, "reasoningTokens": 1})
        );
    }
}

#[tokio::test]
async fn reasoning_goes_back_verbatim_with_the_item_that_followed_it_or_not_at_all() {
    let mut said = message("looking");
    (said["id"], said["phase"]) = ("msg_1".into(), "commentary".into());
    let items = [reasoning("seal"), said, function_call("a", "f")];
    assert_eq!(replayed(&items, json!({})).await, items);
    assert_eq!(replayed(&[&items[..], &[reasoning("cut off")]].concat(), json!({})).await, items);
    assert_eq!(replayed(&items[..1], json!({})).await.len(), 0);

    let mut without = items[1..].to_vec();
    without[0] = json!({"type": "message", "role": "assistant", "content": "looking", "phase": "commentary"});
    without[1].as_object_mut().unwrap().remove("id");
    assert_eq!(replayed(&items, json!({"compat": {"encryptedReasoning": false}})).await, without);
    assert_eq!(replayed(&[&[reasoning("")], &items[1..]].concat(), json!({})).await, without);
}

#[tokio::test]
async fn a_response_that_failed_over_its_input_is_not_worth_retrying() {
    for code in ["bio_policy", "data_residency_mismatch", "invalid_base64_image", "image_too_large", "empty_image_file"]
    {
        let failed = json!({"type": "response.failed", "response": {"error": {"code": code, "message": "No."}}});
        assert_eq!(outcome_of(typed_stream(&[failed])).await.failure().code, ModelRejected, "{code}");
    }
}

#[tokio::test]
async fn no_other_ending_passes_for_completion() {
    let ended = |status: &str, field: &str, value: Value| {
        json!({"type": format!("response.{status}"),
        "response": {"status": status, "output": [], field: value}})
    };
    let limited = json!({"type": "error", "error": {"type": "too_many_requests", "message": "Slow down"}});
    let begun = json!({"type": "response.output_item.added", "item": {"type": "function_call"}});
    for (events, code, words) in [
        (
            vec![ended("failed", "error", json!({"code": "context_length_exceeded", "message": "long"}))],
            ModelContextOverflow,
            "long",
        ),
        (vec![ended("failed", "error", Value::Null), limited], ModelRateLimited, "Slow down"),
        (vec![ended("failed", "error", Value::Null)], ModelUnavailable, "no reason"),
        (vec![ended("cancelled", "error", Value::Null)], ModelUnavailable, "cancelled"),
        (vec![ended("incomplete", "incomplete_details", json!({"reason": "odd"}))], ModelInvalidResponse, "odd"),
        (vec![begun, ended("completed", "error", Value::Null)], ModelInvalidResponse, "before it was complete"),
    ] {
        let failure = outcome_of(typed_stream(&events)).await.failure();
        assert!(failure.code == code && failure.message.contains(words), "{words}: {failure:?}");
    }
    let incomplete = |reason| typed_stream(&[ended("incomplete", "incomplete_details", json!({"reason": reason}))]);
    assert!(outcome_of(incomplete("max_output_tokens")).await.reply().is_cut_off);
    assert!(outcome_of(incomplete("content_filter")).await.failure().message.contains("content filter"));
}
