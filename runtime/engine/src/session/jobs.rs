//! Making a job of a call, and telling the model of its end.
//!
//! That end is told once because one commit holds both `tenuto.job_ended` and the notice.

use serde_json::Map;
use tenuto_protocol::{
    Actor, AgentTold, Attached, CallId, Envelope, ErrorCode, JobEnded, JobId, JobKind, JobRead, JobRemoved, JobStarted,
    JobState, Message, Payload, SendMode, Task, ToolResult,
};

use super::{Output, Session};
use crate::situation::{Ending, Obstacle, description_of};
use crate::state::{Call, Queued, Stage};
use crate::{Printed, job_notices, notices};

/// How the model hears of a job's end.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Telling {
    /// By a message, which starts a run if there is none.
    Waking,
    /// By a message that waits until the session is taken up again.
    CutOff,
    /// Before its next turn, whenever that is. A stop must not start what it has just ended.
    Quietly,
    /// It has asked for the end itself, and the result of that call says so.
    Not,
}

impl Session {
    /// Ends a job, or a command or sub-agent that a turn waits for. Returns whether there was one.
    pub fn cancel_task(&mut self, id: &str, wakes: bool, by: &Actor) -> bool {
        let call = self.state.jobs.find(id).map_or_else(|| id.into(), |record| record.job.call_id.clone());
        if self.state.open_call(&call).is_none() {
            return false;
        }
        if wakes {
            return self.cancel(&call.as_str().into(), by);
        }
        self.stop_call(&call, ErrorCode::Cancelled, Some(by));
        self.report_job(&call, Telling::Quietly);
        self.advance();
        true
    }

    /// Forgets a job that has ended. Returns whether there was one.
    pub fn remove_task(&mut self, id: &str) -> bool {
        let Some(record) = self.state.jobs.find(id).filter(|it| it.job.state != JobState::Running) else {
            return false;
        };
        self.record(Payload::JobRemoved(JobRemoved { job_id: record.job.id.clone() }));
        self.advance();
        true
    }

    /// Makes a job of a command or sub-agent that a turn waits for: that with this id, or else the first.
    pub fn promote_task(&mut self, id: Option<&str>) -> Option<Task> {
        let call = self.promotable_calls().find(|call| id.is_none_or(|id| call.id.as_str() == id))?.clone();
        if self.state.jobs.room() == 0 {
            return None;
        }
        if call.stage == Stage::Delegated {
            self.start_job(&call.id, JobKind::Agent, Printed::default());
        } else if !call.asks_to_detach() {
            let whole = self.env.commands.get(&call.id).filter(|command| command.has_whole_output());
            let end = whole.map_or(0, |command| command.tail.end);
            self.start_job(&call.id, JobKind::Command, Printed { text: self.output_of(&call.id), end });
        }
        self.wake();
        self.task(call.id.as_str()).filter(|task| !task.can_promote_to_background)
    }

    /// `so_far` is what the model gets of a command's output.
    pub(super) fn start_job(&mut self, id: &CallId, kind: JobKind, so_far: Printed) {
        let Some(call) = self.state.open_call(id).cloned() else { return };
        if call.job.is_none() && self.state.jobs.room() == 0 {
            let text = format!("It would have gone on as a job, and was stopped. {}", job_notices::too_many_jobs());
            let ending = self.with_output(&call, ErrorCode::TooManyJobs, text);
            return self.end_call(id, ending);
        }
        let job_id = call.job.as_ref().map_or_else(|| self.state.jobs.next_id(), |job| job.id.clone());
        let mut text = if self.ends_with_run(&call, kind) {
            job_notices::started_until_run_ends(&job_id, &so_far.text)
        } else {
            job_notices::started(&job_id, kind, &so_far.text, call.parent.is_some())
        };
        if call.edited {
            text = notices::edited(&call.arguments, &text);
        }
        self.record(Payload::JobStarted(JobStarted {
            job_id: job_id.clone(),
            call_id: id.clone(),
            kind,
            description: description_of(&call),
            text: text.clone(),
            // A job that was one already gets no new result, so the model has seen none of this.
            read_to: if call.job.is_none() { so_far.end } else { 0 },
            detached: kind == JobKind::Command && call.asks_to_detach(),
            ends_at: if kind == JobKind::Call { None } else { Some(self.end_of_new_job()) },
        }));
        if call.is_direct() {
            let tool_telemetry = Some(Map::from_iter([("jobId".into(), job_id.as_str().into())]));
            let result = Ending::success(text).reply.map(|result| ToolResult { tool_telemetry, ..result });
            self.outputs.push(Output::DirectCallEnded { call_id: id.clone(), result });
        }
    }

    fn ends_with_run(&self, call: &Call, kind: JobKind) -> bool {
        let Some(run) = self.state.run.as_ref().filter(|run| run.ends_jobs) else { return false };
        call.run.as_ref() == Some(&run.message_id) && kind != JobKind::Call && !call.asks_to_detach()
    }

    /// They end in the commit that ends the run, so none of them can start another.
    pub(super) fn end_jobs_of_run(&mut self) {
        let is_covered = |call: &Call| call.job.as_ref().is_some_and(|job| self.ends_with_run(call, job.kind));
        let covered: Vec<CallId> =
            self.state.job_calls().filter(|call| is_covered(call)).map(|call| call.id.clone()).collect();
        for id in covered {
            self.stop_call(&id, ErrorCode::Cancelled, None);
            self.report_job(&id, Telling::Quietly);
        }
        if self.state.run.as_ref().is_some_and(|run| run.ends_jobs) {
            self.discard_where(Queued::is_job_notice);
        }
    }

    pub(super) fn leave_calls_waiting(&mut self) {
        for id in self.state.open_call_ids(|call| call.is_by(None)) {
            self.start_job(&id, JobKind::Call, Printed::default());
        }
    }

    /// Reports each job that has ended and that no hook has yet to see. Returns whether there was one.
    pub(super) fn report_ended_jobs(&mut self, obstacles: &mut Vec<Obstacle>) -> bool {
        let mut has_reported = false;
        for job in self.ended_jobs() {
            match self.obstacle_to_report(&job) {
                Some(obstacle) => obstacles.push(obstacle),
                None => {
                    self.report_job(&job.id, Telling::Waking);
                    has_reported = true;
                }
            }
        }
        has_reported
    }

    /// Follows a stop, which waits for no hook.
    pub(super) fn report_stopped_jobs(&mut self) {
        for job in self.ended_jobs() {
            self.report_job(&job.id, Telling::Quietly);
        }
    }

    fn ended_jobs(&self) -> Vec<Call> {
        self.state.job_calls().filter(|call| !call.is_open()).cloned().collect()
    }

    /// It does nothing unless the call is a job that has ended.
    pub(super) fn report_job(&mut self, id: &CallId, telling: Telling) {
        let Some(call) = self.state.calls.find(id).filter(|call| !call.is_open()).cloned() else { return };
        let Some(job) = &call.job else { return };
        let Some(record) = self.state.jobs.find(job.id.as_str()) else { return };
        let state = state_after(job.fault);
        let (result, images) = call.result_for_model(self.has_hooks());
        let mut text = job_notices::ended(&record.job, state, result);
        self.record(Payload::JobEnded(JobEnded { job_id: job.id.clone(), call_id: id.clone(), state }));
        if self.state.jobs.repeats() >= self.most_repeats().div_ceil(2) {
            text += job_notices::SAME_AGAIN;
        }

        let envelope =
            Envelope { job_id: Some(job.id.clone()), cut_off: telling == Telling::CutOff, ..Envelope::default() };
        let message_id = self.new_id().into();
        if telling == Telling::Not {
            return;
        }
        // A client that runs a command by itself has not asked for a model's reply.
        let is_clients_command = call.run.is_none() && job.kind == JobKind::Command;
        if telling == Telling::Quietly || call.parent.is_some() || is_clients_command {
            let text = notices::mail(&message_id, &envelope, &text);
            self.record(Payload::AgentTold(AgentTold { call_id: call.parent.clone(), job_id: envelope.job_id, text }));
            return;
        }
        let attached = Attached { images: images.to_vec(), ..Attached::default() };
        let message = Message {
            prompt: text,
            source: Some("job".into()),
            mode: Some(SendMode::Immediate),
            attached: if images.is_empty() { None } else { Some(Box::new(attached)) },
            ..Message::default()
        };
        self.queue_mail(message_id, envelope, message);
    }

    /// Carries out a call of `stop_bash`.
    pub(super) fn stop_job_for_model(&mut self, id: &CallId, job_id: &JobId) {
        let Some(caller) = self.state.open_call(id).cloned() else { return };
        let job = self.state.jobs.find(job_id.as_str()).and_then(|record| self.state.open_call(&record.job.call_id));
        let Some(job) = job.cloned() else { return };
        self.stop_call(&job.id, ErrorCode::Cancelled, None);
        if caller.is_by(job.parent.as_ref()) {
            self.report_job(&job.id, Telling::Not);
        }
        let text = match self.output_of(&job.id).as_str() {
            "" => job_notices::stopped_by_model(job_id, job.has_started()),
            output => job_notices::with_output(&job_notices::stopped_by_model(job_id, true), output),
        };
        self.end_call(id, Ending::success(text));
    }

    /// Ends a call of `read_bash` with the output that the driver has read.
    pub(super) fn finish_reading(&mut self, id: &CallId, output: Printed) {
        let Some((_, record)) = self.state.open_call(id).and_then(|call| self.job_read_by(call).ok()) else { return };
        let is_elsewhere = self.env.commands.is_here(&record.job.call_id) == Some(false);
        let shown = match output.text.as_str() {
            "" if is_elsewhere => job_notices::ELSEWHERE,
            "" => job_notices::NO_NEW_OUTPUT,
            text => text,
        };
        let text = format!("{shown}\n[{}]", job_notices::line(&record.job));
        if output.end > record.read_to {
            self.record(Payload::JobRead(JobRead { job_id: record.job.id.clone(), read_to: output.end }));
        }
        self.end_call(id, Ending::success(text));
    }
}

fn state_after(fault: Option<ErrorCode>) -> JobState {
    match fault {
        None => JobState::Completed,
        Some(ErrorCode::Cancelled | ErrorCode::UserAborted | ErrorCode::Aborted | ErrorCode::Suspended) => {
            JobState::Cancelled
        }
        Some(ErrorCode::NotStarted | ErrorCode::Timeout | ErrorCode::BudgetExhausted) => JobState::Cancelled,
        Some(_) => JobState::Failed,
    }
}
