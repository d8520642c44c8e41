//! Liveness: whatever a schedule did, a client that resumes and cooperates sees all work end.

use tenuto_protocol::{Event, Outcome};

use super::World;
use crate::checker::{Promise, Verdict, ensure};
use crate::offers::Offer;
use crate::schedule::{Command, Response, Sending, Step, Utterance};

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
        for _ in 0..8 + 4 * ledger.messages.len() + 2 * ledger.open_calls().count() {
            let Some(step) = self.cooperate() else { break };
            self.step(&step)?;
        }

        let ledger = self.ledger();
        let stuck = ledger.messages.iter().find(|message| message.outcome.is_none());
        ensure!(stuck.is_none(), Promise::EndsOnce, "{stuck:?} never ends");
        ensure!(self.cooperate().is_none(), Promise::Resumes, "a call, a clean-up, a summary or a note never ends");
        let last = ledger.messages.last().and_then(|message| message.outcome);
        ensure!(last == Some(Outcome::Completed), Promise::Resumes, "a message after the last resume ends {last:?}");
        Ok(self.store.log)
    }

    fn cooperate(&self) -> Option<Step> {
        let ledger = self.ledger();
        if let Some((request, open)) = ledger.requests.iter().rev().enumerate().find(|(_, it)| it.is_open()) {
            let with = if open.is_permission { Response::Approve } else { Response::Result };
            Some(Step::of(Command::Answer { request, with, from_host: true }))
        } else if self.is_seat_called() {
            Some(Step::of(Command::SeatResult { fails: false }))
        } else if self.is_aside_called() {
            Some(Step::of(Command::Aside(Utterance::Text)))
        } else if self.is_model_called() {
            Some(Step::of(Command::Model(Utterance::Text)))
        } else {
            let is_waiting = !ledger.windows.is_empty() || ledger.open_calls().next().is_some();
            is_waiting.then(|| Step { millis: 2_000, ..Step::default() })
        }
    }
}
