//! Cuts a failing schedule down until nothing more can go.

use crate::schedule::{Command, Conditions, Fate, Schedule, Step, Utterance};

pub fn shrink(mut schedule: Schedule, still_fails: impl Fn(&Schedule) -> bool) -> Schedule {
    while let Some(simpler) = simplifications(&schedule).into_iter().find(&still_fails) {
        schedule = simpler;
    }
    schedule
}

fn simplifications(schedule: &Schedule) -> Vec<Schedule> {
    let mut simpler = Vec::new();
    let mut propose = |change: &dyn Fn(&mut Schedule)| {
        let mut candidate = schedule.clone();
        change(&mut candidate);
        if candidate != *schedule {
            simpler.push(candidate);
        }
    };
    let count = schedule.steps.len();
    for length in [count / 2, count / 4, 2, 1] {
        for start in (0..(count + 1).saturating_sub(length)).rev() {
            propose(&|it| drop(it.steps.drain(start..start + length)));
        }
    }
    propose(&|it| it.conditions = Conditions::default());
    propose(&|it| it.conditions.window = None);
    propose(&|it| it.conditions.hands_off = false);
    propose(&|it| it.conditions.seated = false);
    propose(&|it| it.conditions.detached = false);
    propose(&|it| it.conditions.hooks = false);
    propose(&|it| it.conditions.rules = false);
    propose(&|it| it.conditions.budget = None);
    for (index, step) in schedule.steps.iter().enumerate() {
        propose(&|it| it.steps[index].fate = Fate::Committed);
        propose(&|it| it.steps[index].millis = 0);
        for (place, command) in step.commands.iter().enumerate() {
            propose(&|it| drop(it.steps[index].commands.remove(place)));
            if let Command::Model(Utterance::Calls(calls)) = command {
                for left_out in 0..calls.len() {
                    let fewer = [&calls[..left_out], &calls[left_out + 1..]].concat();
                    propose(&|it| it.steps[index].commands[place] = Command::Model(Utterance::Calls(fewer.clone())));
                }
            }
        }
    }
    simpler
}

#[test]
fn shrinking_keeps_only_what_the_failure_needs() {
    let position = |schedule: &Schedule, command| schedule.steps.iter().position(|it| it.commands.contains(&command));
    let fails =
        |it: &Schedule| position(it, Command::Park).zip(position(it, Command::Abort)).is_some_and(|(a, b)| a < b);
    let noisy = |command| Step { millis: 9, commands: vec![Command::Interrupt, command], fate: Fate::CommitFails };
    let steps = [Command::Suspend, Command::Park, Command::DiscardLast, Command::Abort, Command::Suspend].map(noisy);

    let short = shrink(Schedule { steps: steps.into(), ..Schedule::default() }, fails);

    assert_eq!(short.steps, [Step::of(Command::Park), Step::of(Command::Abort)]);
}
