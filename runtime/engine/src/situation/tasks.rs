//! Commands and sub-agents, as protocol v3 lists them.

use tenuto_protocol::{
    AttachmentMode, CallId, ExecutionMode, Job, JobKind, JobState, ProgressLine, Task, TaskKind, TaskProgress, Timer,
    Timestamp,
};

use super::Situation;
use crate::facts::clip;
use crate::state::{Call, JobRecord, Stage, Subagent};
use crate::tools::Source;

const DESCRIPTION_CHARS: usize = 200;

impl Situation {
    /// The jobs that have not ended.
    pub fn jobs(&self) -> Vec<Job> {
        self.state.jobs.running().map(|record| record.job.clone()).collect()
    }

    pub fn timers(&self) -> Vec<Timer> {
        self.state.timers.all().to_vec()
    }

    /// The jobs, and then what a turn still waits for.
    pub fn tasks(&self) -> Vec<Task> {
        let of_jobs = self.state.jobs.iter().filter_map(task_of_job);
        of_jobs.chain(self.promotable_calls().map(|call| self.task_of_call(call))).collect()
    }

    /// By its id, or by that of its call.
    pub fn task(&self, id: &str) -> Option<Task> {
        match self.state.jobs.find(id) {
            Some(record) => task_of_job(record),
            None => self.promotable_calls().find(|call| call.id.as_str() == id).map(|call| self.task_of_call(call)),
        }
    }

    /// With the call whose output belongs in it, if it is a command's.
    pub fn progress_of_task(&self, id: &str) -> Option<(TaskProgress, Option<CallId>)> {
        let kind = self.task(id)?.kind;
        let call = self.state.jobs.find(id).map_or_else(|| id.into(), |record| record.job.call_id.clone());
        if kind == TaskKind::Shell {
            return Some((
                TaskProgress { kind, recent_output: Some(String::new()), recent_activity: None },
                Some(call),
            ));
        }
        let open = self.state.open_calls().filter(|it| it.parent.as_ref() == Some(&call));
        let lines = open.map(|it| ProgressLine { message: description_of(it), timestamp: self.start_of(it) });
        Some((TaskProgress { kind, recent_output: None, recent_activity: Some(lines.collect()) }, None))
    }

    /// Whether a job has yet to end, or the model has yet to deal with the end of one.
    pub fn is_busy_with_jobs(&self) -> bool {
        let is_queued = self.state.queue.iter().any(|it| it.mail.as_ref().is_some_and(|mail| mail.job_id.is_some()));
        self.state.jobs.running().next().is_some()
            || (is_queued && !self.state.queue_held)
            || self.state.run.as_ref().is_some_and(|run| run.was_woken)
    }

    pub(crate) fn subagent_named(&self, id: &str) -> Option<&Subagent> {
        let task = self.state.jobs.find(id).map_or(id, |record| record.job.call_id.as_str());
        self.subagent(Some(&task.into()))
    }

    pub(crate) fn promotable_calls(&self) -> impl Iterator<Item = &Call> {
        let is_at_work = |call: &Call| call.stage == Stage::Delegated || call.is_running_command();
        self.state.calls.iter().filter(move |call| call.job.is_none() && is_at_work(call))
    }

    fn task_of_call(&self, call: &Call) -> Task {
        let agent_type = self.subagent(Some(&call.id)).map(|subagent| subagent.role.name.clone());
        let task = Task {
            id: call.id.to_string(),
            tool_call_id: call.tool_call_id.clone(),
            description: description_of(call),
            status: JobState::Running,
            started_at: self.start_of(call),
            completed_at: None,
            execution_mode: ExecutionMode::Sync,
            can_promote_to_background: self.state.jobs.room() > 0,
            kind: TaskKind::Shell,
            command: None,
            attachment_mode: None,
            agent_type: None,
            prompt: None,
            result: None,
            error: None,
        };
        with_order(task, call.order(), agent_type, AttachmentMode::Attached)
    }

    fn start_of(&self, call: &Call) -> Timestamp {
        self.state.trail.calls.iter().find(|begun| begun.id == call.id).map_or(self.env.now, |begun| begun.at)
    }
}

/// Protocol v3 has no task for a call that waits for an answer.
fn task_of_job(record: &JobRecord) -> Option<Task> {
    let job = &record.job;
    if job.kind == JobKind::Call {
        return None;
    }
    let has_completed = job.state == JobState::Completed;
    let task = Task {
        id: job.id.to_string(),
        tool_call_id: job.tool_call_id.clone(),
        description: job.description.clone(),
        status: job.state,
        started_at: job.started_at,
        completed_at: job.ended_at,
        execution_mode: ExecutionMode::Background,
        can_promote_to_background: false,
        kind: TaskKind::Shell,
        command: None,
        attachment_mode: None,
        agent_type: None,
        prompt: None,
        result: if has_completed { record.result.clone() } else { None },
        error: if has_completed { None } else { record.result.clone() },
    };
    let attachment = if job.detached { AttachmentMode::Detached } else { AttachmentMode::Attached };
    Some(with_order(task, record.order.clone(), record.agent_type.clone(), attachment))
}

fn with_order(task: Task, order: String, agent_type: Option<String>, attachment: AttachmentMode) -> Task {
    match agent_type {
        Some(_) => Task { kind: TaskKind::Agent, agent_type, prompt: Some(order), ..task },
        None => Task { kind: TaskKind::Shell, command: Some(order), attachment_mode: Some(attachment), ..task },
    }
}

/// One line on what a call does.
pub(crate) fn description_of(call: &Call) -> String {
    let text_of = |name: &str| call.arguments[name].as_str().filter(|text| !text.trim().is_empty());
    let own_words = text_of("description").or(text_of("command")).or(text_of("prompt"));
    let text = match own_words {
        Some(text) if call.source == Source::Builtin => clip(text, DESCRIPTION_CHARS),
        _ => clip(&format!("{} {}", call.name, call.arguments), DESCRIPTION_CHARS),
    };
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
