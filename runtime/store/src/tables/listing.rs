//! Questions about sessions.

use std::fmt::Write;

use tenuto_protocol::{Labels, SessionContext, SessionId, SessionMetadata, SessionState, ToolCallId};

use super::{Tables, are_too_many, having_labels};
use crate::failure::Attempt;
use crate::sql::{Row, ToParam};
use crate::{Page, Paged, SessionRecord, facts};

pub(super) const COLUMNS: &str =
    "s.key, s.id, s.owner, s.state, s.last_seq, s.started, s.modified, coalesce(s.name, s.summary), s.cwd,
    s.detached, (SELECT count(*) FROM requests WHERE session = s.key), s.has_work, s.labels AS body";

pub(super) fn state_name(state: SessionState) -> &'static str {
    match state {
        SessionState::Idle => "idle",
        SessionState::Running => "running",
        SessionState::Waiting => "waiting",
        SessionState::Parked => "parked",
    }
}

impl Tables<'_> {
    pub fn session(&self, id: &SessionId) -> Attempt<Option<SessionRecord>> {
        let find = format!("SELECT {COLUMNS} FROM sessions s WHERE tenant = ?1 AND id = ?2");
        self.row(&find, &[&self.tenant, id])?.map(|row| self.record(&row)).transpose()
    }

    pub fn recent_sessions(&self, cwd: &Option<String>, limit: Option<usize>) -> Attempt<Vec<SessionMetadata>> {
        let rows = self.sql.query(
            &format!(
                "SELECT {COLUMNS} FROM sessions s WHERE tenant = ?1 AND (?2 IS NULL OR cwd = ?2) ORDER BY touched DESC LIMIT ?3"
            ),
            &[&self.tenant, cwd, &limit.unwrap_or(usize::MAX)],
        )?;
        rows.into_iter().map(|row| Ok(self.record(&row)?.metadata)).collect()
    }

    /// Walks one index backwards from the cursor, so a page costs the same however many sessions there are.
    pub fn page_sessions(
        &self,
        labels: &Labels,
        state: Option<SessionState>,
        page: Page,
    ) -> Attempt<Paged<SessionMetadata>> {
        if are_too_many(labels) {
            return Ok(Paged { items: Vec::new(), next: None });
        }
        let (below, state) = (page.below(), state.map(state_name));
        let mut params: Vec<&dyn ToParam> = vec![&self.tenant, &below];
        let (source, order) = match labels.is_empty() {
            true => ("sessions s WHERE s.tenant = ?1", "s.key"),
            false => (
                "labels l CROSS JOIN sessions s WHERE s.key = l.session AND l.tenant = ?1 AND l.name = ?3 AND l.value = ?4",
                "l.session",
            ),
        };
        let mut query = format!("SELECT {COLUMNS} FROM {source} AND {order} < ?2");
        if let Some((name, value)) = labels.first_key_value() {
            params.extend([name as &dyn ToParam, value]);
        }
        query += &having_labels(labels.iter().skip(1), "s.key", &mut params);
        if state.is_some() {
            params.push(&state);
            let _ = write!(query, " AND s.state = ?{}", params.len());
        }
        self.paged(&format!("{query} ORDER BY {order} DESC"), &params, page, |row| Ok((self.record(row)?.metadata, 0)))
    }

    pub fn sessions_with_call(&self, id: &ToolCallId) -> Attempt<Vec<SessionId>> {
        self.values(
            "SELECT (SELECT id FROM sessions WHERE key = session) FROM calls WHERE tenant = ?1 AND name = ?2
             GROUP BY session LIMIT 2",
            &[&self.tenant, &facts::indexable(id.as_str())],
        )
    }

    pub(super) fn record(&self, row: &Row) -> Attempt<SessionRecord> {
        let owner = row.get::<Option<String>>(2)?.filter(|owner| self.sql.has_claims(owner));
        let metadata = SessionMetadata {
            session_id: row.get(1)?,
            start_time: row.get(5)?,
            modified_time: row.get(6)?,
            is_remote: false,
            summary: row.get(7)?,
            context: row.get::<Option<String>>(8)?.map(|cwd| SessionContext { cwd }),
            state: if owner.is_some() { row.word(3)? } else { SessionState::Parked },
            has_work: row.get(11)?,
            open_requests: row.get(10)?,
            labels: row.json(12)?,
        };
        Ok(SessionRecord {
            metadata,
            is_detached: row.get(9)?,
            seq: row.get(4)?,
            is_loaded_elsewhere: owner.is_some_and(|owner| owner != self.sql.me()),
        })
    }
}
