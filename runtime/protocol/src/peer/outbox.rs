use std::io::Write as _;

use parking_lot::Mutex;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::{Notify, watch};

use super::Dialect;
use crate::limits;

/// The bytes that wait to be written to one connection. Adding to it never waits, so a slow reader holds up nobody.
#[derive(Default)]
pub(super) struct Outbox {
    pub dialect: Dialect,
    state: Mutex<State>,
    filled: Notify,
    drained: Notify,
    /// Nothing more will be written.
    dead: watch::Sender<bool>,
}

#[derive(Default)]
struct State {
    frames: Vec<u8>,
    /// Counts `frames`, and what the writer has taken and not yet written.
    backlog: usize,
    closing: bool,
}

const WRITE_BYTES: usize = 256 * 1024;

impl Outbox {
    pub fn new(dialect: Dialect) -> Self {
        Self { dialect, ..Self::default() }
    }

    /// Queues one frame whose body is `parts`, joined.
    pub fn push(&self, parts: &[&str]) {
        let mut state = self.state.lock();
        if state.closing {
            return;
        }
        if state.backlog > limits::BACKLOG_CLOSED {
            drop(state);
            tracing::warn!("closing a connection that is too far behind");
            return self.kill();
        }
        let before = state.frames.len();
        if self.dialect == Dialect::V3 {
            let length: usize = parts.iter().map(|part| part.len()).sum();
            let _ = write!(state.frames, "Content-Length: {length}\r\n\r\n");
        }
        parts.iter().for_each(|part| state.frames.extend_from_slice(part.as_bytes()));
        if self.dialect == Dialect::Acp {
            state.frames.push(b'\n');
        }
        state.backlog += state.frames.len() - before;
        self.filled.notify_one();
    }

    pub fn backlog(&self) -> usize {
        self.state.lock().backlog
    }

    pub async fn drained_to(&self, bytes: usize) {
        loop {
            let drained = self.drained.notified();
            if self.backlog() <= bytes {
                return;
            }
            drained.await;
        }
    }

    /// Takes no more frames, and writes those that it has.
    pub fn close(&self) {
        self.state.lock().closing = true;
        self.filled.notify_one();
    }

    pub fn kill(&self) {
        *self.state.lock() = State { closing: true, ..State::default() };
        self.dead.send_replace(true);
    }

    pub async fn died(&self) {
        let _ = self.dead.subscribe().wait_for(|dead| *dead).await;
    }

    pub async fn write_to(&self, mut output: impl AsyncWrite + Unpin) {
        tokio::select! {
            biased;
            _ = self.write_until_closed(&mut output) => {}
            _ = self.died() => {}
        }
        self.kill();
    }

    async fn write_until_closed(&self, output: &mut (impl AsyncWrite + Unpin)) -> std::io::Result<()> {
        loop {
            let (frames, closing) = {
                let mut state = self.state.lock();
                (std::mem::take(&mut state.frames), state.closing)
            };
            for piece in frames.chunks(WRITE_BYTES) {
                self.write_piece(output, piece).await?;
                let mut state = self.state.lock();
                state.backlog = state.backlog.saturating_sub(piece.len());
                self.drained.notify_waiters();
            }
            if closing {
                return output.shutdown().await;
            }
            self.filled.notified().await;
        }
    }

    async fn write_piece(&self, output: &mut (impl AsyncWrite + Unpin), piece: &[u8]) -> std::io::Result<()> {
        let mut write = std::pin::pin!(async {
            output.write_all(piece).await?;
            output.flush().await
        });
        loop {
            if let Ok(written) = tokio::time::timeout(limits::STALL, &mut write).await {
                return written;
            }
            let state = self.state.lock();
            if state.closing || state.backlog > limits::BACKLOG_STALLED {
                tracing::warn!("closing a connection that has stopped reading");
                return Err(std::io::ErrorKind::TimedOut.into());
            }
        }
    }
}
