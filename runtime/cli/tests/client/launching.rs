use std::time::Duration;

use serde_json::json;
use tenuto_client::protocol::{Error, ErrorCode};
use tenuto_client::{Client, Launch, Remote, SessionConfig};
use tokio::net::TcpListener;

use crate::handlers::work;
use crate::world::*;

tests_over!([stdio, tcp] [
    a_launch_that_fails_says_why,
    the_environment_is_the_one_asked_for,
    a_runtime_that_dies_fails_every_waiter_with_its_last_words,
    a_runtime_that_is_told_to_stop_parks_its_sessions,
    stopping_reaps_the_runtime,
    dropping_the_last_handle_ends_the_runtime,
    the_runtime_ends_when_its_application_vanishes,
]);

mod connecting {
    use super::*;

    tests_over!([tcp] [every_form_of_address_is_understood, a_connection_that_fails_says_why]);

    async fn every_form_of_address_is_understood(world: World) {
        let owner = world.client().await;
        let Remote { address, token, .. } = owner.remote().unwrap();
        let (_, port) = address.split_once(':').unwrap();
        for address in [port.into(), format!(":{port}"), format!("tcp://{address}"), format!("http://{address}/")] {
            assert!(Client::connect(Remote::new(&address, token.clone())).await.is_ok(), "{address}");
        }
    }

    async fn a_connection_that_fails_says_why(world: World) {
        let refusal = async |remote| Client::connect(remote).await.err().unwrap();
        let owner = world.client().await;
        let wrong_token = Remote { token: Some("wrong".to_owned().into()), ..owner.remote().unwrap().clone() };
        assert_eq!(refusal(wrong_token).await.code, ErrorCode::AuthenticationFailed);
        assert!(refusal(Remote::new("no port", None)).await.message.contains("Could not reach no port"));

        let stranger = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let remote = Remote::new(stranger.local_addr().unwrap().to_string(), None);
        let (error, ()) = tokio::join!(refusal(remote), async { drop(stranger.accept().await) });
        assert_eq!(error.code, ErrorCode::ConnectionLost);
    }
}

async fn a_launch_that_fails_says_why(world: World) {
    for (launch, words) in [
        (Launch { executable: world.path("absent"), ..world.launch() }, "absent`: No such file"),
        (Launch { cwd: Some(world.path("nowhere")), ..world.launch() }, "nowhere: No such file"),
        (Launch { args: vec!["--nonsense".into()], ..world.launch() }, "unexpected argument '--nonsense'"),
        (Launch { args: vec!["--config=absent.toml".into()], ..world.launch() }, "absent.toml"),
        (world.launch_through("echo Out of luck >&2; exit 7"), "exit status: 7. The end of its stderr:\nOut of luck"),
        (world.launch_through("exec /bin/cat /dev/zero"), "did not start"),
    ] {
        let error = Client::launch(launch).await.err().unwrap();
        assert!(error.code == ErrorCode::LaunchFailed && error.message.contains(words), "{words}: {error:?}");
    }
}

async fn the_environment_is_the_one_asked_for(world: World) {
    let mut launch = world.launch_through(r#"echo "$GIVEN,$CARGO_PKG_NAME,$CARGO_MANIFEST_DIR,$PWD" >&2"#);
    launch.env = [("GIVEN".into(), Some("yes".into())), ("CARGO_MANIFEST_DIR".into(), None)].into();
    launch.cwd = Some("/".into());
    for (clear_env, seen) in [(true, "yes,,,/"), (false, "yes,tenuto,,/")] {
        let error = Client::launch(Launch { clear_env, ..launch.clone() }).await.err().unwrap();
        assert!(error.message.ends_with(seen), "{error}");
    }
}

async fn a_runtime_that_dies_fails_every_waiter_with_its_last_words(world: World) {
    let launch = world.launch_through(r#"printf '%200000s Last words\n' . >&2; exec "$@" --log-level none"#);
    let client = Client::launch(launch).await.unwrap();
    let (tool, mut calls) = work();
    let session = client.create_session(calls_work().tool(tool)).await.unwrap();
    let run = session.stream("Go.").await.unwrap();
    let (call, _) = calls.next().await;
    let (direct, ()) = tokio::join!(session.execute("work", json!({})), async {
        calls.next().await;
        signal(client.pid().unwrap(), "KILL");
    });

    let error: Error = client.closed().await;
    assert_eq!(error.code, ErrorCode::ConnectionLost);
    assert!(error.message.contains("SIGKILL") && error.message.ends_with("Last words"), "{error}");
    assert_eq!(direct.unwrap_err(), error);
    assert_eq!(run.result().await.unwrap_err(), error);
    assert_eq!(session.send("More.").await.unwrap_err(), error);
    assert_eq!(client.create_session(SessionConfig::default()).await.err().unwrap(), error);
    assert_eq!(call.stop.reason(), Some(ErrorCode::ConnectionLost));
    assert!(!exists(client.pid().unwrap()));
}

async fn a_runtime_that_is_told_to_stop_parks_its_sessions(world: World) {
    let session = world.session(scripted(json!([{ "hang": true }]))).await;
    let run = session.stream("Go.").await.unwrap();
    signal(session.client().pid().unwrap(), "TERM");
    assert_eq!(run.result().await.unwrap_err().code, ErrorCode::SessionParked);
    assert!(session.client().closed().await.message.contains("exit status: 0"));
}

async fn stopping_reaps_the_runtime(world: World) {
    let (orderly, frozen) = (world.client().await, world.client().await);
    orderly.stop(Duration::ZERO).await;
    signal(frozen.pid().unwrap(), "STOP");
    frozen.force_stop().await;
    for client in [orderly, frozen] {
        assert!(!exists(client.pid().unwrap()));
        client.stop(Duration::MAX).await;
        assert!(client.closed().await.message.contains("was stopped"));
    }
}

async fn dropping_the_last_handle_ends_the_runtime(world: World) {
    let session = world.session(scripted(json!([{ "text": "Here." }]))).await;
    let (pid, run) = (session.client().pid().unwrap(), session.stream("Go.").await.unwrap());
    drop(session);
    assert_eq!(run.result().await.unwrap().final_text, "Here.");
    eventually(|| !exists(pid)).await;
}

/// No task of the client runs again, and its files close: all that the runtime sees of an application that is killed.
async fn the_runtime_ends_when_its_application_vanishes(world: World) {
    let launch = world.launch();
    let application = move || {
        let executor = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let client = executor.block_on(Client::launch(launch)).unwrap();
        let pid = client.pid().unwrap();
        std::mem::forget(client);
        pid
    };
    let status = format!("/proc/{}/status", tokio::task::spawn_blocking(application).await.unwrap());
    eventually(|| std::fs::read_to_string(&status).map_or(true, |status| status.contains("zombie"))).await;
}
