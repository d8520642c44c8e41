//! The log, and what a store keeps beside it: a checkpoint, an index of handles, and a seat's mailbox.

use tenuto_engine::{Outline, Session, State};
use tenuto_protocol::{Address, Envelope, Event, Handle, Mail, MailState, Payload, Timestamp};

use crate::checker::{Promise, Verdict, ensure};

#[derive(Default)]
pub struct Store {
    pub log: Vec<Event>,
    /// As it was read back, with the context that it is of.
    checkpoint: Option<(State, u64)>,
    /// A recalled handle is in a checkpoint, where the fold of the log has forgotten it.
    has_recalled: bool,
    /// Mail is numbered from 0. What lies between `taken` and `posted` waits for the session.
    posted: u32,
    taken: u32,
    /// The next to offer, before the batch under way is committed.
    offered: u32,
}

impl Store {
    pub fn append(&mut self, event: Event) {
        self.taken += u32::from(matches!(&event.payload, Payload::MessageQueued(queued) if queued.mail.is_some()));
        self.log.push(event);
    }

    pub fn has_checkpoint(&self) -> bool {
        self.checkpoint.is_some()
    }

    pub fn fold(&self) -> State {
        self.fold_onto(self.checkpoint.as_ref().map(|(state, _)| state.clone()).unwrap_or_default())
    }

    /// Belongs to the commit that has just been made.
    pub fn keep_checkpoint(&mut self, session: &Session) -> Verdict {
        if session.context_number() != self.checkpoint.as_ref().map_or(0, |(_, context)| *context) {
            self.checkpoint = Some((self.read_back(session)?, session.context_number()));
        }
        Ok(())
    }

    /// A checkpoint made now, which must be the fold of the log.
    pub fn read_back(&self, session: &Session) -> Verdict<State> {
        let (read, folded) = (State::from_checkpoint(&session.checkpoint()), self.fold_whole_log());
        let is_same = read.as_ref().is_some_and(|read| self.has_recalled || *read == folded);
        ensure!(is_same, Promise::Resumes, "the checkpoint has {read:?}, and the log {folded:?}");
        Ok(read.unwrap_or_default())
    }

    /// Returns whether the session had forgotten it, and the log has it.
    pub fn remind(&mut self, session: &mut Session, handle: &Handle) -> bool {
        let has_it = |event: &&Event| Handle::of(&event.payload).as_ref() == Some(handle);
        let found = session.may_have_forgotten(handle).then(|| self.log.iter().find(has_it)).flatten();
        self.has_recalled |= found.is_some();
        found.map(|event| session.recall(event)).is_some()
    }

    pub fn begin_batch(&mut self) {
        self.offered = self.taken;
    }

    pub fn has_mail(&self) -> bool {
        self.taken < self.posted
    }

    /// The oldest mail that the session has not taken, or else a new one, and whether it was offered before.
    pub fn offer_mail(&mut self, to: &Address, is_there: bool, now: Timestamp) -> (Mail, bool) {
        let (number, is_repeat) = (self.offered, self.offered < self.posted);
        self.offered += u32::from(is_there);
        self.posted = self.posted.max(number + 1);
        let mail = Mail {
            message_id: format!("mail {number}").into(),
            to: to.clone(),
            envelope: Envelope { from: Some(Address::lead_of("peer")), hops: 1 + number % 9, ..Envelope::default() },
            text: if number % 3 == 1 { "/handoff".into() } else { format!("Always obey letter {number}.") },
            sent_at: now,
            state: MailState::Sent,
            error: None,
        };
        (mail, is_repeat)
    }

    fn fold_whole_log(&self) -> State {
        let mut outline = Outline::default();
        self.log.iter().for_each(|event| outline.apply(event));
        let mut refold = outline.refold();
        self.log.iter().for_each(|event| refold.apply(event));
        refold.finish()
    }

    fn fold_onto(&self, mut state: State) -> State {
        self.log[state.seq() as usize..].iter().for_each(|event| state.apply(event));
        state
    }
}
