//! What is decided about jobs: the calls of their tools, and when a turn stops waiting for a call.

use serde::de::DeserializeOwned;
use tenuto_protocol::{CallId, ErrorCode, HookType, JobKind, JobState, RequestId, Timestamp, json, limits};

use super::{Decision, Ending, Obstacle, Situation, Step};
use crate::effects::{Hooked, Query, Work};
use crate::job_tools::{JobName, READ_BASH, ReadJob, SCHEDULE, STOP_BASH, Schedule, Until};
use crate::state::{Call, JobRecord, Queued, Stage};
use crate::{job_notices, notices, timing};

impl Situation {
    /// Refuses a call that could only fail, before anybody is asked to approve it.
    pub(super) fn check_job_or_timer(&self, call: &Call) -> Option<Decision> {
        if call.asks_to_be_job() && call.job.is_none() && self.state.jobs.room() == 0 {
            return Some(end(call, Ending::refusal(ErrorCode::TooManyJobs, job_notices::too_many_jobs())));
        }
        if !call.is_builtin(SCHEDULE) || call.stage != Stage::New {
            return None;
        }
        let refusal = match arguments_of(call) {
            Ok(Schedule::Add(timer)) => timing::first_time(&timer, self.env.now).err()?.message,
            Ok(Schedule::Stop { .. }) => return None,
            Err(refusal) => refusal,
        };
        Some(end(call, Ending::refusal(ErrorCode::InvalidArguments, refusal)))
    }

    pub(super) fn list_jobs(&self, call: &Call) -> Decision {
        let jobs = self.state.jobs.iter().map(|record| job_notices::line(&record.job));
        let lines: Vec<String> = jobs.chain(self.state.timers.all().iter().map(job_notices::timer_line)).collect();
        end(call, Ending::success(if lines.is_empty() { job_notices::NO_JOBS.into() } else { lines.join("\n") }))
    }

    pub(super) fn stop_job(&self, call: &Call) -> Decision {
        let record = match arguments_of(call).and_then(|name| self.job_named(&name)) {
            Ok(record) => record,
            Err(refusal) => return end(call, Ending::refusal(ErrorCode::InvalidArguments, refusal)),
        };
        let Some(job) = self.state.open_call(&record.job.call_id) else {
            return self
                .await_report(record)
                .unwrap_or_else(|| end(call, Ending::success(job_notices::line(&record.job))));
        };
        if call.parent.is_some() && call.parent != job.parent {
            return end(call, Ending::refusal(ErrorCode::Denied, job_notices::not_yours(&record.job.id)));
        }
        Step::StopJobForModel(call.id.clone(), record.job.id.clone()).into()
    }

    pub(super) fn read_job(&self, call: &Call) -> Decision {
        let (asked, record) = match self.job_read_by(call) {
            Ok(found) => found,
            Err(refusal) => return end(call, Ending::refusal(ErrorCode::InvalidArguments, refusal)),
        };
        let job = &record.job;
        let is_running = self.state.open_call(&job.call_id).is_some();
        if !is_running && let Some(decision) = self.await_report(record) {
            return decision;
        }
        let printed = self.env.commands.get(&job.call_id).map_or(0, |command| command.tail.end);
        let has_news = !is_running || (asked.until != Some(Until::End) && printed > record.read_to);
        match call.stage {
            _ if has_news => {}
            Stage::Watching { until } if until > self.env.now => return Obstacle::Input.into(),
            Stage::Watching { .. } => {}
            _ if asked.wait_millis() > 0 => {
                return Step::WatchJob(call.id.clone(), job.id.clone(), asked.wait_millis()).into();
            }
            _ => {}
        }
        if job.kind == JobKind::Command {
            return Obstacle::Query(Query::JobOutput(call.id.clone(), is_running)).into();
        }
        let result = record.result.as_ref().filter(|_| asked.from_start == Some(true));
        let lines: Vec<String> = result.cloned().into_iter().chain([job_notices::line(job)]).collect();
        end(call, Ending::success(lines.join("\n")))
    }

    /// The arguments of a call of `read_bash`, and the job that they name.
    pub(crate) fn job_read_by(&self, call: &Call) -> Result<(ReadJob, &JobRecord), String> {
        let asked: ReadJob = arguments_of(call)?;
        let record = self.job_named(&asked.job)?;
        Ok((asked, record))
    }

    /// The command whose output is in the result of this call, if it is one of `read_bash` or `stop_bash`.
    pub(super) fn command_shown_by(&self, call: &Call) -> Option<&str> {
        if !call.is_builtin(READ_BASH) && !call.is_builtin(STOP_BASH) {
            return None;
        }
        let record = arguments_of(call).and_then(|name| self.job_named(&name)).ok()?;
        if record.job.kind == JobKind::Command { Some(&record.order) } else { None }
    }

    fn job_named(&self, name: &JobName) -> Result<&JobRecord, String> {
        let id = name.id();
        let known = self.state.jobs.iter().map(|record| record.job.id.as_str());
        self.state.jobs.find(&id).ok_or_else(|| match known.collect::<Vec<_>>().join(", ").as_str() {
            "" => format!("There is no job '{id:.100}', nor any other."),
            known => format!("There is no job '{id:.100}'. The jobs are: {known}."),
        })
    }

    /// No tool says that a job has ended before its notice is stored, so both reach the model in one request.
    fn await_report(&self, record: &JobRecord) -> Option<Decision> {
        if record.job.state == JobState::Running { Some(Obstacle::Input.into()) } else { None }
    }

    /// Gives `None` if the model may be told of the job, which has ended.
    pub(crate) fn obstacle_to_report(&self, job: &Call) -> Option<Obstacle> {
        let Stage::Ended { is_error, .. } = job.stage else { return Some(Obstacle::Input) };
        if !job.is_review_due {
            return None;
        }
        let kind = if is_error { HookType::PostToolUseFailure } else { HookType::PostToolUse };
        self.hook_due(kind, Hooked::Call(job.id.clone()))
    }

    /// Whether the turn of the session's own agent waits only for people, while a person waits for the agent.
    pub(super) fn should_reply_while_waiting(&self) -> bool {
        self.state.setup.settings.reply_while_waiting == Some(true)
            && !self.state.queue_held
            && self.state.queue.iter().any(Queued::is_persons_prompt)
            && self.state.waits_for_person()
            && self.state.open_calls().filter(|call| call.is_by(None)).count() <= self.state.jobs.room()
    }

    pub(crate) fn end_of_new_job(&self) -> Timestamp {
        let usual = limits::JOB_LIFETIME.as_millis() as u64;
        self.env.now.plus_millis(self.state.setup.settings.job_lifetime_ms.unwrap_or(usual))
    }

    /// Some job is not a command that merely runs, so it needs the session to move on.
    pub(super) fn has_pending_jobs(&self) -> bool {
        self.state.job_calls().any(|call| !call.is_command_job())
    }

    /// Some job is a command that would end if the session were unloaded.
    pub(super) fn has_attached_commands(&self) -> bool {
        self.state.job_calls().any(|call| call.is_command_job() && !call.is_detached_job())
    }

    /// Whether the effect only keeps a job's command going, or watches it.
    pub(super) fn only_runs_job(&self, work: &Work) -> bool {
        match work {
            Work::Launch(launch) => self.state.calls.find(&launch.call).is_some_and(Call::is_command_job),
            Work::Follow(_) => true,
            _ => false,
        }
    }

    /// A session that was loaded to hear of a detached command's end must stay until it has looked.
    pub(super) fn is_looking_for_commands(&self) -> bool {
        let is_looking = |work: &Work| matches!(work, Work::Follow(call) if self.env.commands.is_here(call).is_none());
        self.volatile.effects.iter().any(|(_, work)| is_looking(work))
    }

    /// When the passing of time next has something to do about the call.
    pub(super) fn deadline_of(&self, call: &Call) -> Option<Timestamp> {
        let due = call.due()?;
        let ends_by_report = matches!(call.stage, Stage::Watching { .. })
            || (call.is_detached_job() && self.volatile.effects.follower_of(&call.id).is_some());
        if ends_by_report && due <= self.env.now { None } else { Some(due) }
    }

    /// The commands whose output may yet be read or written. The driver may erase that of any other.
    pub fn commands_with_output(&self) -> impl Iterator<Item = &CallId> {
        let at_work = self.volatile.effects.iter().filter_map(|(_, work)| match work {
            Work::Launch(launch) if launch.outlasting.is_some() => Some(&launch.call),
            Work::StopDetached(call) => Some(call),
            _ => None,
        });
        let of_jobs = self.state.jobs.iter().filter(|record| record.job.kind == JobKind::Command);
        at_work.chain(of_jobs.map(|record| &record.job.call_id))
    }

    /// The requests that no run waits for.
    pub fn requests_of_jobs(&self) -> Vec<RequestId> {
        let of_jobs = self.state.calls.iter().filter(|call| self.state.job_of(call).is_some());
        of_jobs.filter_map(Call::request).cloned().collect()
    }
}

pub(crate) fn arguments_of<T: DeserializeOwned>(call: &Call) -> Result<T, String> {
    json::decode(&call.arguments)
        .map_err(|cause| notices::arguments_refused(&call.name, &format!("are unusable: {:.300}", cause.to_string())))
}

fn end(call: &Call, ending: Ending) -> Decision {
    Step::EndCall(call.id.clone(), ending).into()
}
