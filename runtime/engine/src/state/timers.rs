//! The timers that wait.

use serde::{Deserialize, Serialize};
use tenuto_protocol::{Timer, TimerFired, Timestamp};

/// In the order of their ids.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Timers {
    waiting: Vec<Timer>,
    last_id: u64,
}

impl Timers {
    pub fn all(&self) -> &[Timer] {
        &self.waiting
    }

    pub fn find(&self, id: u64) -> Option<&Timer> {
        self.waiting.iter().find(|timer| timer.id == id)
    }

    pub fn next_id(&self) -> u64 {
        self.last_id + 1
    }

    pub fn first_due(&self) -> Option<&Timer> {
        self.waiting.iter().min_by_key(|timer| timer.next_run_at)
    }

    pub fn next_time(&self) -> Option<Timestamp> {
        self.first_due().map(|timer| timer.next_run_at)
    }

    pub(super) fn add(&mut self, timer: &Timer) {
        self.last_id = timer.id;
        self.waiting.push(timer.clone());
    }

    pub(super) fn remove(&mut self, id: u64) {
        self.waiting.retain(|timer| timer.id != id);
    }

    pub(super) fn fired(&mut self, fired: &TimerFired) {
        let Some(next) = fired.next_run_at else { return self.remove(fired.id) };
        if let Some(timer) = self.waiting.iter_mut().find(|timer| timer.id == fired.id) {
            timer.next_run_at = next;
        }
    }
}
