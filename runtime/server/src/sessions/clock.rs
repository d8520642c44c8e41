//! Telling the time that a session has worked from the time that the wall clock has jumped.

use std::time::{Duration, Instant};

use tenuto_engine::Session;
use tenuto_protocol::Timestamp;

/// The two clocks are not read at the same instant, and NTP slews the one.
const TOLERANCE: Duration = Duration::from_millis(500);
/// Deadlines are wall-clock times, and the wall clock can jump.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);

/// The monotonic clock is not set by anybody, and stands still while the machine sleeps.
pub(super) struct Clock {
    /// As of the last commit, since what the engine was told of a jump is lost with a commit that fails.
    committed: Reading,
    latest: Reading,
}

#[derive(Clone, Copy)]
struct Reading {
    wall: Timestamp,
    monotonic: Instant,
}

impl Reading {
    fn take() -> Self {
        Self { wall: Timestamp::now(), monotonic: Instant::now() }
    }
}

impl Clock {
    pub fn start() -> Self {
        let now = Reading::take();
        Self { committed: now, latest: now }
    }

    /// The time of the last reading.
    pub fn now(&self) -> Timestamp {
        self.latest.wall
    }

    /// When to look at a deadline again. It counts from the last reading, since the deadline knows of no later jump.
    pub fn wake_for(&self, deadline: Timestamp) -> Instant {
        self.latest.monotonic + deadline.since(self.latest.wall).min(LONGEST_SLEEP)
    }

    pub fn tell(&mut self, engine: &mut Session) {
        self.latest = Reading::take();
        let passed = self.latest.monotonic.duration_since(self.committed.monotonic);
        let expected = self.committed.wall.plus_millis(passed.as_millis() as u64);
        let now = self.latest.wall;
        if now.since(expected).max(expected.since(now)) > TOLERANCE {
            engine.step_clock(expected, now);
        }
        engine.set_time(now);
    }

    pub fn committed(&mut self) {
        self.committed = self.latest;
    }
}
