use serde_json::json;
use tenuto_client::protocol::{Effect, ErrorCode};
use tenuto_client::{Session, SessionConfig, Verdict};

use crate::handlers::{gated_work, with_approver, work};
use crate::world::*;

tests_over!([stdio, tcp] [
    an_open_permission_is_offered_again,
    a_lost_call_ends_as_outcome_unknown,
    a_lost_call_that_is_safe_to_repeat_runs_again_under_its_call_id,
    a_lost_call_can_be_kept_and_answered,
    without_pending_work_the_run_is_aborted,
    a_handler_that_returns_after_a_park_still_gives_its_result,
    resuming_an_attached_session_disturbs_no_handler,
]);

const WAYS_TO_LEAVE: [&str; 3] = ["kill", "park", "disconnect"];

/// After a kill, another client resumes. Otherwise the same one does.
async fn leave_and_resume(world: &World, session: Session, how: &str, config: SessionConfig) -> Session {
    let mut client = session.client().clone();
    match how {
        "park" => session.park().await.unwrap(),
        "disconnect" => session.disconnect().await.unwrap(),
        _ => {
            client.force_stop().await;
            client = world.client().await;
        }
    }
    client.resume_session(session.id().clone(), config).await.unwrap()
}

async fn started(world: &World, config: &SessionConfig) -> Session {
    let session = world.session(config.clone()).await;
    session.send("Go.").await.unwrap();
    session
}

async fn an_open_permission_is_offered_again(world: World) {
    let (tool, mut calls) = gated_work();
    let (config, mut asks) = with_approver(calls_work().tool(tool));
    for how in WAYS_TO_LEAVE {
        let session = started(&world, &config).await;
        let (first, _) = asks.next().await;
        let session = leave_and_resume(&world, session, how, config.clone()).await;
        let (again, verdict) = asks.next().await;
        assert_eq!(json!(again), json!(first), "{how}");
        verdict.give(Verdict::approve());
        calls.next().await.1.say("Once.");
        assert_eq!(first_outcome(&session).await, "completed");
        assert!(asks.is_empty() && calls.is_empty());
    }
}

async fn a_lost_call_ends_as_outcome_unknown(world: World) {
    let (tool, mut calls) = work();
    let config = calls_work().tool(tool);
    for how in WAYS_TO_LEAVE {
        let session = started(&world, &config).await;
        calls.next().await;
        let session = leave_and_resume(&world, session, how, config.clone()).await;
        assert_eq!(only_call(&session).await.error.map(|it| it.code), Some(ErrorCode::OutcomeUnknown), "{how}");
        assert_eq!(first_outcome(&session).await, "completed");
        assert!(calls.is_empty());
    }
}

async fn a_lost_call_that_is_safe_to_repeat_runs_again_under_its_call_id(world: World) {
    let (tool, mut calls) = work();
    for (how, tool) in
        WAYS_TO_LEAVE.into_iter().zip([tool.clone().idempotent(), tool.effect(Effect::Read)].iter().cycle())
    {
        let config = calls_work().tool(tool.clone());
        let session = started(&world, &config).await;
        let (first, ending) = calls.next().await;
        let session = leave_and_resume(&world, session, how, config).await;
        assert!(how == "kill" || calls.is_empty(), "the first attempt is still cleaning up");
        ending.fail(first.stop.stopped().await);

        let (again, ending) = calls.next().await;
        assert_eq!((again.call_id, again.attempt), (first.call_id, 2));
        ending.say("Again.");
        assert_eq!(first_outcome(&session).await, "completed");
        assert_eq!(only_call(&session).await.result.unwrap(), "Again.");
    }
}

async fn a_lost_call_can_be_kept_and_answered(world: World) {
    let (tool, mut calls) = work();
    let mut config = calls_work().tool(tool);
    config.keep_lost_calls = true;
    let session = started(&world, &config).await;
    let (call, _) = calls.next().await;
    let session = leave_and_resume(&world, session, "kill", config).await;
    assert_eq!(session.status().await.unwrap().waiting_on[0].host_lost, Some(true));
    assert!(session.answer(&call.request_id, json!("It went through.")).await.unwrap().success);
    assert_eq!(first_outcome(&session).await, "completed");
    assert!(calls.is_empty());
}

async fn without_pending_work_the_run_is_aborted(world: World) {
    let (mut config, mut asks) = with_approver(calls_work().tool(gated_work().0));
    config.options.continue_pending_work = Some(false);
    let session = started(&world, &config).await;
    asks.next().await;
    let session = leave_and_resume(&world, session, "kill", config).await;
    assert_eq!(first_outcome(&session).await, "aborted");
    assert_eq!(fault_of_only_call(&session).await, ErrorCode::NotStarted);
    assert!(asks.is_empty());
}

async fn a_handler_that_returns_after_a_park_still_gives_its_result(world: World) {
    let (tool, mut calls) = work();
    let config = calls_work().tool(tool);
    let parked = started(&world, &config).await;
    let (_, ending) = calls.next().await;
    parked.park().await.unwrap();
    ending.say("Finished after all.");
    parked.status().await.unwrap();

    let session = parked.client().resume_session(parked.id().clone(), config).await.unwrap();
    assert_eq!(first_outcome(&session).await, "completed");
    assert_eq!(only_call(&session).await.result.unwrap(), "Finished after all.");
}

async fn resuming_an_attached_session_disturbs_no_handler(world: World) {
    let (tool, mut calls) = gated_work();
    let (config, mut asks) = with_approver(calls_work().tool(tool));
    let session = started(&world, &config).await;
    let resume = async || session.client().resume_session(session.id().clone(), config.clone()).await.unwrap();
    let (_, verdict) = asks.next().await;
    resume().await;
    verdict.give(Verdict::approve());
    let (_, ending) = calls.next().await;
    resume().await;
    ending.say("Once.");
    assert_eq!(first_outcome(&session).await, "completed");
    assert_eq!(only_call(&session).await.result.unwrap(), "Once.");
    assert!(asks.is_empty() && calls.is_empty());
}
