//! Loading sessions that nobody has asked for: those whose deadline has come, and threads that were cut off.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tenuto_protocol::{ErrorCode, Result, SessionId, Timestamp};
use tokio::time::Instant;

use crate::Runtime;
use crate::sessions::{Live, Needs};

/// Another runtime may park a session or die, and the clock may jump, without a word to this one.
const LOOK_AGAIN: Duration = Duration::from_secs(1);
/// Sessions that may have taken a runtime down are woken this far apart, so that the next crash shows which one did.
const BETWEEN_SUSPECTS: Duration = Duration::from_millis(250);

/// The deadlines that this runtime does not learn from the store: those of the sessions that rest here with their
/// clients, and, if it wakes only its own sessions, of those that it has parked.
#[derive(Default)]
pub(crate) struct Alarms {
    set: Mutex<AlarmsBothWays>,
    /// A session that is being woken is claimed, and so hidden from whoever else looks for deadlines in the store.
    waking: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct AlarmsBothWays {
    by_session: HashMap<SessionId, Timestamp>,
    by_time: BTreeSet<(Timestamp, SessionId)>,
}

impl Alarms {
    pub fn set(&self, id: &SessionId, deadline: Option<Timestamp>) {
        let mut alarms = self.set.lock();
        if let Some(earlier) = alarms.by_session.remove(id) {
            alarms.by_time.remove(&(earlier, id.clone()));
        }
        if let Some(deadline) = deadline {
            alarms.by_session.insert(id.clone(), deadline);
            alarms.by_time.insert((deadline, id.clone()));
        }
    }

    fn has(&self, id: &SessionId) -> bool {
        self.set.lock().by_session.contains_key(id)
    }

    /// Those that are due, and the next one.
    fn up_to(&self, now: Timestamp) -> Vec<(SessionId, Timestamp)> {
        let alarms = self.set.lock();
        let due = alarms.by_time.iter().take_while(|(deadline, _)| *deadline <= now).count();
        alarms.by_time.iter().take(due + 1).map(|(deadline, id)| (id.clone(), *deadline)).collect()
    }
}

pub(crate) async fn keep(runtime: Arc<Runtime>) {
    let mut next_suspect = Instant::now();
    loop {
        let pause = wake_all(&runtime, &mut next_suspect).await.unwrap_or_else(|error| {
            tracing::debug!("cannot look for sessions to wake: {error}");
            LOOK_AGAIN
        });
        let _ = tokio::time::timeout(pause.min(LOOK_AGAIN), runtime.signals.work_parked.notified()).await;
    }
}

/// Returns when the sessions whose deadlines have passed have been loaded, which stores whether they have stalled.
pub(crate) async fn catch_up(runtime: &Arc<Runtime>) -> Result<()> {
    let now = Timestamp::now();
    let _waking = runtime.alarms.waking.lock().await;
    while !runtime.is_read_only() {
        let deadlines = deadlines(runtime, now).await?;
        let due = deadlines.iter().filter(|(_, deadline)| *deadline < now).map(|(id, _)| id);
        if !wake(runtime, due, Live::go_on).await {
            break;
        }
    }
    Ok(())
}

/// Loads a session ahead of its deadline, if this runtime would load it then.
pub(crate) async fn load_early(runtime: &Arc<Runtime>, id: &SessionId) {
    if runtime.options.wakes_any_session() || runtime.alarms.has(id) {
        wake_one(runtime, id, |_| {}).await;
    }
}

/// The earliest of the deadlines that this runtime heeds.
async fn deadlines(runtime: &Runtime, now: Timestamp) -> Result<Vec<(SessionId, Timestamp)>> {
    let mut deadlines = Vec::new();
    if runtime.options.wakes_any_session() {
        deadlines = runtime.store.deadlines().await?;
    }
    deadlines.extend(runtime.alarms.up_to(now));
    Ok(deadlines)
}

/// Returns the time until there is more to do.
async fn wake_all(runtime: &Arc<Runtime>, next_suspect: &mut Instant) -> Result<Duration> {
    let waking = runtime.alarms.waking.lock().await;
    let now = Timestamp::now();
    let deadlines = deadlines(runtime, now).await?;
    let next = deadlines.iter().filter(|(_, deadline)| *deadline > now).map(|(_, next)| next.since(now)).min();
    let mut pause = next.unwrap_or(LOOK_AGAIN);
    let overdue = deadlines.iter().filter(|(_, deadline)| *deadline <= now).map(|(id, _)| id);
    let mut has_woken = wake(runtime, overdue, Live::go_on).await;
    drop(waking);
    if runtime.options.carries_work_on() {
        let unfinished = runtime.store.unfinished().await?;
        has_woken |= wake(runtime, unfinished.iter().filter(|id| !runtime.quotas.is_waiting(id)), Live::go_on).await;
        if let Some(suspect) = runtime.store.suspect().await? {
            if *next_suspect <= Instant::now() {
                wake_one(runtime, &suspect, Live::go_on).await;
                *next_suspect = Instant::now() + BETWEEN_SUSPECTS;
            }
            pause = pause.min(BETWEEN_SUSPECTS);
        }
    }
    Ok(if has_woken { Duration::ZERO } else { pause })
}

/// Returns whether any session woke.
async fn wake(runtime: &Arc<Runtime>, ids: impl Iterator<Item = &SessionId>, act: fn(&mut Live)) -> bool {
    join_all(ids.map(|id| wake_one(runtime, id, act))).await.contains(&true)
}

async fn wake_one(runtime: &Arc<Runtime>, id: &SessionId, act: fn(&mut Live)) -> bool {
    let woken = runtime.ask(id, Needs::Stored, move |live| {
        act(live);
        Ok(())
    });
    let Err(error) = woken.await else { return true };
    match error.code {
        ErrorCode::SessionInUse => {}
        // Another runtime has deleted it.
        ErrorCode::SessionNotFound => runtime.alarms.set(id, None),
        _ => tracing::debug!("cannot wake a session: {error}"),
    }
    false
}
