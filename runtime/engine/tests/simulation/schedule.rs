//! A schedule is plain data. Any part can be left out and the rest still runs, which is what lets it shrink.

use std::fmt;

use tenuto_protocol::Budget;

use crate::offers::Offer;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Schedule {
    pub conditions: Conditions,
    pub steps: Vec<Step>,
}

/// What holds for a whole schedule.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Conditions {
    /// Stored events go through their JSON encoding.
    pub json: bool,
    /// The runtime can call the model with no client attached.
    pub credentials: bool,
    pub detached: bool,
    pub inbox: bool,
    /// The session's own settings declare `survey`, so it stays when no client offers it.
    pub keeps_a_tool: bool,
    pub approvals_expire: bool,
    /// The resume that follows the last step leaves out `continuePendingWork`.
    pub ends_cold: bool,
    /// After the last step, nothing is done but what the store lists, until every run has ended.
    pub ends_by_the_lists: bool,
    pub has_fallback: bool,
    /// The context window that the model reports, in tokens.
    pub window: Option<u64>,
    /// What the provider counts in every reply, of that window or else of 1,000 tokens. At 0 it counts nothing.
    pub percent_full: u64,
    pub never_compacts: bool,
    pub hands_off: bool,
    pub seated: bool,
    /// It has built-in and MCP tools, which come in a resources, and its clients answer questions and forms.
    pub equipped: bool,
    pub hooks: bool,
    /// The operator has permission rules.
    pub rules: bool,
    pub budget: Option<Budget>,
}

/// One round of the driver: time passes, commands arrive, and one commit covers them all.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Step {
    pub millis: u64,
    pub commands: Vec<Command>,
    pub fate: Fate,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Fate {
    #[default]
    Committed,
    /// Committed, and then unloaded if it is idle, with its clients still attached.
    Unloaded,
    CommitFails,
    CrashBeforeCommit,
    CrashBeforeRelease,
}

/// Requests, calls, launches, queries and sub-agents are named by age: 0 is the newest.
#[derive(Clone, Debug, PartialEq)]
pub enum Command {
    Attach {
        client: u8,
        offer: Offer,
        cleans_up: bool,
        continues: bool,
    },
    /// A host that offers every tool takes up a stall.
    TakeUp,
    Retry,
    Disconnect {
        client: u8,
    },
    Send(Sending),
    Answer {
        request: usize,
        with: Response,
        from_host: bool,
    },
    Execute {
        tool: &'static str,
        timeout_ms: Option<u64>,
    },
    Cancel {
        call: usize,
        by_call_id: bool,
    },
    Interrupt,
    Abort,
    Suspend,
    Park,
    /// The runtime carries on a detached session that a crash cut off.
    Wake,
    DiscardLast,
    DiscardQueue,
    ApproveAll(bool),
    Exclude(&'static str),
    Model(Utterance),
    /// The reply of a model call that was dropped arrives after all.
    StaleReply,
    /// To the call that writes a summary or a note.
    Recap(Utterance),
    StaleRecap,
    Compact,
    HandOff,
    /// The oldest mail that the session has not taken, or else a new one.
    Mail,
    SeatResult {
        fails: bool,
    },
    TakeSeat,
    LeaveSeat,
    /// The resources is complete, with the MCP server or without.
    Resources {
        has_server: bool,
    },
    /// One that was stopped is alive until it reports its end.
    Launch(usize, Report),
    /// A hook, an inspection or a question that was put to a client.
    Query(usize, Word),
    Subagent(usize, Utterance),
    Elicit,
    ChangeRules,
    /// Takes back the conversation from the start of the run that is this many runs old.
    Truncate(usize),
    /// Forks what has been committed. The session itself goes on as it was.
    Fork,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Report {
    Output,
    Success,
    Failure,
}

/// Each kind of chore makes of it what it can.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Word {
    Pass,
    Allow,
    Ask,
    Deny,
    Modify,
    Fail,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sending {
    Plain,
    Steering,
    /// Not from a person.
    Automatic,
    /// Enough to make a request that overflows worth cutting.
    Long,
    /// It asks for structured output.
    Formatted,
    Handoff {
        steers: bool,
    },
    Keyed {
        key: u8,
        text: u8,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Response {
    Approve,
    ApproveForSession,
    Edit,
    EditAgainstSchema,
    Reject,
    RejectWithFeedback,
    Result,
    FailedResult,
    Throw,
    CleanedUp,
    Words,
    Fill,
    FillAgainstSchema,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Utterance {
    Delta,
    Retry,
    Failure,
    /// A rate limit, which asks for a wait of a second.
    Busy,
    Overflow,
    Text,
    /// It fits the format that a message may ask for.
    Json,
    Nothing,
    Calls(Vec<(&'static str, Quirk)>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quirk {
    Sound,
    EmptyId,
    SharedId,
    TornArguments,
}

impl Step {
    pub fn of(command: Command) -> Self {
        Self { commands: vec![command], ..Self::default() }
    }

    pub fn meeting(self, fate: Fate) -> Self {
        Self { fate, ..self }
    }
}

impl Schedule {
    /// For each step and each mishap, this schedule with that step meeting it. A client comes back after a crash.
    pub fn with_a_mishap_at_each_commit(&self) -> impl Iterator<Item = Self> {
        let mishaps = [Fate::CommitFails, Fate::CrashBeforeCommit, Fate::CrashBeforeRelease];
        (0..self.steps.len()).flat_map(move |index| {
            mishaps.map(|fate| {
                let mut variant = self.clone();
                variant.steps[index].fate = fate;
                if fate != Fate::CommitFails {
                    let continues = !self.conditions.ends_cold;
                    let back = Command::Attach { client: 0, offer: Offer::Everything, cleans_up: true, continues };
                    variant.steps.insert(index + 1, Step::of(back));
                }
                variant
            })
        })
    }
}

impl fmt::Display for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{:?}", self.conditions)?;
        self.steps.iter().try_for_each(|step| writeln!(f, "  +{} ms {:?} {:?}", step.millis, step.commands, step.fate))
    }
}
