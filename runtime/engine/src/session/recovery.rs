//! Going on after a crash, and after a commit that failed.

use std::sync::Arc;

use tenuto_protocol::events::{ExternalToolCompleted, MessageRef, SessionIdle};
use tenuto_protocol::{CallId, Empty, Error, ErrorCode, Fault, Outcome, Payload, Timestamp};

use super::Session;
use super::jobs::Telling;
use crate::effects::{EffectId, OpenQuery, Recap, Work};
use crate::situation::{LostRun, Volatile};
use crate::state::{AgentId, Call, Phase, Stage, State};
use crate::{Client, Printed, Resources};

/// What the session had become in the step whose commit failed.
struct Unstored {
    state: State,
    volatile: Arc<Volatile>,
    finished: Vec<EffectId>,
    fault: Fault,
}

impl Session {
    /// The first step after loading: a built-in tool that the log shows running died with its process. `outputs` has
    /// the end of what the [running commands](State::running_commands) had printed.
    pub fn recover(&mut self, now: Timestamp, resources: Resources, outputs: &[(CallId, Printed)]) {
        self.situation.env.now = now;
        self.situation.env.resources = resources;
        for (call, output) in outputs {
            self.situation.env.commands.entry(call).add(output);
        }
        self.note_loading();
        for id in self.state.open_call_ids(|call| matches!(call.stage, Stage::Waiting { .. })) {
            self.stop_call(&id, ErrorCode::OutcomeUnknown, None);
        }
        for id in self.state.open_call_ids(Call::is_form) {
            self.stop_call(&id, ErrorCode::Cancelled, None);
        }
        self.give_up_lost_launches();
    }

    /// Follows [`Self::recover`] if runtimes keep dying in the step that the session would take next.
    pub fn end_crash_loop(&mut self, crashes: u64) {
        let message = format!(
            "{crashes} runtimes in a row died while they took the same step of this session, so it is not tried again. \
             Look in their logs, and for a lack of memory. Then retry the run, or send a message."
        );
        let fault = Fault { code: ErrorCode::CrashLoop, message };
        self.fail_handoff(fault.clone());
        self.give_up_calls(|call| !call.is_direct() && !call.is_detached_job());
        if self.state.run.is_some() {
            self.fail_run(fault, None);
            // The client whose resume has loaded the session would take an idle event for the end of its first message.
            self.volatile_mut().idle_due = None;
        }
    }

    /// A time budget must hear of it before any other event, also when a failed commit has lost the first telling.
    pub(super) fn note_loading(&mut self) {
        let is_timed = self.state.setup.budget().max_duration_ms.is_some();
        if self.state.seq == self.loaded_at && self.state.run.is_some() && is_timed {
            self.record(Payload::Loaded(Empty {}));
        }
    }

    /// Returns to the last commit after one has failed. `stored` is the fold of the log as it is, and `clients` are
    /// those still attached. The outputs that this leaves are all ephemeral.
    ///
    /// The assignments undo the step. The rest accounts for what cannot be undone: a report that was used up, a client
    /// that has gone, and a stop, which ends the work whether or not it could be stored.
    pub fn roll_back(&mut self, stored: State, clients: Vec<Client>, error: &Error) {
        let unstored = Unstored {
            state: std::mem::replace(&mut self.situation.state, stored),
            volatile: std::mem::replace(&mut self.situation.volatile, self.last_commit.volatile.clone()),
            finished: std::mem::take(&mut self.finished),
            fault: Fault { code: error.code, message: error.message.clone() },
        };
        self.outputs.clear();

        self.replace_clients(clients);
        self.sleep_if_left_alone(&unstored);
        let has_lost_reply = self.drop_lost_effects(&unstored);
        let has_stopped_run = self.halt_stopped_calls(&unstored);
        for message_id in std::mem::take(&mut self.last_commit.streamed_replies) {
            if !self.streamed_replies().contains(&message_id) {
                self.announce(Payload::MessageRetracted(MessageRef { message_id }));
            }
        }
        self.tell_of_loss(&unstored, has_lost_reply || has_stopped_run);
        self.follow_seat_call();
        self.committed();
    }

    /// A launch or a summary can be under way in a sleeping session, which a command that was lost must not wake.
    fn sleep_if_left_alone(&mut self, unstored: &Unstored) {
        let is_work = |work: &Work| matches!(work, Work::Turn(_) | Work::Recap(_) | Work::Launch(_));
        let was_at_work = self.volatile.effects.iter().any(|(_, work)| is_work(work));
        let awake = self.has_clients() || (self.volatile.awake && unstored.volatile.awake && was_at_work);
        let has_launches = self.volatile.effects.launches().any(|(id, _)| !unstored.finished.contains(&id));
        let volatile = self.volatile_mut();
        volatile.awake = awake;
        volatile.grace_until =
            if !awake && has_launches { volatile.grace_until.or(unstored.volatile.grace_until) } else { None };
    }

    /// Returns whether the run's own agent waits for a reply that will not come.
    fn drop_lost_effects(&mut self, unstored: &Unstored) -> bool {
        let mut has_lost_reply = false;
        for (id, work) in self.last_commit.volatile.clone().effects.iter() {
            let has_finished = unstored.finished.contains(&id);
            // A model call is not left to run on after the stop that was meant to end it.
            let is_gone = has_finished || !unstored.volatile.effects.contains(id);
            match work {
                Work::Turn(AgentId::Own) if is_gone => has_lost_reply = true,
                Work::Turn(AgentId::Task(task)) if is_gone => {
                    self.volatile_mut().losses.tasks.push((task.clone(), unstored.fault.clone()));
                }
                Work::Recap(Recap { agent: AgentId::Task(task), .. }) if is_gone => {
                    self.volatile_mut().losses.tasks.push((task.clone(), unstored.fault.clone()));
                }
                Work::Recap(recap) if is_gone => {
                    has_lost_reply = true;
                    if recap.summary.is_none() {
                        self.volatile_mut().losses.note = Some(unstored.fault.clone());
                    }
                }
                Work::Query(open) if has_finished || !self.volatile.awake => {
                    let unanswered = OpenQuery { question: None, ..open.clone() };
                    self.volatile_mut().effects.insert(id, Work::Query(unanswered));
                    continue;
                }
                Work::Launch(_) if has_finished => self.forget_inspections(),
                Work::SeatCall(_) | Work::Follow(_) | Work::StopDetached(_) if has_finished => {}
                _ => continue,
            }
            self.drop_effect(id);
        }
        let awaits_model = self.state.run.as_ref().is_some_and(|run| run.turn.phase == Phase::AwaitingModel);
        has_lost_reply && awaits_model && self.volatile.effects.turn_of(&AgentId::Own).is_none()
    }

    /// Ends the work of each call that the lost step stopped. Returns whether the run must not go on without it.
    fn halt_stopped_calls(&mut self, unstored: &Unstored) -> bool {
        // A session with no client either gives its tools the park's grace, or was woken again in the same step.
        let was_parked = unstored.volatile.parks > self.volatile.parks && self.has_clients();
        let is_halted = |call: &&Call| match call.request() {
            Some(request) => {
                let settlement = unstored.state.settled.get(request);
                self.host_of(call).is_some() && settlement.is_some_and(|it| it.stopped.is_some())
            }
            None => {
                let is_running = self.volatile.effects.launches().any(|(_, launch)| launch.call == call.id);
                is_running && (was_parked || unstored.state.open_call(&call.id).is_none())
            }
        };
        let is_new = |call: &&Call| !self.volatile.losses.halted.contains(&call.id);
        let halted: Vec<Call> = self.state.open_calls().filter(is_halted).filter(is_new).cloned().collect();
        for call in &halted {
            self.volatile_mut().losses.halted.push(call.id.clone());
            if let Some(request_id) = call.request().cloned() {
                let stopped = Some(ErrorCode::Cancelled);
                let ended = ExternalToolCompleted { request_id, call_id: call.id.clone(), decided_by: None, stopped };
                self.announce(Payload::ExternalToolCompleted(ended));
            }
        }
        let run_id = |state: &State| state.run.as_ref().map(|run| run.message_id.clone());
        let was_run_stopped = was_parked
            || run_id(&unstored.state) != run_id(&self.state)
            || (unstored.state.marker && !self.state.marker);
        was_run_stopped && halted.iter().any(|call| self.state.is_of_run(call))
    }

    fn tell_of_loss(&mut self, unstored: &Unstored, is_run_lost: bool) {
        let Some(id) = self.messages_in_run().next().cloned() else { return };
        let fault = &unstored.fault;
        if let Some(lost) = self.volatile_mut().losses.run.as_mut().filter(|lost| lost.id == id) {
            if !std::mem::replace(&mut lost.is_announced, true) {
                self.announce(self.error_event(fault, None));
                self.announce(Payload::SessionIdle(SessionIdle { aborted: None }));
            }
            return;
        }
        if is_run_lost {
            self.volatile_mut().losses.run = Some(LostRun { id, fault: fault.clone(), is_announced: false });
            return;
        }
        let losses = &self.volatile.losses;
        let has_lost_answer =
            !losses.tasks.is_empty() || self.state.open_calls().any(|call| is_answered_in(&unstored.state, call));
        if has_lost_answer && losses.told_at != Some(self.state.seq) {
            // The call stays open, but whoever waits for the run must hear why it does not move.
            self.volatile_mut().losses.told_at = Some(self.state.seq);
            self.announce(self.error_event(fault, None));
        }
    }

    /// Puts into the log what a crash or a failed commit has cost.
    pub(super) fn record_losses(&mut self) {
        let losses = &self.volatile.losses;
        if losses.note.is_some() || losses.run.is_some() || !losses.tasks.is_empty() || !losses.halted.is_empty() {
            let losses = std::mem::take(&mut self.volatile_mut().losses);
            if let Some(fault) = losses.note {
                self.fail_handoff(fault);
            }
            for call in losses.halted {
                self.stop_call(&call, ErrorCode::OutcomeUnknown, None);
                self.report_job(&call, Telling::Quietly);
            }
            if let Some(lost) = losses.run {
                self.fail_lost_run(lost);
            }
            for (task, fault) in losses.tasks {
                let calls = self.state.open_call_ids(|call| call.is_by(Some(&task)));
                self.give_up_calls(|call| calls.contains(&call.id));
                self.fail(AgentId::Task(task), fault, None);
            }
        }
        self.give_up_lost_launches();
    }

    /// Ends calls that nobody will see through, and tells the model of each whether it had started.
    pub(super) fn give_up_calls(&mut self, which: impl Fn(&Call) -> bool) {
        for id in self.state.open_call_ids(which) {
            let has_started = self.state.open_call(&id).is_some_and(Call::has_started);
            self.stop_call(&id, if has_started { ErrorCode::OutcomeUnknown } else { ErrorCode::NotStarted }, None);
            self.report_job(&id, Telling::Quietly);
        }
    }

    fn fail_lost_run(&mut self, lost: LostRun) {
        if self.messages_in_run().next() != Some(&lost.id) {
            return;
        }
        let calls = self.state.open_call_ids(|call| self.state.is_of_run(call));
        self.give_up_calls(|call| calls.contains(&call.id));
        if lost.is_announced {
            self.end_run(Outcome::Failed, Some(lost.fault));
            self.volatile_mut().idle_due = None;
        } else {
            self.fail_run(lost.fault, None);
        }
    }
}

fn is_answered_in(unstored: &State, call: &Call) -> bool {
    match call.stage {
        Stage::Launched { .. } => unstored.open_call(&call.id).is_none(),
        _ => call.request().is_some_and(|request| unstored.settled.contains_key(request)),
    }
}
