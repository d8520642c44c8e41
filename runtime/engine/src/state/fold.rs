use tenuto_protocol::events::*;
use tenuto_protocol::{
    CallId, CleanupOutcome, CompactionComplete, CompactionTrigger, Delivery, EarlierCall, Effect, Envelope, ErrorCode,
    Event, HookType, ImagesDropped, MessageId, Payload, Refusal, RulingKind, Setup, Timestamp, ToolSpec,
};

use super::wording;
use super::{AgentId, Asked, Call, Dispatch, Phase, Queued, Repeats, Run, Spent, Stage, State, is_a_persons};
use crate::facts::Author;
use crate::job_tools::is_job_tool;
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
            Payload::RunEnded(ended) => self.run_ended(ended, event.timestamp),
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
            Payload::WaitStarted(wait) => self.wait_started(wait),
            Payload::ToolComplete(complete) => self.call_ended(complete, at),
            Payload::CleanupEnded(cleanup) if cleanup.outcome != CleanupOutcome::Done => {
                self.context.notices.push(wording::cleanup_in_doubt(&cleanup.tool_name, cleanup.outcome));
            }

            Payload::HookEnd(end) => self.hook_ended(end),
            Payload::OutputRefused(refused) => self.output_refused(refused),
            Payload::SubagentStarted(started) => self.subagent_started(started),
            Payload::SubagentReplied(reply) => self.subagent_replied(reply),
            Payload::SubagentTurnEnded(ended) => self.subagent_turn_ended(&ended.call_id),
            Payload::AgentTold(told) => self.agent_told(told),

            Payload::JobStarted(started) => self.job_started(started, at),
            Payload::JobRead(read) => self.jobs.was_read(read),
            Payload::JobEnded(ended) => self.job_ended(ended, at),
            Payload::JobRemoved(removed) => self.jobs.remove(&removed.job_id),
            Payload::TimerAdded(_) | Payload::TimerFired(_) | Payload::TimerRemoved(_) => {
                self.timers.apply(&event.payload)
            }

            Payload::CompactionStart(start) => {
                let context = self.context_mut(start.agent_id.as_ref());
                context.is_compacting = true;
                if start.trigger == CompactionTrigger::ContextLimitRetry {
                    context.refused_bytes = Some(context.bytes());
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
                self.forget_with_context();
                self.context.replace(usize::MAX, cleared.initial_message.clone(), self.seq);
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
            | Payload::McpOauthRequired(_)
            | Payload::McpOauthCompleted(_)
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
            // A wake-up is no work that was left pending, so it is held only behind some that was.
            let is_wake_up = |queued: &Queued| queued.mail.as_ref().is_some_and(Envelope::is_wake_up);
            let has_only_wake_ups = !self.queue.is_empty() && self.queue.iter().all(is_wake_up);
            self.queue_held = !resume.continue_pending_work && !has_only_wake_ups;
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
        let (task, seq) = (complete.agent_id.as_ref(), self.seq);
        if let Some(summary) = &complete.summary_content {
            let agent = AgentId::of(task);
            let context = self.context_of(&agent);
            let kept = context.history.get(complete.messages_removed..).unwrap_or_default();
            let skills = complete.skills_text.as_deref().unwrap_or_default();
            let text = self.facts_of(&agent).with_summary(summary, skills, kept, context.room());
            if task.is_none() {
                self.forget_with_context();
            }
            self.facts_mut(task).accounted(summary);
            let context = self.context_mut(task);
            context.replace(complete.messages_removed, text, seq);
            context.compactions += 1;
        }
        let context = self.context_mut(task);
        context.is_compacting = false;
        context.length_when_compacted = Some(context.history.len());
    }

    /// Comes before the session's own context is replaced.
    fn forget_with_context(&mut self) {
        self.forget_old_handles();
        self.facts.date_told = None;
    }

    fn images_dropped(&mut self, ImagesDropped { positions, text, call_id }: &ImagesDropped) {
        let seq = self.seq;
        self.context_mut(call_id.as_ref()).replace_images(positions, text, seq);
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
        let is_job_notice = message.mail.as_ref().is_some_and(|mail| mail.job_id.is_some());
        if !is_job_notice {
            self.jobs.forget_repeats();
        }
        match &mut self.run {
            Some(run) if message.delivery == Delivery::Steering => {
                run.joined.push(id.clone());
                run.repeats = Repeats::default();
                run.format = format.or(run.format.take());
                if author == Author::Person {
                    run.hops = 0;
                    run.was_woken = false;
                }
            }
            run => {
                let mut hops = message.mail.as_ref().map_or(0, |mail| mail.hops);
                if is_job_notice {
                    hops = self.last_hops;
                } else if message.shares_budget != Some(true) {
                    self.spent = Spent::since(at);
                }
                let was_woken = message.mail.as_ref().is_some_and(Envelope::is_wake_up);
                let ends_jobs = message.ends_jobs == Some(true);
                *run = Some(Run { hops, was_woken, ends_jobs, format, ..Run::new(id.clone()) });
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
        if calls.iter().any(|call| call.stands_in_for.is_none() && !is_job_tool(&call.name)) {
            self.jobs.forget_repeats();
        }
        let has_hooks = self.setup.settings.hooks == Some(true);
        let mut shown = Vec::new();
        for call in calls {
            let Stage::Ended { is_error, .. } = call.stage else { continue };
            let (text, images) = call.result_for_model(has_hooks);
            if call.is_builtin(builtin::SKILL) && !is_error && text != wording::RESULT_WITHHELD {
                self.facts_mut(task).skills.add(call.arguments["skill"].as_str().unwrap_or_default(), text);
            }
            self.context_mut(task).push(Entry::ToolResult {
                id: call.tool_call_id.clone(),
                text: text.into(),
                is_error,
            });
            shown.extend_from_slice(images);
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
            job: None,
            stands_in_for: None,
            text_if_unseen: None,
            has_waited: false,
        });
    }

    fn wait_started(&mut self, WaitStarted { call_id, until, job_id }: &WaitStarted) {
        let Some(call) = self.calls.find_mut(call_id) else { return };
        call.has_waited = job_id.is_some();
        call.stage = if call.has_waited { Stage::Watching { until: *until } } else { Stage::Waiting { until: *until } };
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
        let is_of_run = self.calls.find(&complete.call_id).is_some_and(|call| self.is_of_run(call));
        let Some(call) = self.calls.find_mut(&complete.call_id) else { return };
        if complete.error.as_ref().is_some_and(|error| error.code == ErrorCode::OutcomeUnknown) {
            call.was_cut_off = true;
            let (call_id, tool_call_id, arguments) =
                (call.id.clone(), call.tool_call_id.clone(), call.arguments.clone());
            self.unknown_outcomes.insert(call.name.clone(), EarlierCall { call_id, tool_call_id, arguments, ended_at });
        }
        if let Some(run) = &mut self.run
            && is_of_run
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
        let fault = complete.error.as_ref().map(|error| error.code);
        call.text_if_unseen = complete.text_without_output.clone();
        call.is_review_due = fault.is_none_or(|code| code == ErrorCode::Failure) || call.text_if_unseen.is_some();
        if let Some(job) = &mut call.job {
            job.fault = fault;
        }
        // A direct call has no turn to wait for.
        if call.is_direct() {
            self.calls.remove_all(|call| call.id == complete.call_id);
        } else if is_task {
            self.subagent_ended(&complete.call_id);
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
        let only_reads = matches!(call.stage, Stage::Launched { effect: Effect::Read } | Stage::Watching { .. })
            || self.tool(&call.name).is_some_and(|tool| tool.effect() == Effect::Read);
        let verdict = complete.error.as_ref().map_or("done".into(), |error| error.code.to_string());
        self.facts.called(&call.name, &call.arguments, (!only_reads).then_some(&verdict));
    }
}

fn author_of(message: &UserMessage) -> Author {
    match &message.mail {
        Some(mail) if mail.notice_of.is_some() || mail.is_wake_up() => Author::Notice,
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
