use std::path::Path;
use std::process::Stdio;

use futures_util::future::join_all;
use serde_json::json;
use tempfile::TempDir;
use tenuto_protocol::McpStatus;
use tokio::io::AsyncReadExt;
use tokio::join;
use tokio::process::Command;
use tokio_util::sync::CancellationToken;

use crate::support::{Session, alive, assert_failed, eventually, start_in, stdio, stubborn};

pub async fn fifty_sessions_leave_no_process() {
    join_all((0..50).map(|_| async {
        let session = Session::start(json!({"mock": stubborn()}));
        assert!(!session.call("echo", json!({})).await.is_error);
        assert_eq!(alive(session.directory.path()), 2);
        drop(session.servers);
        eventually(|| alive(session.directory.path()) == 0).await;
    }))
    .await;
}

pub async fn be_a_runtime() {
    let (servers, _) = start_in(Path::new("."), json!({"mock": stubborn()}));
    assert!(!servers.call("mock", "echo", json!({}), None, CancellationToken::new()).await.is_error);
    println!("ready");
    std::future::pending().await
}

pub async fn a_killed_runtime_leaves_no_process() {
    let directory = TempDir::new().unwrap();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.arg("--runtime").current_dir(&directory).stdout(Stdio::piped()).kill_on_drop(true);
    let mut runtime = command.spawn().unwrap();
    runtime.stdout.as_mut().unwrap().read_u8().await.unwrap();
    assert_eq!(alive(directory.path()), 2);
    runtime.kill().await.unwrap();
    eventually(|| alive(directory.path()) == 0).await;
}

pub async fn a_stopped_server_stays_stopped() {
    let session = Session::start(json!({"mock": stubborn()}));
    let (outcome, ()) = join!(session.call("hang", json!({})), async {
        eventually(|| session.received("hang") == 1).await;
        session.servers.stop("mock").await.unwrap();
    });
    assert_failed(&outcome, "outcome is unknown");
    assert_failed(&session.call("echo", json!({})).await, "turned off");
    assert_eq!(session.servers.statuses()[0].status, McpStatus::Stopped);
    assert_eq!((alive(session.directory.path()), session.names().len()), (0, 0));
    assert!(session.servers.stop("missing").await.is_err());
}

pub async fn a_server_that_never_started_ends_too() {
    let Session { servers, directory } = Session::start(json!({"mock": stdio(&["--slow"])}));
    eventually(|| alive(directory.path()) == 1).await;
    drop(servers);
    eventually(|| alive(directory.path()) == 0).await;
}
