//! What the log says of jobs. A job's call stays among the open calls, so whatever holds for a call holds for it.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tenuto_protocol::{
    AgentTold, CallId, Job, JobEnded, JobId, JobKind, JobRead, JobStarted, JobState, SendMode, Timestamp, limits,
};

use super::call::JobRef;
use super::{Call, Stage, State};
use crate::facts::clip;

const KEPT_CHARS: usize = 8_000;
/// To repeat a job that lasts longer than this is to wait for something, and no loop.
const QUICK: Duration = Duration::from_secs(30);

/// Those that are under way, and the latest that have ended, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Jobs {
    records: Vec<JobRecord>,
    started: u64,
    /// How many jobs in a row have soon ended just as an earlier one did, with nothing else done in between.
    repeats: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct JobRecord {
    pub job: Job,
    /// The start of its command, or of its sub-agent's prompt.
    pub order: String,
    pub agent_type: Option<String>,
    /// How many bytes of its output the model has been given.
    pub read_to: u64,
    /// The start of what it came to.
    pub result: Option<String>,
}

impl Jobs {
    pub fn next_id(&self) -> JobId {
        format!("job-{}", self.started + 1).into()
    }

    pub fn iter(&self) -> impl Iterator<Item = &JobRecord> {
        self.records.iter()
    }

    /// By its own id, or by that of its call.
    pub fn find(&self, id: &str) -> Option<&JobRecord> {
        self.records.iter().find(|it| it.job.id.as_str() == id || it.job.call_id.as_str() == id)
    }

    pub fn running(&self) -> impl Iterator<Item = &JobRecord> {
        self.records.iter().filter(|it| it.job.state == JobState::Running)
    }

    pub fn room(&self) -> usize {
        limits::JOBS.saturating_sub(self.running().count())
    }

    pub fn repeats(&self) -> u64 {
        self.repeats
    }

    pub fn has_agent_at_work(&self) -> bool {
        self.running().any(|record| record.job.kind == JobKind::Agent)
    }

    pub(super) fn forget_repeats(&mut self) {
        self.repeats = 0;
    }

    fn count_repeat(&mut self, id: &JobId, at: Timestamp) {
        let Some(ended) = self.find(id.as_str()) else { return };
        let is_same =
            |other: &JobRecord| other.job.id != *id && other.order == ended.order && other.result == ended.result;
        let has_run_its_course = ended.job.kind != JobKind::Call && ended.job.state != JobState::Cancelled;
        let is_repeat = has_run_its_course && at.since(ended.job.started_at) < QUICK && self.iter().any(is_same);
        self.repeats = if is_repeat { self.repeats + 1 } else { 0 };
    }

    pub(super) fn was_read(&mut self, read: &JobRead) {
        if let Some(record) = self.find_mut(&read.job_id) {
            record.read_to = record.read_to.max(read.read_to);
        }
    }

    pub(super) fn remove(&mut self, id: &JobId) {
        self.records.retain(|it| it.job.id != *id);
    }

    fn find_mut(&mut self, id: &JobId) -> Option<&mut JobRecord> {
        self.records.iter_mut().find(|it| it.job.id == *id)
    }

    fn forget_oldest_ended(&mut self) {
        let ended = || self.records.iter().filter(|it| it.job.state != JobState::Running);
        if ended().count() > limits::JOBS
            && let Some(oldest) = ended().min_by_key(|it| it.job.ended_at)
        {
            self.remove(&oldest.job.id.clone());
        }
    }
}

impl State {
    /// The job that the call is, or that it is a part of.
    pub(crate) fn job_of<'a>(&'a self, call: &'a Call) -> Option<&'a Call> {
        if call.job.is_some() {
            return Some(call);
        }
        self.job_of(self.calls.find(call.parent.as_ref()?)?)
    }

    /// The current run waits for it.
    pub(crate) fn is_of_run(&self, call: &Call) -> bool {
        !call.is_direct() && self.job_of(call).is_none()
    }

    /// The calls of the jobs that the model has yet to hear the end of.
    pub(crate) fn job_calls(&self) -> impl Iterator<Item = &Call> {
        self.jobs.running().filter_map(|record| self.calls.find(&record.job.call_id))
    }

    /// The commands that the log shows running. After a crash, only their files say what they had printed.
    pub fn running_commands(&self) -> impl Iterator<Item = &CallId> {
        self.calls.iter().filter(|call| call.is_running_command()).map(|call| &call.id)
    }

    pub(super) fn job_started(&mut self, started: &JobStarted, at: Timestamp) {
        let Some(call) = self.calls.find_mut(&started.call_id) else { return };
        let is_new = call.job.is_none();
        let stand_in = if is_new && !call.is_direct() { Some(stand_in_for(call, &started.text)) } else { None };
        call.job =
            Some(JobRef { id: started.job_id.clone(), kind: started.kind, is_detached: started.detached, fault: None });
        call.deadline = started.ends_at;
        let record = record_of(call, started, at);
        match self.jobs.find_mut(&started.job_id) {
            Some(earlier) => *earlier = record,
            None => self.jobs.records.push(record),
        }
        self.jobs.started += u64::from(is_new);
        if let Some(stand_in) = stand_in {
            self.calls.displace(&started.call_id, stand_in);
        }
        if started.kind == JobKind::Call {
            for queued in self.queue.iter_mut().filter(|queued| queued.is_persons_prompt()) {
                queued.message.mode = Some(SendMode::Immediate);
            }
        }
    }

    pub(super) fn job_ended(&mut self, ended: &JobEnded, at: Timestamp) {
        let call = self.calls.remove_all(|call| call.id == ended.call_id).pop();
        let Some(record) = self.jobs.find_mut(&ended.job_id) else { return };
        record.job.state = ended.state;
        record.job.ended_at = Some(at);
        if let Some(call) = call {
            record.result = Some(clip(call.result_for_model(self.setup.settings.hooks == Some(true)).0, KEPT_CHARS));
        }
        self.jobs.count_repeat(&ended.job_id, at);
        self.jobs.forget_oldest_ended();
    }

    pub(super) fn agent_told(&mut self, told: &AgentTold) {
        match self.subagent_mut(told.call_id.as_ref()) {
            Some(agent) => agent.untold.push(told.text.clone()),
            None => self.context.notices.push(told.text.clone()),
        }
    }
}

fn stand_in_for(call: &Call, text: &str) -> Call {
    Call {
        id: format!("{}/started", call.id).into(),
        stands_in_for: Some(call.id.clone()),
        stage: Stage::Ended { text: text.into(), images: Vec::new(), is_error: false, ends_run: false },
        is_review_due: true,
        ..call.clone()
    }
}

fn record_of(call: &Call, started: &JobStarted, at: Timestamp) -> JobRecord {
    let job = Job {
        id: started.job_id.clone(),
        call_id: call.id.clone(),
        tool_call_id: call.tool_call_id.clone(),
        tool_name: call.name.clone(),
        kind: started.kind,
        description: started.description.clone(),
        state: JobState::Running,
        detached: started.detached,
        started_at: at,
        ends_at: started.ends_at,
        ended_at: None,
    };
    let agent_type = call.arguments["agent_type"].as_str().map(String::from);
    JobRecord { job, order: call.order(), agent_type, read_to: started.read_to, result: None }
}

impl Call {
    /// The start of its command, or of its sub-agent's prompt.
    pub fn order(&self) -> String {
        let given = self.arguments["command"].as_str().or(self.arguments["prompt"].as_str());
        clip(given.unwrap_or_default(), KEPT_CHARS)
    }
}
