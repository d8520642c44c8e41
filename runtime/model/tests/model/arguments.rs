//! A call's arguments, while they arrive.

use serde_json::json;
use tenuto_engine::{ModelEvent, ModelRequest};

use crate::apis::{APIS, Api, typed_stream};
use crate::server::{Response, Server};
use crate::support::*;

/// Each piece as its id, name and text.
fn pieces(outcome: &Outcome) -> Vec<[&str; 3]> {
    let pieces = outcome.0.iter().filter_map(|event| match event {
        ModelEvent::Arguments(piece) => Some([&*piece.id, &*piece.name, &*piece.arguments]),
        _ => None,
    });
    pieces.collect()
}

#[tokio::test]
async fn each_piece_is_passed_on_before_the_reply_ends() {
    let chat = |call| delta(json!({"tool_calls": [call]}));
    let responses = |text| json!({"type": "response.function_call_arguments.delta", "output_index": 0, "delta": text});
    let messages = |text| json!({"type": "content_block_delta", "index": 0, "delta": {"partial_json": text}});
    for api in APIS {
        let unfinished = match api {
            Api::Chat => Response::stream()
                .event(chat(json!({"index": 0, "id": "c1", "function": {"name": "f", "arguments": "{\"a\""}})))
                .event(chat(json!({"index": 0, "function": {"arguments": ":1"}})))
                .close(),
            Api::Responses => typed_stream(&[
                json!({"type": "response.output_item.added", "output_index": 0,
                    "item": {"type": "function_call", "call_id": "c1", "name": "f"}}),
                responses("{\"a\""),
                responses(":1"),
            ]),
            Api::Messages => typed_stream(&[
                json!({"type": "content_block_start", "index": 0,
                    "content_block": {"type": "tool_use", "id": "c1", "name": "f", "input": {}}}),
                messages("{\"a\""),
                messages(":1"),
            ]),
        };
        let outcome = greet(&api.endpoint(&Server::start([unfinished]).await, json!({"maxRetries": 0}))).await;
        assert_eq!(pieces(&outcome), [["c1", "f", "{\"a\""], ["c1", "f", ":1"]], "{api:?}");
    }
}

#[tokio::test]
async fn the_pieces_add_up_to_the_call_and_only_a_caller_that_streams_gets_them() {
    let script = json!([{"toolCalls": [{"id": "c1", "name": "f", "arguments": {"a": "one two", "b": 3}}]}]);
    let mut endpoints = vec![endpoint(json!({"type": "scripted", "script": script})).unwrap()];
    for api in APIS {
        endpoints.push(api.endpoint(&Server::start([api.calling("seal", "c1", "f")]).await, json!({})));
    }
    let whole = json!({"content": [{"type": "tool_use", "id": "c1", "name": "f", "input": {"a": 1}}]});
    endpoints.push(Api::Messages.endpoint(&Server::start([Response::whole(200, "", whole)]).await, json!({})));
    for endpoint in endpoints {
        let outcome = greet(&endpoint).await;
        assert_eq!(pieces(&outcome).iter().map(|it| it[2]).collect::<String>(), outcome.reply().calls[0].arguments);
        let unstreamed = call(&endpoint, ModelRequest { stream: false, ..request(&[user("hi")]) }).await;
        assert!(pieces(&unstreamed).is_empty());
    }
}

#[tokio::test]
async fn a_call_whose_id_will_be_replaced_has_no_pieces() {
    let asked =
        |index, id| json!({"tool_calls": [{"index": index, "id": id, "function": {"name": "f", "arguments": "{}"}}]});
    let outcome = outcome_of(deltas([asked(0, "c1"), asked(1, "c1"), asked(2, "")])).await;
    assert_eq!((pieces(&outcome), outcome.reply().calls.len()), (vec![["c1", "f", "{}"]], 3));
}
