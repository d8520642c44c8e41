//! What fork and truncate need to know of a whole log: where its runs begin, and what truncations have taken back.

use std::collections::HashMap;

use tenuto_protocol::{Delivery, Event, EventId, MessageId, Payload, Truncated};

use crate::state::{Conversation, State};

/// Where the events are that no truncation has removed.
#[derive(Default)]
pub struct Outline {
    /// In the order of the log.
    events: Vec<Position>,
    /// The `fromSeq` of each truncation.
    cuts: Vec<u64>,
    /// The run that has not ended, and the `seq` at which it began.
    open_run: Option<(MessageId, u64)>,
    last_seq: u64,
}

struct Position {
    id: EventId,
    seq: u64,
    /// The `seq` at which its run began, or its own if it is in none.
    run_start: u64,
}

impl Outline {
    /// Takes the log's next event.
    pub fn apply(&mut self, event: &Event) {
        self.last_seq += 1;
        let seq = self.last_seq;
        if let Payload::UserMessage(message) = &event.payload
            && message.delivery != Delivery::Steering
        {
            self.open_run = Some((message.message_id.clone(), seq));
        }
        if let Payload::RunRetried(retried) = &event.payload {
            self.open_run = Some((retried.message_id.clone(), seq));
        }
        let run_start = self.open_run.as_ref().map_or(seq, |(_, start)| *start);
        self.events.push(Position { id: event.id, seq, run_start });
        match &event.payload {
            Payload::RunEnded(ended) if self.open_run.as_ref().is_some_and(|(run, _)| *run == ended.message_id) => {
                self.open_run = None;
            }
            Payload::Truncated(Truncated { from_seq }) => {
                self.events.retain(|event| event.seq < *from_seq);
                self.cuts.push(*from_seq);
            }
            _ => {}
        }
    }

    pub fn last_seq(&self) -> u64 {
        self.last_seq
    }

    /// The `seq` from which a cut at this event removes everything. A run is never cut in two.
    pub fn cut_at(&self, id: EventId) -> Option<u64> {
        let position = self.events.iter().find(|event| event.id == id)?;
        // The first event holds the session's set-up.
        Some(position.run_start.max(2))
    }

    /// The `seq` before which every run has ended.
    pub fn end_of_whole_runs(&self) -> u64 {
        self.open_run.as_ref().map_or(self.last_seq + 1, |(_, start)| *start)
    }

    pub fn is_kept(&self, seq: u64) -> bool {
        self.events.binary_search_by_key(&seq, |event| event.seq).is_ok()
    }

    pub fn count_from(&self, seq: u64) -> u64 {
        self.events.iter().filter(|event| event.seq >= seq).count() as u64
    }

    pub fn refold(&self) -> Refold {
        Refold::new(self.cuts.clone())
    }
}

/// Folds a log that has truncations from its start. Each needs the conversation as it was at an earlier point.
pub struct Refold {
    state: State,
    cuts: Vec<u64>,
    before_cuts: HashMap<u64, Conversation>,
}

impl Refold {
    /// `cuts` has the `fromSeq` of each truncation in the log.
    pub fn new(cuts: Vec<u64>) -> Self {
        Self { state: State::default(), cuts, before_cuts: HashMap::new() }
    }

    pub fn apply(&mut self, event: &Event) {
        let seq = self.state.seq() + 1;
        if self.cuts.contains(&seq) {
            self.before_cuts.insert(seq, Conversation::of(&self.state));
        }
        self.state.apply(event);
        if let Payload::Truncated(cut) = &event.payload
            && let Some(conversation) = self.before_cuts.get(&cut.from_seq)
        {
            self.state.rewind(conversation.clone());
        }
    }

    pub fn finish(self) -> State {
        self.state
    }
}
