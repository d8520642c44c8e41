//! A node's right to write. It lasts until another node ends it, which one may once the database's clock says that it
//! was not renewed in time. The node then goes on under a new epoch, with no claims.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use uuid::Uuid;

use super::{Address, Transaction};
use crate::News;
use crate::failure::{Attempt, Failure};
use crate::sql::Sql;
use crate::tables::Tables;

const LONGEST_BEAT: Duration = Duration::from_secs(1);

pub(crate) struct Lease {
    pub(super) length: Duration,
    term: Mutex<Term>,
    is_server: AtomicBool,
}

struct Term {
    epoch: String,
    /// When the last commit was sent. The database renewed the lease no earlier. `None` before the first.
    renewed: Option<Instant>,
}

impl Default for Term {
    /// An epoch is random, not counted, so that a database restored from a backup gives none out twice.
    fn default() -> Self {
        Self { epoch: Uuid::new_v4().to_string(), renewed: None }
    }
}

impl Lease {
    pub fn new(length: Duration) -> Self {
        Self { length, term: Mutex::default(), is_server: AtomicBool::new(false) }
    }

    pub(super) fn beat(&self) -> Duration {
        LONGEST_BEAT.min(self.length / 5)
    }

    pub(super) fn epoch(&self) -> String {
        self.term.lock().epoch.clone()
    }

    pub(super) fn is_certain(&self, epoch: &str) -> bool {
        let term = self.term.lock();
        term.epoch == epoch && term.renewed.is_some_and(|renewed| renewed.elapsed() < self.length)
    }

    pub(super) fn note_renewal(&self, sent: Instant) {
        self.term.lock().renewed = Some(sent);
    }

    pub(super) fn start_afresh(&self) {
        *self.term.lock() = Term::default();
    }

    pub(super) fn set_is_server(&self, is_server: bool) {
        self.is_server.store(is_server, Ordering::Relaxed);
    }

    /// Opens every write. The row's lock keeps the lease from being ended before the transaction has.
    pub(super) fn check(&self, sql: &Transaction, address: &Address) -> Attempt<()> {
        if self.term.lock().renewed.is_none() {
            let enrol = "INSERT INTO nodes (epoch, name, expires) VALUES (?1, ?2, now()) ON CONFLICT DO NOTHING";
            sql.execute(enrol, &[&sql.me(), &address.config.get_application_name()])?;
        }
        let lock = "SELECT epoch FROM nodes WHERE epoch = ?1 AND is_live FOR UPDATE";
        sql.require_row(lock, &[&sql.me()], Failure::LeaseLost);
        Ok(())
    }

    /// Closes every write, and leaves its `number` as a receipt.
    pub(super) fn renew(&self, sql: &Transaction, number: u64) -> Attempt<()> {
        sql.execute(
            "UPDATE nodes SET expires = clock_timestamp() + ?1 * interval '1 ms', is_server = ?2 = 1, last_commit = ?3
             WHERE epoch = ?4",
            &[&(self.length.as_millis() as u64), &self.is_server.load(Ordering::Relaxed), &number, &sql.me()],
        )
    }
}

/// Whether the write with this number was committed. It waits for the row, so that one has ended one way or the other.
pub(super) fn has_receipt(sql: &Transaction, number: u64) -> Attempt<bool> {
    // The row of an epoch's first write is not there to wait for, but its key is.
    let last = sql.query(
        "INSERT INTO nodes (epoch, expires) VALUES (?1, now())
         ON CONFLICT (epoch) DO UPDATE SET last_commit = nodes.last_commit RETURNING last_commit",
        &[&sql.me()],
    )?;
    Ok(last.first().map(|row| row.get(0)).transpose()? == Some(number))
}

/// Ends the leases that have run out, and returns whether there were any.
pub(super) fn end_lapsed(sql: &Transaction) -> Attempt<bool> {
    const LAPSED: &str = "SELECT epoch FROM nodes WHERE is_live AND expires < clock_timestamp() AND epoch != ?1";
    let lapsed = sql.query(LAPSED, &[&sql.me()])?;
    if lapsed.is_empty() {
        return Ok(false);
    }
    let unlocked = sql.query(&format!("{LAPSED} FOR UPDATE SKIP LOCKED"), &[&sql.me()])?;
    if unlocked.len() < lapsed.len() {
        // A node that froze halfway through a message is not idle, so no timeout frees its locks.
        let disconnect = "SELECT pg_terminate_backend(pid)::text FROM pg_stat_activity
            WHERE application_name = 'tenuto ' || ?1 AND usename = current_user AND wait_event_type = 'Client'";
        lapsed.iter().try_for_each(|row| sql.execute(disconnect, &[&row.text(0)?]))?;
    }
    for row in &unlocked {
        tracing::warn!("another node has not renewed its lease, so its sessions are taken over");
        end(sql, row.text(0)?)?;
    }
    Ok(!unlocked.is_empty())
}

/// The row stays for a day, for its receipt.
pub(super) fn end(sql: &Transaction, epoch: &str) -> Attempt<()> {
    sql.hints.borrow_mut().push((None, News::Anything));
    sql.execute("UPDATE nodes SET is_live = false WHERE epoch = ?1", &[&epoch])?;
    sql.execute(
        "DELETE FROM nodes WHERE epoch IN
            (SELECT epoch FROM nodes WHERE NOT is_live AND expires < now() - interval '1 day' FOR UPDATE SKIP LOCKED)",
        &[],
    )?;
    Tables { sql, tenant: "" }.park_sessions_of(epoch)
}
