use std::time::Duration;

use serde_json::json;
use tenuto_client::protocol::{CallId, ErrorCode, Outcome, Payload};
use tenuto_client::{Invocation, Session, SessionConfig, Tool};

use crate::handlers::{gated_work, parameters, with_approver, work};
use crate::world::*;

tests_over!([stdio, tcp] [
    every_stop_reaches_a_tools_handler,
    every_stop_reaches_a_permission_handler,
    a_deadline_stops_the_handler,
    nothing_starts_until_the_handler_has_cleaned_up,
    a_direct_caller_hears_that_the_clean_up_failed,
    stopping_with_grace_lets_a_handler_finish_and_then_parks,
    a_handler_that_outlasts_the_grace_is_stopped_and_its_call_stays_open,
]);

/// Each way to stop, the reason that a handler is given, and how the run ends for whoever waits.
const STOPS: [(&str, ErrorCode, Result<Outcome, ErrorCode>); 7] = [
    ("cancel", ErrorCode::Cancelled, Ok(Outcome::Completed)),
    ("interrupt", ErrorCode::UserAborted, Ok(Outcome::Completed)),
    ("abort", ErrorCode::Aborted, Ok(Outcome::Aborted)),
    ("suspend", ErrorCode::Suspended, Ok(Outcome::Suspended)),
    ("park", ErrorCode::SessionParked, Err(ErrorCode::SessionParked)),
    ("disconnect", ErrorCode::SessionParked, Err(ErrorCode::SessionParked)),
    ("force_stop", ErrorCode::ConnectionLost, Err(ErrorCode::ConnectionLost)),
];

async fn stop(session: &Session, verb: &str, call: &CallId) {
    match verb {
        "cancel" => assert!(session.cancel(call.as_str()).await.unwrap()),
        "interrupt" => session.interrupt().await.unwrap(),
        "abort" => session.abort().await.unwrap(),
        "suspend" => session.suspend().await.unwrap(),
        "park" => session.park().await.unwrap(),
        "disconnect" => session.disconnect().await.unwrap(),
        _ => session.client().force_stop().await,
    }
}

async fn every_stop_reaches_a_tools_handler(world: World) {
    let (client, (tool, mut calls)) = (world.client().await, work());
    for (verb, reason, outcome) in STOPS {
        let session = client.create_session(calls_work().tool(tool.clone())).await.unwrap();
        let run = session.stream("Go.").await.unwrap();
        let (call, ending) = calls.next().await;
        stop(&session, verb, &call.call_id).await;
        assert_eq!(call.stop.reason(), Some(reason), "{verb}");
        ending.fail(call.stop.stopped().await);
        assert_eq!(run.result().await.map(|it| it.outcome).map_err(|it| it.code), outcome, "{verb}");
    }
}

async fn every_stop_reaches_a_permission_handler(world: World) {
    let (client, (tool, calls)) = (world.client().await, gated_work());
    let (config, mut asks) = with_approver(calls_work().tool(tool));
    for (verb, reason, outcome) in STOPS {
        let session = client.create_session(config.clone()).await.unwrap();
        let run = session.stream("Go.").await.unwrap();
        let (ask, _) = asks.next().await;
        stop(&session, verb, &ask.call_id).await;
        assert_eq!(ask.stop.reason(), Some(reason), "{verb}");
        assert_eq!(run.result().await.map(|it| it.outcome).map_err(|it| it.code), outcome, "{verb}");
    }
    assert!(calls.is_empty());
}

async fn a_deadline_stops_the_handler(world: World) {
    let (mut tool, mut calls) = work();
    tool.spec.metadata.get_or_insert_default().timeout_ms = Some(200);
    let session = world.session(calls_work().tool(tool)).await;
    let mut events = session.events();
    session.send("Go.").await.unwrap();
    assert_eq!(next_data(&mut events, "tool.execution_complete").await["error"]["code"], "timeout");
    // On a machine that stalls, the deadline passes first, and the handler rightly never starts.
    if !calls.is_empty() {
        assert_eq!(calls.next().await.0.stop.reason(), Some(ErrorCode::Timeout));
    }
}

async fn nothing_starts_until_the_handler_has_cleaned_up(world: World) {
    let wait_for_stop = |call: Invocation| async move { Ok(call.stop.or(std::future::pending()).await?) };
    let tool = Tool::new("work", "", parameters(), wait_for_stop).skip_permission();
    let session = world.session(calls_work().tool(tool)).await;
    let mut events = session.events();
    session.send("Go.").await.unwrap();
    through(&mut events, "external_tool.requested").await;
    session.interrupt().await.unwrap();

    let mut before_next_turn = through(&mut events, "assistant.turn_start").await.into_iter();
    let cleanup = before_next_turn.find(|event| matches!(event.payload, Payload::CleanupEnded(_)));
    assert_eq!(json!(cleanup.unwrap().payload)["outcome"], "done");
}

async fn a_direct_caller_hears_that_the_clean_up_failed(world: World) {
    let (tool, mut calls) = work();
    let session = world.session(SessionConfig::default().tool(tool)).await;
    let (result, ()) = tokio::join!(session.execute("work", json!({})), async {
        let (call, ending) = calls.next().await;
        session.cancel(call.call_id.as_str()).await.unwrap();
        ending.fail("The arm is stuck.");
    });
    let error = result.unwrap_err();
    assert_eq!((error.code, &error.details["cleanup"]), (ErrorCode::Cancelled, &json!("failed")));
    assert!(error.message.contains("The arm is stuck."), "{error}");
}

async fn stopping_with_grace_lets_a_handler_finish_and_then_parks(world: World) {
    let (tool, mut calls) = work();
    let first = world.session(scripted(json!([call_of_work(), { "hang": true }])).tool(tool.clone())).await;
    first.send("Go.").await.unwrap();
    let (call, ending) = calls.next().await;
    tokio::join!(first.client().stop(Duration::MAX), async {
        first.status().await.unwrap();
        assert_eq!(call.stop.reason(), None);
        ending.say("In time.");
    });
    assert!(!exists(first.client().pid().unwrap()));

    let session = world.client().await.resume_session(first.id().clone(), calls_work().tool(tool)).await.unwrap();
    assert_eq!(first_outcome(&session).await, "completed");
    assert_eq!(only_call(&session).await.result.unwrap(), "In time.");
}

async fn a_handler_that_outlasts_the_grace_is_stopped_and_its_call_stays_open(world: World) {
    let (tool, mut calls) = work();
    let mut config = calls_work().tool(tool);
    let first = world.session(config.clone()).await;
    first.send("Go.").await.unwrap();
    let (call, ending) = calls.next().await;
    tokio::join!(first.client().stop(Duration::from_millis(1)), async { ending.fail(call.stop.stopped().await) });
    assert_eq!(call.stop.reason(), Some(ErrorCode::SessionParked));

    config.keep_lost_calls = true;
    let session = world.client().await.resume_session(first.id().clone(), config).await.unwrap();
    assert_eq!(session.list_requests().await.unwrap()[0].request_id, call.request_id);
}
