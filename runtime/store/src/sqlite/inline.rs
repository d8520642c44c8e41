//! SQLite with no thread of its own.

use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;

use super::files;
use super::writer::Writer;
use crate::StoreError;
use crate::backend::{Backend, Errand};
use crate::news::Subscribers;

/// Every errand runs on its caller's thread, and every wait is on tokio's clock.
pub(crate) struct InlineSqlite {
    file: PathBuf,
    /// This is `None` once the store has been closed.
    writer: Arc<Mutex<Option<Writer>>>,
}

impl InlineSqlite {
    pub fn new(file: PathBuf, subscribers: Subscribers) -> Self {
        let writer = Arc::new(Mutex::new(Some(Writer::new(file.clone(), subscribers))));
        tokio::spawn(keep_watching(Arc::downgrade(&writer)));
        Self { file, writer }
    }

    fn run(&self, errand: Box<dyn Errand>, run: impl FnOnce(&mut Writer, Box<dyn Errand>)) {
        match &mut *self.writer.lock() {
            Some(writer) => run(writer, errand),
            None => {
                errand.finish(Err(StoreError::Unusable("The store has been closed. Start the runtime again.".into())))
            }
        }
    }
}

async fn keep_watching(writer: Weak<Mutex<Option<Writer>>>) {
    while let Some(pause) = writer.upgrade().and_then(|writer| writer.lock().as_mut().map(Writer::watch)) {
        tokio::time::sleep(pause).await;
    }
}

#[async_trait]
impl Backend for InlineSqlite {
    fn write(&self, errand: Box<dyn Errand>) {
        self.run(errand, |writer, errand| writer.write(vec![errand]));
    }

    async fn read(&self, errand: Box<dyn Errand>) {
        self.run(errand, Writer::read);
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

    async fn close(&self) {
        *self.writer.lock() = None;
    }
}
