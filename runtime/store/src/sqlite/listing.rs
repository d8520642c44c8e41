//! Questions about sessions.

use rusqlite::{OptionalExtension, Row, named_params};
use tenuto_protocol::{Labels, SessionContext, SessionId, SessionMetadata, SessionState, Timestamp, ToolCallId, json};

use super::failure::{Attempt, Failure};
use super::open::Database;
use super::paging::{collect_page, last_position};
use crate::{Page, Paged, SessionRecord};

const COLUMNS: &str =
    "s.key, s.id, s.owner, s.state, s.last_seq, s.started, s.modified, coalesce(s.name, s.summary), s.cwd,
    s.labels, s.detached, (SELECT count(*) FROM requests WHERE session = s.key), s.has_work";

pub(super) fn state_name(state: SessionState) -> &'static str {
    match state {
        SessionState::Idle => "idle",
        SessionState::Running => "running",
        SessionState::Waiting => "waiting",
        SessionState::Parked => "parked",
    }
}

impl Database {
    pub fn session(&self, id: &SessionId) -> Attempt<Option<SessionRecord>> {
        let mut query = self.sql.prepare_cached(&format!("SELECT {COLUMNS} FROM sessions s WHERE id = ?"))?;
        query.query_row([id.as_str()], |row| Ok(self.record(row))).optional()?.transpose()
    }

    pub fn recent_sessions(&self, cwd: Option<&str>, limit: Option<usize>) -> Attempt<Vec<SessionMetadata>> {
        let mut query = self.sql.prepare_cached(&format!(
            "SELECT {COLUMNS} FROM sessions s WHERE ?1 IS NULL OR cwd = ?1 ORDER BY touched DESC LIMIT coalesce(?2, -1)"
        ))?;
        query.query_and_then((cwd, limit), |row| Ok(self.record(row)?.metadata))?.collect()
    }

    /// Walks one index backwards from the cursor, so a page costs the same however many sessions there are.
    pub fn page_sessions(
        &self,
        labels: &Labels,
        state: Option<SessionState>,
        page: Page,
    ) -> Attempt<Paged<SessionMetadata>> {
        let (source, order) = match (labels.is_empty(), state) {
            (false, _) => (
                "labels l CROSS JOIN sessions s ON s.key = l.session WHERE l.name = :name AND l.value = :value",
                "l.session",
            ),
            (true, Some(_)) => ("sessions s WHERE s.state = :state AND :name IS :value", "s.key"),
            (true, None) => ("sessions s WHERE :name IS :value", "s.key"),
        };
        let mut query = self.sql.prepare_cached(&format!(
            "SELECT {COLUMNS} FROM {source} AND {order} < :from AND (:state IS NULL OR s.state = :state)
             AND NOT EXISTS (SELECT 1 FROM json_each(:labels) wanted WHERE NOT EXISTS
                (SELECT 1 FROM labels WHERE name = wanted.key AND value = wanted.value AND session = s.key))
             ORDER BY {order} DESC"
        ))?;
        let (name, value) = labels.first_key_value().unzip();
        let labels = json::encode(labels);
        let rows = query.query(named_params! {
            ":name": name, ":value": value, ":labels": labels.get(),
            ":state": state.map(state_name), ":from": last_position(page),
        })?;
        collect_page(rows, page, |row| Ok((self.record(row)?.metadata, 0)))
    }

    pub fn changed_since(&self, position: u64) -> Attempt<Vec<SessionId>> {
        let changed =
            "SELECT id FROM sessions WHERE key IN (SELECT session FROM events NOT INDEXED WHERE position > ?)";
        self.sql
            .prepare_cached(changed)?
            .query_and_then([position], |row| Ok(row.get::<_, String>(0)?.into()))?
            .collect()
    }

    pub fn sessions_with_call(&self, id: &ToolCallId) -> Attempt<Vec<SessionId>> {
        let mut query = self.sql.prepare_cached(
            "SELECT DISTINCT s.id FROM calls c JOIN sessions s ON s.key = c.session
             WHERE c.id = ?1 OR c.tool_call_id = ?1 LIMIT 2",
        )?;
        query.query_and_then([id.as_str()], |row| Ok(row.get::<_, String>(0)?.into()))?.collect()
    }

    fn record(&self, row: &Row) -> Attempt<SessionRecord> {
        let session_id = SessionId::from(row.get::<_, String>(1)?);
        let damaged = |cause| Failure::Damaged(format!("the row of session {session_id} is unreadable ({cause})"));
        let presence = &self.opened.presence;
        let owner = row.get::<_, Option<String>>(2)?.filter(|owner| presence.is_alive(owner));
        let state = match owner {
            Some(_) => serde_json::from_value(row.get::<_, String>(3)?.into()).map_err(damaged)?,
            None => SessionState::Parked,
        };
        let labels = serde_json::from_str(&row.get::<_, String>(9)?).map_err(damaged)?;
        let metadata = SessionMetadata {
            session_id,
            start_time: Timestamp::from_millis(row.get(5)?),
            modified_time: Timestamp::from_millis(row.get(6)?),
            is_remote: false,
            summary: row.get(7)?,
            context: row.get::<_, Option<String>>(8)?.map(|cwd| SessionContext { cwd }),
            state,
            has_work: row.get(12)?,
            open_requests: row.get(11)?,
            labels,
        };
        Ok(SessionRecord {
            metadata,
            is_detached: row.get(10)?,
            seq: row.get(4)?,
            is_loaded_elsewhere: owner.is_some_and(|it| it != presence.id),
        })
    }
}
