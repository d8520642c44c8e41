//! What the passing of time does. Deadlines are instants in the log, so they hold across a restart.

use tenuto_protocol::{ErrorCode, Timestamp};

use super::Session;
use crate::situation::Ending;
use crate::state::Stage;

impl Session {
    /// Moves the clock, and acts on every deadline that has passed, before any command can overtake it.
    pub fn set_time(&mut self, now: Timestamp) {
        self.situation.env.now = now;
        self.note_loading();
        self.expire_cleanups();
        self.stop_launches_if_grace_is_over();
        self.end_run_if_out_of_time();
        for id in self.state.open_call_ids(|call| call.due().is_some_and(|due| due <= now)) {
            let Some(call) = self.state.open_call(&id) else { continue };
            match call.stage {
                Stage::Waiting { until } if call.due() == Some(until) => {
                    self.end_call(&id, Ending::success("The wait is over.".into()));
                }
                _ if self.is_host_lost(call) => self.stop_call(&id, ErrorCode::OutcomeUnknown, None),
                _ => self.stop_call(&id, ErrorCode::Timeout, None),
            }
            self.set_awake(true);
        }
        self.advance();
    }
}
