//! What an observer knows. It records, and judges nothing.

mod context;
mod entries;
mod work;

use serde_json::Value;
use tenuto_engine::Client;
use tenuto_protocol::{
    Actor, Address, Budget, CallId, ClientId, Effect, ErrorCode, EventId, HookPermission, MessageId, Outcome,
    PermissionRules, RequestId, Timestamp, ToolCallId, ToolSpec,
};

pub use self::context::{Part, Recap, Renewal, Said};
pub use self::work::{Inspected, Spent};

/// Fields that end in `_in` hold the number of an exchange.
#[derive(Default)]
pub struct Ledger {
    pub exchange: u64,
    pub now: Timestamp,
    pub event_ids: Vec<EventId>,

    /// Oldest first.
    pub clients: Vec<Client>,
    pub stored_tools: Vec<ToolSpec>,
    pub is_detached: bool,
    pub has_credentials: bool,
    pub approves_all: bool,
    pub excluded: Option<&'static str>,
    pub compacts: bool,
    pub hands_off: bool,
    pub seat: Option<Address>,
    pub has_hooks: bool,
    pub has_rules: bool,
    own_rules: Option<PermissionRules>,
    /// How often the rules have changed.
    pub rules_number: u32,
    pub budget: Budget,

    /// Handed over and alive.
    pub launches: Vec<CallId>,
    /// The tasks whose sub-agents have a model call in flight.
    pub subagent_calls: Vec<CallId>,
    pub are_resources_due: bool,
    /// A hook or an inspection is under way.
    pub is_query_due: bool,
    pub open_hooks: Vec<String>,
    pub inspections: Vec<Inspected>,
    /// By the current run.
    pub spent: Spent,
    /// When it last became dormant.
    pub parked_at: Timestamp,

    pub messages: Vec<Accepted>,
    pub calls: Vec<Call>,
    pub requests: Vec<Request>,
    pub windows: Vec<Window>,
    /// Direct calls whose callers wait for the result.
    pub callers: Vec<CallId>,
    pub last_seat_call: Option<CallId>,

    /// The live context.
    pub conversation: Vec<Said>,
    /// How much of it the model has answered, or need not since its run is over.
    pub answered: usize,
    first_request: Option<MessageId>,
    /// By the `seq` at which a run began, what a truncation from there returns to.
    before_runs: std::collections::HashMap<u64, (Vec<Said>, usize, Option<MessageId>, u32)>,
    pub compaction: Option<Renewal>,
    /// Since the last handoff.
    pub compactions: u32,
    pub handoff: Option<Renewal>,
    pub handed_off_in: u64,
    pub cleared_in: u64,
    /// The `/handoff` whose handoff was the last to end.
    pub ended_command: Option<MessageId>,
    pub recap: Option<Recap>,
    pub has_run_overflowed: bool,
    /// Of this turn's request, as too long, since the context last shrank or the call was cut off.
    pub refusals: u32,

    /// The `seq` at which the turn that has no reply yet began.
    pub unanswered_turn: Option<usize>,
    /// The turn that the model call in flight was made for, until a park takes it away.
    pub model_call: Option<Option<usize>>,
    /// The run that was under way when a commit last failed.
    pub run_at_failure: Option<MessageId>,
    /// The reply that clients have been sent a part of, until it is stored or retracted.
    pub streamed: Option<(MessageId, String)>,

    /// When each turn that waits out its provider tries again, by its sub-agent's task.
    pub next_tries: Vec<(Option<CallId>, Timestamp)>,
    /// A host has taken the session up, and at this time gives up the calls that are still lost.
    pub lost_calls_end_at: Option<Timestamp>,

    /// The `seq` at which the latest run began.
    run_began_at: usize,
    last_run: LastRun,

    pub marker_set_in: Option<u64>,
    pub marker_consumed_in: u64,
    pub cold_resume_in: u64,
    pub is_queue_held: bool,
    /// It was parked or it crashed, and nothing has woken it since.
    pub is_dormant: bool,
    /// With no client.
    pub is_unloaded: bool,
    /// This step has had an input that sets a session to work, with or without a client.
    is_stirred: bool,
    pub is_idle_owed: bool,
    pub has_ended_since_idle: bool,
    /// Clients were told of the run's failure while the store could not take it.
    pub was_idle_sent_early: bool,
    /// Whether the latest resume had to be warm or cold. With no client and work under way, it may be either.
    pub must_resume_warm: Option<bool>,
}

/// What a retry would be held to, by all the messages of the run that ended last.
#[derive(Default)]
struct LastRun {
    began_at: usize,
    hops: Option<u32>,
    wants_format: bool,
}

#[derive(Debug)]
pub struct Accepted {
    pub id: MessageId,
    pub prompt: String,
    pub key: Option<String>,
    pub is_steering: bool,
    pub is_a_persons: bool,
    /// A person's `/handoff`.
    pub is_command: bool,
    /// Only mail has any.
    pub hops: Option<u32>,
    pub accepted_in: u64,
    pub is_delivered: bool,
    pub outcome: Option<Outcome>,
    pub error: Option<ErrorCode>,
    pub wants_format: bool,
}

#[derive(Debug)]
pub struct Call {
    pub id: CallId,
    pub tool_call_id: ToolCallId,
    pub tool: String,
    /// As it was made.
    pub arguments: Value,
    /// As hooks and approvers have left them.
    pub current: Value,
    /// The arguments that the hook let pass, and what it said of them.
    pub vetted: Option<(Value, Option<HookPermission>)>,
    /// The task whose sub-agent made it.
    pub parent: Option<CallId>,
    /// For a task, its sub-agent's context.
    pub conversation: Vec<Said>,
    pub is_handed_over: bool,
    /// It was at work when a stop came that could not be stored.
    pub is_halted: bool,
    pub is_direct: bool,
    pub made_in: u64,
    pub deadline: Option<Timestamp>,
    pub approved: Option<Value>,
    /// Its dispatches, or 1 for a tool of the runtime's that began.
    pub starts: u32,
    pub was_safe_to_repeat: bool,
    pub ending: Option<Ending>,
}

#[derive(Debug)]
pub struct Ending {
    pub code: Option<ErrorCode>,
    pub text_for_model: String,
    /// With a stopped call that had printed something: the part that is the runtime's own.
    pub text_without_output: Option<String>,
    pub ended_in: u64,
    /// It is a tool's own, and the session's hook has not let it pass.
    pub is_withheld: bool,
}

#[derive(Debug)]
pub struct Request {
    pub id: RequestId,
    pub call: CallId,
    pub kind: Kind,
    pub arguments: Value,
    pub host: Option<ClientId>,
    /// Its host has been detached since, and so has dropped it, even if the same client is back.
    pub is_orphan: bool,
    pub deadline: Option<Timestamp>,
    pub settled: Option<Settled>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Permission,
    Tool,
    Question,
    Form,
}

#[derive(Debug)]
pub struct Settled {
    pub by: Option<Actor>,
    pub stopped: Option<ErrorCode>,
    pub at: Timestamp,
    pub settled_in: u64,
}

/// A clean-up window whose end is not yet in the log.
#[derive(Debug)]
pub struct Window {
    pub request: RequestId,
    pub call: CallId,
    pub host: ClientId,
    pub until: Timestamp,
    pub has_host_answered: bool,
}

/// What a tool's declaration means.
#[derive(Clone, Copy, Default)]
pub struct Declared {
    pub skips_permission: bool,
    pub is_safe_to_repeat: bool,
    pub is_gated: bool,
    pub is_deferred: bool,
}

impl Ledger {
    pub fn message(&self, id: &MessageId) -> Option<&Accepted> {
        self.messages.iter().rfind(|message| message.id == *id)
    }

    pub fn call(&self, id: &CallId) -> Option<&Call> {
        self.calls.iter().rfind(|call| call.id == *id)
    }

    pub fn request(&self, id: &RequestId) -> Option<&Request> {
        self.requests.iter().rfind(|request| request.id == *id)
    }

    pub fn running(&self) -> impl Iterator<Item = &Accepted> {
        self.messages.iter().filter(|message| message.is_delivered && message.outcome.is_none())
    }

    /// Of the mail that the call comes of, unless a person has steered its run since.
    pub fn hops_of(&self, call: &Call) -> Option<u32> {
        let is_a_persons = call.is_direct || self.running().any(|message| message.is_a_persons);
        self.running().find_map(|message| message.hops).filter(|_| !is_a_persons)
    }

    pub fn queued(&self) -> impl Iterator<Item = &Accepted> {
        self.messages.iter().filter(|message| !message.is_delivered && message.outcome.is_none())
    }

    pub fn open_calls(&self) -> impl Iterator<Item = &Call> {
        self.calls.iter().filter(|call| call.ending.is_none())
    }

    /// The calls that were open when this exchange began.
    pub fn calls_met(&self) -> impl Iterator<Item = &Call> {
        let was_open = |call: &Call| call.ending.as_ref().is_none_or(|ending| ending.ended_in == self.exchange);
        self.calls.iter().filter(move |call| call.made_in < self.exchange && was_open(call))
    }

    pub fn open_request_of(&self, call: &CallId) -> Option<&Request> {
        self.requests.iter().rfind(|request| request.is_open() && request.call == *call)
    }

    pub fn is_attached(&self, id: &ClientId) -> bool {
        self.clients.iter().any(|client| client.id == *id)
    }

    pub fn has_lost_its_host(&self, call: &CallId) -> bool {
        self.requests.iter().rfind(|request| request.call == *call).is_some_and(|request| request.is_orphan)
    }

    pub fn offering(&self, tool: &str) -> impl Iterator<Item = &Client> {
        self.clients.iter().filter(move |client| client.tools.iter().any(|spec| spec.name == tool))
    }

    /// As the tool's host declares it, or as the log has it while no client offers it.
    pub fn declared(&self, tool: &str) -> Option<Declared> {
        if tool.starts_with("seats_") {
            return Some(Declared { skips_permission: true, is_gated: tool == "seats_send", ..Declared::default() });
        }
        let own = |skips_permission, is_gated| Some(Declared { skips_permission, is_gated, ..Declared::default() });
        match tool {
            "view" | "fetch" | "ask_user" => return own(true, false),
            "edit" | "task" => return own(true, true),
            "bash" | "post" => return own(false, true),
            _ => {}
        }
        let specs = self.offering(tool).last().map_or(&self.stored_tools[..], |host| &host.tools);
        let spec = specs.iter().find(|spec| spec.name == tool)?;
        let metadata = spec.metadata.as_ref();
        let effect = metadata.and_then(|it| it.effect);
        Some(Declared {
            skips_permission: spec.skip_permission == Some(true),
            is_safe_to_repeat: effect == Some(Effect::Read) || metadata.and_then(|it| it.idempotent) == Some(true),
            is_gated: !matches!(effect, Some(Effect::Read | Effect::Control)),
            is_deferred: metadata.and_then(|it| it.deferred) == Some(true),
        })
    }

    /// Nothing excuses the session from taking its next step.
    pub fn must_move(&self) -> bool {
        let goes_on_alone = self.has_credentials && self.is_stirred && !self.is_dormant && !self.has_hooks;
        let waits = !self.windows.is_empty() || self.are_resources_due || self.is_query_due || self.dying().is_some();
        (goes_on_alone || !self.clients.is_empty()) && !waits
    }

    pub fn waits_for_provider(&self, task: Option<&CallId>) -> bool {
        self.next_tries.iter().any(|(waiting, at)| waiting.as_ref() == task && *at > self.now)
    }

    pub fn waits_for_time(&self) -> bool {
        self.next_tries.iter().any(|(_, at)| *at > self.now) || self.lost_calls_end_at.is_some_and(|at| at > self.now)
    }

    /// A host may at this moment be undoing a stopped call.
    pub fn is_cleaning_up(&self) -> bool {
        self.windows.iter().any(|it| !it.has_host_answered && self.now < it.until && self.is_attached(&it.host))
    }
}

impl Call {
    pub fn is_a_seats(&self) -> bool {
        self.tool.starts_with("seats_")
    }

    pub fn is_launched(&self) -> bool {
        self.starts > 0 && ["view", "edit", "bash", "fetch", "post"].contains(&self.tool.as_str())
    }

    pub fn is_for_files(&self) -> bool {
        self.writes_files() || self.tool == "view"
    }

    pub fn writes_files(&self) -> bool {
        self.tool == "edit" || self.tool == "bash"
    }

    pub fn is_form(&self) -> bool {
        self.tool == "elicitation"
    }

    pub fn code(&self) -> Option<ErrorCode> {
        self.ending.as_ref()?.code
    }
}

impl Request {
    pub fn is_permission(&self) -> bool {
        self.kind == Kind::Permission
    }

    pub fn is_open(&self) -> bool {
        self.settled.is_none()
    }
}
