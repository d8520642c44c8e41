//! Finding sessions the way a person does: by title, by what they are doing, and by when they last did anything.

use std::collections::BTreeSet;

use tenuto_protocol::{SessionId, StallCause, ThreadFilter, ThreadOrder};

use super::Tables;
use super::listing::COLUMNS;
use crate::failure::Attempt;
use crate::sql::{Row, ToParam};
use crate::{ThreadPosition, ThreadQuery, ThreadRecord, ThreadRecords};

/// The second parameter says whether a server is running.
const STALL: &str = "(SELECT cause FROM stalls WHERE session = s.key AND goes_on * ?2 = 0)";
/// A quote inside a JSON string is escaped, so no text of a user's can match these patterns. The events that
/// should match them are never packed: see `facts::is_searched`.
const HAS_FAILED: &str = r#"CASE WHEN s.has_work = 1 THEN 0 ELSE coalesce((
    SELECT CASE WHEN json LIKE '%"outcome":"failed"%' THEN 1 ELSE 0 END FROM events
    WHERE session = s.key AND kind IN ('tenuto.run_ended', 'tenuto.truncated') AND json NOT LIKE '%"outcome":"discarded"%'
    ORDER BY seq DESC LIMIT 1), 0) END"#;
const STATE: &str = "CASE WHEN s.owner IS NOT NULL AND s.state <> 'parked' THEN s.state
    WHEN s.has_work = 1 OR (SELECT count(*) FROM requests WHERE session = s.key) > 0 THEN 'waiting' ELSE 'idle' END";

impl Tables<'_> {
    pub fn thread(&self, id: &SessionId) -> Attempt<Option<ThreadRecord>> {
        let find = format!(
            "SELECT {COLUMNS}, {STALL}, CAST({HAS_FAILED} AS BIGINT) FROM sessions s WHERE tenant = ?1 AND id = ?3"
        );
        self.row(&find, &[&self.tenant, &self.sql.has_server()?, id])?.map(|row| self.thread_in(&row)).transpose()
    }

    /// No index holds the order of activity, since every commit would have to update it. So that order, like a
    /// search, reads one short row of each session.
    pub fn threads(&self, query: &ThreadQuery) -> Attempt<ThreadRecords> {
        let has_server = self.sql.has_server()?;
        let rows_wanted = query.limit + 1;
        let mut params: Vec<&dyn ToParam> = vec![&self.tenant, &has_server, &rows_wanted];
        let rank = match query.order {
            ThreadOrder::Created => "key",
            ThreadOrder::Activity => "touched",
        };
        let mut conditions = String::from("s.tenant = ?1");
        if let Some(below) = &query.below {
            params.extend([&below.rank as &dyn ToParam, &below.key]);
            conditions += &format!(" AND s.{rank} <= ?4 AND (s.{rank} < ?4 OR s.key < ?5)");
        }
        if let Some(ids) = &query.ids {
            // The list is padded, so that there are only a few statements to prepare.
            let mut places = Vec::new();
            for index in 0..ids.len().next_power_of_two() {
                params.push(ids.get(index).map_or(&"" as &dyn ToParam, |id| id));
                places.push(format!("?{}", params.len()));
            }
            conditions += &format!(" AND s.id IN ({})", places.join(", "));
        }
        let search = query.search.as_deref().map(Search::new);
        if let Some(search) = &search {
            conditions += &format!(" AND {}", search.condition(&mut params));
        }
        if let Some(state) = query.state {
            conditions += &format!(" AND {}", being(state));
        }
        // With ids, `+ 0` keeps a planner from walking the index of age in place of looking each one up.
        let blind = if query.ids.is_some() { "+ 0" } else { "" };
        let order = format!("ORDER BY s.{rank} {blind} DESC, s.key {blind} DESC");
        let statement = format!(
            "SELECT {COLUMNS}, {STALL}, CAST({HAS_FAILED} AS BIGINT), s.{rank} FROM sessions s
             WHERE s.key IN (SELECT s.key FROM sessions s WHERE {conditions} {order} LIMIT ?3) {order}"
        );
        let mut rows = self.sql.query(&statement, &params)?;
        let has_more = rows.len() > query.limit;
        rows.truncate(query.limit);
        let next = match rows.last() {
            Some(last) if has_more => Some(ThreadPosition { rank: last.get(15)?, key: last.get(0)? }),
            _ => None,
        };
        Ok(ThreadRecords { items: rows.iter().map(|row| self.thread_in(row)).collect::<Attempt<_>>()?, next })
    }

    fn thread_in(&self, row: &Row) -> Attempt<ThreadRecord> {
        let stall: Option<StallCause> = row.json(13)?;
        Ok(ThreadRecord {
            metadata: self.record(row)?.metadata,
            stalled: stall.map(|cause| cause.needs),
            has_failed: row.get(14)?,
        })
    }
}

fn being(state: ThreadFilter) -> String {
    match state {
        ThreadFilter::Running => format!("{STATE} = 'running'"),
        ThreadFilter::Waiting => format!("{STATE} = 'waiting'"),
        ThreadFilter::Idle => format!("{STATE} = 'idle'"),
        ThreadFilter::Failed => format!("{STATE} = 'idle' AND {HAS_FAILED} = 1"),
        ThreadFilter::Stalled => format!("{STALL} IS NOT NULL"),
    }
}

/// Text to find in a session's title, in any letter case, or else its whole id.
pub(super) struct Search {
    text: String,
    pattern: String,
    /// Both databases lower only ASCII. These are the pattern's other letters, each as a capital and as itself.
    other_letters: BTreeSet<(String, String)>,
}

impl Search {
    pub fn new(text: &str) -> Self {
        let text = text.trim();
        let lower = text.to_lowercase();
        let escaped = lower.replace('!', "!!").replace('%', "!%").replace('_', "!_");
        let mut other_letters = BTreeSet::new();
        for letter in lower.chars().filter(|letter| !letter.is_ascii()) {
            let capital = letter.to_uppercase().to_string();
            if capital != letter.to_string() {
                other_letters.insert((capital, letter.to_string()));
            }
        }
        Self { text: text.into(), pattern: format!("%{escaped}%"), other_letters }
    }

    /// Gives the condition under which the session `s` is found, and adds its parameters.
    pub fn condition<'a>(&'a self, params: &mut Vec<&'a dyn ToParam>) -> String {
        let mut title = String::from("lower(coalesce(s.name, s.summary))");
        for (capital, letter) in &self.other_letters {
            params.extend([capital as &dyn ToParam, letter]);
            title = format!("replace({title}, ?{}, ?{})", params.len() - 1, params.len());
        }
        params.extend([&self.pattern as &dyn ToParam, &self.text]);
        let (pattern, text) = (params.len() - 1, params.len());
        // The text as it was typed always matches, even where a letter's cases do not pair off, as with a Turkish İ.
        format!(
            "({title} LIKE ?{pattern} ESCAPE '!' OR s.id = ?{text}
                OR replace(coalesce(s.name, s.summary), ?{text}, '') <> coalesce(s.name, s.summary))"
        )
    }
}
