//! Sessions share one thread and one writer. While others are at work, one that floods takes short steps, and pauses.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use tokio::time::Instant;

const INPUTS_ALONE: usize = 256;
const INPUTS_IN_COMPANY: usize = 16;
/// A stop waits behind the session's backlog, so a long one is still taken in shares of this fraction.
const SHARES_OF_BACKLOG: usize = 32;
/// How long another session counts as being at work after its last step.
const COMPANY_LASTS: Duration = Duration::from_millis(20);
/// A session works for at most about this long before it lets the thread do something else.
const TIME_SLICE: Duration = Duration::from_millis(2);
const PAUSE: Duration = Duration::from_millis(1);

/// Those of every session and tenant.
static STEPS: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
pub(super) struct Pace {
    last_step: Option<u64>,
    company_until: Option<Instant>,
    is_flooding: bool,
    /// Real time is measured, since that is what other sessions wait for.
    step_began: Option<std::time::Instant>,
    worked: Duration,
}

impl Pace {
    pub fn begin_step(&mut self) {
        self.step_began = Some(std::time::Instant::now());
        let (step, now) = (STEPS.fetch_add(1, Ordering::Relaxed), Instant::now());
        let others_stepped = self.last_step.replace(step).is_some_and(|last| step != last + 1);
        self.company_until = if others_stepped { Some(now + COMPANY_LASTS) } else { self.company_until };
        self.company_until.take_if(|until| *until <= now);
    }

    /// Whether a step that has `taken` inputs may take another of those `waiting`.
    pub fn has_room(&mut self, taken: usize, waiting: usize) -> bool {
        let least = if self.company_until.is_some() { INPUTS_IN_COMPANY } else { INPUTS_ALONE };
        self.is_flooding = taken >= (waiting / SHARES_OF_BACKLOG).clamp(least, INPUTS_ALONE);
        !self.is_flooding && self.step_began.is_none_or(|began| began.elapsed() < TIME_SLICE)
    }

    /// The session has stopped computing, and is about to wait for its commit.
    pub fn end_step(&mut self) {
        self.worked += self.step_began.take().map_or(Duration::ZERO, |began| began.elapsed());
    }

    pub async fn give_way(&mut self) {
        match (std::mem::take(&mut self.is_flooding), self.company_until) {
            (true, Some(_)) => tokio::time::sleep(PAUSE).await,
            (true, None) => tokio::task::yield_now().await,
            (false, _) if self.worked >= TIME_SLICE => {
                self.worked = Duration::ZERO;
                tokio::task::yield_now().await;
            }
            (false, _) => tokio::task::coop::consume_budget().await,
        }
    }
}
