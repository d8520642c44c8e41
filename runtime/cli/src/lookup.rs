//! Finding sessions and requests, across all pages, by an id or the start of one.

use tenuto_client::Client;
use tenuto_protocol::methods::{GetMetadata, List, ListRequests, ListThreads};
use tenuto_protocol::{
    Error, ErrorCode, EventId, ListFilter, ListParams, ListRequestsParams, ListThreadsParams, OpenRequest, Result,
    SessionId, SessionRef, Thread, limits,
};

use crate::terminal::escape;

const SHORTEST_PREFIX: usize = 4;
const SHOWN_PREFIX: usize = 8;
const CANDIDATES_SHOWN: usize = 5;

pub async fn threads(client: &Client) -> Result<Vec<Thread>> {
    client.list::<ListThreads>(&ListThreadsParams { limit: Some(limits::PAGE_ITEMS), ..Default::default() }, None).await
}

pub async fn open_requests(client: &Client, session_id: Option<SessionId>) -> Result<Vec<OpenRequest>> {
    let params = ListRequestsParams { session_id, limit: Some(limits::PAGE_ITEMS), ..Default::default() };
    client.list::<ListRequests>(&params, None).await
}

pub async fn session(client: &Client, given: &str) -> Result<SessionId> {
    if client.call::<GetMetadata>(&SessionRef { session_id: given.into() }).await?.session.is_some() {
        return Ok(given.into());
    }
    let found = only_match(given, threads(client).await?, |thread| thread.id.as_str())?;
    found.map(|thread| thread.id).ok_or_else(|| {
        Error::new(ErrorCode::SessionNotFound, format!("There is no session `{given}`. See `tenuto sessions list`."))
    })
}

pub async fn latest_session_in(client: &Client, directory: Option<String>) -> Result<SessionId> {
    let cwd = directory.ok_or_else(|| Error::invalid_params("The current directory is gone. Go to another."))?;
    let filter = Some(ListFilter { cwd: Some(cwd), ..ListFilter::default() });
    let sessions = client.call::<List>(&ListParams { filter }).await?.sessions;
    let latest = sessions.into_iter().max_by_key(|session| session.modified_time);
    latest.map(|session| session.session_id).ok_or_else(|| {
        let message = "No session has worked in this directory. Leave out --continue, or see `tenuto sessions list`.";
        Error::new(ErrorCode::SessionNotFound, message)
    })
}

pub fn only_match<T>(given: &str, mut items: Vec<T>, id_of: fn(&T) -> &str) -> Result<Option<T>> {
    items.retain(|item| names(given, id_of(item)));
    if items.len() > 1 {
        let some: Vec<_> = items.iter().take(CANDIDATES_SHOWN).map(id_of).collect();
        let message = format!("{} ids start with `{given}`. Give more of one: {}.", items.len(), some.join(", "));
        return Err(Error::invalid_params(message));
    }
    Ok(items.pop())
}

/// Only a random id can be shortened. `user-1` must never be taken for `user-12`.
pub fn names(given: &str, id: &str) -> bool {
    given == id || (given.len() >= SHORTEST_PREFIX && id.starts_with(given) && is_random(id))
}

pub fn short(id: &str) -> String {
    if is_random(id) { id[..SHOWN_PREFIX].into() } else { escape::name(id) }
}

fn is_random(id: &str) -> bool {
    EventId::try_parse(id).is_ok()
}
