//! Who may write a session, and the commands that others leave for that writer.

use rusqlite::OptionalExtension;
use tenuto_protocol::{Error, SessionId, Timestamp};

use super::failure::Attempt;
use super::open::Database;
use crate::{Claim, Relay, RelayId, Tracking};

pub(super) struct Ownership {
    pub key: i64,
    pub owner: Option<String>,
    pub last_seq: u64,
    started: Timestamp,
}

impl Database {
    pub fn ownership(&self, id: &SessionId) -> Attempt<Option<Ownership>> {
        let mut query = self.sql.prepare_cached("SELECT key, owner, last_seq, started FROM sessions WHERE id = ?")?;
        let read = |row: &rusqlite::Row| {
            let started = Timestamp::from_millis(row.get(3)?);
            Ok(Ownership { key: row.get(0)?, owner: row.get(1)?, last_seq: row.get(2)?, started })
        };
        Ok(query.query_row([id.as_str()], read).optional()?)
    }

    pub fn is_owned_elsewhere(&self, session: &Ownership) -> bool {
        self.opened.presence.is_another_live_runtime(session.owner.as_deref())
    }

    pub fn claim(&self, id: &SessionId) -> Attempt<Claim> {
        let session = self.ownership(id)?.ok_or_else(|| Error::no_such_session(id))?;
        if self.is_owned_elsewhere(&session) {
            return Ok(Claim::InUse);
        }
        let mut claim = self.sql.prepare_cached("UPDATE sessions SET owner = ? WHERE key = ? RETURNING goes_on")?;
        let goes_on = claim.query_row((&self.opened.presence.id, session.key), |row| row.get(0))?;
        Ok(Claim::Granted { started: session.started, goes_on })
    }

    pub fn release(&self, id: &SessionId, may_wake: bool) -> Attempt<()> {
        let release = "UPDATE sessions SET owner = NULL, state = 'parked', deadline = iif(?1, deadline, NULL),
            goes_on = goes_on AND ?1 WHERE id = ?2 AND owner = ?3";
        self.sql.execute(release, (may_wake, id.as_str(), &self.opened.presence.id))?;
        Ok(())
    }

    pub fn dead_owners(&self) -> Attempt<Vec<String>> {
        let mut query = self.sql.prepare_cached("SELECT DISTINCT owner FROM sessions WHERE owner IS NOT NULL")?;
        let mut owners: Vec<String> = query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?;
        owners.retain(|owner| !self.opened.presence.is_alive(owner));
        Ok(owners)
    }

    /// Writes down what is already true, so that the indexes can find those sessions.
    pub fn park_sessions_of(&self, dead_owners: &[String]) -> Attempt<()> {
        for owner in dead_owners {
            self.sql.execute("UPDATE sessions SET owner = NULL, state = 'parked' WHERE owner = ?", [owner])?;
        }
        Ok(())
    }

    pub fn relay(&self, id: &SessionId, command: &str) -> Attempt<Option<RelayId>> {
        let Some(session) = self.ownership(id)?.filter(|session| self.is_owned_elsewhere(session)) else {
            return Ok(None);
        };
        let mut insert =
            self.sql.prepare_cached("INSERT INTO relays (session, recipient, command) VALUES (?, ?, ?)")?;
        Ok(Some(RelayId(insert.insert((id.as_str(), session.owner, command))?)))
    }

    pub fn track(&self, relay: RelayId) -> Attempt<Tracking> {
        let mut query = self.sql.prepare_cached("SELECT recipient, verdict FROM relays WHERE id = ?")?;
        let found: Option<(String, Option<String>)> = query.query_row([relay.0], |row| row.try_into()).optional()?;
        Ok(match found {
            Some((_, Some(verdict))) => Tracking::Answered(verdict),
            Some((recipient, None)) if self.opened.presence.is_alive(&recipient) => Tracking::Waiting,
            _ => Tracking::Lost,
        })
    }

    pub fn withdraw(&self, relay: RelayId) -> Attempt<bool> {
        let mut delete = self.sql.prepare_cached("DELETE FROM relays WHERE id = ? RETURNING taken")?;
        Ok(delete.query_row([relay.0], |row| row.get(0)).optional()?.unwrap_or(false))
    }

    pub fn has_relays(&self) -> Attempt<bool> {
        let mut query = self.sql.prepare_cached("SELECT 1 FROM relays WHERE recipient = ? AND NOT taken")?;
        Ok(query.exists([&self.opened.presence.id])?)
    }

    pub fn take_relays(&self) -> Attempt<Vec<Relay>> {
        let mut take = (self.sql).prepare_cached(
            "UPDATE relays SET taken = 1 WHERE recipient = ? AND NOT taken RETURNING id, session, command",
        )?;
        let read = |row: &rusqlite::Row| {
            Ok(Relay { id: RelayId(row.get(0)?), session: row.get::<_, String>(1)?.into(), command: row.get(2)? })
        };
        let mut relay: Vec<Relay> = take.query_map([&self.opened.presence.id], read)?.collect::<Result<_, _>>()?;
        relay.sort_by_key(|relay| relay.id.0);
        Ok(relay)
    }

    pub fn reply(&self, relay: RelayId, verdict: &str) -> Attempt<()> {
        self.sql.prepare_cached("UPDATE relays SET verdict = ? WHERE id = ?")?.execute((verdict, relay.0))?;
        Ok(())
    }
}
