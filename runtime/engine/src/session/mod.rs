mod answers;
mod aside;
mod budget;
mod calls;
mod chores;
mod cleanup;
mod clients;
mod compaction;
mod endpoint;
mod handoff;
mod history;
mod hooks;
mod launches;
mod messages;
mod offers;
mod permissions;
mod questions;
mod recovery;
mod runs;
mod seat;
mod settings;
mod status;
mod stops;
mod subagents;
mod time;
mod turns;

use tenuto_protocol::{
    CallId, ClientId, Event, EventId, Fault, Handle, Inspection, Payload, Result, Sections, SessionId, Timestamp,
    ToolResult,
};
use uuid::Uuid;

pub use self::answers::Answer;
use self::aside::Aside;
use self::chores::Pending;
pub use self::chores::{Callback, Chore, ChoreId, Finding};
use self::cleanup::Cleanup;
pub use self::clients::{Client, Opening, Serves};
pub use self::launches::Launch;
use self::launches::Launches;
use self::recovery::{Doom, Undo};
pub use self::seat::SeatCall;
pub use self::settings::merge;
use self::turns::ModelCall;
pub use self::turns::ModelCallId;
use crate::{Kit, State, Trail};

/// A loaded session. Its driver repeats four steps:
///
/// 1. [`Session::set_time`], then any number of commands. A command that fails has changed nothing.
/// 2. [`Session::take_outputs`], and commit the stored events among them as one transaction.
/// 3. If that worked, release the outputs and the commands' replies. If not, [`Session::roll_back`].
/// 4. Make the calls in flight be those that [`Session::model_call`], [`Session::aside_call`],
///    [`Session::subagent_calls`], [`Session::seat_call`] and [`Session::chores`] name, and start what
///    [`Session::take_launches`] gives.
pub struct Session {
    id: SessionId,
    state: State,
    /// The `seq` with which it was loaded.
    loaded_at: u64,
    now: Timestamp,
    seed: Uuid,
    ids_made: u64,
    outputs: Vec<Output>,

    /// Oldest first.
    clients: Vec<Client>,
    /// The stored tools may not be those that `clients` offer.
    offers_in_doubt: bool,
    /// Work may start. A session that was loaded only to be read or stopped stays as it is.
    awake: bool,
    has_credentials: bool,
    /// A client has brought a provider of its own.
    has_provider: bool,
    model: Option<ModelCall>,
    aside: Option<Aside>,
    /// Each with the call of `task` that it is for.
    subagent_calls: Vec<(ModelCallId, CallId)>,
    /// The tasks whose model's reply a failed commit lost. Asking again could go on for ever.
    lost_tasks: Vec<(CallId, Fault)>,
    kit: Kit,
    /// The last pass of `advance` had to wait for the kit.
    awaits_kit: bool,
    chores: Vec<Pending>,
    inspected: Vec<(CallId, Inspection)>,
    /// The sections of the system message that a client was given, and what it made of them.
    transformed: Option<(Sections, Sections)>,
    /// The `source` for the hook that comes before the next message.
    start_hook_due: Option<&'static str>,
    launches: Launches,
    /// Why a commit lost the open handoff's note. It is not asked for again, which could go on for ever.
    lost_note: Option<Fault>,
    workers: Vec<String>,
    cleanups: Vec<Cleanup>,
    /// A run has ended, stopped or not, and `session.idle` has not been sent since.
    idle_due: Option<Idle>,
    undo: Undo,
    doom: Option<Doom>,
    /// The `seq` at which clients were last told that an answer could not be stored.
    lost_answer_at: Option<u64>,
}

#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "nearly every output is an event")]
pub enum Output {
    /// For the log, if it has a `seq`, and for every attached client but those in `hidden_from`.
    Event { event: Event, hidden_from: Vec<ClientId> },
    /// For the caller of [`Session::execute`].
    DirectCallEnded { call_id: CallId, result: Result<ToolResult> },
    /// A request whose reply is of no use.
    Tell(Callback),
    /// Every client is detached from here on.
    Parked,
}

#[derive(Clone, Copy, PartialEq)]
enum Idle {
    Finished,
    Stopped,
}

impl Session {
    /// Loads a session, asleep and with no client. Every id that it makes comes from `seed`, which must never repeat.
    pub fn new(id: SessionId, state: State, seed: Uuid) -> Self {
        Self {
            id,
            loaded_at: state.seq,
            state,
            now: Timestamp::default(),
            seed,
            ids_made: 0,
            outputs: Vec::new(),
            clients: Vec::new(),
            offers_in_doubt: false,
            awake: false,
            has_credentials: false,
            has_provider: false,
            model: None,
            aside: None,
            subagent_calls: Vec::new(),
            lost_tasks: Vec::new(),
            kit: Kit::default(),
            awaits_kit: false,
            chores: Vec::new(),
            inspected: Vec::new(),
            transformed: None,
            start_hook_due: None,
            launches: Launches::default(),
            lost_note: None,
            workers: Vec::new(),
            cleanups: Vec::new(),
            idle_due: None,
            undo: Undo::default(),
            doom: None,
            lost_answer_at: None,
        }
    }

    pub fn take_outputs(&mut self) -> Vec<Output> {
        std::mem::take(&mut self.outputs)
    }

    pub fn trail(&self) -> &Trail {
        self.state.trail()
    }

    /// What [`State::from_checkpoint`] reads. It is worth saving when `context_number` has changed.
    pub fn checkpoint(&self) -> String {
        self.state.to_checkpoint()
    }

    /// Changes whenever the history does anything but grow.
    pub fn context_number(&self) -> u64 {
        self.state.context.changed_at
    }

    /// The size of the history's text.
    pub fn context_bytes(&self) -> usize {
        self.state.context.bytes()
    }

    /// If so, a command that names it must be preceded by [`Session::recall`] of its event, if the log has one.
    pub fn may_have_forgotten(&self, handle: &Handle) -> bool {
        self.state.may_have_forgotten(handle)
    }

    pub fn recall(&mut self, event: &Event) {
        self.state.note_handle(event);
    }

    /// Does all that can be done without another input.
    fn advance(&mut self) {
        self.confirm_offers();
        self.close_cut_off_compaction();
        if let Some(fault) = self.lost_note.take() {
            self.fail_handoff(fault);
        }
        self.fail_doomed_run();
        self.fail_lost_tasks();
        self.give_up_lost_launches();
        self.awaits_kit = false;
        if self.awake {
            self.launches.grace_until = None;
            self.end_run_if_out_of_time();
            self.advance_calls();
            self.advance_runs();
        }
        self.drop_unwanted_chores();
        self.announce_idle();
    }

    /// Whether what needs the whole kit may go on.
    fn is_equipped(&mut self) -> bool {
        self.awaits_kit |= !self.kit.is_complete();
        self.kit.is_complete()
    }

    /// Nothing starts while what a stop has covered may still be at work.
    fn is_cleaning_up(&self) -> bool {
        !self.cleanups.is_empty() || self.is_stopping()
    }

    /// Lets work start.
    pub fn wake(&mut self) {
        self.awake = true;
        self.advance();
    }

    fn new_call_id(&mut self) -> ModelCallId {
        self.ids_made += 1;
        ModelCallId(self.ids_made)
    }

    fn new_id(&mut self) -> Uuid {
        self.ids_made += 1;
        let bytes = Uuid::new_v5(&self.seed, &self.ids_made.to_le_bytes()).into_bytes();
        uuid::Builder::from_random_bytes(bytes).into_uuid()
    }

    /// Emits a stored event, and folds it into the state.
    fn record(&mut self, payload: Payload) -> EventId {
        self.emit(payload, Some(self.state.seq + 1), Vec::new())
    }

    /// Emits an ephemeral event.
    fn announce(&mut self, payload: Payload) -> EventId {
        self.emit(payload, None, Vec::new())
    }

    fn emit(&mut self, payload: Payload, seq: Option<u64>, hidden_from: Vec<ClientId>) -> EventId {
        let id = self.new_id();
        let event = Event { id, timestamp: self.now, parent_id: self.state.last_event, seq, payload };
        if seq.is_some() {
            self.state.apply(&event);
        }
        self.outputs.push(Output::Event { event, hidden_from });
        id
    }
}
