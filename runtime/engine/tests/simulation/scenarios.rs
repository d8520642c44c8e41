//! Short schedules for narrow races, so that none depends on a seed to be reached. The checker judges every step.

use tenuto_protocol::{Outcome, Payload};

use crate::coverage::Coverage;
use crate::offers::Offer;
use crate::schedule::{Command, Conditions, Fate, Quirk, Schedule, Sending, Step, Utterance};
use crate::world;

pub const SEND: Command = Command::Send(Sending::Plain);
pub const REPLY: Command = Command::Model(Utterance::Text);
/// A summary or a note, whichever is asked for.
pub const WRITE: Command = Command::Recap(Utterance::Text);

#[test]
fn a_roll_back_releases_no_stored_event() {
    let detached = Conditions { detached: true, credentials: true, ..Conditions::default() };
    let send_and_leave = Step { commands: vec![SEND, Command::Disconnect { client: 0 }], ..Step::default() };
    let steps = [Step::of(SEND), send_and_leave.meeting(Fate::CommitFails)];
    assert_eq!(outcomes(detached, &steps), [Outcome::Completed]);
}

#[test]
fn streamed_text_is_retracted_when_its_reply_cannot_be_stored() {
    for ending in [Command::Model(Utterance::Text), Command::Model(Utterance::Failure), Command::Abort] {
        let steps = [Step::of(SEND), Step::of(Command::Model(Utterance::Delta)), failing(ending)];
        assert_eq!(outcomes(Conditions::default(), &steps), [Outcome::Failed]);
    }
}

#[test]
fn a_retraction_outlasts_a_failed_commit_that_it_shared() {
    let retry_and_send = Step { commands: vec![Command::Model(Utterance::Retry), SEND], ..Step::default() };
    let steps = [Step::of(SEND), Step::of(Command::Model(Utterance::Delta)), retry_and_send.meeting(Fate::CommitFails)];
    assert_eq!(outcomes(Conditions::default(), &steps), [Outcome::Completed]);
}

#[test]
fn an_idle_event_that_is_due_outlasts_a_failed_commit() {
    let steps = [
        Step::of(SEND),
        Step::of(SEND),
        // The clean-up after this call keeps the second message queued when the first run ends.
        Step::of(Command::Execute { tool: "note", timeout_ms: None }),
        Step::of(Command::Cancel { call: 0, by_call_id: true }),
        Step::of(Command::Model(Utterance::Text)),
        failing(Command::DiscardQueue),
        Step::of(Command::DiscardQueue),
        Step { millis: 2_000, ..Step::default() },
    ];
    assert_eq!(outcomes(Conditions::default(), &steps), [Outcome::Completed, Outcome::Discarded]);
}

#[test]
fn a_run_does_not_go_on_for_a_steering_message_that_is_discarded() {
    let steps = [
        Step::of(SEND),
        // Its deadline opens a clean-up window, during which no message can join the run.
        Step::of(Command::Execute { tool: "note", timeout_ms: Some(0) }),
        Step::of(Command::Send(Sending::Steering)),
        Step::of(Command::Model(Utterance::Text)),
        Step::of(Command::DiscardLast),
        Step { millis: 2_000, ..Step::default() },
    ];
    assert_eq!(outcomes(Conditions::default(), &steps), [Outcome::Completed, Outcome::Discarded]);
}

#[test]
fn a_host_that_comes_back_on_the_same_connection_has_lost_its_call() {
    let back = Command::Attach { client: 0, offer: Offer::Everything, cleans_up: true, continues: true };
    for (between, attempts) in [
        (Step::of(Command::Park), [1, 2].as_slice()),
        (Step::of(Command::Disconnect { client: 0 }), &[1, 2]),
        (Step::default(), &[1]),
        (Step { commands: vec![Command::Park, back.clone()], fate: Fate::CommitFails, millis: 0 }, &[1]),
    ] {
        let look = Command::Model(Utterance::Calls(vec![("look", Quirk::Sound)]));
        let steps = [Step::of(SEND), Step::of(look), between, Step::of(back.clone())];
        let attempt = |payload| if let Payload::ExternalToolRequested(it) = payload { Some(it.attempt) } else { None };
        assert_eq!(log(Conditions::default(), &steps).filter_map(attempt).collect::<Vec<_>>(), attempts);
    }
}

#[test]
fn the_first_request_is_kept_as_the_model_got_it_and_not_as_it_was_shown() {
    let shown_otherwise = Command::Send(Sending::Keyed { key: 0, text: 0 });
    let steps = [shown_otherwise, REPLY, Command::HandOff, WRITE].map(Step::of);
    let brief = |payload| if let Payload::ContextCleared(it) = payload { Some(it.initial_message) } else { None };
    let brief = log(Conditions::default(), &steps).find_map(brief).unwrap();
    assert!(brief.contains("prompt 0.0;") && !brief.contains("shown"), "{brief}");
}

#[test]
fn a_note_that_cannot_be_stored_fails_its_command_and_no_later_handoff() {
    let command = Step::of(Command::Send(Sending::Handoff { steers: false }));
    // The second failure loses the commit in which the first handoff is given up.
    let steps = [command.clone(), command, failing(WRITE), failing(Command::Interrupt)];
    assert_eq!(outcomes(Conditions::default(), &steps), [Outcome::Failed, Outcome::Completed]);
}

#[test]
fn a_summary_that_fails_does_not_fail_a_run_for_the_overflow_of_another() {
    let mut steps = [SEND, REPLY, SEND, Command::Compact, SEND].map(Step::of).to_vec();
    let overflow = Step { commands: vec![Command::Model(Utterance::Overflow), Command::Interrupt], ..Step::default() };
    steps.extend([overflow.meeting(Fate::CommitFails), Step::of(Command::Recap(Utterance::Failure))]);
    assert_eq!(outcomes(Conditions::default(), &steps), [Outcome::Completed, Outcome::Failed, Outcome::Completed]);
}

#[test]
fn a_run_does_not_go_on_for_a_steering_message_that_is_discarded_during_a_handoff() {
    let steps = [SEND, Command::Send(Sending::Steering), Command::HandOff, REPLY, Command::DiscardLast].map(Step::of);
    for note in [failing(WRITE), Step::of(WRITE)] {
        let log = log(Conditions::default(), &[&steps[..], &[note]].concat());
        // The second is that of the message with which every schedule ends.
        assert_eq!(log.filter(|payload| matches!(payload, Payload::TurnStart(_))).count(), 2);
    }
}

#[test]
fn a_clean_up_window_outlasts_two_compactions_and_a_failed_commit() {
    let (call, cancel) =
        (Command::Execute { tool: "note", timeout_ms: None }, Command::Cancel { call: 0, by_call_id: true });
    let commands = [SEND, REPLY, Command::Compact, SEND, REPLY, call, cancel, WRITE, Command::Compact, WRITE];
    let steps = [&commands.map(Step::of)[..], &[failing(SEND), Step::of(SEND)]].concat();
    let ends = log(Conditions::default(), &steps).filter(|payload| matches!(payload, Payload::CleanupEnded(_)));
    assert_eq!(ends.count(), 1);
}

#[test]
fn a_resume_does_not_cut_off_a_summary_that_is_written_with_no_client() {
    let alone = Conditions { detached: true, credentials: true, ends_cold: true, ..Conditions::default() };
    let steps = [Step::of(SEND), Step::of(REPLY).meeting(Fate::CrashBeforeRelease), Step::of(Command::Compact)];
    assert!(log(alone, &steps).any(|payload| matches!(payload, Payload::CompactionComplete(it) if it.success)));
}

#[test]
fn a_send_that_is_not_stored_does_not_wake_a_session_that_only_writes_a_summary() {
    let alone = Conditions { detached: true, credentials: true, ..Conditions::default() };
    let mut steps = [SEND, REPLY, SEND].map(Step::of).to_vec();
    steps.extend([Step::default().meeting(Fate::CrashBeforeCommit), Step::of(Command::Compact), failing(SEND)]);
    steps.push(Step::default());
    assert_eq!(outcomes(alone, &steps), [Outcome::Completed; 2]);
}

#[test]
fn a_truncation_does_not_bring_back_a_summary_that_was_being_written() {
    let steps = [SEND, REPLY, Command::Compact, SEND, Command::Abort, Command::Truncate(0)].map(Step::of);
    let ends = log(Conditions::default(), &steps).filter(|payload| matches!(payload, Payload::CompactionComplete(_)));
    assert_eq!(ends.count(), 1);
}

pub fn failing(command: Command) -> Step {
    Step::of(command).meeting(Fate::CommitFails)
}

/// The log of these steps, once a client has resumed the session and seen all work to its end.
pub fn log(conditions: Conditions, steps: &[Step]) -> impl Iterator<Item = Payload> + use<> {
    let schedule = Schedule { conditions, steps: steps.to_vec() };
    let log = world::replay(&schedule, &mut Coverage::default()).unwrap_or_else(|it| panic!("{it}\n\n{schedule}"));
    log.into_iter().map(|event| event.payload)
}

pub fn outcomes(conditions: Conditions, steps: &[Step]) -> Vec<Outcome> {
    let outcome = |payload| if let Payload::RunEnded(ended) = payload { Some(ended.outcome) } else { None };
    let mut outcomes: Vec<_> = log(conditions, steps).filter_map(outcome).collect();
    // The last is that of the message with which every schedule ends.
    outcomes.pop();
    outcomes
}
