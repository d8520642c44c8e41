//! Questions about events.

use serde_json::value::RawValue;
use tenuto_protocol::events::RunEnded;
use tenuto_protocol::{
    Event, EventJson, MessageId, OpenRequest, Payload, RequestKind, SessionId, Stall, WatchEntry, limits,
};

use super::Tables;
use super::threads::Search;
use crate::failure::{Attempt, Failure};
use crate::sql::{Row, ToParam};
use crate::{LogQuery, Page, Paged, RequestQuery, RunEnd, RunRecord, facts};

const KIND_OF_ENTRY: &str = "(SELECT kind FROM events WHERE session = i.session AND seq = i.seq)";

/// An event in a row that has a position, a `seq` and the event's JSON, in that order or with more before the last.
struct Stored<'a> {
    session: &'a SessionId,
    row: &'a Row,
}

impl Tables<'_> {
    pub fn read(&self, id: &SessionId, query: &LogQuery) -> Attempt<Paged<(u64, EventJson)>> {
        self.scan(id, self.existing(id)?.key, query, |stored| Ok((stored.seq()?, stored.verbatim()?)))
    }

    pub fn events_after(&self, id: &SessionId, seq: u64) -> Attempt<Paged<Event>> {
        let query =
            LogQuery { page: Page { from: Some(seq), limit: limits::PAGE_ITEMS }, backward: false, kinds: None };
        let missing = |seq| Failure::Damaged(format!("event {seq} of session {id} is missing"));
        let (session, mut expected) = (self.existing(id)?, seq);
        let read = |stored: Stored| {
            expected += 1;
            if stored.seq()? == expected { stored.decode() } else { Err(missing(expected)) }
        };
        let page = self.scan(id, session.key, &query, read)?;
        if page.next.is_none() && expected < session.last_seq { Err(missing(expected + 1)) } else { Ok(page) }
    }

    pub fn checkpoint(&self, id: &SessionId) -> Attempt<Option<String>> {
        self.value(
            "SELECT state FROM checkpoints WHERE session = (SELECT key FROM sessions WHERE tenant = ?1 AND id = ?2)",
            &[&self.tenant, id],
        )
    }

    pub fn find(&self, id: &SessionId, handle: &str) -> Attempt<Option<Event>> {
        let rows = self.sql.query(
            "SELECT seq, seq, json FROM events
             WHERE session = (SELECT key FROM sessions WHERE tenant = ?1 AND id = ?2) AND handle = ?3",
            &[&self.tenant, id, &facts::indexable(handle)],
        )?;
        rows.first().map(|row| Stored { session: id, row }.decode()).transpose()
    }

    pub fn run(&self, id: &SessionId, message: &MessageId) -> Attempt<Option<RunRecord>> {
        let key = self.existing(id)?.key;
        let last =
            "SELECT seq, seq, json FROM events WHERE session = ?1 AND message = ?2 ORDER BY seq + 0 DESC LIMIT 1";
        let Some(row) = self.row(last, &[&key, message])? else { return Ok(None) };
        Ok(Some(match (Stored { session: id, row: &row }).decode()?.payload {
            Payload::RunEnded(ended) => RunRecord::Ended(self.run_end(id, key, &ended)?),
            _ => RunRecord::Pending,
        }))
    }

    pub fn open_requests(&self, query: &RequestQuery, page: Page) -> Attempt<Paged<OpenRequest>> {
        let key = query.session.as_ref().map(|id| self.existing(id)).transpose()?.map(|session| session.key);
        let (scope, name): (_, &dyn ToParam) = match &key {
            Some(key) => ("session", key),
            None => ("tenant", &self.tenant),
        };
        let above = page.above();
        let mut params = vec![name, &above];
        let mut filter = String::new();
        if let Some(kind) = query.kind {
            filter += &format!("AND {KIND_OF_ENTRY} IN ({})", opening_events(kind));
        }
        let search = query.search.as_deref().map(Search::new);
        if let Some(search) = &search {
            let is_found = search.condition(&mut params);
            filter += &format!(" AND (SELECT count(*) FROM sessions s WHERE s.key = i.session AND {is_found}) > 0");
        }
        self.paged(&entries_of("requests", scope, "", &filter), &params, page, |row| {
            let stored = Stored { session: &row.get(3)?, row };
            let event = stored.decode()?;
            let request = OpenRequest::opened_by(stored.session, event.timestamp, event.payload);
            Ok((request.ok_or_else(|| stored.damaged("it is not a request"))?, 0))
        })
    }

    /// Only its event says whether a host has a request for a result, so those are read.
    pub fn count_requests_for_people(&self) -> Attempt<u64> {
        let for_result = opening_events(RequestKind::Tool);
        let others =
            format!("SELECT count(*) FROM requests i WHERE tenant = ?1 AND {KIND_OF_ENTRY} NOT IN ({for_result})");
        let mut count: u64 = self.value(&others, &[&self.tenant])?.unwrap_or(0);
        let query = RequestQuery { kind: Some(RequestKind::Tool), ..RequestQuery::default() };
        let mut from = Some(0);
        while from.is_some() {
            let page = self.open_requests(&query, Page { from, limit: limits::PAGE_ITEMS })?;
            count += page.items.iter().filter(|request| request.needs_person).count() as u64;
            from = page.next;
        }
        Ok(count)
    }

    pub fn feed(&self, page: Page) -> Attempt<Vec<WatchEntry>> {
        let of_stall = "stalled, cause, (SELECT labels FROM sessions WHERE key = i.session AND i.cause IS NOT NULL),";
        let entries =
            self.paged(&entries_of("feed", "tenant", of_stall, ""), &[&self.tenant, &page.above()], page, |row| {
                let session = row.get(3)?;
                if let Some(since) = row.get(4)? {
                    let stall = Stall { session_id: session, since, cause: row.json(5)?, labels: row.json(6)? };
                    return Ok((facts::stall_entry(row.get(0)?, stall), row.text(6)?.len()));
                }
                let event = Stored { session: &session, row }.decode()?;
                let run_end = match &event.payload {
                    Payload::RunEnded(ended) => Some(self.run_end(&session, row.get(2)?, ended)?),
                    _ => None,
                };
                let entry = facts::watch_entry(row.get(0)?, session, event, run_end);
                let added = entry.final_text.as_ref().map_or(0, String::len);
                Ok((entry, added))
            })?;
        Ok(entries.items)
    }

    pub fn feed_end(&self) -> Attempt<u64> {
        Ok(self.value("SELECT position FROM feed_ends WHERE tenant = ?1", &[&self.tenant])?.unwrap_or(0))
    }

    pub(super) fn event_row(&self, key: i64, seq: u64) -> Attempt<Option<Row>> {
        self.row("SELECT seq, seq, json FROM events WHERE session = ?1 AND seq = ?2", &[&key, &seq])
    }

    fn scan<T>(
        &self,
        session: &SessionId,
        key: i64,
        query: &LogQuery,
        mut read: impl FnMut(Stored) -> Attempt<T>,
    ) -> Attempt<Paged<T>> {
        let (from, beyond, order) = match query.backward {
            true => (query.page.below(), "<", "DESC"),
            false => (query.page.above(), ">", "ASC"),
        };
        let (mut params, mut filter): (Vec<&dyn ToParam>, _) = (vec![&key, &from], String::new());
        if let Some(kinds) = &query.kinds {
            // The list is padded, so that there are only a few statements to prepare.
            let length = kinds.len().next_power_of_two();
            params.extend((0..length).map(|index| kinds.get(index).map_or(&"" as &dyn ToParam, |kind| kind)));
            let places: Vec<_> = (3..3 + length).map(|place| format!("?{place}")).collect();
            filter = format!("AND kind IN ({})", places.join(", "));
        }
        let statement = format!(
            "SELECT seq AS position, seq, json AS body FROM events WHERE session = ?1 AND seq {beyond} ?2 {filter}
             ORDER BY seq {order}"
        );
        self.paged(&statement, &params, query.page, |row| Ok((read(Stored { session, row })?, 0)))
    }

    fn run_end(&self, session: &SessionId, key: i64, ended: &RunEnded) -> Attempt<RunEnd> {
        let mut end = RunEnd {
            outcome: ended.outcome,
            error: ended.error.clone(),
            refusal: ended.refusal.clone(),
            final_text: None,
            response: None,
        };
        if let Some(row) = ended.final_text_seq.map(|seq| self.event_row(key, seq)).transpose()?.flatten() {
            let stored = Stored { session, row: &row };
            if let Payload::AssistantMessage(reply) = stored.decode()?.payload {
                (end.final_text, end.response) = (Some(reply.content), Some(stored.verbatim()?));
            }
        }
        Ok(end)
    }
}

/// The events that an index points to. Subqueries, unlike joins, leave a planner no choice but to walk the index.
fn entries_of(index: &str, scope: &str, more_columns: &str, filter: &str) -> String {
    format!(
        "SELECT position, seq, session, (SELECT id FROM sessions WHERE key = i.session), {more_columns}
            (SELECT json FROM events WHERE session = i.session AND seq = i.seq) AS body
         FROM {index} i WHERE {scope} = ?1 AND position > ?2
            AND (SELECT count(*) FROM events WHERE session = i.session AND seq = i.seq) > 0 {filter} ORDER BY position"
    )
}

/// As a list in SQL.
fn opening_events(kind: RequestKind) -> &'static str {
    match kind {
        RequestKind::Permission => "'permission.requested', 'exit_plan_mode.requested'",
        RequestKind::Tool => "'external_tool.requested'",
        RequestKind::Question => "'user_input.requested'",
        RequestKind::Form => "'elicitation.requested'",
    }
}

impl Stored<'_> {
    fn seq(&self) -> Attempt<u64> {
        self.row.get(1)
    }

    fn json(&self) -> Attempt<&str> {
        self.row.0.last().and_then(|json| json.as_text()).ok_or_else(|| self.damaged("it is not UTF-8 text"))
    }

    fn decode(&self) -> Attempt<Event> {
        Event::decode(self.json()?).map_err(|cause| self.damaged(cause))
    }

    fn verbatim(&self) -> Attempt<EventJson> {
        serde_json::from_str::<Box<RawValue>>(self.json()?).map(EventJson::from).map_err(|cause| self.damaged(cause))
    }

    fn damaged(&self, cause: impl std::fmt::Display) -> Failure {
        let seq = self.seq().unwrap_or_default();
        Failure::Damaged(format!("event {seq} of session {} is unreadable ({cause})", self.session))
    }
}
