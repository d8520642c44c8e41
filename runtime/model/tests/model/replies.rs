//! Reading what providers send.

use serde_json::{Value, json};
use tenuto_engine::{ModelEvent, ModelRequest};
use tenuto_protocol::Usage;

use crate::server::{Response, Server};
use crate::support::*;

const AWKWARD_STREAM: &str = concat!(
    "\u{feff}: keep-alive\n\n",
    "data:{\"model\":\"\",\"choices\":[],\"error\":\"\"}\r\n\r\n",
    "event: ping\ndata: 1\n\n",
    "data: {\"model\":\"real\",\"choices\":[{\"delta\":{\"reasoning\":\"hm…\"}}]}\r\r",
    "data: {\"choices\":[{\"index\":7,\r\ndata: \"delta\":{\"content\":\"é😀\\ud83d\\u0000\u{2028}\"}}]}\n\n",
    "data: {\"choices\":[{\"delta\":{\"tool_calls\":[{\"id\":\"a\",\"function\":{\"name\":\"f\"}}]}}]}\n\n",
    "data: {\"choices\":[{\"delta\":{\"tool_calls\":[{\"function\":{\"arguments\":\"{}\"}}]}}]}\n\n",
    "data: {\"choices\":[{\"finish_reason\":\"stop\"}]}\n\n",
    "data: {\"choices\":[{\"content_filter_results\":{}}],\"usage\":{\"prompt_tokens\":3}}\n\n",
    "data: [DONE]\n\n",
);

#[tokio::test]
async fn a_stream_reads_the_same_wherever_it_is_split() {
    let bytes = AWKWARD_STREAM.as_bytes();
    let in_two = (1..bytes.len()).map(|at| Response::stream().piece(&bytes[..at]).piece(&bytes[at..]).end());
    let bytewise = bytes.chunks(1).fold(Response::stream(), Response::piece).end();
    let endpoint = Server::start(in_two.chain([bytewise])).await.endpoint(json!({}));
    let text = "é😀\u{fffd}\0\u{2028}";
    for split in 1..=bytes.len() {
        let outcome = greet(&endpoint).await;
        assert_eq!(outcome.0[..2], [ModelEvent::Reasoning("hm…".into()), ModelEvent::Text(text.into())], "{split}");
        let reply = outcome.reply();
        assert_eq!((&*reply.model, &*reply.text, &*reply.calls[0].arguments), ("real", text, "{}"), "{split}");
        assert_eq!(reply.usage, Some(Usage { input_tokens: Some(3), ..Usage::default() }), "{split}");
    }
}

#[tokio::test]
async fn a_stream_cut_anywhere_before_its_finish_reason_is_never_a_success() {
    let finished = AWKWARD_STREAM.find("\"stop\"}]}\n\n").unwrap() + 11;
    let cuts = (1..AWKWARD_STREAM.len()).map(|at| Response::stream().piece(&AWKWARD_STREAM.as_bytes()[..at]).end());
    let endpoint = Server::start(cuts).await.endpoint(json!({"maxRetries": 0}));
    for at in 1..AWKWARD_STREAM.len() {
        let outcome = greet(&endpoint).await;
        assert_eq!(matches!(outcome.0.last(), Some(ModelEvent::Finished(_))), at >= finished, "{at}: {outcome:?}");
    }
}

#[tokio::test]
async fn a_whole_reply_is_read_after_blank_keep_alives() {
    let call = json!({"id": "", "function": {"name": "f", "arguments": {"a": 1}}});
    let message = json!({"content": "hello", "reasoning_content": "hm", "tool_calls": [call, call]});
    let body = json!({"choices": [{"message": message, "finish_reason": "tool_calls"}], "error": null});
    let endpoint = Server::start([Response::whole(200, "", format!("\n\n\n{body}"))]).await.endpoint(json!({}));

    let outcome = call_with(&endpoint, false).await;
    let reply = outcome.reply();
    assert_eq!(
        (outcome.0.len(), &*reply.text, reply.reasoning.as_deref(), reply.usage),
        (1, "hello", Some("hm"), None)
    );
    assert_eq!(reply.calls.iter().map(|call| &call.arguments).collect::<Vec<_>>(), [r#"{"a":1}"#; 2]);
    assert_eq!(call_with(&endpoint, true).await.0[1], ModelEvent::Text("hello".into()));
}

#[tokio::test]
async fn a_stream_that_was_not_asked_for_is_read_without_deltas() {
    let outcome = call_with(&Server::start([ok()]).await.endpoint(json!({})), false).await;
    assert_eq!((outcome.0.len(), &*outcome.reply().text), (1, "ok"));
}

async fn call_with(endpoint: &tenuto_model::Endpoint, stream: bool) -> Outcome {
    call(endpoint, ModelRequest { stream, ..request(&[user("hi")]) }).await
}

#[tokio::test]
async fn tool_calls_are_put_together_from_any_providers_deltas() {
    let d = |index: Option<u8>, id: &str, name: &str, arguments: &str| json!({"tool_calls": [{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}]});
    let (first, second) = (Some(0), Some(1));
    let cases: [(&str, Vec<Value>, &str); 9] = [
        (
            "interleaved",
            vec![d(first, "a", "f", "{"), d(second, "b", "g", "["), d(first, "", "", "}"), d(second, "", "", "]")],
            "a f {}, b g []",
        ),
        ("no index", vec![d(None, "a", "f", "{"), d(None, "b", "f", "{}"), d(None, "a", "", "}")], "a f {}, b f {}"),
        (
            "always index 0",
            vec![d(first, "a", "f", "{}"), d(first, "b", "f", "{"), d(first, "", "", "}")],
            "a f {}, b f {}",
        ),
        ("no index or id", vec![d(None, "", "f", "{"), d(None, "", "", "}"), d(None, "", "f", "{}")], " f {},  f {}"),
        ("one id for all", vec![d(first, "a", "f", "{}"), d(second, "a", "f", "{}")], "a f {}, a f {}"),
        (
            "name repeated",
            vec![d(first, "a", "f", "{\"k\":"), d(first, "a", "f", "{}"), d(first, "a", "f", "}")],
            "a f {\"k\":{}}",
        ),
        ("id comes late", vec![d(first, "", "f", "{"), d(first, "a", "", "}")], "a f {}"),
        ("empty lists", vec![json!({"content": "x", "tool_calls": []}), d(first, "", "", "")], ""),
        ("broken arguments", vec![d(first, "a", "f", "{\"k\": \"cu")], "a f {\"k\": \"cu"),
    ];
    for (case, stream, expected) in cases {
        let calls = outcome_of(deltas(stream)).await.reply().calls;
        let calls: Vec<_> = calls.iter().map(|call| format!("{} {} {}", call.id, call.name, call.arguments)).collect();
        assert_eq!(calls.join(", "), expected, "{case}");
    }
}

#[tokio::test]
async fn a_call_cut_off_before_its_arguments_does_not_pass_for_one_without_any() {
    let named = delta(json!({"tool_calls": [{"id": "a", "function": {"name": "delete", "arguments": ""}}]}));
    let reply = outcome_of(chunks([named, finish("length")])).await.reply();
    assert_eq!(reply.calls[0].arguments, "{");
}

#[tokio::test]
async fn reasoning_and_text_are_read_under_each_of_their_names() {
    let parts = json!([{"type": "thinking", "thinking": [{"text": "c"}]}, {"type": "text", "text": "x"}]);
    let stream = [
        json!({"reasoning_content": "a", "reasoning": "a"}),
        json!({"reasoning_content": "", "reasoning": "b", "content": null}),
        json!({"content": parts}),
    ];
    let reply = outcome_of(deltas(stream)).await.reply();
    assert_eq!((reply.reasoning.as_deref(), &*reply.text), (Some("abc"), "x"));
}

#[tokio::test]
async fn usage_replaces_earlier_usage_and_nonsense_is_passed_over() {
    let last = json!({"completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 2},
        "completion_tokens_details": {"reasoning_tokens": 1}});
    let usages = [json!({"prompt_tokens": 9, "completion_tokens": 1}), last, json!({"prompt_tokens": "many"})];
    let reply =
        outcome_of(chunks([finish("stop")].into_iter().chain(usages.map(|it| json!({"usage": it}))))).await.reply();
    let expected = json!({"inputTokens": 9, "outputTokens": 5, "cacheReadTokens": 2, "reasoningTokens": 1});
    assert_eq!(json!(reply.usage), expected);
}

#[tokio::test]
async fn a_server_that_drops_most_of_the_prompt_draws_a_warning() {
    for (prompt_tokens, warnings) in [(4_096, 1), (20_000, 0), (0, 0)] {
        let server =
            Server::start([chunks([finish("stop"), json!({"usage": {"prompt_tokens": prompt_tokens}})])]).await;
        let outcome = call(&server.endpoint(json!({})), request(&[user(&"word ".repeat(20_000))])).await;
        assert_eq!(outcome.warnings().len(), warnings, "{prompt_tokens}");
    }
}

#[tokio::test]
async fn no_call_comes_of_a_reply_that_the_provider_says_to_discard() {
    let whole_call = || delta(json!({"tool_calls": [{"id": "a", "function": {"name": "f", "arguments": "{}"}}]}));
    let through_a_gateway = json!({"choices": [{"finish_reason": "tool_calls", "native_finish_reason": "refusal"}]});
    for ending in [
        vec![finish("content_filter")],
        vec![delta(json!({"refusal": "I cannot."})), finish("tool_calls")],
        vec![through_a_gateway],
    ] {
        let failure = outcome_of(chunks([whole_call()].into_iter().chain(ending))).await.failure();
        assert_eq!(failure.code, tenuto_protocol::ErrorCode::ModelRejected);
    }
}
