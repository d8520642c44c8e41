//! Rate limits and overloads, which the session waits out.

use std::time::Duration;

use futures_util::StreamExt;
use serde_json::json;
use tenuto_model::{CallOptions, Conversation};

use crate::server::{Response, Server};
use crate::support::*;

fn saying(status: u16, message: &str) -> Response {
    Response::whole(status, "", json!({"error": {"message": message}}))
}

#[tokio::test]
async fn a_long_wait_is_handed_to_the_session_at_once() {
    let google = json!([{"error": {"message": "Slow.", "details": [{"retryDelay": "39s"}]}}]);
    let in_stream = json!({"error": {"code": "rate_limit_exceeded", "message": "Please try again in 11.5s."}});
    for (response, millis) in [
        (Response::whole(429, "retry-after: 7\r\n", "Try again in 2s."), 7_000),
        (Response::whole(503, "retry-after: 1e99\r\n", ""), 86_400_000),
        (Response::whole(429, "", google), 39_000),
        (Response::stream().event(in_stream).end(), 11_500),
        (saying(429, "Please try again in 6m30s. Visit us."), 390_000),
        (saying(429, "Please retry after 7 seconds."), 7_000),
    ] {
        let server = Server::start([response]).await;
        let failure = greet(&server.endpoint(json!({}))).await.failure();
        assert_eq!(failure.retry_in, Some(Duration::from_millis(millis)), "{failure:?}");
        assert!(failure.is_busy && server.requests().len() == 1, "{failure:?}");
    }
}

#[tokio::test]
async fn a_brief_wait_is_made_in_place_once() {
    for response in [
        saying(529, ""),
        saying(400, "ThrottlingException: Too many tokens, please wait before trying again."),
        saying(500, "The engine is overloaded."),
        saying(429, "Quota exceeded for input_tokens_per_minute_per_base_model"),
        Response::stream().event(json!({"error": {"type": "overloaded_error"}})).end(),
    ] {
        let server = Server::start([response]).await;
        let failure = greet(&server.endpoint(json!({}))).await.failure();
        assert_eq!(failure.retry_in, Some(Duration::ZERO), "{failure:?}");
        assert_eq!(server.requests().len(), 2);
    }
}

#[tokio::test]
async fn max_retries_leaves_no_waiting_to_a_caller_that_counts_no_tries() {
    let failure = outcome_of(saying(429, "Try again in 5s.")).await.failure();
    assert!(failure.is_busy && failure.retry_in.is_none(), "{failure:?}");
}

#[tokio::test]
async fn other_failures_are_not_busy() {
    for response in [saying(429, "insufficient_quota"), saying(500, "Oops."), saying(400, "Overloaded function.")] {
        let endpoint = Server::start([response]).await.endpoint(json!({"timeouts": {"retryWaitMs": 1}}));
        let failure = greet(&endpoint).await.failure();
        assert!(!failure.is_busy && failure.retry_in.is_none(), "{failure:?}");
    }
}

#[tokio::test]
async fn a_scripted_error_is_busy_by_its_status() {
    let script = json!([{"error": {"status": 429, "message": "Slow down.", "retryAfterMs": 1500}}]);
    let patient = endpoint(json!({"type": "scripted", "script": script})).unwrap();
    assert_eq!(greet(&patient).await.failure().retry_in, Some(Duration::from_millis(1_500)));

    let capped = endpoint(json!({"type": "scripted", "script": script, "maxRetries": 0})).unwrap();
    let failure = greet(&capped).await.failure();
    assert!(failure.is_busy && failure.retry_in.is_none(), "{failure:?}");
}

#[tokio::test]
async fn max_retries_caps_the_tries_of_all_the_calls_together() {
    let (busy, broken) = (saying(429, "Try again in 5s."), Response::whole(500, "retry-after: 0\r\n", ""));
    let server = Server::start([broken.clone(), busy.clone(), busy, broken]).await;
    let endpoint = server.endpoint(json!({"maxRetries": 4}));
    let (mut tries, mut waits) = (0, Vec::new());
    for _ in 0..3 {
        let options = CallOptions { earlier_tries: Some(tries), ..CallOptions::default() };
        let failure = Outcome(Conversation::default().call(&endpoint, request(&[]), options).collect().await).failure();
        tries = failure.tries;
        waits.push(failure.retry_in.map(|wait| wait.as_secs()));
    }
    assert_eq!((waits, tries, server.requests().len()), (vec![Some(5), Some(5), None], 5, 5));
}
