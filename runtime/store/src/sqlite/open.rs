//! Opening the file, and bringing its format up to date.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, OpenFlags, Transaction, TransactionBehavior};

use super::files;
use super::presence::Presence;
use crate::failure::{Attempt, Failure};

/// The nth script turns format n - 1 into format n.
const MIGRATIONS: &[&str] = &[include_str!("v1.sql"), include_str!("v2.sql"), include_str!("v3.sql")];
/// "Tnto", in the file's header.
const APPLICATION_ID: i32 = 0x546e_746f;
const PAGE_BYTES: i64 = 2048;
pub(super) const BUSY_TIMEOUT: Duration = Duration::from_secs(10);

/// One connection to one incarnation of the file.
pub(crate) struct Database {
    pub sql: Connection,
    pub(super) opened: Arc<Opened>,
}

/// What the connections to one incarnation of the file share.
pub(super) struct Opened {
    pub presence: Presence,
    identity: Option<u64>,
}

impl Opened {
    /// False once the file has been deleted or replaced.
    pub fn is_current(&self, file: &Path) -> bool {
        self.identity.is_some() && files::identity(file) == self.identity
    }
}

impl Database {
    pub fn for_writing(file: &Path) -> Attempt<Self> {
        Self::open(file, |sql, format| {
            sql.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
            // This applies only to a new file. A commit changes a few bytes in each of many pages, and writes them whole.
            sql.pragma_update(None, "page_size", PAGE_BYTES)?;
            sql.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;")?;
            sql.execute_batch("PRAGMA secure_delete = ON; PRAGMA journal_size_limit = 16777216;")?;
            if format < MIGRATIONS.len() {
                let migration = sql.transaction_with_behavior(TransactionBehavior::Immediate)?;
                migrate(&migration, format)?;
                migration.commit()?;
            }
            Ok(())
        })
    }

    /// `adopt` runs once the file is known to be a store, and is given its format.
    fn open(file: &Path, adopt: fn(&mut Connection, usize) -> rusqlite::Result<()>) -> Attempt<Self> {
        let runtimes = file.with_file_name("runtimes");
        files::create_private_folder(&runtimes)?;
        // SQLite does not wait its turn to enter WAL mode, so runtimes that start together take turns here.
        let opening = files::private_file().open(runtimes.join("opening"))?;
        take_turn(&opening)?;
        if files::identity(file).is_none() {
            // These belong to a file that was deleted, which another runtime may still have open.
            for companion in ["db-wal", "db-shm"] {
                let _ = std::fs::remove_file(file.with_extension(companion));
            }
            files::private_file().open(file)?;
        }
        let mut sql = connect(file)?;
        let format = check_format(&sql, file)?;
        adopt(&mut sql, format)?;
        let opened = Opened { presence: Presence::announce(&runtimes)?, identity: files::identity(file) };
        Ok(Self { sql, opened: Arc::new(opened) })
    }

    pub(super) fn for_reading(file: &Path, opened: Arc<Opened>) -> Attempt<Self> {
        let sql = connect(file)?;
        sql.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;
        sql.execute_batch("PRAGMA query_only = ON; PRAGMA cache_size = -256;")?;
        Ok(Self { sql, opened })
    }

    /// For a command that looks at a store, and must neither make one nor change it.
    pub fn existing(file: &Path) -> Attempt<Self> {
        std::fs::metadata(file)?;
        Self::open(file, |_, _| Ok(()))
    }

    /// Starts a transaction that sees the store in the present format. It is never committed, so the file keeps its own.
    pub fn snapshot_in_present_format(&self, file: &Path) -> Attempt<Transaction<'_>> {
        let snapshot = self.sql.unchecked_transaction()?;
        let format = check_format(&snapshot, file)?;
        if format < MIGRATIONS.len() {
            migrate(&snapshot, format)?;
        }
        Ok(snapshot)
    }

    pub fn is_in_use_elsewhere(&self) -> Attempt<bool> {
        Ok(self.opened.presence.has_company()?)
    }
}

fn migrate(transaction: &Transaction, from: usize) -> rusqlite::Result<()> {
    MIGRATIONS[from..].iter().try_for_each(|script| transaction.execute_batch(script))?;
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", MIGRATIONS.len() as i64)
}

fn take_turn(lock: &std::fs::File) -> std::io::Result<()> {
    let started = std::time::Instant::now();
    loop {
        match lock.try_lock() {
            Err(std::fs::TryLockError::WouldBlock) if started.elapsed() < BUSY_TIMEOUT => {
                std::thread::sleep(Duration::from_millis(2));
            }
            taken => return Ok(taken?),
        }
    }
}

fn connect(file: &Path) -> Attempt<Connection> {
    let sql = Connection::open_with_flags(file, OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    // Closing moves a leftover log into the file, which must not befall a file that is refused.
    sql.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    sql.busy_timeout(BUSY_TIMEOUT)?;
    sql.set_prepared_statement_cache_capacity(64);
    sql.execute_batch("PRAGMA cache_size = -1024; PRAGMA temp_store = MEMORY;")?;
    Ok(sql)
}

/// Runs before anything is written, so a file that is refused stays as it was.
fn check_format(sql: &Connection, file: &Path) -> Attempt<usize> {
    let application: i32 = sql.pragma_query_value(None, "application_id", |row| row.get(0))?;
    let format: u32 = sql.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let (format, known) = (format as usize, MIGRATIONS.len());
    if format > known {
        return Err(Failure::too_new(&file.to_string_lossy(), format, known));
    }
    let is_empty = !sql.prepare("SELECT 1 FROM sqlite_schema")?.exists([])?;
    match application == APPLICATION_ID || (is_empty && format == 0) {
        true => Ok(format),
        false => Err(Failure::Damaged("it is another program's database".into())),
    }
}
