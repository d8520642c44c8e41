//! Rewinding a session: finding its points in the log, and seeing an unfinished rewind through.
//!
//! `tenuto_tools::rewind` does all that concerns files. The rewind itself is a step of the session's own task, in
//! `sessions/rewinding.rs`, so that no run can start in the middle of it.

pub(crate) mod recovery;
pub(crate) mod survey;

use std::io;

use tenuto_protocol::{Error, ErrorCode, Result, SessionId};
use tenuto_tools::rewind::Archives;

use crate::Runtime;

impl Runtime {
    pub(crate) fn archives(&self) -> Archives {
        Archives::new(&self.options.home, &self.tenant().name)
    }

    pub(crate) async fn erase_copies_of(&self, id: &SessionId) {
        let (archives, id) = (self.archives(), id.clone());
        if archives.has_any_of(&id)
            && let Err(cause) = on_disk(move || archives.erase(&id)).await
        {
            tracing::warn!("cannot erase a deleted session's copies of files: {cause}");
        }
    }
}

pub(crate) async fn on_disk<T: Send + 'static>(work: impl FnOnce() -> io::Result<T> + Send + 'static) -> io::Result<T> {
    tokio::task::spawn_blocking(work).await?
}

pub(crate) fn unreadable<T>(result: io::Result<T>) -> Result<T> {
    result.map_err(|cause| {
        let message = format!("Cannot read what the session has changed: {cause}. Check the files' permissions.");
        Error::new(ErrorCode::Failure, message)
    })
}
