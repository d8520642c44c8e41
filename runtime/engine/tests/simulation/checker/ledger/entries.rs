//! How each thing that is seen goes into the ledger.

use tenuto_engine::{Answer, Client, Output};
use tenuto_protocol::events::{ExternalToolCompleted, ExternalToolRequested, RunRetried, ToolComplete, UserMessage};
use tenuto_protocol::{
    Actor, CallId, ErrorCode, MessageId, Outcome, Payload, RequestId, RulingKind, SendMode, Setup, Timestamp,
};

use super::{Accepted, Call, Ending, Kind, LastRun, Ledger, Request, Said, Settled, Spent, Window};
use crate::checker::Act;

const CLEANUP_MILLIS: u64 = 2_000;
const LOST_HOST_MILLIS: u64 = 5_000;

impl Ledger {
    pub fn begin(&mut self, now: Timestamp, act: &Act) {
        self.exchange += 1;
        self.pass_time(now);
        self.is_stirred = match act {
            Act::Load => false,
            Act::Retry(Ok(_)) => true,
            Act::Wake | Act::HandOff | Act::Model(_) | Act::Subagent(_) | Act::SeatResult => true,
            Act::Mail { .. } if self.seat.is_some() => true,
            Act::Recap(_) if self.compaction.is_none() => true,
            _ => self.is_stirred,
        };
        match act {
            Act::Attach { client, continues } => {
                let has_company = !self.clients.is_empty();
                // An idle event is owed only to those who saw the run end.
                self.is_idle_owed &= has_company;
                self.must_resume_warm = (has_company
                    || (self.is_dormant && self.compaction.as_ref().is_none_or(|it| it.is_cut_off)))
                .then_some(has_company);
                self.clients.retain(|attached| attached.id != client.id);
                self.clients.push(client.clone());
                self.is_queue_held &= !continues;
                self.is_dormant = false;
            }
            Act::Leave(id) => {
                self.clients.retain(|attached| attached.id != *id);
                self.note_orphans();
                if self.clients.is_empty() && !self.is_detached {
                    self.park();
                }
            }
            Act::Send { reply: Ok(sent), .. } if !sent.already_present => {
                (self.is_queue_held, self.is_dormant) = (false, false)
            }
            Act::Wake | Act::HandOff => self.is_dormant = false,
            Act::Mail { .. } if self.seat.is_some() => {
                let is_any_held = self.queued().next().is_some();
                (self.is_queue_held, self.is_dormant) = (self.is_queue_held && is_any_held, false);
            }
            Act::Model(_) if act.is_overflow() && self.model_call == Some(self.unanswered_turn) => {
                (self.has_run_overflowed, self.model_call) = (true, Some(None));
                self.refusals += 1;
            }
            Act::TakeUp if self.open_calls().any(|call| self.has_lost_its_host(&call.id)) => {
                self.lost_calls_end_at = Some(now.plus_millis(LOST_HOST_MILLIS));
            }
            Act::Retry(Ok(_)) => self.is_dormant = false,
            Act::Abort => self.stop_recap(),
            Act::LaunchEnded(id) => self.launches.retain(|alive| alive != id),
            Act::Inspected(inspected) => self.inspections.push(inspected.clone()),
            Act::Execute { reply: Ok(call), .. } | Act::Elicit(Ok(call)) => self.callers.push(call.clone()),
            Act::Answer { request, answer: Answer::Tool(_) | Answer::Thrown(_), by, .. } => {
                for window in &mut self.windows {
                    window.has_host_answered |= window.request == *request && window.host == by.client;
                }
            }
            Act::Interrupt => self.marker_set_in = Some(self.exchange),
            Act::Suspend => {
                self.is_queue_held = true;
                self.stop_recap();
            }
            Act::Park => self.park(),
            Act::ApproveAll(enabled) => self.approves_all = *enabled,
            Act::Exclude(tool) => self.excluded = Some(tool),
            _ => {}
        }
    }

    pub fn note(&mut self, act: &Act, output: &Output) {
        match output {
            Output::Event { event, .. } => {
                self.event_ids.extend(event.seq.map(|_| event.id));
                self.note_event(act, &event.payload);
                self.note_context(act, &event.payload);
                self.note_work(&event.payload);
            }
            Output::DirectCallEnded { call_id, .. } => self.callers.retain(|waiting| waiting != call_id),
            Output::Parked => self.callers.clear(),
            Output::Tell(_) => {}
        }
    }

    pub fn model_called(&mut self, is_called: bool) {
        self.model_call = is_called.then_some(self.unanswered_turn);
    }

    pub fn rolled_back(&mut self, now: Timestamp, clients: &[Client], launches: &[CallId]) {
        self.pass_time(now);
        self.launches = launches.to_vec();
        self.clients = clients.to_vec();
        self.note_orphans();
        let run = self.running().next().map(|message| message.id.clone());
        (self.run_at_failure, self.refusals) = (run, 0);
        self.compaction.iter_mut().chain(&mut self.handoff).for_each(|it| it.met_failed_commit = true);
    }

    pub fn crashed(&mut self) {
        self.is_unloaded = true;
        self.park();
        self.windows.clear();
        (self.launches, self.subagent_calls, self.is_query_due, self.are_resources_due) = Default::default();
        self.callers.clear();
        (self.model_call, self.recap, self.streamed) = (None, None, None);
    }

    fn pass_time(&mut self, now: Timestamp) {
        if !self.is_unloaded {
            self.spent.millis += now.since(self.now).as_millis() as u64;
        }
        (self.now, self.is_unloaded) = (now, false);
    }

    fn park(&mut self) {
        if !self.is_dormant {
            self.parked_at = self.now;
        }
        self.clients.clear();
        self.lost_calls_end_at = None;
        self.note_orphans();
        self.model_call = self.model_call.map(|_| None);
        self.stop_recap();
        (self.is_dormant, self.is_idle_owed, self.refusals) = (true, false, 0);
    }

    fn note_orphans(&mut self) {
        for request in &mut self.requests {
            request.is_orphan |= request.host.as_ref().is_some_and(|host| self.clients.iter().all(|it| it.id != *host));
        }
    }

    fn note_event(&mut self, act: &Act, payload: &Payload) {
        match payload {
            Payload::SessionStart(start) => self.set_up(&start.setup),
            Payload::Configured(configured) => self.set_up(&configured.setup),
            Payload::SessionResume(resume) => {
                resume.setup.iter().for_each(|setup| self.set_up(setup));
                self.approves_all &= resume.session_was_active;
                if !resume.session_was_active && matches!(act, Act::Attach { continues: false, .. }) {
                    (self.cold_resume_in, self.is_queue_held, self.is_idle_owed) = (self.exchange, true, false);
                }
            }
            Payload::SessionIdle(_) => {
                let is_early = self.running().next().is_some();
                (self.is_idle_owed, self.was_idle_sent_early) = (false, is_early);
                self.has_ended_since_idle = false;
            }
            Payload::QueueHeld(_) => self.has_ended_since_idle = true,
            Payload::Seated(seated) => self.seat = Some(seated.seat.clone()),
            Payload::Unseated(_) => self.seat = None,

            Payload::MessageQueued(queued) => self.accept(act, &queued.message_id),
            Payload::UserMessage(message) => {
                let before = (self.conversation.clone(), self.answered, self.first_request.clone(), self.compactions);
                self.before_runs.insert(self.event_ids.len() as u64, before);
                self.deliver(act, message);
            }
            Payload::RunRetried(retried) => {
                let before = (self.conversation.clone(), self.answered, self.first_request.clone(), self.compactions);
                self.before_runs.insert(self.event_ids.len() as u64, before);
                self.retry(retried);
            }
            Payload::RetryScheduled(scheduled) => {
                // A busy provider may have kept the summary from being written, so the turn overflows once more.
                if scheduled.call_id.is_none() {
                    (self.refusals, self.model_call) = (0, self.model_call.map(|_| None));
                }
                self.next_tries.retain(|(task, _)| *task != scheduled.call_id);
                self.next_tries.extend(scheduled.next.at.map(|at| (scheduled.call_id.clone(), at)));
            }
            Payload::Truncated(cut) => {
                (self.conversation, self.answered, self.first_request, self.compactions) =
                    self.before_runs[&cut.from_seq].clone();
            }
            Payload::TurnStart(_) => (self.unanswered_turn, self.refusals) = (Some(self.event_ids.len()), 0),
            Payload::TurnEnd(_) => self.unanswered_turn = None,
            Payload::MessageDelta(delta) if delta.agent_id.is_none() => {
                self.streamed.get_or_insert((delta.message_id.clone(), String::new())).1 += &delta.delta_content;
            }
            Payload::MessageRetracted(void) => drop(self.streamed.take_if(|(id, _)| *id == void.message_id)),
            Payload::AssistantMessage(reply) => {
                self.streamed.take_if(|(id, _)| *id == reply.message_id);
                self.unanswered_turn = None;
                let calls: Vec<_> = reply.tool_requests.iter().map(|request| request.call_id.clone()).collect();
                let has_calls = !calls.is_empty();
                if !reply.content.is_empty() || has_calls {
                    self.conversation.push(Said::Assistant { text: reply.content.clone(), calls });
                }
                self.answered = self.conversation.len() - usize::from(has_calls);
            }
            Payload::RunEnded(ended) => {
                if self.running().any(|it| it.id == ended.message_id) && self.last_run.began_at != self.run_began_at {
                    let has_person = self.running().any(|message| message.is_a_persons);
                    let hops = self.running().find_map(|message| message.hops).filter(|_| !has_person);
                    let wants_format = self.running().any(|message| message.wants_format);
                    self.last_run = LastRun { began_at: self.run_began_at, hops, wants_format };
                }
                let message = self.messages.iter_mut().rfind(|message| message.id == ended.message_id).unwrap();
                (message.outcome, message.error) = (Some(ended.outcome), ended.error.as_ref().map(|it| it.code));
                let is_quiet = self.cold_resume_in == self.exchange || self.was_idle_sent_early;
                self.is_idle_owed |= message.is_delivered && !is_quiet;
                self.is_idle_owed |= message.is_command && ended.outcome != Outcome::Discarded;
                self.has_ended_since_idle = true;
                if message.is_delivered {
                    self.next_tries.clear();
                    self.answered = self.conversation.len();
                }
            }

            Payload::ToolStart(start) => self.calls.push(Call {
                id: start.call_id.clone(),
                tool_call_id: start.tool_call_id.clone(),
                tool: start.tool_name.clone(),
                arguments: start.arguments.clone(),
                current: start.arguments.clone(),
                vetted: None,
                parent: start.parent_call_id.clone(),
                conversation: Vec::new(),
                is_handed_over: false,
                is_halted: false,
                is_direct: start.originating_message_id.is_none(),
                made_in: self.exchange,
                deadline: start.deadline,
                approved: None,
                starts: 0,
                was_safe_to_repeat: false,
                ending: None,
            }),
            Payload::PermissionRequested(asked) => self.requests.push(Request {
                id: asked.request_id.clone(),
                call: asked.call_id.clone(),
                kind: Kind::Permission,
                arguments: asked.permission_request.args.clone(),
                host: None,
                is_orphan: false,
                deadline: asked.deadline,
                settled: None,
            }),
            Payload::PermissionCompleted(ruled) => {
                let shown = &self.settle(&ruled.request_id, &ruled.decided_by, ruled.stopped).arguments;
                let arguments = ruled.edited_arguments.as_ref().unwrap_or(shown).clone();
                if ruled.result.kind == RulingKind::Approved {
                    let call = self.call_mut(&ruled.call_id);
                    (call.current, call.approved) = (arguments.clone(), Some(arguments));
                    self.is_dormant = false;
                }
            }
            Payload::ExternalToolRequested(sent) => self.dispatch(sent),
            Payload::ExternalToolCompleted(done) => self.take_back(done),
            Payload::WaitStarted(wait) => {
                let call = self.call_mut(&wait.call_id);
                call.starts += 1;
                call.deadline = call.deadline.into_iter().chain([wait.until]).min();
            }
            Payload::BuiltinStarted(started) => self.call_mut(&started.call_id).starts += 1,
            Payload::ToolComplete(complete) => self.end_call(act, complete),
            Payload::CleanupEnded(ended) => self.windows.retain(|window| window.call != ended.call_id),
            Payload::MarkerConsumed(_) => (self.marker_set_in, self.marker_consumed_in) = (None, self.exchange),
            _ => {}
        }
    }

    fn set_up(&mut self, setup: &Setup) {
        self.stored_tools.clone_from(&setup.tools);
        self.is_detached = setup.settings.detached == Some(true);
        self.compacts = setup.settings.infinite_sessions.is_none();
        self.hands_off = setup.settings.handoff.is_some();
        self.has_hooks = setup.settings.hooks == Some(true);
        self.budget = setup.settings.budget.unwrap_or_default();
        self.rules_number += u32::from(self.own_rules != setup.settings.permission_rules);
        self.own_rules.clone_from(&setup.settings.permission_rules);
    }

    fn accept(&mut self, act: &Act, id: &MessageId) {
        let (prompt, sent, hops) = match act {
            Act::Send { message, .. } => (&message.prompt, Some(message), None),
            Act::Mail { mail, .. } => (&mail.text, None, Some(mail.envelope.hops)),
            _ => return,
        };
        let is_a_persons = sent.is_some_and(|message| message.source.is_none());
        let is_command = is_a_persons && prompt == "/handoff";
        self.messages.push(Accepted {
            id: id.clone(),
            prompt: prompt.clone(),
            key: sent.and_then(|message| message.idempotency_key.clone()),
            is_steering: !is_command && sent.is_some_and(|message| message.mode == Some(SendMode::Immediate)),
            is_a_persons,
            is_command,
            hops,
            accepted_in: self.exchange,
            is_delivered: false,
            outcome: None,
            error: None,
            wants_format: sent.is_some_and(|message| message.response_format.is_some()),
        });
    }

    fn deliver(&mut self, act: &Act, delivered: &UserMessage) {
        if self.message(&delivered.message_id).is_none() {
            self.accept(act, &delivered.message_id);
        }
        if self.running().next().is_none() {
            (self.run_at_failure, self.was_idle_sent_early, self.has_run_overflowed) = (None, false, false);
            (self.spent, self.run_began_at) = (Spent::default(), self.event_ids.len());
        }
        let message = self.messages.iter_mut().rfind(|message| message.id == delivered.message_id).unwrap();
        message.is_delivered = true;
        self.marker_set_in.take_if(|set_in| message.is_a_persons && message.accepted_in > *set_in);
        if message.is_a_persons {
            self.first_request.get_or_insert_with(|| message.id.clone());
        }
        self.conversation.push(Said::User(message.id.clone()));
    }

    fn retry(&mut self, retried: &RunRetried) {
        let failed = self.message(&retried.failed_message_id).unwrap();
        self.messages.push(Accepted {
            id: retried.message_id.clone(),
            prompt: failed.prompt.clone(),
            key: None,
            is_steering: false,
            is_a_persons: failed.is_a_persons,
            is_command: false,
            hops: self.last_run.hops,
            accepted_in: self.exchange,
            is_delivered: true,
            outcome: None,
            error: None,
            wants_format: self.last_run.wants_format,
        });
        (self.run_at_failure, self.was_idle_sent_early, self.has_run_overflowed) = (None, false, false);
        (self.spent, self.run_began_at) = (Spent::default(), self.event_ids.len());
    }

    fn dispatch(&mut self, sent: &ExternalToolRequested) {
        let (declared, approves_all) = (self.declared(&sent.tool_name).unwrap_or_default(), self.approves_all);
        let call = self.call_mut(&sent.call_id);
        call.starts += 1;
        call.was_safe_to_repeat = declared.is_safe_to_repeat;
        if approves_all {
            call.approved = Some(sent.arguments.clone());
        }
        self.requests.retain(|request| request.id != sent.request_id);
        self.requests.push(Request {
            id: sent.request_id.clone(),
            call: sent.call_id.clone(),
            kind: Kind::Tool,
            arguments: sent.arguments.clone(),
            host: sent.host.clone(),
            is_orphan: false,
            deadline: sent.deadline,
            settled: None,
        });
    }

    fn take_back(&mut self, done: &ExternalToolCompleted) {
        let request = self.settle(&done.request_id, &done.decided_by, done.stopped);
        let host = request.host.clone().filter(|_| !request.is_orphan);
        if done.stopped.is_some_and(|reason| reason != ErrorCode::OutcomeUnknown)
            && let Some(host) = host.filter(|host| self.clients.iter().any(|it| it.id == *host && it.cleans_up))
        {
            let (request, call) = (done.request_id.clone(), done.call_id.clone());
            let until = self.now.plus_millis(CLEANUP_MILLIS);
            self.windows.push(Window { request, call, host, until, has_host_answered: false });
        }
    }

    fn end_call(&mut self, act: &Act, complete: &ToolComplete) {
        self.next_tries.retain(|(task, _)| task.as_ref() != Some(&complete.call_id));
        let (result, error) = (complete.result.as_ref(), complete.error.as_ref());
        let text = complete.text_for_model.as_ref().or(result.map(|it| &it.content)).or(error.map(|it| &it.message));
        let (code, text_for_model) = (error.map(|error| error.code), text.cloned().unwrap_or_default());
        let text_without_output = complete.text_without_output.clone();
        let is_tools_own = matches!(code, None | Some(ErrorCode::Failure)) || text_without_output.is_some();
        let is_withheld = self.has_hooks && is_tools_own;
        let ending = Ending { code, text_for_model, text_without_output, ended_in: self.exchange, is_withheld };
        let call = self.call_mut(&complete.call_id);
        call.ending = Some(ending);
        let is_given_up =
            (call.is_launched() && code != Some(ErrorCode::Timeout)) || code == Some(ErrorCode::StoreFull);
        // What ends a call and lets its run go on also wakes the session.
        let is_due = matches!(act, Act::Time) && !is_given_up;
        self.is_dormant &= !is_due && !matches!(act, Act::Answer { .. } | Act::Cancel { .. } | Act::Interrupt);
    }

    pub(super) fn settle(&mut self, id: &RequestId, by: &Option<Actor>, stopped: Option<ErrorCode>) -> &Request {
        let request = self.requests.iter_mut().rfind(|request| request.id == *id).unwrap();
        request.settled = Some(Settled { by: by.clone(), stopped, at: self.now, settled_in: self.exchange });
        request
    }

    pub fn call_mut(&mut self, id: &CallId) -> &mut Call {
        self.calls.iter_mut().rfind(|call| call.id == *id).unwrap()
    }
}
