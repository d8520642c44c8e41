//! Acting on what other runtimes write to the store.

use std::sync::Arc;
use std::time::Duration;

use tenuto_protocol::Result;
use tokio::time::{Instant, sleep_until};

use crate::{Runtime, relay};

/// A deletion leaves no event, so every listener is told to look, but only this long after a write.
const TELL_EVERYONE: Duration = Duration::from_secs(1);
/// With more new events than this, telling everyone is cheaper than finding whom they concern.
const EVENTS_SEARCHED: u64 = 10_000;

pub(crate) async fn follow(runtime: Arc<Runtime>) {
    let (mut foreign_writes, mut seen, mut everyone_at) = (runtime.store.foreign_writes(), 0, None);
    loop {
        tokio::select! {
            Ok(()) = foreign_writes.changed() => {
                everyone_at.get_or_insert(Instant::now() + TELL_EVERYONE);
                if let Err(error) = relay::receive(&runtime).await.and(tell_concerned(&runtime, &mut seen).await) {
                    tracing::debug!("cannot read what another runtime wrote: {error}");
                }
            }
            () = sleep_until(everyone_at.unwrap_or_else(Instant::now)), if everyone_at.is_some() => {
                everyone_at = None;
                tell_everyone(&runtime);
            }
            else => return,
        }
    }
}

async fn tell_concerned(runtime: &Runtime, seen: &mut u64) -> Result<()> {
    runtime.signals.work_parked.notify_one();
    runtime.signals.mail_changed();
    let end = runtime.store.feed_end().await?;
    let before = std::mem::replace(seen, end);
    if end.abs_diff(before) > EVENTS_SEARCHED {
        tell_everyone(runtime);
    } else if end != before {
        for session in runtime.store.changed_since(before).await? {
            runtime.signals.session_changed(&session, true);
            runtime.taps.another_runtime_wrote(Some(&session));
        }
    }
    Ok(())
}

fn tell_everyone(runtime: &Runtime) {
    runtime.signals.anything_changed();
    runtime.taps.another_runtime_wrote(None);
}
