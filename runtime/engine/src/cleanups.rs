//! The windows in which hosts undo stopped calls. Nothing starts in the session while one is open.

use tenuto_protocol::{CallId, ClientId, Error, RequestId, Timestamp, ToolCallId};

#[derive(Clone, Default)]
pub(crate) struct Cleanups(Vec<Cleanup>);

#[derive(Clone)]
pub(crate) struct Cleanup {
    pub call_id: CallId,
    pub tool_call_id: ToolCallId,
    pub tool_name: String,
    pub request: RequestId,
    pub host: ClientId,
    pub until: Timestamp,
    /// A direct caller hears of the stop when the window closes, so that its next call finds the session free.
    pub held_reply: Option<Error>,
}

impl Cleanups {
    pub fn open(&mut self, cleanup: Cleanup) {
        self.0.push(cleanup);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Cleanup> {
        self.0.iter()
    }

    pub fn of_call(&mut self, call: &CallId) -> Option<&mut Cleanup> {
        self.0.iter_mut().find(|cleanup| cleanup.call_id == *call)
    }

    pub fn close(&mut self, which: impl Fn(&Cleanup) -> bool) -> Vec<Cleanup> {
        self.0.extract_if(.., |cleanup| which(cleanup)).collect()
    }
}
