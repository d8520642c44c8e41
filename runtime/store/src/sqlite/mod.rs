//! The embedded store: one SQLite file in WAL mode, which several runtimes may share.

mod append;
mod failure;
mod files;
mod listing;
mod log;
mod mail;
mod open;
mod ownership;
mod paging;
mod presence;
mod seats;
mod unloaded;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, mpsc};

use async_trait::async_trait;
use parking_lot::Mutex;
use tenuto_protocol::{
    Error, ErrorCode, Event, EventJson, Handle, Labels, MessageId, OpenRequest, Result, SessionId, SessionMetadata,
    SessionState, Timestamp, ToolCallId, WatchEntry,
};
use tokio::sync::{Semaphore, oneshot, watch};

use self::failure::Attempt;
pub use self::files::create_private_folder;
use self::open::{Database, Opened};
use self::writer::{Job, Write, Writer};
use crate::{Claim, Commit, LogQuery, Page, Paged, Relay, RelayId, RunRecord, SessionRecord, Store, Tracking};

const READERS: usize = 4;

/// Touches the disk, and starts its thread, only when it is first used.
pub struct SqliteStore {
    file: PathBuf,
    writer: OnceLock<mpsc::Sender<Box<dyn Job>>>,
    foreign_writes: watch::Sender<()>,
    /// Readers have connections of their own, so a long read holds up no commit.
    readers: Mutex<Readers>,
    read_slots: Semaphore,
}

#[derive(Default)]
struct Readers {
    opened: Option<Arc<Opened>>,
    idle: Vec<Database>,
}

impl SqliteStore {
    pub fn new(home: &Path) -> Self {
        Self {
            file: home.join("tenuto.db"),
            writer: OnceLock::new(),
            foreign_writes: watch::Sender::default(),
            readers: Mutex::default(),
            read_slots: Semaphore::new(READERS),
        }
    }

    async fn write<T: Send + 'static>(&self, work: impl FnOnce(&Database) -> Attempt<T> + Send + 'static) -> Result<T> {
        self.submit(work, false).await
    }

    async fn submit<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Database) -> Attempt<T> + Send + 'static,
        erases: bool,
    ) -> Result<T> {
        let writer = self.writer.get_or_init(|| {
            let (sender, jobs) = mpsc::channel();
            let writer = Writer::new(self.file.clone(), self.foreign_writes.clone());
            // If the thread cannot start, the channel closes and every write reports it.
            let _ = std::thread::Builder::new().name("store".into()).spawn(move || writer.run(&jobs));
            sender
        });
        let (reply, replied) = oneshot::channel();
        let _ = writer.send(Box::new(Write { work: Some(work), result: None, erases, reply }));
        replied.await.map_err(thread_lost)?
    }

    /// Runs `work` on one snapshot of the file.
    async fn query<T: Send + 'static>(&self, work: impl FnOnce(&Database) -> Attempt<T> + Send + 'static) -> Result<T> {
        let _slot = self.read_slots.acquire().await;
        let (opened, file) = (self.opened().await?, self.file.clone());
        let idle = self.readers.lock().idle.pop().filter(|idle| Arc::ptr_eq(&idle.opened, &opened));
        let read = move || {
            let database = idle.map_or_else(|| Database::for_reading(&file, opened), Ok)?;
            let snapshot = database.sql.unchecked_transaction()?;
            let found = work(&database);
            drop(snapshot);
            Ok((found, database))
        };
        let explain = |failure: failure::Failure| failure.explain(&self.file);
        let (found, database) = tokio::task::spawn_blocking(read).await.map_err(thread_lost)?.map_err(explain)?;
        self.readers.lock().idle.push(database);
        found.map_err(explain)
    }

    /// Only the writer opens the file, as only it may create and migrate it.
    async fn opened(&self) -> Result<Arc<Opened>> {
        if let Some(opened) = self.readers.lock().opened.clone().filter(|opened| opened.is_current(&self.file)) {
            return Ok(opened);
        }
        *self.readers.lock() = Readers::default();
        let opened = self.write(|database| Ok(database.opened.clone())).await?;
        Ok(self.readers.lock().opened.insert(opened).clone())
    }

    /// Does not create the file.
    async fn find_if_present<T: Send + 'static>(&self, find: fn(&Database) -> Attempt<Vec<T>>) -> Result<Vec<T>> {
        if files::identity(&self.file).is_none() { Ok(Vec::new()) } else { self.query(find).await }
    }

    async fn park_orphans(&self) -> Result<()> {
        match self.find_if_present(Database::dead_owners).await? {
            dead if dead.is_empty() => Ok(()),
            dead => self.write(move |database| database.park_sessions_of(&dead)).await,
        }
    }
}

fn thread_lost(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorCode::StoreUnavailable, format!("The store's thread has stopped ({cause}). Restart the runtime."))
}

#[async_trait]
impl Store for SqliteStore {
    async fn claim(&self, id: &SessionId) -> Result<Claim> {
        let id = id.clone();
        self.write(move |database| database.claim(&id)).await
    }

    async fn commit(&self, commit: Commit) -> Result<()> {
        self.write(move |database| database.commit(&commit)).await
    }

    async fn release(&self, id: &SessionId) -> Result<()> {
        let id = id.clone();
        self.write(move |database| database.release(&id, true)).await
    }

    async fn abandon(&self, id: &SessionId) -> Result<()> {
        let id = id.clone();
        self.write(move |database| database.release(&id, false)).await
    }

    async fn delete(&self, id: &SessionId) -> Result<bool> {
        let id = id.clone();
        self.submit(move |database| database.delete(&id), true).await
    }

    async fn session(&self, id: &SessionId) -> Result<Option<SessionRecord>> {
        let id = id.clone();
        self.query(move |database| database.session(&id)).await
    }

    async fn recent_sessions(&self, cwd: Option<String>, limit: Option<usize>) -> Result<Vec<SessionMetadata>> {
        self.query(move |database| database.recent_sessions(cwd.as_deref(), limit)).await
    }

    async fn page_sessions(
        &self,
        labels: Labels,
        state: Option<SessionState>,
        page: Page,
    ) -> Result<Paged<SessionMetadata>> {
        if state.is_some() {
            self.park_orphans().await?;
        }
        self.query(move |database| database.page_sessions(&labels, state, page)).await
    }

    async fn read(&self, id: &SessionId, query: LogQuery) -> Result<Paged<(u64, EventJson)>> {
        let id = id.clone();
        self.query(move |database| database.read(&id, &query)).await
    }

    async fn events_after(&self, id: &SessionId, seq: u64) -> Result<Paged<Event>> {
        let id = id.clone();
        self.query(move |database| database.events_after(&id, seq)).await
    }

    async fn checkpoint(&self, id: &SessionId) -> Result<Option<String>> {
        let id = id.clone();
        self.query(move |database| database.checkpoint(&id)).await
    }

    async fn find(&self, id: &SessionId, handle: &Handle) -> Result<Option<Event>> {
        let (id, handle) = (id.clone(), handle.to_string());
        self.query(move |database| database.find(&id, &handle)).await
    }

    async fn run(&self, id: &SessionId, message: &MessageId) -> Result<Option<RunRecord>> {
        let (id, message) = (id.clone(), message.clone());
        self.query(move |database| database.run(&id, &message)).await
    }

    async fn open_requests(&self, session: Option<SessionId>, page: Page) -> Result<Paged<OpenRequest>> {
        self.query(move |database| database.open_requests(session.as_ref(), page)).await
    }

    async fn sessions_with_call(&self, id: &ToolCallId) -> Result<Vec<SessionId>> {
        let id = id.clone();
        self.query(move |database| database.sessions_with_call(&id)).await
    }

    async fn feed(&self, page: Page) -> Result<Vec<WatchEntry>> {
        self.query(move |database| database.feed(page)).await
    }

    async fn feed_end(&self) -> Result<u64> {
        self.query(Database::feed_end).await
    }

    async fn changed_since(&self, position: u64) -> Result<Vec<SessionId>> {
        self.query(move |database| database.changed_since(position)).await
    }

    async fn deadlines(&self) -> Result<Vec<(SessionId, Timestamp)>> {
        self.park_orphans().await?;
        self.find_if_present(Database::deadlines).await
    }

    async fn unfinished(&self) -> Result<Vec<SessionId>> {
        self.park_orphans().await?;
        self.find_if_present(Database::unfinished).await
    }

    async fn relay(&self, id: &SessionId, command: String) -> Result<Option<RelayId>> {
        let id = id.clone();
        self.write(move |database| database.relay(&id, &command)).await
    }

    async fn track(&self, relay: RelayId) -> Result<Tracking> {
        self.query(move |database| database.track(relay)).await
    }

    async fn withdraw(&self, relay: RelayId) -> Result<bool> {
        self.write(move |database| database.withdraw(relay)).await
    }

    async fn take_relays(&self) -> Result<Vec<Relay>> {
        match files::identity(&self.file).is_some() && self.query(Database::has_relays).await? {
            true => self.write(Database::take_relays).await,
            false => Ok(Vec::new()),
        }
    }

    async fn reply(&self, relay: RelayId, verdict: String) -> Result<()> {
        self.write(move |database| database.reply(relay, &verdict)).await
    }

    fn foreign_writes(&self) -> watch::Receiver<()> {
        self.foreign_writes.subscribe()
    }
}
