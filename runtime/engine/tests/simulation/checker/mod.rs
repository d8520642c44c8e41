//! The promises, judged from outside: by what was asked, the replies, the committed events and who gets them, and
//! the model's requests. Of the engine it knows only the types that cross its boundary.

mod approvals;
mod budgets;
mod compaction;
mod dispatch;
mod handoff;
mod history;
mod hooks;
mod launches;
mod ledger;
mod marker;
mod recaps;
mod runs;
mod seats;
mod stalls;
mod stops;
mod storage;
mod subagents;

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};

use serde_json::Value;
use tenuto_engine::{Answer, Client, Launch, ModelEvent, ModelRequest, Outlook, Output, SeatCall};
use tenuto_protocol::{
    Actor, Answered, CallId, ClientId, ErrorCode, Event, HookOutput, Mail, Message, RequestId, Result, Sent, Status,
    Timestamp, ToolCallId,
};

pub use self::ledger::{Inspected, Kind, Ledger};
use crate::coverage::{Coverage, Situation};
use crate::schedule::Conditions;

pub struct Checker<'a> {
    pub ledger: Ledger,
    pub coverage: &'a mut Coverage,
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
    Attach {
        client: Client,
        continues: bool,
    },
    /// The client that has just attached is a host that takes up a stall.
    TakeUp,
    Leave(ClientId),
    Retry(Result<Sent>),
    Send {
        message: Message,
        reply: Result<Sent>,
    },
    Answer {
        request: RequestId,
        answer: Answer,
        by: Actor,
        reply: Result<Answered>,
    },
    Execute {
        arguments: Value,
        reply: Result<CallId>,
    },
    Cancel {
        id: ToolCallId,
        found: bool,
    },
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
    Recap(ModelEvent),
    StaleRecap,
    Compact(Result<bool>),
    HandOff,
    Mail {
        mail: Box<Mail>,
        is_repeat: bool,
    },
    SeatResult,
    TakeSeat,
    Resources,
    LaunchSaid,
    LaunchEnded(CallId),
    Inspected(Inspected),
    /// With what it said, unless it failed.
    Hook(Option<Box<HookOutput>>),
    /// To a question that was put to a client.
    Respond,
    /// From the model call of this task's sub-agent.
    Subagent(CallId),
    Elicit(Result<CallId>),
    ChangeRules,
    Truncate,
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
    Context,
    Mail,
    Budget,
    NoSilentStall,
    WakesOnce,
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
    pub fn new(conditions: Conditions, coverage: &'a mut Coverage) -> Self {
        let mut ledger = Ledger::default();
        (ledger.has_credentials, ledger.has_rules) = (conditions.credentials, conditions.rules);
        Self { ledger, coverage }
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
                recaps::check_event(act, &event.payload)?;
                compaction::check_event(ledger, act, &event.payload)?;
                handoff::check_event(ledger, act, &event.payload)?;
                seats::check_event(ledger, act, &event.payload)?;
                launches::check_event(ledger, &event.payload)?;
                hooks::check_event(ledger, act, &event.payload)?;
                subagents::check_event(ledger, act, &event.payload)?;
                budgets::check_event(ledger, &event.payload)?;
                self.coverage.event(ledger, act, &event.payload);
            }
            ledger.note(act, output);
        }
        storage::check_reply(ledger, exchange)?;
        stops::check_reply(ledger, act)?;
        dispatch::check_reply(ledger, act)?;
        approvals::check_reply(ledger, act)?;
        marker::check_reply(ledger)?;
        compaction::check_reply(ledger, act)?;
        handoff::check_reply(ledger, act)?;
        seats::check_reply(ledger, exchange)?;
        self.coverage.reply(ledger, act);
        Ok(())
    }

    /// After a commit, nothing may be left undone that needs no further input.
    pub fn at_rest(&self, is_seat_called: bool, alarm: Option<Timestamp>) -> Verdict {
        recaps::check_progress(&self.ledger)?;
        seats::check_progress(&self.ledger, is_seat_called)?;
        launches::check_progress(&self.ledger, alarm)?;
        subagents::check_progress(&self.ledger)?;
        budgets::check_progress(&self.ledger, alarm)?;
        runs::check_progress(&self.ledger, alarm)
    }

    pub fn rolled_back(
        &mut self,
        now: Timestamp,
        clients: &[Client],
        launches: &[CallId],
        lost: &[Exchange],
        outputs: &[Output],
    ) -> Verdict {
        self.coverage.failed_commit(&self.ledger);
        self.ledger.rolled_back(now, clients, launches);
        self.ledger.note_unstored_stops(lost);
        storage::check_roll_back(&self.ledger, outputs)?;
        for output in outputs.iter().filter(|output| storage::cancelled_call(output).is_none()) {
            self.ledger.note(&Act::Time, output);
        }
        Ok(())
    }

    /// A fork of a session whose runs have all ended gives its model the same conversation.
    pub fn forked(&mut self, request: &ModelRequest) -> Verdict {
        self.coverage.reach(Situation::Forked);
        let before_prompt = &request.history[..request.history.len().saturating_sub(1)];
        history::check_entries(&self.ledger, &self.ledger.conversation, before_prompt, false)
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

    /// Likewise for the call that writes a summary or a note.
    pub fn recap_called(&mut self, request: Option<&ModelRequest>) -> Verdict {
        request.iter().for_each(|request| self.coverage.recap_request(request));
        self.ledger.recap = request.map(|request| recaps::check_request(&self.ledger, request)).transpose()?;
        Ok(())
    }

    /// This is under way after a step, and `is_new` unless it was before.
    pub fn seat_called(&mut self, call: &SeatCall, is_new: bool) -> Verdict {
        seats::check_call(&self.ledger, call)?;
        let is_repeat = self.ledger.last_seat_call.replace(call.id.clone()).as_ref() == Some(&call.id);
        self.coverage.reach_if(is_new && is_repeat, Situation::SeatCallAskedAgain);
        Ok(())
    }

    pub fn launched(&mut self, launch: &Launch) -> Verdict {
        launches::check_handover(&self.ledger, launch)?;
        self.ledger.call_mut(&launch.call).is_handed_over = true;
        self.ledger.launches.push(launch.call.clone());
        Ok(())
    }

    /// This is alive after a step, and the driver stops it unless it `is_wanted`.
    pub fn launch_followed(&self, id: &CallId, is_wanted: bool) -> Verdict {
        launches::check_wanted(&self.ledger, id, is_wanted)
    }

    /// Gives the task that the new model call is for.
    pub fn subagent_called(&self, request: Option<&ModelRequest>) -> Verdict<CallId> {
        subagents::check_request(&self.ledger, request)
    }

    pub fn unloaded(&mut self) -> Verdict {
        // The next load starts with a resources of its own.
        self.ledger.are_resources_due = false;
        self.ledger.is_unloaded = self.ledger.clients.is_empty();
        launches::check_unload(&self.ledger)
    }

    pub fn stored(&mut self, outlook: &Outlook, is_loaded: bool) -> Verdict {
        self.coverage.outlook(outlook);
        stalls::check(&self.ledger, outlook, is_loaded)
    }

    pub fn status(&self, status: &Status) -> Verdict {
        stops::check_model_call(&self.ledger)?;
        subagents::check_calls(&self.ledger)?;
        dispatch::check_status(&self.ledger, status)?;
        recaps::check_status(&self.ledger, status)?;
        marker::check_status(&self.ledger, status)?;
        storage::check_status(&self.ledger, status)
    }
}

impl Act {
    /// The provider refuses a turn's request as too long.
    pub fn is_overflow(&self) -> bool {
        matches!(self, Self::Model(ModelEvent::Failed(failure)) if failure.code == ErrorCode::ModelContextOverflow)
    }
}

impl Promise {
    pub fn broken(self, how: String) -> Violation {
        Violation { promise: self, how }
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
            Promise::Context => "the rules of compaction and handoff",
            Promise::Mail => "the rules of mail",
            Promise::Budget => "the rules of budgets and structured output",
            Promise::NoSilentStall => "promise 10, nothing stalls in silence",
            Promise::WakesOnce => "promise 11, a wake-up arrives once",
            Promise::NoPanic => "no input causes a panic",
        };
        write!(f, "Broken: {promise}: {}", self.how)
    }
}
