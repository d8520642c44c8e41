//! Going on after a crash, and after a commit that failed.

use tenuto_protocol::events::{MessageRef, SessionIdle};
use tenuto_protocol::{CallId, Empty, Error, ErrorCode, Fault, MessageId, Outcome, Payload, Timestamp};

use super::calls::Ending;
use super::{Cleanup, Client, Idle, ModelCallId, Session};
use crate::notices;
use crate::state::{Call, Phase, Stage, State};

/// What a roll-back needs to know of the last commit, and cannot read in the log.
#[derive(Default)]
pub(super) struct Undo {
    was_awake: bool,
    cleanups: Vec<Cleanup>,
    /// The reply of which clients had been sent a part.
    streamed_reply: Option<MessageId>,
    idle_due: Option<Idle>,
    aside: Option<ModelCallId>,
    lost_note: Option<Fault>,
    subagent_calls: Vec<(ModelCallId, CallId)>,
    lost_tasks: Vec<(CallId, Fault)>,
    grace_until: Option<Timestamp>,
}

/// A run whose model reply was lost to a failed commit. It fails as soon as that can be stored.
pub(super) struct Doom {
    run: MessageId,
    fault: Fault,
    /// Clients have been told already, because the failure could not be stored either.
    announced: bool,
}

impl Session {
    /// The first step after loading: a built-in tool that the log shows running died with its process.
    pub fn recover(&mut self, now: Timestamp) {
        self.now = now;
        self.note_loading();
        for id in self.state.open_call_ids(|call| matches!(call.stage, Stage::Waiting { .. })) {
            self.stop_call(&id, ErrorCode::OutcomeUnknown, None);
        }
        for id in self.state.open_call_ids(Call::is_form) {
            self.stop_call(&id, ErrorCode::Cancelled, None);
        }
        self.give_up_lost_launches();
    }

    /// A time budget must hear of it before any other event, also when a failed commit has lost the first telling.
    pub(super) fn note_loading(&mut self) {
        let is_timed = self.state.setup.settings.budget.is_some_and(|it| it.max_duration_ms.is_some());
        if self.state.seq == self.loaded_at && self.state.run.is_some() && is_timed {
            self.record(Payload::Loaded(Empty {}));
        }
    }

    pub(super) fn begin_step(&mut self) {
        self.undo = Undo {
            was_awake: self.awake,
            cleanups: self.cleanups.clone(),
            streamed_reply: self.streamed_reply(),
            idle_due: self.idle_due,
            aside: self.aside_call(),
            lost_note: self.lost_note.clone(),
            subagent_calls: self.subagent_calls.clone(),
            lost_tasks: self.lost_tasks.clone(),
            grace_until: self.launches.grace_until,
        };
    }

    /// Returns to the last commit after one has failed. `stored` is the fold of the log as it is, `clients` are those
    /// still attached, and `in_flight` is the model call that the driver had started before that commit.
    ///
    /// The outputs that this leaves are all ephemeral.
    pub fn roll_back(&mut self, stored: State, clients: Vec<Client>, in_flight: Option<ModelCallId>, error: &Error) {
        let lost = std::mem::replace(&mut self.state, stored);
        let Undo {
            was_awake,
            grace_until,
            cleanups,
            streamed_reply,
            idle_due,
            aside,
            lost_note,
            subagent_calls,
            lost_tasks,
        } = std::mem::take(&mut self.undo);
        self.outputs.clear();
        self.idle_due = idle_due;
        let is_at_work = in_flight.or(aside).is_some() || !subagent_calls.is_empty() || self.has_launches();
        // A launch or a summary can be under way in a sleeping session, which a lost command must not wake.
        self.awake = !clients.is_empty() || (was_awake && self.awake && is_at_work);
        let aside_ended = aside.is_some() && self.aside_call() != aside;
        self.aside.take_if(|now| Some(now.id) != aside);
        let fault = Fault { code: error.code, message: error.message.clone() };
        let is_note_lost = aside_ended && self.state.handoff.is_some() && !self.state.is_compacting;
        self.lost_note = lost_note.or_else(|| is_note_lost.then(|| fault.clone()));
        self.subagent_calls.retain(|call| subagent_calls.contains(call));
        let ended = subagent_calls.into_iter().filter(|call| !self.subagent_calls.contains(call));
        self.lost_tasks = lost_tasks.into_iter().chain(ended.map(|(_, task)| (task, fault.clone()))).collect();
        self.roll_launches_back(grace_until);
        self.chores.clear();
        self.inspected.clear();
        self.replace_clients(clients);
        self.cleanups = cleanups;
        let model_call_ended = self.model_call() != in_flight;
        if model_call_ended {
            self.model = None;
        }
        if let Some(message_id) = streamed_reply.filter(|id| self.streamed_reply().as_ref() != Some(id)) {
            self.announce(Payload::MessageRetracted(MessageRef { message_id }));
        }

        let Some(run) = self.state.run.as_ref() else { return };
        if let Some(doom) = self.doom.as_mut().filter(|doom| doom.run == run.message_id) {
            if !std::mem::replace(&mut doom.announced, true) {
                self.announce(self.error_event(&fault, None));
                self.announce(Payload::SessionIdle(SessionIdle { aborted: None }));
            }
        } else if self.model.is_none() && (in_flight.is_some() || aside_ended) && run.phase == Phase::AwaitingModel {
            self.doom = Some(Doom { run: run.message_id.clone(), fault, announced: false });
        } else if (!self.lost_tasks.is_empty() || self.state.open_calls().any(|call| is_answered_in(&lost, call)))
            && self.lost_answer_at.replace(self.state.seq) != Some(self.state.seq)
        {
            // The call stays open, but whoever waits for the run must hear why it does not move.
            self.announce(self.error_event(&fault, None));
        }
    }

    pub(super) fn fail_lost_tasks(&mut self) {
        for (task, fault) in std::mem::take(&mut self.lost_tasks) {
            self.end_call(&task, Ending::refusal(fault.code, notices::subagent_failed(&fault.message)));
        }
    }

    pub(super) fn fail_doomed_run(&mut self) {
        let Some(doom) = self.doom.as_ref().filter(|doom| self.messages_in_run().next() == Some(&doom.run)) else {
            return;
        };
        if doom.announced {
            self.end_run(Outcome::Failed, Some(doom.fault.clone()));
            self.idle_due = None;
        } else {
            self.fail_run(doom.fault.clone(), None);
        }
    }
}

fn is_answered_in(lost: &State, call: &Call) -> bool {
    match call.stage {
        Stage::Launched { .. } => lost.open_call(&call.id).is_none(),
        _ => call.request().is_some_and(|request| lost.settled.contains_key(request)),
    }
}
