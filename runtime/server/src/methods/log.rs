//! Reading a session's events, and adding notes to them.

use tenuto_protocol::*;
use tenuto_store::{LogQuery, Page};
use uuid::Uuid;

use super::reports::record;
use super::{Caller, page_size};
use crate::Observer;
use crate::sessions::{Needs, Position};
use crate::signals::{Listener, Topic};

pub async fn add_note(caller: Caller, params: LogParams) -> Result<Logged> {
    let LogParams { session_id, message, level, ephemeral } = params;
    let noted = caller.runtime().ask(&session_id, Needs::Attached, move |live| {
        Ok(Logged { event_id: live.engine.log(level.unwrap_or(LogLevel::Info), message, ephemeral == Some(true)) })
    });
    noted.await
}

pub async fn read_all(caller: Caller, SessionRef { session_id: id }: SessionRef) -> Result<EventList> {
    // To a stock SDK, a session that it has disconnected from is gone.
    if caller.has_just_detached(&id) {
        return Err(Error::session_not_found(
            &id,
            "This client has detached. Resume it, or use session.eventLog.read.",
        ));
    }
    let _turn = caller.runtime().whole_reads.acquire().await;
    let (mut events, mut bytes, mut from) = (Vec::new(), 0, Some(0));
    while from.is_some() {
        let query = LogQuery { page: Page { from, limit: limits::PAGE_ITEMS }, backward: false, kinds: None };
        let page = caller.runtime().store.read(&id, query).await?;
        bytes += page.items.iter().map(|(_, event)| event.as_str().len()).sum::<usize>();
        if bytes > limits::FRAME_BYTES_TO_CLIENT {
            return Err(too_large());
        }
        for (seq, event) in page.items {
            // Decoding every event to find these would double the cost.
            let cut = event.as_str().starts_with(r#"{"type":"tenuto.truncated""#).then(|| event.decode());
            if let Some(Ok(Event { payload: Payload::Truncated(cut), .. })) = cut {
                events.retain(|(seq, _)| *seq < cut.from_seq);
            }
            events.push((seq, event));
        }
        from = page.next;
    }
    Ok(EventList { events: events.into_iter().map(|(_, event)| event).collect() })
}

pub async fn tail(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<LogTail> {
    let (_, end) = ephemeral_events(&caller, &session_id, Position::default(), Some(Vec::new())).await?;
    Ok(LogTail { cursor: end.to_string() })
}

pub async fn read(caller: Caller, params: ReadLogParams) -> Result<LogPage> {
    check_agent_filter(&caller, &params).await?;
    let (id, limit) = (&params.session_id, page_size(params.max)?);
    let kinds = params.types.map(|types| match types {
        EventTypes::One(kind) => vec![kind],
        EventTypes::Some(kinds) => kinds,
    });
    let kinds = kinds.filter(|kinds| !kinds.iter().any(|kind| kind == "*"));
    if kinds.as_ref().is_some_and(|kinds| kinds.len() > limits::EVENT_TYPES_IN_A_FILTER) {
        let most = limits::EVENT_TYPES_IN_A_FILTER;
        return Err(Error::invalid_params(format!("`types` takes {most} names. Give fewer, or `*`.")));
    }
    let mut listener = Listener::new(&caller, Topic::Events(id.clone()), params.wait_ms.or(Some(0)));
    let last_seq = record(&caller, id).await?.seq;
    let mut from = params.cursor.as_deref().and_then(Position::parse).filter(|from| from.seq <= last_seq + 1);
    let cursor_status =
        if from.is_some() == params.cursor.is_some() { CursorStatus::Ok } else { CursorStatus::Expired };

    if params.direction == Some(Direction::Backward) {
        let query = LogQuery { page: Page { from: from.map(|from| from.seq), limit }, backward: true, kinds };
        let page = caller.runtime().store.read(id, query).await?;
        let cursor = page.items.last().map_or(1, |(seq, _)| *seq).to_string();
        let events = page.items.into_iter().rev().map(|(_, event)| event).collect();
        return Ok(LogPage { events, cursor, has_more: page.next.is_some(), cursor_status });
    }
    let ephemeral_kinds = if params.include_ephemeral == Some(false) { Some(Vec::new()) } else { kinds.clone() };
    loop {
        let start = from.unwrap_or_default();
        let (mut found, mut end) = ephemeral_events(&caller, id, start, ephemeral_kinds.clone()).await?;
        let query = LogQuery { page: Page { from: Some(start.seq), limit }, backward: false, kinds: kinds.clone() };
        let stored = caller.runtime().store.read(id, query).await?;
        found.extend(stored.items.into_iter().map(|(seq, event)| (Position::of(seq), event)));
        found.sort_by_key(|(position, _)| *position);

        // The page stops where either source does, so that the cursor passes nothing that was not looked at.
        let stops = [stored.next.map(Position::of), found.get(limit - 1).map(|(position, _)| *position)];
        let stop = stops.into_iter().flatten().min().filter(|stop| *stop < end);
        end = stop.unwrap_or(end).max(start);
        let events: Vec<_> = found.into_iter().take_while(|(position, _)| *position <= end).map(|(_, it)| it).collect();
        if !events.is_empty() || !listener.changed().await {
            return Ok(LogPage { events, cursor: end.to_string(), has_more: stop.is_some(), cursor_status });
        }
        from = Some(end);
    }
}

/// The log cannot be read by agent. Until a sub-agent has started, all of it is the primary agent's.
async fn check_agent_filter(caller: &Caller, params: &ReadLogParams) -> Result<()> {
    if params.agent_ids.is_some() {
        return Err(Error::unsupported("agentIds"));
    }
    if params.agent_scope.as_deref().is_none_or(|scope| scope == "all") {
        return Ok(());
    }
    record(caller, &params.session_id).await?;
    let kinds = Some(vec!["subagent.started".into()]);
    let query = LogQuery { page: Page { from: None, limit: 1 }, backward: false, kinds };
    if caller.runtime().store.read(&params.session_id, query).await?.items.is_empty() {
        return Ok(());
    }
    Err(Error::unsupported("agentScope"))
}

pub async fn observe(caller: Caller, ObserveParams { session_id, observer_id, after }: ObserveParams) -> Result<()> {
    let mut observer = Observer::start(caller.runtime().clone(), session_id, after).await?;
    let name = json::encode(&observer_id);
    loop {
        let event = tokio::select! {
            event = observer.next() => event?.json,
            () = caller.ended() => return Ok(()),
        };
        caller.peer.notify(methods::OBSERVED, &[r#"{"observerId":"#, name.get(), r#","event":"#, event.as_str(), "}"]);
        caller.peer.caught_up().await;
    }
}

/// The ephemeral events after `from` that are still at hand, and the position at which all events end.
async fn ephemeral_events(
    caller: &Caller,
    id: &SessionId,
    from: Position,
    kinds: Option<Vec<String>>,
) -> Result<(Vec<(Position, EventJson)>, Position)> {
    let wanted = move |kind: &str| kinds.as_ref().is_none_or(|kinds| kinds.iter().any(|wanted| wanted == kind));
    match caller.runtime().peek(id, move |live| live.recent.read(from, live.engine.seq(), wanted)).await {
        Some(found) => Ok(found),
        None => Ok((Vec::new(), Position::of(record(caller, id).await?.seq))),
    }
}

/// Every attached client gets every type of event. An interest only says who will answer a request for a token.
pub async fn register_interest(caller: Caller, params: InterestParams) -> Result<Interest> {
    record(&caller, &params.session_id).await?;
    if params.event_type == "mcp.oauth_required" && caller.grant()?.scope == Scope::Owner {
        let client = caller.id.clone();
        let added = caller.runtime().ask(&params.session_id, Needs::Attached, move |live| {
            live.add_token_giver(client);
            Ok(())
        });
        added.await?;
    }
    Ok(Interest { handle: Uuid::new_v4().to_string() })
}

pub async fn release_interest(_: Caller, _: Interest) -> Result<Success> {
    Ok(Success::YES)
}

pub fn too_large() -> Error {
    Error::new(
        ErrorCode::ResponseTooLarge,
        "The reply is too large for one frame. Read in pages, with session.eventLog.read.",
    )
}
