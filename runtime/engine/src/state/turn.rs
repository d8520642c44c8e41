//! Where an agent is in its loop. The session's own agent and each sub-agent have one of these.

use serde::{Deserialize, Serialize};
use tenuto_protocol::CallId;
use tenuto_protocol::events::{NextTry, ToolRequest};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum AgentId {
    Own,
    /// The sub-agent of this call of `task`.
    Task(CallId),
}

impl AgentId {
    pub fn of(task: Option<&CallId>) -> Self {
        task.cloned().map_or(Self::Own, Self::Task)
    }

    pub fn task(&self) -> Option<&CallId> {
        match self {
            Self::Own => None,
            Self::Task(task) => Some(task),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Turn {
    pub phase: Phase,
    /// The stop hook has seen this turn's reply.
    pub is_stop_vetted: bool,
    /// This turn's reply was refused, or a hook wants more.
    pub must_go_on: bool,
    /// How many of the agent's latest replies, in a row, had no text and no call.
    pub empty_replies: u32,
    /// Present once a model call of this turn has failed, until one replies.
    pub next_try: Option<NextTry>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Phase {
    /// A sub-agent is in this phase only until its start hook or its model has replied.
    #[default]
    BeforeTurn,
    AwaitingModel,
    AwaitingCalls,
}

impl Turn {
    pub(super) fn replied(&mut self, text: &str, requests: &[ToolRequest]) {
        self.phase = Phase::AwaitingCalls;
        self.next_try = None;
        let is_empty = text.trim().is_empty() && requests.is_empty();
        self.empty_replies = if is_empty { self.empty_replies + 1 } else { 0 };
    }

    pub(super) fn ended(&mut self, next: Phase) {
        *self = Self { phase: next, empty_replies: self.empty_replies, ..Self::default() };
    }
}
