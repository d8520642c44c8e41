//! The sessions that no runtime has loaded, and that one should.

use tenuto_protocol::{SessionId, Timestamp, limits};

use super::Tables;
use crate::failure::Attempt;

const AT_ONCE: usize = 64;
/// A session with this many crashes may be ended by the next.
const SUSPECT_AT: u64 = limits::CRASHES - 1;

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
        let find = "SELECT id FROM sessions WHERE tenant = ?1 AND goes_on = 1 AND owner IS NULL AND crashes < ?2
            ORDER BY touched LIMIT ?3";
        self.values(find, &[&self.tenant, &SUSPECT_AT, &AT_ONCE])
    }

    /// The order is by chance, so that two which have crashed together do not do so for ever.
    pub fn suspect(&self) -> Attempt<Vec<SessionId>> {
        let find = "SELECT id FROM sessions WHERE tenant = ?1 AND goes_on = 1 AND owner IS NULL AND crashes >= ?2
            ORDER BY crashes DESC, random() LIMIT 1";
        self.values(find, &[&self.tenant, &SUSPECT_AT])
    }
}
