mod call;
mod calls;
mod checkpoint;
mod context;
mod fold;
mod handles;
mod hooks;
mod jobs;
mod planning;
mod repeats;
mod runs;
mod spending;
mod subagent;
mod timers;
mod trail;
mod turn;
pub(crate) mod wording;

use std::collections::{HashMap, VecDeque};

use serde::{Deserialize, Serialize};
use tenuto_protocol::{
    Actor, CallId, EarlierCall, Envelope, ErrorCode, EventId, HandoffStarted, HookType, Message, MessageId, RequestId,
    Seated, SendMode, Setup, Timestamp, ToolSpec,
};
use uuid::Uuid;

pub(crate) use self::call::{Asked, Call, Dispatch, Stage, Vetting};
use self::calls::Calls;
pub(crate) use self::context::{BYTES_PER_TOKEN, Context, bytes};
pub(crate) use self::jobs::JobRecord;
use self::jobs::Jobs;
use self::planning::Modes;
pub(crate) use self::repeats::Repeats;
pub(crate) use self::runs::{FailedRun, Run};
use self::spending::Spent;
pub(crate) use self::subagent::Subagent;
pub(crate) use self::timers::Timers;
pub use self::trail::{BegunCall, BegunRun, Finished, Trail};
pub(crate) use self::turn::{AgentId, Phase, Turn};
use crate::builtin;
use crate::facts::Facts;

/// All that a session's log says. It changes only by [`State::apply`], which a truncation follows with
/// [`State::rewind`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    pub(crate) seq: u64,
    pub(crate) last_event: Option<EventId>,
    pub(crate) setup: Setup,
    pub(crate) began: Timestamp,
    pub(crate) modes: Modes,

    pub(crate) seat: Option<Seated>,

    pub(crate) context: Context,
    pub(crate) facts: Facts,
    pub(crate) handoff: Option<HandoffStarted>,
    /// The length of the transcript.
    pub(crate) messages: u64,

    pub(crate) queue: VecDeque<Queued>,
    /// The queue waits for the next send, or for a resume that continues pending work.
    pub(crate) queue_held: bool,
    pub(crate) run: Option<Run>,
    /// The last run, if it failed.
    pub(crate) failed_run: Option<FailedRun>,
    /// Those of the last run, which a run that a job's notice starts takes over.
    last_hops: u32,
    pub(crate) last_run_ended_at: Option<Timestamp>,
    /// Since the start of the last run that no job's notice started.
    pub(crate) spent: Spent,
    /// The current turn's calls, ended or not, those of jobs, and the open direct call.
    pub(crate) calls: Calls,
    pub(crate) jobs: Jobs,
    pub(crate) timers: Timers,
    pub(crate) subagents: Vec<Subagent>,
    pub(crate) trail: Trail,
    pub(crate) marker: bool,
    /// The allow rules that approvals for the session have added.
    pub(crate) session_rules: Vec<String>,

    /// The next three may lack their older entries.
    has_forgotten: bool,
    pub(crate) idempotency_keys: HashMap<String, Accepted>,
    pub(crate) settled: HashMap<RequestId, Settlement>,
    /// The `seq` and the id of the timer that each key added.
    pub(crate) timer_keys: HashMap<String, (u64, u64)>,
    /// By tool: the call that ended as `outcome_unknown`, until that tool is dispatched again.
    pub(crate) unknown_outcomes: HashMap<String, EarlierCall>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Queued {
    pub id: MessageId,
    pub message: Message,
    pub mail: Option<Envelope>,
    /// It was sent before the last interrupt, so it is no answer to it.
    predates_marker: bool,
    /// The hook that has yet to see it, if the session has hooks.
    pub next_hook: Option<HookType>,
    /// What a hook wants the model to get in its place.
    pub transformed: Option<String>,
}

/// The part of a state that a truncation takes back.
#[derive(Clone)]
pub(crate) struct Conversation(Context, Facts, u64);

impl Conversation {
    pub fn of(state: &State) -> Self {
        Self(state.context.clone(), state.facts.clone(), state.messages)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Accepted {
    pub seq: u64,
    pub message_id: MessageId,
    pub prompt_digest: Uuid,
    pub messages_before: u64,
}

impl Accepted {
    /// Stands for the prompt of a retry, which has none.
    pub const RETRY: Uuid = Uuid::nil();
}

/// What a late answer is told.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Settlement {
    pub seq: u64,
    pub stopped: Option<ErrorCode>,
    pub by: Option<Actor>,
    pub at: Timestamp,
}

impl State {
    /// Follows the `apply` of a `tenuto.truncated`, with the conversation as it was before that event's `fromSeq`.
    pub(crate) fn rewind(&mut self, Conversation(context, facts, messages): Conversation) {
        (self.context, self.facts, self.messages) = (context, facts, messages);
        self.context.changed_at = self.seq;
        // A summary that was being written at the cut has ended since, for only a session at rest is truncated.
        self.context.is_compacting = false;
        self.failed_run = None;
    }

    pub fn tracks_files(&self) -> bool {
        self.setup.settings.enable_file_change_tracking == Some(true)
    }

    pub(crate) fn tool(&self, name: &str) -> Option<&ToolSpec> {
        self.hosted_tool(name).or_else(|| self.seat.as_ref().and(builtin::seat_tools().find(|tool| tool.name == name)))
    }

    /// A client's tool hides a seat's of the same name.
    pub(crate) fn hosted_tool(&self, name: &str) -> Option<&ToolSpec> {
        self.setup.tools.iter().find(|tool| tool.name == name)
    }

    pub(crate) fn seat_call(&self) -> Option<&Call> {
        self.calls.iter().find(|call| call.stage == Stage::AtSeat)
    }

    pub(crate) fn open_calls(&self) -> impl Iterator<Item = &Call> {
        self.calls.iter().filter(|call| call.is_open())
    }

    pub(crate) fn open_call(&self, id: &CallId) -> Option<&Call> {
        self.calls.find(id).filter(|call| call.is_open())
    }

    pub(crate) fn open_call_ids(&self, wanted: impl Fn(&Call) -> bool) -> Vec<CallId> {
        self.open_calls().filter(|call| wanted(call)).map(|call| call.id.clone()).collect()
    }

    pub(crate) fn call_awaiting(&self, request: &RequestId) -> Option<&Call> {
        self.calls.iter().find(|call| call.request() == Some(request))
    }
}

impl Queued {
    pub fn is_persons_prompt(&self) -> bool {
        is_a_persons(self.message.source.as_deref()) && !is_handoff_command(&self.message)
    }

    /// It is a timer's message, or the notice of a job that no park or crash has ended.
    pub fn wakes_unasked(&self) -> bool {
        self.mail.as_ref().is_some_and(|mail| mail.is_wake_up() && !mail.cut_off)
    }

    pub fn is_wake_up(&self) -> bool {
        self.mail.as_ref().is_some_and(Envelope::is_wake_up)
    }

    pub fn is_job_notice(&self) -> bool {
        self.mail.as_ref().is_some_and(|mail| mail.job_id.is_some())
    }

    /// A job's notice joins a run only if that has another turn anyway, or the reply to it would pass for the run's answer.
    pub fn keeps_run_going(&self) -> bool {
        self.is_steering() && !self.is_job_notice()
    }

    pub fn is_steering(&self) -> bool {
        self.message.mode == Some(SendMode::Immediate) && !is_handoff_command(&self.message)
    }
}

pub(crate) fn is_a_persons(source: Option<&str>) -> bool {
    source.is_none_or(|source| source == "user")
}

pub(crate) fn is_handoff_command(message: &Message) -> bool {
    is_a_persons(message.source.as_deref()) && message.prompt.trim().eq_ignore_ascii_case("/handoff")
}

pub(crate) fn digest(prompt: &str) -> Uuid {
    Uuid::new_v5(&Uuid::nil(), prompt.as_bytes())
}
