//! Whether a session can go back.

use tenuto_protocol::{Error, ErrorCode, Result, Timestamp};

use super::Situation;

impl Situation {
    /// Fails as `session_busy` if anything is under way that could change the conversation or a file.
    pub fn check_is_at_rest(&self) -> Result<()> {
        if let Some(record) = self.state.jobs.running().next() {
            let id = &record.job.id;
            let cure =
                format!("The session has the job {id} under way. Wait for it, or end it with session.tasks.cancel.");
            return Err(Error::new(ErrorCode::SessionBusy, cure));
        }
        let is_busy = self.has_work()
            || !self.state.queue.is_empty()
            || !self.state.calls.is_empty()
            || self.volatile.effects.recap().is_some()
            || self.is_stopping();
        if is_busy {
            return Err(Error::new(
                ErrorCode::SessionBusy,
                "The session has work under way. Wait for it, or abort it.",
            ));
        }
        Ok(())
    }

    pub fn tracks_files(&self) -> bool {
        self.state.tracks_files()
    }

    /// When the session was created.
    pub fn began(&self) -> Timestamp {
        self.state.began
    }
}
