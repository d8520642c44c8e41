//! Who may write a session, and the commands that others leave for that writer.

use tenuto_protocol::{SessionId, Timestamp, limits};

use super::Tables;
use crate::failure::Attempt;
use crate::sql::{Params, Row};
use crate::{Claim, Granted, News, Relay, RelayId, SessionKey, StoreError, Tracking};

pub(super) struct Ownership {
    pub key: i64,
    pub owner: Option<String>,
    pub last_seq: u64,
    started: Timestamp,
}

impl Tables<'_> {
    /// Also returns whether it found the session's owner dead, and so has parked all the sessions of that one.
    pub fn claim(&self, id: &SessionId) -> Attempt<(Claim, bool)> {
        let session = self.existing(id)?;
        let Some(granted) = self.take_over(&session)? else { return Ok((Claim::InUse, false)) };
        Ok((Claim::Granted(granted), session.owner.is_some_and(|owner| owner != self.sql.me())))
    }

    pub fn release(&self, id: &SessionId, may_wake: bool) -> Attempt<()> {
        let own = "s.tenant = ?1 AND s.id = ?2 AND (s.owner = ?3) IS TRUE";
        let params: Params = &[&self.tenant, id, &self.sql.me()];
        if !may_wake {
            self.sql.execute(&format!("UPDATE sessions AS s SET deadline = NULL, goes_on = 0 WHERE {own}"), params)?;
        }
        self.stall_where(own, params)?;
        self.tell(News::Unloaded);
        self.tell(News::Session(id.clone()));
        self.sql.execute(&format!("UPDATE sessions AS s SET owner = NULL, state = 'parked' WHERE {own}"), params)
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
        self.count_crash(dead_owner)?;
        let stalled = self.stall_where("s.owner = ?1", &[&dead_owner])?;
        if stalled > 0 {
            tracing::warn!("a runtime has died, and left {stalled} runs that lack a host or a provider");
        }
        // Nobody waits for their forms any more. Loading a session cancels those, and so takes them out of the inbox.
        self.sql.execute(
            "UPDATE sessions AS s SET deadline = 0 WHERE owner = ?1 AND goes_on <> 1 AND (SELECT count(*) FROM requests i
                WHERE session = s.key
                    AND (SELECT kind FROM events WHERE session = i.session AND seq = i.seq) = 'elicitation.requested') > 0",
            &[&dead_owner],
        )?;
        self.sql.execute("UPDATE sessions SET owner = NULL, state = 'parked' WHERE owner = ?1", &[&dead_owner])
    }

    /// Any session that was at work may have been the cause. One that is claimed and still `parked` was being loaded.
    fn count_crash(&self, dead_owner: &str) -> Attempt<()> {
        let suspects = "owner = ?1 AND (has_work = 1 AND state IN ('running', 'parked')) IS TRUE";
        let worst: Vec<u64> = self.values(
            &format!("SELECT crashes FROM sessions WHERE {suspects} ORDER BY crashes DESC LIMIT 2"),
            &[&dead_owner],
        )?;
        // A session that should have been failed as it was loaded takes runtimes down by being loaded.
        self.sql.execute(
            &format!(
                "UPDATE sessions SET goes_on = 0, deadline = NULL
                 WHERE {suspects} AND (crashes >= ?2 OR (crashed_alone = 1 AND crashes >= ?3))"
            ),
            &[&dead_owner, &limits::CRASHES_IN_COMPANY, &limits::CRASHES],
        )?;
        let alone_with = if worst.first() > worst.get(1) { worst.first().copied() } else { None };
        self.sql.execute(
            &format!(
                "UPDATE sessions SET crashed_alone = CASE WHEN crashes = ?2 THEN 1 ELSE 0 END, crashes = crashes + 1
                 WHERE {suspects}"
            ),
            &[&dead_owner, &alone_with],
        )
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

    /// Returns `None` if another runtime has the session, or is just taking it.
    pub(super) fn take_over(&self, session: &Ownership) -> Attempt<Option<Granted>> {
        if self.is_owned_elsewhere(session) {
            return Ok(None);
        }
        let me = self.sql.me();
        if let Some(dead_owner) = session.owner.as_ref().filter(|owner| **owner != me) {
            self.park_sessions_of(dead_owner)?;
        }
        let taken = self.row(
            "UPDATE sessions SET owner = ?1 WHERE key =
                (SELECT key FROM sessions WHERE key = ?2 AND coalesce(owner, ?1) = ?1 /*+ FOR UPDATE SKIP LOCKED +*/)
             RETURNING goes_on, crashes, crashed_alone, (SELECT count(*) FROM stalls WHERE session = ?2)",
            &[&me, &session.key],
        )?;
        let Some(row) = taken else { return Ok(None) };
        let crashes: u64 = row.get(1)?;
        let most_crashes = if row.get(2)? { limits::CRASHES } else { limits::CRASHES_IN_COMPANY };
        Ok(Some(Granted {
            key: SessionKey(session.key),
            started: session.started,
            goes_on: row.get(0)?,
            has_stall: row.get(3)?,
            crash_loop: if crashes >= most_crashes { Some(crashes) } else { None },
        }))
    }

    fn is_owned_elsewhere(&self, session: &Ownership) -> bool {
        session.owner.as_ref().is_some_and(|owner| *owner != self.sql.me() && self.sql.has_claims(owner))
    }
}
