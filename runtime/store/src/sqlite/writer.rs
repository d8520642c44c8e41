//! The one thread that writes. Jobs that arrive while it syncs share the next transaction, and so the next sync.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use tenuto_protocol::{Error, Result};
use tokio::sync::{oneshot, watch};

use super::failure::{Attempt, Failure};
use super::open::{BUSY_TIMEOUT, Database};

/// SQLite cannot tell one process of another's write, so each looks this often.
const LOOK_FOR_FOREIGN_WRITES: Duration = Duration::from_millis(25);
/// A runtime that has seen no write for so long looks less often, so that idling costs next to nothing.
const QUIET_AFTER: Duration = Duration::from_secs(2);
const LOOK_WHEN_QUIET: Duration = Duration::from_millis(200);
const JOBS_IN_A_GROUP: usize = 256;
/// How long emptying the write-ahead log may hold up other writes, before it is put off.
const SCRUB_PATIENCE: Duration = Duration::from_millis(250);

pub(super) trait Job: Send {
    fn run(&mut self, database: &Database) -> Attempt<()>;
    /// The result that `run` found may be told only if `committed` is `Ok`.
    fn finish(self: Box<Self>, committed: Result<()>);
    fn erases(&self) -> bool;
}

pub(super) struct Write<T, F> {
    pub work: Option<F>,
    pub result: Option<T>,
    pub erases: bool,
    pub reply: oneshot::Sender<Result<T>>,
}

impl<T: Send, F: FnOnce(&Database) -> Attempt<T> + Send> Job for Write<T, F> {
    fn run(&mut self, database: &Database) -> Attempt<()> {
        self.result = self.work.take().map(|work| work(database)).transpose()?;
        Ok(())
    }

    fn finish(self: Box<Self>, committed: Result<()>) {
        let Self { result, reply, .. } = *self;
        if let Some(result) = committed.map(|()| result).transpose() {
            let _ = reply.send(result);
        }
    }

    fn erases(&self) -> bool {
        self.erases
    }
}

pub(super) struct Writer {
    file: PathBuf,
    foreign_writes: watch::Sender<()>,
    database: Option<Database>,
    data_version: i64,
    /// The write-ahead log still holds text that has been erased.
    needs_scrub: bool,
}

impl Writer {
    pub fn new(file: PathBuf, foreign_writes: watch::Sender<()>) -> Self {
        Self { file, foreign_writes, database: None, data_version: 0, needs_scrub: false }
    }

    pub fn run(mut self, jobs: &Receiver<Box<dyn Job>>) {
        let (mut last_look, mut last_write) = (Instant::now(), Instant::now());
        loop {
            let pause = if last_write.elapsed() < QUIET_AFTER { LOOK_FOR_FOREIGN_WRITES } else { LOOK_WHEN_QUIET };
            match jobs.recv_timeout(pause) {
                Ok(first) => {
                    self.write(std::iter::once(first).chain(jobs.try_iter()).take(JOBS_IN_A_GROUP).collect());
                    last_write = Instant::now();
                }
                Err(RecvTimeoutError::Timeout) => self.scrub(Duration::ZERO),
                Err(RecvTimeoutError::Disconnected) => return,
            }
            if last_look.elapsed() >= LOOK_FOR_FOREIGN_WRITES {
                let before = self.data_version;
                self.look_for_foreign_writes();
                last_look = Instant::now();
                last_write = if self.data_version == before { last_write } else { last_look };
            }
        }
    }

    fn write(&mut self, mut group: Vec<Box<dyn Job>>) {
        let mut refusals = vec![None; group.len()];
        let committed = self.transact(&mut group, &mut refusals).map_err(|failure| failure.explain(&self.file));
        if let Err(error) = &committed {
            tracing::error!("{error}");
            if let Some(database) = self.database.as_ref().filter(|database| !database.sql.is_autocommit()) {
                let _ = database.sql.execute_batch("ROLLBACK");
            }
        } else if group.iter().zip(&refusals).any(|(job, refusal)| job.erases() && refusal.is_none()) {
            self.needs_scrub = true;
            self.scrub(SCRUB_PATIENCE);
        }
        for (job, refusal) in group.into_iter().zip(refusals) {
            job.finish(refusal.map_or_else(|| committed.clone(), Err));
        }
    }

    fn transact(&mut self, group: &mut [Box<dyn Job>], refusals: &mut [Option<Error>]) -> Attempt<()> {
        if self.database.take_if(|database| !database.opened.is_current(&self.file)).is_some() {
            tracing::warn!("the store {} was deleted or replaced, so it is opened afresh", self.file.display());
        }
        let database = match &mut self.database {
            Some(database) => database,
            closed => closed.insert(Database::for_writing(&self.file)?),
        };
        let execute = |statement: &str| database.sql.prepare_cached(statement)?.execute([]);
        let is_shared = group.len() > 1;
        execute("BEGIN IMMEDIATE")?;
        for (job, refusal) in group.iter_mut().zip(refusals) {
            if is_shared {
                execute("SAVEPOINT job")?;
            }
            match job.run(database) {
                Ok(()) => {}
                // After some failures SQLite has already rolled back the whole group.
                Err(failure) if database.sql.is_autocommit() => return Err(failure),
                Err(failure) => {
                    *refusal = Some(failure.explain(&self.file));
                    if !is_shared {
                        return execute("ROLLBACK").map(drop).map_err(Failure::from);
                    }
                    execute("ROLLBACK TO job")?;
                }
            }
            if is_shared {
                execute("RELEASE job")?;
            }
        }
        execute("COMMIT")?;
        Ok(())
    }

    fn scrub(&mut self, patience: Duration) {
        let Some(Database { sql, .. }) = self.database.as_ref().filter(|_| self.needs_scrub) else { return };
        let _ = sql.busy_timeout(patience);
        self.needs_scrub = sql.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0)).unwrap_or(true);
        let _ = sql.busy_timeout(BUSY_TIMEOUT);
    }

    fn look_for_foreign_writes(&mut self) {
        let Some(Database { sql, .. }) = &self.database else { return };
        let version = sql.prepare_cached("PRAGMA data_version").and_then(|mut it| it.query_row([], |row| row.get(0)));
        if version.is_ok_and(|version| std::mem::replace(&mut self.data_version, version) != version) {
            self.foreign_writes.send_replace(());
        }
    }
}
