//! A state folder, the runtimes that use it, and what tests ask of their events.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;
use tenuto_client::protocol::methods::GetMessages;
use tenuto_client::protocol::{ErrorCode, Event, Payload, ProviderConfig, SessionRef, TranscriptCall};
use tenuto_client::{Client, Events, Launch, Session, SessionConfig, Transport};

pub const EXECUTABLE: &str = env!("CARGO_BIN_EXE_tenuto");
/// Turns a hang into a failure. No test depends on it.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct World {
    home: TempDir,
    pub transport: Transport,
}

pub fn run(test: impl Future<Output = ()>) {
    let executor = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    executor.block_on(async { tokio::time::timeout(PATIENCE, test).await.expect("the test hung") });
}

impl World {
    pub fn stdio() -> Self {
        Self { home: TempDir::new().unwrap(), transport: Transport::Stdio }
    }

    pub fn tcp() -> Self {
        Self { transport: Transport::Tcp { port: 0, token: None }, ..Self::stdio() }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.home.path().join(name)
    }

    pub fn launch(&self) -> Launch {
        let (home, transport) = (Some(self.path("home")), self.transport.clone());
        Launch { home, transport, clear_env: true, ..Launch::new(EXECUTABLE) }
    }

    /// Runs a shell script in place of the runtime. In it, `exec "$@"` starts the real one.
    pub fn launch_through(&self, script: &str) -> Launch {
        let args = ["-c", script, "sh", EXECUTABLE].map(String::from).into();
        Launch { executable: "/bin/sh".into(), args, ..self.launch() }
    }

    pub async fn client(&self) -> Client {
        Client::launch(self.launch()).await.unwrap()
    }

    pub async fn session(&self, config: SessionConfig) -> Session {
        self.client().await.create_session(config).await.unwrap()
    }
}

/// A streaming session whose model gives these replies.
pub fn scripted(replies: Value) -> SessionConfig {
    let mut config =
        SessionConfig::default().provider(ProviderConfig::scripted(serde_json::from_value(replies).unwrap()));
    config.options.settings.streaming = Some(true);
    config
}

pub fn call_of_work() -> Value {
    json!({ "toolCalls": [{ "name": "work", "arguments": { "amount": 1 } }] })
}

/// The model calls `work`, and then says "Done."
pub fn calls_work() -> SessionConfig {
    scripted(json!([call_of_work(), { "text": "Done." }]))
}

pub fn this(session: &Session) -> SessionRef {
    SessionRef { session_id: session.id().clone() }
}

pub async fn only_call(session: &Session) -> TranscriptCall {
    let [call] = session.transcript().await.unwrap().calls.try_into().unwrap();
    call
}

pub async fn fault_of_only_call(session: &Session) -> ErrorCode {
    only_call(session).await.error.unwrap().code
}

pub async fn log(session: &Session) -> Vec<Event> {
    let events = session.client().call::<GetMessages>(&this(session)).await.unwrap().events;
    events.iter().map(|event| event.decode().unwrap()).collect()
}

/// The events up to and including the next of this type.
pub async fn through(events: &mut Events, kind: &str) -> Vec<Event> {
    let mut read = vec![events.next().await.unwrap()];
    while read.last().unwrap().payload.kind() != kind {
        read.push(events.next().await.unwrap());
    }
    read
}

/// The `data` of the next event of this type.
pub async fn next_data(events: &mut Events, kind: &str) -> Value {
    json!(through(events, kind).await.last().unwrap().payload)
}

/// Waits for the session's first run to end, if it has not yet.
pub async fn first_outcome(session: &Session) -> Value {
    next_data(&mut session.events_after(0), "tenuto.run_ended").await["outcome"].take()
}

pub fn stored(events: Vec<Event>) -> Vec<Event> {
    events.into_iter().filter(|event| event.seq.is_some()).collect()
}

/// The text of a reply under way, as a window that trusts its events would show it.
#[derive(Default)]
pub struct Draft(pub String);

impl Draft {
    pub fn apply(&mut self, event: &Event) {
        match &event.payload {
            Payload::MessageDelta(delta) => {
                assert_eq!(delta.offset, self.0.len());
                self.0 += &delta.delta_content;
            }
            Payload::AssistantMessage(whole) => assert!(whole.content.starts_with(&std::mem::take(&mut self.0))),
            Payload::MessageRetracted(_) => self.0.clear(),
            _ => {}
        }
    }

    pub async fn read_until(&mut self, events: &mut Events, text: &str) {
        while self.0 != text {
            self.apply(&events.next().await.unwrap());
        }
    }
}

/// A zombie exists too.
pub fn exists(pid: u32) -> bool {
    Path::new("/proc").join(pid.to_string()).exists()
}

pub fn signal(pid: u32, name: &str) {
    assert!(std::process::Command::new("sh").arg("-c").arg(format!("kill -{name} {pid}")).status().unwrap().success());
}

/// For what happens outside the client, and so has no event.
pub async fn eventually(is_so: impl Fn() -> bool) {
    while !is_so() {
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}
