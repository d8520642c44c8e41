//! Loading sessions that nobody has asked for: those whose deadline has come, and threads that were cut off.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tenuto_protocol::{ErrorCode, Result, SessionId, Timestamp};

use crate::sessions::{Live, Needs};
use crate::{Runtime, Unattended};

/// Another runtime may park a session or die, and the clock may jump, without a word to this one.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

pub(crate) async fn keep(runtime: Arc<Runtime>) {
    loop {
        let pause = wake_all(&runtime).await.unwrap_or_else(|error| {
            tracing::debug!("cannot look for sessions to wake: {error}");
            LOOK_AGAIN
        });
        let _ = tokio::time::timeout(pause.min(LOOK_AGAIN), runtime.signals.work_parked.notified()).await;
    }
}

/// Returns the time until there is more to do.
async fn wake_all(runtime: &Arc<Runtime>) -> Result<Duration> {
    let deadlines = runtime.store.deadlines().await?;
    let now = Timestamp::now();
    let overdue = deadlines.iter().filter(|(_, deadline)| *deadline <= now).map(|(id, _)| id);
    // Loading is enough for these, since the engine looks at the time first.
    let mut has_woken = wake(runtime, overdue, |_| {}).await;
    if runtime.options.unattended == Unattended::Always && runtime.options.config.default_endpoint().is_ok() {
        let unfinished = runtime.store.unfinished().await?;
        has_woken |= wake(runtime, unfinished.iter().filter(|id| !runtime.quotas.is_waiting(id)), Live::go_on).await;
    }
    let next = deadlines.iter().find(|(_, deadline)| *deadline > now).map(|(_, next)| next.since(now));
    Ok(if has_woken { Duration::ZERO } else { next.unwrap_or(LOOK_AGAIN) })
}

/// Returns whether any session woke.
async fn wake(runtime: &Arc<Runtime>, ids: impl Iterator<Item = &SessionId>, act: fn(&mut Live)) -> bool {
    let ask = |id| {
        runtime.ask(id, Needs::Stored, move |live| {
            act(live);
            Ok(())
        })
    };
    let woken = join_all(ids.map(ask)).await;
    for error in woken.iter().filter_map(|it| it.as_ref().err()).filter(|error| error.code != ErrorCode::SessionInUse) {
        tracing::debug!("cannot wake a session: {error}");
    }
    woken.iter().any(Result::is_ok)
}
