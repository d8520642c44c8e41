//! The one thread that writes. Errands that arrive while it syncs share the next transaction, and so the next sync.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use tokio::sync::oneshot;

use super::changes::ChangeWatcher;
use super::explain;
use super::open::{BUSY_TIMEOUT, Database, Opened};
use crate::backend::{ERRANDS_IN_A_GROUP, Errand};
use crate::failure::{Attempt, Failure};
use crate::news::Subscribers;
use crate::{StoreError, StoreResult};

/// How long emptying the write-ahead log may hold up other writes, before it is put off.
const SCRUB_PATIENCE: Duration = Duration::from_millis(250);

pub(super) enum Order {
    Write(Box<dyn Errand>),
    Open(oneshot::Sender<StoreResult<Arc<Opened>>>),
    Close(oneshot::Sender<()>),
}

pub(super) struct Writer {
    file: PathBuf,
    database: Option<Database>,
    watcher: ChangeWatcher,
    /// The write-ahead log still holds text that has been erased.
    needs_scrub: bool,
    is_closed: bool,
}

impl Writer {
    pub fn new(file: PathBuf, subscribers: Subscribers) -> Self {
        Self { file, database: None, watcher: ChangeWatcher::new(subscribers), needs_scrub: false, is_closed: false }
    }

    pub fn run(mut self, orders: &Receiver<Order>) {
        loop {
            match orders.recv_timeout(self.watch()) {
                Ok(first) => self.carry_out(std::iter::once(first).chain(orders.try_iter()).take(ERRANDS_IN_A_GROUP)),
                Err(RecvTimeoutError::Timeout) => self.scrub(Duration::ZERO),
                Err(RecvTimeoutError::Disconnected) => return,
            }
        }
    }

    /// Looks for what other runtimes have written, and returns when to look again.
    pub fn watch(&mut self) -> Duration {
        if let Some(database) = &self.database {
            self.watcher.look_if_due(database);
        }
        self.watcher.pause()
    }

    pub fn read(&mut self, mut errand: Box<dyn Errand>) {
        let found = self.open().and_then(|database| database.on_snapshot(|| errand.run(database)));
        errand.finish(found.map_err(|failure| explain(failure, &self.file)));
    }

    fn carry_out(&mut self, orders: impl Iterator<Item = Order>) {
        let mut group = Vec::new();
        let mut closer = None;
        for order in orders {
            match order {
                Order::Write(errand) => group.push(errand),
                Order::Open(reply) => {
                    let opened = self.open().map(|database| database.opened.clone());
                    let _ = reply.send(opened.map_err(|failure| explain(failure, &self.file)));
                }
                Order::Close(reply) => closer = Some(reply),
            }
        }
        if !group.is_empty() {
            self.write(group);
        }
        if let Some(reply) = closer {
            self.close();
            let _ = reply.send(());
        }
        self.watcher.note_write();
    }

    /// Gives up every claim. Whatever comes later is refused.
    pub fn close(&mut self) {
        self.database = None;
        self.is_closed = true;
    }

    fn open(&mut self) -> Attempt<&Database> {
        if self.is_closed {
            return Err(StoreError::Unusable("The store has been closed. Start the runtime again.".into()).into());
        }
        if self.database.take_if(|database| !database.opened.is_current(&self.file)).is_some() {
            tracing::warn!("the store {} was deleted or replaced, so it is opened afresh", self.file.display());
        }
        Ok(match &mut self.database {
            Some(database) => database,
            closed => closed.insert(Database::for_writing(&self.file)?),
        })
    }

    pub fn write(&mut self, mut group: Vec<Box<dyn Errand>>) {
        let mut refusals = vec![None; group.len()];
        let committed = self.transact(&mut group, &mut refusals).map_err(|failure| explain(failure, &self.file));
        if let Err(error) = &committed {
            if !self.is_closed {
                tracing::error!("{error}");
            }
            if let Some(database) = self.database.as_ref().filter(|database| !database.sql.is_autocommit()) {
                let _ = database.sql.execute_batch("ROLLBACK");
            }
        } else if group.iter().zip(&refusals).any(|(errand, refusal)| errand.erases() && refusal.is_none()) {
            self.needs_scrub = true;
            self.scrub(SCRUB_PATIENCE);
        }
        for (errand, refusal) in group.into_iter().zip(refusals) {
            errand.finish(refusal.map_or_else(|| committed.clone(), Err));
        }
    }

    fn transact(&mut self, group: &mut [Box<dyn Errand>], refusals: &mut [Option<StoreError>]) -> Attempt<()> {
        let (file, database) = (self.file.clone(), self.open()?);
        let execute = |statement: &str| database.sql.prepare_cached(statement)?.execute([]);
        let is_shared = group.len() > 1;
        execute("BEGIN IMMEDIATE")?;
        for (errand, refusal) in group.iter_mut().zip(refusals) {
            if is_shared {
                execute("SAVEPOINT errand")?;
            }
            match errand.run(database) {
                Ok(()) => {}
                // After some failures SQLite has already rolled back the whole group.
                Err(failure) if database.sql.is_autocommit() => return Err(failure),
                Err(failure) => {
                    *refusal = Some(explain(failure, &file));
                    if !is_shared {
                        return execute("ROLLBACK").map(drop).map_err(Failure::from);
                    }
                    execute("ROLLBACK TO errand")?;
                }
            }
            if is_shared {
                execute("RELEASE errand")?;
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
}
