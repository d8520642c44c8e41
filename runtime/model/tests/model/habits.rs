//! What particular models and hosts demand, and what is learnt from their lists and refusals.

use serde_json::{Value, json};
use tenuto_engine::{Entry, ModelRequest};
use tenuto_protocol::ErrorCode;

use crate::apis::{APIS, Api};
use crate::server::{Response, Server};
use crate::support::*;

fn refusing(message: &str) -> Response {
    Response::whole(400, "", json!({"error": {"message": message}}))
}

fn to<'a>(model: &'a str, history: &'a [Entry]) -> ModelRequest<'a> {
    ModelRequest { model: Some(model), ..request(history) }
}

/// The assistant's message in the request that follows `first`.
async fn sent_back(model: &str, first: Response) -> Value {
    let server = Server::start([first, ok()]).await;
    let endpoint = server.endpoint(json!({}));
    let reply = call(&endpoint, to(model, &[user("hi")])).await.reply();
    call(&endpoint, to(model, &[user("hi"), entry(reply), user("more")])).await.reply();
    server.last().body["messages"][1].clone()
}

#[tokio::test]
async fn a_model_that_asks_for_responses_gets_it_from_then_on_unless_the_api_was_named() {
    let refusal = refusing("Function tools are not supported in /v1/chat/completions. Use /v1/responses.");
    let server = Server::start([refusal.clone(), Api::Responses.ok()]).await;
    let endpoint = server.endpoint(json!({}));
    for _ in 0..2 {
        assert_eq!(greet(&endpoint).await.reply().text, "ok");
    }
    let paths: Vec<_> = server.requests().iter().map(|it| it.line.split(' ').nth(1).unwrap().to_owned()).collect();
    assert_eq!(paths, ["/v1/chat/completions", "/v1/responses", "/v1/responses"]);

    let server = Server::start([refusal]).await;
    let failure = greet(&server.endpoint(json!({"wireApi": "completions"}))).await.failure();
    assert_eq!((failure.code, server.requests().len()), (ErrorCode::ModelRejected, 1));
}

#[tokio::test]
async fn a_reply_is_streamed_for_a_caller_that_wants_it_whole_unless_the_endpoint_refuses() {
    for api in APIS {
        let server = Server::start([refusing("You must be verified to stream this model."), api.ok()]).await;
        let endpoint = api.endpoint(&server, json!({}));
        for _ in 0..2 {
            assert_eq!(call(&endpoint, ModelRequest { stream: false, ..request(&[user("hi")]) }).await.0.len(), 1);
        }
        let streamed: Vec<_> = server.requests().iter().map(|it| it.body["stream"] == true).collect();
        assert_eq!(streamed, [true, false, false]);
    }
}

#[tokio::test]
async fn a_mislabelled_body_is_read_as_what_it_is() {
    let whole = json!({"choices": [{"message": {"content": "ok"}, "finish_reason": "stop"}]}).to_string();
    let events = Response::open(200, "application/json").piece("\nda").piece(format!("ta: {whole}\n\n")).end();
    for response in [Response::open(200, "text/plain").piece(&whole).end(), events] {
        assert_eq!(outcome_of(response).await.reply().text, "ok");
    }
}

#[tokio::test]
async fn deepseek_gets_its_reasoning_back_with_every_reply() {
    let reasoned = || deltas([json!({"reasoning_content": "hm"}), json!({"content": "ok"})]);
    assert_eq!(sent_back("deepseek-v4-pro", reasoned()).await["reasoning_content"], "hm");
    assert_eq!(sent_back("deepseek-v4-pro", ok()).await["reasoning_content"], "");
    assert_eq!(sent_back("qwen3", reasoned()).await, json!({"role": "assistant", "content": "ok"}));
}

#[tokio::test]
async fn mistrals_thinking_goes_back_with_its_signature() {
    let thinking = |text| json!({"type": "thinking", "thinking": [{"type": "text", "text": text}]});
    let signed = |text| json!({"type": "thinking", "thinking": [{"type": "text", "text": text}], "signature": "s"});
    let reply =
        deltas([json!({"content": [thinking("h")]}), json!({"content": [signed("m")]}), json!({"content": "ok"})]);
    assert_eq!(sent_back("magistral", reply).await["content"], json!([signed("hm"), {"type": "text", "text": "ok"}]));
}

#[tokio::test]
async fn gemini_3_gets_a_stand_in_for_the_signature_of_another_models_call() {
    let server = Server::start([ok()]).await;
    for (model, signature) in [("gemini-3-pro", json!("skip_thought_signature_validator")), ("m", Value::Null)] {
        call(&server.endpoint(json!({})), to(model, &[user("hi"), called("c1", "f"), result("c1", "r")])).await.reply();
        let sent = &server.last().body["messages"][1]["tool_calls"][0];
        assert_eq!(sent["extra_content"]["google"]["thought_signature"], signature);
    }
}

#[tokio::test]
async fn claude_through_openrouter_is_cached() {
    let server = Server::start([ok()]).await;
    for (options, model, is_cached) in [
        (json!({"modelProvider": "openrouter"}), "anthropic/claude-opus-5", true),
        (json!({"modelProvider": "openrouter"}), "openai/gpt-6-sol", false),
        (json!({}), "anthropic/claude-opus-5", false),
        (json!({"compat": {"cacheMarkers": true}}), "m", true),
    ] {
        call(&server.endpoint(options), to(model, &[user("hi")])).await.reply();
        assert_eq!(server.last().body["cache_control"] == json!({"type": "ephemeral"}), is_cached, "{model}");
    }
}

#[tokio::test]
async fn thinking_follows_the_models_well_known_name_and_then_its_refusals() {
    let adaptive = json!({"type": "adaptive", "display": "summarized"});
    let deployed = json!({"modelId": "claude-opus-5-6", "wireModel": "prod"});
    let refused = |kind| Some(refusing(&format!("\"thinking.type.{kind}\" is not supported. Use adaptive.")));
    for (options, model, effort, refusal, thinking, sent_effort) in [
        (deployed, "m", "high", None, &adaptive, "high"),
        (json!({}), "prod", "high", refused("enabled"), &adaptive, "high"),
        (json!({}), "claude-fable-5", "none", None, &Value::Null, "low"),
        (json!({}), "claude-opus-5-5", "none", refused("disabled"), &Value::Null, "low"),
    ] {
        let server = Server::start(refusal.into_iter().chain([Api::Messages.ok()])).await;
        let endpoint = Api::Messages.endpoint(&server, options);
        call(&endpoint, ModelRequest { reasoning_effort: Some(effort), ..to(model, &[user("hi")]) }).await.reply();
        let sent = server.last().body;
        assert_eq!((&sent["thinking"], &sent["output_config"]["effort"]), (thinking, &json!(sent_effort)), "{model}");
    }
}

#[tokio::test]
async fn the_list_of_models_is_asked_before_a_small_window_could_fill() {
    let history = [user(&"word ".repeat(3_000))];
    let listing = |model: Value| Response::whole(200, "", json!({"data": [model]}));
    for field in ["max_context_length", "context_window", "max_model_len"] {
        let server = Server::start([listing(json!({"id": "m", field: 8_192})), ok()]).await;
        assert_eq!(call(&server.endpoint(json!({})), request(&history)).await.reply().context_window, Some(8_192));
    }

    let capabilities = json!({"thinking": {"types": {"adaptive": {"supported": true}}}});
    let listed = listing(json!({"id": "m", "max_tokens": 20_000, "capabilities": capabilities}));
    let server = Server::start([listed, Api::Messages.ok()]).await;
    let asked = ModelRequest { reasoning_effort: Some("high"), ..request(&history) };
    call(&Api::Messages.endpoint(&server, json!({})), asked).await.reply();
    let sent = server.last().body;
    assert_eq!((&sent["max_tokens"], &sent["thinking"]["type"]), (&json!(20_000), &json!("adaptive")));
}

#[tokio::test]
async fn the_window_of_openais_models_follows_from_their_names() {
    let endpoint = Server::start([ok()]).await.endpoint(json!({}));
    for (model, window) in [("gpt-6.1-sol", Some(272_000)), ("o3", Some(200_000)), ("gpt-4o", None), ("gpt-oss", None)]
    {
        assert_eq!(call(&endpoint, to(model, &[user("hi")])).await.reply().context_window, window, "{model}");
    }
}
