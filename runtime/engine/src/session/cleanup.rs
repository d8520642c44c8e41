//! Opening and closing the windows in which hosts undo stopped calls.

use tenuto_protocol::events::CleanupEnded;
use tenuto_protocol::{CleanupOutcome, ClientId, Error, Payload, RequestId, ResultType, ToolAnswer, limits};

use super::{Answer, Output, Session};
use crate::cleanups::Cleanup;
use crate::state::{Call, Dispatch};

/// What a host answers when its handler stopped as asked.
const STOPPED_CLEANLY: &str = "cancelled";

impl Session {
    pub(super) fn open_cleanup_window(&mut self, call: &Call, dispatch: &Dispatch) {
        let Some(host) = dispatch.host.as_ref().and_then(|id| self.client(id)).filter(|host| host.cleans_up) else {
            return;
        };
        let cleanup = Cleanup {
            call_id: call.id.clone(),
            tool_call_id: call.tool_call_id.clone(),
            tool_name: call.name.clone(),
            request: dispatch.request.clone(),
            host: host.id.clone(),
            until: self.env.now.plus_millis(limits::CLEANUP_WINDOW.as_millis() as u64),
            held_reply: None,
        };
        self.volatile_mut().cleanups.open(cleanup);
    }

    pub(super) fn confirm_cleanup(&mut self, request: &RequestId, answer: &Answer, from: &ClientId) {
        let typed;
        let answer = match answer {
            Answer::Untyped(given) => {
                let Ok(result) = tenuto_protocol::json::decode(given) else { return };
                typed = Answer::Tool(result);
                &typed
            }
            answer => answer,
        };
        let error = match answer {
            Answer::Thrown(error) => Some(error),
            Answer::Tool(ToolAnswer::Full(result)) if result.result_type == Some(ResultType::Failure) => {
                Some(result.error.as_ref().unwrap_or(&result.text_result_for_llm))
            }
            Answer::Tool(_) => None,
            Answer::Permission { .. }
            | Answer::Question(_)
            | Answer::Form(_)
            | Answer::Plan(_)
            | Answer::Untyped(_) => return,
        };
        let error = error.filter(|error| *error != STOPPED_CLEANLY);
        let outcome = if error.is_some() { CleanupOutcome::Failed } else { CleanupOutcome::Done };
        self.close_windows(|cleanup| cleanup.request == *request && cleanup.host == *from, outcome, error);
        self.advance();
    }

    pub(super) fn expire_cleanups(&mut self) {
        let now = self.env.now;
        self.close_windows(|cleanup| cleanup.until <= now, CleanupOutcome::Timeout, None);
    }

    pub(super) fn abandon_cleanups(&mut self, of_host: impl Fn(&ClientId) -> bool) {
        self.close_windows(|cleanup| of_host(&cleanup.host), CleanupOutcome::Unconfirmed, None);
    }

    fn close_windows(&mut self, which: impl Fn(&Cleanup) -> bool, outcome: CleanupOutcome, error: Option<&String>) {
        if !self.volatile.cleanups.iter().any(&which) {
            return;
        }
        for cleanup in self.volatile_mut().cleanups.close(which) {
            let Cleanup { call_id, tool_call_id, tool_name, held_reply, .. } = cleanup;
            let ended =
                CleanupEnded { call_id: call_id.clone(), tool_call_id, tool_name, outcome, error: error.cloned() };
            self.record(Payload::CleanupEnded(ended));
            if let Some(stop) = held_reply {
                self.outputs.push(Output::DirectCallEnded { call_id, result: Err(with_cleanup(stop, outcome, error)) });
            }
        }
    }
}

fn with_cleanup(mut stop: Error, outcome: CleanupOutcome, error: Option<&String>) -> Error {
    if let Some(error) = error {
        stop.message += &format!(" Its clean-up failed: {error}");
        stop = stop.with("cleanupError", error);
    } else if outcome != CleanupOutcome::Done {
        stop.message += " Its host did not confirm the clean-up in time.";
    }
    stop.with("cleanup", outcome)
}
