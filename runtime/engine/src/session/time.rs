//! What the passing of time does. Deadlines are instants in the log, so they hold across a restart.

use tenuto_protocol::{ErrorCode, Timestamp, ToolAnswer};

use super::Session;
use super::answers::ending_of;
use crate::state::{Call, Stage};

impl Session {
    /// Moves the clock, and acts on every deadline that has passed, before any command can overtake it.
    pub fn set_time(&mut self, now: Timestamp) {
        self.now = now;
        self.begin_step();
        self.expire_cleanups();
        for id in self.state.open_call_ids(|call| call.due().is_some_and(|due| due <= now)) {
            let Some(call) = self.state.open_call(&id) else { continue };
            match call.stage {
                Stage::Waiting { until } if call.due() == Some(until) => {
                    if let Ok(ending) = ending_of(ToolAnswer::Text("The wait is over.".into()), false) {
                        self.end_call(&id, ending);
                    }
                }
                _ if self.is_host_lost(call) => self.stop_call(&id, ErrorCode::OutcomeUnknown, None),
                _ => self.stop_call(&id, ErrorCode::Timeout, None),
            }
            self.awake = true;
        }
        self.advance();
    }

    /// When [`Session::set_time`] next has something to do, whether or not the session stays loaded.
    pub fn next_deadline(&self) -> Option<Timestamp> {
        self.state.calls.iter().filter_map(Call::due).chain(self.cleanups.iter().map(|cleanup| cleanup.until)).min()
    }
}
