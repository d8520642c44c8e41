//! Questions about events.

use rusqlite::{OptionalExtension, Row};
use serde_json::value::RawValue;
use tenuto_protocol::events::RunEnded;
use tenuto_protocol::{Error, Event, EventJson, MessageId, OpenRequest, Payload, SessionId, WatchEntry, json, limits};

use super::failure::{Attempt, Failure};
use super::open::Database;
use super::paging::{collect_page, first_position, last_position};
use crate::{LogQuery, Page, Paged, RunEnd, RunRecord, facts};

/// Every query here selects a position, and then these.
const COLUMNS: &str = "s.id, e.seq, e.json FROM events e JOIN sessions s ON s.key = e.session";

struct StoredEvent<'row> {
    session: &'row str,
    seq: u64,
    json: &'row [u8],
}

impl Database {
    pub fn read(&self, id: &SessionId, query: &LogQuery) -> Attempt<Paged<(u64, EventJson)>> {
        self.scan(id, query, |stored| Ok((stored.seq, stored.verbatim()?)))
    }

    pub fn events_after(&self, id: &SessionId, seq: u64) -> Attempt<Paged<Event>> {
        let query =
            LogQuery { page: Page { from: Some(seq), limit: limits::PAGE_ITEMS }, backward: false, kinds: None };
        let missing = |seq| Failure::Damaged(format!("event {seq} of session {id} is missing"));
        let end = self.ownership(id)?.map_or(0, |session| session.last_seq);
        let mut expected = seq;
        let read = |stored: &StoredEvent| {
            expected += 1;
            if stored.seq == expected { stored.decode() } else { Err(missing(expected)) }
        };
        let page = self.scan(id, &query, read)?;
        if page.next.is_none() && expected < end { Err(missing(expected + 1)) } else { Ok(page) }
    }

    pub fn checkpoint(&self, id: &SessionId) -> Attempt<Option<String>> {
        let mut query = self.sql.prepare_cached("SELECT state FROM checkpoints WHERE session = ?")?;
        Ok(query.query_row([self.key(id)?], |row| row.get(0)).optional()?)
    }

    pub fn find(&self, id: &SessionId, handle: &str) -> Attempt<Option<Event>> {
        let mut query =
            self.sql.prepare_cached(&format!("SELECT e.position, {COLUMNS} WHERE s.id = ? AND e.handle = ?"))?;
        query.query_and_then((id.as_str(), handle), |row| StoredEvent::of(row)?.decode())?.next().transpose()
    }

    pub fn run(&self, id: &SessionId, message: &MessageId) -> Attempt<Option<RunRecord>> {
        self.key(id)?;
        let mut query = self.sql.prepare_cached(&format!(
            "SELECT e.position, {COLUMNS} WHERE s.id = ? AND e.message = ? ORDER BY e.position DESC LIMIT 1"
        ))?;
        let last =
            query.query_row((id.as_str(), message.as_str()), |row| Ok(StoredEvent::of(row).and_then(|it| it.decode())));
        Ok(match last.optional()?.transpose()?.map(|event| event.payload) {
            Some(Payload::RunEnded(ended)) => Some(RunRecord::Ended(self.run_end(id, &ended)?)),
            Some(_) => Some(RunRecord::Pending),
            None => None,
        })
    }

    pub fn open_requests(&self, session: Option<&SessionId>, page: Page) -> Attempt<Paged<OpenRequest>> {
        let key = session.map(|id| self.key(id)).transpose()?;
        let scope = if key.is_some() { "r.session = ?2" } else { "?2 IS NULL" };
        let mut query = self.sql.prepare_cached(&format!(
            "SELECT r.position, s.id, e.seq, e.json FROM requests r
             CROSS JOIN events e ON e.position = r.position CROSS JOIN sessions s ON s.key = r.session
             WHERE r.position > ?1 AND {scope} ORDER BY r.position"
        ))?;
        collect_page(query.query((first_position(page), key))?, page, |row| {
            let stored = StoredEvent::of(row)?;
            let event = stored.decode()?;
            let request = OpenRequest::opened_by(&stored.session.into(), event.timestamp, event.payload);
            Ok((request.ok_or_else(|| stored.damaged("it is not a request"))?, stored.json.len()))
        })
    }

    pub fn feed(&self, page: Page) -> Attempt<Vec<WatchEntry>> {
        let mut query = self.sql.prepare_cached(
            "SELECT e.position, s.id, e.seq, e.json FROM events e INDEXED BY feed CROSS JOIN sessions s ON s.key = e.session
             WHERE e.in_feed AND e.position > ? ORDER BY e.position",
        )?;
        let entries = collect_page(query.query([first_position(page)])?, page, |row| {
            let stored = StoredEvent::of(row)?;
            let (session, event) = (SessionId::from(stored.session), stored.decode()?);
            let run_end = match &event.payload {
                Payload::RunEnded(ended) => Some(self.run_end(&session, ended)?),
                _ => None,
            };
            let entry = facts::watch_entry(row.get(0)?, session, event, run_end);
            let size = stored.json.len() + entry.final_text.as_ref().map_or(0, String::len);
            Ok((entry, size))
        })?;
        Ok(entries.items)
    }

    pub fn feed_end(&self) -> Attempt<u64> {
        let end = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'events'";
        Ok(self.sql.query_row(end, [], |row| row.get(0))?)
    }

    pub fn key(&self, id: &SessionId) -> Attempt<i64> {
        Ok(self.ownership(id)?.ok_or_else(|| Error::no_such_session(id))?.key)
    }

    fn scan<T>(
        &self,
        id: &SessionId,
        query: &LogQuery,
        mut read: impl FnMut(&StoredEvent) -> Attempt<T>,
    ) -> Attempt<Paged<T>> {
        let (from, beyond, order) = match query.backward {
            true => (last_position(query.page), "<", "DESC"),
            false => (first_position(query.page), ">", "ASC"),
        };
        let mut statement = self.sql.prepare_cached(&format!(
            "SELECT e.seq, {COLUMNS} WHERE e.session = ?1 AND e.seq {beyond} ?2
             AND (?3 IS NULL OR e.kind IN (SELECT value FROM json_each(?3))) ORDER BY e.seq {order}"
        ))?;
        let kinds = query.kinds.as_ref().map(json::encode);
        let rows = statement.query((self.key(id)?, from, kinds.as_deref().map(RawValue::get)))?;
        collect_page(rows, query.page, |row| {
            let stored = StoredEvent::of(row)?;
            Ok((read(&stored)?, stored.json.len()))
        })
    }

    fn run_end(&self, id: &SessionId, ended: &RunEnded) -> Attempt<RunEnd> {
        let mut end = RunEnd { outcome: ended.outcome, error: ended.error.clone(), final_text: None, response: None };
        if let Some(seq) = ended.final_text_seq {
            let query = LogQuery { page: Page { from: seq.checked_sub(1), limit: 1 }, backward: false, kinds: None };
            let found = self.scan(id, &query, |stored| Ok((stored.decode()?.payload, stored.verbatim()?)))?.items.pop();
            if let Some((Payload::AssistantMessage(reply), json)) = found {
                (end.final_text, end.response) = (Some(reply.content), Some(json));
            }
        }
        Ok(end)
    }
}

impl<'row> StoredEvent<'row> {
    fn of(row: &'row Row) -> Attempt<Self> {
        let wrong_type = |cause| Failure::Damaged(format!("an event's row is unreadable ({cause})"));
        let (session, json) =
            (row.get_ref(1)?.as_str().map_err(wrong_type)?, row.get_ref(3)?.as_bytes().map_err(wrong_type)?);
        Ok(Self { session, seq: row.get(2)?, json })
    }

    fn decode(&self) -> Attempt<Event> {
        Event::decode(str::from_utf8(self.json).map_err(|cause| self.damaged(cause))?)
            .map_err(|cause| self.damaged(cause))
    }

    fn verbatim(&self) -> Attempt<EventJson> {
        serde_json::from_slice::<Box<RawValue>>(self.json).map(EventJson::from).map_err(|cause| self.damaged(cause))
    }

    fn damaged(&self, cause: impl std::fmt::Display) -> Failure {
        Failure::Damaged(format!("event {} of session {} is unreadable ({cause})", self.seq, self.session))
    }
}
