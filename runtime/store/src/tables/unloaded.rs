//! The sessions that no runtime has loaded, and that one should.

use tenuto_protocol::{SessionId, Timestamp};

use super::Tables;
use crate::failure::Attempt;

const AT_ONCE: usize = 64;

impl Tables<'_> {
    pub fn deadlines(&self) -> Attempt<Vec<(SessionId, Timestamp)>> {
        let rows = self.sql.query(
            "SELECT id, deadline FROM sessions WHERE tenant = ?1 AND deadline IS NOT NULL AND owner IS NULL
             ORDER BY deadline LIMIT ?2",
            &[&self.tenant, &AT_ONCE],
        )?;
        rows.iter().map(|row| Ok((row.get(0)?, row.get(1)?))).collect()
    }

    pub fn unfinished(&self) -> Attempt<Vec<SessionId>> {
        let find =
            "SELECT id FROM sessions WHERE tenant = ?1 AND goes_on = 1 AND owner IS NULL ORDER BY touched LIMIT ?2";
        self.values(find, &[&self.tenant, &AT_ONCE])
    }
}
