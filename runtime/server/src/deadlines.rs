//! The deadlines of sessions that no runtime has loaded.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tenuto_protocol::{ErrorCode, Result, Timestamp};

use crate::Runtime;
use crate::sessions::Needs;

/// Another runtime may park a session or die, and the clock may jump, without a word to this one.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

pub(crate) async fn keep(runtime: Arc<Runtime>) {
    loop {
        let pause = wake_overdue(&runtime).await.unwrap_or_else(|error| {
            tracing::debug!("cannot act on deadlines: {error}");
            LOOK_AGAIN
        });
        let _ = tokio::time::timeout(pause.min(LOOK_AGAIN), runtime.signals.deadline_parked.notified()).await;
    }
}

/// Loading a session is enough, since its engine looks at the time first. Returns the time to the next deadline.
async fn wake_overdue(runtime: &Arc<Runtime>) -> Result<Duration> {
    let deadlines = runtime.store.deadlines().await?;
    let now = Timestamp::now();
    let overdue = deadlines.iter().filter(|(_, deadline)| *deadline <= now);
    let woken = join_all(overdue.map(|(id, _)| runtime.ask(id, Needs::Stored, |_| Ok(())))).await;
    if woken.iter().any(Result::is_ok) {
        return Ok(Duration::ZERO);
    }
    if let Some(error) = woken.into_iter().filter_map(Result::err).find(|error| error.code != ErrorCode::SessionInUse) {
        tracing::debug!("cannot wake a session for its deadline: {error}");
    }
    Ok(deadlines.iter().find(|(_, deadline)| *deadline > now).map_or(LOOK_AGAIN, |(_, next)| next.since(now)))
}
