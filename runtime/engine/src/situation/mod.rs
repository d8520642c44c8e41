//! All that the engine knows of a loaded session, and every decision that follows from it.
//!
//! Nothing in this folder changes anything: each method takes `&self`. [`Session`](crate::Session) carries out the
//! [`Step`]s that are decided here.

mod advice;
mod agent;
mod budget;
mod compaction;
mod gate;
mod jobs;
mod offers;
mod outlook;
mod planning;
mod providers;
mod queries;
mod rewinding;
mod status;
mod step;
mod tasks;
mod work;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use tenuto_protocol::{
    Budget, CallId, ClientId, Fault, Inspection, MessageId, Sections, SessionId, SessionStartSource, Timestamp,
    ToolSpec,
};

pub(crate) use self::gate::Lane;
pub(crate) use self::jobs::arguments_of;
pub use self::outlook::{GoesOn, Outlook};
pub(crate) use self::step::{Decision, Ending, Obstacle, Step};
pub(crate) use self::tasks::description_of;
use crate::cleanups::Cleanups;
use crate::commands::Commands;
use crate::effects::{EffectId, Effects};
use crate::state::AgentId;
use crate::{Resources, State};

/// A session as it stands. It has three parts, which differ in what a failed commit does to them.
pub struct Situation {
    pub(crate) id: SessionId,
    /// The fold of the log. After a failed commit it is read again.
    pub(crate) state: State,
    /// What the world outside has brought. A failed commit does not change the world.
    pub(crate) env: Environment,
    /// What the engine has made of the two, and has not stored. A failed commit puts back that of the last commit.
    pub(crate) volatile: Arc<Volatile>,
}

#[derive(Default)]
pub(crate) struct Environment {
    pub now: Timestamp,
    /// Oldest first.
    pub clients: Vec<Client>,
    pub resources: Resources,
    pub access: ModelAccess,
    /// The operator's budget, which is both the default and the ceiling.
    pub ceiling: Option<Budget>,
    /// The tenant's other sessions have all its places for runs.
    pub must_wait_its_turn: bool,
    /// The workers of the session's workspace, which a handoff's brief lists.
    pub workers: Vec<String>,
    /// What has arrived of each turn's reply. It counts only while its effect is under way.
    pub replies: BTreeMap<EffectId, ArrivingReply>,
    pub commands: Commands,
}

/// Which model endpoints are at hand for a session.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ModelAccess {
    /// A client has brought a provider of its own.
    pub has_provider: bool,
    /// The model may be called while no client is attached.
    pub works_unattended: bool,
}

pub(crate) struct ArrivingReply {
    pub agent: AgentId,
    pub message_id: MessageId,
    pub started: Timestamp,
    /// The number of the context that the call was made with.
    pub context_number: u64,
    /// The text that clients have been sent.
    pub streamed: String,
    /// Clients have been told that the message has started.
    pub has_streamed: bool,
}

#[derive(Clone, Default)]
pub(crate) struct Volatile {
    /// Work may start. A session that was loaded only to be read or stopped stays as it is.
    pub awake: bool,
    pub effects: Effects,
    pub findings: Findings,
    pub cleanups: Cleanups,
    pub losses: Losses,
    /// How often it has been parked since it was loaded.
    pub parks: u32,
    /// After a park, this is when the tools that are still at work are stopped.
    pub grace_until: Option<Timestamp>,
    /// A host has taken the session up. The calls that are still lost at this time are given up.
    pub lost_calls_end_at: Option<Timestamp>,
    /// The hook `sessionStart` comes before the next message.
    pub start_hook_due: Option<SessionStartSource>,
    /// A run has ended, and `session.idle` has not been sent since.
    pub idle_due: Option<Idle>,
    /// The stored tools may not be those that the attached clients offer.
    pub offers_in_doubt: bool,
    /// Some work would go on if the resources were complete.
    pub awaits_resources: bool,
    /// Some work would go on if the session had its turn.
    pub awaits_turn: bool,
}

/// What queries have found out. Each can be asked again, so any may be forgotten at any time.
#[derive(Clone, Default)]
pub(crate) struct Findings {
    pub inspections: HashMap<CallId, Arc<Inspection>>,
    /// The calls whose arguments fit their tool's schema.
    pub checked: HashSet<CallId>,
    /// The length of the transcript when its last reply was checked, and why that reply does not fit, if it does not.
    pub misfit: Option<(u64, Option<String>)>,
    /// The sections of the system message that a client was given, and what it made of them.
    pub transformed: Option<Arc<(Sections, Sections)>>,
}

/// What a failed commit has cost. It is put into the log as soon as that can be written. To do the work again instead
/// could go on for ever.
#[derive(Clone, Default)]
pub(crate) struct Losses {
    pub run: Option<LostRun>,
    /// The sub-agents whose model's reply was lost.
    pub tasks: Vec<(CallId, Fault)>,
    /// The calls that were halted by a stop which was not stored.
    pub halted: Vec<CallId>,
    /// The open handoff's note was lost.
    pub note: Option<Fault>,
    /// The `seq` at which clients were last told that an answer could not be stored.
    pub told_at: Option<u64>,
}

#[derive(Clone)]
pub(crate) struct LostRun {
    pub id: MessageId,
    pub fault: Fault,
    /// Clients have been told already, because its failure could not be stored either.
    pub is_announced: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Idle {
    Finished,
    Stopped,
}

/// An attached client, and what it offers.
#[derive(Clone, Debug, PartialEq)]
pub struct Client {
    pub id: ClientId,
    pub tools: Arc<[ToolSpec]>,
    pub answers_permissions: bool,
    /// It answers a stopped call once its handler has cleaned up.
    pub cleans_up: bool,
    /// The `seq` at which it attached. It knows nothing of earlier calls, even those that went to its connection.
    pub since: u64,
    pub serves: Serves,
}

/// What else a client answers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Serves {
    pub hooks: bool,
    pub questions: bool,
    pub forms: bool,
    pub plans: bool,
    pub transforms: bool,
}

impl Client {
    pub(crate) fn offers(&self, tool: &str) -> bool {
        self.tools.iter().any(|spec| spec.name == tool)
    }
}

impl Situation {
    /// A session that is asleep and has no client, as its log alone shows it.
    pub fn new(id: SessionId, state: State) -> Self {
        Self { id, state, env: Environment::default(), volatile: Arc::default() }
    }

    pub(crate) fn client(&self, id: &ClientId) -> Option<&Client> {
        self.env.clients.iter().find(|client| client.id == *id)
    }

    /// Of the clients that serve something, the one that attached last is asked.
    pub(crate) fn last_client(&self, serves: impl Fn(&Client) -> bool) -> Option<&Client> {
        self.env.clients.iter().rfind(|client| serves(client))
    }

    pub(crate) fn has_clients(&self) -> bool {
        !self.env.clients.is_empty()
    }

    /// That to the session's own agent.
    pub(crate) fn arriving_reply(&self) -> Option<&ArrivingReply> {
        self.env.replies.get(&self.volatile.effects.turn_of(&AgentId::Own)?)
    }

    /// The reply that the agent is being given, if clients have been sent any of it.
    pub(crate) fn streamed_reply(&self, agent: &AgentId) -> Option<MessageId> {
        let reply = self.env.replies.get(&self.volatile.effects.turn_of(agent)?)?;
        if reply.has_streamed { Some(reply.message_id.clone()) } else { None }
    }

    pub(crate) fn streamed_replies(&self) -> Vec<MessageId> {
        self.env.replies.values().filter_map(|reply| self.streamed_reply(&reply.agent)).collect()
    }

    pub(crate) fn deadline_after(&self, millis: Option<u64>) -> Option<Timestamp> {
        millis.map(|millis| self.env.now.plus_millis(millis))
    }
}
