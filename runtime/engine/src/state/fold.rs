use tenuto_protocol::events::*;
use tenuto_protocol::{
    CallId, CleanupOutcome, CompactionComplete, CompactionTrigger, Delivery, EarlierCall, Effect, ErrorCode, Event,
    HookType, ImagesDropped, MessageId, Payload, Refusal, RulingKind, Setup, Timestamp, ToolSpec,
};

use super::wording;
use super::{Asked, Call, Dispatch, Phase, Queued, Repeats, Run, Stage, State, is_a_persons};
use crate::facts::Author;
use crate::tools::Source;
use crate::{Entry, builtin};

impl State {
    /// Takes one stored event into account. It decides nothing, and so never fails.
    pub fn apply(&mut self, event: &Event) {
        self.seq += 1;
        self.last_event = Some(event.id);
        let at = event.timestamp;
        if let Some(run) = &mut self.run
            && let Payload::PermissionRequested(_)
            | Payload::ExternalToolRequested(_)
            | Payload::UserMessage(_)
            | Payload::ToolComplete(ToolComplete { success: true, .. }) = event.payload
        {
            run.last_fruitful_turn = run.turn_number;
        }
        self.note_handle(event);
        self.count_time(event);
        self.count_cost(&event.payload);
        self.trail.apply(event);
        match &event.payload {
            Payload::SessionStart(start) => {
                self.setup = start.setup.clone();
                self.began = start.start_time;
            }
            Payload::SessionResume(resume) => self.resumed(resume),
            Payload::Configured(configured) => self.set_up(&configured.setup),
            Payload::ModelChange(change) => {
                self.setup.settings.model = Some(change.new_model.clone());
                self.setup.settings.reasoning_effort = change.reasoning_effort.clone();
                self.setup.settings.model_capabilities = change.model_capabilities;
                self.context.refused_bytes = None;
                self.end_waits();
            }

            Payload::ModeChanged(changed) => self.modes.changed_to(changed.new_mode),
            Payload::PlanChanged(changed) => self.plan_changed(changed),
            Payload::ExitPlanModeRequested(asked) => self.review_requested(asked),
            Payload::TodosUpdated(updated) => self.facts.agenda.todos = updated.todos.clone(),
            Payload::DateNoticed(noticed) => {
                self.facts.date_told = Some(noticed.date.clone());
                self.context.notices.push(noticed.notice.clone());
            }

            Payload::Seated(seated) => self.seat = Some(seated.clone()),
            Payload::Unseated(_) => self.seat = None,

            Payload::MessageQueued(queued) => self.enqueued(queued),
            Payload::QueueHeld(_) => self.queue_held = true,
            Payload::UserMessage(message) => self.delivered(message, at),
            Payload::TurnStart(_) => self.turn_started(),
            Payload::AssistantMessage(message) => self.replied(message),
            Payload::TurnEnd(_) => self.turn_ended(),
            Payload::RunEnded(ended) => self.run_ended(ended),
            Payload::RunRetried(retried) => self.run_retried(retried, at),
            Payload::RetryScheduled(scheduled) => self.retry_scheduled(scheduled),
            Payload::ReplyDiscarded(discarded) => self.count_tokens(discarded.usage, 0),
            Payload::ClockStepped(step) => self.shorten_waits(step.from.since(at)),
            Payload::LoopNoticed(noticed) => self.loop_noticed(noticed),

            Payload::ToolStart(start) => self.call_started(start),
            Payload::PermissionRequested(asked) => self.set_stage(
                &asked.call_id,
                Stage::Asking {
                    request: asked.request_id.clone(),
                    asked: Box::new(asked.permission_request.clone()),
                    deadline: asked.deadline,
                },
            ),
            Payload::PermissionCompleted(ruled) => self.ruled(ruled),
            Payload::ExternalToolRequested(sent) => self.dispatched(sent),
            Payload::BuiltinStarted(started) => self.set_stage(&started.call_id, Stage::AtSeat),
            Payload::CallLaunched(it) => self.launched(it),
            Payload::UserInputRequested(it) => {
                let (request, asked) = (it.request_id.clone(), Asked::Question(it.question.clone()));
                self.set_stage(&it.call_id, Stage::Questioning { request, asked, deadline: it.deadline });
            }
            Payload::ElicitationRequested(it) => {
                let (request, asked) = (it.request_id.clone(), Asked::Form);
                self.set_stage(&it.call_id, Stage::Questioning { request, asked, deadline: it.deadline });
            }
            Payload::WaitStarted(wait) => self.set_stage(&wait.call_id, Stage::Waiting { until: wait.until }),
            Payload::ToolComplete(complete) => self.call_ended(complete, at),
            Payload::CleanupEnded(cleanup) if cleanup.outcome != CleanupOutcome::Done => {
                self.context.notices.push(wording::cleanup_in_doubt(&cleanup.tool_name, cleanup.outcome));
            }

            Payload::HookEnd(end) => self.hook_ended(end),
            Payload::OutputRefused(refused) => self.output_refused(refused),
            Payload::SubagentStarted(started) => self.subagent_started(started),
            Payload::SubagentReplied(reply) => self.subagent_replied(reply),
            Payload::SubagentTurnEnded(ended) => self.subagent_turn_ended(&ended.call_id),

            Payload::CompactionStart(start) => {
                self.is_compacting = true;
                if start.trigger == CompactionTrigger::ContextLimitRetry {
                    self.context.refused_bytes = Some(self.context.bytes());
                }
            }
            Payload::CompactionComplete(complete) => self.compacted(complete),
            Payload::ImagesDropped(dropped) => self.images_dropped(dropped),
            Payload::HandoffStarted(started) => self.handoff = Some(started.clone()),
            Payload::HandoffCancelled(_) => {
                self.handoff = None;
                self.context.handoff_ended();
            }
            Payload::Handoff(handoff) => {
                self.count_tokens(handoff.usage, handoff.context_tokens);
                handoff.summary.iter().for_each(|note| self.facts.accounted(note));
            }
            Payload::ContextCleared(cleared) => {
                self.replace_context(usize::MAX, cleared.initial_message.clone());
                (self.handoff, self.context.compactions, self.context.length_when_compacted) = (None, 0, None);
                self.context.handoff_ended();
            }

            Payload::Interrupted(_) => {
                self.marker = true;
                self.queue.iter_mut().for_each(|queued| queued.predates_marker = true);
            }
            Payload::MarkerConsumed(_) => self.marker = false,

            // There is no wildcard, so that a new type of event cannot be left out by oversight.
            Payload::SessionIdle(_)
            | Payload::SessionError(_)
            | Payload::SessionWarning(_)
            | Payload::SessionInfo(_)
            | Payload::TitleChanged(_)
            | Payload::UsageInfo(_)
            | Payload::PendingMessagesModified(_)
            | Payload::TurnRetry(_)
            | Payload::MessageStart(_)
            | Payload::MessageDelta(_)
            | Payload::ReasoningDelta(_)
            | Payload::ToolCallDelta(_)
            | Payload::Reasoning(_)
            | Payload::AssistantUsage(_)
            | Payload::AssistantIdle(_)
            | Payload::ExternalToolCompleted(_)
            | Payload::PartialOutput(_)
            | Payload::UserInputCompleted(_)
            | Payload::ElicitationCompleted(_)
            | Payload::ExitPlanModeCompleted(_)
            | Payload::TodosChanged(_)
            | Payload::CapabilitiesChanged(_)
            | Payload::HookStart(_)
            | Payload::SkillInvoked(_)
            | Payload::SubagentCompleted(_)
            | Payload::SubagentFailed(_)
            | Payload::SnapshotRewind(_)
            | Payload::Abort(_)
            | Payload::MessageRetracted(_)
            | Payload::CleanupEnded(_)
            | Payload::Truncated(_)
            | Payload::Loaded(_)
            | Payload::Parked(_)
            | Payload::Unknown { .. } => {}
        }
    }

    fn set_up(&mut self, setup: &Setup) {
        if setup.settings.model != self.setup.settings.model {
            self.end_waits();
        }
        self.setup = setup.clone();
    }

    fn resumed(&mut self, resume: &SessionResume) {
        if let Some(setup) = &resume.setup {
            self.set_up(setup);
        }
        if resume.continue_pending_work || !resume.session_was_active {
            self.queue_held = !resume.continue_pending_work;
        }
    }

    fn enqueued(&mut self, MessageQueued { message_id, message, mail, .. }: &MessageQueued) {
        // Another agent cannot let go of what a person has held.
        if mail.is_none() || self.queue.is_empty() {
            self.queue_held = false;
        }
        let (id, message, mail) = (message_id.clone(), message.clone(), mail.clone());
        let next_hook = Some(HookType::UserPromptSubmitted);
        self.queue.push_back(Queued { id, message, mail, predates_marker: false, next_hook, transformed: None });
    }

    fn compacted(&mut self, complete: &CompactionComplete) {
        self.count_tokens(complete.compaction_tokens_used, 0);
        if let Some(summary) = &complete.summary_content {
            let kept = self.context.history.get(complete.messages_removed..).unwrap_or_default();
            let skills = complete.skills_text.as_deref().unwrap_or_default();
            let text = self.facts.with_summary(summary, skills, kept, self.context.room());
            self.replace_context(complete.messages_removed, text);
            self.facts.accounted(summary);
            self.context.compactions += 1;
        }
        (self.is_compacting, self.context.length_when_compacted) = (false, Some(self.context.history.len()));
    }

    fn images_dropped(&mut self, ImagesDropped { positions, text, call_id }: &ImagesDropped) {
        let seq = self.seq;
        self.context_mut(call_id.as_ref()).replace_images(positions, text, seq);
    }

    fn replace_context(&mut self, count: usize, text: String) {
        self.forget_old_handles();
        self.facts.date_told = None;
        self.context.replace(count, text, self.seq);
    }

    pub(super) fn dequeue(&mut self, id: &MessageId) -> Option<Queued> {
        self.queue.remove(self.queue.iter().position(|queued| queued.id == *id)?)
    }

    fn delivered(&mut self, message: &UserMessage, at: Timestamp) {
        let id = &message.message_id;
        let text = message.transformed_content.as_ref().unwrap_or(&message.content);
        let queued = self.dequeue(id);
        self.queue_held &= queued.is_some();
        self.messages += 1;
        if is_a_persons(message.source.as_deref()) {
            self.marker &= queued.is_some_and(|queued| queued.predates_marker);
            self.facts.requested(prompt_of(message));
        }
        let author = author_of(message);
        self.facts.took_up(author, text);
        self.context.tell_notices();
        let format = message.response_format.clone();
        let demand = format.as_ref().map(|format| wording::reply_must_fit(&format.json_schema.schema));
        let parts = [Some(text), message.attached_text.as_ref(), demand.as_ref()];
        self.context
            .push(Entry::user(&parts.into_iter().flatten().map(String::as_str).collect::<Vec<_>>().join("\n\n")));
        message.images.iter().for_each(|image| self.context.push(Entry::Image(Box::new(image.clone()))));
        self.modes.delivered(message);
        match &mut self.run {
            Some(run) if message.delivery == Delivery::Steering => {
                run.joined.push(id.clone());
                run.repeats = Repeats::default();
                run.format = format.or(run.format.take());
                if author == Author::Person {
                    run.hops = 0;
                }
            }
            run => {
                let hops = message.mail.as_ref().map_or(0, |mail| mail.hops);
                *run = Some(Run { hops, format, ..Run::new(id.clone(), at) });
                self.failed_run = None;
            }
        }
    }

    fn turn_started(&mut self) {
        self.context.turn_started();
        self.context.tell_notices();
        if let Some(run) = &mut self.run {
            run.turn.phase = Phase::AwaitingModel;
        }
    }

    fn replied(&mut self, message: &AssistantMessage) {
        self.messages += 1;
        if let Some(run) = &mut self.run {
            run.turn.replied(&message.content, &message.tool_requests);
            if !message.content.is_empty() {
                run.final_text_seq = Some(self.seq);
            }
        }
        let entry =
            Entry::reply(&message.content, &message.reasoning_text, &message.tool_requests, &message.provider_data);
        if let Some(entry) = entry {
            self.context.push(entry);
            if !message.cut_short {
                self.context.measured(message.usage.unwrap_or_default(), message.context_window);
            }
        }
        self.count_turn(message.usage, self.context.tokens(|| 0));
    }

    fn output_refused(&mut self, refused: &OutputRefused) {
        let notice =
            if refused.is_empty { wording::EMPTY_REPLY.into() } else { wording::output_refused(&refused.reason) };
        self.context.notices.push(notice);
        if let Some(run) = &mut self.run {
            run.outputs_refused += u32::from(!refused.is_empty);
            run.turn.must_go_on = run.turn.phase == Phase::AwaitingCalls;
        }
    }

    fn turn_ended(&mut self) {
        self.give_results(None);
        if let Some(run) = &mut self.run {
            run.turn_number += 1;
            run.turn.ended(Phase::BeforeTurn);
        }
    }

    /// Nothing may come between the results of a turn, so their images follow the last.
    pub(super) fn give_results(&mut self, task: Option<&CallId>) {
        let calls: Vec<_> = self.calls.remove_all(|call| call.is_by(task));
        if let Some(repeats) = self.repeats_mut(task) {
            repeats.turn_ended(&calls);
        }
        let has_hooks = self.setup.settings.hooks == Some(true);
        let mut shown = Vec::new();
        for call in calls {
            if let Stage::Ended { text, images, is_error, .. } = call.stage {
                let is_unseen = has_hooks && call.is_review_due;
                let (text, images) =
                    if is_unseen { (wording::RESULT_WITHHELD.into(), Vec::new()) } else { (text, images) };
                let is_own_skill = task.is_none() && call.source == Source::Builtin && call.name == builtin::SKILL;
                if is_own_skill && !is_error && text != wording::RESULT_WITHHELD {
                    self.facts.skills.add(call.arguments["skill"].as_str().unwrap_or_default(), &text);
                }
                self.context_mut(task).push(Entry::ToolResult { id: call.tool_call_id, text, is_error });
                shown.extend(images);
            }
        }
        let context = self.context_mut(task);
        shown.into_iter().for_each(|image| context.push(Entry::Image(Box::new(image))));
    }

    fn call_started(&mut self, start: &ToolStart) {
        self.calls.push(Call {
            id: start.call_id.clone(),
            tool_call_id: start.tool_call_id.clone(),
            name: start.tool_name.clone(),
            arguments: start.arguments.clone(),
            edited: false,
            approved: false,
            shown: None,
            run: start.originating_message_id.clone(),
            deadline: start.deadline,
            stage: Stage::New,
            source: match start {
                ToolStart { builtin: true, .. } => Source::Builtin,
                ToolStart { mcp_server_name: Some(_), .. } => Source::Mcp,
                _ => Source::Custom,
            },
            parent: start.parent_call_id.clone(),
            vetting: None,
            is_review_due: false,
            was_cut_off: false,
        });
    }

    fn ruled(&mut self, ruled: &PermissionCompleted) {
        if ruled.result.kind == RulingKind::Approved
            && let Some(call) = self.calls.find_mut(&ruled.call_id)
        {
            if let Stage::Asking { asked, .. } = std::mem::replace(&mut call.stage, Stage::Approved) {
                call.shown = Some(asked);
            }
            call.approved = true;
            if let Some(arguments) = &ruled.edited_arguments {
                (call.arguments, call.edited, call.vetting) = (arguments.clone(), true, None);
            }
            let is_new = |rule: &&String| !self.session_rules.contains(rule);
            let added: Vec<_> = ruled.session_rules.iter().filter(is_new).cloned().collect();
            self.session_rules.extend(added);
        }
    }

    fn dispatched(&mut self, sent: &ExternalToolRequested) {
        self.unknown_outcomes.remove(&sent.tool_name);
        let dispatch = Dispatch {
            request: sent.request_id.clone(),
            host: sent.host.clone(),
            seq: self.seq,
            attempt: sent.attempt,
            safe_to_repeat: self.tool(&sent.tool_name).is_some_and(ToolSpec::is_safe_to_repeat),
            deadline: sent.deadline,
        };
        if let Some(call) = self.calls.find_mut(&sent.call_id) {
            call.stage = Stage::Dispatched(dispatch);
            call.approved |= self.setup.approve_all;
        }
    }

    fn launched(&mut self, CallLaunched { call_id, effect }: &CallLaunched) {
        if let Some(call) = self.calls.find_mut(call_id) {
            call.stage = Stage::Launched { effect: *effect };
            self.unknown_outcomes.remove(&call.name);
        }
    }

    fn call_ended(&mut self, complete: &ToolComplete, ended_at: Timestamp) {
        self.note_action(complete);
        let Some(call) = self.calls.find_mut(&complete.call_id) else { return };
        if complete.error.as_ref().is_some_and(|error| error.code == ErrorCode::OutcomeUnknown) {
            call.was_cut_off = true;
            let (call_id, tool_call_id, arguments) =
                (call.id.clone(), call.tool_call_id.clone(), call.arguments.clone());
            self.unknown_outcomes.insert(call.name.clone(), EarlierCall { call_id, tool_call_id, arguments, ended_at });
        }
        if let Some(run) = &mut self.run
            && complete.ends_run
            && !complete.success
        {
            run.refusal.get_or_insert(Refusal { call_id: call.id.clone(), tool_name: call.name.clone() });
        }
        let text = (complete.text_for_model.as_ref())
            .or(complete.result.as_ref().map(|result| &result.content))
            .or(complete.error.as_ref().map(|error| &error.message));
        let (is_error, ends_run) = (!complete.success, complete.ends_run);
        let (text, images) = (text.cloned().unwrap_or_default(), complete.images.clone());
        let is_task = call.stage == Stage::Delegated;
        call.stage = Stage::Ended { text, images, is_error, ends_run };
        call.is_review_due = complete.error.as_ref().is_none_or(|error| error.code == ErrorCode::Failure);
        // A direct call has no turn to wait for, and a sub-agent's calls go with its task.
        if call.is_direct() {
            self.calls.remove_all(|call| call.id == complete.call_id);
        } else if is_task {
            self.calls.remove_all(|call| call.parent.as_ref() == Some(&complete.call_id));
            self.subagents.retain(|agent| agent.task != complete.call_id);
        }
    }

    pub(super) fn set_stage(&mut self, id: &CallId, stage: Stage) {
        if let Some(call) = self.calls.find_mut(id) {
            call.stage = stage;
        }
    }

    fn note_action(&mut self, complete: &ToolComplete) {
        let Some(call) = self.calls.find(&complete.call_id).filter(|call| call.has_started()) else {
            return;
        };
        let only_reads = call.stage == Stage::Launched { effect: Effect::Read }
            || self.tool(&call.name).is_some_and(|tool| tool.effect() == Effect::Read);
        let verdict = complete.error.as_ref().map_or("done".into(), |error| error.code.to_string());
        self.facts.called(&call.name, &call.arguments, (!only_reads).then_some(&verdict));
    }
}

fn author_of(message: &UserMessage) -> Author {
    match &message.mail {
        Some(mail) if mail.notice_of.is_some() => Author::Notice,
        Some(_) => Author::Mail,
        None if is_a_persons(message.source.as_deref()) => Author::Person,
        None => Author::Program,
    }
}

/// What the model was asked: not the `displayPrompt` that clients show in its place, nor the `context` before it.
fn prompt_of(message: &UserMessage) -> &str {
    let Some(text) = &message.transformed_content else { return &message.content };
    let after_context = text.strip_prefix("<context>\n").and_then(|rest| rest.rsplit_once("\n</context>\n\n"));
    after_context.map_or(text, |(_, prompt)| prompt)
}
