//! The scripted provider. Every call here is made by a new conversation, as after a restart.

use futures_util::{FutureExt, StreamExt};
use serde_json::{Value, json};
use tenuto_engine::{ModelEvent, ModelRequest};
use tenuto_model::{CallOptions, Conversation, Endpoint};
use tenuto_protocol::ErrorCode;

use crate::support::*;

fn scripted(script: Value) -> Endpoint {
    endpoint(json!({"type": "scripted", "script": script})).unwrap()
}

#[tokio::test]
async fn replies_come_in_order_and_a_matched_one_takes_no_turn() {
    let endpoint = scripted(json!([
        {"toolCalls": [{"name": "f", "arguments": {"a": 1}}, {"name": "g"}]},
        {"when": "weather", "text": "sunny"},
        {"text": "done"},
        {"text": "last"},
    ]));
    let mut history = vec![user("go")];
    let reply = call(&endpoint, request(&history)).await.reply();
    let [first, second] = <[_; 2]>::try_from(reply.calls.clone()).unwrap();
    assert_eq!((&*reply.model, &*first.arguments, &*second.arguments), ("m", r#"{"a":1}"#, "{}"));
    assert_ne!(first.id, second.id);
    history.extend([entry(reply), result(&first.id, ""), result(&second.id, "")]);
    for (prompt, expected) in [("steer", "done"), ("the weather?", "sunny"), ("weather", "sunny"), ("on", "last")] {
        history.push(user(prompt));
        let reply = call(&endpoint, request(&history)).await.reply();
        assert_eq!(reply.text, expected);
        history.push(entry(reply));
    }
    history.push(user("more"));
    assert!(call(&endpoint, request(&history)).await.failure().message.contains("no reply left"));
}

#[tokio::test]
async fn the_script_moves_on_after_an_error_and_after_a_reply_that_never_ends() {
    let endpoint = scripted(json!([
        {"error": {"message": "wrong key", "status": 401}},
        {"text": "so far", "hang": true},
        {"text": "after"},
    ]));
    let failure = greet(&endpoint).await.failure();
    assert!(failure.code == ErrorCode::ModelAuthentication && failure.message.contains("wrong key"));

    let mut hung = Conversation::default().call(&endpoint, request(&[user("a"), user("b")]), CallOptions::default());
    assert_eq!(hung.by_ref().take(2).count().await, 2);
    assert_eq!(hung.next().now_or_never(), None);
    for history in [&[user("a"), user("b"), user("c")][..], &[user("a"), user("b"), said("so far"), user("c")]] {
        assert_eq!(call(&endpoint, request(history)).await.reply().text, "after");
    }
}

#[tokio::test]
async fn it_streams_word_by_word_only_when_asked() {
    let endpoint = scripted(json!([{"reasoning": "hm", "text": "a b"}]));
    let pieces = [ModelEvent::Reasoning("hm".into()), ModelEvent::Text("a ".into()), ModelEvent::Text("b".into())];
    assert_eq!(greet(&endpoint).await.0[..3], pieces);
    assert_eq!(call(&endpoint, ModelRequest { stream: false, ..request(&[user("hi")]) }).await.0.len(), 1);
    assert_eq!(endpoint.list_models().await.unwrap()[0].id, "scripted");
}

#[tokio::test]
async fn the_script_in_the_manual_runs_from_a_file_and_is_recorded() {
    let manual = include_str!("../../../../docs/providers.md");
    let script = manual.split("```json\n").find(|block| block.starts_with('[')).unwrap().split("```").next().unwrap();
    let folder = tempfile::tempdir().unwrap();
    let (file, record) = (folder.path().join("replies.json"), folder.path().join("requests.jsonl"));
    std::fs::write(&file, format!("\u{feff}{}", script.replace('\n', "\r\n"))).unwrap();
    let endpoint = endpoint(json!({"type": "scripted", "baseUrl": file, "record": record})).unwrap();

    let reply = greet(&endpoint).await.reply();
    let history = [user("hi"), entry(reply.clone()), result(&reply.calls[0].id, "rain")];
    assert_eq!(call(&endpoint, request(&history)).await.reply().text, "It is raining in Oslo.");
    let record = std::fs::read_to_string(record).unwrap();
    let requests: Vec<Value> = record.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!((requests.len(), &requests[1]["messages"][2]["content"]), (2, &json!("rain")));
}

#[tokio::test]
async fn images_and_a_schema_take_no_turn_and_are_recorded() {
    let record = tempfile::NamedTempFile::new().unwrap();
    let script = json!([{"text": "first"}, {"when": "look", "text": "seen"}, {"text": "second"}]);
    let endpoint = endpoint(json!({"type": "scripted", "script": script, "record": record.path()})).unwrap();
    assert_eq!(call(&endpoint, request(&[user("look"), image()])).await.reply().text, "seen");
    let (history, output) =
        ([user("a"), image(), said("first"), user("b"), image()], output(json!({"type": "object"})));
    let reply = call(&endpoint, ModelRequest { output: Some(&output), ..request(&history) }).await.reply();
    let record = std::fs::read_to_string(record).unwrap();
    assert!(reply.text == "second" && record.contains("image_url") && record.contains("json_schema"), "{record}");
}

#[test]
fn a_bad_script_is_refused_at_once() {
    let folder = tempfile::tempdir().unwrap();
    let misspelt = folder.path().join("misspelt.json");
    std::fs::write(&misspelt, "[\n{\"txt\": \"a\"}]").unwrap();
    for (mut options, words) in [
        (json!({}), "`script` is missing"),
        (json!({"baseUrl": folder.path().join("absent")}), "cannot be read"),
        (json!({"baseUrl": folder.path()}), "regular file"),
        (json!({"baseUrl": misspelt}), "line 2"),
        (json!({"script": [{}, {"hang": true, "toolCalls": []}]}), "reply 2"),
        (json!({"script": [], "record": folder.path()}), "`record`"),
    ] {
        options["type"] = "scripted".into();
        let error = endpoint(options).unwrap_err();
        assert!(error.message.contains(words), "{error}");
    }
}

#[tokio::test]
async fn max_prompt_tokens_is_its_context_window() {
    let endpoint = endpoint(json!({"type": "scripted", "script": [{"text": "hi"}], "maxPromptTokens": 4000})).unwrap();
    assert_eq!(call(&endpoint, request(&[user("go")])).await.reply().context_window, Some(4000));
}
