//! The real engine under seeded schedules, in virtual time, with the promises checked after every step.
//!
//! `TENUTO_SCHEDULES` sets how many seeds are run, and `TENUTO_SEED` the first of them.

mod checker;
mod coverage;
mod equipped_scenarios;
mod generate;
mod offers;
mod scenarios;
mod schedule;
mod shrink;
mod wake_ups;
mod world;

use std::time::Instant;

use coverage::Coverage;
use schedule::Schedule;

const QUICK_SET: u64 = 2_000;
/// One seed in so many is run again with each kind of mishap at each of its commits.
const SWEEP_EVERY: u64 = 100;

#[test]
fn the_promises_hold_under_every_schedule() {
    let (first, count) = (setting("TENUTO_SEED").unwrap_or(0), setting("TENUTO_SCHEDULES").unwrap_or(QUICK_SET));
    let (started, mut coverage, mut swept) = (Instant::now(), Coverage::default(), 0);
    for seed in first..first + count {
        let (schedule, verdict) = generate::explore(seed, &mut coverage);
        if verdict.is_err() {
            report(seed, schedule);
        }
        if seed % SWEEP_EVERY == 0 {
            for variant in schedule.with_a_mishap_at_each_commit() {
                swept += 1;
                if world::replay(&variant, &mut coverage).is_err() {
                    report(seed, variant);
                }
            }
        }
    }
    println!("{count} seeded schedules and {swept} variants with a mishap passed in {:.1?}.", started.elapsed());
    println!("{coverage}");
    if count >= QUICK_SET {
        assert_eq!(coverage.missed(), Vec::<&str>::new(), "the schedules never reached these situations");
    }
}

#[test]
fn a_wake_up_arrives_once_under_every_schedule() {
    let (first, count) = (setting("TENUTO_SEED").unwrap_or(0), setting("TENUTO_SCHEDULES").unwrap_or(QUICK_SET));
    let (started, mut tally) = (Instant::now(), wake_ups::Tally::default());
    for seed in first..first + count {
        let mut story = Vec::new();
        if let Err(violation) = checker::guarded(|| wake_ups::explore(seed, &mut story, &mut tally)) {
            panic!("{violation}\n\n{}\nTo repeat it: TENUTO_SEED={seed} TENUTO_SCHEDULES=1", story.join("\n"));
        }
    }
    println!("{count} schedules of jobs and timers passed in {:.1?}.\n{tally:#?}", started.elapsed());
    if count >= QUICK_SET {
        assert_eq!(tally.missed(), Vec::<&str>::new(), "the schedules never reached these situations");
    }
}

#[test]
fn a_seed_fixes_its_schedule_and_its_log() {
    for seed in 0..50 {
        let (schedule, log) = generate::explore(seed, &mut Coverage::default());
        assert_eq!(generate::explore(seed, &mut Coverage::default()).0, schedule);
        assert_eq!(world::replay(&schedule, &mut Coverage::default()), log);
    }
}

fn setting(name: &str) -> Option<u64> {
    std::env::var(name).ok().map(|text| text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

fn report(seed: u64, schedule: Schedule) -> ! {
    let verdict = |schedule: &Schedule| world::replay(schedule, &mut Coverage::default()).err();
    let broken = verdict(&schedule).expect("a failure repeats").promise;
    let short = shrink::shrink(schedule, |candidate| verdict(candidate).is_some_and(|it| it.promise == broken));
    let violation = verdict(&short).expect("shrinking keeps the failure");
    panic!("{violation}\n\n{short}\nTo repeat it: TENUTO_SEED={seed} TENUTO_SCHEDULES=1");
}
