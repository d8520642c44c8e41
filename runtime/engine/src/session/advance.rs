//! The one place where decisions are acted on.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tenuto_protocol::events::{BuiltinStarted, WaitStarted};
use tenuto_protocol::{CallId, CompactionTrigger, Delivery, HandoffReason, HookStart, MessageId, Payload, Setup};

use super::Session;
use crate::effects::{OpenQuery, Query, Question, Work};
use crate::situation::{Decision, Lane, Obstacle, Step};
use crate::state::{AgentId, Queued, Stage};

impl Session {
    /// Does all that can be done without another input. Every command and report ends with this.
    pub(super) fn advance(&mut self) {
        self.confirm_offers();
        self.close_cut_off_compactions();
        self.record_losses();
        self.start_jobs_of_commands();
        let mut obstacles = Vec::new();
        if self.volatile.awake {
            self.end_grace();
            self.end_run_if_out_of_time();
            // One step can let another call or agent move, so they go round until none does.
            loop {
                obstacles.clear();
                let has_moved = self.report_ended_jobs(&mut obstacles)
                    || self.move_calls(&mut obstacles)
                    || self.move_own_agent(&mut obstacles);
                if !has_moved {
                    break;
                }
            }
        }
        self.wait_for(obstacles);
        self.follow_seat_call();
        self.follow_detached_commands();
        self.announce_idle();
    }

    /// Judges each call once, in order. Returns whether any took a step.
    fn move_calls(&mut self, obstacles: &mut Vec<Obstacle>) -> bool {
        let marker = self.state.marker;
        // Direct calls have a lane of their own, as has each agent, and as have the jobs that each run has left.
        let mut own_lane = Lane::default();
        let mut direct_lane = Lane::default();
        let mut subagent_lanes: HashMap<CallId, Lane> = HashMap::new();
        let mut job_lanes: HashMap<Option<MessageId>, Lane> = HashMap::new();
        let mut has_moved = false;
        let mut position = 0;
        while let Some(call) = self.state.calls.get(position) {
            let lane = match &call.parent {
                _ if call.job.is_some() => job_lanes.entry(call.run.clone()).or_default(),
                Some(task) => subagent_lanes.entry(task.clone()).or_default(),
                None if call.is_direct() => &mut direct_lane,
                None => &mut own_lane,
            };
            // The marker has to meet all its calls at once.
            if lane.is_full() && call.stage == Stage::New && !marker {
                position += 1;
                continue;
            }
            if !self.may_move(call) {
                lane.pass(self, call, None);
                position += 1;
                continue;
            }
            match self.judge(call, lane, marker) {
                Decision::WaitFor(obstacle) => {
                    lane.pass(self, call, Some(&obstacle));
                    obstacles.push(obstacle);
                    position += 1;
                }
                // The same position is looked at again. It has the next call, if this one has left the list.
                Decision::Take(step) => {
                    self.take(step);
                    has_moved = true;
                }
            }
        }
        has_moved
    }

    fn move_own_agent(&mut self, obstacles: &mut Vec<Obstacle>) -> bool {
        match self.decide_for_own_agent() {
            Decision::Take(step) => {
                self.take(step);
                true
            }
            Decision::WaitFor(obstacle) => {
                obstacles.push(obstacle);
                false
            }
        }
    }

    fn take(&mut self, step: Step) {
        match step {
            Step::EndCall(id, ending) => self.end_call(&id, ending),
            Step::StopCall(id, reason) => self.stop_call(&id, reason, None),
            Step::RefuseAtMarker(id) => self.refuse_at_marker(&id),
            Step::EndWithoutDirectory(id, text) => self.end_without_directory(&id, text),
            Step::CheckArguments(id) => self.check_arguments_now(&id),
            Step::AskPermission(id) => self.ask_permission(&id),
            Step::Dispatch(id) => self.dispatch(&id),
            Step::Launch(id) => self.launch(&id),
            Step::StartSeatCall(call_id) => drop(self.record(Payload::BuiltinStarted(BuiltinStarted { call_id }))),
            Step::StartWait(id) => self.start_wait(&id),
            Step::AskUser(id) => self.ask_user(&id),
            Step::LoadSkill(id) => self.load_skill(&id),
            Step::AskForReview(id) => self.ask_for_review(&id),
            Step::UpdateTodos(id) => self.update_todos(&id),
            Step::Delegate(id) => self.delegate(&id),
            Step::WatchJob(call_id, job, millis) => {
                let until = self.env.now.plus_millis(millis);
                self.record(Payload::WaitStarted(WaitStarted { call_id, until, job_id: Some(job) }));
            }
            Step::StopJobForModel(id, job) => self.stop_job_for_model(&id, &job),
            Step::Schedule(id) => self.schedule(&id),
            Step::LeaveCallsWaiting => self.leave_calls_waiting(),

            Step::OpenHandoff(command) => self.open_handoff(HandoffReason::Manual, Some(command)),
            Step::AskForNote => self.start_recap(AgentId::Own, None),
            Step::Deliver(id) => {
                self.announce_idle();
                self.deliver_queued(|queued| queued.id == id, Delivery::Queued);
            }
            Step::StartTurn => {
                while self.deliver_queued(Queued::is_steering, Delivery::Steering) {}
                self.drop_old_images(None);
                self.start_turn();
            }
            Step::ForgetTransform => self.volatile_mut().findings.transformed = None,
            Step::StartSummary(agent, summary) => {
                let holds_turn = summary.holds_turn;
                self.start_compaction(&agent, CompactionTrigger::Threshold, summary);
                if !holds_turn {
                    self.call_model(agent);
                }
            }
            Step::NoteCeiling => self.configure(Setup { ceiling: self.env.ceiling, ..self.state.setup.clone() }),
            Step::NoticeLoop(agent, turns) => self.notice_loop(&agent, turns),
            Step::CallModel(agent) => self.call_model(agent),
            Step::EndTurn(agent) => self.begin_next_turn(agent),
            Step::RefuseOutput(reason) => self.refuse_output(reason, false),
            Step::RefuseEmptyReply(AgentId::Own) => self.refuse_output("The reply is empty.".into(), true),
            Step::RefuseEmptyReply(subagent) => self.begin_next_turn(subagent),
            Step::Finish(agent) => self.finish(agent),
            Step::Fail(agent, fault) => self.fail(agent, fault, None),
            Step::CutOff(fault) => self.cut_run_off(fault),
        }
    }

    /// Starts the queries among the obstacles that are not under way, and drops all others.
    pub(super) fn wait_for(&mut self, obstacles: Vec<Obstacle>) {
        let awaits_resources = obstacles.iter().any(|obstacle| matches!(obstacle, Obstacle::Resources));
        let awaits_turn = obstacles.iter().any(|obstacle| matches!(obstacle, Obstacle::Turn));
        if self.volatile.awaits_resources != awaits_resources || self.volatile.awaits_turn != awaits_turn {
            self.volatile_mut().awaits_resources = awaits_resources;
            self.volatile_mut().awaits_turn = awaits_turn;
        }
        let wanted =
            || obstacles.iter().filter_map(|it| if let Obstacle::Query(query) = it { Some(query) } else { None });
        let mut to_start: HashSet<&Query> = wanted().collect();
        let mut to_drop = Vec::new();
        for (id, open) in self.volatile.effects.queries() {
            let can_be_answered = match open.question.as_deref() {
                Some(Question::Callback(callback)) => self.client(&callback.client).is_some(),
                question => question.is_some(),
            };
            if !(can_be_answered && to_start.remove(&open.query)) {
                to_drop.push(id);
            }
        }
        for query in wanted() {
            if to_start.remove(query) {
                self.start_query(query.clone());
            }
        }
        for id in to_drop {
            if let Some(Work::Query(OpenQuery { query: Query::Hook(kind, _), invocation: Some(invocation), .. })) =
                self.drop_effect(id)
            {
                self.abandon_hook(kind, invocation);
            }
        }
    }

    fn start_query(&mut self, query: Query) {
        let question = self.question_of(&query).map(Arc::new);
        debug_assert!(question.is_some(), "{query:?} was decided on, and has nothing to ask");
        let mut invocation = None;
        if let Query::Hook(hook_type, _) = query {
            let hook_invocation_id = invocation.insert(self.new_id().to_string()).clone();
            self.record(Payload::HookStart(HookStart { hook_invocation_id, hook_type }));
        }
        self.start_effect(Work::Query(OpenQuery { query, question, invocation }));
    }

    /// A seat's call is keyed by its id, so it is simply carried out again after a park or a crash.
    pub(super) fn follow_seat_call(&mut self) {
        let wanted = if self.volatile.awake { self.state.seat_call().map(|call| call.id.clone()) } else { None };
        let under_way = self.volatile.effects.seat_call();
        if under_way.map(|(_, call)| call) == wanted.as_ref() {
            return;
        }
        if let Some((id, _)) = under_way {
            self.drop_effect(id);
        }
        if let Some(call) = wanted {
            self.start_effect(Work::SeatCall(call));
        }
    }
}
