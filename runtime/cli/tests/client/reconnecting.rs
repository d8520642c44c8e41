use serde_json::json;
use tenuto_client::protocol::methods::{Abort, Delete, GetStatus, SetName};
use tenuto_client::protocol::{ErrorCode, Outcome, Payload, SessionState, SetNameParams, WatchKind};
use tenuto_client::{Client, Launch, Remote, Session, SessionConfig, Transport, Verdict};

use crate::handlers::{gated_work, with_approver, work};
use crate::proxy::{Network, Proxy};
use crate::world::*;

tests_over!([tcp] [
    a_run_survives_a_break_at_any_of_its_events,
    a_call_runs_once_wherever_catching_up_is_cut_off,
    a_handler_works_on_through_an_outage,
    a_stop_during_an_outage_reaches_the_handler,
    a_request_that_was_left_open_is_not_offered_twice,
    text_that_an_outage_abandoned_is_retracted,
    a_held_queue_stays_held,
    a_write_whose_reply_is_lost_says_so,
    a_session_that_was_deleted_meanwhile_ends_alone,
    a_runtime_that_is_restarted_takes_the_run_up,
    a_client_gives_up_after_its_time,
    calls_fail_in_a_long_outage_and_all_else_goes_on_after_it,
    a_session_that_another_runtime_has_for_a_while_is_taken_up_after_that,
    unknown_events_and_fields_break_nothing,
]);

/// `direct` reaches the runtime whatever the network does.
struct Scene {
    direct: Client,
    proxy: Proxy,
    session: Session,
}

impl Scene {
    async fn new(world: &World, config: SessionConfig) -> Self {
        let direct = world.client().await;
        let proxy = Proxy::to(&direct).await;
        let session = proxy.client().await.create_session(config).await.unwrap();
        Self { direct, proxy, session }
    }

    /// Returns once the runtime has noticed.
    async fn cut(&self) {
        self.proxy.cut().await;
        while self.direct.call::<GetStatus>(&this(&self.session)).await.unwrap().state != SessionState::Parked {}
    }
}

async fn a_run_survives_a_break_at_any_of_its_events(world: World) {
    let direct = world.client().await;
    let proxy = Proxy::to(&direct).await;
    for text in [
        "user.message",
        "alreadyPresent",
        "assistant.turn_start",
        "permission.requested",
        "permission.completed",
        "external_tool.requested",
        "external_tool.completed",
        "assistant.message_delta",
        "tenuto.run_ended",
    ] {
        let (tool, mut calls) = gated_work();
        let (config, mut asks) = with_approver(calls_work().tool(tool));
        let session = proxy.client().await.create_session(config).await.unwrap();
        let mut events = session.events_after(0);
        proxy.set(Network::BreaksAt(text));
        let (result, ()) = tokio::join!(session.run("Go."), async {
            asks.next().await.1.give(Verdict::approve());
            calls.next().await.1.say("Once.");
        });
        assert_eq!(result.unwrap().final_text, "Done.", "{text}");
        assert_eq!(session.transcript().await.unwrap().messages.len(), 3, "{text}");
        assert!(asks.is_empty() && calls.is_empty(), "{text}");

        session.interrupt().await.unwrap();
        let read = stored(through(&mut events, "tenuto.interrupted").await);
        assert!(read.iter().any(|event| event.payload.kind() == "session.resume"), "{text} broke nothing");
        assert_eq!(read, log(&session).await, "{text}");
    }
}

async fn a_call_runs_once_wherever_catching_up_is_cut_off(world: World) {
    let direct = world.client().await;
    let proxy = Proxy::to(&direct).await;
    for frames in 1..12 {
        let (tool, mut calls) = gated_work();
        let (config, mut asks) = with_approver(calls_work().tool(tool));
        let session = proxy.client().await.create_session(config).await.unwrap();
        let mut events = session.events_after(0);
        let run = session.stream("Go.").await.unwrap();
        let (_, verdict) = asks.next().await;

        proxy.set(Network::BreaksTwice("external_tool.requested", frames));
        verdict.give(Verdict::approve());
        calls.next().await.1.say("Once.");
        assert_eq!(run.result().await.unwrap().final_text, "Done.", "{frames}");
        assert!(asks.is_empty() && calls.is_empty(), "{frames}");
        let read = stored(through(&mut events, "tenuto.run_ended").await);
        assert!(log(&session).await.starts_with(&read), "{frames}");
    }
}

async fn a_handler_works_on_through_an_outage(world: World) {
    let (tool, mut calls) = work();
    for tool in [tool.clone(), tool.idempotent()] {
        let scene = Scene::new(&world, calls_work().tool(tool)).await;
        let run = scene.session.stream("Go.").await.unwrap();
        let (call, ending) = calls.next().await;
        scene.cut().await;
        scene.proxy.set(Network::Up);
        scene.session.status().await.unwrap();
        assert_eq!(call.stop.reason(), None);

        scene.cut().await;
        ending.say("Once.");
        scene.proxy.set(Network::Up);
        assert_eq!(run.result().await.unwrap().outcome, Outcome::Completed);
        assert_eq!(only_call(&scene.session).await.result.unwrap(), "Once.");
        assert!(calls.is_empty());
    }
}

async fn a_stop_during_an_outage_reaches_the_handler(world: World) {
    let (tool, mut calls) = work();
    let scene = Scene::new(&world, calls_work().tool(tool)).await;
    let run = scene.session.stream("Go.").await.unwrap();
    let (call, _) = calls.next().await;
    scene.cut().await;
    scene.direct.call::<Abort>(&this(&scene.session)).await.unwrap();
    scene.proxy.set(Network::Up);
    assert_eq!(call.stop.stopped().await.0, ErrorCode::Aborted);
    assert_eq!(run.result().await.unwrap().outcome, Outcome::Aborted);
}

async fn a_request_that_was_left_open_is_not_offered_twice(world: World) {
    let (config, mut asks) = with_approver(calls_work().tool(gated_work().0));
    let scene = Scene::new(&world, config).await;
    scene.session.send("Go.").await.unwrap();
    asks.next().await.1.give(Verdict::LeaveOpen);
    scene.cut().await;
    scene.proxy.set(Network::Up);
    assert_eq!(scene.session.list_requests().await.unwrap().len(), 1);
    assert!(asks.is_empty());
}

async fn text_that_an_outage_abandoned_is_retracted(world: World) {
    let scene = Scene::new(&world, scripted(json!([{ "text": "Let me see", "hang": true }]))).await;
    let (mut events, mut draft) = (scene.session.events(), Draft::default());
    scene.session.send("Think.").await.unwrap();
    draft.read_until(&mut events, "Let me see").await;

    // The model call is made again.
    scene.cut().await;
    scene.proxy.set(Network::Up);
    draft.read_until(&mut events, "").await;
    draft.read_until(&mut events, "Let me see").await;

    // The run ends with no other text to take its place.
    scene.cut().await;
    scene.direct.call::<Abort>(&this(&scene.session)).await.unwrap();
    scene.proxy.set(Network::Up);
    through(&mut events, "tenuto.run_ended").await.iter().for_each(|event| draft.apply(event));
    assert_eq!(draft.0, "");
}

async fn a_held_queue_stays_held(world: World) {
    let scene = Scene::new(&world, scripted(json!([{ "hang": true }]))).await;
    scene.session.send("One.").await.unwrap();
    let queued = scene.session.send("Two.").await.unwrap().message_id;
    scene.session.suspend().await.unwrap();
    scene.cut().await;
    scene.proxy.set(Network::Up);
    assert_eq!(scene.session.status().await.unwrap().queued, [queued]);
}

async fn a_write_whose_reply_is_lost_says_so(world: World) {
    let scene = Scene::new(&world, SessionConfig::default()).await;
    scene.proxy.set(Network::BreaksAt("result"));
    let params = SetNameParams { session_id: scene.session.id().clone(), name: "Mine".into() };
    let error = scene.session.client().call::<SetName>(&params).await.unwrap_err();
    assert!(error.code == ErrorCode::ConnectionLost && error.message.contains("may or may not"), "{error}");

    scene.proxy.set(Network::BreaksAt("result"));
    assert_eq!(scene.session.status().await.unwrap().state, SessionState::Idle);
}

async fn a_session_that_was_deleted_meanwhile_ends_alone(world: World) {
    let scene = Scene::new(&world, SessionConfig::default()).await;
    let other = scene.session.client().create_session(scripted(json!([{ "text": "Here." }]))).await.unwrap();
    scene.cut().await;
    scene.direct.call::<Delete>(&this(&scene.session)).await.unwrap();
    let mut events = scene.session.events();
    scene.proxy.set(Network::Up);
    assert_eq!(events.next().await.unwrap_err().code, ErrorCode::SessionNotFound);
    assert_eq!(other.run("Hello?").await.unwrap().final_text, "Here.");
}

async fn a_runtime_that_is_restarted_takes_the_run_up(world: World) {
    let (tool, mut calls) = work();
    let scene = Scene::new(&world, calls_work().tool(tool)).await;
    let run = scene.session.stream("Go.").await.unwrap();
    let (_, ending) = calls.next().await;
    scene.proxy.cut().await;
    scene.direct.force_stop().await;
    ending.say("Once.");

    let transport = Transport::Tcp { port: 0, token: scene.proxy.remote.token.clone() };
    let successor = Client::launch(Launch { transport, ..world.launch() }).await.unwrap();
    scene.proxy.lead_to(&successor);
    scene.proxy.set(Network::Up);
    assert_eq!(run.result().await.unwrap().final_text, "Done.");
    assert_eq!(only_call(&scene.session).await.result.unwrap(), "Once.");
}

async fn a_client_gives_up_after_its_time(world: World) {
    let direct = world.client().await;
    let proxy = Proxy::to(&direct).await;
    let client = Client::connect(Remote { reconnect_ms: 50, ..proxy.remote.clone() }).await.unwrap();
    let session = client.create_session(scripted(json!([{ "hang": true }]))).await.unwrap();
    let run = session.stream("Go.").await.unwrap();
    proxy.cut().await;
    let error = run.result().await.unwrap_err();
    assert!(error.code == ErrorCode::ConnectionLost && error.message.contains("within 50 ms"), "{error}");
    assert_eq!(session.status().await.unwrap_err(), error);
}

async fn calls_fail_in_a_long_outage_and_all_else_goes_on_after_it(world: World) {
    let (tool, mut calls) = work();
    let scene = Scene::new(&world, calls_work().tool(tool)).await;
    let client = scene.session.client();
    let left = client.create_session(SessionConfig::default()).await.unwrap();
    let mut feed = client.watch(Some("now")).await.unwrap();
    let run = scene.session.stream("Go.").await.unwrap();
    let (_, ending) = calls.next().await;
    let mut entries = vec![feed.next().await.unwrap()];
    scene.cut().await;

    let missed = scene.direct.create_session(scripted(json!([{ "text": "Meanwhile." }]))).await.unwrap();
    missed.run("Hello?").await.unwrap();
    let refusal = tokio::select! {
        refusal = scene.session.send("Lost.") => refusal.unwrap_err(),
        entry = feed.next() => panic!("the feed gave {entry:?}"),
    };
    assert!(refusal.code == ErrorCode::ConnectionLost && refusal.message.contains("keeps reconnecting"), "{refusal}");
    left.disconnect().await.unwrap();

    ending.say("Once.");
    scene.proxy.set(Network::Up);
    assert_eq!(run.result().await.unwrap().final_text, "Done.");
    assert!(log(&scene.session).await.iter().all(|event| !json!(event.payload).to_string().contains("Lost.")));
    assert_eq!(left.status().await.unwrap().state, SessionState::Parked);

    while entries.iter().filter(|entry| entry.kind == WatchKind::RunEnded).count() < 2 {
        entries.push(feed.next().await.unwrap());
    }
    let mut whole = scene.direct.watch(None).await.unwrap();
    for entry in entries {
        assert_eq!(entry, whole.next().await.unwrap());
    }
}

async fn a_session_that_another_runtime_has_for_a_while_is_taken_up_after_that(world: World) {
    let scene = Scene::new(&world, scripted(json!([{ "text": "Back." }]))).await;
    let mut events = scene.session.events();
    scene.cut().await;
    let elsewhere = world.client().await.resume_session(scene.session.id().clone(), SessionConfig::default()).await;
    scene.proxy.set(Network::Up);
    scene.session.status().await.unwrap();

    elsewhere.unwrap().disconnect().await.unwrap();
    through(&mut events, "session.resume").await;
    through(&mut events, "session.resume").await;
    assert_eq!(scene.session.run("Hello?").await.unwrap().final_text, "Back.");
}

async fn unknown_events_and_fields_break_nothing(world: World) {
    let direct = world.client().await;
    let proxy = Proxy::to(&direct).await;
    proxy.set(Network::Newer);
    let (tool, mut calls) = gated_work();
    let session = proxy.client().await.open_session("s", calls_work().tool(tool).approve_all()).await.unwrap();
    let mut run = session.stream("Go.").await.unwrap();
    calls.next().await.1.say("Once.");
    session.follow().await.unwrap();
    while !matches!(run.next().await.unwrap().unwrap().payload, Payload::Unknown { .. }) {}
    assert_eq!(run.result().await.unwrap().final_text, "Done.");
}
