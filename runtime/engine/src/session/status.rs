//! What a session is doing. Nothing here changes it.

use tenuto_protocol::{PartialText, PendingPermission, SessionState, Status, Wait, WaitKind};

use super::Session;
use super::chores::About;
use crate::state::{Call, Dispatch, Phase, Stage, State};
use crate::tools::Source;

impl Session {
    /// The `seq` of the last stored event, committed or about to be.
    pub fn seq(&self) -> u64 {
        self.state.seq
    }

    /// `Parked` means that nothing is lost by unloading it now.
    pub fn session_state(&self) -> SessionState {
        let is_with_host = |call: &Call| {
            matches!(call.stage, Stage::Dispatched(Dispatch { host: Some(_), .. })) && !self.is_host_lost(call)
        };
        if self.is_at_work() || self.state.calls.iter().any(is_with_host) {
            SessionState::Running
        } else if self.clients.is_empty() {
            SessionState::Parked
        } else if (self.lacks_provider() && self.has_work())
            || self.state.run.is_some()
            || self.state.handoff.is_some()
            || !self.state.calls.is_empty()
        {
            SessionState::Waiting
        } else {
            SessionState::Idle
        }
    }

    /// Whether the runtime itself is doing something that unloading would cut off.
    pub(super) fn is_at_work(&self) -> bool {
        self.model.is_some()
            || self.aside.is_some()
            || !self.cleanups.is_empty()
            || !self.subagent_calls.is_empty()
            || self.awaits_kit
            || self.has_launches()
            || self.state.calls.iter().any(Call::is_form)
            || self.chores.iter().any(|chore| !matches!(chore.about, About::Question(_)))
            || (self.awake
                && self.state.calls.iter().any(|call| matches!(call.stage, Stage::Waiting { .. } | Stage::Builtin)))
    }

    pub fn is_awake(&self) -> bool {
        self.awake
    }

    pub fn has_work(&self) -> bool {
        self.state.run.is_some()
            || self.state.handoff.is_some()
            || (!self.state.queue.is_empty() && !self.state.queue_held)
    }

    /// Whether any runtime with an endpoint could take its next step, with no client there.
    pub fn could_go_on_alone(&self) -> bool {
        let State { setup, run, .. } = &self.state;
        let needs_model = self.has_work() && run.as_ref().is_none_or(|run| run.phase != Phase::AwaitingCalls);
        let needs_model = needs_model || !self.state.subagents.is_empty();
        let is_ours = |call: &Call| match call.stage {
            Stage::New | Stage::Approved => call.source == Source::Builtin && !setup.own_provider,
            Stage::Builtin | Stage::Launched { .. } => true,
            _ => false,
        };
        let has_results = run.as_ref().is_some_and(|run| run.phase == Phase::AwaitingCalls)
            && self.state.open_calls().all(Call::is_direct);
        let is_runnable = self.state.calls.iter().any(is_ours) || ((needs_model || has_results) && !setup.own_provider);
        let has_tried = self.awake && self.has_credentials && !self.is_at_work();
        is_runnable && !has_tried && setup.settings.detached == Some(true)
    }

    pub fn status(&self) -> Status {
        let needs_model = self.state.run.as_ref().is_some_and(|run| run.phase != Phase::AwaitingCalls);
        let for_model = needs_model.then(|| wait(if self.is_at_work() { WaitKind::Model } else { WaitKind::Resume }));
        let for_provider =
            (self.lacks_provider() && self.has_work() && !self.clients.is_empty()).then(|| wait(WaitKind::Provider));
        let for_model = for_provider.or(for_model);
        let for_context =
            [(self.state.is_compacting, WaitKind::Compaction), (self.state.handoff.is_some(), WaitKind::Handoff)];
        let for_context = for_context.into_iter().filter(|(applies, _)| *applies).map(|(_, kind)| wait(kind));
        let for_cleanups = self.cleanups.iter().map(|cleanup| Wait {
            request_id: Some(cleanup.request.clone()),
            call_id: Some(cleanup.call_id.clone()),
            tool_call_id: Some(cleanup.tool_call_id.clone()),
            tool_name: Some(cleanup.tool_name.clone()),
            deadline: Some(cleanup.until),
            ..wait(WaitKind::Cleanup)
        });
        let for_calls = self.state.open_calls().map(|call| self.wait_for(call));
        let for_hooks = self.chores.iter().filter(|it| matches!(it.about, About::Hook(..) | About::Transform(_)));
        let for_hooks = for_hooks.map(|_| wait(WaitKind::Hook)).take(1);
        let for_kit = self.kit.awaited.iter().filter(|_| self.awaits_kit);
        let for_kit = for_kit.map(|server| Wait { tool_name: server.clone(), ..wait(WaitKind::Setup) });
        let streaming = self.model.as_ref().filter(|call| !call.streamed.is_empty());
        Status {
            state: self.session_state(),
            waiting_on: for_cleanups
                .chain(for_hooks)
                .chain(for_kit)
                .chain(for_calls)
                .chain(for_context)
                .chain(for_model)
                .collect(),
            queued: self.state.queue.iter().map(|queued| queued.id.clone()).collect(),
            message_id: self.messages_in_run().next().cloned(),
            interrupted: self.state.marker,
            partial: streaming
                .map(|call| PartialText { message_id: call.reply_id.clone(), text: call.streamed.clone() }),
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
