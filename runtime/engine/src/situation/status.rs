//! What a session is doing.

use tenuto_protocol::{
    Address, AgentMode, Handle, MessageId, PartialText, PendingPermission, PermissionRoute, QueueItem, QueueItems,
    SessionState, Setup, Status, Timestamp, Wait, WaitKind,
};

use super::Situation;
use crate::Trail;
use crate::effects::{Query, Work};
use crate::state::{Call, Phase, Queued, Stage};
use crate::tools::Source;

impl Situation {
    /// The `seq` of the last stored event, committed or about to be.
    pub fn seq(&self) -> u64 {
        self.state.seq
    }

    pub fn trail(&self) -> &Trail {
        self.state.trail()
    }

    /// What [`State::from_checkpoint`] reads.
    pub fn checkpoint(&self) -> String {
        self.state.to_checkpoint()
    }

    /// It changes whenever the history does anything but grow.
    pub fn context_number(&self) -> u64 {
        self.state.context.changed_at
    }

    /// The size of the history's text.
    pub fn context_bytes(&self) -> usize {
        self.state.context.bytes()
    }

    /// Whether there is a conversation that could go astray.
    pub fn has_history(&self) -> bool {
        !self.state.context.history.is_empty()
    }

    /// A state forgets old keys and requests. Before a command that names such a one, the driver has to look for its
    /// event in the log, and have the session [recall](crate::Session::recall) it.
    pub fn may_have_forgotten(&self, handle: &Handle) -> bool {
        self.state.may_have_forgotten(handle)
    }

    /// The model that the session's own agent would be asked with now.
    pub fn model_name(&self) -> Option<&str> {
        self.role().and_then(|role| role.model.as_deref()).or(self.state.setup.settings.model.as_deref())
    }

    /// Such a session calls no model, since the runtime's endpoint was not chosen for its conversation.
    pub fn lacks_provider(&self) -> bool {
        self.state.setup.own_provider && !self.env.access.has_provider
    }

    pub(crate) fn has_endpoint(&self) -> bool {
        !self.lacks_provider() && (self.env.access.works_unattended || self.has_clients())
    }

    /// Whether it would start some work if it had one of its tenant's places for runs.
    pub fn awaits_turn(&self) -> bool {
        self.volatile.awaits_turn
    }

    /// Whether a send or a retry with this idempotency key would only repeat an earlier one.
    pub fn has_key(&self, key: Option<&str>) -> bool {
        key.is_some_and(|key| self.state.idempotency_keys.contains_key(key))
    }

    /// Whether the message is still queued or running.
    pub fn is_pending(&self, id: &MessageId) -> bool {
        self.state.queue.iter().any(|queued| queued.id == *id) || self.messages_in_run().any(|running| running == id)
    }

    /// The message that started the current run, and then those that steered it.
    pub fn messages_in_run(&self) -> impl Iterator<Item = &MessageId> {
        self.state.run.iter().flat_map(|run| std::iter::once(&run.message_id).chain(&run.joined))
    }

    pub fn queue_items(&self) -> QueueItems {
        let shown = |queued: &Queued| queued.message.display_prompt.as_ref().unwrap_or(&queued.message.prompt).clone();
        let (steering, waiting): (Vec<_>, Vec<_>) = self.state.queue.iter().partition(|queued| queued.is_steering());
        let item = |queued: &Queued| QueueItem {
            id: queued.id.clone(),
            message_id: queued.id.clone(),
            kind: "message".into(),
            display_text: shown(queued),
            agent_mode: queued.message.agent_mode.unwrap_or(AgentMode::Interactive),
        };
        QueueItems {
            items: waiting.into_iter().map(item).collect(),
            steering_messages: steering.into_iter().map(shown).collect(),
        }
    }

    pub fn seat(&self) -> Option<&Address> {
        self.state.seat.as_ref().map(|seated| &seated.seat)
    }

    /// It is 0 unless the call comes of mail.
    pub(crate) fn hops_of(&self, call: &Call) -> u32 {
        self.state.run.as_ref().filter(|_| !call.is_direct()).map_or(0, |run| run.hops)
    }

    pub fn setup(&self) -> &Setup {
        &self.state.setup
    }

    /// Whether a resume now would be warm: a client is attached, or the session is at work without one.
    pub fn is_active(&self) -> bool {
        !self.env.clients.is_empty()
            || self.volatile.effects.recap().is_some()
            || (self.volatile.awake && self.is_at_work())
    }

    /// When the passing of time next has something to do, whether or not the session stays loaded.
    pub fn next_deadline(&self) -> Option<Timestamp> {
        self.next_deadline_of_work().into_iter().chain(self.state.timers.next_time()).min()
    }

    /// As [`Self::next_deadline`], without the timers.
    pub fn next_deadline_of_work(&self) -> Option<Timestamp> {
        let of_cleanups = self.volatile.cleanups.iter().map(|cleanup| cleanup.until).chain(self.volatile.grace_until);
        let next_try = if self.volatile.awake { self.next_try_at() } else { None };
        let of_run = [self.out_of_time_at(), next_try, self.volatile.lost_calls_end_at].into_iter().flatten();
        self.state.calls.iter().filter_map(|call| self.deadline_of(call)).chain(of_cleanups).chain(of_run).min()
    }

    pub fn can_elicit(&self) -> bool {
        self.env.clients.iter().any(|client| client.serves.forms)
            || self.state.setup.settings.permissions == Some(PermissionRoute::Inbox)
    }

    /// `Parked` means that nothing is lost by unloading it now.
    pub fn session_state(&self) -> SessionState {
        if self.is_at_work() || self.state.calls.iter().any(|call| self.host_of(call).is_some()) {
            SessionState::Running
        } else if self.env.clients.is_empty() && !self.has_attached_commands() && !self.is_looking_for_commands() {
            SessionState::Parked
        } else if ((self.lacks_provider() || self.awaits_turn()) && self.has_work())
            || self.state.run.is_some()
            || self.state.handoff.is_some()
            || self.state.calls.iter().any(|call| !call.is_command_job())
        {
            SessionState::Waiting
        } else {
            SessionState::Idle
        }
    }

    /// Whether the runtime itself is doing something that unloading would cut off, other than a job's command.
    pub(super) fn is_at_work(&self) -> bool {
        // A question to a person is a stored request, which any later client can be asked again.
        let is_work = |work: &Work| match work {
            Work::Query(open) => open.question.is_some() && !matches!(open.query, Query::Question(_)),
            Work::Launch(_) | Work::Follow(_) => !self.only_runs_job(work),
            Work::Turn(_) | Work::Recap(_) | Work::SeatCall(_) | Work::StopDetached(_) => true,
        };
        let is_waiting = |call: &Call| matches!(call.stage, Stage::Waiting { .. } | Stage::Watching { .. });
        let is_waited_on = |call: &Call| call.is_form() || (self.volatile.awake && is_waiting(call));
        self.volatile.effects.iter().any(|(_, work)| is_work(work))
            || !self.volatile.cleanups.is_empty()
            || self.volatile.awaits_resources
            || self.waits_in_memory()
            || self.volatile.lost_calls_end_at.is_some()
            || self.state.calls.iter().any(is_waited_on)
    }

    pub fn is_awake(&self) -> bool {
        self.volatile.awake
    }

    pub fn has_work(&self) -> bool {
        self.state.run.is_some()
            || self.state.handoff.is_some()
            || (!self.state.queue.is_empty() && !self.state.queue_held)
    }

    pub fn status(&self) -> Status {
        let needs_model = self.state.run.as_ref().is_some_and(|run| run.turn.phase != Phase::AwaitingCalls);
        let for_model = needs_model.then(|| wait(if self.is_at_work() { WaitKind::Model } else { WaitKind::Resume }));
        let for_next_try = self.next_try_at().map(|at| Wait { deadline: Some(at), ..wait(WaitKind::Model) });
        let for_provider = (self.lacks_provider() && self.has_work() && !self.env.clients.is_empty())
            .then(|| wait(WaitKind::Provider));
        let for_model = for_provider.or(for_next_try).or(for_model);
        let for_context = [
            (self.state.context.is_compacting, WaitKind::Compaction),
            (self.state.handoff.is_some(), WaitKind::Handoff),
        ];
        let for_context = for_context.into_iter().filter(|(applies, _)| *applies).map(|(_, kind)| wait(kind));
        let for_cleanups = self.volatile.cleanups.iter().map(|cleanup| Wait {
            request_id: Some(cleanup.request.clone()),
            call_id: Some(cleanup.call_id.clone()),
            tool_call_id: Some(cleanup.tool_call_id.clone()),
            tool_name: Some(cleanup.tool_name.clone()),
            deadline: Some(cleanup.until),
            ..wait(WaitKind::Cleanup)
        });
        let for_calls = self.state.open_calls().filter(|call| !call.is_command_job()).map(|call| self.wait_for(call));
        let is_hook = |query: &Query| matches!(query, Query::Hook(..) | Query::Transform(_));
        let hook = self.volatile.effects.queries().find(|(_, open)| is_hook(&open.query));
        let for_hooks = hook.map(|_| wait(WaitKind::Hook));
        let awaited = if self.volatile.awaits_resources { &self.env.resources.awaited[..] } else { &[] };
        let for_resources = awaited.iter().map(|server| Wait { tool_name: server.clone(), ..wait(WaitKind::Setup) });
        let streaming = self.arriving_reply().filter(|reply| !reply.streamed.is_empty());
        Status {
            state: self.session_state(),
            waiting_on: for_cleanups
                .chain(for_hooks)
                .chain(for_resources)
                .chain(for_calls)
                .chain(for_context)
                .chain(for_model)
                .collect(),
            queued: self.state.queue.iter().map(|queued| queued.id.clone()).collect(),
            message_id: self.messages_in_run().next().cloned(),
            interrupted: self.state.marker,
            partial: streaming
                .map(|reply| PartialText { message_id: reply.message_id.clone(), text: reply.streamed.clone() }),
            jobs: self.jobs(),
            timers: self.timers(),
            seq: self.state.seq,
        }
    }

    pub fn pending_permissions(&self) -> Vec<PendingPermission> {
        let pending = |call: &Call| match &call.stage {
            Stage::Asking { request, asked, .. } => Some(PendingPermission::new(request.clone(), asked)),
            _ => None,
        };
        self.state.calls.iter().filter_map(pending).collect()
    }

    fn wait_for(&self, call: &Call) -> Wait {
        let kind = match call.stage {
            Stage::Asking { .. } => WaitKind::Permission,
            Stage::Questioning { .. } => WaitKind::Question,
            Stage::Delegated => WaitKind::Subagent,
            _ if call.has_started() || call.source == Source::Builtin => WaitKind::Tool,
            _ => WaitKind::Host,
        };
        Wait {
            kind,
            request_id: call.request().cloned(),
            call_id: Some(call.id.clone()),
            tool_call_id: Some(call.tool_call_id.clone()),
            tool_name: Some(call.name.clone()),
            host_lost: (kind == WaitKind::Tool).then(|| self.is_host_lost(call)),
            deadline: call.due(),
        }
    }
}

fn wait(kind: WaitKind) -> Wait {
    Wait { kind, request_id: None, call_id: None, tool_call_id: None, tool_name: None, host_lost: None, deadline: None }
}
