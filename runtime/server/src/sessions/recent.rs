use std::collections::VecDeque;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};

use tenuto_protocol::{Event, EventJson};

const EVENTS_KEPT: usize = 256;
const LARGEST_KEPT: usize = 16 * 1024;

/// The last few ephemeral events, for `session.eventLog.read`. Nothing is kept until somebody has read the log.
#[derive(Default)]
pub(crate) struct Recent {
    is_wanted: bool,
    events: VecDeque<(Position, String, EventJson)>,
}

/// A place among a session's events, stored or not. It is what a cursor stands for.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position {
    pub seq: u64,
    /// Orders the ephemeral events that follow stored event `seq`, which itself has 0.
    ephemeral: u64,
}

impl Recent {
    /// The kept events after `from` whose type is `wanted`, and the end of everything, given that the log ends at `seq`.
    pub fn read(
        &mut self,
        from: Position,
        seq: u64,
        wanted: impl Fn(&str) -> bool,
    ) -> (Vec<(Position, EventJson)>, Position) {
        self.is_wanted = true;
        let found = self.events.iter().filter(|(position, kind, _)| *position > from && wanted(kind));
        let end = self.events.back().map(|(position, ..)| *position).unwrap_or_default().max(Position::of(seq));
        (found.map(|(position, _, json)| (*position, json.clone())).collect(), end)
    }

    pub(super) fn note(&mut self, after_seq: u64, event: &Event, json: &EventJson) {
        // Shared by all sessions, so that positions go on rising when a session is unloaded and loaded again.
        static COUNT: AtomicU64 = AtomicU64::new(1);
        if self.is_wanted && json.as_str().len() <= LARGEST_KEPT {
            if self.events.len() == EVENTS_KEPT {
                self.events.pop_front();
            }
            let position = Position { seq: after_seq, ephemeral: COUNT.fetch_add(1, Ordering::Relaxed) };
            self.events.push_back((position, event.payload.kind().into(), json.clone()));
        }
    }
}

impl Position {
    pub fn of(seq: u64) -> Self {
        Self { seq, ephemeral: 0 }
    }

    pub fn parse(cursor: &str) -> Option<Self> {
        let (seq, ephemeral) = cursor.split_once('.').unwrap_or((cursor, "0"));
        Some(Self { seq: seq.parse().ok()?, ephemeral: ephemeral.parse().ok()? })
    }
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.ephemeral {
            0 => write!(f, "{}", self.seq),
            ephemeral => write!(f, "{}.{ephemeral}", self.seq),
        }
    }
}
