//! Erasing sessions, on request and by age.

use tenuto_protocol::{SessionId, Timestamp};

use super::Tables;
use crate::failure::Attempt;
use crate::{News, StoreError};

const EXPIRED_AT_ONCE: usize = 32;

impl Tables<'_> {
    pub fn delete(&self, id: &SessionId) -> Attempt<bool> {
        let Some(session) = self.ownership(id)? else { return Ok(false) };
        self.take_over(&session)?.ok_or_else(|| StoreError::InUse(id.clone()))?;
        self.erase(session.key, id).map(|()| true)
    }

    /// A session that has work, a deadline, an open request or a seat is not finished, however old it is.
    pub fn expire(&self, cutoff: Timestamp) -> Attempt<Vec<SessionId>> {
        let expired = self.sql.query(
            "SELECT key, id FROM sessions s WHERE tenant = ?1 AND owner IS NULL AND modified < ?2 AND has_work = 0
                AND deadline IS NULL
                AND NOT EXISTS (SELECT 1 FROM requests WHERE session = s.key)
                AND NOT EXISTS (SELECT 1 FROM seats WHERE session = s.key AND is_held = 1)
             ORDER BY key LIMIT ?3 /*+ FOR UPDATE SKIP LOCKED +*/",
            &[&self.tenant, &cutoff, &EXPIRED_AT_ONCE],
        )?;
        let ids = expired.iter().map(|row| row.get(1).and_then(|id| self.erase(row.get(0)?, &id).map(|()| id)));
        let ids = ids.collect::<Attempt<_>>()?;
        self.sql.lock_seats(self.tenant)?;
        self.sql.execute(
            "DELETE FROM mail WHERE tenant = ?1 AND state = 'failed' AND sent < ?2",
            &[&self.tenant, &cutoff],
        )?;
        Ok(ids)
    }

    fn erase(&self, key: i64, id: &SessionId) -> Attempt<()> {
        self.unseat(key)?;
        self.erase_mail_of(key)?;
        for table in [
            "events",
            "feed",
            "labels",
            "requests",
            "calls",
            "checkpoints",
            "seats",
            "relays",
            "stalls",
            "bills",
            "unbilled",
        ] {
            self.sql.execute(&format!("DELETE FROM {table} WHERE session = ?1"), &[&key])?;
        }
        self.tell(News::Session(id.clone()));
        self.sql.execute("DELETE FROM sessions WHERE key = ?1", &[&key])
    }
}
