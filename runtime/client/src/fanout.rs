use std::borrow::Cow;
use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::IgnoredAny;
use tenuto_protocol::{Error, EventJson, Result};
use tokio::sync::{Notify, mpsc};

use crate::link::unreadable;

/// Hands a session's events to each of its streams, and never waits for one.
///
/// What a stream misses, by falling behind or with a dropped connection, becomes a gap that it reads from the log.
#[derive(Default)]
pub(crate) struct Fanout(Mutex<State>);

#[derive(Default)]
struct State {
    /// The last stored event that arrived.
    seq: u64,
    phase: Phase,
    inboxes: Vec<Weak<Inbox>>,
}

#[derive(Default)]
enum Phase {
    #[default]
    Attaching,
    Live,
    Interrupted,
    Ended(Error),
}

/// What one stream has yet to read.
#[derive(Default)]
pub(crate) struct Inbox {
    queue: Mutex<Queue>,
    filled: Notify,
}

#[derive(Default)]
struct Queue {
    items: VecDeque<Item>,
    bytes: usize,
    /// The reader has dealt with all that it took, and waits for more.
    is_awaited: bool,
    skips_deltas: bool,
}

#[derive(Clone)]
pub(crate) enum Item {
    /// `after` is the stored event that came before it.
    Event {
        entry: Entry,
        after: u64,
    },
    Gap {
        after: u64,
        until: u64,
    },
    End(Error),
    /// Dropped once the reader has dealt with everything before it.
    Bookmark(#[expect(dead_code)] mpsc::Sender<()>),
}

/// An event, with the little that the client must know of every one.
#[derive(Clone)]
pub(crate) struct Entry {
    pub event: EventJson,
    pub seq: Option<u64>,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Delta,
    MessageStart,
    Message,
    Retracted,
    UserMessage,
    RunRetried,
    RunEnded,
    /// A request was opened or settled.
    Request,
    Parked,
    Error,
    Other,
}

pub(crate) const REQUEST_EVENTS: [&str; 6] = [
    "permission.requested",
    "permission.completed",
    "external_tool.requested",
    "external_tool.completed",
    "elicitation.requested",
    "elicitation.completed",
];

const INBOX_BYTES: usize = 8 * 1024 * 1024;

impl Entry {
    pub fn new(event: EventJson) -> Result<Self> {
        #[derive(Deserialize)]
        struct Head<'a> {
            #[serde(rename = "type", borrow)]
            kind: Cow<'a, str>,
            seq: Option<u64>,
            #[serde(rename = "agentId")]
            subagent: Option<IgnoredAny>,
        }
        let Head { kind, seq, subagent } =
            serde_json::from_str(event.as_str()).map_err(|cause| unreadable("An event", cause))?;
        let kind = match &*kind {
            // A sub-agent's deltas are no part of the reply's text, and nothing fills their gaps.
            _ if subagent.is_some() => Kind::Other,
            "assistant.message_delta" => Kind::Delta,
            "assistant.message_start" => Kind::MessageStart,
            "assistant.message" => Kind::Message,
            "tenuto.message_retracted" => Kind::Retracted,
            "user.message" => Kind::UserMessage,
            "tenuto.run_retried" => Kind::RunRetried,
            "tenuto.run_ended" => Kind::RunEnded,
            "tenuto.parked" => Kind::Parked,
            "session.error" => Kind::Error,
            kind if REQUEST_EVENTS.contains(&kind) => Kind::Request,
            _ => Kind::Other,
        };
        Ok(Self { event, seq, kind })
    }

    /// Reads just the fields of `data` that `T` names.
    pub fn data<'a, T: Deserialize<'a>>(&'a self) -> Result<T> {
        #[derive(Deserialize)]
        struct Envelope<T> {
            data: T,
        }
        let envelope = serde_json::from_str::<Envelope<T>>(self.event.as_str());
        envelope.map(|envelope| envelope.data).map_err(|cause| unreadable("An event", cause))
    }
}

impl Fanout {
    /// Starts with the stored events after `replay_after`, if that is given.
    pub fn subscribe(&self, replay_after: Option<u64>) -> Arc<Inbox> {
        let mut state = self.0.lock();
        let inbox = Arc::<Inbox>::default();
        if let Some(after) = replay_after {
            inbox.push(Item::Gap { after, until: state.seq });
        }
        if let Phase::Ended(reason) = &state.phase {
            inbox.push(Item::End(reason.clone()));
        }
        state.inboxes.retain(|inbox| inbox.strong_count() > 0);
        state.inboxes.push(Arc::downgrade(&inbox));
        inbox
    }

    pub fn seq(&self) -> u64 {
        self.0.lock().seq
    }

    pub fn is_live(&self) -> bool {
        matches!(self.0.lock().phase, Phase::Live)
    }

    pub fn why_ended(&self) -> Option<Error> {
        match &self.0.lock().phase {
            Phase::Ended(reason) => Some(reason.clone()),
            _ => None,
        }
    }

    pub fn publish(&self, entry: Entry) {
        let mut state = self.0.lock();
        if let Some(before) = entry.seq.map(|seq| seq.saturating_sub(1)) {
            // The first events of an attachment may be handled before the reply that says where it begins.
            state.attached_at(before);
            // The runtime does not send a call to a client that offers its tool and is not its host.
            state.skip_to(before);
        }
        let after = state.seq;
        state.seq = entry.seq.unwrap_or(after);
        state.send(Item::Event { entry, after });
    }

    /// Every event after `seq` will arrive live.
    pub fn attached_at(&self, seq: u64) {
        self.0.lock().attached_at(seq);
    }

    /// The connection dropped. Returns whether the session had been attached.
    pub fn interrupt(&self) -> bool {
        let mut state = self.0.lock();
        let was_attached = matches!(state.phase, Phase::Live | Phase::Interrupted);
        if was_attached {
            state.phase = Phase::Interrupted;
        }
        was_attached
    }

    pub fn end(&self, reason: Error) {
        let mut state = self.0.lock();
        state.send(Item::End(reason.clone()));
        state.phase = Phase::Ended(reason);
    }
}

impl State {
    fn attached_at(&mut self, seq: u64) {
        match self.phase {
            Phase::Attaching => self.seq = seq,
            Phase::Interrupted => self.skip_to(seq),
            Phase::Live | Phase::Ended(_) => return,
        }
        self.phase = Phase::Live;
    }

    fn skip_to(&mut self, seq: u64) {
        if seq > self.seq {
            self.send(Item::Gap { after: self.seq, until: seq });
        }
        self.seq = seq;
    }

    fn send(&self, item: Item) {
        self.inboxes.iter().filter_map(Weak::upgrade).for_each(|inbox| inbox.push(item.clone()));
    }
}

impl Inbox {
    fn push(&self, item: Item) {
        let mut queue = self.queue.lock();
        if let Item::Event { entry, after: until } = &item {
            if queue.skips_deltas && entry.kind == Kind::Delta {
                return;
            }
            if queue.bytes > INBOX_BYTES {
                let after = queue.items.iter().find_map(Item::stored_after).unwrap_or(*until);
                queue.items.retain(|item| matches!(item, Item::Bookmark(_)));
                queue.items.push_front(Item::Gap { after, until: *until });
                queue.bytes = 0;
            }
            queue.bytes += entry.event.as_str().len();
        }
        queue.items.push_back(item);
        self.filled.notify_one();
    }

    /// Spares a reader that wants only whole messages a wake-up for each piece.
    pub fn skip_deltas(&self) {
        self.queue.lock().skips_deltas = true;
    }

    /// Holds a clone of `bookmark` until the reader has dealt with all that is here now.
    pub fn bookmark(&self, bookmark: &mpsc::Sender<()>) {
        let mut queue = self.queue.lock();
        if !queue.is_awaited || !queue.items.is_empty() {
            queue.items.push_back(Item::Bookmark(bookmark.clone()));
        }
    }

    /// The end stays in place, for every later read.
    pub async fn pop(&self) -> Item {
        loop {
            {
                let mut queue = self.queue.lock();
                queue.is_awaited = queue.items.is_empty();
                if let Some(item) = queue.items.pop_front() {
                    match &item {
                        Item::Event { entry, .. } => queue.bytes -= entry.event.as_str().len(),
                        Item::End(_) => queue.items.push_front(item.clone()),
                        Item::Gap { .. } | Item::Bookmark(_) => {}
                    }
                    return item;
                }
            }
            self.filled.notified().await;
        }
    }
}

impl Item {
    /// If this stands for stored events, the one before them.
    fn stored_after(&self) -> Option<u64> {
        match self {
            Self::Event { entry, after } => entry.seq.map(|_| *after),
            Self::Gap { after, .. } => Some(*after),
            Self::End(_) | Self::Bookmark(_) => None,
        }
    }
}
