//! The promises, judged from outside: by what was asked, the replies, the committed events and who gets them, and
//! the model's requests. Of the engine it knows only the types that cross its boundary.

mod approvals;
mod dispatch;
mod history;
mod ledger;
mod marker;
mod runs;
mod stops;
mod storage;

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::Value;
use tenuto_engine::{Answer, Client, ModelEvent, ModelRequest, Output};
use tenuto_protocol::{
    Actor, Answered, CallId, ClientId, Event, Message, RequestId, Result, Sent, Status, Timestamp, ToolCallId,
};

pub use self::ledger::Ledger;
use crate::coverage::Coverage;

pub struct Checker<'a> {
    pub ledger: Ledger,
    coverage: &'a mut Coverage,
}

/// One input, and all that it caused.
pub struct Exchange {
    pub act: Act,
    pub outputs: Vec<Output>,
}

/// An input with its reply.
#[derive(Debug)]
pub enum Act {
    Load,
    Time,
    Attach { client: Client, continues: bool },
    Leave(ClientId),
    Send { message: Message, reply: Result<Sent> },
    Answer { request: RequestId, answer: Answer, by: Actor, reply: Result<Answered> },
    Execute { arguments: Value, reply: Result<CallId> },
    Cancel { id: ToolCallId, found: bool },
    Interrupt,
    Abort,
    Suspend,
    Park,
    Wake,
    Discard,
    ApproveAll(bool),
    Exclude(&'static str),
    Model(ModelEvent),
    StaleReply,
}

pub type Verdict<T = ()> = std::result::Result<T, Violation>;

#[derive(Debug, PartialEq)]
pub struct Violation {
    pub promise: Promise,
    pub how: String,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Promise {
    Stored,
    Resumes,
    NothingTwice,
    Stop,
    NeverFailOpen,
    EndsOnce,
    Marker,
    NoPanic,
}

macro_rules! ensure {
    ($holds:expr, $promise:expr, $($how:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::checker::Violation { promise: $promise, how: format!($($how)+) });
        }
    };
}
pub(crate) use ensure;

/// Makes a panic a violation, so that it too gets a seed and shrinks.
pub fn guarded<T>(run: impl FnOnce() -> Verdict<T>) -> Verdict<T> {
    let panicked = |_| Err(Violation { promise: Promise::NoPanic, how: "its message is above".into() });
    catch_unwind(AssertUnwindSafe(run)).unwrap_or_else(panicked)
}

impl<'a> Checker<'a> {
    pub fn new(coverage: &'a mut Coverage) -> Self {
        Self { ledger: Ledger::default(), coverage }
    }

    /// Each event is judged by the ledger as it stood just before, and the reply by the ledger after them all.
    pub fn committed(&mut self, now: Timestamp, exchange: &Exchange) -> Verdict {
        let (ledger, act) = (&mut self.ledger, &exchange.act);
        ledger.begin(now, act);
        for output in &exchange.outputs {
            storage::check_output(ledger, act, output)?;
            if let Output::Event { event, hidden_from } = output {
                history::check_event(ledger, act, &event.payload)?;
                stops::check_event(ledger, act, &event.payload, hidden_from)?;
                dispatch::check_event(ledger, act, &event.payload, hidden_from)?;
                approvals::check_event(ledger, act, &event.payload)?;
                runs::check_event(ledger, act, &event.payload)?;
                marker::check_event(ledger, act, &event.payload)?;
                self.coverage.event(ledger, act, &event.payload);
            }
            ledger.note(act, output);
        }
        storage::check_reply(ledger, exchange)?;
        stops::check_reply(ledger, act)?;
        dispatch::check_reply(ledger, act)?;
        approvals::check_reply(ledger, act)?;
        marker::check_reply(ledger)?;
        self.coverage.reply(ledger, act);
        Ok(())
    }

    /// After a commit, nothing may be left undone that needs no further input.
    pub fn at_rest(&self, is_model_called: bool, alarm: Option<Timestamp>) -> Verdict {
        runs::check_progress(&self.ledger, is_model_called, alarm)
    }

    pub fn rolled_back(&mut self, now: Timestamp, clients: &[Client], outputs: &[Output]) -> Verdict {
        self.coverage.failed_commit(&self.ledger);
        self.ledger.rolled_back(now, clients);
        storage::check_roll_back(outputs)?;
        outputs.iter().for_each(|output| self.ledger.note(&Act::Time, output));
        Ok(())
    }

    pub fn crashed(&mut self) {
        self.coverage.crash(&self.ledger);
        self.ledger.crashed();
    }

    /// The model call in flight is dropped, and this one, if any, is made.
    pub fn model_called(&mut self, request: Option<&ModelRequest>) -> Verdict {
        self.ledger.model_called(request.is_some());
        request.map_or(Ok(()), |request| history::check_request(&self.ledger, request))
    }

    pub fn status(&self, status: &Status) -> Verdict {
        stops::check_model_call(&self.ledger)?;
        dispatch::check_status(&self.ledger, status)?;
        marker::check_status(&self.ledger, status)?;
        storage::check_status(&self.ledger, status)
    }
}

impl Exchange {
    pub fn stored(&self) -> impl Iterator<Item = &Event> {
        self.outputs.iter().filter_map(|output| match output {
            Output::Event { event, .. } if event.seq.is_some() => Some(event),
            _ => None,
        })
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let promise = match self.promise {
            Promise::Stored => "promise 1, acknowledged means stored",
            Promise::Resumes => "promise 2, every session resumes",
            Promise::NothingTwice => "promise 3, nothing runs twice by itself",
            Promise::Stop => "promise 4, stop means stop",
            Promise::NeverFailOpen => "promise 5, never fail open",
            Promise::EndsOnce => "promise 6, every run ends once and says how",
            Promise::Marker => "the marker's rules",
            Promise::NoPanic => "no input causes a panic",
        };
        write!(f, "Broken: {promise}: {}", self.how)
    }
}
