use serde::Serialize;
use tenuto_protocol::events::{AssistantMessage, MessageRef, RunEnded, SessionError};
use tenuto_protocol::{Error, Event, EventJson, Fault, MessageId, Outcome, Refusal, Result, Sent};

use crate::Events;
use crate::events::decode;
use crate::fanout::Kind;

/// The events of one run, from its `user.message` to its `tenuto.run_ended`. Dropping it does not stop the run.
pub struct Run {
    sent: Sent,
    pub(crate) events: Events,
    has_begun: bool,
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

impl Run {
    pub(crate) fn new(sent: Sent, events: Events) -> Self {
        Self { sent, events, has_begun: false, response: None, ended: None }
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
            let entry = self.events.next_entry().await?;
            match entry.kind {
                Kind::RunEnded => {
                    self.ended = Some(entry.data::<RunEnded>()?).filter(|it| it.message_id == self.sent.message_id);
                    if self.ended.is_some() {
                        return Ok(Some(entry.event));
                    }
                    continue;
                }
                Kind::UserMessage => self.has_begun |= entry.data::<MessageRef>()?.message_id == self.sent.message_id,
                Kind::Message if self.has_begun => {
                    let text = entry.data::<AssistantMessage>()?.content;
                    if !text.is_empty() || self.response.as_ref().is_none_or(|(_, earlier)| earlier.is_empty()) {
                        self.response = Some((entry.event.clone(), text));
                    }
                }
                // The runtime could not even store this, so the end of the run may never come.
                Kind::Error if entry.seq.is_none() => {
                    if let SessionError { error_code: Some(code), message, .. } = entry.data()? {
                        return Err(Error::new(code, message));
                    }
                }
                _ => {}
            }
            if self.has_begun {
                return Ok(Some(entry.event));
            }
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
