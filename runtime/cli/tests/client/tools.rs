use std::process::Command;

use serde_json::json;
use tenuto_client::protocol::{ErrorCode, Outcome, RequestKind, ResultType, ToolAnswer, ToolResult, limits};
use tenuto_client::{Client, Invocation, SessionConfig, Tool};

use crate::handlers::{parameters, work};
use crate::world::*;

tests_over!([stdio, tcp] [
    a_handler_gets_the_call_and_its_result_is_stored,
    the_calls_of_one_turn_run_side_by_side,
    a_handler_that_fails_or_panics_fails_its_call_and_the_run_goes_on,
    a_result_that_the_runtime_refuses_does_not_hang_the_run,
    a_store_that_cannot_take_a_result_fails_the_waiter_and_gets_the_result_later,
    a_direct_call_needs_no_model,
    a_deferred_tool_is_answered_from_another_process,
]);

async fn a_handler_gets_the_call_and_its_result_is_stored(world: World) {
    let (tool, mut calls) = work();
    let session = world.session(calls_work().tool(tool)).await;
    let run = session.stream("Go.").await.unwrap();
    let (call, ending) = calls.next().await;
    assert_eq!((&call.session_id, &call.arguments, call.attempt), (session.id(), &json!({ "amount": 1 }), 1));
    ending.say("nul \0 and \u{2028}");

    let result = run.result().await.unwrap();
    assert_eq!((result.outcome, &*result.final_text), (Outcome::Completed, "Done."));
    let stored = only_call(&session).await;
    assert_eq!((stored.call_id, stored.result.as_deref()), (call.call_id, Some("nul \0 and \u{2028}")));
}

async fn the_calls_of_one_turn_run_side_by_side(world: World) {
    let (tool, mut calls) = work();
    let both = json!({ "toolCalls": [{ "name": "work", "id": "same" }, { "name": "work", "id": "same" }] });
    let session = world.session(scripted(json!([both, { "text": "Done." }])).tool(tool)).await;
    let run = session.stream("Go.").await.unwrap();
    for (call, ending) in [calls.next().await, calls.next().await].into_iter().rev() {
        ending.say(call.call_id.as_str());
    }
    run.result().await.unwrap();
    let stored = session.transcript().await.unwrap().calls;
    assert_eq!(stored.iter().filter(|call| call.result.as_deref() == Some(call.call_id.as_str())).count(), 2);
}

async fn a_handler_that_fails_or_panics_fails_its_call_and_the_run_goes_on(world: World) {
    let fails = Tool::new("work", "", parameters(), |_| async { Err("No luck.".into()) });
    let panics = Tool::new("work", "", parameters(), |_| async { panic!("expected") });
    for tool in [fails, panics] {
        let session = world.session(calls_work().tool(tool.skip_permission())).await;
        assert_eq!(session.run("Go.").await.unwrap().final_text, "Done.");
        assert_eq!(fault_of_only_call(&session).await, ErrorCode::Failure);
    }
}

async fn a_result_that_the_runtime_refuses_does_not_hang_the_run(world: World) {
    let (tool, mut calls) = work();
    let client = world.client().await;
    let nested = |depth| (0..depth).fold(json!(1), |inner, _| json!({ "in": inner })).as_object().cloned();
    for result in [
        ToolResult { tool_telemetry: nested(limits::STORED_JSON_DEPTH + 10), ..ToolResult::default() },
        ToolResult { tool_telemetry: nested(limits::JSON_DEPTH + 10), ..ToolResult::default() },
        ToolResult { text_result_for_llm: "\0".repeat(limits::FRAME_BYTES / 6 + 1), ..ToolResult::default() },
    ] {
        let script = json!([call_of_work(), { "when": "The tool ran, but", "text": "I will check." }]);
        let session = client.create_session(scripted(script).tool(tool.clone())).await.unwrap();
        let run = session.stream("Go.").await.unwrap();
        calls.next().await.1.give(ToolAnswer::Full(result));
        assert_eq!(run.result().await.unwrap().final_text, "I will check.");
    }
}

async fn a_store_that_cannot_take_a_result_fails_the_waiter_and_gets_the_result_later(world: World) {
    let client = Client::launch(world.launch_through(r#"ulimit -S -f 2048; exec "$@""#)).await.unwrap();
    let (tool, mut calls) = work();
    let session = client.create_session(calls_work().tool(tool)).await.unwrap();
    let run = session.stream("Go.").await.unwrap();
    // Text that repeats itself would be packed into the room that is left.
    let noise: String = (0..375_000_u32).map(|n| format!("{:08x}", n.wrapping_mul(2_654_435_761))).collect();
    calls.next().await.1.say(&noise);
    let refusal = run.result().await.unwrap_err();
    assert!(refusal.code.to_string().starts_with("store_"), "{refusal:?}");
    assert_eq!(session.list_requests().await.unwrap().len(), 1);

    let pid = client.pid().unwrap().to_string();
    assert!(Command::new("prlimit").args(["--pid", &pid, "--fsize=unlimited:"]).status().unwrap().success());
    assert_eq!(first_outcome(&session).await, "completed");
    assert_eq!(only_call(&session).await.result.unwrap().len(), 3_000_000);
}

async fn a_direct_call_needs_no_model(world: World) {
    let echo = |call: Invocation| async move { Ok(ToolAnswer::Text(call.arguments.to_string())) };
    let tool = Tool::new("echo", "", parameters(), echo).skip_permission();
    let session = world.session(SessionConfig::default().tool(tool)).await;
    let result = session.execute("echo", json!({ "amount": 2 })).await.unwrap();
    assert_eq!((&*result.text_result_for_llm, result.result_type), (r#"{"amount":2}"#, Some(ResultType::Success)));
    assert_eq!(session.execute("other", json!({})).await.unwrap_err().code, ErrorCode::UnknownTool);
}

async fn a_deferred_tool_is_answered_from_another_process(world: World) {
    let config = calls_work().tool(Tool::deferred("work", "", parameters()).skip_permission());
    let first = world.session(config.clone()).await;
    first.send("Go.").await.unwrap();
    through(&mut first.events_after(0), "external_tool.requested").await;
    first.client().force_stop().await;

    let session = world.client().await.resume_session(first.id().clone(), config).await.unwrap();
    let [request] = session.list_requests().await.unwrap().try_into().unwrap();
    assert!(request.kind == RequestKind::Tool && request.needs_person);
    assert!(session.answer(&request.request_id, json!("Later.")).await.unwrap().success);
    assert_eq!(first_outcome(&session).await, "completed");
    assert_eq!(only_call(&session).await.result.unwrap(), "Later.");
}
