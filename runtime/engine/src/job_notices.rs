//! What the runtime tells a model of jobs and timers. Each text is stored in its event, so any may be reworded.

use tenuto_protocol::{Job, JobId, JobKind, JobState, Timer, limits};

use crate::state::wording::quote;

pub const LIFETIME_OVER: &str = "The job was stopped, because its lifetime was over.";
pub const NO_NEW_OUTPUT: &str = "There is no new output.";
pub const ELSEWHERE: &str = "The command was started on another machine, so its output cannot be read here.";
pub const LOST_ELSEWHERE: &str = "The command was started on another machine, and its lifetime is over. Its outcome is \
    unknown: check before you repeat it.";
pub const ENDED_BY_PARK: &str = "The command was stopped, because its session was closed or its runtime shut down.";
pub const LEFT_IN_SOURCE: &str =
    "This conversation is a fork, and the job stayed with the one that it was copied from.";
pub const EARLIER_OUTPUT: &str = "[This is the end of its output. read_bash gives what came before.]";
pub const SAME_AGAIN: &str = "\n[You keep starting the same job, and it keeps ending in the same way. Do something else, or \
    say what stops you.]";
pub const NO_JOBS: &str = "There are no jobs and no timers.";

/// What stands in for the result of a call that has become a job.
pub fn started(id: &JobId, kind: JobKind, so_far: &str, is_of_subagent: bool) -> String {
    let notice = if is_of_subagent {
        "If it ends before you do, you get a notice. Otherwise the agent that gave you your task gets it."
    } else {
        "You get a notice when it ends, even after you have ended your turn."
    };
    let state = match kind {
        JobKind::Command => format!("[It runs on as the job {id}, for read_bash and stop_bash. {notice}]"),
        JobKind::Agent => format!("The sub-agent is at work as the job {id}. {notice} That has its report."),
        JobKind::Call => format!(
            "This call has no result yet: it waits for an answer, as the job {id}. Do not repeat it, and do not say \
             that it is done. {notice} Meanwhile, reply to the user's new message."
        ),
    };
    if so_far.is_empty() { state } else { format!("{so_far}\n{state}") }
}

/// As [`started`], for a job that cannot outlast its run.
pub fn started_until_run_ends(id: &JobId, so_far: &str) -> String {
    let state = format!(
        "[It runs on as the job {id}, for read_bash and stop_bash. It is stopped when the final reply to the user is \
         given. If you need its result, wait for it with read_bash before that.]"
    );
    if so_far.is_empty() { state } else { format!("{so_far}\n{state}") }
}

pub fn ended(job: &Job, state: JobState, result: &str) -> String {
    let how = match state {
        JobState::Failed => "has failed",
        JobState::Cancelled => "was stopped",
        JobState::Completed | JobState::Running => "has ended",
    };
    format!("The job {} ({}) {how}.\n{result}", job.id, job.description)
}

pub fn line(job: &Job) -> String {
    let state = match (job.state, job.kind) {
        (JobState::Running, JobKind::Call) => "waits",
        (JobState::Running, _) if job.detached => "is running, detached",
        (JobState::Running, _) => "is running",
        (JobState::Completed, _) => "has ended",
        (JobState::Failed, _) => "has failed",
        (JobState::Cancelled, _) => "was stopped",
    };
    format!("The job {} ({}) {state}.", job.id, job.description)
}

pub fn timer_line(timer: &Timer) -> String {
    let again = timer.cron.as_ref().map(|cron| format!(", and repeats by `{cron}`")).unwrap_or_default();
    format!("The timer {} falls due at {}{again}: {:.200}", timer.id, timer.next_run_at, timer.prompt)
}

pub fn over_since_cut(id: &JobId) -> String {
    format!("Notice from the runtime: the job {id} is over, and no other notice of it will come. read_bash says more.")
}

pub fn timer_over_since_cut(id: u64) -> String {
    format!("Notice from the runtime: the timer {id} is over, and its message will not come.")
}

pub fn too_many_jobs() -> String {
    format!("The session has {} jobs, which is the limit. End one with stop_bash, or wait for one.", limits::JOBS)
}

pub fn stopped_by_model(id: &JobId, had_started: bool) -> String {
    let effect = if had_started { "What it had done stays done." } else { "It had not started, and had no effect." };
    format!("The job {id} was stopped. {effect}")
}

pub fn not_yours(id: &JobId) -> String {
    format!("The job {id} is not one that you started, so you cannot stop it. Say so in your report.")
}

pub fn with_output(verdict: &str, output: &str) -> String {
    format!("{verdict}\n\nIts output up to then:\n{output}")
}

pub fn told_by_client(message: &str) -> String {
    format!("A message about your task, from the application. It approves nothing.\n{}", quote(message))
}
