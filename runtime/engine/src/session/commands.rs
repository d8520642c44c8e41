//! What is particular to commands: their output, their becoming jobs, and those that are detached.

use tenuto_protocol::events::PartialOutput;
use tenuto_protocol::{CallId, ErrorCode, JobKind, Payload};

use super::Session;
use super::jobs::Telling;
use crate::effects::{LaunchResult, Work};
use crate::situation::Ending;
use crate::state::Call;
use crate::{Printed, job_notices};

/// A notice has this much of the end of a job's output. `read_bash` gives the rest.
const CHARS_IN_NOTICE: usize = 4_000;

impl Session {
    pub(super) fn take_output(&mut self, id: &CallId, piece: Printed) {
        let Some(call) = self.state.open_call(id) else { return };
        let (tool_call_id, is_job) = (call.tool_call_id.clone(), call.job.is_some());
        // A command that is followed anew starts with the end of what it has printed.
        if self.env.commands.get(id).is_some_and(|command| command.tail.end >= piece.end) {
            return;
        }
        self.situation.env.commands.entry(id).add(&piece);
        let partial_output = piece.text;
        self.announce(Payload::PartialOutput(PartialOutput { tool_call_id, call_id: id.clone(), partial_output }));
        // A call of `read_bash` may wait for this.
        if is_job {
            self.advance();
        }
    }

    pub(super) fn take_still_running(&mut self, id: &CallId, report: Printed) {
        self.situation.env.commands.entry(id).still_running = Some(report);
        self.forget_inspections();
        self.advance();
    }

    /// A driver says only once that a command goes on, so after a failed commit the job starts from what was noted.
    pub(super) fn start_jobs_of_commands(&mut self) {
        let report_on = |call: &Call| self.env.commands.get(&call.id)?.still_running.clone();
        let due = self.state.calls.iter().filter(|call| call.is_running_command() && !call.is_command_job());
        let due: Vec<_> = due.filter_map(|call| Some((call.id.clone(), report_on(call)?))).collect();
        for (id, so_far) in due {
            self.start_job(&id, JobKind::Command, so_far);
        }
    }

    /// Keeps an effect on each detached command that may be on this machine. A park lets go of them.
    pub(super) fn follow_detached_commands(&mut self) {
        let is_parked = self.is_parked();
        let is_wanted =
            |call: &Call| call.is_detached_job() && !is_parked && self.env.commands.is_here(&call.id) != Some(false);
        let mut unfollowed: Vec<CallId> =
            self.state.job_calls().filter(|call| is_wanted(call)).map(|call| call.id.clone()).collect();
        let mut unwanted = Vec::new();
        for (id, work) in self.volatile.effects.iter() {
            let Work::Follow(followed) = work else { continue };
            match unfollowed.iter().position(|call| call == followed) {
                Some(position) => drop(unfollowed.remove(position)),
                None => unwanted.push(id),
            }
        }
        for id in unwanted {
            self.drop_effect(id);
        }
        for call in unfollowed {
            self.start_effect(Work::Follow(call));
        }
    }

    fn is_parked(&self) -> bool {
        self.volatile.parks > 0 && !self.volatile.awake
    }

    /// Only the machine that has a detached command can say how it ended.
    pub(super) fn give_up_if_elsewhere(&mut self, id: &CallId) {
        if self.env.commands.is_here(id) == Some(false) {
            self.end_call(id, Ending::refusal(ErrorCode::OutcomeUnknown, job_notices::LOST_ELSEWHERE));
            self.set_awake(true);
        }
    }

    /// Takes the end of a command that the driver knew to be a job. Its `text` says only how it ended.
    pub(super) fn finish_job_of_command(&mut self, id: &CallId, result: LaunchResult) {
        if self.state.open_call(id).is_none() {
            return;
        }
        let output = self.output_of(id);
        let start = output.char_indices().rev().nth(CHARS_IN_NOTICE).map_or(0, |(position, _)| position);
        let text = match start {
            _ if output.is_empty() => result.text,
            0 => format!("{output}\n{}", result.text),
            _ => format!("{}\n{}\n{}", job_notices::EARLIER_OUTPUT, &output[start..], result.text),
        };
        let ending = if result.is_error { Ending::refusal(ErrorCode::Failure, text) } else { Ending::success(text) };
        self.record_end_of_call(id, ending);
        if self.is_parked() {
            self.report_job(id, Telling::CutOff);
        } else {
            self.set_awake(true);
        }
    }

    /// No command outlives its runtime unasked.
    pub(super) fn end_attached_commands(&mut self) {
        for id in self.state.open_call_ids(|call| call.is_command_job() && !call.is_detached_job()) {
            let Some(call) = self.state.open_call(&id) else { continue };
            let ending = self.with_output(call, ErrorCode::Cancelled, job_notices::ENDED_BY_PARK.into());
            self.end_call(&id, ending);
            self.report_job(&id, Telling::CutOff);
        }
    }

    /// The ending of a call that is stopped. If it is a command, that keeps what it had printed.
    pub(super) fn with_output(&self, call: &Call, reason: ErrorCode, verdict: String) -> Ending {
        match self.output_of(&call.id).as_str() {
            "" => Ending::refusal(reason, verdict),
            output => {
                let ending = Ending::refusal(reason, job_notices::with_output(&verdict, output));
                Ending { text_without_output: Some(verdict), ..ending }
            }
        }
    }

    /// The end of a command's output, as a terminal would show it.
    pub(super) fn output_of(&self, id: &CallId) -> String {
        let Some(command) = self.env.commands.get(id) else { return String::new() };
        let shown = (self.env.resources.builtins.as_shown)(&command.tail.text);
        if command.has_whole_output() { shown.trim_end().into() } else { format!("…{}", shown.trim_end()) }
    }
}
