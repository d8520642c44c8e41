//! Billed tokens and stated costs.

use serde_json::{Value, json};

use tenuto_engine::ModelEvent;

use crate::support::*;

async fn counted(usage: Value) -> Value {
    let response = chunks([delta(json!({"content": "ok"})), finish("stop"), json!({"usage": usage})]);
    json!(outcome_of(response).await.reply().usage)
}

#[tokio::test]
async fn reasoning_that_only_the_total_shows_counts_as_output() {
    let usage = json!({"prompt_tokens": 20, "completion_tokens": 10, "total_tokens": 5030});
    assert_eq!(counted(usage).await, json!({"inputTokens": 20, "outputTokens": 5010}));
}

#[tokio::test]
async fn cache_writes_and_the_providers_own_cost_are_reported() {
    let usage = json!({"prompt_tokens": 20, "prompt_tokens_details": {"cache_write_tokens": 15}, "cost": 0.25});
    assert_eq!(counted(usage).await, json!({"inputTokens": 20, "cacheWriteTokens": 15, "costUsd": 0.25}));

    let own_key = json!({"cost": 0.25, "is_byok": true, "cost_details": {"upstream_inference_cost": 5}});
    assert_eq!(counted(json!({"cost_in_usd_ticks": 2_500_000_000_u64})).await, json!({"costUsd": 0.25}));
    assert_eq!(counted(json!({"cost": {"total_cost": 0.25}})).await, json!({"costUsd": 0.25}));
    assert_eq!(counted(own_key).await, json!({"costUsd": 5.25}));
    assert_eq!(counted(json!({"prompt_tokens": 20, "cost": {"total": 1}})).await, json!({"inputTokens": 20}));
}

#[tokio::test]
async fn the_scripted_provider_estimates_usage_unless_the_reply_states_it() {
    let stated = json!({"inputTokens": 7, "costUsd": 0.5});
    let script = json!([{"text": "12345678"}, {"when": "bill", "text": "ok", "usage": stated}]);
    let endpoint = endpoint(json!({"type": "scripted", "script": script})).unwrap();
    let estimate = greet(&endpoint).await.reply().usage.unwrap();
    assert!(estimate.input_tokens > Some(0) && estimate.output_tokens == Some(2), "{estimate:?}");
    assert_eq!(json!(call(&endpoint, request(&[user("bill")])).await.reply().usage), stated);
}

#[tokio::test]
async fn a_reply_that_is_filtered_is_billed_all_the_same() {
    let outcome = outcome_of(chunks([finish("content_filter"), json!({"usage": {"prompt_tokens": 20}})])).await;
    let [ModelEvent::Discarded(bill), ModelEvent::Failed(_)] = &outcome.0[..] else { panic!("{outcome:?}") };
    assert_eq!((&*bill.model, json!(bill.usage)), ("m", json!({"inputTokens": 20})));
}
