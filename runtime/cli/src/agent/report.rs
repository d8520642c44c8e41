use serde::Serialize;
use serde_json::Value;
use tenuto_protocol::{Error, ErrorCode, EventId, Fault, JobId, Outcome, Refusal, SessionId, Usage, WaitOutcome};

use super::aftermath::{Aftermath, RefusedCall};
use crate::terminal::signals::Signal;
use crate::terminal::{Style, escape, json_line, notes, word};

/// How a run went, as far as this command followed it.
pub struct Report {
    pub outcome: WaitOutcome,
    pub exit: Exit,
    pub error: Option<Fault>,
    pub refusal: Option<Refusal>,
    /// The model's last text that was not empty. With a schema, the value that fitted it, or else null.
    pub output: Value,
    /// `output` is a value that has fitted a schema, and has yet to be printed.
    pub has_value: bool,
    pub usage: Usage,
    /// The event of the run's message.
    pub first_event: Option<EventId>,
    pub may_have_written: bool,
    pub refused_calls: Vec<RefusedCall>,
    pub last_stopped_job: Option<JobId>,
    /// Whether the command of `--verify` has passed, if there is one.
    pub verified: Option<bool>,
}

/// The last line of `--json`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary<'a> {
    session_id: Option<&'a SessionId>,
    outcome: &'a WaitOutcome,
    error: &'a Option<Fault>,
    refusal: &'a Option<Refusal>,
    output: &'a Value,
    usage: &'a Usage,
    verified: &'a Option<bool>,
    #[serde(flatten)]
    aftermath: Aftermath,
}

/// `docs/cli.md` promises these.
#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Success = 0,
    Failure = 1,
    BadInput = 2,
    Waiting = 3,
    Stopped = 4,
    BudgetSpent = 5,
    Refused = 6,
    Interrupted = 130,
    StdoutClosed = 141,
    Terminated = 143,
}

impl Report {
    pub fn unfinished() -> Self {
        Self {
            outcome: WaitOutcome::Waiting,
            exit: Exit::Waiting,
            error: None,
            refusal: None,
            output: "".into(),
            has_value: false,
            usage: Usage::default(),
            first_event: None,
            may_have_written: false,
            refused_calls: Vec::new(),
            last_stopped_job: None,
            verified: None,
        }
    }

    /// The report of both runs, which ends as the second did.
    pub fn followed_by(mut self, mut next: Self) -> Self {
        next.usage += self.usage;
        self.refused_calls.append(&mut next.refused_calls);
        Self {
            first_event: self.first_event,
            may_have_written: self.may_have_written || next.may_have_written,
            refused_calls: self.refused_calls,
            verified: self.verified,
            ..next
        }
    }

    /// Only a run that has completed vouches for its value.
    pub fn value_line(&self) -> Option<String> {
        if self.has_value && self.exit == Exit::Success { Some(json_line(&self.output)) } else { None }
    }

    pub fn failed(error: Error) -> Self {
        let mut report = Self::unfinished();
        report.fail(error);
        report
    }

    pub fn fail(&mut self, error: Error) {
        let is_bad_input = error.code == ErrorCode::InvalidParams;
        self.end(Outcome::Failed, Some(Fault { code: error.code, message: error.message }));
        if is_bad_input {
            self.exit = Exit::BadInput;
        }
    }

    pub fn end(&mut self, outcome: Outcome, error: Option<Fault>) {
        let is_spent = error.as_ref().is_some_and(|fault| fault.code == ErrorCode::BudgetExhausted);
        (self.outcome, self.error) = (outcome.into(), error);
        self.exit = match outcome {
            Outcome::Completed => Exit::Success,
            Outcome::Failed if is_spent => Exit::BudgetSpent,
            Outcome::Failed => Exit::Failure,
            Outcome::Aborted | Outcome::Suspended | Outcome::Discarded => Exit::Stopped,
        };
    }

    /// The run completed only because one of its calls was rejected.
    pub fn end_at(&mut self, refusal: Refusal) {
        self.exit = Exit::Refused;
        self.refusal = Some(refusal);
    }

    pub fn count(&mut self, more: Usage) {
        self.usage += more;
    }

    /// Says on stderr why there is no whole answer.
    pub fn explain(&self) {
        let was_stopped =
            matches!(self.outcome, WaitOutcome::Aborted | WaitOutcome::Suspended | WaitOutcome::Discarded);
        if let Some(Fault { code, message }) = &self.error {
            notes::error(&Error::new(*code, message));
        } else if let Some(Refusal { tool_name, .. }) = &self.refusal {
            let tool = escape::name(tool_name);
            notes::say(Style::Yellow, &format!("The run ended unfinished, because its call of {tool} was refused."));
        } else if was_stopped && self.exit != Exit::StdoutClosed {
            notes::say(Style::Yellow, &format!("The run was {}.", word(&self.outcome)));
        }
    }

    pub fn summary<'a>(&'a self, session_id: Option<&'a SessionId>, aftermath: Aftermath) -> Summary<'a> {
        let Self { outcome, error, refusal, output, usage, verified, .. } = self;
        Summary { session_id, outcome, error, refusal, output, usage, verified, aftermath }
    }
}

impl From<Signal> for Exit {
    fn from(signal: Signal) -> Self {
        match signal {
            Signal::Interrupt => Self::Interrupted,
            Signal::Terminate => Self::Terminated,
        }
    }
}
