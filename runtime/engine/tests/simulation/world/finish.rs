//! Liveness: whatever a schedule did, a client that resumes and cooperates sees all work end.

use tenuto_engine::GoesOn;
use tenuto_protocol::{CallId, ErrorCode, Event, Outcome};

use super::World;
use crate::checker::{Kind, Promise, Verdict, ensure};
use crate::offers::Offer;
use crate::schedule::{Command, Report, Response, Sending, Step, Utterance, Word};

impl World<'_> {
    /// Stops nothing, so a session that is stuck stays stuck.
    pub fn finish(mut self) -> Verdict<Vec<Event>> {
        if self.conditions.ends_by_the_lists {
            self.follow_the_lists()?;
        }
        let continues = !self.conditions.ends_cold;
        self.step(&Step::of(Command::Attach { client: 9, offer: Offer::Everything, cleans_up: false, continues }))?;
        while self.store.has_mail() && self.ledger().seat.is_some() {
            self.step(&Step::of(Command::Mail))?;
        }
        self.step(&Step::of(Command::Send(Sending::Plain)))?;

        for _ in 0..self.most_steps() {
            let Some(step) = self.cooperate() else { break };
            self.step(&step)?;
        }

        let ledger = self.ledger();
        let stuck = ledger.messages.iter().find(|message| message.outcome.is_none());
        ensure!(stuck.is_none(), Promise::EndsOnce, "{stuck:?} never ends");
        ensure!(self.cooperate().is_none(), Promise::Resumes, "a call, a clean-up, a summary or a note never ends");
        let last = ledger.messages.last();
        let is_served = last
            .is_some_and(|it| it.outcome == Some(Outcome::Completed) || it.error == Some(ErrorCode::BudgetExhausted));
        ensure!(is_served, Promise::Resumes, "a message after the last resume ends {last:?}");
        Ok(self.store.log)
    }

    /// Promise 10: faults stop, and nobody does anything but their own work and what the store lists.
    fn follow_the_lists(&mut self) -> Verdict {
        if self.loaded.is_some() {
            self.step(&Step::default())?;
        }
        for _ in 0..self.most_steps() {
            if self.ledger().messages.iter().all(|message| message.outcome.is_some()) {
                return Ok(());
            }
            let Some(step) = self.next_by_the_lists() else { break };
            self.step(&step)?;
        }
        let stuck = self.ledger().messages.iter().find(|message| message.outcome.is_none());
        ensure!(stuck.is_none(), Promise::NoSilentStall, "{stuck:?} never ends, and the store has {:?}", self.outlook);
        Ok(())
    }

    fn next_by_the_lists(&self) -> Option<Step> {
        // The host of a call that was lost does not come back.
        if let Some(step) = self.work_on(|call| !self.ledger().has_lost_its_host(call)) {
            return Some(step);
        }
        if self.outlook.stall.is_some() {
            let attach = Command::Attach { client: 8, offer: Offer::Everything, cleans_up: false, continues: true };
            return Some(Step { commands: vec![attach, Command::TakeUp], ..Step::default() });
        }
        let millis = self.outlook.deadline?.since(self.now).as_millis() as u64;
        let commands = if self.outlook.goes_on == GoesOn::No { Vec::new() } else { vec![Command::Wake] };
        Some(Step { millis, commands, ..Step::default() })
    }

    fn most_steps(&self) -> usize {
        let ledger = self.ledger();
        let queries_each = if self.conditions.equipped { 4 } else { 1 };
        queries_each * (10 + 4 * ledger.messages.len() + 2 * ledger.open_calls().count())
    }

    fn cooperate(&self) -> Option<Step> {
        let ledger = self.ledger();
        let is_waiting =
            !ledger.windows.is_empty() || ledger.open_calls().next().is_some() || ledger.waits_for_provider(None);
        self.work_on(|_| true).or_else(|| is_waiting.then(|| Step { millis: 2_000, ..Step::default() }))
    }

    /// Answers a request, or finishes some work that is under way.
    fn work_on(&self, can_answer: impl Fn(&CallId) -> bool) -> Option<Step> {
        let ledger = self.ledger();
        let mut requests = ledger.requests.iter().rev().enumerate();
        if let Some((request, open)) = requests.find(|(_, it)| it.is_open() && can_answer(&it.call)) {
            let with = match open.kind {
                Kind::Permission => Response::Approve,
                Kind::Tool => Response::Result,
                Kind::Question => Response::Words,
                Kind::Form => Response::Fill,
            };
            Some(Step::of(Command::Answer { request, with, from_host: true }))
        } else if ledger.are_resources_due {
            Some(Step::of(Command::Resources { has_server: true }))
        } else if self.queries() > 0 {
            Some(Step::of(Command::Query(0, Word::Pass)))
        } else if !ledger.launches.is_empty() {
            Some(Step::of(Command::Launch(0, Report::Success)))
        } else if !ledger.subagent_calls.is_empty() {
            Some(Step::of(Command::Subagent(0, Utterance::Text)))
        } else if self.is_seat_called() {
            Some(Step::of(Command::SeatResult { fails: false }))
        } else if self.is_recap_called() {
            Some(Step::of(Command::Recap(Utterance::Text)))
        } else if self.is_model_called() {
            Some(Step::of(Command::Model(Utterance::Text)))
        } else {
            None
        }
    }
}
