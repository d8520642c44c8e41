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
const PAUSE: Duration = Duration::from_millis(1);

/// Those of every session and tenant.
static STEPS: AtomicU64 = AtomicU64::new(0);

#[derive(Default)]
pub(super) struct Pace {
    last_step: Option<u64>,
    company_until: Option<Instant>,
    is_flooding: bool,
}

impl Pace {
    pub fn begin_step(&mut self) {
        let (step, now) = (STEPS.fetch_add(1, Ordering::Relaxed), Instant::now());
        let others_stepped = self.last_step.replace(step).is_some_and(|last| step != last + 1);
        self.company_until = if others_stepped { Some(now + COMPANY_LASTS) } else { self.company_until };
        self.company_until.take_if(|until| *until <= now);
    }

    /// Whether a step that has `taken` inputs may take another of those `waiting`.
    pub fn has_room(&mut self, taken: usize, waiting: usize) -> bool {
        let least = if self.company_until.is_some() { INPUTS_IN_COMPANY } else { INPUTS_ALONE };
        self.is_flooding = taken >= (waiting / SHARES_OF_BACKLOG).clamp(least, INPUTS_ALONE);
        !self.is_flooding
    }

    pub async fn give_way(&mut self) {
        match (std::mem::take(&mut self.is_flooding), self.company_until) {
            (true, Some(_)) => tokio::time::sleep(PAUSE).await,
            (true, None) => tokio::task::yield_now().await,
            (false, _) => tokio::task::coop::consume_budget().await,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_step_is_short_after_another_sessions_unless_much_is_waiting() {
        let (mut flooded, mut other) = (Pace::default(), Pace::default());
        flooded.begin_step();
        assert!(flooded.has_room(INPUTS_ALONE - 1, 0) && !flooded.has_room(INPUTS_ALONE, 0));
        other.begin_step();
        flooded.begin_step();
        assert!(flooded.has_room(INPUTS_IN_COMPANY - 1, 500) && !flooded.has_room(INPUTS_IN_COMPANY, 500));
        assert!(flooded.has_room(INPUTS_ALONE - 1, 16_000) && !flooded.has_room(INPUTS_ALONE, 16_000));
    }
}
