//! What the passing of time does. Deadlines are instants in the log, so they hold across a restart.

use tenuto_protocol::{ErrorCode, Timestamp};

use super::Session;
use super::calls::Ending;
use crate::state::{Call, Stage};

impl Session {
    /// Moves the clock, and acts on every deadline that has passed, before any command can overtake it.
    pub fn set_time(&mut self, now: Timestamp) {
        self.now = now;
        self.begin_step();
        self.note_loading();
        self.expire_cleanups();
        self.end_grace_if_due();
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
            self.awake = true;
        }
        self.advance();
    }

    /// When [`Session::set_time`] next has something to do, whether or not the session stays loaded.
    pub fn next_deadline(&self) -> Option<Timestamp> {
        let of_cleanups = self.cleanups.iter().map(|cleanup| cleanup.until).chain(self.launches.grace_until);
        self.state.calls.iter().filter_map(Call::due).chain(of_cleanups).chain(self.out_of_time_at()).min()
    }
}
