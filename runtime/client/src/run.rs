use serde::Serialize;
use tenuto_protocol::events::{AssistantMessage, MessageRef, RunEnded, SessionError};
use tenuto_protocol::{Error, Event, EventJson, Fault, MessageId, Outcome, Refusal, Result, Sent};

use crate::Events;
use crate::events::decode;
use crate::fanout::{Entry, Kind};

/// The events of one run, from its `user.message` or `tenuto.run_retried` to its `tenuto.run_ended`.
/// Dropping it does not stop the run.
pub struct Run {
    sent: Sent,
    pub(crate) events: Events,
    span: RunSpan,
    response: Option<(EventJson, String)>,
    ended: Option<RunEnded>,
}

/// How a run ended. A failed or stopped run is a result too.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RunResult {
    pub message_id: MessageId,
    pub outcome: Outcome,
    pub error: Option<Fault>,
    /// The call whose rejection ended the run with its task undone.
    pub refusal: Option<Refusal>,
    /// The text of `response`, or empty.
    pub final_text: String,
    /// The run's last `assistant.message` that has text, else its last.
    pub response: Option<EventJson>,
}

/// Picks the events of some runs out of a session's: from the message `first`, to the end of the run of `last`.
pub struct RunSpan {
    first: MessageId,
    last: MessageId,
    has_begun: bool,
}

/// Where an event lies in relation to a [`RunSpan`].
pub enum Position {
    Before,
    Within,
    /// A message that was discarded ends without having begun.
    End(Box<RunEnded>),
}

impl RunSpan {
    pub fn new(first: MessageId, last: MessageId) -> Self {
        Self { first, last, has_begun: false }
    }

    /// Until then, the events are those of a run that is ahead in the queue.
    pub fn has_begun(&self) -> bool {
        self.has_begun
    }

    /// Takes a session's events in order. It fails if the store cannot be written, as the end may then never come.
    pub fn locate(&mut self, event: &EventJson) -> Result<Position> {
        self.locate_entry(&Entry::new(event.clone())?)
    }

    fn locate_entry(&mut self, entry: &Entry) -> Result<Position> {
        match entry.kind {
            Kind::UserMessage | Kind::RunRetried if entry.data::<MessageRef>()?.message_id == self.first => {
                self.has_begun = true
            }
            Kind::RunEnded if entry.data::<MessageRef>()?.message_id == self.last => {
                return Ok(Position::End(Box::new(entry.data()?)));
            }
            Kind::Error if entry.seq.is_none() => {
                if let SessionError { error_code: Some(code), message, .. } = entry.data()? {
                    return Err(Error::new(code, message));
                }
            }
            _ => {}
        }
        Ok(if self.has_begun { Position::Within } else { Position::Before })
    }
}

impl Run {
    pub(crate) fn new(sent: Sent, events: Events) -> Self {
        let span = RunSpan::new(sent.message_id.clone(), sent.message_id.clone());
        Self { sent, events, span, response: None, ended: None }
    }

    pub fn sent(&self) -> &Sent {
        &self.sent
    }

    /// Gives `None` once the run has ended. Fails if this client leaves the session first, as at a park, or if the
    /// run is held up by a store that cannot be written.
    pub async fn next(&mut self) -> Result<Option<Event>> {
        self.next_json().await?.as_ref().map(decode).transpose()
    }

    /// As [`Run::next`], undecoded.
    pub async fn next_json(&mut self) -> Result<Option<EventJson>> {
        while self.ended.is_none() {
            let entry = self.events.next_entry_of_run(&self.sent.message_id).await?;
            match self.span.locate_entry(&entry)? {
                Position::Before => continue,
                Position::Within if entry.kind == Kind::RunEnded => continue,
                Position::Within => {}
                Position::End(ended) => self.ended = Some(*ended),
            }
            if entry.kind == Kind::Message {
                let text = entry.data::<AssistantMessage>()?.content;
                if !text.is_empty() || self.response.as_ref().is_none_or(|(_, earlier)| earlier.is_empty()) {
                    self.response = Some((entry.event.clone(), text));
                }
            }
            return Ok(Some(entry.event));
        }
        Ok(None)
    }

    /// Passes over the remaining events.
    pub async fn result(mut self) -> Result<RunResult> {
        self.events.skip_deltas();
        loop {
            if let Some(RunEnded { message_id, outcome, error, refusal, .. }) = self.ended {
                let (response, final_text) = self.response.unzip();
                return Ok(RunResult {
                    message_id,
                    outcome,
                    error,
                    refusal,
                    final_text: final_text.unwrap_or_default(),
                    response,
                });
            }
            self.next_json().await?;
        }
    }
}
