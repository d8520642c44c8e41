//! What the indexes take from an event, whatever the database.

use tenuto_protocol::{
    Event, MessageId, OpenRequest, Outcome, Payload, SessionId, Stall, Timestamp, WatchEntry, WatchKind, json,
};
use uuid::Uuid;

use crate::RunEnd;

const SUMMARY_CHARS: usize = 200;
const INDEXED_BYTES: usize = 256;

pub fn is_in_feed(payload: &Payload) -> bool {
    match payload {
        Payload::ExternalToolRequested(request) => request.attempt == 1,
        Payload::RunEnded(ended) => !ended.inherited,
        _ => payload.opened_request().is_some() || payload.settlement().is_some(),
    }
}

/// The message that this event accepts, delivers or ends.
pub(crate) fn message_of(payload: &Payload) -> Option<&MessageId> {
    match payload {
        Payload::MessageQueued(queued) => Some(&queued.message_id),
        Payload::UserMessage(message) => Some(&message.message_id),
        Payload::RunRetried(retried) => Some(&retried.message_id),
        Payload::RunEnded(ended) => Some(&ended.message_id),
        _ => None,
    }
}

/// Whether the event shows that a step of the session has been got through, so that earlier crashes are forgiven.
pub(crate) fn is_progress(payload: &Payload) -> bool {
    payload.bill().is_some()
        || matches!(
            payload,
            Payload::ToolComplete(_) | Payload::RunEnded(_) | Payload::RetryScheduled(_) | Payload::HandoffCancelled(_)
        )
}

/// Whether a statement looks for words in the event's text. The list of threads finds failed runs in that way.
pub(crate) fn is_searched(payload: &Payload) -> bool {
    matches!(payload, Payload::RunEnded(ended) if matches!(ended.outcome, Outcome::Failed | Outcome::Discarded))
}

/// The long settings in the event's JSON, in their order. They seldom differ between the sessions of one application.
pub(crate) fn common_parts(payload: &Payload) -> Vec<String> {
    let Some(setup) = payload.setup() else { return Vec::new() };
    let settings = &setup.settings;
    let parts =
        [json::encode(&settings.system_message), json::encode(&settings.custom_agents), json::encode(&setup.tools)];
    parts.iter().map(|part| part.get().into()).collect()
}

pub(crate) fn summary(prompt: &str) -> String {
    prompt.chars().take(SUMMARY_CHARS).collect()
}

/// A name that a client or a provider chose may be longer than an index can hold.
pub(crate) fn indexable(name: &str) -> String {
    match name.len() > INDEXED_BYTES {
        true => format!("#{}", Uuid::new_v5(&Uuid::nil(), name.as_bytes())),
        false => name.into(),
    }
}

fn bare_entry(kind: WatchKind, position: u64, session_id: SessionId, timestamp: Timestamp) -> WatchEntry {
    WatchEntry {
        kind,
        cursor: position.to_string(),
        session_id,
        timestamp,
        request_id: None,
        request: None,
        decided_by: None,
        message_id: None,
        outcome: None,
        final_text: None,
        error: None,
        stall: None,
    }
}

pub(crate) fn stall_entry(position: u64, stall: Stall) -> WatchEntry {
    let entry = bare_entry(WatchKind::RunStalled, position, stall.session_id.clone(), stall.since);
    WatchEntry { message_id: stall.cause.message_id.clone(), stall: Some(stall), ..entry }
}

/// `run_end` is given for an event that ended a run.
pub(crate) fn watch_entry(position: u64, session: SessionId, event: Event, run_end: Option<RunEnd>) -> WatchEntry {
    let settled = bare_entry(WatchKind::RequestSettled, position, session.clone(), event.timestamp);
    if let Some(it) = event.payload.settlement() {
        return WatchEntry { request_id: Some(it.request.clone()), decided_by: it.by.cloned(), ..settled };
    }
    match (event.payload, run_end) {
        (Payload::RunEnded(ended), Some(end)) => WatchEntry {
            kind: WatchKind::RunEnded,
            message_id: Some(ended.message_id),
            outcome: Some(end.outcome),
            final_text: end.final_text,
            error: end.error,
            ..settled
        },
        (payload, _) => {
            let request = OpenRequest::opened_by(&session, event.timestamp, payload);
            WatchEntry {
                kind: WatchKind::RequestOpened,
                request_id: request.as_ref().map(|request| request.request_id.clone()),
                message_id: request.as_ref().and_then(|request| request.message_id.clone()),
                request,
                ..settled
            }
        }
    }
}
