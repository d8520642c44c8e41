use serde_json::json;
use tenuto_client::SessionConfig;
use tenuto_client::protocol::methods::{Delete, GetStatus, Interrupt, Watch};
use tenuto_client::protocol::{ErrorCode, SessionState, WatchParams};

use crate::proxy::{Network, Proxy};
use crate::world::*;

tests_over!([stdio, tcp] [
    an_observer_gets_every_event_of_a_message_that_is_sent_next,
    an_observer_starts_from_a_seq_and_outlasts_a_park,
    an_observer_says_why_it_ends,
]);

mod on_a_network {
    use futures_util::FutureExt;

    use super::*;

    tests_over!([tcp] [
        an_observer_goes_on_after_an_outage,
        an_observer_that_never_learnt_its_place_says_so,
        what_is_dropped_is_cancelled_in_the_runtime,
    ]);

    async fn an_observer_goes_on_after_an_outage(world: World) {
        let session = world.session(scripted(json!([{ "text": "One." }, { "text": "Two." }]))).await;
        let proxy = Proxy::to(session.client()).await;
        let (guest, start) = (proxy.client().await, log(&session).await.len());
        let (mut events, mut read) = (guest.observe(session.id().clone(), None), Vec::new());
        // The first outage comes before any event, and the second after some.
        eventually(|| proxy.relayed("hasMore") == 1).await;
        for _ in 0..2 {
            guest.call::<GetStatus>(&this(&session)).await.unwrap();
            proxy.cut().await;
            session.run("Count.").await.unwrap();
            proxy.set(Network::Up);
            read.extend(stored(through(&mut events, "tenuto.run_ended").await));
        }
        assert_eq!(read, log(&session).await[start..]);
    }

    async fn an_observer_that_never_learnt_its_place_says_so(world: World) {
        let session = world.session(SessionConfig::default()).await;
        let proxy = Proxy::to(session.client()).await;
        let guest = proxy.client().await;
        proxy.set(Network::BreaksAt("result"));
        let error = guest.observe(session.id().clone(), None).next().await.unwrap_err();
        assert!(error.code == ErrorCode::ConnectionLost && error.message.contains("Observe again"), "{error}");
    }

    async fn what_is_dropped_is_cancelled_in_the_runtime(world: World) {
        let session = world.session(SessionConfig::default()).await;
        let proxy = Proxy::to(session.client()).await;
        let guest = proxy.client().await;

        let mut events = guest.observe(session.id().clone(), Some(0));
        events.next().await.unwrap();
        drop(events);
        assert!(guest.call::<Watch>(&WatchParams::default()).now_or_never().is_none());
        eventually(|| proxy.relayed(r#""code":"cancelled""#) == 2).await;
    }
}

async fn an_observer_gets_every_event_of_a_message_that_is_sent_next(world: World) {
    let session = world.session(scripted(json!([{ "text": "One, two, three." }]))).await;
    let (mut observed, mut attached) = (session.client().observe(session.id().clone(), None), session.events());
    session.send("Count.").await.unwrap();
    assert_eq!(through(&mut observed, "session.idle").await, through(&mut attached, "session.idle").await);
}

async fn an_observer_starts_from_a_seq_and_outlasts_a_park(world: World) {
    let session = world.session(scripted(json!([{ "text": "Here." }]))).await;
    session.run("Hello?").await.unwrap();
    let mut events = session.client().observe(session.id().clone(), Some(2));
    session.park().await.unwrap();
    assert_eq!(session.status().await.unwrap().state, SessionState::Parked);
    session.client().call::<Interrupt>(&this(&session)).await.unwrap();
    assert_eq!(stored(through(&mut events, "tenuto.interrupted").await), log(&session).await[2..]);
}

async fn an_observer_says_why_it_ends(world: World) {
    let client = world.client().await;
    let end = async |mut events: tenuto_client::Events| loop {
        if let Err(error) = events.next().await {
            return error.code;
        }
    };
    assert_eq!(end(client.observe("absent", None)).await, ErrorCode::SessionNotFound);
    let doomed = client.open_session("doomed", SessionConfig::default()).await.unwrap();
    assert_eq!(end(client.observe("doomed", Some(u64::MAX))).await, ErrorCode::InvalidCursor);

    client.open_session("kept", SessionConfig::default()).await.unwrap();
    let (mut deleted, orphaned) = (client.observe("doomed", Some(0)), client.observe("kept", None));
    deleted.next().await.unwrap();
    client.call::<Delete>(&this(&doomed)).await.unwrap();
    assert_eq!(end(deleted).await, ErrorCode::SessionNotFound);
    signal(client.pid().unwrap(), "KILL");
    assert_eq!(end(orphaned).await, ErrorCode::ConnectionLost);
}
