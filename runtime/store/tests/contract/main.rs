//! What the server relies on of a store. SQLite and PostgreSQL pass the same steps.

#![cfg(unix)]

mod server;

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tenuto_engine::{GoesOn, Outlook};
use tenuto_protocol::{Event, SessionId, SessionState, Timestamp};
use tenuto_store::{
    Claim, Commit, Granted, Location, Page, RunRecord, SessionKey, SessionStatus, Storage, Store, StoreError, Tracking,
};
use uuid::Uuid;

const ALL: Page = Page { from: None, limit: 100 };
const HAS_WORK: Outlook = Outlook {
    has_work: true,
    deadline: None,
    goes_on: GoesOn::No,
    only_waits: false,
    stall: None,
    stall_if_cut_off: None,
};
const AT_WORK: SessionStatus = SessionStatus { state: SessionState::Running, keeps_claim: true, outlook: HAS_WORK };
const PARKED: SessionStatus = SessionStatus { state: SessionState::Parked, keeps_claim: false, outlook: HAS_WORK };

#[tokio::test]
async fn sqlite_keeps_the_contract() {
    let home = tempfile::tempdir().unwrap();
    keeps_the_contract(Location::in_folder(home.path())).await;
}

#[tokio::test]
async fn postgres_keeps_the_contract() {
    let server = server::Server::start();
    keeps_the_contract(Location::parse(&server.url(), None).unwrap()).await;
}

async fn keeps_the_contract(location: Location) {
    let ours = Storage::new(&location, Duration::from_secs(30));
    let theirs = Storage::new(&location, Duration::from_secs(30));
    let store = ours.of_tenant("ash");
    let other_runtime = theirs.of_tenant("ash");
    a_commit_is_stored_once_and_only_at_the_end_of_the_log(&store).await;
    only_the_owner_writes(&store, &other_runtime).await;
    a_commit_that_is_fenced_out_fails_alone_in_its_group(&store).await;
    the_indexes_follow_the_log(&store).await;
    an_unloaded_session_is_found_by_what_should_wake_it(&store).await;
    a_relay_is_taken_once_and_withdrawn_when_dropped(&store, &other_runtime).await;
    a_tenant_sees_nothing_of_another(&store, &ours.of_tenant("birch")).await;
    a_deleted_session_takes_no_commit(&store).await;
}

async fn a_commit_is_stored_once_and_only_at_the_end_of_the_log(store: &Store) {
    let key = create(store, "once").await;
    let second = commit("once", Some(key), 1, &[note()], AT_WORK);
    store.commit(&second).await.unwrap();
    store.commit(&second).await.expect("a commit that was in doubt may be given again");

    let rival = store.commit(&commit("once", Some(key), 1, &[note()], AT_WORK)).await;
    assert_eq!(rival.err(), Some(StoreError::Fenced("once".into())));
    let twin = store.commit(&commit("once", None, 0, &[note()], AT_WORK)).await;
    assert_eq!(twin.err(), Some(StoreError::Exists("once".into())));
    let log = store.events_after(&"once".into(), 1).await.unwrap().items;
    assert_eq!(log, [(*second.events[0].0).clone()]);
}

async fn only_the_owner_writes(store: &Store, other_runtime: &Store) {
    let id = SessionId::from("owned");
    let key = create(store, "owned").await;
    assert!(matches!(other_runtime.claim(&id).await, Ok(Claim::InUse)));
    assert_eq!(other_runtime.delete(&id).await, Err(StoreError::InUse(id.clone())));

    store.release(&id).await.unwrap();
    assert!(matches!(other_runtime.claim(&id).await, Ok(Claim::Granted { .. })));
    let late = store.commit(&commit("owned", Some(key), 1, &[note()], AT_WORK)).await;
    assert_eq!(late.err(), Some(StoreError::Fenced(id)));
}

async fn a_commit_that_is_fenced_out_fails_alone_in_its_group(store: &Store) {
    let (lost, kept) = (SessionId::from("lost"), SessionId::from("kept"));
    let key = create(store, "lost").await;
    create(store, "kept").await;
    store.release(&lost).await.unwrap();
    // The first write keeps the writer busy, so that the other two mostly share a transaction.
    for _ in 0..20 {
        let late = commit("lost", Some(key), 1, &[note()], AT_WORK);
        let (_, late, claim) = tokio::join!(biased; store.try_writing(), store.commit(&late), store.claim(&kept));
        assert_eq!(late.err(), Some(StoreError::Fenced(lost.clone())));
        assert!(matches!(claim, Ok(Claim::Granted(_))));
    }
    assert_eq!(store.events_after(&lost, 1).await.unwrap().items, []);
}

async fn the_indexes_follow_the_log(store: &Store) {
    let id = SessionId::from("indexed");
    let key = create(store, "indexed").await;
    let feed_end = store.feed_end().await.unwrap();
    let queued = ("tenuto.message_queued", json!({"messageId": "m", "message": {"prompt": "Go."}}));
    store.commit(&commit("indexed", Some(key), 1, &[queued], AT_WORK)).await.unwrap();
    assert!(matches!(store.run(&id, &"m".into()).await, Ok(Some(RunRecord::Pending))));

    let ended = ("tenuto.run_ended", json!({"messageId": "m", "outcome": "discarded"}));
    store.commit(&commit("indexed", Some(key), 2, &[ended], AT_WORK)).await.unwrap();
    assert!(matches!(store.run(&id, &"m".into()).await, Ok(Some(RunRecord::Ended(_)))));
    assert_eq!(store.feed(Page { from: Some(feed_end), ..ALL }).await.unwrap().len(), 1);
}

async fn an_unloaded_session_is_found_by_what_should_wake_it(store: &Store) {
    let id = SessionId::from("sleeper");
    let key = create(store, "sleeper").await;
    let due = Timestamp::from_millis(1_000);
    let status = SessionStatus { outlook: Outlook { deadline: Some(due), goes_on: GoesOn::Now, ..HAS_WORK }, ..PARKED };
    store.commit(&commit("sleeper", Some(key), 1, &[], status)).await.unwrap();
    assert_eq!(store.deadlines().await, Ok(vec![(id.clone(), due)]));
    assert_eq!(store.unfinished().await, Ok(vec![id.clone()]));

    assert!(matches!(store.claim(&id).await, Ok(Claim::Granted(Granted { goes_on: true, .. }))));
    assert_eq!(store.unfinished().await, Ok(vec![]));
    store.abandon(&id).await.unwrap();
    assert_eq!(store.deadlines().await, Ok(vec![]));
}

async fn a_relay_is_taken_once_and_withdrawn_when_dropped(store: &Store, other_runtime: &Store) {
    let id = SessionId::from("relayed");
    create(store, "relayed").await;
    drop(other_runtime.relay(&id, "dropped".into()).await.unwrap());
    let kept = other_runtime.relay(&id, "kept".into()).await.unwrap().unwrap();
    // Writes of one runtime are stored in order.
    other_runtime.try_writing().await.unwrap();

    let taken = store.take_relays().await.unwrap();
    assert_eq!(taken.iter().map(|relay| relay.command.as_str()).collect::<Vec<_>>(), ["kept"]);
    assert!(store.take_relays().await.unwrap().is_empty());
    store.reply(taken[0].id, "done".into()).await.unwrap();
    assert!(matches!(kept.track().await, Ok(Tracking::Answered(verdict)) if verdict == "done"));
}

async fn a_tenant_sees_nothing_of_another(store: &Store, other_tenant: &Store) {
    create(store, "private").await;
    assert!(other_tenant.session(&"private".into()).await.unwrap().is_none());
    assert!(other_tenant.recent_sessions(None, None).await.unwrap().is_empty());
    assert!(other_tenant.feed(ALL).await.unwrap().is_empty());
    create(other_tenant, "private").await;
}

async fn a_deleted_session_takes_no_commit(store: &Store) {
    let id = SessionId::from("deleted");
    let key = create(store, "deleted").await;
    assert_eq!(store.delete(&id).await, Ok(true));
    assert_eq!(store.delete(&id).await, Ok(false));
    let late = store.commit(&commit("deleted", Some(key), 1, &[note()], AT_WORK)).await;
    assert_eq!(late.err(), Some(StoreError::Deleted(id)));
}

async fn create(store: &Store, id: &str) -> SessionKey {
    store.commit(&commit(id, None, 0, &[note()], AT_WORK)).await.unwrap()
}

fn note() -> (&'static str, Value) {
    ("session.info", json!({"infoType": "notification", "message": "A note."}))
}

fn commit(
    id: &str,
    key: Option<SessionKey>,
    after: u64,
    events: &[(&str, Value)],
    status: SessionStatus,
) -> Arc<Commit> {
    let events = events.iter().zip(after + 1..).map(|((kind, data), seq)| {
        let text = json!({"type": kind, "id": Uuid::new_v4(), "timestamp": Timestamp::now(), "seq": seq, "data": data});
        let event = Event::decode(&text.to_string()).unwrap();
        let encoded = event.encode();
        (Arc::new(event), encoded)
    });
    Arc::new(Commit {
        session: id.into(),
        key,
        after,
        events: events.collect(),
        status,
        state_before: None,
        had_stall: false,
        checkpoint: None,
    })
}
