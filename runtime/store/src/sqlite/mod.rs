//! The embedded store: one SQLite file in WAL mode, which several runtimes may share.

mod changes;
mod failure;
mod files;
mod inline;
mod open;
mod packing;
mod parts;
mod presence;
mod statements;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, oneshot};

pub(crate) use self::failure::explain;
pub use self::files::create_private_folder;
pub(crate) use self::inline::InlineSqlite;
pub(crate) use self::open::Database;
use self::open::Opened;
use self::writer::{Order, Writer};
use crate::backend::{Backend, Errand, READERS};
use crate::news::Subscribers;
use crate::{StoreError, StoreResult};

/// How long closing waits for the reads that are under way.
const LAST_READS: Duration = Duration::from_secs(1);

pub(crate) fn file_in(home: &Path) -> PathBuf {
    home.join("tenuto.db")
}

/// Touches the disk, and starts its thread, only when it is first used.
pub(crate) struct Sqlite {
    file: Arc<PathBuf>,
    writer: OnceLock<mpsc::Sender<Order>>,
    subscribers: Subscribers,
    readers: Mutex<Readers>,
    read_slots: Semaphore,
}

#[derive(Default)]
struct Readers {
    opened: Option<Arc<Opened>>,
    idle: Vec<Database>,
}

impl Sqlite {
    pub fn new(file: PathBuf, subscribers: Subscribers) -> Self {
        let (writer, readers) = Default::default();
        Self { file: file.into(), writer, subscribers, readers, read_slots: Semaphore::new(READERS) }
    }

    fn order(&self, order: Order) {
        let writer = self.writer.get_or_init(|| {
            let (sender, orders) = mpsc::channel();
            let writer = Writer::new(self.file.to_path_buf(), self.subscribers.clone());
            // If the thread cannot start, the channel closes and every write reports it.
            let _ = std::thread::Builder::new().name("store".into()).spawn(move || writer.run(&orders));
            sender
        });
        let _ = writer.send(order);
    }

    /// Only the writer opens the file, as only it may create and migrate it.
    async fn opened(&self) -> StoreResult<Arc<Opened>> {
        if let Some(opened) = self.readers.lock().opened.clone().filter(|opened| opened.is_current(&self.file)) {
            return Ok(opened);
        }
        *self.readers.lock() = Readers::default();
        let (reply, replied) = oneshot::channel();
        self.order(Order::Open(reply));
        let opened = replied.await.map_err(StoreError::thread_lost)??;
        Ok(self.readers.lock().opened.insert(opened).clone())
    }
}

#[async_trait]
impl Backend for Sqlite {
    fn write(&self, errand: Box<dyn Errand>) {
        self.order(Order::Write(errand));
    }

    async fn read(&self, mut errand: Box<dyn Errand>) {
        let _slot = self.read_slots.acquire().await;
        let (opened, file) = match self.opened().await {
            Ok(opened) => (opened, self.file.clone()),
            Err(error) => return errand.finish(Err(error)),
        };
        let idle = self.readers.lock().idle.pop().filter(|idle| Arc::ptr_eq(&idle.opened, &opened));
        let read = move || {
            let database = idle.map_or_else(|| Database::for_reading(&file, opened), Ok);
            let (found, database) = match database {
                Ok(database) => (database.on_snapshot(|| errand.run(&database)), Some(database)),
                Err(failure) => (Err(failure), None),
            };
            errand.finish(found.map_err(|failure| explain(failure, &file)));
            database
        };
        let database = tokio::task::spawn_blocking(read).await;
        self.readers.lock().idle.extend(database.ok().flatten());
    }

    fn exists(&self) -> bool {
        files::identity(&self.file).is_some()
    }

    fn lease(&self) -> Duration {
        Duration::ZERO
    }

    fn is_leased(&self, _: &str) -> bool {
        true
    }

    /// The last connection to close moves the write-ahead log into the file and removes it, so the readers go first.
    async fn close(&self) {
        if self.writer.get().is_none() {
            return;
        }
        let _no_reads = tokio::time::timeout(LAST_READS, self.read_slots.acquire_many(READERS as u32)).await;
        *self.readers.lock() = Readers::default();
        let (reply, closed) = oneshot::channel();
        self.order(Order::Close(reply));
        let _ = closed.await;
    }
}
