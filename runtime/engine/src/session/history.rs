//! Truncating a conversation, and taking over another session's.

use tenuto_protocol::events::{AssistantMessage, RunEnded, RunRetried, UserMessage};
use tenuto_protocol::{
    AgentTold, CallId, CompactionComplete, ErrorCode, EventId, EventRole, JobId, JobRemoved, JobState, Outcome,
    Payload, Result, Settings, Setup, SnapshotRewind, Timer, Truncated,
};

use super::Session;
use crate::job_notices;
use crate::situation::Ending;
use crate::state::{Conversation, State, Timers};

impl Session {
    /// `before` is the fold of the log up to where the conversation is cut.
    pub fn truncate(&mut self, before: &State, up_to_event_id: EventId, events_removed: u64) -> Result<()> {
        self.check_is_at_rest()?;
        self.record(Payload::Truncated(Truncated { from_seq: before.seq + 1 }));
        self.situation.state.rewind(Conversation::of(before));
        self.forget_later_jobs_and_timers(before);
        self.tell_of_jobs_over_since(before);
        self.tell_of_timers_over_since(&before.timers);
        self.announce(Payload::SnapshotRewind(SnapshotRewind { up_to_event_id, events_removed }));
        Ok(())
    }

    /// What the model began in the part that is cut must not come back to it. A client's timer is no part of that.
    fn forget_later_jobs_and_timers(&mut self, before: &State) {
        let later_jobs = self.state.jobs.iter().filter(|record| before.jobs.find(record.job.id.as_str()).is_none());
        for job_id in later_jobs.map(|record| record.job.id.clone()).collect::<Vec<_>>() {
            self.record(Payload::JobRemoved(JobRemoved { job_id }));
        }
        let is_later = |timer: &&Timer| timer.call_id.is_some() && timer.id >= before.timers.next_id();
        for id in self.state.timers.all().iter().filter(is_later).map(|timer| timer.id).collect::<Vec<_>>() {
            self.stop_timer(id);
        }
    }

    /// The model would otherwise wait for ever for a notice that came in the part that is cut.
    fn tell_of_jobs_over_since(&mut self, before: &State) {
        let is_queued = |id: &JobId| {
            before.queue.iter().any(|queued| queued.mail.as_ref().is_some_and(|mail| mail.job_id.as_ref() == Some(id)))
        };
        let jobs = before.jobs.iter().map(|record| &record.job);
        let awaited = jobs.filter(|job| job.state == JobState::Running || is_queued(&job.id));
        for job in awaited {
            self.tell_model(job_notices::over_since_cut(&job.id));
        }
    }

    /// The model would otherwise wait for ever for a timer that it has set, and that this session no longer has.
    fn tell_of_timers_over_since(&mut self, before: &Timers) {
        for timer in before.all() {
            if timer.call_id.is_some() && self.state.timers.find(timer.id).is_none() {
                self.tell_model(job_notices::timer_over_since_cut(timer.id));
            }
        }
    }

    fn tell_model(&mut self, text: String) {
        self.record(Payload::AgentTold(AgentTold { call_id: None, job_id: None, text }));
    }

    /// Creates a session with no client, from another's events. It takes what the model has read, and no request, seat,
    /// approval or waiting message.
    pub fn create_fork(&mut self, settings: Settings, source: Setup, events: Vec<Payload>) {
        let setup = self.offered_setup_with(settings.clone());
        self.start(Setup { own_provider: source.own_provider, endpoint: source.endpoint, ..setup });
        let mut source_timers = Timers::default();
        for payload in events {
            source_timers.apply(&payload);
            // A result is withheld, or not, by the setting of its time.
            if let Some(Setup { settings: Settings { hooks, .. }, .. }) = payload.setup() {
                self.configure_hooks(*hooks);
            }
            let is_ours = |id: &CallId| self.state.calls.find(id).is_some();
            let payload = match payload {
                Payload::UserMessage(it) => Payload::UserMessage(UserMessage { idempotency_key: None, ..it }),
                Payload::RunRetried(it) => Payload::RunRetried(RunRetried { idempotency_key: None, ..it }),
                Payload::AssistantMessage(it) => {
                    Payload::AssistantMessage(Box::new(AssistantMessage { inherited: true, ..*it }))
                }
                Payload::CompactionComplete(it) if it.agent_id.is_some() => continue,
                Payload::CompactionComplete(it) => {
                    Payload::CompactionComplete(CompactionComplete { inherited: true, ..it })
                }
                Payload::LoopNoticed(it) if it.call_id.is_some() => continue,
                Payload::RunEnded(it) if it.outcome == Outcome::Discarded => continue,
                Payload::RunEnded(it) => Payload::RunEnded(RunEnded { inherited: true, ..it }),
                Payload::ToolStart(it) if it.originating_message_id.is_none() || it.parent_call_id.is_some() => {
                    continue;
                }
                Payload::ToolComplete(it) if !is_ours(&it.call_id) => continue,
                Payload::JobStarted(it) if !is_ours(&it.call_id) => continue,
                Payload::JobEnded(it) if !is_ours(&it.call_id) => continue,
                Payload::AgentTold(it) if it.call_id.is_some() => continue,
                Payload::ImagesDropped(it) if it.call_id.is_some() => continue,
                Payload::HookEnd(it) if !it.call_id.as_ref().is_none_or(is_ours) => continue,
                payload if payload.role() == EventRole::Conversation => payload,
                _ => continue,
            };
            self.record(payload);
        }
        self.configure_hooks(settings.hooks);
        for id in self.state.open_call_ids(|call| call.job.is_some()) {
            self.record_end_of_call(&id, Ending::refusal(ErrorCode::Cancelled, job_notices::LEFT_IN_SOURCE));
        }
        self.report_stopped_jobs();
        self.tell_of_timers_over_since(&source_timers);
    }

    fn configure_hooks(&mut self, hooks: Option<bool>) {
        let mut setup = self.state.setup.clone();
        setup.settings.hooks = hooks;
        self.configure(setup);
    }
}
