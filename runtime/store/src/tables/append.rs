//! Adding to a log and its indexes.

use std::sync::atomic::{AtomicU64, Ordering};

use tenuto_engine::{GoesOn, Outlook};
use tenuto_protocol::{Envelope, Event, EventJson, Handle, Outcome, Payload, Settings, Timestamp, json};

use super::Tables;
use super::listing::state_name;
use crate::failure::{Attempt, Failure};
use crate::sql::{Json, Packed};
use crate::{Commit, News, SessionKey, SessionStatus, StoreError, facts};

impl Tables<'_> {
    pub fn commit(&self, commit: &Commit) -> Attempt<SessionKey> {
        let key = commit.key.map_or_else(|| self.create(commit), |key| Ok(key.0))?;
        self.pass_fence(key, commit)?;
        // A call that starts and ends in one commit is never open. On PostgreSQL, each such row would slow the next.
        let mut started = std::collections::HashSet::new();
        let mut passing = std::collections::HashSet::new();
        for (event, _) in &commit.events {
            match &event.payload {
                Payload::ToolStart(call) => drop(started.insert(&call.call_id)),
                Payload::ToolComplete(call) if started.contains(&call.call_id) => drop(passing.insert(&call.call_id)),
                _ => {}
            }
        }
        for (event, json) in &commit.events {
            self.append(key, event, json)?;
            match &event.payload {
                Payload::ToolStart(call) if passing.contains(&call.call_id) => {}
                Payload::ToolComplete(call) if passing.contains(&call.call_id) => {}
                _ => self.index(key, event)?,
            }
        }
        if let Some(text) = &commit.checkpoint {
            let state = self.sql.pack(&Json { tenant: self.tenant, session: key, text, common_parts: Vec::new() })?;
            self.sql.execute(
                "INSERT INTO checkpoints (session, state) VALUES (?1, ?2)
                 ON CONFLICT (session) DO UPDATE SET state = excluded.state",
                &[&key, &state],
            )?;
        }
        let SessionStatus { keeps_claim, outlook, .. } = &commit.status;
        if let Some(cause) = &outlook.stall {
            let seq = commit.after + commit.events.len() as u64;
            self.set_stall(key, seq, json::encode(cause).get(), outlook.goes_on == GoesOn::Now)?;
        } else if commit.had_stall {
            self.clear_stall(key)?;
        }
        if !keeps_claim && (outlook.deadline.is_some() || outlook.goes_on != GoesOn::No) {
            self.tell(News::Unloaded);
        }
        self.tell(News::Session(commit.session.clone()));
        Ok(SessionKey(key))
    }

    /// For a commit that was fenced out: it may be there already, if the reply to an earlier try was lost.
    pub fn find_committed(&self, commit: &Commit) -> Attempt<SessionKey> {
        let id = &commit.session;
        let session = self.ownership(id)?.ok_or_else(|| StoreError::Deleted(id.clone()))?;
        let end = commit.after + commit.events.len() as u64;
        let has_events = match commit.events.last() {
            Some((_, last)) => {
                self.event_row(session.key, end)?.is_some_and(|row| row.text(2).ok() == Some(last.as_str()))
            }
            None => true,
        };
        if has_events && (!commit.status.keeps_claim || (session.owner, session.last_seq) == (Some(self.sql.me()), end))
        {
            return Ok(SessionKey(session.key));
        }
        if commit.key.is_none() {
            return Err(StoreError::Exists(id.clone()).into());
        }
        Err(Failure::fenced(id))
    }

    fn create(&self, commit: &Commit) -> Attempt<i64> {
        let now = commit.events.first().map(|(event, _)| event.timestamp).unwrap_or_default();
        let created = self.value(
            "INSERT INTO sessions (tenant, id, owner, state, started, modified) VALUES (?1, ?2, ?3, 'idle', ?4, ?4)
             ON CONFLICT (tenant, id) DO NOTHING RETURNING key",
            &[&self.tenant, &commit.session, &self.sql.me(), &now],
        );
        created?.ok_or_else(|| Failure::fenced(&commit.session))
    }

    /// Only the owner may append, and only to the log that it has read.
    fn pass_fence(&self, key: i64, commit: &Commit) -> Attempt<()> {
        let Commit { session, after, events, status, state_before, .. } = commit;
        let SessionStatus { state, keeps_claim, outlook } = status;
        let Outlook { has_work, deadline, .. } = outlook;
        let goes_on: u64 = match outlook.goes_on {
            GoesOn::No => 0,
            GoesOn::Now => 1,
            GoesOn::AtDeadline => 2,
        };
        let stall_if_cut_off = outlook.stall_if_cut_off.as_ref().map(json::encode);
        let has_progressed = outlook.only_waits || events.iter().any(|(event, _)| facts::is_progress(&event.payload));
        let (me, modified) = (self.sql.me(), events.last().map(|(event, _)| event.timestamp));
        // SQLite rewrites the index of each column that is set, even to the value that it has.
        let set_owner = if *keeps_claim { "" } else { "owner = NULL," };
        let set_state = if *state_before == Some(*state) { "" } else { "state = ?2," };
        self.sql.execute_fence(
            session,
            &format!(
                "UPDATE sessions SET last_seq = last_seq + ?1, {set_owner} {set_state} deadline = ?3, has_work = ?4,
                    goes_on = ?5, touched = coalesce(?6, touched), modified = coalesce(?7, modified),
                    stall_if_cut_off = ?12, crashes = crashes * (1 - ?13)
                 WHERE key = ?8 AND (id = ?9 AND owner = ?10 AND last_seq = ?11) IS TRUE"
            ),
            &[
                &events.len(),
                &state_name(*state),
                deadline,
                has_work,
                &goes_on,
                &modified.map(tick),
                &modified,
                &key,
                session,
                &me,
                after,
                &stall_if_cut_off.as_ref().map(|json| json.get()),
                &has_progressed,
            ],
        )
    }

    fn append(&self, key: i64, event: &Event, json: &EventJson) -> Attempt<()> {
        let payload = &event.payload;
        let message = facts::message_of(payload).map(|id| id.as_str());
        let handle = Handle::of(payload).map(|handle| facts::indexable(&handle.to_string()));
        let text = json.as_str();
        let json = if facts::is_searched(payload) {
            Packed::Text(text)
        } else {
            let common_parts = facts::common_parts(payload);
            self.sql.pack(&Json { tenant: self.tenant, session: key, text, common_parts })?
        };
        self.sql.execute(
            "INSERT INTO events (session, seq, kind, message, handle, json) VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
            &[&key, &event.seq, &payload.kind(), &message, &handle, &json],
        )?;
        if facts::is_in_feed(payload) {
            self.add_to_feed(key, event.seq, None)?;
        }
        self.add_bill(key, event)
    }

    /// A write that leaves nothing behind.
    pub fn try_writing(&self) -> Attempt<()> {
        let name = format!("probe {}", self.sql.me());
        self.sql.execute("INSERT INTO feed_ends (tenant, position) VALUES (?1, 0) ON CONFLICT DO NOTHING", &[&name])?;
        self.sql.execute("DELETE FROM feed_ends WHERE tenant = ?1", &[&name])
    }

    /// The counter stays locked until the commit, so positions become visible in order and a cursor passes none by.
    pub(super) fn add_to_feed(&self, key: i64, seq: Option<u64>, stall: Option<(Timestamp, &str)>) -> Attempt<()> {
        let (stalled, cause) = stall.unzip();
        self.tell(News::Feed);
        self.sql.execute_last(
            "INSERT INTO feed_ends (tenant, position) VALUES (?1, 1)
             ON CONFLICT (tenant) DO UPDATE SET position = feed_ends.position + 1",
            &[&self.tenant],
        )?;
        self.sql.execute_last(
            "INSERT INTO feed (tenant, position, session, seq, stalled, cause)
             SELECT tenant, position, ?2, ?3, ?4, ?5 FROM feed_ends WHERE tenant = ?1",
            &[&self.tenant, &key, &seq, &stalled, &cause],
        )
    }

    fn index(&self, key: i64, event: &Event) -> Attempt<()> {
        let sql = self.sql;
        match &event.payload {
            it if let Some(request) = it.opened_request() => sql.execute(
                "INSERT INTO requests (tenant, session, id, seq) VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO NOTHING",
                &[&self.tenant, &key, request, &event.seq],
            ),
            it if let Some(settled) = it.settlement() => {
                sql.execute("DELETE FROM requests WHERE session = ?1 AND id = ?2", &[&key, settled.request])
            }
            Payload::RunEnded(ended) if ended.inherited => Ok(()),
            Payload::ToolStart(call) => sql.execute(
                "INSERT INTO calls (tenant, session, id, name) VALUES (?1, ?2, ?3, ?3), (?1, ?2, ?3, ?4) ON CONFLICT DO NOTHING",
                &[&self.tenant, &key, &call.call_id, &facts::indexable(call.tool_call_id.as_str())],
            ),
            Payload::ToolComplete(call) => {
                sql.execute("DELETE FROM calls WHERE session = ?1 AND id = ?2", &[&key, &call.call_id])
            }
            Payload::Seated(seated) => self.seat(key, seated, event.timestamp),
            Payload::Unseated(_) => self.unseat(key),
            Payload::MessageQueued(queued) if is_seats_mail(&queued.mail) => self.mail_queued(key, &queued.message_id),
            Payload::UserMessage(message) if is_seats_mail(&message.mail) => self.mail_delivered(&message.message_id),
            Payload::RunEnded(ended) if ended.outcome == Outcome::Discarded => {
                self.mail_discarded(&ended.message_id, "Its session's queue was discarded.")
            }
            Payload::RunEnded(ended) if matches!(ended.outcome, Outcome::Failed | Outcome::Aborted) => {
                self.mail_unanswered(&ended.message_id, ended.error.as_ref())
            }
            Payload::UserMessage(message) => sql.execute(
                "UPDATE sessions SET summary = ?1 WHERE key = ?2 AND summary IS NULL",
                &[&facts::summary(&message.content), &key],
            ),
            payload => payload.setup().map_or(Ok(()), |setup| self.index_settings(key, &setup.settings)),
        }
    }

    fn index_settings(&self, key: i64, settings: &Settings) -> Attempt<()> {
        let labels = settings.labels.clone().unwrap_or_default();
        let is_detached = settings.detached == Some(true);
        self.sql.execute(
            "UPDATE sessions SET name = ?1, cwd = ?2, labels = ?3, detached = ?4 WHERE key = ?5",
            &[&settings.name, &settings.working_directory, &json::encode(&labels).get(), &is_detached, &key],
        )?;
        self.sql.execute("DELETE FROM labels WHERE session = ?1", &[&key])?;
        let add = "INSERT INTO labels (tenant, name, value, session) VALUES (?1, ?2, ?3, ?4)";
        labels.iter().try_for_each(|(name, value)| self.sql.execute(add, &[&self.tenant, name, value, &key]))
    }
}

fn is_seats_mail(envelope: &Option<Envelope>) -> bool {
    envelope.as_ref().is_some_and(|envelope| !envelope.is_wake_up())
}

/// Microseconds that never repeat or go back in one process, to order the changes that a clock cannot.
fn tick(now: Timestamp) -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_max(now.millis() * 1000, Ordering::Relaxed);
    LAST.fetch_add(1, Ordering::Relaxed)
}
