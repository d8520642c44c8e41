//! The sessions that no runtime has loaded, and that one should.

use rusqlite::Row;
use tenuto_protocol::{SessionId, Timestamp};

use super::failure::Attempt;
use super::open::Database;

const AT_ONCE: usize = 64;

impl Database {
    pub fn deadlines(&self) -> Attempt<Vec<(SessionId, Timestamp)>> {
        let mut query = self.sql.prepare_cached(
            "SELECT id, deadline FROM sessions WHERE deadline IS NOT NULL AND owner IS NULL ORDER BY deadline LIMIT ?",
        )?;
        let read = |row: &Row| Ok((row.get::<_, String>(0)?.into(), Timestamp::from_millis(row.get(1)?)));
        query.query_and_then([AT_ONCE], read)?.collect()
    }

    pub fn unfinished(&self) -> Attempt<Vec<SessionId>> {
        let mut query = self.sql.prepare_cached("SELECT id FROM sessions WHERE goes_on AND owner IS NULL LIMIT ?")?;
        query.query_and_then([AT_ONCE], |row| Ok(row.get::<_, String>(0)?.into()))?.collect()
    }
}
