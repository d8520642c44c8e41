//! What the log owes the model, and what the model has heard.

use std::collections::{BTreeMap, BTreeSet};

use tenuto_engine::Entry;
use tenuto_protocol::{CallId, Event, JobKind, JobState, MessageId, Outcome, Payload, RequestId, Timer, Timestamp};

use super::Tally;
use crate::checker::{Promise, Verdict, ensure};

/// The call that started a sub-agent, or `None` for the session's own agent.
pub type Agent = Option<CallId>;

#[derive(Default)]
pub struct Ears {
    pub jobs: BTreeMap<String, JobFacts>,
    pub timers: BTreeMap<u64, Timer>,
    pub requests: BTreeSet<RequestId>,
    /// The wake-ups that are queued, each with its timer if it has one.
    queued: BTreeMap<MessageId, Option<u64>>,
    /// By timer: how many of its firings the model is owed. A stop may discard a message that is in the queue.
    firings: BTreeMap<u64, usize>,
    /// The calls that ended as failures. A sub-agent that is stopped takes what it had yet to hear with it.
    failed: BTreeSet<CallId>,
    /// The jobs that a call of `stop_bash` says that it has stopped.
    stopped_by_model: Vec<String>,
    /// The user's part of each agent's latest request.
    heard: BTreeMap<Agent, String>,
}

pub struct JobFacts {
    pub call: CallId,
    kind: JobKind,
    pub is_detached: bool,
    pub end: Option<JobState>,
    told_to: Agent,
}

impl Ears {
    pub fn stored(&mut self, event: &Event) -> Verdict {
        match &event.payload {
            Payload::JobStarted(job) => {
                let (call, kind) = (job.call_id.clone(), job.kind);
                let facts = JobFacts { call, kind, is_detached: job.detached, end: None, told_to: None };
                self.jobs.insert(job.job_id.to_string(), facts);
            }
            Payload::JobEnded(ended) => {
                let running = self.jobs.get_mut(ended.job_id.as_str()).filter(|job| job.end.is_none());
                ensure!(running.is_some(), Promise::WakesOnce, "{ended:?} ends no running job");
                running.into_iter().for_each(|job| job.end = Some(ended.state));
            }
            Payload::AgentTold(told) => {
                if let Some(job) = told.job_id.as_ref().and_then(|id| self.jobs.get_mut(id.as_str())) {
                    job.told_to.clone_from(&told.call_id);
                }
            }
            Payload::TimerAdded(timer) => drop(self.timers.insert(timer.id, timer.clone())),
            Payload::TimerRemoved(timer) => drop(self.timers.remove(&timer.id)),
            Payload::TimerFired(fired) => self.fire(fired.id, fired.next_run_at, event.timestamp)?,
            Payload::MessageQueued(queued) => {
                let Some(mail) = &queued.mail else { return Ok(()) };
                self.queued.insert(queued.message_id.clone(), mail.timer_id);
            }
            Payload::UserMessage(message) => drop(self.queued.remove(&message.message_id)),
            Payload::RunEnded(ended) if ended.outcome == Outcome::Discarded => {
                if let Some(Some(timer)) = self.queued.remove(&ended.message_id) {
                    *self.firings.entry(timer).or_default() -= 1;
                }
            }
            Payload::PermissionRequested(asked) => drop(self.requests.insert(asked.request_id.clone())),
            Payload::PermissionCompleted(done) => drop(self.requests.remove(&done.request_id)),
            Payload::ToolComplete(done) if !done.success => drop(self.failed.insert(done.call_id.clone())),
            Payload::ToolComplete(done) => {
                let text = done.result.as_ref().map_or("", |result| &result.content);
                let job = text.strip_prefix("The job ").and_then(|rest| rest.split_once(" was stopped."));
                self.stopped_by_model.extend(job.map(|(id, _)| id.into()));
            }
            _ => {}
        }
        Ok(())
    }

    fn fire(&mut self, id: u64, next: Option<Timestamp>, now: Timestamp) -> Verdict {
        let timer = self.timers.remove(&id).filter(|timer| timer.next_run_at <= now);
        ensure!(timer.is_some(), Promise::WakesOnce, "the timer {id} fires, and is not due");
        ensure!(next.is_none_or(|next| next > now), Promise::WakesOnce, "the timer {id} is due again at once");
        if let (Some(timer), Some(next_run_at)) = (timer, next) {
            self.timers.insert(id, Timer { next_run_at, ..timer });
        }
        let has_message_waiting = self.queued.values().any(|timer| *timer == Some(id));
        *self.firings.entry(id).or_default() += usize::from(!has_message_waiting);
        Ok(())
    }

    pub fn model_called(&mut self, agent: Agent, history: &[Entry]) -> Verdict {
        let texts =
            history.iter().filter_map(|entry| if let Entry::User { text } = entry { Some(&**text) } else { None });
        self.heard.insert(agent, texts.collect::<Vec<_>>().join("\n"));
        for job in self.jobs.keys() {
            ensure!(self.times_heard(&notice_of(job)) <= 1, Promise::WakesOnce, "the model hears of {job} twice");
        }
        Ok(())
    }

    fn times_heard(&self, words: &str) -> usize {
        self.heard.values().map(|text| text.matches(words).count()).sum()
    }

    pub fn check_none_is_waiting(&self) -> Verdict {
        let running: Vec<_> = self.jobs.iter().filter(|(_, job)| job.end.is_none()).map(|(id, _)| id).collect();
        ensure!(running.is_empty(), Promise::WakesOnce, "{running:?} never end");
        ensure!(self.timers.is_empty(), Promise::WakesOnce, "{:?} never fire", self.timers);
        ensure!(self.queued.is_empty(), Promise::WakesOnce, "{:?} stay in the queue", self.queued);
        Ok(())
    }

    pub fn check_all_is_heard(&self, tally: &mut Tally) -> Verdict {
        self.check_none_is_waiting()?;
        for (id, job) in &self.jobs {
            let is_heard = self.times_heard(&notice_of(id)) == 1;
            let is_listener_gone = job.told_to.as_ref().is_some_and(|agent| self.failed.contains(agent));
            let is_excused = is_listener_gone || self.stopped_by_model.contains(id);
            ensure!(is_heard || is_excused, Promise::WakesOnce, "the model never hears that {id} has ended");
            tally.note_if(is_heard && job.told_to.is_some(), "a sub-agent hears of a job");
            let situation = match job.kind {
                JobKind::Command if job.is_detached => "a detached command's end is heard",
                JobKind::Command => "a command's end is heard",
                JobKind::Agent => "a sub-agent's end is heard",
                JobKind::Call => "a waiting call's end is heard",
            };
            tally.note_if(is_heard, situation);
        }
        for (id, &owed) in &self.firings {
            let heard = self.times_heard(&format!("from the timer {id},"));
            ensure!(heard == owed, Promise::WakesOnce, "the timer {id} is heard {heard} times, and not {owed}");
            tally.note_if(heard > 0, "a timer is heard");
            tally.note_if(heard > 1, "a cron is heard again");
        }
        Ok(())
    }
}

fn notice_of(job: &str) -> String {
    format!("approves nothing.\n> The job {job} (")
}
