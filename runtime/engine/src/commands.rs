//! What a driver has said of the commands that are under way. A failed commit takes none of it back.

use std::collections::HashMap;

use tenuto_protocol::{CallId, Timestamp};

/// A piece of a command's output.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Printed {
    pub text: String,
    /// How many bytes the command has printed up to the end of this piece.
    pub end: u64,
}

impl Printed {
    /// This much of a command's output is at hand for the moment at which it is stopped.
    pub const TAIL_BYTES: usize = 16 << 10;
}

/// What a launch of a command needs to know in order to become a job.
#[derive(Clone, Debug, PartialEq)]
pub struct Outlasting {
    /// A client's direct call has no turn to hold up, so only a `timeout` of its own makes a job of it.
    pub is_direct: bool,
    /// The session has taken the call for one that detaches, and will look after it as such.
    pub may_detach: bool,
    /// When a detached command has to end, even if no runtime is there.
    pub ends_at: Timestamp,
}

#[derive(Default)]
pub(crate) struct Commands(HashMap<CallId, Command>);

#[derive(Default)]
pub(crate) struct Command {
    pub tail: Printed,
    /// Present once it has been said to go on.
    pub still_running: Option<Printed>,
    /// Whether a detached command is on this machine, once that is known.
    pub is_here: Option<bool>,
}

impl Commands {
    pub fn get(&self, call: &CallId) -> Option<&Command> {
        self.0.get(call)
    }

    pub fn entry(&mut self, call: &CallId) -> &mut Command {
        self.0.entry(call.clone()).or_default()
    }

    pub fn retain(&mut self, keep: impl Fn(&CallId) -> bool) {
        self.0.retain(|call, _| keep(call));
    }

    pub fn is_here(&self, call: &CallId) -> Option<bool> {
        self.get(call)?.is_here
    }
}

impl Command {
    pub fn add(&mut self, piece: &Printed) {
        let tail = &mut self.tail;
        if piece.end != tail.end + piece.text.len() as u64 {
            tail.text.clear();
        }
        tail.text += &piece.text;
        tail.text.drain(..tail.text.ceil_char_boundary(tail.text.len().saturating_sub(Printed::TAIL_BYTES)));
        tail.end = piece.end;
    }

    pub fn has_whole_output(&self) -> bool {
        self.tail.text.len() as u64 >= self.tail.end
    }
}
