use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tenuto_protocol::McpStatus;
use tokio::join;
use tokio_util::sync::CancellationToken;

use crate::mock::{AUTHORIZATION, serve_http};
use crate::support::{Session, assert_failed, eventually, stdio};

fn http(url: &str, authorization: &str) -> Value {
    json!({"type": "http", "url": url, "headers": {"Authorization": authorization}})
}

pub async fn a_forgotten_session_is_renewed_and_the_call_retried_once() {
    let (url, state) = serve_http();
    let counts = || state.lock().map(|state| (state.sessions, state.calls)).unwrap();
    let session = Session::start(json!({"mock": http(&url, AUTHORIZATION)}));
    session.until("mock", McpStatus::Connected).await;
    state.lock().unwrap().is_forgotten = true;
    assert!(!session.call("echo", json!({})).await.is_error);
    assert_eq!(counts(), (2, 2));

    state.lock().unwrap().forgets_at_every_call = true;
    assert_failed(&session.call("echo", json!({})).await, "404");
    assert_eq!(counts().1, 4);
    state.lock().unwrap().forgets_at_every_call = false;
    assert!(!session.call("echo", json!({})).await.is_error);
}

pub async fn a_call_cut_off_over_http_is_not_repeated() {
    let (url, state) = serve_http();
    let session = Session::start(json!({"mock": http(&url, AUTHORIZATION)}));
    assert_failed(&session.call("crash", json!({})).await, "outcome is unknown");
    assert_failed(&session.call("hang", json!({})).await, "outcome is unknown");
    assert!(!session.call("echo", json!({})).await.is_error);
    assert_eq!(state.lock().unwrap().calls, 3);
}

pub async fn an_error_without_an_id_reaches_its_call() {
    let (url, state) = serve_http();
    let session = Session::start(json!({"mock": http(&url, AUTHORIZATION)}));
    assert_failed(&session.call("ask", json!({})).await, "Not today");
    state.lock().map(|mut state| (state.is_forgotten, state.shuns_404) = (true, true)).unwrap();
    assert!(!session.call("echo", json!({})).await.is_error);
    assert_eq!(state.lock().unwrap().sessions, 2);
}

pub async fn a_crash_ends_parallel_calls_and_a_later_call_restarts() {
    let session = Session::start(json!({"mock": stdio(&[])}));
    let crash = async {
        eventually(|| session.received("hang") == 2).await;
        session.call("crash", json!({})).await
    };
    let outcomes = join!(session.call("hang", json!({})), session.call("hang", json!({})), crash);
    for outcome in <[_; 3]>::from(outcomes) {
        assert_failed(&outcome, "outcome is unknown");
    }
    assert!(!session.call("echo", json!({})).await.is_error);
    assert_eq!([r#""initialize""#, r#""hang""#, r#""crash""#].map(|text| session.received(text)), [2, 2, 1]);

    let names = session.names();
    session.call("crash", json!({})).await;
    session.until("mock", McpStatus::Failed).await;
    assert!(session.servers.statuses()[0].error.as_ref().unwrap().contains("code 9"));
    assert_eq!(session.names(), names);
}

pub async fn a_stop_or_a_timeout_reaches_a_silent_server() {
    let mut hasty = stdio(&[]);
    hasty["timeout"] = 50.into();
    let session = Session::start(json!({"mock": stdio(&[]), "hasty": hasty}));
    let stop = CancellationToken::new();
    let (outcome, ()) = join!(session.servers.call("mock", "hang", json!({}), None, stop.clone()), async {
        eventually(|| session.received("hang") == 1).await;
        stop.cancel();
    });
    assert_failed(&outcome, "stopped");
    eventually(|| session.received("notifications/cancelled") == 1).await;
    assert!(!session.call("echo", json!({})).await.is_error);

    let outcome = session.servers.call("hasty", "hang", json!({}), None, CancellationToken::new()).await;
    assert_failed(&outcome, "`timeout` of 50 ms");
    eventually(|| session.received("notifications/cancelled") == 2).await;
}

pub async fn a_slow_server_delays_the_start_briefly_and_joins_later() {
    let began = Instant::now();
    let session = Session::start(json!({"mock": stdio(&[]), "slow": stdio(&["--slow"])}));
    session.servers.settled().await;
    assert!(began.elapsed() < Duration::from_secs(10));
    assert!(!session.call("echo", json!({})).await.is_error);
    let slow = &session.servers.statuses()[1];
    assert_eq!((&*slow.name, slow.status), ("slow", McpStatus::Pending));

    std::fs::write(session.directory.path().join("go"), "").unwrap();
    session.until("slow", McpStatus::Connected).await;
    assert!(session.names().contains(&"slow-echo".into()));
}

pub async fn a_failed_start_says_why_and_keeps_secrets() {
    let mut broken = stdio(&["--broken"]);
    broken["env"] = json!({"TOKEN": "hunter2"});
    for (config, words) in [
        (broken, "bad token [redacted]"),
        (json!({"command": "./no-such-server"}), "Cannot start `./no-such-server`"),
        (json!({"command": "sh", "cwd": "nowhere"}), "`cwd`"),
        (http(&format!("{}?key=hunter2", serve_http().0), "Bearer hunter2"), "401"),
    ] {
        let session = Session::start(json!({"mock": config}));
        session.until("mock", McpStatus::Failed).await;
        let error = session.servers.statuses().remove(0).error.unwrap();
        assert!(error.contains(words) && !error.contains("hunter2") && error.len() < 3_000, "{error}");
        assert_failed(&session.call("echo", json!({})).await, "was not made");
    }
}
