use std::borrow::Cow;
use std::collections::VecDeque;

use serde::Deserialize;
use tenuto_protocol::events::{MessageDelta, MessageRef, RunEnded};
use tenuto_protocol::{Event, MessageId, Outcome, PartialText, Payload, Result};
use uuid::Uuid;

use crate::events::decode;
use crate::fanout::{Entry, Kind};

/// Keeps the deltas that one reader gets free of gaps and repeats, whatever that reader has missed.
#[derive(Default)]
pub(crate) struct TextSoFar {
    message: Option<Streamed>,
    /// A delta that starts beyond the reader's text.
    beyond: Option<Event>,
}

struct Streamed {
    id: MessageId,
    /// How much of its text the reader has.
    bytes: usize,
    /// A hole could not be filled, so the rest must wait for the whole message.
    muted: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Piece<'a> {
    #[serde(borrow)]
    message_id: Cow<'a, str>,
    #[serde(default, borrow)]
    delta_content: Cow<'a, str>,
    #[serde(default)]
    offset: usize,
}

impl TextSoFar {
    pub fn starting_with(partial: Option<&PartialText>) -> Self {
        let message = partial.map(|it| Streamed { id: it.message_id.clone(), bytes: it.text.len(), muted: false });
        Self { message, beyond: None }
    }

    /// Adds to `out` what the reader should get for `entry`.
    pub fn pass(&mut self, entry: Entry, out: &mut VecDeque<Entry>) -> Result<()> {
        let is_new = match entry.kind {
            Kind::Delta | Kind::MessageStart => self.pass_piece(&entry, out)?,
            Kind::Message if self.message.is_some() => {
                self.retract_unless(Some(&entry.data::<Piece>()?.message_id), &entry, out)?;
                self.message = None;
                true
            }
            // A message that is discarded never began, so the text is another run's.
            Kind::RunEnded if self.message.is_some() && entry.data::<RunEnded>()?.outcome != Outcome::Discarded => {
                self.retract_unless(None, &entry, out)?;
                true
            }
            Kind::Retracted => {
                let retracted = entry.data::<MessageRef>()?.message_id;
                self.message.take_if(|message| message.id == retracted).is_some()
            }
            _ => true,
        };
        out.extend(is_new.then_some(entry));
        Ok(())
    }

    fn pass_piece(&mut self, entry: &Entry, out: &mut VecDeque<Entry>) -> Result<bool> {
        let Piece { message_id, delta_content, offset } = entry.data()?;
        self.retract_unless(Some(&message_id), entry, out)?;
        let is_first = self.message.is_none();
        let message = self.message.get_or_insert_with(|| Streamed { id: (*message_id).into(), bytes: 0, muted: false });
        if entry.kind == Kind::MessageStart {
            return Ok(is_first);
        }
        if offset == message.bytes {
            message.bytes += delta_content.len();
            return Ok(true);
        }
        if !message.muted && offset + delta_content.len() > message.bytes {
            self.beyond = Some(decode(&entry.event)?);
        }
        Ok(false)
    }

    /// The runtime's own retraction is ephemeral, so this reader may have missed it.
    fn retract_unless(&mut self, id: Option<&str>, cause: &Entry, out: &mut VecDeque<Entry>) -> Result<()> {
        if let Some(abandoned) = self.message.take_if(|message| Some(message.id.as_str()) != id) {
            let payload = Payload::MessageRetracted(MessageRef { message_id: abandoned.id });
            out.push_back(beside(decode(&cause.event)?, payload, Kind::Retracted));
        }
        Ok(())
    }

    pub fn has_hole(&self) -> bool {
        self.beyond.is_some()
    }

    /// Makes one delta of all that `partial` has and the reader lacks.
    pub fn fill(&mut self, partial: Option<PartialText>, out: &mut VecDeque<Entry>) {
        let (Some(beyond), Some(message)) = (self.beyond.take(), &mut self.message) else { return };
        let partial = partial.filter(|partial| partial.message_id == message.id);
        let Some(rest) = partial.as_ref().and_then(|it| it.text.get(message.bytes..)).filter(|it| !it.is_empty())
        else {
            message.muted = true;
            return;
        };
        let delta = MessageDelta {
            message_id: message.id.clone(),
            delta_content: rest.into(),
            offset: message.bytes,
            agent_id: None,
            parent_tool_call_id: None,
        };
        message.bytes += rest.len();
        out.push_back(beside(beyond, Payload::MessageDelta(delta), Kind::Delta));
    }
}

/// An ephemeral event at the same time and place as `other`.
fn beside(other: Event, payload: Payload, kind: Kind) -> Entry {
    Entry { event: Event { id: Uuid::new_v4(), seq: None, payload, ..other }.encode(), seq: None, kind }
}
