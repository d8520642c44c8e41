use serde_json::{Value, json};
use tenuto_protocol::{Error, ErrorCode, Fault, Outcome, Refusal, SessionId, Usage, WaitOutcome};

use crate::terminal::signals::Signal;
use crate::terminal::{Style, escape, notes, word};

/// How a run went, as far as this command followed it.
pub struct Report {
    pub outcome: WaitOutcome,
    pub exit: Exit,
    pub error: Option<Fault>,
    pub refusal: Option<Refusal>,
    /// The model's last text that was not empty. With a schema, the value that fitted it, or else null.
    pub output: Value,
    pub usage: Usage,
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
        let (error, output, usage) = (None, "".into(), Usage::default());
        Self { outcome: WaitOutcome::Waiting, exit: Exit::Waiting, error, refusal: None, output, usage }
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

    pub fn summary(&self, session: Option<&SessionId>) -> Value {
        let Self { outcome, error, refusal, output, usage, .. } = self;
        json!({ "sessionId": session, "outcome": outcome, "error": error, "refusal": refusal, "output": output, "usage": usage })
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
