//! The contract that the SDKs of other languages rely on.

use std::sync::Arc;

use serde_json::{Value, json};
use tenuto_client::Transport;
use tenuto_client::bridge::Bridge;
use tenuto_client::protocol::ErrorCode;
use tokio::sync::Notify;

use crate::world::*;

tests_over!([stdio, tcp] [
    commands_may_precede_ready_and_wake_says_when_to_take,
    a_stream_passes_through_a_permission_and_a_tool,
    a_cancelled_handler_reports_its_clean_up,
    a_faulty_answer_fails_its_call,
    a_faulty_command_gets_a_reply_and_harms_nothing,
    subscriptions_end_when_they_are_dropped_or_the_session_is_left,
    a_reply_and_closed_come_after_the_events_before_them,
    an_observer_needs_no_attachment,
    asking_for_pending_work_keeps_a_lost_call_unless_told_otherwise,
    a_stop_with_grace_waits_for_the_answer,
    a_runtime_that_dies_closes_the_bridge,
    a_start_that_fails_gives_only_closed,
    a_force_stop_ends_a_launch_that_hangs,
    dropping_the_bridge_ends_the_runtime,
]);

/// The other language's side.
struct Sdk {
    bridge: Bridge,
    /// The messages that have come and that the test has not yet asked for.
    unread: Vec<Value>,
    last_id: u64,
}

fn launch_of(world: &World) -> Value {
    let kind = if matches!(world.transport, Transport::Stdio) { "stdio" } else { "tcp" };
    let home = world.path("home");
    json!({ "launch": { "executable": EXECUTABLE, "home": home, "clearEnv": true, "transport": { "type": kind } } })
}

fn code(message: &Value) -> &Value {
    &message["error"]["data"]["code"]
}

impl Sdk {
    fn start(target: Value) -> Self {
        Self { bridge: Bridge::start(&target.to_string(), || {}).unwrap(), unread: Vec::new(), last_id: 100 }
    }

    /// Attached to the session `s`, whose events come under the id 1. Its model calls `work` and says "Done."
    async fn with_session(world: &World, asks: bool) -> Self {
        let mut sdk = Self::start(launch_of(world));
        let options = json!({
            "sessionId": "s",
            "streaming": true,
            "provider": { "type": "scripted", "script": [call_of_work(), { "text": "Done." }] },
            "tools": [{ "name": "work", "skipPermission": !asks }],
            "requestPermission": asks,
        });
        let attached = sdk.ask(json!({ "op": "attach", "opening": "open", "options": options, "events": 1 })).await;
        assert_eq!(attached["result"], json!({ "sessionId": "s" }));
        sdk
    }

    fn tell(&self, command: Value) {
        self.bridge.send(command.to_string());
    }

    fn begin(&mut self, mut command: Value) -> u64 {
        self.last_id += 1;
        command["id"] = self.last_id.into();
        self.tell(command);
        self.last_id
    }

    fn go(&mut self, op: &str) -> u64 {
        self.begin(json!({ "op": op, "params": { "sessionId": "s", "prompt": "Go." } }))
    }

    async fn ask(&mut self, command: Value) -> Value {
        let id = self.begin(command);
        self.under("reply", id).await
    }

    async fn call(&mut self, method: &str) -> Value {
        self.ask(json!({ "op": "call", "method": method, "params": { "sessionId": "s" } })).await["result"].take()
    }

    async fn next(&mut self, kind: &str) -> Value {
        self.find(|message| message["type"] == kind).await
    }

    async fn under(&mut self, kind: &str, id: u64) -> Value {
        self.find(|message| message["type"] == kind && message["id"] == id).await
    }

    async fn find(&mut self, is_it: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(index) = self.unread.iter().position(&is_it) {
                return self.unread.remove(index);
            }
            let batch = self.bridge.next().await.unwrap_or_else(|| panic!("closed, after {:?}", self.unread));
            self.unread.extend(serde_json::from_str::<Vec<Value>>(&batch).unwrap());
        }
    }

    fn events_under(&self, id: u64) -> Vec<&str> {
        self.unread.iter().filter(|it| it["id"] == id).filter_map(|it| it["event"]["type"].as_str()).collect()
    }

    async fn pid(&mut self) -> u32 {
        self.next("ready").await["pid"].as_u64().unwrap() as u32
    }

    async fn closed(&mut self) -> Value {
        let closed = self.next("closed").await;
        assert_eq!(self.bridge.next().await, None);
        closed
    }
}

async fn commands_may_precede_ready_and_wake_says_when_to_take(world: World) {
    let woken = Arc::new(Notify::new());
    let waker = woken.clone();
    let bridge = Bridge::start(&launch_of(&world).to_string(), move || waker.notify_one()).unwrap();
    bridge.send(r#"{"op": "call", "id": 1, "method": "ping", "params": {"message": "half \ud83d"}}"#.into());
    let mut messages: Vec<Value> = Vec::new();
    while messages.len() < 2 {
        woken.notified().await;
        messages.extend(serde_json::from_str::<Vec<Value>>(&bridge.take().unwrap_or("[]".into())).unwrap());
    }
    let [ready, reply] = messages.try_into().unwrap();
    assert_eq!(ready["runtime"]["protocolVersion"], 3);
    assert!(reply["result"]["message"].as_str().unwrap().ends_with("half \u{fffd}"), "{reply}");

    assert_eq!(ready["address"].is_null(), matches!(world.transport, Transport::Stdio));
    if ready["address"].is_string() {
        let mut guest = Sdk::start(json!({ "connect": { "address": ready["address"], "token": ready["token"] } }));
        assert_eq!(guest.next("ready").await["pid"], Value::Null);
    }
}

async fn a_stream_passes_through_a_permission_and_a_tool(world: World) {
    let mut sdk = Sdk::with_session(&world, true).await;
    let stream = sdk.go("stream");
    let sent = sdk.under("head", stream).await["head"].take();
    let asked = sdk.next("permission").await;
    assert_eq!((&asked["ask"]["sessionId"], &asked["ask"]["request"]["toolName"]), (&json!("s"), &json!("work")));

    let follow = sdk.begin(json!({ "op": "follow", "sessionId": "s" }));
    assert_eq!(sdk.under("head", follow).await["head"]["requests"][0]["requestId"], asked["ask"]["requestId"]);
    let (approval, edited) = (json!({ "kind": "approve-once" }), json!({ "amount": 2 }));
    sdk.tell(json!({ "op": "answer", "handler": asked["handler"], "result": approval, "arguments": edited }));
    let tool = sdk.next("tool").await;
    assert_eq!((&tool["call"]["callId"], &tool["call"]["arguments"]), (&asked["ask"]["callId"], &edited));
    sdk.tell(json!({ "op": "answer", "handler": tool["handler"], "result": { "textResultForLlm": "Worked." } }));

    let result = sdk.under("reply", stream).await["result"].take();
    assert_eq!((&result["messageId"], &result["outcome"]), (&sent["messageId"], &json!("completed")));
    assert_eq!((&result["finalText"], &result["response"]["data"]["content"]), (&json!("Done."), &json!("Done.")));
    assert_eq!(sdk.call("tenuto.transcript").await["calls"][0]["result"], "Worked.");
    assert!(matches!(sdk.events_under(stream)[..], ["user.message", .., "tenuto.run_ended"]));
    assert_eq!(sdk.events_under(follow)[0], "permission.completed");
    assert_eq!(sdk.events_under(1)[0], "session.start");
    assert!(sdk.unread.iter().all(|message| message["type"] != "cancel"));
}

async fn a_cancelled_handler_reports_its_clean_up(world: World) {
    let mut sdk = Sdk::with_session(&world, false).await;
    for (error, cleanup) in [("cancelled", "done"), ("Stuck.", "failed")] {
        let params = json!({ "sessionId": "s", "name": "work" });
        let direct = sdk.begin(json!({ "op": "call", "method": "session.tools.execute", "params": params }));
        let handler = sdk.next("tool").await["handler"].take();
        sdk.call("session.abort").await;
        assert_eq!(sdk.next("cancel").await, json!({ "type": "cancel", "handler": handler, "reason": "aborted" }));
        sdk.tell(json!({ "op": "answer", "handler": handler, "error": error }));
        assert_eq!(sdk.under("reply", direct).await["error"]["data"]["cleanup"], cleanup);
    }
}

async fn a_faulty_answer_fails_its_call(world: World) {
    let mut sdk = Sdk::with_session(&world, false).await;
    for mut answer in [json!({}), json!({ "result": 7 }), json!({ "error": 7 }), json!({ "error": "Threw." })] {
        let params = json!({ "sessionId": "s", "name": "work" });
        let direct = sdk.begin(json!({ "op": "call", "method": "session.tools.execute", "params": params }));
        (answer["op"], answer["handler"]) = ("answer".into(), sdk.next("tool").await["handler"].take());
        sdk.tell(answer);
        assert_eq!(code(&sdk.under("reply", direct).await), "failure");
    }
}

async fn a_faulty_command_gets_a_reply_and_harms_nothing(world: World) {
    let mut sdk = Sdk::with_session(&world, false).await;
    sdk.bridge.send("not JSON".into());
    sdk.tell(json!({ "op": "answer", "handler": 99, "result": "Nobody asked." }));
    sdk.tell(json!({ "op": "drop", "target": 99 }));
    for (command, expected) in [
        (json!({ "op": "dance" }), "invalid_params"),
        (json!({ "op": "call" }), "invalid_params"),
        (json!({ "op": "call", "method": "no.such" }), "method_not_found"),
        (json!({ "op": "send", "params": { "sessionId": "s", "prompt": 7 } }), "invalid_params"),
        (json!({ "op": "attach", "opening": "resume", "options": {} }), "invalid_params"),
        (json!({ "op": "attach", "opening": "create", "options": { "tools": 7 }, "events": 2 }), "invalid_params"),
        (json!({ "op": "subscribe", "sessionId": "other" }), "session_not_found"),
    ] {
        assert_eq!(code(&sdk.ask(command.clone()).await), expected, "{command}");
    }
    assert_eq!(sdk.call("tenuto.status").await["state"], "idle");
    assert!(sdk.unread.iter().all(|message| message["id"] != 2));
}

async fn subscriptions_end_when_they_are_dropped_or_the_session_is_left(world: World) {
    let mut sdk = Sdk::with_session(&world, true).await;
    let lifecycle = sdk.begin(json!({ "op": "lifecycle" }));
    let replay = sdk.begin(json!({ "op": "subscribe", "sessionId": "s", "after": 0 }));
    assert_eq!(sdk.under("event", replay).await["event"]["seq"], 1);
    sdk.tell(json!({ "op": "drop", "target": replay }));

    let waiter = sdk.go("sendAndWait");
    let handler = sdk.next("permission").await["handler"].take();
    sdk.tell(json!({ "op": "answer", "handler": handler }));
    assert_eq!(sdk.ask(json!({ "op": "disconnect", "sessionId": "s" })).await["result"], Value::Null);
    for id in [1, waiter] {
        assert_eq!(code(&sdk.under("reply", id).await), "session_parked");
    }
    assert_eq!(sdk.call("tenuto.requests.list").await["requests"][0]["kind"], "permission");
    sdk.call("session.delete").await;
    sdk.find(|message| message["id"] == lifecycle && message["event"]["type"] == "session.deleted").await;
    assert!(sdk.unread.iter().all(|message| message["id"] != replay));
}

async fn a_reply_and_closed_come_after_the_events_before_them(world: World) {
    let mut sdk = Sdk::with_session(&world, false).await;
    // This subscription starts behind, since it must first read the log.
    let replay = sdk.begin(json!({ "op": "subscribe", "sessionId": "s", "after": 0 }));
    let at_once = sdk.begin(json!({ "op": "subscribe", "sessionId": "other" }));
    sdk.next("ready").await;
    let first = sdk.find(|message| message["id"] == replay || message["id"] == at_once).await;
    assert_eq!(first["event"]["type"], "session.start");

    // This note is more than the queue takes at once.
    let note = json!({ "sessionId": "s", "message": "x".repeat(5 * 1024 * 1024) });
    sdk.begin(json!({ "op": "call", "method": "session.log", "params": note }));
    sdk.call("tenuto.interrupt").await;
    assert!([1, replay].iter().all(|id| sdk.events_under(*id).contains(&"tenuto.interrupted")));
    sdk.tell(json!({ "op": "stop" }));
    sdk.closed().await;
    assert!([1, replay].iter().all(|id| sdk.events_under(*id).contains(&"tenuto.parked")));
}

async fn an_observer_needs_no_attachment(world: World) {
    std::fs::write(world.path("replies.json"), json!([{ "text": "One, two." }]).to_string()).unwrap();
    let config = "[providers.test]\ntype = \"scripted\"\nscript = \"replies.json\"";
    std::fs::write(world.path("tenuto.toml"), config).unwrap();
    let mut target = launch_of(&world);
    target["launch"]["args"] = json!(["--config", world.path("tenuto.toml")]);
    let mut sdk = Sdk::start(target);
    let created = sdk.ask(json!({ "op": "call", "method": "tenuto.threads.create", "params": { "title": "T" } })).await;
    let thread = &created["result"]["id"];

    let observer = sdk.begin(json!({ "op": "observe", "sessionId": thread }));
    sdk.begin(json!({ "op": "call", "method": "session.send", "params": { "sessionId": thread, "prompt": "Go." } }));
    sdk.find(|message| message["id"] == observer && message["event"]["type"] == "tenuto.run_ended").await;
    let deltas = sdk.unread.iter().filter_map(|message| message["event"]["data"]["deltaContent"].as_str());
    assert_eq!(deltas.collect::<String>(), "One, two.", "{created}");
}

async fn asking_for_pending_work_keeps_a_lost_call_unless_told_otherwise(world: World) {
    let mut sdk = Sdk::with_session(&world, false).await;
    for (continues, keeps, open) in [(None, None, 0), (Some(true), Some(false), 0), (Some(true), None, 1)] {
        let params = json!({ "sessionId": "s", "name": "work" });
        sdk.begin(json!({ "op": "call", "method": "session.tools.execute", "params": params }));
        sdk.next("tool").await;
        sdk.call("tenuto.park").await;
        let tools = json!([{ "name": "work", "skipPermission": true }]);
        let options = json!({ "sessionId": "s", "tools": tools, "continuePendingWork": continues });
        sdk.ask(json!({ "op": "attach", "opening": "resume", "options": options, "keepLostCalls": keeps })).await;
        assert_eq!(sdk.call("tenuto.requests.list").await["requests"].as_array().unwrap().len(), open);
    }
}

async fn a_stop_with_grace_waits_for_the_answer(world: World) {
    let mut sdk = Sdk::with_session(&world, false).await;
    let pid = sdk.pid().await;
    sdk.go("send");
    let handler = sdk.next("tool").await["handler"].take();
    sdk.tell(json!({ "op": "stop", "graceMs": 1e300 }));
    sdk.call("tenuto.status").await;
    sdk.tell(json!({ "op": "answer", "handler": handler, "result": "In time." }));
    assert_eq!(sdk.closed().await["requested"], true);
    assert!(!exists(pid));
    assert_eq!(Sdk::start(launch_of(&world)).call("tenuto.transcript").await["calls"][0]["result"], "In time.");
}

async fn a_runtime_that_dies_closes_the_bridge(world: World) {
    let mut sdk = Sdk::with_session(&world, false).await;
    signal(sdk.pid().await, "KILL");
    let closed = sdk.closed().await;
    assert_eq!((code(&closed), &closed["requested"]), (&json!("connection_lost"), &json!(false)));
    assert!(closed["error"]["message"].as_str().unwrap().contains("SIGKILL"), "{closed}");
}

async fn a_start_that_fails_gives_only_closed(world: World) {
    let mut target = launch_of(&world);
    target["launch"]["args"] = json!(["--nonsense"]);
    let mut sdk = Sdk::start(target.clone());
    sdk.begin(json!({ "op": "call", "method": "ping" }));
    assert_eq!(code(&sdk.closed().await), "launch_failed");
    assert!(sdk.unread.is_empty());

    target["launch"]["misspelt"] = true.into();
    assert_eq!(Bridge::start(&target.to_string(), || {}).err().unwrap().code, ErrorCode::InvalidParams);
}

async fn a_force_stop_ends_a_launch_that_hangs(world: World) {
    let (mut target, file) = (launch_of(&world), world.path("pid"));
    target["launch"]["executable"] = "/bin/sh".into();
    target["launch"]["args"] = json!(["-c", r#"echo $$ > "$0"; exec /bin/sleep 100"#, file]);
    let mut sdk = Sdk::start(target);
    let pid = || std::fs::read_to_string(&file).ok()?.trim().parse().ok();
    eventually(|| pid().is_some()).await;
    sdk.tell(json!({ "op": "forceStop" }));
    assert_eq!(sdk.closed().await["requested"], true);
    assert!(!exists(pid().unwrap()));
}

async fn dropping_the_bridge_ends_the_runtime(world: World) {
    let mut sdk = Sdk::with_session(&world, false).await;
    sdk.go("sendAndWait");
    sdk.next("tool").await;
    let pid = sdk.pid().await;
    drop(sdk);
    eventually(|| !exists(pid)).await;
}
