//! A runtime's side of a detached command, whichever runtime started it.

use std::fs;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::Sender;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};

use super::{CommandFolder, Progress};
use crate::Outcome;

pub(super) const CONTROL: &str = "control";
pub(super) const END: &str = "end";

const LOOK_AGAIN: Duration = Duration::from_millis(100);
const LOOK_AGAIN_WHILE_STOPPING: Duration = Duration::from_millis(10);
/// This is a little longer than a supervisor waits for a process that survives SIGKILL.
const PATIENCE: Duration = Duration::from_secs(15);
const PIECE_BYTES: u64 = 64 << 10;

const NO_END: &str = "The command is gone and left no exit code, as happens when its machine restarts. Its outcome is \
    unknown: check before you repeat it.";

/// What a keeper writes last.
#[derive(Serialize, Deserialize)]
pub(super) struct End {
    pub text: String,
    pub is_error: bool,
}

impl CommandFolder {
    /// Passes a detached command's output on until it ends. Gives `None` if it is not on this machine.
    pub async fn follow(self, progress: Sender<Progress>) -> Option<Outcome> {
        let mut passed_on = 0;
        let mut is_first = true;
        loop {
            let folder = self.clone();
            // Its life is looked at first, so that what is read after its end is all that it printed.
            let look =
                move || (folder.is_alive(), folder.0.join(CONTROL).exists(), folder.read(passed_on, PIECE_BYTES).1);
            let (is_alive, is_here, piece) = spawn_blocking(look).await.ok()?;
            if !is_here {
                return None;
            }
            if piece.end > passed_on {
                passed_on = piece.end;
                let _ = progress.send(Progress::Printed(piece)).await;
            }
            if !is_alive {
                return spawn_blocking(move || self.outcome()).await.ok();
            }
            if std::mem::take(&mut is_first) {
                let _ = progress.send(Progress::Found).await;
            }
            sleep(LOOK_AGAIN).await;
        }
    }

    /// Returns when a detached command's processes are gone.
    pub async fn stop(self) {
        let deadline = Instant::now() + PATIENCE;
        while Instant::now() < deadline {
            let folder = self.clone();
            if !spawn_blocking(move || folder.ask_to_stop()).await.unwrap_or(false) {
                return;
            }
            sleep(LOOK_AGAIN_WHILE_STOPPING).await;
        }
    }

    fn outcome(&self) -> Outcome {
        match fs::read(self.0.join(END)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()) {
            Some(End { text, is_error }) => Outcome { text, is_error, ..Outcome::default() },
            None => Outcome::failure(NO_END.into()),
        }
    }
}
