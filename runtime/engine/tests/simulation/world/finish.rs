//! Liveness: whatever a schedule did, a client that resumes and cooperates sees all work end.

use tenuto_protocol::{ErrorCode, Event, Outcome};

use super::World;
use crate::checker::{Kind, Promise, Verdict, ensure};
use crate::offers::Offer;
use crate::schedule::{Command, Report, Response, Sending, Step, Utterance, Word};

impl World<'_> {
    /// Stops nothing, so a session that is stuck stays stuck.
    pub fn finish(mut self) -> Verdict<Vec<Event>> {
        let continues = !self.conditions.ends_cold;
        self.step(&Step::of(Command::Attach { client: 9, offer: Offer::Everything, cleans_up: false, continues }))?;
        while self.store.has_mail() && self.ledger().seat.is_some() {
            self.step(&Step::of(Command::Mail))?;
        }
        self.step(&Step::of(Command::Send(Sending::Plain)))?;

        let ledger = self.ledger();
        let queries_each = if self.conditions.equipped { 4 } else { 1 };
        for _ in 0..queries_each * (8 + 4 * ledger.messages.len() + 2 * ledger.open_calls().count()) {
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

    fn cooperate(&self) -> Option<Step> {
        let ledger = self.ledger();
        if let Some((request, open)) = ledger.requests.iter().rev().enumerate().find(|(_, it)| it.is_open()) {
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
            let is_waiting = !ledger.windows.is_empty() || ledger.open_calls().next().is_some();
            is_waiting.then(|| Step { millis: 2_000, ..Step::default() })
        }
    }
}
