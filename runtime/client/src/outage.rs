//! How long things wait for a runtime that is away.

use std::time::Duration;

use tenuto_protocol::{Error, ErrorCode, Result};
use tokio::time::{sleep, timeout};
use uuid::Uuid;

use crate::link::Link;

/// How long a call waits for a runtime that is away, if the client itself would wait for ever.
pub(crate) const PATIENCE: Duration = Duration::from_secs(5);

/// Pauses that double up to a cap.
#[derive(Clone, Copy)]
pub(crate) struct Backoff {
    pause: Duration,
    longest: Duration,
}

impl Backoff {
    pub const fn new(first: Duration, longest: Duration) -> Self {
        Self { pause: first, longest }
    }

    /// For a runtime or a store that is expected back at any moment.
    pub const fn brisk() -> Self {
        Self::new(Duration::from_millis(10), Duration::from_secs(1))
    }

    /// Each pause is shortened by up to a quarter, so that clients that failed together do not return together.
    pub fn next(&mut self) -> Duration {
        let pause = self.pause;
        self.pause = self.longest.min(pause * 2);
        pause - pause * u32::from(Uuid::new_v4().as_bytes()[0]) / 1024
    }

    pub async fn wait(&mut self) {
        sleep(self.next()).await;
    }
}

/// Whether the same request may fare better later, with nothing changed but the health of the runtime or its store.
pub(crate) fn is_outage(error: &Error) -> bool {
    use ErrorCode::{ConnectionLost, ShuttingDown, StoreUnavailable, TooManyRequests};
    matches!(error.code, ConnectionLost | ShuttingDown | StoreUnavailable | TooManyRequests)
}

impl Link {
    /// Gives up on `call` once the runtime has been away for `patience` at a stretch.
    pub async fn within_outage<T>(
        &self,
        method: &str,
        patience: Duration,
        call: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        if !self.never_gives_up {
            return call.await;
        }
        let mut is_up = self.is_up.subscribe();
        let mut was_sent = *is_up.borrow();
        let away = async {
            loop {
                let _ = is_up.wait_for(|is_up| !is_up).await;
                if timeout(patience, is_up.wait_for(|is_up| *is_up)).await.is_err() {
                    return;
                }
                was_sent = true;
            }
        };
        tokio::select! {
            biased;
            reply = call => return reply,
            () = away => {}
        }
        let fate = if was_sent { "may or may not have taken effect" } else { "was not sent" };
        let message = format!(
            "The runtime has been out of reach for {patience:?}, and {method} {fate}. \
             The client keeps reconnecting: check that the runtime is up, and try again."
        );
        Err(Error::new(ErrorCode::ConnectionLost, message).with("reconnecting", true))
    }

    /// Repeats a read through any outage, until it is answered or the client closes.
    pub async fn through_outages<T, F: Future<Output = Result<T>>>(&self, read: impl Fn() -> F) -> Result<T> {
        let mut backoff = Backoff::brisk();
        loop {
            match read().await {
                Err(error) if is_outage(&error) => match self.why_closed() {
                    Some(reason) => return Err(reason),
                    None => backoff.wait().await,
                },
                reply => return reply,
            }
        }
    }
}
