//! What the passing of time does. Deadlines are instants in the log, so they hold across a restart.

use tenuto_protocol::events::ClockStepped;
use tenuto_protocol::{ErrorCode, Payload, Timestamp};

use super::Session;
use crate::situation::Ending;
use crate::state::Stage;

impl Session {
    /// Comes before [`Self::set_time`] if the wall clock has jumped, or the machine has slept, since the last commit.
    /// Without that, the clock would now show `from`.
    pub fn step_clock(&mut self, from: Timestamp, now: Timestamp) {
        self.situation.env.now = now;
        self.note_loading();
        let is_timed = self.state.run.is_some() && self.state.setup.budget().max_duration_ms.is_some();
        if is_timed || self.state.turns().any(|turn| turn.next_try.is_some()) {
            self.record(Payload::ClockStepped(ClockStepped { from }));
        }
        if let Some(at) = self.volatile.lost_calls_end_at {
            self.volatile_mut().lost_calls_end_at = Some(at.minus(from.since(now)));
        }
    }

    /// Moves the clock, and acts on every deadline that has passed, before any command can overtake it.
    pub fn set_time(&mut self, now: Timestamp) {
        self.situation.env.now = now;
        self.note_loading();
        self.expire_cleanups();
        self.stop_launches_if_grace_is_over();
        self.end_run_if_out_of_time();
        self.give_up_lost_calls_if_due();
        for id in self.state.open_call_ids(|call| call.due().is_some_and(|due| due <= now)) {
            let Some(call) = self.state.open_call(&id) else { continue };
            match call.stage {
                Stage::Watching { until } if call.due() == Some(until) => continue,
                _ if call.is_detached_job() => {
                    self.give_up_if_elsewhere(&id);
                    continue;
                }
                Stage::Waiting { until } if call.due() == Some(until) => {
                    self.end_call(&id, Ending::success("The wait is over.".into()));
                }
                _ if self.is_host_lost(call) => self.stop_call(&id, ErrorCode::OutcomeUnknown, None),
                _ => self.stop_call(&id, ErrorCode::Timeout, None),
            }
            self.set_awake(true);
        }
        self.fire_due_timers();
        self.advance();
    }

    fn give_up_lost_calls_if_due(&mut self) {
        let Some(at) = self.volatile.lost_calls_end_at else { return };
        let lost = self.state.open_call_ids(|call| self.is_host_lost(call));
        if at <= self.env.now || lost.is_empty() {
            self.volatile_mut().lost_calls_end_at = None;
            lost.iter().for_each(|id| self.stop_call(id, ErrorCode::OutcomeUnknown, None));
        }
    }
}
