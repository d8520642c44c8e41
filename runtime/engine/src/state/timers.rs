//! The timers that wait.

use serde::{Deserialize, Serialize};
use tenuto_protocol::{Payload, Timer, TimerFired, Timestamp};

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

    /// An event that is not about a timer changes nothing.
    pub fn apply(&mut self, payload: &Payload) {
        match payload {
            Payload::TimerAdded(timer) => self.add(timer),
            Payload::TimerFired(fired) => self.fired(fired),
            Payload::TimerRemoved(removed) => self.remove(removed.id),
            _ => {}
        }
    }

    fn add(&mut self, timer: &Timer) {
        self.last_id = timer.id;
        self.waiting.push(timer.clone());
    }

    fn remove(&mut self, id: u64) {
        self.waiting.retain(|timer| timer.id != id);
    }

    fn fired(&mut self, fired: &TimerFired) {
        let Some(next) = fired.next_run_at else { return self.remove(fired.id) };
        if let Some(timer) = self.waiting.iter_mut().find(|timer| timer.id == fired.id) {
            timer.next_run_at = next;
        }
    }
}
