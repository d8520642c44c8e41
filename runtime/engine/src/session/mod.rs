//! Everything that changes a loaded session: its commands, the reports of its effects, and the steps that follow.

mod advance;
mod answers;
mod billing;
mod calls;
mod cleanup;
mod clients;
mod commands;
mod compaction;
mod handoff;
mod history;
mod hooks;
mod jobs;
mod launches;
mod messages;
mod old_images;
mod planning;
mod questions;
mod recaps;
mod recovery;
mod reports;
mod retries;
mod runs;
mod seat;
mod settings;
mod stops;
mod subagents;
mod time;
mod timers;
mod turns;

use std::ops::Deref;
use std::sync::Arc;

use tenuto_protocol::{
    Budget, CallId, ClientId, Event, EventId, EventRole, MessageId, Payload, Result, SessionId, ToolResult,
};
use uuid::Uuid;

pub use self::answers::{Answer, AnswerCheck};
pub use self::clients::Opening;
pub use self::settings::merge;
use crate::effects::{Callback, EffectId, Work};
use crate::situation::{Situation, Volatile};
use crate::{ModelAccess, Resources, State};

/// A loaded session. Its driver repeats four steps:
///
/// 1. [`Session::set_time`], then any number of commands and [`Session::report`]s. A command that fails has changed
///    nothing.
/// 2. [`Session::take_outputs`], and commit the stored events among them as one transaction.
/// 3. If that worked, call [`Session::committed`] and release the outputs and the commands' replies. If not,
///    [`Session::roll_back`].
/// 4. Start each of [`Situation::effects`] that is new, and stop whatever is no longer among them.
///
/// It reads as its [`Situation`], which has every question that can be asked of it.
pub struct Session {
    situation: Situation,
    last_commit: LastCommit,
    /// The effects whose last report has come since that commit. A failed commit cannot make them report again.
    finished: Vec<EffectId>,
    outputs: Vec<Output>,
    /// The `seq` with which it was loaded.
    loaded_at: u64,
    seed: Uuid,
    ids_made: u64,
}

#[derive(Default)]
struct LastCommit {
    volatile: Arc<Volatile>,
    /// The replies of which clients had been sent a part.
    streamed_replies: Vec<MessageId>,
}

#[derive(Clone, Debug, PartialEq)]
#[expect(clippy::large_enum_variant, reason = "nearly every output is an event")]
pub enum Output {
    /// It goes to the log, if it has a `seq`, and to every attached client but those in `hidden_from`.
    Event { event: Event, hidden_from: Vec<ClientId> },
    /// It goes to the caller of [`Session::execute`].
    DirectCallEnded { call_id: CallId, result: Result<ToolResult> },
    /// A request whose reply is of no use.
    Tell(Callback),
    /// Every client is detached from here on.
    Parked,
}

impl Deref for Session {
    type Target = Situation;

    fn deref(&self) -> &Situation {
        &self.situation
    }
}

impl Session {
    /// Loads a session, asleep and with no client. Every id that it makes comes from `seed`, which must never repeat.
    pub fn new(id: SessionId, state: State, seed: Uuid) -> Self {
        Self {
            loaded_at: state.seq,
            situation: Situation::new(id, state),
            last_commit: LastCommit::default(),
            finished: Vec::new(),
            outputs: Vec::new(),
            seed,
            ids_made: 0,
        }
    }

    pub fn take_outputs(&mut self) -> Vec<Output> {
        std::mem::take(&mut self.outputs)
    }

    /// Says that all outputs so far are stored. A later roll-back returns to this point.
    pub fn committed(&mut self) {
        self.last_commit = LastCommit { volatile: self.volatile.clone(), streamed_replies: self.streamed_replies() };
        self.finished.clear();
        let Situation { state, env, volatile, .. } = &mut self.situation;
        env.commands.retain(|call| state.open_call(call).is_some());
        env.replies.retain(|id, _| volatile.effects.contains(*id));
    }

    /// Takes the place of the last resources. Incomplete ones hold back whatever would need the rest.
    pub fn equip(&mut self, resources: Resources) {
        self.situation.env.resources = resources;
        self.drop_tools_with_taken_names();
        self.advance();
    }

    pub fn set_model_access(&mut self, access: ModelAccess) {
        self.situation.env.access = access;
    }

    pub fn set_ceiling(&mut self, ceiling: Option<Budget>) {
        self.situation.env.ceiling = ceiling;
    }

    /// Says whether the session has one of its tenant's places for runs. Without one it starts no work.
    pub fn set_has_turn(&mut self, has_turn: bool) {
        let gains_turn = has_turn && self.env.must_wait_its_turn;
        self.situation.env.must_wait_its_turn = !has_turn;
        if gains_turn && self.volatile.awaits_turn {
            self.advance();
        }
    }

    /// Reminds the session of an event whose handle it [may have forgotten](Situation::may_have_forgotten).
    pub fn recall(&mut self, event: &Event) {
        self.situation.state.note_handle(event);
    }

    /// Lets work start.
    pub fn wake(&mut self) {
        self.set_awake(true);
        self.advance();
    }

    /// The first change after a commit makes a copy, so that the commit's own stays as it was.
    fn volatile_mut(&mut self) -> &mut Volatile {
        Arc::make_mut(&mut self.situation.volatile)
    }

    fn set_awake(&mut self, awake: bool) {
        if self.volatile.awake != awake {
            self.volatile_mut().awake = awake;
        }
    }

    fn start_effect(&mut self, work: Work) -> EffectId {
        self.ids_made += 1;
        let id = EffectId(self.ids_made);
        self.volatile_mut().effects.insert(id, work);
        id
    }

    fn drop_effect(&mut self, id: EffectId) -> Option<Work> {
        self.volatile_mut().effects.remove(id)
    }

    fn new_id(&mut self) -> Uuid {
        self.ids_made += 1;
        let bytes = Uuid::new_v5(&self.seed, &self.ids_made.to_le_bytes()).into_bytes();
        uuid::Builder::from_random_bytes(bytes).into_uuid()
    }

    /// Emits a stored event, and folds it into the state.
    fn record(&mut self, payload: Payload) -> EventId {
        debug_assert!(matches!(payload.role(), EventRole::Conversation | EventRole::Record), "{}", payload.kind());
        self.emit(payload, Some(self.state.seq + 1), Vec::new())
    }

    /// Emits an ephemeral event.
    fn announce(&mut self, payload: Payload) -> EventId {
        self.emit(payload, None, Vec::new())
    }

    fn emit(&mut self, payload: Payload, seq: Option<u64>, hidden_from: Vec<ClientId>) -> EventId {
        let id = self.new_id();
        let event = Event { id, timestamp: self.env.now, parent_id: self.state.last_event, seq, payload };
        if seq.is_some() {
            self.situation.state.apply(&event);
        }
        self.outputs.push(Output::Event { event, hidden_from });
        id
    }
}
