//! Each option of a provider reaches the wire or is refused by name.

use futures_util::StreamExt;
use serde_json::json;
use tenuto_engine::ModelRequest;
use tenuto_model::{CallOptions, Conversation, check_headers};
use tenuto_protocol::{ErrorCode, Headers};

use crate::server::{Response, Server};
use crate::support::*;

#[tokio::test]
async fn options_reach_the_wire() {
    let server = Server::start([ok()]).await;
    let endpoint = server.endpoint(json!({
        "type": "openai", "wireApi": "completions", "transport": "http", "modelProvider": "ollama",
        "apiKey": "key", "bearerToken": " token\n", "headers": {"X-A": "provider", "X-B": "provider"},
        "maxOutputTokens": 7, "maxPromptTokens": 900, "extraBody": {"temperature": 0},
    }));
    let headers: Headers = serde_json::from_value(json!({"x-b": "send"})).unwrap();
    let options = CallOptions { client_name: Some("my app\r\nX: é"), headers: Some(&headers), earlier_tries: None };
    let request = ModelRequest { reasoning_effort: Some("galactic"), ..request(&[]) };
    let outcome = Outcome(Conversation::default().call(&endpoint, request, options).collect().await);
    assert_eq!((outcome.reply().context_window, outcome.warnings().len()), (Some(900), 0));

    let sent = server.last();
    assert_eq!(["authorization", "x-a", "x-b"].map(|name| &sent.headers[name]), ["Bearer token", "provider", "send"]);
    assert_eq!(sent.headers["user-agent"], format!("tenuto/{} (ollama) my app__X: _", env!("CARGO_PKG_VERSION")));
    let expected = json!({"model": "m", "messages": [], "stream": true, "stream_options": {"include_usage": true},
        "reasoning_effort": "galactic", "max_tokens": 7, "temperature": 0});
    assert_eq!(sent.body, expected);

    let compat = json!({"maxCompletionTokens": true, "streamUsage": false});
    greet(&server.endpoint(json!({"apiKey": "key", "maxOutputTokens": 7, "compat": compat}))).await.reply();
    let sent = server.last();
    assert_eq!((&*sent.headers["authorization"], sent.headers.get("x-b")), ("Bearer key", None));
    assert_eq!((&sent.body["max_completion_tokens"], sent.body.get("stream_options")), (&json!(7), None));
}

#[test]
fn what_cannot_be_honoured_is_refused_by_name() {
    use ErrorCode::{InvalidParams, Unsupported};
    for (option, value, code) in [
        ("wireApi", json!("SECRET"), InvalidParams),
        ("transport", json!("websockets"), Unsupported),
        ("apiKeyCommand", json!("echo SECRET"), Unsupported),
        ("hasBearerTokenProvider", json!(true), InvalidParams),
        ("azure", json!({"apiVersion": "1"}), InvalidParams),
        ("type", json!("SECRET"), InvalidParams),
        ("baseUrl", json!(null), InvalidParams),
        ("baseUrl", json!("ftp://user:SECRET@localhost"), InvalidParams),
        ("baseUrl", json!("http://localhost/v1/chat/completions?key=SECRET"), InvalidParams),
        ("apiKey", json!("SECRET\r\nX: y"), InvalidParams),
        ("maxOutputTokens", json!(0), InvalidParams),
        ("extraBody", json!({"messages": []}), InvalidParams),
        ("caFile", json!(env!("CARGO_MANIFEST_PATH")), InvalidParams),
        ("script", json!([]), InvalidParams),
    ] {
        let mut options = json!({"baseUrl": "http://localhost/v1"});
        options[option] = value;
        let error = endpoint(options).unwrap_err();
        assert_eq!((error.code, &error.details["option"]), (code, &json!(option)), "{error}");
        assert!(error.message.contains(option) && !error.message.contains("SECRET"), "{error}");
    }
}

#[tokio::test]
async fn an_unknown_option_draws_a_warning() {
    let outcome = greet(&Server::start([ok()]).await.endpoint(json!({"apikey": "SECRET"}))).await;
    assert!(matches!(outcome.warnings()[..], [only] if only.contains("apikey") && !only.contains("SECRET")));
}

#[test]
fn headers_that_would_not_stay_text_are_refused() {
    let check = |headers| check_headers(&serde_json::from_value(headers).unwrap());
    assert_eq!(check(json!({"X-Name": "Zoë"})), Ok(()));
    for headers in [
        json!({"X-A": "SECRET\r\nX-B: y"}),
        json!({"Authorization: SECRET": ""}),
        json!({"Content-Length": "1"}),
        json!({"Host": "SECRET"}),
        json!({"X-A": "SECRET".repeat(20_000)}),
    ] {
        assert!(!check(headers).unwrap_err().message.contains("SECRET"));
    }
}

#[tokio::test]
async fn the_most_specific_model_name_wins() {
    let server = Server::start([ok()]).await;
    for (options, of_session, expected) in [
        (json!({"wireModel": "wire", "modelId": "id"}), Some("session"), "wire"),
        (json!({"modelId": "id"}), Some("session"), "session"),
        (json!({"modelId": "id"}), None, "id"),
        (json!({}), Some("session"), "session"),
        (json!({}), None, "default"),
    ] {
        let endpoint = server.endpoint(options).with_default_model(Some("default"));
        let reply = call(&endpoint, ModelRequest { model: of_session, ..request(&[]) }).await.reply();
        assert_eq!((&server.last().body["model"], &*reply.model), (&json!(expected), expected));
    }
    assert_eq!(server.requests().len(), 5);
}

#[tokio::test]
async fn the_window_of_a_named_model_is_asked_for_once_and_only_for_a_large_prompt() {
    let large = [user(&"word ".repeat(41_000))];
    let listing = Response::whole(200, "", json!({"data": [{"id": "m", "max_input_tokens": 1_000_000}]}));
    for (listing, window) in [(listing, Some(1_000_000)), (Response::whole(404, "", ""), None)] {
        let server = Server::start([ok(), listing, ok()]).await;
        let endpoint = server.endpoint(json!({}));
        assert_eq!(greet(&endpoint).await.reply().context_window, None);
        for _ in 0..2 {
            assert_eq!(call(&endpoint, request(&large)).await.reply().context_window, window);
        }
        let listings: Vec<bool> = server.requests().iter().map(|it| it.line.starts_with("GET")).collect();
        assert_eq!(listings, [false, true, false, false]);
    }
    let server = Server::start([ok()]).await;
    call(&server.endpoint(json!({"maxPromptTokens": 90_000})), request(&large)).await.reply();
    assert_eq!(server.requests().len(), 1);
}

#[tokio::test]
async fn an_endpoint_that_lists_its_default_first_is_asked_for_it_once() {
    let first = json!({"id": "first", "capabilities": {"limits": {"max_context_window_tokens": 128_000}}});
    let listing = Response::whole(200, "", json!({"data": [first, {"id": "second", "max_model_len": 8}, {}]}));
    let server = Server::start([listing.clone(), ok(), ok(), listing]).await;
    let endpoint = server.endpoint(json!({"apiKey": "key"})).with_default_listed_first();
    for _ in 0..2 {
        let reply = call(&endpoint.clone(), ModelRequest { model: None, ..request(&[]) }).await.reply();
        assert_eq!((&server.last().body["model"], reply.context_window), (&json!("first"), Some(128_000)));
    }
    let asked = &server.requests()[0];
    assert_eq!((&*asked.line, &*asked.headers["authorization"]), ("GET /v1/models HTTP/1.1", "Bearer key"));

    let capabilities = json!({"supports": {}, "limits": {"max_context_window_tokens": 8}});
    let models = endpoint.list_models().await.unwrap();
    assert_eq!(json!(models[1..]), json!([{"id": "second", "name": "second", "capabilities": capabilities}]));
}

#[tokio::test]
async fn an_endpoint_with_no_list_asks_for_a_name() {
    for listing in [Response::whole(404, "", "{}"), Response::whole(200, "", r#"{"data": []}"#)] {
        let endpoint = Server::start([listing]).await.endpoint(json!({}));
        let failure = call(&endpoint, ModelRequest { model: None, ..request(&[]) }).await.failure();
        assert!(failure.code == ErrorCode::ModelNotConfigured && failure.message.contains("TENUTO_MODEL"));
    }
}

#[tokio::test]
async fn without_a_name_a_model_is_chosen_only_if_it_is_the_only_one() {
    let listing = |models: serde_json::Value| Response::whole(200, "", json!({"data": models}));
    let unnamed = || ModelRequest { model: None, ..request(&[]) };
    let server = Server::start([listing(json!([{"id": "only"}])), ok()]).await;
    call(&server.endpoint(json!({})), unnamed()).await.reply();
    assert_eq!(server.last().body["model"], "only");

    let server = Server::start([listing(json!([{"id": "embedding"}, {"id": "chat"}]))]).await;
    let failure = call(&server.endpoint(json!({})), unnamed()).await.failure();
    assert!(failure.message.contains("embedding, chat") && server.requests().len() == 1, "{failure:?}");
}
