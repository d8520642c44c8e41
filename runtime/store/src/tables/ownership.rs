//! Who may write a session, and the commands that others leave for that writer.

use tenuto_protocol::{SessionId, Timestamp};

use super::Tables;
use crate::failure::Attempt;
use crate::sql::Row;
use crate::{Claim, News, Relay, RelayId, SessionKey, StoreError, Tracking};

pub(super) struct Ownership {
    pub key: i64,
    pub owner: Option<String>,
    pub last_seq: u64,
    started: Timestamp,
}

impl Tables<'_> {
    pub fn claim(&self, id: &SessionId) -> Attempt<Claim> {
        let session = self.existing(id)?;
        let grant = |goes_on| Claim::Granted { key: SessionKey(session.key), started: session.started, goes_on };
        Ok(self.take_over(&session)?.map_or(Claim::InUse, grant))
    }

    pub fn release(&self, id: &SessionId, may_wake: bool) -> Attempt<()> {
        self.tell(News::Unloaded);
        self.tell(News::Session(id.clone()));
        self.sql.execute(
            "UPDATE sessions SET owner = NULL, state = 'parked', deadline = CASE WHEN ?1 = 1 THEN deadline END,
                goes_on = goes_on * ?1 WHERE tenant = ?2 AND id = ?3 AND (owner = ?4) IS TRUE",
            &[&may_wake, &self.tenant, id, &self.sql.me()],
        )
    }

    /// Of every tenant, as a runtime dies for all of them.
    pub fn dead_owners(&self) -> Attempt<Vec<String>> {
        let mut owners: Vec<String> =
            self.values("SELECT DISTINCT owner FROM sessions WHERE owner IS NOT NULL", &[])?;
        owners.retain(|owner| !self.sql.has_claims(owner));
        Ok(owners)
    }

    /// Those of every tenant.
    pub fn park_sessions_of(&self, dead_owner: &str) -> Attempt<()> {
        self.sql.execute("UPDATE relays SET command = '' WHERE recipient = ?1", &[&dead_owner])?;
        self.sql.execute("UPDATE sessions SET owner = NULL, state = 'parked' WHERE owner = ?1", &[&dead_owner])
    }

    pub fn relay(&self, id: &SessionId, command: &str) -> Attempt<Option<RelayId>> {
        let Some(session) = self.ownership(id)?.filter(|session| self.is_owned_elsewhere(session)) else {
            return Ok(None);
        };
        self.tell(News::Relay);
        let relay = self.value(
            "INSERT INTO relays (tenant, session, recipient, command) VALUES (?1, ?2, ?3, ?4) RETURNING id",
            &[&self.tenant, &session.key, &session.owner, &command],
        );
        Ok(relay?.map(RelayId))
    }

    pub fn track(&self, relay: RelayId) -> Attempt<Tracking> {
        let Some(row) = self.row("SELECT recipient, verdict FROM relays WHERE id = ?1", &[&relay.0])? else {
            return Ok(Tracking::Lost);
        };
        Ok(match row.get(1)? {
            Some(verdict) => Tracking::Answered(verdict),
            None if self.sql.is_alive(row.text(0)?)? => Tracking::Waiting,
            None => Tracking::Lost,
        })
    }

    pub fn withdraw(&self, relay: RelayId) -> Attempt<bool> {
        Ok(self.value("DELETE FROM relays WHERE id = ?1 RETURNING taken", &[&relay.0])?.unwrap_or(false))
    }

    pub fn has_relays(&self) -> Attempt<bool> {
        let any = "SELECT id FROM relays WHERE recipient = ?1 AND tenant = ?2 AND taken = 0 LIMIT 1";
        Ok(self.row(any, &[&self.sql.me(), &self.tenant])?.is_some())
    }

    pub fn take_relays(&self) -> Attempt<Vec<Relay>> {
        let taken = self.sql.query(
            "UPDATE relays SET taken = 1 WHERE id IN
                (SELECT id FROM relays WHERE recipient = ?1 AND tenant = ?2 AND taken = 0 /*+ FOR UPDATE SKIP LOCKED +*/)
             RETURNING id, (SELECT s.id FROM sessions s WHERE s.key = relays.session), command",
            &[&self.sql.me(), &self.tenant],
        )?;
        // One that crossed with its session's deletion has none, and its sender finds that out when it tries again.
        let read = |row: &Row| {
            let session = row.get::<Option<SessionId>>(1)?.unwrap_or_else(|| "".into());
            Ok(Relay { id: RelayId(row.get(0)?), session, command: row.get(2)? })
        };
        let mut relays = taken.iter().map(read).collect::<Attempt<Vec<_>>>()?;
        relays.sort_by_key(|relay| relay.id.0);
        Ok(relays)
    }

    /// The command may hold a prompt, and a sender that has died would never remove it.
    pub fn reply(&self, relay: RelayId, verdict: &str) -> Attempt<()> {
        self.sql.execute("UPDATE relays SET verdict = ?1, command = '' WHERE id = ?2", &[&verdict, &relay.0])
    }

    pub(super) fn ownership(&self, id: &SessionId) -> Attempt<Option<Ownership>> {
        let find = "SELECT key, owner, last_seq, started FROM sessions WHERE tenant = ?1 AND id = ?2";
        let Some(row) = self.row(find, &[&self.tenant, id])? else { return Ok(None) };
        Ok(Some(Ownership { key: row.get(0)?, owner: row.get(1)?, last_seq: row.get(2)?, started: row.get(3)? }))
    }

    pub(super) fn existing(&self, id: &SessionId) -> Attempt<Ownership> {
        Ok(self.ownership(id)?.ok_or_else(|| StoreError::NotFound(id.clone()))?)
    }

    /// Returns the session's `goes_on`, or `None` if another runtime has it or is just taking it.
    pub(super) fn take_over(&self, session: &Ownership) -> Attempt<Option<bool>> {
        if self.is_owned_elsewhere(session) {
            return Ok(None);
        }
        self.value(
            "UPDATE sessions SET owner = ?1 WHERE key =
                (SELECT key FROM sessions WHERE key = ?2 AND coalesce(owner, '') = coalesce(?3, '') /*+ FOR UPDATE SKIP LOCKED +*/)
             RETURNING goes_on",
            &[&self.sql.me(), &session.key, &session.owner],
        )
    }

    fn is_owned_elsewhere(&self, session: &Ownership) -> bool {
        session.owner.as_ref().is_some_and(|owner| *owner != self.sql.me() && self.sql.has_claims(owner))
    }
}
