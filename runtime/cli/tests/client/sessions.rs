use std::pin::pin;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::join_all;
use serde_json::json;
use tenuto_client::protocol::methods::Delete;
use tenuto_client::protocol::{ErrorCode, LifecycleKind, Outcome, SessionState, ToolAnswer};
use tenuto_client::{Client, Invocation, SessionConfig, Tool};

use crate::handlers::{parameters, work};
use crate::world::*;

tests_over!([stdio, tcp] [
    open_creates_and_then_resumes,
    two_opens_at_once_make_one_session,
    built_in_tools_must_be_asked_for_and_a_resume_widens_nothing,
    a_refused_opening_leaves_nothing_and_harms_nothing,
    deleting_a_session_ends_its_streams_and_handlers,
    two_hundred_sessions_share_one_client,
    lifecycle_notices_end_with_the_client,
]);

mod joining {
    use super::*;

    tests_over!([tcp] [one_of_two_hosts_runs_the_call_and_both_see_every_event, a_guest_that_stops_only_leaves]);

    async fn one_of_two_hosts_runs_the_call_and_both_see_every_event(world: World) {
        let ((earlier_tool, earlier_calls), (tool, mut calls)) = (work(), work());
        let session = world.session(calls_work().tool(earlier_tool)).await;
        let mut events = session.events_after(0);
        let guest = Client::connect(session.client().remote().unwrap().clone()).await.unwrap();
        guest.resume_session(session.id().clone(), calls_work().tool(tool)).await.unwrap();
        session.send("Go.").await.unwrap();
        calls.next().await.1.say("Once.");
        assert_eq!(stored(through(&mut events, "session.idle").await), log(&session).await);
        assert!(earlier_calls.is_empty());
    }

    async fn a_guest_that_stops_only_leaves(world: World) {
        let owner = world.client().await;
        let guest = Client::connect(owner.remote().unwrap().clone()).await.unwrap();
        let id = guest.create_session(SessionConfig::default()).await.unwrap().id().clone();
        guest.stop(Duration::ZERO).await;
        let session = owner.resume_session(id, SessionConfig::default()).await.unwrap();
        assert_eq!(next_data(&mut session.events_after(0), "session.resume").await["sessionWasActive"], false);
    }
}

async fn open_creates_and_then_resumes(world: World) {
    for reply in ["One.", "Two."] {
        let client = world.client().await;
        let session = client.open_session("s", scripted(json!([{ "text": "One." }, { "text": "Two." }]))).await;
        assert_eq!(session.unwrap().run("Count.").await.unwrap().final_text, reply);
        client.stop(Duration::ZERO).await;
    }
}

async fn two_opens_at_once_make_one_session(world: World) {
    let (client, config) = (world.client().await, scripted(json!([{ "text": "One." }])));
    let (one, other) = tokio::join!(client.open_session("s", config.clone()), client.open_session("s", config));
    assert_eq!(one.unwrap().run("Count.").await.unwrap().final_text, "One.");
    assert_eq!(first_outcome(&other.unwrap()).await, "completed");
}

async fn built_in_tools_must_be_asked_for_and_a_resume_widens_nothing(world: World) {
    let (client, plain) = (world.client().await, SessionConfig::default().tool(work().0));
    let wait = json!({ "duration_ms": 1 });
    let session = client.create_session(plain.clone()).await.unwrap();
    assert_eq!(session.execute("wait", wait.clone()).await.unwrap_err().code, ErrorCode::UnknownTool);
    assert!(log(&session).await.iter().all(|event| event.payload.kind() != "session.warning"));

    let mut only_wait = plain.clone();
    only_wait.options.settings.available_tools = Some(vec!["builtin:wait".into()]);
    client.open_session("s", only_wait).await.unwrap();
    let session = client.open_session("s", plain).await.unwrap();
    session.execute("wait", wait).await.unwrap();
    assert_eq!(session.execute("work", json!({})).await.unwrap_err().code, ErrorCode::UnknownTool);
}

async fn a_refused_opening_leaves_nothing_and_harms_nothing(world: World) {
    let (client, mut bare) = (world.client().await, SessionConfig::default());
    assert_eq!(client.resume_session("s", bare.clone()).await.err().unwrap().code, ErrorCode::SessionNotFound);
    assert!(client.session(&"s".into()).is_err());

    let (tool, mut calls) = work();
    let session = client.open_session("s", calls_work().tool(tool)).await.unwrap();
    bare.options.session_id = Some("s".into());
    assert_eq!(client.create_session(bare.clone()).await.err().unwrap().code, ErrorCode::SessionExists);
    assert_eq!(world.client().await.open_session("s", bare).await.err().unwrap().code, ErrorCode::SessionInUse);
    session.send("Go.").await.unwrap();
    assert_eq!(calls.next().await.0.tool_name, "work");
}

async fn deleting_a_session_ends_its_streams_and_handlers(world: World) {
    let (tool, mut calls) = work();
    let session = world.session(calls_work().tool(tool)).await;
    let run = session.stream("Go.").await.unwrap();
    let (call, _) = calls.next().await;
    session.client().call::<Delete>(&this(&session)).await.unwrap();
    assert_eq!(call.stop.reason(), Some(ErrorCode::Aborted));
    assert_eq!(run.result().await.unwrap().outcome, Outcome::Aborted);
    assert!(session.events().next().await.is_err());

    let anew = session.client().open_session(session.id().clone(), SessionConfig::default()).await.unwrap();
    assert_eq!(anew.status().await.unwrap().state, SessionState::Idle);
}

async fn two_hundred_sessions_share_one_client(world: World) {
    let client = world.client().await;
    let own_id = |call: Invocation| async move { Ok(ToolAnswer::Text(call.session_id.to_string())) };
    let config = calls_work().tool(Tool::new("work", "", parameters(), own_id)).approve_all();
    join_all((0..200).map(async |_| {
        let session = client.create_session(config.clone()).await.unwrap();
        assert_eq!(session.run("Go.").await.unwrap().final_text, "Done.");
        assert_eq!(only_call(&session).await.result.unwrap(), session.id().as_str());
    }))
    .await;
}

async fn lifecycle_notices_end_with_the_client(world: World) {
    let client = world.client().await;
    let mut notices = pin!(client.lifecycle());
    let session = client.create_session(SessionConfig::default()).await.unwrap();
    let notice = notices.next().await.unwrap();
    assert_eq!((notice.kind, &notice.session_id), (LifecycleKind::Created, session.id()));
    client.force_stop().await;
    assert!(notices.next().await.is_none());
}
