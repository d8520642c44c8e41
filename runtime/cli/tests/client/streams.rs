use serde_json::json;
use tenuto_client::protocol::methods::{ClearQueue, Log};
use tenuto_client::protocol::{ErrorCode, Event, LogParams, Message, Outcome, Payload, SendMode};
use tenuto_client::{Run, SessionConfig};

use crate::handlers::{gated_work, with_approver, work};
use crate::world::*;

tests_over!([stdio, tcp] [
    a_stream_has_the_events_of_its_own_run_only,
    failed_steering_and_discarded_messages_each_get_their_result,
    a_known_key_gives_the_first_run_again,
    a_window_opened_in_mid_reply_gets_the_text_so_far,
    a_window_opened_at_an_approval_gets_the_request,
    a_window_opened_at_any_instant_has_no_gap_and_no_repeat,
    the_text_of_a_reply_that_fails_is_retracted,
    a_reader_that_falls_behind_reads_from_the_log,
]);

async fn all_of(mut run: Run) -> Vec<Event> {
    let mut events = Vec::new();
    while let Some(event) = run.next().await.unwrap() {
        events.push(event);
    }
    events
}

async fn a_stream_has_the_events_of_its_own_run_only(world: World) {
    let (tool, mut calls) = work();
    let script = json!([call_of_work(), { "text": "The first." }, { "text": "Zwei, größer 🎵" }]);
    let session = world.session(scripted(script).tool(tool)).await;
    session.send("One.").await.unwrap();
    let run = session.stream("Two.").await.unwrap();
    calls.next().await.1.say("");

    let events = all_of(run).await;
    assert_eq!(json!(events[0].payload)["content"], "Two.");
    assert_eq!(events.last().unwrap().payload.kind(), "tenuto.run_ended");
    let deltas = events.iter().filter_map(|event| json!(event.payload)["deltaContent"].as_str().map(String::from));
    assert_eq!(deltas.collect::<String>(), "Zwei, größer 🎵");
}

async fn failed_steering_and_discarded_messages_each_get_their_result(world: World) {
    let (tool, mut calls) = work();
    let script = json!([call_of_work(), { "error": { "status": 429, "message": "Slow down." } }]);
    let session = world.session(scripted(script).tool(tool)).await;
    let first = session.stream("Go.").await.unwrap();
    let (_, ending) = calls.next().await;
    let discarded = session.stream("Never mind.").await.unwrap();
    session.client().call::<ClearQueue>(&this(&session)).await.unwrap();
    assert_eq!(discarded.result().await.unwrap().outcome, Outcome::Discarded);

    let steering = Message { prompt: "Left.".into(), mode: Some(SendMode::Immediate), ..Message::default() };
    let steering = session.stream_message(steering).await.unwrap();
    ending.say("");
    for run in [first, steering] {
        assert_eq!(run.result().await.unwrap().outcome, Outcome::Failed);
    }
}

async fn a_known_key_gives_the_first_run_again(world: World) {
    let message = Message { prompt: "Go.".into(), idempotency_key: Some("k".into()), ..Message::default() };
    for is_repeat in [false, true] {
        let client = world.client().await;
        let session = client.open_session("s", scripted(json!([{ "text": "Once." }]))).await.unwrap();
        let run = session.stream_message(message.clone()).await.unwrap();
        assert_eq!(run.sent().already_present, is_repeat);
        assert_eq!(run.result().await.unwrap().final_text, "Once.");
        let other = Message { prompt: "Stay.".into(), ..message.clone() };
        assert_eq!(session.stream_message(other).await.err().unwrap().code, ErrorCode::IdempotencyConflict);
        client.force_stop().await;
    }
}

async fn a_window_opened_in_mid_reply_gets_the_text_so_far(world: World) {
    let session = world.session(scripted(json!([{ "text": "Let me see", "hang": true }]))).await;
    let mut early = session.events();
    session.send("Think.").await.unwrap();
    Draft::default().read_until(&mut early, "Let me see").await;

    let (snapshot, mut events) = session.follow().await.unwrap();
    assert_eq!(snapshot.transcript.messages[0].text, "Think.");
    assert_eq!(snapshot.partial.unwrap().text, "Let me see");
    session.park().await.unwrap();
    let rest = through(&mut events, "tenuto.parked").await;
    assert_eq!(Vec::from_iter(rest.iter().map(|it| it.payload.kind())), ["tenuto.message_retracted", "tenuto.parked"]);
    assert_eq!(events.next().await.unwrap_err().code, ErrorCode::SessionParked);
}

async fn a_window_opened_at_an_approval_gets_the_request(world: World) {
    let (config, mut asks) = with_approver(calls_work().tool(gated_work().0));
    let session = world.session(config).await;
    session.send("Go.").await.unwrap();
    let (ask, _) = asks.next().await;
    let (snapshot, _) = session.follow().await.unwrap();
    assert_eq!(Vec::from_iter(snapshot.requests.into_iter().map(|it| it.request_id)), [ask.request_id]);
}

async fn a_window_opened_at_any_instant_has_no_gap_and_no_repeat(world: World) {
    let (tool, mut calls) = gated_work();
    let mut turn = call_of_work();
    turn["text"] = "wörd ".repeat(200).into();
    let script = Vec::from_iter(std::iter::repeat_n(turn, 8).chain([json!({ "text": "Done." })]));
    let session = world.session(scripted(script.into()).tool(tool).approve_all()).await;
    tokio::spawn(async move {
        for _ in 0..8 {
            calls.next().await.1.say("");
        }
    });
    session.send("Go.").await.unwrap();
    let mut windows = Vec::new();
    loop {
        let (snapshot, events) = session.follow().await.unwrap();
        if snapshot.transcript.messages[0].outcome.is_some() {
            break;
        }
        windows.push((snapshot, events));
    }

    let whole = log(&session).await;
    for (snapshot, mut events) in windows {
        let (before, after) = whole.split_at(snapshot.transcript.seq as usize);
        let rest = through(&mut events, "session.idle").await;
        let mut draft = Draft(snapshot.partial.map(|it| it.text).unwrap_or_default());
        rest.iter().for_each(|event| draft.apply(event));
        assert_eq!(stored(rest), after);
        let last_request = before.iter().map(|it| &it.payload).rfind(|it| json!(it)["requestId"].is_string());
        let open = last_request.filter(|it| it.kind().ends_with(".requested")).map(|it| json!(it)["requestId"].take());
        assert_eq!(Vec::from_iter(snapshot.requests.iter().map(|it| json!(it.request_id))), Vec::from_iter(open));
    }
}

async fn the_text_of_a_reply_that_fails_is_retracted(world: World) {
    let session = world.session(scripted(json!([{ "text": "Half of", "error": { "message": "Broke." } }]))).await;
    let events = all_of(session.stream("Go.").await.unwrap()).await;
    let mut draft = Draft::default();
    events.iter().for_each(|event| draft.apply(event));
    assert_eq!(draft.0, "");
    let count = |is_it: fn(&Payload) -> bool| events.iter().filter(|event| is_it(&event.payload)).count();
    assert!(count(|it| matches!(it, Payload::MessageDelta(_))) > 0);
    assert_eq!(count(|it| matches!(it, Payload::MessageRetracted(_))), 1);
}

async fn a_reader_that_falls_behind_reads_from_the_log(world: World) {
    let session = world.session(SessionConfig::default()).await;
    let mut events = session.events_after(0);
    let note = async |message: String, ephemeral| {
        let params = LogParams { session_id: session.id().clone(), message, level: None, ephemeral: Some(ephemeral) };
        session.client().call::<Log>(&params).await.unwrap();
    };
    for is_ephemeral in [false, true, false, true, true, true, true, true, true, false] {
        note("x".repeat(1024 * 1024), is_ephemeral).await;
    }
    session.interrupt().await.unwrap();

    let read = through(&mut events, "tenuto.interrupted").await;
    assert!(read.iter().filter(|event| event.seq.is_none()).count() < 7, "everything was kept for this reader");
    assert!(stored(read) == log(&session).await);
}
