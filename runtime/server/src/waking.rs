//! Loading sessions that nobody has asked for: those whose deadline has come, and threads that were cut off.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tenuto_protocol::{ErrorCode, Result, SessionId, Timestamp};
use tokio::time::Instant;

use crate::sessions::{Live, Needs};
use crate::{Runtime, Unattended};

/// Another runtime may park a session or die, and the clock may jump, without a word to this one.
const LOOK_AGAIN: Duration = Duration::from_secs(1);
/// Sessions that may have taken a runtime down are woken this far apart, so that the next crash shows which one did.
const BETWEEN_SUSPECTS: Duration = Duration::from_millis(250);

/// The deadlines of sessions that rest here with their clients, which the store leaves to whoever has claimed them.
#[derive(Default)]
pub(crate) struct Alarms {
    set: Mutex<AlarmsBothWays>,
    /// The sessions that have been loaded here, if those are the only ones to wake.
    own: Mutex<HashSet<SessionId>>,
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

    /// Those that are due, and the next one.
    fn up_to(&self, now: Timestamp) -> Vec<(SessionId, Timestamp)> {
        let alarms = self.set.lock();
        let due = alarms.by_time.iter().take_while(|(deadline, _)| *deadline <= now).count();
        alarms.by_time.iter().take(due + 1).map(|(deadline, id)| (id.clone(), *deadline)).collect()
    }
}

impl Runtime {
    pub(crate) fn note_loaded(&self, id: &SessionId) {
        if self.options.unattended == Unattended::OwnSessions {
            self.alarms.own.lock().insert(id.clone());
        }
    }

    /// Whether it should load this session when nobody has asked for it.
    pub(crate) fn may_wake(&self, id: &SessionId) -> bool {
        self.options.unattended != Unattended::OwnSessions || self.alarms.own.lock().contains(id)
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
        let deadlines = runtime.store.deadlines().await?;
        let due = deadlines.iter().filter(|(_, deadline)| *deadline < now).map(|(id, _)| id);
        if !wake(runtime, due, Live::go_on).await {
            break;
        }
    }
    Ok(())
}

/// Returns the time until there is more to do.
async fn wake_all(runtime: &Arc<Runtime>, next_suspect: &mut Instant) -> Result<Duration> {
    let waking = runtime.alarms.waking.lock().await;
    let mut deadlines = runtime.store.deadlines().await?;
    let now = Timestamp::now();
    deadlines.extend(runtime.alarms.up_to(now));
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
                wake(runtime, std::iter::once(&suspect), Live::go_on).await;
                *next_suspect = Instant::now() + BETWEEN_SUSPECTS;
            }
            pause = pause.min(BETWEEN_SUSPECTS);
        }
    }
    Ok(if has_woken { Duration::ZERO } else { pause })
}

/// Returns whether any session woke.
async fn wake(runtime: &Arc<Runtime>, ids: impl Iterator<Item = &SessionId>, act: fn(&mut Live)) -> bool {
    let ask = |id| {
        runtime.ask(id, Needs::Stored, move |live| {
            act(live);
            Ok(())
        })
    };
    let woken = join_all(ids.filter(|id| runtime.may_wake(id)).map(ask)).await;
    for error in woken.iter().filter_map(|it| it.as_ref().err()).filter(|error| error.code != ErrorCode::SessionInUse) {
        tracing::debug!("cannot wake a session: {error}");
    }
    woken.iter().any(Result::is_ok)
}
