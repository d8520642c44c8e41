use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use serde_json::json;
use tenuto_client::protocol::methods::{AnswerRequest, GetStatus, Release, WaitForRun};
use tenuto_client::protocol::{
    AnswerParams, Answered, ErrorCode, Labels, Message, MessageId, OpenRequest, ReleaseParams, RunReport,
    RunWaitParams, SessionId, SessionRef, SessionState, StallNeed, UsageParams, WaitOutcome,
};
use tenuto_client::{Client, Host, Launch, SessionConfig, Tool, Transport, Verdict};

use crate::handlers::{gated_work, with_approver, work};
use crate::proxy::{Network, Proxy};
use crate::world::*;

tests_over!([stdio, tcp] [
    a_host_lets_go_for_an_approval_and_takes_the_run_up_after_it,
    an_approval_that_comes_at_once_loses_no_call,
    a_host_takes_up_what_stalled_before_it_and_only_its_own,
    a_host_stays_while_its_own_approver_decides,
    a_host_that_lacks_the_tool_leaves_the_session_to_one_that_has_it,
    options_that_fail_are_tried_again,
    a_host_takes_no_more_than_its_limit,
    a_host_that_stops_lets_its_tool_finish_and_another_goes_on,
    neither_the_application_nor_its_host_disconnects_the_other,
    a_release_is_refused_once_the_log_has_grown,
    a_failed_run_is_retried_and_its_usage_summed,
]);

fn ours() -> Labels {
    Labels::from([("app".into(), "shop".into())])
}

fn with_inbox(tool: Tool) -> SessionConfig {
    let mut config = calls_work().tool(tool);
    config.options.settings.permissions = Some(tenuto_client::protocol::PermissionRoute::Inbox);
    config
}

async fn host_with(client: &Client, config: SessionConfig) -> Host {
    client.host(ours(), move |_, _| std::future::ready(Ok(config.clone()))).await.unwrap()
}

async fn send(host: &Host, id: &str) -> MessageId {
    host.send(id, Labels::new(), Message { prompt: "Go.".into(), ..Message::default() }).await.unwrap().message_id
}

async fn wait(client: &Client, id: &str, message: &MessageId, until_ended: bool) -> RunReport {
    let (session_id, message_id) = (id.into(), message.clone());
    let params = RunWaitParams { session_id, message_id, timeout_ms: None, until_ended: Some(until_ended) };
    client.call::<WaitForRun>(&params).await.unwrap()
}

async fn completes(client: &Client, id: &str, message: &MessageId) {
    assert_eq!(wait(client, id, message, true).await.outcome, WaitOutcome::Completed);
}

async fn approve(client: &Client, request: OpenRequest) -> Answered {
    let OpenRequest { session_id, request_id, .. } = request;
    let answer = json!({ "kind": "approve-once" });
    client
        .call::<AnswerRequest>(&AnswerParams { session_id, request_id, answer, arguments: None, by: None })
        .await
        .unwrap()
}

async fn is_let_go(client: &Client, id: &str) {
    let session = SessionRef { session_id: id.into() };
    while client.call::<GetStatus>(&session).await.unwrap().state != SessionState::Parked {}
    eventually(|| client.session(&session.session_id).is_err()).await;
}

/// Leaves a session whose call of `work` is approved, and has nobody to run it.
async fn stall(client: &Client, id: &str, labels: Labels) -> MessageId {
    let mut config = with_inbox(gated_work().0);
    config.options.settings.labels = Some(labels);
    let session = client.open_session(id, config).await.unwrap();
    let message = session.send("Go.").await.unwrap().message_id;
    let request = wait(client, id, &message, false).await.requests.remove(0);
    session.disconnect().await.unwrap();
    let stall = approve(client, request).await.stall.unwrap();
    assert_eq!((stall.cause.needs, stall.cause.tools), (StallNeed::Host, vec!["work".to_string()]));
    message
}

async fn a_host_lets_go_for_an_approval_and_takes_the_run_up_after_it(world: World) {
    let (client, (tool, mut calls)) = (world.client().await, gated_work());
    let host = host_with(&client, with_inbox(tool)).await;
    let message = send(&host, "s").await;
    let request = wait(&client, "s", &message, false).await.requests.remove(0);
    is_let_go(&client, "s").await;

    approve(&client, request).await;
    calls.next().await.1.say("Once.");
    completes(&client, "s", &message).await;
    is_let_go(&client, "s").await;
    assert!(calls.is_empty());
}

async fn an_approval_that_comes_at_once_loses_no_call(world: World) {
    let (client, (tool, mut calls)) = (world.client().await, gated_work());
    let host = host_with(&client, with_inbox(tool)).await;
    let mut feed = client.watch(Some("now")).await.unwrap();
    for number in 0..30 {
        let id = format!("s{number}");
        let message = send(&host, &id).await;
        let request = loop {
            if let Some(request) = feed.next().await.unwrap().request.filter(|request| request.needs_person) {
                break request;
            }
        };
        approve(&client, request).await;
        let (call, ending) = calls.next().await;
        assert_eq!((call.session_id, call.stop.reason()), (SessionId::from(id.as_str()), None));
        ending.say("Once.");
        completes(&client, &id, &message).await;
    }
}

async fn a_host_takes_up_what_stalled_before_it_and_only_its_own(world: World) {
    let (client, (tool, mut calls)) = (world.client().await, gated_work());
    stall(&client, "theirs", Labels::new()).await;
    let message = stall(&client, "ours", ours()).await;
    client.force_stop().await;

    let client = world.client().await;
    let host = host_with(&client, with_inbox(tool)).await;
    calls.next().await.1.say("Once.");
    completes(&client, "ours", &message).await;
    let [left] = client.list_stalls(Labels::new()).await.unwrap().try_into().unwrap();
    assert_eq!(left.session_id.as_str(), "theirs");
    let refusal = host.send("theirs", Labels::new(), Message::default()).await.unwrap_err();
    assert!(refusal.message.contains("would not take it up"), "{refusal}");
}

async fn a_host_stays_while_its_own_approver_decides(world: World) {
    let client = world.client().await;
    let (config, mut asks) = with_approver(calls_work().tool(gated_work().0));
    let host = host_with(&client, config).await;
    send(&host, "asking").await;
    let (ask, verdict) = asks.next().await;

    // By the time that a later session has been let go, the host has looked at this one too.
    send(&host, "later").await;
    asks.next().await.1.give(Verdict::LeaveOpen);
    is_let_go(&client, "later").await;
    assert_eq!(ask.stop.reason(), None);
    verdict.give(Verdict::LeaveOpen);
    is_let_go(&client, "asking").await;
}

async fn a_host_that_lacks_the_tool_leaves_the_session_to_one_that_has_it(world: World) {
    let (client, (tool, mut calls)) = (world.client().await, gated_work());
    let message = stall(&client, "s", ours()).await;
    let this = SessionRef { session_id: "s".into() };
    let before = client.call::<GetStatus>(&this).await.unwrap().seq;
    let tries = Arc::new(AtomicUsize::new(0));
    let counted = tries.clone();
    let options = move |_, _| {
        counted.fetch_add(1, Ordering::SeqCst);
        std::future::ready(Ok(calls_work()))
    };
    let _lacking = client.host(ours(), options).await.unwrap();
    eventually(|| tries.load(Ordering::SeqCst) >= 2).await;
    assert_eq!(client.call::<GetStatus>(&this).await.unwrap().seq, before);

    let _able = host_with(&client, with_inbox(tool)).await;
    calls.next().await.1.say("Once.");
    completes(&client, "s", &message).await;
}

async fn options_that_fail_are_tried_again(world: World) {
    let (client, (tool, mut calls)) = (world.client().await, gated_work());
    let message = stall(&client, "s", ours()).await;
    let tries = AtomicUsize::new(0);
    let options = move |_, _| match tries.fetch_add(1, Ordering::SeqCst) {
        0 => panic!("on purpose"),
        1 => std::future::ready(Err("The database is away.".into())),
        _ => std::future::ready(Ok(with_inbox(tool.clone()))),
    };
    let _host = client.host(ours(), options).await.unwrap();
    calls.next().await.1.say("Once.");
    completes(&client, "s", &message).await;
}

async fn a_host_takes_no_more_than_its_limit(world: World) {
    let (client, (tool, mut calls)) = (world.client().await, gated_work());
    for number in 0..5 {
        stall(&client, &format!("s{number}"), ours()).await;
    }
    let options = move |_, _| std::future::ready(Ok(with_inbox(tool.clone())));
    let _host = client.host_at_most(2, ours(), options).await.unwrap();
    let mut running = vec![calls.next().await.1];
    for left in (0..4).rev() {
        running.push(calls.next().await.1);
        assert_eq!(client.list_stalls(ours()).await.unwrap().len(), left);
        running.remove(0).say("Once.");
    }
}

async fn a_host_that_stops_lets_its_tool_finish_and_another_goes_on(world: World) {
    let (client, (tool, mut calls)) = (world.client().await, work());
    let host = host_with(&client, scripted(json!([call_of_work(), { "hang": true }])).tool(tool.clone())).await;
    let message = send(&host, "s").await;
    let (call, ending) = calls.next().await;
    tokio::join!(host.stop(Duration::MAX), async {
        let refusal = host.send("late", Labels::new(), Message::default()).await.unwrap_err();
        assert_eq!((refusal.code, call.stop.reason()), (ErrorCode::ShuttingDown, None));
        ending.say("Once.");
    });
    host.stopped().await.unwrap();

    let _next = host_with(&client, calls_work().tool(tool)).await;
    completes(&client, "s", &message).await;
    let session = client.resume_session("s", calls_work()).await.unwrap();
    assert_eq!(only_call(&session).await.result.unwrap(), "Once.");
}

async fn neither_the_application_nor_its_host_disconnects_the_other(world: World) {
    let (client, (tool, mut calls)) = (world.client().await, work());
    let config = scripted(json!([call_of_work(), { "text": "Done." }, { "text": "Still here." }])).tool(tool);
    let host = host_with(&client, config.clone()).await;
    let message = send(&host, "s").await;
    let (call, ending) = calls.next().await;
    client.resume_session("s", config.clone()).await.unwrap().disconnect().await.unwrap();
    assert_eq!(call.stop.reason(), None);

    let session = client.resume_session("s", config).await.unwrap();
    ending.say("Once.");
    completes(&client, "s", &message).await;
    host.stop(Duration::MAX).await;
    assert_eq!(session.run("Hello?").await.unwrap().final_text, "Still here.");
    session.disconnect().await.unwrap();
    is_let_go(&client, "s").await;
}

async fn a_release_is_refused_once_the_log_has_grown(world: World) {
    let session = world.session(scripted(json!([{ "text": "Here." }]))).await;
    let release = async |seq| {
        let params = ReleaseParams { session_id: session.id().clone(), seq };
        let released = session.client().call::<Release>(&params).await.unwrap().success;
        (released, session.status().await.unwrap().state)
    };
    let before = session.status().await.unwrap().seq;
    session.run("Hello?").await.unwrap();
    assert_eq!(release(before).await, (false, SessionState::Idle));
    assert_eq!(release(session.status().await.unwrap().seq).await, (true, SessionState::Parked));
}

async fn a_failed_run_is_retried_and_its_usage_summed(world: World) {
    let session = world.session(scripted(json!([{ "error": { "status": 400, "message": "No." } }]))).await;
    assert!(session.run("Hello?").await.unwrap().error.is_some());
    let mended = scripted(json!([{ "text": "Here.", "usage": { "inputTokens": 7, "outputTokens": 2 } }]));
    let session = session.client().resume_session(session.id().clone(), mended).await.unwrap();
    assert_eq!(session.retry().await.unwrap().result().await.unwrap().final_text, "Here.");
    let total = session.client().usage(UsageParams::default()).await.unwrap().total;
    assert_eq!((total.input_tokens, total.output_tokens), (7, 2));
}

#[test]
fn a_call_that_dies_with_one_of_two_attached_hosts_does_not_hold_the_run_up() {
    run(async {
        let (world, (tool, mut calls)) = (World::tcp(), work());
        let config = scripted(json!([call_of_work(), call_of_work(), { "text": "Done." }, { "text": "Again." }]));
        let survivor = world.client().await;
        let doomed = Client::connect(survivor.remote().unwrap().clone()).await.unwrap();
        let first = host_with(&survivor, config.clone().tool(tool.clone())).await;
        let second = host_with(&doomed, config.tool(tool)).await;
        let message = send(&first, "s").await;
        let (_, ending) = calls.next().await;
        send(&second, "s").await;
        ending.say("Once.");

        // The client that attached last gets the next call.
        let _lost = calls.next().await;
        doomed.force_stop().await;
        completes(&survivor, "s", &message).await;
        assert!(calls.is_empty());
    });
}

#[test]
fn a_host_goes_on_after_its_runtime_is_restarted() {
    run(async {
        let world = World::tcp();
        let (first, (tool, mut calls)) = (world.client().await, gated_work());
        let proxy = Proxy::to(&first).await;
        let _host = host_with(&proxy.client().await, with_inbox(tool)).await;
        proxy.cut().await;
        let message = stall(&first, "s", ours()).await;
        first.force_stop().await;

        let transport = Transport::Tcp { port: 0, token: proxy.remote.token.clone() };
        let second = Client::launch(Launch { transport, ..world.launch() }).await.unwrap();
        proxy.lead_to(&second);
        proxy.set(Network::Up);
        calls.next().await.1.say("Once.");
        completes(&second, "s", &message).await;
    });
}
