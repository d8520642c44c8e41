use serde_json::{Value, json};
use tenuto_client::protocol::{Decision, DecisionKind, ErrorCode};
use tenuto_client::{Client, Launch, Verdict};

use crate::handlers::{gated_work, with_approver};
use crate::world::*;

tests_over!([stdio, tcp] [
    an_approval_may_edit_the_arguments_and_is_recorded_under_the_clients_name,
    whatever_is_not_a_usable_approval_denies,
    a_request_that_is_left_open_can_be_answered_later,
    an_answer_from_elsewhere_stops_the_handler_and_wins,
]);

fn approve_with(arguments: Value) -> Verdict {
    let decision = Decision { kind: DecisionKind::ApproveOnce, feedback: None };
    Verdict::Answer { decision, arguments: Some(arguments) }
}

async fn an_approval_may_edit_the_arguments_and_is_recorded_under_the_clients_name(world: World) {
    let (tool, mut calls) = gated_work();
    let (config, mut asks) = with_approver(calls_work().tool(tool));
    let client = Client::launch(Launch { name: Some("desk".into()), ..world.launch() }).await.unwrap();
    let session = client.create_session(config).await.unwrap();
    session.send("Go.").await.unwrap();
    let (ask, verdict) = asks.next().await;
    assert_eq!((&*ask.request.tool_name, &ask.request.args), ("work", &json!({ "amount": 1 })));
    verdict.give(approve_with(json!({ "amount": 2 })));

    let (call, _) = calls.next().await;
    assert_eq!((call.call_id, call.arguments), (ask.call_id, json!({ "amount": 2 })));
    assert_eq!(only_call(&session).await.decided_by.unwrap().name.unwrap(), "desk");
}

async fn whatever_is_not_a_usable_approval_denies(world: World) {
    let (tool, calls) = gated_work();
    let (client, config) = (world.client().await, calls_work().tool(tool));
    for config in [
        config.clone().on_permission(|_| async { Ok(Verdict::reject("Not today.")) }),
        config.clone().on_permission(|_| async { Ok(approve_with(json!({ "amount": "off the schema" }))) }),
        config.clone().on_permission(|_| async { Ok(approve_with(json!("no object"))) }),
        config.clone().on_permission(|_| async { Err("No luck.".into()) }),
        config.clone().on_permission(|_| async { panic!("expected") }),
        config,
    ] {
        let session = client.create_session(config).await.unwrap();
        assert_eq!(session.run("Go.").await.unwrap().final_text, "Done.");
        assert_eq!(fault_of_only_call(&session).await, ErrorCode::Denied);
    }
    assert!(calls.is_empty());
}

async fn a_request_that_is_left_open_can_be_answered_later(world: World) {
    let (tool, mut calls) = gated_work();
    let (config, mut asks) = with_approver(calls_work().tool(tool));
    let session = world.session(config).await;
    session.send("Go.").await.unwrap();
    let (ask, verdict) = asks.next().await;
    verdict.give(Verdict::LeaveOpen);

    session.status().await.unwrap();
    assert_eq!(session.list_requests().await.unwrap()[0].request_id, ask.request_id);
    assert!(session.answer(&ask.request_id, json!({ "kind": "approve-once" })).await.unwrap().success);
    assert_eq!(calls.next().await.0.call_id, ask.call_id);
}

async fn an_answer_from_elsewhere_stops_the_handler_and_wins(world: World) {
    let (tool, calls) = gated_work();
    let (config, mut asks) = with_approver(calls_work().tool(tool));
    let session = world.session(config).await;
    let run = session.stream("Go.").await.unwrap();
    let (ask, verdict) = asks.next().await;
    session.answer(&ask.request_id, json!({ "kind": "reject", "feedback": "No." })).await.unwrap();
    assert_eq!(ask.stop.stopped().await.0, ErrorCode::Cancelled);
    verdict.give(Verdict::approve());

    run.result().await.unwrap();
    assert_eq!(fault_of_only_call(&session).await, ErrorCode::Denied);
    assert!(calls.is_empty());
}
