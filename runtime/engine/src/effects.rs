//! All that the engine has its driver do. Each piece of work has a row in one table, leaves as an [`Effect`], and comes
//! back as [`Report`]s.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;
use tenuto_protocol::{
    Address, CallId, ClientId, Fault, HookType, Image, Inspection, MessageId, PermissionRequest, RequestId, Result,
};
use uuid::Uuid;

use crate::state::AgentId;
use crate::{CheckOrder, Entry, ModelEvent, ModelRequest, Outlasting, Printed, SeatTool};

/// No id is used twice while a session is loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EffectId(pub(crate) u64);

/// What a driver has to start.
pub enum Effect<'a> {
    /// It gives [`Report::Model`]s, of which the last finishes or fails.
    Model(ModelRequest<'a>, ModelUse<'a>),
    /// It changes nothing, so it may be dropped or done again at any time.
    Query(&'a Question),
    /// It may give [`Report::Output`]s and [`Report::StillRunning`]. It must give [`Report::Ended`], even if it is stopped.
    Launch(&'a Launch),
    /// It gives [`Report::SeatResult`].
    SeatCall(SeatCall),
    /// Watch a detached command. It gives [`Report::Found`], unless the command has ended here already. If the command
    /// is on this machine, it gives [`Report::Output`]s and [`Report::Ended`]. To drop it does nothing to the command.
    Follow(&'a CallId),
    /// End a detached command, if it is on this machine. It gives [`Report::Ended`].
    StopDetached(&'a CallId),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ModelUse<'a> {
    /// It is a turn of the session's own agent.
    Turn,
    /// It is a turn of the sub-agent of this call of `task`.
    Subagent(&'a CallId),
    /// It writes a summary or a handoff's note, and clients see none of it.
    Recap,
    /// It writes a summary for a sub-agent.
    SubagentRecap,
}

/// What the driver has to find out.
#[derive(Clone, Debug, PartialEq)]
pub enum Question {
    /// It gives [`Report::Reply`].
    Callback(Callback),
    /// Say what the call would touch, and what the rules make of it, in [`Report::Inspection`].
    Inspect { name: String, arguments: Value, is_builtin: bool },
    /// It may take too long for the sessions' thread, and gives [`Report::Checked`].
    Check(CheckOrder),
    /// Give a command's output from this byte on, as the model should read it, in [`Report::Read`]. If it
    /// `may_grow`, first let a moment pass, so that what belongs together is read together.
    Output { call: CallId, from: u64, may_grow: bool },
}

/// A request to an attached client.
#[derive(Clone, Debug, PartialEq)]
pub struct Callback {
    pub client: ClientId,
    pub method: &'static str,
    pub params: Value,
}

/// A call of a built-in tool or of an MCP server.
#[derive(Clone, Debug, PartialEq)]
pub struct Launch {
    pub call: CallId,
    /// For an MCP call, this is the server's own name for the tool.
    pub name: String,
    pub arguments: Value,
    pub mcp_server: Option<String>,
    /// It has to be asked first. Its `metaToUse` goes with the MCP call.
    pub hook: Option<Callback>,
    /// The request that an approver allowed. A built-in tool refuses the call if it would now do something else.
    pub shown: Option<PermissionRequest>,
    /// Present for a command.
    pub outlasting: Option<Outlasting>,
}

/// A call that may be carried out again after a crash, so whatever it does must be keyed by its `id`.
#[derive(Clone, Debug, PartialEq)]
pub struct SeatCall {
    pub id: CallId,
    pub tool: SeatTool,
    pub arguments: Value,
    /// The caller. No argument can change it.
    pub seat: Address,
    /// The hops of the mail that started the run, or 0.
    pub hops: u32,
}

/// What an effect has come to so far.
#[derive(Clone, Debug)]
pub enum Report {
    Model(ModelEvent),
    Reply(Result<Value>),
    Inspection(Box<Inspection>),
    /// The error says why the value does not fit.
    Checked(Result<(), String>),
    /// A piece of what a command has printed.
    Output(Printed),
    /// A command goes on, and its turn should wait no longer. This is what the model gets of it so far.
    StillRunning(Printed),
    /// Whether a detached command is on this machine. If it is not, this is the last report.
    Found(bool),
    Read(Printed),
    /// All the call's processes are gone.
    Ended(LaunchResult),
    SeatResult(Result<String>),
}

#[derive(Clone, Debug, Default)]
pub struct LaunchResult {
    pub text: String,
    pub images: Vec<Image>,
    pub is_error: bool,
    /// The call failed because the working directory is gone, so its run fails too.
    pub directory_is_gone: bool,
    /// The command runs on by itself, so it is only the launch that has ended.
    pub is_detached: bool,
}

/// A row of the table. What is large is shared, since the table is copied for each commit that changes it.
#[derive(Clone)]
pub(crate) enum Work {
    Turn(AgentId),
    Recap(Recap),
    Query(OpenQuery),
    /// The row stays until the launch has reported its end, even if its call has been stopped.
    Launch(Arc<Launch>),
    SeatCall(CallId),
    Follow(CallId),
    StopDetached(CallId),
}

/// A model call that writes a summary or a handoff's note.
#[derive(Clone)]
pub(crate) struct Recap {
    pub agent: AgentId,
    /// A part of the history, and then what is asked.
    pub input: Arc<[Entry]>,
    /// The most bytes of history that it was allowed.
    pub budget: usize,
    /// It is absent for a note.
    pub summary: Option<Summary>,
    pub asking: Asking,
}

/// How a recap is asked for. A model that answers with a call is asked in the next way.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Asking {
    /// The request starts as a turn's does, so that the provider's cache holds.
    Plainly,
    /// It starts the same, and ends with a reminder that no tool will run.
    Firmly,
    /// It offers no tool, and has the history's calls as text. No cache holds for this.
    WithoutTools,
}

#[derive(Clone)]
pub(crate) struct Summary {
    /// It covers as much of the history before this as fits in one request.
    pub end: usize,
    /// What it covers from here on stays in the context too.
    pub kept_from: usize,
    pub instructions: Option<String>,
    pub holds_turn: bool,
    /// The run in which the context overflowed, and what the agent fails with if there is no summary. A failed commit may
    /// end that run sooner.
    pub overflow: Option<(Option<MessageId>, Fault)>,
}

impl Summary {
    pub fn up_to(end: usize) -> Self {
        Self { end, kept_from: end, instructions: None, holds_turn: false, overflow: None }
    }
}

#[derive(Clone)]
pub(crate) struct OpenQuery {
    pub query: Query,
    /// It is absent once a failed commit has lost the reply. The row then only waits to be closed in the log.
    pub question: Option<Arc<Question>>,
    /// The id in the `hook.start` that announced it.
    pub invocation: Option<String>,
}

/// What a query is about. Two that are equal need only one answer.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Query {
    Hook(HookType, Hooked),
    Question(RequestId),
    /// With a digest of the sections.
    Transform(Uuid),
    Inspection(CallId),
    ArgumentCheck(CallId),
    /// With the length of the transcript, whose last message is to be checked.
    OutputCheck(u64),
    /// For this call of `read_bash`, with whether its job was still running.
    JobOutput(CallId, bool),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Hooked {
    Message(MessageId),
    Call(CallId),
    Run,
}

/// The table, oldest row first.
#[derive(Clone, Default)]
pub(crate) struct Effects(BTreeMap<EffectId, Work>);

impl Effects {
    pub fn insert(&mut self, id: EffectId, work: Work) {
        self.0.insert(id, work);
    }

    pub fn remove(&mut self, id: EffectId) -> Option<Work> {
        self.0.remove(&id)
    }

    pub fn retain(&mut self, keep: impl Fn(&Work) -> bool) {
        self.0.retain(|_, work| keep(work));
    }

    pub fn get(&self, id: EffectId) -> Option<&Work> {
        self.0.get(&id)
    }

    pub fn contains(&self, id: EffectId) -> bool {
        self.0.contains_key(&id)
    }

    pub fn iter(&self) -> impl Iterator<Item = (EffectId, &Work)> {
        self.0.iter().map(|(id, work)| (*id, work))
    }

    pub fn turn_of(&self, agent: &AgentId) -> Option<EffectId> {
        self.iter().find(|(_, work)| matches!(work, Work::Turn(caller) if caller == agent)).map(|(id, _)| id)
    }

    pub fn turns(&self) -> usize {
        self.iter().filter(|(_, work)| matches!(work, Work::Turn(_))).count()
    }

    /// That of the session's own agent.
    pub fn recap(&self) -> Option<(EffectId, &Recap)> {
        self.recap_of(&AgentId::Own)
    }

    /// An agent has at most one.
    pub fn recap_of(&self, agent: &AgentId) -> Option<(EffectId, &Recap)> {
        self.iter().find_map(|(id, work)| match work {
            Work::Recap(recap) if recap.agent == *agent => Some((id, recap)),
            _ => None,
        })
    }

    pub fn follower_of(&self, call: &CallId) -> Option<EffectId> {
        self.iter().find(|(_, work)| matches!(work, Work::Follow(followed) if followed == call)).map(|(id, _)| id)
    }

    pub fn queries(&self) -> impl Iterator<Item = (EffectId, &OpenQuery)> {
        self.iter().filter_map(|(id, work)| if let Work::Query(query) = work { Some((id, query)) } else { None })
    }

    pub fn launches(&self) -> impl Iterator<Item = (EffectId, &Launch)> {
        self.iter().filter_map(|(id, work)| if let Work::Launch(launch) = work { Some((id, &**launch)) } else { None })
    }

    pub fn seat_call(&self) -> Option<(EffectId, &CallId)> {
        self.iter().find_map(|(id, work)| if let Work::SeatCall(call) = work { Some((id, call)) } else { None })
    }
}
