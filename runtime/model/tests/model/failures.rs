//! Errors, retries, deadlines and limits.

use std::time::{Duration, SystemTime};

use futures_util::StreamExt;
use serde_json::json;
use tenuto_engine::{ModelEvent, ModelRequest};
use tenuto_model::{CallOptions, Conversation};
use tenuto_protocol::ErrorCode::*;
use tenuto_protocol::Headers;

use crate::server::{Response, Server};
use crate::support::*;

#[tokio::test]
async fn an_error_status_gets_its_code_and_is_retried_only_if_that_could_help() {
    let error = |code: &str, message: &str| json!({"error": {"code": code, "message": message}}).to_string();
    for (status, body, code, retries) in [
        (400, error("", "no such field"), ModelRejected, 0),
        (401, error("invalid_api_key", "wrong key"), ModelAuthentication, 0),
        (402, String::new(), ModelQuotaExhausted, 0),
        (404, "<html>".into(), ModelRejected, 0),
        (429, error("insufficient_quota", "pay"), ModelQuotaExhausted, 0),
        (429, error("", "Quota exceeded for requests per minute"), ModelRateLimited, 1),
        (429, error("rate_limit_exceeded", "slow down"), ModelRateLimited, 1),
        (400, error("context_length_exceeded", "long"), ModelContextOverflow, 0),
        (500, r#"{"error": {"type": "exceed_context_size_error"}}"#.into(), ModelContextOverflow, 0),
        (413, "too big".into(), ModelContextOverflow, 0),
        (400, String::new(), ModelContextOverflow, 0),
        (500, error("", "Conversation roles must alternate"), ModelRejected, 0),
        (500, r#"{"error": "\ud83d"}"#.into(), ModelUnavailable, 1),
        (529, String::new(), ModelUnavailable, 1),
    ] {
        let outcome = outcome_of(Response::whole(status, "", &body)).await;
        let failure = outcome.failure();
        assert_eq!((failure.code, failure.status, outcome.retries().len()), (code, Some(status), retries), "{body}");
    }
}

#[tokio::test]
async fn a_failure_inside_a_200_is_a_failure() {
    let partial = || Response::stream().event(delta(json!({"content": "par"})));
    let whole = |body: &str| Response::whole(200, "", body);
    let native = json!({"choices": [{"finish_reason": "error", "native_finish_reason": "MALFORMED_CALL"}]});
    for (response, code, words) in [
        (partial().event(json!({"error": {"code": 429, "message": "busy"}})).end(), ModelRateLimited, "busy"),
        (partial().event(json!({"choices": [{"error": {"code": "400"}}]})).end(), ModelRejected, "400"),
        (partial().piece("event: error\ndata: overloaded\n\n").end(), ModelUnavailable, "overloaded"),
        (partial().event(native).end(), ModelUnavailable, "MALFORMED_CALL"),
        (partial().close(), ModelInvalidResponse, "before it was complete"),
        (partial().event("{nonsense").end(), ModelInvalidResponse, "{nonsense"),
        (partial().piece(b"data: \xff\n\n").end(), ModelInvalidResponse, "malformed"),
        (partial().event("[".repeat(100_000)).end(), ModelInvalidResponse, "nested"),
        (chunks([]), ModelInvalidResponse, "before it was complete"),
        (whole(r#"{"error": {"message": "Insufficient credits"}}"#), ModelQuotaExhausted, "credits"),
        (whole(r#"{"choices": []}"#), ModelInvalidResponse, "no message"),
        (whole("<html>Sign in</html>"), ModelInvalidResponse, "Sign in"),
        (Response::raw("").close(), ModelUnreachable, "could not be reached"),
    ] {
        let failure = outcome_of(response).await.failure();
        assert!(failure.code == code && failure.message.contains(words), "{words}: {failure:?}");
    }
}

#[tokio::test]
async fn a_retry_sends_the_same_request_and_keeps_nothing_of_the_failed_attempt() {
    let cut = Response::stream().event(delta(json!({"content": "PARTIAL"}))).close();
    let server = Server::start([cut, Response::whole(503, "retry-after: 0\r\n", ""), ok()]).await;
    let outcome = greet(&server.endpoint(json!({}))).await;
    assert_eq!((&*outcome.reply().text, outcome.retries().len()), ("ok", 2));
    assert_eq!(server.requests()[0].body, server.requests()[2].body);
}

#[tokio::test]
async fn the_endpoints_advice_on_retrying_outranks_its_status() {
    for (status, advice, retries) in [(500, "false", 0), (400, "true", 1), (500, "perhaps", 1)] {
        let outcome = outcome_of(Response::whole(status, &format!("x-should-retry: {advice}\r\n"), "{}")).await;
        assert_eq!(outcome.retries().len(), retries, "{status} {advice}");
    }
}

#[tokio::test]
async fn retries_are_bounded() {
    let server = Server::start([Response::whole(500, "retry-after: 0\r\n", "")]).await;
    assert_eq!(greet(&server.endpoint(json!({}))).await.failure().code, ModelUnavailable);
    assert_eq!(server.requests().len(), 4);
}

#[tokio::test]
async fn the_wait_is_what_the_endpoint_asks_up_to_a_cap() {
    let tomorrow = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(86_400));
    for (header, wait) in [
        ("retry-after: 7", "7.0"),
        ("retry-after-ms: 1500\r\nretry-after: 2", "1.5"),
        ("retry-after: 1e99", "60.0"),
        (&format!("retry-after: {tomorrow}"), "60.0"),
        ("retry-after: Thu, 01 Jan 2015 00:00:00 GMT", "0.0"),
        ("retry-after: soon", "0.2"),
    ] {
        let server = Server::start([Response::whole(429, &format!("{header}\r\n"), "")]).await;
        let endpoint = server.endpoint(json!({"maxRetries": 1}));
        let first = Conversation::default().call(&endpoint, request(&[]), CallOptions::default()).next().await;
        let announced = format!("again in {wait} s.");
        assert!(matches!(&first, Some(ModelEvent::Retrying { reason }) if reason.ends_with(&announced)), "{first:?}");
    }
}

#[tokio::test]
async fn a_deadline_ends_each_kind_of_stall_and_closes_the_socket() {
    let empty_delta = format!("data: {}\n\n", delta(json!({"content": ""})));
    for (response, stream, deadline, code) in [
        (Response::raw(""), true, "silenceMs", ModelTimeout),
        (Response::raw(""), false, "progressMs", ModelTimeout),
        (Response::stream(), true, "silenceMs", ModelTimeout),
        (Response::open(200, "application/json"), false, "silenceMs", ModelTimeout),
        (Response::stream().repeat(": keep-alive\n\n"), true, "progressMs", ModelTimeout),
        (Response::stream().repeat(empty_delta), true, "progressMs", ModelTimeout),
        (Response::open(200, "application/json").repeat("\n"), false, "progressMs", ModelTimeout),
        (Response::open(429, "application/json").piece("{\"err"), true, "errorBodyMs", ModelRateLimited),
        (Response::open(400, "application/json"), true, "errorBodyMs", ModelRejected),
    ] {
        let server = Server::start([response]).await;
        let endpoint = server.endpoint(json!({"maxRetries": 0, "timeouts": {deadline: 200}}));
        let failure = call(&endpoint, ModelRequest { stream, ..request(&[]) }).await.failure();
        assert!(failure.code == code && (code != ModelTimeout || failure.message.contains(deadline)), "{failure:?}");
        server.connection_closed().await;
    }
}

#[tokio::test]
async fn a_finished_reply_stands_though_its_stream_never_ends() {
    let finished = || Response::stream().event(delta(json!({"content": "ok"}))).event(finish("stop"));
    for response in [finished().event("[DONE]"), finished().close()] {
        assert_eq!(outcome_of(response).await.reply().text, "ok");
    }
}

#[tokio::test]
async fn a_reply_without_end_is_cut_off_at_its_limit() {
    let mebibyte = "x".repeat(1 << 20);
    let calls: Vec<_> = (0..1_001).map(|id| json!({"id": id.to_string(), "function": {"name": "f"}})).collect();
    for (response, words) in [
        (Response::stream().piece("data: ").repeat(&mebibyte), "16 MiB"),
        (Response::stream().repeat(format!("data: {}\n\n", delta(json!({"content": mebibyte})))), "16 MiB"),
        (Response::open(200, "application/json").repeat(&mebibyte), "16 MiB"),
        (Response::open(400, "application/json").repeat(&mebibyte), "HTTP 400"),
        (deltas([json!({"tool_calls": calls})]), "1000 tool calls"),
    ] {
        let failure = outcome_of(response).await.failure();
        assert!(failure.message.contains(words) && failure.message.len() < 2_000, "{failure:?}");
    }
}

#[tokio::test]
async fn secrets_that_an_endpoint_echoes_are_redacted() {
    let echo = "key/SECRET1 key%2FSECRET1 SECRET2 SECRET3 p@SECRET4 SECRET5 bWU6cEBTRUNSRVQ0";
    let straddling = format!("{}key/SECRET1", "x".repeat(990));
    for response in [
        Response::whole(500, "", json!({"error": {"message": echo}})),
        Response::whole(500, "", straddling),
        Response::whole(200, "", format!("{echo} key\\/SECRET1")),
        Response::stream().event(json!({"error": echo})).end(),
    ] {
        let url = Server::start([response]).await.url.replace("://", "://me:p%40SECRET4@") + "/v1?key=SECRET5";
        let endpoint = endpoint(json!({"baseUrl": url, "apiKey": "key/SECRET1", "headers": {"X-A": "Token SECRET2"},
            "maxRetries": 1, "timeouts": {"retryWaitMs": 1}}));
        let headers: Headers = serde_json::from_value(json!({"X-B": "SECRET3"})).unwrap();
        let (endpoint, options) =
            (endpoint.unwrap(), CallOptions { client_name: None, headers: Some(&headers), earlier_tries: None });
        let events: Vec<_> = Conversation::default().call(&endpoint, request(&[]), options).collect().await;
        let shown = format!("{events:?} {endpoint:?}");
        assert!(shown.contains("[redacted]") && !shown.contains("SECRET") && !shown.contains("bWU6"), "{shown}");
    }
}
