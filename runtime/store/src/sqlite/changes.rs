//! SQLite cannot tell one process of another's write, so each has to look.

use std::time::Duration;

use tokio::time::Instant;

use super::Database;
use crate::News;
use crate::failure::Attempt;
use crate::news::Subscribers;
use crate::sql::Sql;

const LOOK_EVERY: Duration = Duration::from_millis(25);
/// A runtime that has seen no write for so long looks less often, so that idling costs next to nothing.
const QUIET_AFTER: Duration = Duration::from_secs(2);
const LOOK_WHEN_QUIET: Duration = Duration::from_millis(200);
/// A deletion leaves no event, so every listener is told to look, but only this long after a write.
const TELL_EVERYONE: Duration = Duration::from_secs(1);
/// With more new events than this, telling everyone is cheaper than finding whom they concern.
const EVENTS_SEARCHED: u64 = 10_000;

pub(super) struct ChangeWatcher {
    subscribers: Subscribers,
    data_version: i64,
    /// The last event that has been looked at.
    arrival: u64,
    last_look: Instant,
    last_write: Instant,
    everyone_at: Option<Instant>,
}

impl ChangeWatcher {
    pub fn new(subscribers: Subscribers) -> Self {
        let now = Instant::now();
        Self { subscribers, data_version: 0, arrival: 0, last_look: now, last_write: now, everyone_at: None }
    }

    pub fn pause(&self) -> Duration {
        if self.last_write.elapsed() < QUIET_AFTER { LOOK_EVERY } else { LOOK_WHEN_QUIET }
    }

    pub fn note_write(&mut self) {
        self.last_write = Instant::now();
    }

    pub fn look_if_due(&mut self, database: &Database) {
        if self.last_look.elapsed() < LOOK_EVERY {
            return;
        }
        if let Err(failure) = self.look(database) {
            tracing::debug!("cannot read what another runtime wrote: {failure:?}");
        }
        self.last_look = Instant::now();
        if self.everyone_at.take_if(|due| *due <= self.last_look).is_some() {
            self.subscribers.publish(None, &News::Anything);
        }
    }

    fn look(&mut self, database: &Database) -> Attempt<()> {
        let version = database.sql.prepare_cached("PRAGMA data_version")?.query_row([], |row| row.get(0))?;
        if std::mem::replace(&mut self.data_version, version) == version {
            return Ok(());
        }
        self.note_write();
        self.everyone_at.get_or_insert(self.last_write + TELL_EVERYONE);
        for news in [News::Relay, News::Feed, News::Mail, News::Unloaded] {
            self.subscribers.publish(None, &news);
        }
        let end = database.sql.query_row("SELECT coalesce(max(arrival), 0) FROM events", [], |row| row.get(0))?;
        let before = std::mem::replace(&mut self.arrival, end);
        if end < before || end - before > EVENTS_SEARCHED {
            self.subscribers.publish(None, &News::Anything);
            return Ok(());
        }
        let changed =
            "SELECT tenant, id FROM sessions WHERE key IN (SELECT session FROM events NOT INDEXED WHERE arrival > ?1)";
        for row in database.query(changed, &[&before])? {
            self.subscribers.publish(Some(row.text(0)?), &News::Session(row.get(1)?));
        }
        Ok(())
    }
}
