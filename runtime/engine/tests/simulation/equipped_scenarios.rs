//! Narrow races of launches, rules, hooks, budgets and structured output. The checker judges every step.

use tenuto_protocol::{Budget, ErrorCode, Outcome, Payload};

use crate::offers::Offer;
use crate::scenarios::{REPLY, SEND, WRITE, failing, log, outcomes};
use crate::schedule::{Command, Conditions, Fate, Quirk, Report, Sending, Step, Utterance, Word};

const KIT: Command = Command::Resources { has_server: true };
const RESUME: Command = Command::Attach { client: 0, offer: Offer::Everything, cleans_up: true, continues: true };
const PASS: Command = Command::Query(0, Word::Pass);
const DENY: Command = Command::Query(0, Word::Deny);
const STEER: Command = Command::Send(Sending::Steering);

#[test]
fn a_failed_commit_does_not_end_the_grace_of_a_park() {
    let end_of_grace = Step { millis: 2_000, ..Step::default() };
    for lost in [failing(RESUME), failing(Command::Interrupt), end_of_grace.clone().meeting(Fate::CommitFails)] {
        let parked = [KIT, SEND, calls(&["edit"]), Command::Park].map(Step::of);
        let steps = [&parked[..], &[lost, end_of_grace.clone()]].concat();
        assert_eq!(endings(equipped(), &steps), [Some(ErrorCode::Cancelled)]);
    }
}

#[test]
fn a_resume_that_is_not_stored_does_not_wake_a_session_in_its_grace() {
    let parked = [KIT, SEND, calls(&["edit"]), Command::Park].map(Step::of);
    let steps = [&parked[..], &[failing(RESUME), Step::of(Command::Launch(0, Report::Success))]].concat();
    let mut before_resume = log(equipped(), &steps).take_while(|it| !matches!(it, Payload::SessionResume(_)));
    assert!(!before_resume.any(|payload| matches!(payload, Payload::TurnEnd(_))));
}

#[test]
fn an_inspection_under_way_does_not_outlast_its_rules() {
    let steps = [KIT, SEND, calls(&["bash"]), Command::ChangeRules, Command::Query(0, Word::Allow)].map(Step::of);
    assert_eq!(endings(Conditions { rules: true, ..equipped() }, &steps), [None]);
}

#[test]
fn a_call_is_not_dispatched_again_against_a_new_deny_rule() {
    let steps = [KIT, SEND, calls(&["look"]), PASS, Command::ChangeRules, Command::Park, RESUME, DENY].map(Step::of);
    let log = log(Conditions { rules: true, ..equipped() }, &steps);
    assert_eq!(log.filter(|payload| matches!(payload, Payload::ExternalToolRequested(_))).count(), 1);
}

#[test]
fn the_calls_of_a_seat_keep_their_order_when_their_inspections_do_not() {
    let steps = [KIT, SEND, calls(&["seats_send", "seats_send"]), PASS, PASS].map(Step::of);
    assert_eq!(endings(Conditions { rules: true, seated: true, ..equipped() }, &steps), [None, None]);
}

#[test]
fn the_marker_refuses_a_call_that_would_wait_for_the_kit() {
    let steps = [KIT, SEND, Command::Interrupt, RESUME, calls(&["edit", "task", "post"])].map(Step::of);
    assert_eq!(endings(equipped(), &steps), [Some(ErrorCode::UserAborted); 3]);

    let steps = [KIT, SEND, Command::Interrupt, RESUME, Command::Exclude("task"), calls(&["edit", "task"])];
    assert_eq!(endings(equipped(), &steps.map(Step::of)), [ErrorCode::UserAborted, ErrorCode::UnknownTool].map(Some));
}

#[test]
fn output_must_fit_though_the_run_went_on_for_a_message_that_a_hook_refused() {
    let (formatted, fitting) = (Command::Send(Sending::Formatted), Command::Model(Utterance::Json));
    let steps = [KIT, formatted, PASS, PASS, PASS, STEER, REPLY, DENY, fitting, PASS].map(Step::of);
    let hooked = Conditions { hooks: true, ..equipped() };
    assert_eq!(outcomes(hooked, &steps), [Outcome::Failed, Outcome::Completed]);
    assert_eq!(log(hooked, &steps).filter(|payload| matches!(payload, Payload::OutputRefused(_))).count(), 1);
}

#[test]
fn no_handoff_comes_between_a_message_and_its_turn_while_a_hook_sees_the_next() {
    let steps = [KIT, SEND, STEER, PASS, PASS, PASS, Command::HandOff, PASS, PASS, WRITE].map(Step::of);
    assert_eq!(outcomes(Conditions { hooks: true, ..equipped() }, &steps), [Outcome::Completed; 2]);
}

#[test]
fn the_time_after_a_crash_is_not_taken_from_a_budget() {
    let budget = Some(Budget { max_duration_ms: Some(1_000), ..Budget::default() });
    let crash = Step::default().meeting(Fate::CrashBeforeCommit);
    let wake = Step { millis: 86_400_000, ..Step::of(Command::Wake) };
    for waking in [vec![wake.clone()], vec![wake.meeting(Fate::CommitFails), Step::of(Command::Wake)]] {
        let steps =
            [&[Step::of(KIT), Step::of(SEND), crash.clone()][..], &waking, &[KIT, REPLY].map(Step::of)].concat();
        assert_eq!(outcomes(Conditions { budget, detached: true, ..equipped() }, &steps), [Outcome::Completed]);
    }
}

#[test]
fn a_run_whose_time_ran_out_in_the_grace_of_a_park_ends_when_it_wakes() {
    let budget = Some(Budget { max_duration_ms: Some(500), ..Budget::default() });
    let wake = Step { millis: 999, ..Step::of(Command::Wake) };
    let steps = [&[KIT, SEND, calls(&["view"]), Command::Park].map(Step::of)[..], &[wake]].concat();
    let conditions = Conditions { budget, detached: true, ..equipped() };
    assert_eq!(outcomes(conditions, &steps), [Outcome::Failed]);
}

#[test]
fn a_run_that_wakes_past_its_time_starts_nothing() {
    let budget = Some(Budget { max_duration_ms: Some(1_000), ..Budget::default() });
    let steps = [Step::of(SEND), failing(Command::Interrupt), Step { millis: 1_500, ..Step::of(Command::Wake) }];
    let steps = [&[Step::default().meeting(Fate::CrashBeforeCommit)], &steps[..]].concat();
    assert_eq!(outcomes(Conditions { budget, detached: true, ..equipped() }, &steps), [Outcome::Failed]);
}

#[test]
fn a_hook_that_fails_does_not_hide_that_a_call_was_cut_off() {
    let (allow, output) = (Command::Query(0, Word::Allow), Command::Launch(0, Report::Output));
    let printed = [KIT, SEND, PASS, PASS, PASS, calls(&["bash"]), allow.clone(), allow, output];
    let end_of_grace = Step { millis: 2_000, ..Step::default() };
    let failure = [RESUME, KIT, Command::Query(0, Word::Fail)].map(Step::of);
    let steps = [&printed.map(Step::of)[..], &[Step::of(Command::Park), end_of_grace], &failure].concat();
    let log: Vec<_> = log(Conditions { hooks: true, ..equipped() }, &steps).collect();
    assert!(log.iter().any(|payload| matches!(payload, Payload::ToolComplete(it) if it.text_without_output.is_some())));
    assert!(log.iter().any(|payload| matches!(payload, Payload::HookEnd(it) if it.call_id.is_some() && !it.success)));
}

fn equipped() -> Conditions {
    Conditions { equipped: true, credentials: true, ..Conditions::default() }
}

fn calls(tools: &[&'static str]) -> Command {
    Command::Model(Utterance::Calls(tools.iter().map(|tool| (*tool, Quirk::Sound)).collect()))
}

fn endings(conditions: Conditions, steps: &[Step]) -> Vec<Option<ErrorCode>> {
    let ending =
        |payload| if let Payload::ToolComplete(it) = payload { Some(it.error.map(|it| it.code)) } else { None };
    log(conditions, steps).filter_map(ending).collect()
}
