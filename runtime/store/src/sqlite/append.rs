//! Adding to a log and its indexes, and erasing them.

use rusqlite::Params;
use tenuto_protocol::{Error, ErrorCode, Event, Handle, Outcome, Payload, SessionId, Settings, Timestamp, json};

use super::failure::Attempt;
use super::listing::state_name;
use super::open::Database;
use crate::{Commit, Standing, facts};

impl Database {
    pub fn commit(&self, commit: &Commit) -> Attempt<()> {
        let key = self.key_for_writing(commit)?;
        let mut last = None;
        for (event, json) in &commit.events {
            let payload = &event.payload;
            let message = facts::message_of(payload).map(|id| id.as_str());
            let handle = Handle::of(payload).map(|handle| handle.to_string());
            let position = self
                .sql
                .prepare_cached(
                    "INSERT INTO events (session, seq, kind, message, handle, in_feed, json) VALUES (?, ?, ?, ?, ?, ?, ?)",
                )?
                .insert((key, event.seq, payload.kind(), message, handle, facts::is_in_feed(payload), json.as_str()))?;
            self.index(key, position, event)?;
            last = Some((position, event.timestamp.millis()));
        }
        if let Some(state) = &commit.checkpoint {
            self.execute("INSERT OR REPLACE INTO checkpoints (session, state) VALUES (?, ?)", (key, state))?;
        }
        let Standing { state, keeps_claim, deadline, has_work, goes_on } = commit.standing;
        let (touched, modified) = last.unzip();
        self.execute(
            "UPDATE sessions SET last_seq = last_seq + ?, state = ?, deadline = ?, has_work = ?, goes_on = ?,
                touched = coalesce(?, touched), modified = coalesce(?, modified) WHERE key = ?",
            (
                commit.events.len(),
                state_name(state),
                deadline.map(Timestamp::millis),
                has_work,
                goes_on,
                touched,
                modified,
                key,
            ),
        )?;
        if !keeps_claim {
            self.execute("UPDATE sessions SET owner = NULL WHERE key = ?", [key])?;
        }
        Ok(())
    }

    pub fn delete(&self, id: &SessionId) -> Attempt<bool> {
        let Some(session) = self.ownership(id)? else { return Ok(false) };
        if self.is_owned_elsewhere(&session) {
            return Err(Error::session_in_use(id).into());
        }
        self.unseat(session.key)?;
        self.erase_mail_of(session.key)?;
        for table in ["events", "labels", "requests", "calls", "checkpoints", "seats"] {
            self.execute(&format!("DELETE FROM {table} WHERE session = ?"), [session.key])?;
        }
        self.execute("DELETE FROM relays WHERE session = ?", [id.as_str()])?;
        self.execute("DELETE FROM sessions WHERE key = ?", [session.key])?;
        Ok(true)
    }

    /// The fence: only the owner may append, and only to the log that it has read.
    fn key_for_writing(&self, commit: &Commit) -> Attempt<i64> {
        let (id, me) = (&commit.session, &self.opened.presence.id);
        match self.ownership(id)? {
            None if commit.after == 0 => {
                let now = commit.events.first().map_or(0, |(event, _)| event.timestamp.millis());
                let create =
                    "INSERT INTO sessions (id, owner, state, started, modified) VALUES (?1, ?2, 'idle', ?3, ?3)";
                Ok(self.sql.prepare_cached(create)?.insert((id.as_str(), me, now))?)
            }
            None => Err(Error::session_not_found(id, "Its store was deleted. Create the session again.").into()),
            Some(_) if commit.after == 0 => Err(Error::session_exists(id).into()),
            Some(session) if session.owner.as_ref() == Some(me) && session.last_seq == commit.after => Ok(session.key),
            Some(_) => {
                let message = format!("This runtime no longer holds the session {id}. Resume it again.");
                Err(Error::new(ErrorCode::SessionInUse, message).into())
            }
        }
    }

    fn index(&self, key: i64, position: i64, event: &Event) -> Attempt<()> {
        const OPEN: &str = "INSERT OR IGNORE INTO requests (session, id, position) VALUES (?, ?, ?)";
        const SETTLE: &str = "DELETE FROM requests WHERE session = ? AND id = ?";
        match &event.payload {
            it if let Some(request) = it.opened_request() => self.execute(OPEN, (key, request.as_str(), position)),
            it if let Some(settled) = it.settlement() => self.execute(SETTLE, (key, settled.request.as_str())),
            Payload::RunEnded(ended) if ended.inherited => Ok(()),
            Payload::ToolStart(call) => self.execute(
                "INSERT INTO calls (id, tool_call_id, session) VALUES (?, ?, ?)",
                (call.call_id.as_str(), call.tool_call_id.as_str(), key),
            ),
            Payload::ToolComplete(call) => self.execute("DELETE FROM calls WHERE id = ?", [call.call_id.as_str()]),
            Payload::Seated(seated) => self.seat(key, seated, event.timestamp),
            Payload::Unseated(_) => self.unseat(key),
            Payload::MessageQueued(queued) if queued.mail.is_some() => self.mail_queued(key, &queued.message_id),
            Payload::UserMessage(message) if message.mail.is_some() => self.mail_delivered(&message.message_id),
            Payload::RunEnded(ended) if ended.outcome == Outcome::Discarded => {
                self.mail_discarded(&ended.message_id, "Its session's queue was discarded.")
            }
            Payload::RunEnded(ended) if matches!(ended.outcome, Outcome::Failed | Outcome::Aborted) => {
                self.mail_unanswered(&ended.message_id, ended.error.as_ref())
            }
            Payload::UserMessage(message) => self.execute(
                "UPDATE sessions SET summary = ? WHERE key = ? AND summary IS NULL",
                (facts::summary(&message.content), key),
            ),
            payload => payload.setup().map_or(Ok(()), |setup| self.index_settings(key, &setup.settings)),
        }
    }

    fn index_settings(&self, key: i64, settings: &Settings) -> Attempt<()> {
        let labels = settings.labels.clone().unwrap_or_default();
        self.execute(
            "UPDATE sessions SET name = ?, cwd = ?, labels = ?, detached = ? WHERE key = ?",
            (
                &settings.name,
                &settings.working_directory,
                json::encode(&labels).get(),
                settings.detached == Some(true),
                key,
            ),
        )?;
        self.execute("DELETE FROM labels WHERE session = ?", [key])?;
        let add = |(name, value)| {
            self.execute("INSERT INTO labels (name, value, session) VALUES (?, ?, ?)", (name, value, key))
        };
        labels.iter().try_for_each(add)
    }

    pub fn execute(&self, statement: &str, params: impl Params) -> Attempt<()> {
        self.sql.prepare_cached(statement)?.execute(params)?;
        Ok(())
    }
}
