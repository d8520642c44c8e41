//! The run under way, and what a retry needs of one that failed.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use tenuto_protocol::events::{LoopNoticed, RetryScheduled, RunEnded, RunRetried};
use tenuto_protocol::{CallId, ErrorCode, MessageId, Outcome, Refusal, ResponseFormat, Timestamp};

use super::spending::Spent;
use super::{Repeats, State, Turn, wording};
use crate::Entry;
use crate::facts::InHand;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Run {
    pub message_id: MessageId,
    /// Steering messages, which share the run's outcome.
    pub joined: Vec<MessageId>,
    /// Of the mail that started it. 0 if none did, or a person has steered it since.
    pub hops: u32,
    /// A timer or a job's notice started it, and no person has steered it since.
    pub was_woken: bool,
    /// Its jobs end when it does, unless they are detached.
    pub ends_jobs: bool,
    pub turn_number: u32,
    /// The last turn in which a call succeeded or went to an approver or a host, or a message joined.
    pub last_fruitful_turn: u32,
    pub turn: Turn,
    pub final_text_seq: Option<u64>,
    pub repeats: Repeats,
    pub format: Option<Box<ResponseFormat>>,
    pub outputs_refused: u32,
    pub refusal: Option<Refusal>,
    /// A hook has wanted more, in some turn.
    pub was_kept_going: bool,
}

/// A retry is held to whatever the failed run was held to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FailedRun {
    pub message_id: MessageId,
    hops: u32,
    format: Option<Box<ResponseFormat>>,
    in_hand: InHand,
}

impl Run {
    pub(super) fn new(message_id: MessageId) -> Self {
        Self {
            message_id,
            joined: Vec::new(),
            hops: 0,
            was_woken: false,
            ends_jobs: false,
            turn_number: 0,
            last_fruitful_turn: 0,
            turn: Turn::default(),
            final_text_seq: None,
            repeats: Repeats::default(),
            format: None,
            outputs_refused: 0,
            refusal: None,
            was_kept_going: false,
        }
    }
}

impl State {
    pub(super) fn run_ended(&mut self, ended: &RunEnded, at: Timestamp) {
        self.dequeue(&ended.message_id);
        let Some(run) = self.run.take_if(|run| run.message_id == ended.message_id) else { return };
        self.last_hops = run.hops;
        self.last_run_ended_at = Some(at);
        self.context.run_ended();
        if ended.error.as_ref().is_some_and(|error| error.code == ErrorCode::ModelRejected) {
            self.context.drop_images(self.seq);
        }
        let in_hand = self.facts.run_ended();
        if ended.outcome == Outcome::Failed {
            let Run { message_id, hops, format, .. } = run;
            self.failed_run = Some(FailedRun { message_id, hops, format, in_hand });
        }
    }

    pub(super) fn run_retried(&mut self, retried: &RunRetried, at: Timestamp) {
        let mut run = Run::new(retried.message_id.clone());
        self.spent = Spent::since(at);
        self.jobs.forget_repeats();
        if let Some(FailedRun { hops, format, in_hand, .. }) = self.failed_run.take() {
            run = Run { hops, format, ..run };
            self.facts.take_up_again(in_hand);
        }
        self.run = Some(run);
        // A model has to be given something to answer.
        if matches!(self.context.history.last(), Some(Entry::Assistant(_))) && self.context.notices.is_empty() {
            self.context.notices.push(wording::GO_ON.into());
        }
    }

    pub(super) fn retry_scheduled(&mut self, scheduled: &RetryScheduled) {
        let turn = match &scheduled.call_id {
            Some(task) => self.subagent_mut(Some(task)).map(|agent| &mut agent.turn),
            None => self.run.as_mut().map(|run| &mut run.turn),
        };
        if let Some(turn) = turn {
            turn.next_try = Some(scheduled.next.clone());
        }
    }

    /// The session has another model, so what its turns know of busy ones no longer holds.
    pub(super) fn end_waits(&mut self) {
        self.turns_mut().for_each(|turn| turn.next_try = None);
    }

    /// The clock has been set back by so much, which must not make a wait longer.
    pub(super) fn shorten_waits(&mut self, step: Duration) {
        for next in self.turns_mut().filter_map(|turn| turn.next_try.as_mut()) {
            for at in next.busy_until.iter_mut().chain([&mut next.at]).flatten() {
                *at = at.minus(step);
            }
        }
    }

    fn turns_mut(&mut self) -> impl Iterator<Item = &mut Turn> {
        self.run.iter_mut().map(|run| &mut run.turn).chain(self.subagents.iter_mut().map(|agent| &mut agent.turn))
    }

    pub(super) fn loop_noticed(&mut self, noticed: &LoopNoticed) {
        let task = noticed.call_id.as_ref();
        if let Some(repeats) = self.repeats_mut(task) {
            repeats.told_at = Some(repeats.count);
        }
        let context = self.context_mut(task);
        context.notices.push(noticed.notice.clone());
        context.tell_notices();
    }

    pub(super) fn repeats_mut(&mut self, task: Option<&CallId>) -> Option<&mut Repeats> {
        match task {
            Some(_) => self.subagent_mut(task).map(|agent| &mut agent.repeats),
            None => self.run.as_mut().map(|run| &mut run.repeats),
        }
    }

    /// The turn of each agent that is at work.
    pub(crate) fn turns(&self) -> impl Iterator<Item = &Turn> {
        self.run.iter().map(|run| &run.turn).chain(self.subagents.iter().map(|agent| &agent.turn))
    }
}
