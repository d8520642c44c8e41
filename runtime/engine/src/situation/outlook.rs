//! How a session's work will go on, or what it lacks. Every commit stores this, so that it is known of a session that is
//! not loaded, and of one whose runtime has died.

use std::collections::BTreeSet;

use tenuto_protocol::{StallCause, StallNeed, Timestamp};

use super::Situation;
use crate::state::{Call, Dispatch, Phase, Queued, Stage, State};
use crate::tools::Source;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outlook {
    /// A run is open, a message waits for one, or a job needs more than time.
    pub has_work: bool,
    /// When the session has to be loaded, if it is not by then.
    pub deadline: Option<Timestamp>,
    pub goes_on: GoesOn,
    /// The runtime has done its part, and waits for a client, a person or a time. If it dies now, this session is not why.
    pub only_waits: bool,
    pub stall: Option<StallCause>,
    /// The stall that it would be in if its runtime and its clients were gone.
    pub stall_if_cut_off: Option<StallCause>,
}

/// Whether a runtime should carry on the work of a session that is not loaded, with nobody asking.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum GoesOn {
    #[default]
    No,
    Now,
    AtDeadline,
}

impl Situation {
    /// `was_going_on` says that the work was cut off or left to wait, and that no stop has come since.
    pub fn outlook(&self, was_going_on: bool) -> Outlook {
        let has_work = self.has_work() || self.has_pending_jobs();
        let mut outlook = Outlook { has_work, deadline: self.next_deadline(), ..Outlook::default() };
        outlook.only_waits = self.only_waits();
        if (self.volatile.awake || was_going_on) && self.could_go_on_alone() {
            outlook.goes_on = GoesOn::Now;
            if let Some(at) = self.next_try_at()
                && !self.is_at_work()
            {
                outlook.goes_on = GoesOn::AtDeadline;
                outlook.deadline = Some(outlook.deadline.map_or(at, |other| other.min(at)));
                return outlook;
            }
        }
        let may_stall = (has_work || !self.state.queue.is_empty()) && !self.needs_person();
        if may_stall {
            outlook.stall = self.present_stall();
        }
        // A crash would end such a command, and the model would have to be told.
        if may_stall || (self.has_attached_commands() && !self.needs_person()) {
            outlook.stall_if_cut_off = Some(self.stall_without(|_| true, self.state.setup.own_provider));
        }
        outlook
    }

    /// Whether any runtime with an endpoint could take its next step, with no client there.
    fn could_go_on_alone(&self) -> bool {
        let State { setup, run, .. } = &self.state;
        let needs_model = self.has_work() && run.as_ref().is_none_or(|run| run.turn.phase != Phase::AwaitingCalls);
        let needs_model = needs_model || !self.state.subagents.is_empty();
        let is_ours = |call: &Call| match call.stage {
            Stage::New | Stage::Approved => call.source == Source::Builtin && !setup.own_provider,
            Stage::Launched { .. } => !call.is_detached_job(),
            Stage::AtSeat | Stage::Watching { .. } => true,
            Stage::Ended { .. } => call.job.is_some(),
            _ => false,
        };
        let has_results = run.as_ref().is_some_and(|run| run.turn.phase == Phase::AwaitingCalls)
            && !self.state.open_calls().any(|call| self.state.is_of_run(call));
        let is_runnable = self.state.calls.iter().any(is_ours) || ((needs_model || has_results) && !setup.own_provider);
        let will_move =
            self.is_at_work() || self.has_attached_commands() || self.awaits_turn() || self.next_try_at().is_some();
        let has_tried = self.volatile.awake && self.env.access.works_unattended && !will_move;
        // A wake-up needs no client to begin with, so it does not depend on which runtime happened to store it.
        let was_woken = match run {
            Some(run) => run.was_woken,
            None => self.state.queue.front().is_some_and(Queued::wakes_unasked),
        };
        is_runnable && !has_tried && (setup.settings.detached == Some(true) || was_woken)
    }

    fn only_waits(&self) -> bool {
        if self.volatile.effects.iter().any(|(_, work)| !self.only_runs_job(work)) || self.volatile.awaits_resources {
            return false;
        }
        (self.volatile.awake && self.has_clients()) || self.next_try_at().is_some() || self.needs_person()
    }

    /// Such work is in the inbox. A job's request does not explain why a run stands still.
    fn needs_person(&self) -> bool {
        let counts = |call: &Call| if self.has_work() { self.state.is_of_run(call) } else { !call.is_direct() };
        self.state.calls.iter().any(|call| call.is_with_person() && counts(call))
    }

    fn present_stall(&self) -> Option<StallCause> {
        let is_hosted = |call: &Call| !call.is_direct() && self.host_of(call).is_some();
        let will_move =
            self.is_at_work() || (self.awaits_turn() && self.has_clients()) || self.state.calls.iter().any(is_hosted);
        if (self.has_work() || self.has_pending_jobs()) && will_move {
            return None;
        }
        // A call whose host was lost goes to no other client, whatever that one offers, until a host takes the stall up.
        let lacks_host =
            |call: &Call| self.is_host_lost(call) || self.last_client(|client| client.offers(&call.name)).is_none();
        Some(self.stall_without(lacks_host, self.lacks_provider()))
    }

    fn stall_without(&self, lacks_host: impl Fn(&Call) -> bool, lacks_provider: bool) -> StallCause {
        let hosted = self.state.open_calls().filter(|call| self.needs_host(call) && lacks_host(call));
        let tools: BTreeSet<&String> = hosted.map(|call| &call.name).collect();
        let held = !self.has_work() && !self.has_pending_jobs() && !self.state.queue.is_empty();
        let needs = if !tools.is_empty() {
            StallNeed::Host
        } else if lacks_provider && !held {
            StallNeed::Provider
        } else {
            StallNeed::Resume
        };
        let message_id = self.messages_in_run().next().or(self.state.queue.front().map(|queued| &queued.id));
        let message_id = message_id.or_else(|| self.state.job_calls().find_map(|call| call.run.as_ref())).cloned();
        StallCause { needs, tools: tools.into_iter().cloned().collect(), message_id, held }
    }

    fn needs_host(&self, call: &Call) -> bool {
        match call.stage {
            _ if call.is_direct() => false,
            Stage::Dispatched(Dispatch { host: Some(_), .. }) => true,
            Stage::New | Stage::Approved => match self.tool_of(call) {
                Some((source, tool)) => source == Source::Custom && !tool.is_deferred(),
                None => call.source == Source::Custom,
            },
            _ => false,
        }
    }
}
