//! The real driver, registry and relay, in virtual time, on a store that fails when it is told to.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tenuto_protocol::{ErrorCode, Result, limits};
use tenuto_server::{Config, Keys, Node, Options, Sources, Unattended, Visitor};
use tenuto_store::{Claim, Interceptor, Operation, Storage, StoreError, StoreResult};
use tokio::time::{Instant, sleep, timeout};

const SEEDS: u64 = 25;
const HANG: Duration = Duration::from_secs(120);

/// Delays every operation a little, and makes a share of them fail.
struct Faults {
    random: Mutex<fastrand::Rng>,
    percent: Mutex<u8>,
    injected: Mutex<usize>,
}

impl Faults {
    fn new(seed: u64) -> Arc<Self> {
        Arc::new(Self {
            random: Mutex::new(fastrand::Rng::with_seed(seed)),
            percent: Mutex::new(0),
            injected: 0.into(),
        })
    }

    fn strikes(&self) -> bool {
        let strikes = self.random.lock().u8(..100) < *self.percent.lock();
        *self.injected.lock() += usize::from(strikes);
        strikes
    }
}

#[async_trait]
impl Interceptor for Faults {
    async fn before(&self, operation: Operation<'_>) -> StoreResult<()> {
        let delay = Duration::from_millis(self.random.lock().u64(..5));
        sleep(delay).await;
        if !self.strikes() {
            return Ok(());
        }
        if matches!(operation, Operation::Commit(_)) && self.random.lock().bool() {
            return Err(StoreError::Full("The disk is full.".into()));
        }
        Err(StoreError::Outage("The store is away.".into()))
    }

    async fn after(&self, operation: Operation<'_>) -> StoreResult<()> {
        if !matches!(operation, Operation::Read) && self.strikes() { Err(StoreError::InDoubt) } else { Ok(()) }
    }
}

struct Caller(Visitor);

impl Caller {
    fn of_new_node(home: &Path, storage: Storage) -> Self {
        let file = home.join("tenuto.toml");
        std::fs::write(&file, "[providers.test]\ntype = 'scripted'\nscript = 'replies.json'").unwrap();
        std::fs::write(home.join("replies.json"), r#"[{"when": "Go", "text": "Done."}]"#).unwrap();
        let config = Config::load(&Sources { file: Some(file), store: Some("sqlite".into()) }, home, None).unwrap();
        let options = Options {
            home: home.into(),
            config,
            idle_timeout: Some(Duration::from_millis(50)),
            idle_bytes: usize::MAX,
            unattended: Unattended::Always,
            requires_workspace_trust: false,
        };
        Self(Visitor::admit(&Node::start_on(storage, options), &Keys::default(), None).unwrap())
    }

    async fn call(&self, method: &str, params: Value) -> Result<Value> {
        let reply = timeout(HANG, self.0.call(method, &params.to_string())).await.expect("every request is answered");
        Ok(serde_json::from_str(reply?.get()).unwrap())
    }

    async fn create_thread(&self) -> String {
        self.call("tenuto.threads.create", json!({"title": "Work"})).await.unwrap()["id"].as_str().unwrap().into()
    }

    /// Repeats a message under its key until it is acknowledged.
    async fn send(&self, thread: &str, key: usize) -> Value {
        loop {
            let params = json!({"sessionId": thread, "prompt": "Go.", "idempotencyKey": key.to_string()});
            match self.call("session.send", params).await {
                Ok(sent) => return sent["messageId"].clone(),
                Err(error) => {
                    assert!(matches!(error.code, ErrorCode::StoreFull | ErrorCode::StoreUnavailable), "{error}")
                }
            }
            sleep(Duration::from_millis(30)).await;
        }
    }

    async fn stored(&self, thread: &str, kind: &str) -> Vec<Value> {
        let log = self.call("session.getMessages", json!({"sessionId": thread})).await.unwrap();
        let events = log["events"].as_array().unwrap().iter().filter(|event| event["type"] == kind);
        events.map(|event| event["data"]["messageId"].clone()).collect()
    }
}

#[tokio::test(start_paused = true)]
async fn every_acknowledged_message_runs_once_and_in_order_when_the_faults_stop() {
    let mut injected = 0;
    for seed in 0..SEEDS {
        let home = tempfile::tempdir().unwrap();
        let faults = Faults::new(seed);
        let caller = Caller::of_new_node(home.path(), Storage::inline(home.path()).intercepted_by(faults.clone()));
        let thread = caller.create_thread().await;

        *faults.percent.lock() = 15;
        let mut sent = Vec::new();
        for key in 0..6 {
            sent.push(caller.send(&thread, key).await);
            // Some of these pauses let the session be unloaded.
            let pause = Duration::from_millis(faults.random.lock().u64(..150));
            sleep(pause).await;
        }
        *faults.percent.lock() = 0;

        for message in &sent {
            caller.call("tenuto.run.wait", json!({"sessionId": thread, "messageId": message})).await.unwrap();
        }
        assert_eq!(caller.stored(&thread, "user.message").await, sent, "seed {seed}");
        assert_eq!(caller.stored(&thread, "tenuto.run_ended").await, sent, "seed {seed}");
        injected += *faults.injected.lock();
    }
    assert!(injected > 5 * SEEDS as usize, "only {injected} faults were injected");
}

#[tokio::test(start_paused = true)]
async fn an_outage_refuses_commands_quickly_and_stores_none_of_them() {
    let home = tempfile::tempdir().unwrap();
    let faults = Faults::new(0);
    let caller = Caller::of_new_node(home.path(), Storage::inline(home.path()).intercepted_by(faults.clone()));
    let thread = caller.create_thread().await;

    *faults.percent.lock() = 100;
    let began = Instant::now();
    for _ in 0..5 {
        caller.call("session.send", json!({"sessionId": thread, "prompt": "Go."})).await.unwrap_err();
    }
    assert!(began.elapsed() < Duration::from_secs(2));

    *faults.percent.lock() = 0;
    let message = caller.send(&thread, 0).await;
    caller.call("tenuto.run.wait", json!({"sessionId": thread, "messageId": message})).await.unwrap();
    assert_eq!(caller.stored(&thread, "user.message").await, [message]);
}

#[tokio::test(start_paused = true)]
async fn a_command_for_a_silent_owner_fails_at_its_deadline_and_is_withdrawn() {
    let home = tempfile::tempdir().unwrap();
    let caller = Caller::of_new_node(home.path(), Storage::inline(home.path()));
    let thread = caller.create_thread().await;
    caller.call("tenuto.park", json!({"sessionId": thread})).await.unwrap();
    let silent_owner = Storage::inline(home.path()).of_tenant("default");
    assert!(matches!(silent_owner.claim(&thread.as_str().into()).await, Ok(Claim::Granted { .. })));

    let began = Instant::now();
    let refusal = caller.call("session.abort", json!({"sessionId": thread})).await.unwrap_err();
    assert_eq!(refusal.code, ErrorCode::SessionInUse);
    assert_eq!(began.elapsed().as_secs(), limits::OWNER_VERDICT.as_secs());

    let abandoned = caller.call("session.send", json!({"sessionId": thread, "prompt": "Go."}));
    timeout(Duration::from_secs(1), abandoned).await.unwrap_err();
    sleep(Duration::from_secs(1)).await;
    assert!(silent_owner.take_relays().await.unwrap().is_empty());
}
