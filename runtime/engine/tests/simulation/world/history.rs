//! Fork and truncate, as a server carries them out.

use tenuto_engine::{Effect, ModelAccess, Outline, Output, Session, State};
use tenuto_protocol::{Delivery, Event, Message, Payload, Settings, Setup};
use uuid::Uuid;

use super::World;
use crate::checker::{Act, Promise, Verdict, ensure};
use crate::coverage::Situation;

impl World<'_> {
    fn outline(&self) -> Outline {
        let mut outline = Outline::default();
        self.store.log.iter().for_each(|event| outline.apply(event));
        outline
    }

    pub(super) fn truncate(&mut self, session: &mut Session, age: usize) -> Option<Act> {
        let outline = self.outline();
        let starts_run = |event: &&Event| {
            let is_first = matches!(&event.payload, Payload::UserMessage(it) if it.delivery != Delivery::Steering);
            is_first && event.seq.is_some_and(|seq| outline.is_kept(seq))
        };
        let event = self.store.log.iter().filter(starts_run).nth_back(age)?;
        let from = outline.cut_at(event.id)?;
        let mut before = outline.refold();
        self.store.log[..from as usize - 1].iter().for_each(|event| before.apply(event));
        if session.seq() != outline.last_seq() {
            return None;
        }
        session.truncate(&before.finish(), event.id, outline.count_from(from)).ok()?;
        self.checker.coverage.reach(Situation::Truncated);
        Some(Act::Truncate)
    }

    pub(super) fn fork(&mut self, source: &Session) -> Verdict {
        let outline = self.outline();
        let end = outline.end_of_whole_runs();
        let kept = self.store.log.iter().filter(|event| event.seq.is_some_and(|seq| seq < end && outline.is_kept(seq)));
        let mut fork = Session::new("fork".into(), State::default(), Uuid::nil());
        fork.create_fork(
            source.setup().settings.clone(),
            Setup::default(),
            kept.map(|it| it.payload.clone()).collect(),
        );
        let status = fork.status();
        ensure!(status.waiting_on.is_empty() && !fork.has_work(), Promise::NothingTwice, "a fork has work: {status:?}");

        let mut stored = State::default();
        for output in fork.take_outputs() {
            if let Output::Event { event: event @ Event { seq: Some(_), .. }, .. } = output {
                stored.apply(&event);
            }
        }
        ensure!(
            stored.to_checkpoint().len() == fork.checkpoint().len(),
            Promise::Stored,
            "a fork is not as its log has it"
        );
        if end <= outline.last_seq() {
            return Ok(());
        }
        let mut fork = Session::new("fork".into(), stored, Uuid::max());
        fork.set_model_access(ModelAccess { has_provider: false, works_unattended: true });
        let never_compacts = serde_json::from_value(serde_json::json!({ "enabled": false })).ok();
        fork.update(Settings { hooks: Some(false), infinite_sessions: never_compacts, ..Settings::default() });
        fork.send(Message { prompt: "Go on.".into(), ..Message::default() }).expect("an idle session takes a message");
        match fork.effects().find_map(|id| fork.effect(id)) {
            Some(Effect::Model(request, _)) => self.checker.forked(&request),
            _ => Err(Promise::Resumes.broken("a fork does not call its model".into())),
        }
    }
}
