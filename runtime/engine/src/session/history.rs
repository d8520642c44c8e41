//! Truncating a conversation, and taking over another session's.

use tenuto_protocol::events::{AssistantMessage, RunEnded, RunRetried, UserMessage};
use tenuto_protocol::{
    CallId, CompactionComplete, Error, ErrorCode, EventId, EventRole, Outcome, Payload, Result, Settings, Setup,
    SnapshotRewind, Truncated,
};

use super::Session;
use crate::job_notices;
use crate::situation::Ending;
use crate::state::{Conversation, State};

impl Session {
    /// `before` is the fold of the log up to where the conversation is cut.
    pub fn truncate(&mut self, before: &State, up_to_event_id: EventId, events_removed: u64) -> Result<()> {
        if self.state.job_calls().next().is_some() {
            let cure = "The session has a job under way. Wait for it, or end it with session.tasks.cancel.";
            return Err(Error::new(ErrorCode::SessionBusy, cure));
        }
        if self.has_work()
            || !self.state.queue.is_empty()
            || !self.state.calls.is_empty()
            || self.volatile.effects.recap().is_some()
        {
            return Err(Error::new(
                ErrorCode::SessionBusy,
                "The session has work under way. Wait for it, or abort it.",
            ));
        }
        self.record(Payload::Truncated(Truncated { from_seq: before.seq + 1 }));
        self.situation.state.rewind(Conversation::of(before));
        self.announce(Payload::SnapshotRewind(SnapshotRewind { up_to_event_id, events_removed }));
        Ok(())
    }

    /// Creates a session with no client, from another's events. It takes what the model has read, and no request, seat,
    /// approval or waiting message.
    pub fn create_fork(&mut self, settings: Settings, source: Setup, events: Vec<Payload>) {
        let setup = self.offered_setup_with(settings.clone());
        self.start(Setup { own_provider: source.own_provider, endpoint: source.endpoint, ..setup });
        for payload in events {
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
    }

    fn configure_hooks(&mut self, hooks: Option<bool>) {
        let mut setup = self.state.setup.clone();
        setup.settings.hooks = hooks;
        self.configure(setup);
    }
}
