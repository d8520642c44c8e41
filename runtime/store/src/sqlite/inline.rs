//! SQLite with no thread of its own.

use std::path::PathBuf;
use std::sync::{Arc, Weak};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;

use super::files;
use super::writer::Writer;
use crate::backend::{Backend, Errand};
use crate::news::Subscribers;

/// Every errand runs on its caller's thread, and every wait is on tokio's clock.
pub(crate) struct InlineSqlite {
    file: PathBuf,
    writer: Arc<Mutex<Writer>>,
}

impl InlineSqlite {
    pub fn new(file: PathBuf, subscribers: Subscribers) -> Self {
        let writer = Arc::new(Mutex::new(Writer::new(file.clone(), subscribers)));
        tokio::spawn(keep_watching(Arc::downgrade(&writer)));
        Self { file, writer }
    }
}

async fn keep_watching(writer: Weak<Mutex<Writer>>) {
    while let Some(pause) = writer.upgrade().map(|writer| writer.lock().watch()) {
        tokio::time::sleep(pause).await;
    }
}

#[async_trait]
impl Backend for InlineSqlite {
    fn write(&self, errand: Box<dyn Errand>) {
        self.writer.lock().write(vec![errand]);
    }

    async fn read(&self, errand: Box<dyn Errand>) {
        self.writer.lock().read(errand);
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
        self.writer.lock().close();
    }
}
