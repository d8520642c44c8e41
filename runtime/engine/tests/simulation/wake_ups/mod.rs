//! Promise 11, under schedules of jobs and timers on two machines.
//!
//! The verdict rests on the log and on what the model is sent. It shares no logic with the engine.

mod driver;
mod ears;
mod moves;
mod work;

use std::collections::BTreeMap;

use fastrand::Rng;
use tenuto_protocol::Payload;

use self::driver::{Driver, Fate};
use self::moves::Move;
use crate::checker::{Promise, Verdict, ensure};

const MOST_STEPS: usize = 60;
const MOST_STEPS_TO_SETTLE: usize = 2_000;

/// How often each situation was reached. A check that is never put to the test proves nothing.
#[derive(Debug, Default)]
pub struct Tally(BTreeMap<&'static str, u64>);

impl Tally {
    const WANTED: [&str; 12] = [
        "a command's end is heard",
        "a detached command's end is heard",
        "a sub-agent's end is heard",
        "a waiting call's end is heard",
        "a sub-agent hears of a job",
        "a timer is heard",
        "a cron is heard again",
        "a crash cuts a job off",
        "a commit with a job's end fails",
        "a commit with a timer's firing fails",
        "a detached command is sought on the other machine",
        "a wake-up comes with nobody asking",
    ];

    fn note_if(&mut self, is_reached: bool, situation: &'static str) {
        assert!(Self::WANTED.contains(&situation));
        *self.0.entry(situation).or_default() += u64::from(is_reached);
    }

    pub fn missed(&self) -> Vec<&'static str> {
        Self::WANTED.into_iter().filter(|situation| self.0.get(situation).is_none_or(|count| *count == 0)).collect()
    }
}

/// Runs the schedule of a seed, and writes each step into `story`.
pub fn explore(seed: u64, story: &mut Vec<String>, tally: &mut Tally) -> Verdict {
    let mut dice = Rng::with_seed(seed);
    let mut driver = Driver::new(dice.fork(), story, tally)?;
    for _ in 0..dice.usize(5..MOST_STEPS) {
        let moves: Vec<Move> = (0..dice.usize(1..3)).map(|_| Move::random(&mut dice)).collect();
        let millis = if dice.u8(..5) == 0 { dice.u64(..3_000) } else { dice.u64(..20) };
        driver.step(millis, &moves, Fate::random(&mut dice))?;
    }

    // Faults stop. Nobody sends a message, so every wake-up has to come by itself.
    driver.step(0, &[Move::StopCrons], Fate::Stored)?;
    let before = driver.log.len();
    settle(&mut driver)?;
    let has_woken = driver.log[before..].iter().any(|event| matches!(event.payload, Payload::UserMessage(_)));
    driver.tally.note_if(has_woken, "a wake-up comes with nobody asking");
    driver.ears.check_none_is_waiting()?;

    // What a stop has ended is told with the next message.
    driver.step(0, &[Move::Attach { continues: true }, Move::Send], Fate::Stored)?;
    settle(&mut driver)?;
    driver.ears.check_all_is_heard(driver.tally)
}

fn settle(driver: &mut Driver) -> Verdict {
    for _ in 0..MOST_STEPS_TO_SETTLE {
        let Some((millis, next)) = driver.next_by_the_lists() else { return Ok(()) };
        driver.step(millis, &[next], Fate::Unloaded)?;
    }
    ensure!(false, Promise::NoSilentStall, "the session never comes to rest: {:?}", driver.outlook);
    Ok(())
}
