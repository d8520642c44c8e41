//! Forking and truncating a conversation. Both cut it between two runs.

use tenuto_engine::Outline;
use tenuto_protocol::*;
use tenuto_store::replay;
use uuid::Uuid;

use super::Caller;
use super::reports::inspect;
use super::settings::check_options;
use crate::sessions::{Needs, fold_until, fork};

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
    let outline = read_outline(runtime, &source).await?;
    let end = match to_event_id {
        Some(event) => find_cut(&outline, &event)?.1,
        None => outline.end_of_whole_runs(),
    };
    let mut events = Vec::new();
    replay(&runtime.store, &source, 0, |event| {
        // A truncation does not take a change of mode back.
        let is_of_mode = matches!(event.payload, Payload::ModeChanged(_));
        if event.seq.is_some_and(|seq| seq < end && (is_of_mode || outline.is_kept(seq))) {
            events.push(event.payload);
        }
    })
    .await?;
    let session_id = SessionId::from(Uuid::new_v4());
    fork::store(runtime, &session_id, settings, setup, events).await?;
    Ok(Forked { session_id, name })
}

pub async fn truncate(
    caller: Caller,
    TruncateParams { session_id: id, event_id }: TruncateParams,
) -> Result<EventsRemoved> {
    let runtime = caller.runtime();
    let _hold = caller.order.hold(&id);
    let _turn = runtime.whole_reads.acquire().await;
    let outline = read_outline(runtime, &id).await?;
    let (event, from) = find_cut(&outline, &event_id)?;
    let events_removed = outline.count_from(from);
    let before = fold_until(&runtime.store, &id, outline.refold(), from).await?;
    let truncated = runtime.ask(&id, Needs::Stored, move |live| {
        if live.engine.seq() != outline.last_seq() {
            return Err(Error::new(
                ErrorCode::SessionBusy,
                "The session changed meanwhile. Try again when it is idle.",
            ));
        }
        live.engine.truncate(&before, event, events_removed)
    });
    truncated.await.map(|()| EventsRemoved { events_removed })
}

pub(super) async fn read_outline(runtime: &crate::Runtime, id: &SessionId) -> Result<Outline> {
    let mut outline = Outline::default();
    replay(&runtime.store, id, 0, |event| outline.apply(&event)).await?;
    Ok(outline)
}

/// The event, and the `seq` from which a cut there removes everything.
pub(super) fn find_cut(outline: &Outline, event: &str) -> Result<(EventId, u64)> {
    let found = event.parse::<EventId>().ok().and_then(|id| Some((id, outline.cut_at(id)?)));
    found.ok_or_else(|| {
        Error::invalid_params(format!("Event {event:.100} not found. Use an id from session.getMessages."))
    })
}
