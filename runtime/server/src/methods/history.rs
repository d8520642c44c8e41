//! Forking and truncating a conversation. Both cut it between two runs.

use tenuto_protocol::*;
use tenuto_store::replay;
use uuid::Uuid;

use super::Caller;
use super::reports::inspect;
use super::settings::check_options;
use crate::sessions::{Needs, fold_until};

pub async fn fork(caller: Caller, ForkParams { session_id: source, to_event_id, name }: ForkParams) -> Result<Forked> {
    let runtime = caller.runtime();
    let setup =
        inspect(runtime, &source, |session| session.setup().clone()).await.map_err(|error| match error.code {
            // Stock SDKs match on these words.
            ErrorCode::SessionNotFound => {
                Error::session_not_found(&source, "It was not found or has no persisted events.")
            }
            _ => error,
        })?;
    let settings = Settings { name: name.clone(), ..setup.settings.clone() };
    check_options(&caller, &SessionOptions { settings: settings.clone(), ..SessionOptions::default() })?;

    let _turn = runtime.whole_reads.acquire().await;
    let outline = Outline::read(&caller, &source).await?;
    let end = to_event_id
        .map_or(Ok(outline.open_run.unwrap_or(outline.last_seq + 1)), |id| outline.find(&id).map(|it| it.run))?;
    let (mut kept, mut events) = (outline.events.iter().peekable(), Vec::new());
    replay(&runtime.store, &source, 0, |event| {
        if kept.next_if(|place| place.seq < end && Some(place.seq) == event.seq).is_some() {
            events.push(event.payload);
        }
    })
    .await?;
    let session_id = SessionId::from(Uuid::new_v4());
    let created = runtime.ask(&session_id, Needs::New, move |live| {
        live.engine.create_fork(settings, setup, events);
        Ok(())
    });
    created.await.map(|()| Forked { session_id, name })
}

pub async fn truncate(
    caller: Caller,
    TruncateParams { session_id: id, event_id }: TruncateParams,
) -> Result<EventsRemoved> {
    let runtime = caller.runtime();
    let _turn = runtime.whole_reads.acquire().await;
    let outline = Outline::read(&caller, &id).await?;
    let Place { id: event, run: from, .. } = *outline.find(&event_id)?;
    // The first event holds the session's set-up.
    let from = from.max(2);
    let events_removed = outline.events.iter().filter(|event| event.seq >= from).count() as u64;
    let before = fold_until(&runtime.store, &id, &outline.cuts, from).await?;
    let truncated = runtime.ask(&id, Needs::Stored, move |live| {
        if live.engine.seq() != outline.last_seq {
            return Err(Error::new(
                ErrorCode::SessionBusy,
                "The session changed meanwhile. Try again when it is idle.",
            ));
        }
        live.engine.truncate(&before, event, events_removed)
    });
    truncated.await.map(|()| EventsRemoved { events_removed })
}

/// Where the events are that no truncation has removed.
#[derive(Default)]
struct Outline {
    events: Vec<Place>,
    cuts: Vec<u64>,
    /// The `seq` at which the run began that has not ended.
    open_run: Option<u64>,
    last_seq: u64,
}

#[derive(Clone, Copy)]
struct Place {
    id: EventId,
    seq: u64,
    /// The `seq` at which its run began, or its own if it is in none.
    run: u64,
}

impl Outline {
    async fn read(caller: &Caller, id: &SessionId) -> Result<Self> {
        let (mut outline, mut running) = (Self::default(), None);
        replay(&caller.runtime().store, id, 0, |event| {
            outline.last_seq += 1;
            let seq = outline.last_seq;
            if let Payload::UserMessage(message) = &event.payload
                && message.delivery != Delivery::Steering
            {
                (outline.open_run, running) = (Some(seq), Some(message.message_id.clone()));
            }
            outline.events.push(Place { id: event.id, seq, run: outline.open_run.unwrap_or(seq) });
            match event.payload {
                Payload::RunEnded(ended) if Some(&ended.message_id) == running.as_ref() => outline.open_run = None,
                Payload::Truncated(Truncated { from_seq }) => {
                    outline.events.retain(|event| event.seq < from_seq);
                    outline.cuts.push(from_seq);
                }
                _ => {}
            }
        })
        .await?;
        Ok(outline)
    }

    fn find(&self, id: &str) -> Result<&Place> {
        let wanted = id.parse::<EventId>().ok();
        let found = self.events.iter().find(|event| Some(event.id) == wanted);
        found.ok_or_else(|| {
            Error::invalid_params(format!("Event {id:.100} not found. Use an id from session.getMessages."))
        })
    }
}
