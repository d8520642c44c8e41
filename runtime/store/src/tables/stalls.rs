//! The runs that need no person and cannot go on.

use tenuto_protocol::{Labels, SessionId, Stall, StallCause, StallNeed, Timestamp};

use super::{Tables, are_too_many, having_labels};
use crate::failure::Attempt;
use crate::sql::{Params, Row, ToParam};
use crate::{Page, Paged};

/// Its first parameter is the tenant, and its second says whether a server is running.
const LISTED: &str = "SELECT position, since, cause, (SELECT id FROM sessions WHERE key = i.session),
        (SELECT labels FROM sessions WHERE key = i.session) AS body
    FROM stalls i WHERE (tenant = ?1 AND goes_on * ?2 = 0) IS TRUE";

impl Tables<'_> {
    pub fn stalls(&self, labels: &Labels, page: Page) -> Attempt<Paged<Stall>> {
        if are_too_many(labels) {
            return Ok(Paged { items: Vec::new(), next: None });
        }
        let (has_server, above) = (self.sql.has_server()?, page.above());
        let mut params: Vec<&dyn ToParam> = vec![&self.tenant, &has_server, &above];
        let filter = having_labels(labels, "i.session", &mut params);
        let statement = format!("{LISTED} AND tenant = ?1 AND position > ?3 {filter} ORDER BY position");
        self.paged(&statement, &params, page, |row| Ok((read(row)?, 0)))
    }

    pub fn stall_of(&self, id: &SessionId) -> Attempt<Option<Stall>> {
        let find = format!("{LISTED} AND session = (SELECT key FROM sessions WHERE tenant = ?1 AND id = ?3)");
        self.row(&find, &[&self.tenant, &self.sql.has_server()?, id])?.as_ref().map(read).transpose()
    }

    /// Counts those of every tenant. A cause is stored with its `needs` first.
    pub fn count_stalls(&self, need: &str) -> Attempt<u64> {
        let count = "SELECT count(*) FROM stalls WHERE goes_on * ?1 = 0 AND cause LIKE ?2";
        let start = format!(r#"{{"needs":"{need}"%"#);
        Ok(self.value(count, &[&self.sql.has_server()?, &start])?.unwrap_or(0))
    }

    pub(super) fn clear_stall(&self, key: i64) -> Attempt<()> {
        self.sql.execute("DELETE FROM stalls WHERE session = ?1", &[&key])
    }

    /// A stall that has not changed keeps its age, and is not fed again.
    pub(super) fn set_stall(&self, key: i64, seq: u64, cause: &str, goes_on: bool) -> Attempt<()> {
        let same = "SELECT since FROM stalls WHERE session = ?1 AND (cause = ?2 AND goes_on = ?3) IS TRUE";
        if self.row(same, &[&key, &cause, &goes_on])?.is_some() {
            return Ok(());
        }
        let since = Timestamp::now();
        self.clear_stall(key)?;
        self.sql.execute(
            "INSERT INTO stalls (tenant, session, since, goes_on, cause) VALUES (?1, ?2, ?3, ?4, ?5)",
            &[&self.tenant, &key, &since, &goes_on, &cause],
        )?;
        if goes_on && self.sql.has_server()? {
            return Ok(());
        }
        self.add_to_feed(key, Some(seq), Some((since, cause)))
    }

    /// Comes before the sessions `s` that meet the condition lose their owner without a commit. They may be of any tenant.
    /// Returns how many of them need more than a resume.
    pub fn stall_where(&self, condition: &str, params: Params) -> Attempt<usize> {
        let find = format!(
            "SELECT tenant, key, last_seq, goes_on, stall_if_cut_off FROM sessions s
             WHERE {condition} AND stall_if_cut_off IS NOT NULL ORDER BY tenant, key + 0"
        );
        let mut needy = 0;
        for row in self.sql.query(&find, params)? {
            let tables = Tables { sql: self.sql, tenant: row.text(0)? };
            tables.set_stall(row.get(1)?, row.get(2)?, row.text(4)?, row.get(3)?)?;
            needy += usize::from(row.json::<StallCause>(4)?.needs != StallNeed::Resume);
        }
        Ok(needy)
    }
}

fn read(row: &Row) -> Attempt<Stall> {
    Ok(Stall { since: row.get(1)?, cause: row.json(2)?, session_id: row.get(3)?, labels: row.json(4)? })
}
