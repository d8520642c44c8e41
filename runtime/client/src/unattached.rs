//! Runs of sessions that this client is not attached to, such as threads.

use serde::Deserialize;
use tenuto_protocol::events::MessageRef;
use tenuto_protocol::methods::{GetStatus, Method, ReadLog, SendMessage};
use tenuto_protocol::{
    Direction, Error, ErrorCode, EventTypes, MessageId, ReadLogParams, Result, SendParams, SessionId, SessionRef, json,
};

use crate::events::page_after;
use crate::fanout::Entry;
use crate::link::unreadable;
use crate::{Client, Run};

/// The rest of a status may hold words that only a newer client knows.
#[derive(Deserialize)]
struct Queue {
    queued: Vec<MessageId>,
}

impl Client {
    /// Sends a message and gives its run's events, without attaching. A key that is known gives that run from its start.
    pub async fn observe_run(&self, params: SendParams) -> Result<Run> {
        // Requests are served in order, so the observer is in place before the run's first event.
        let mut events = self.observe(params.session_id.clone(), None);
        let sent = self.call::<SendMessage>(&params).await?;
        if sent.already_present {
            events = self.observe(params.session_id, Some(0));
        }
        Ok(Run::new(sent, events))
    }

    /// Names the last message that a session has taken, whoever sent it.
    pub async fn latest_message(&self, id: &SessionId) -> Result<MessageId> {
        // Messages move from the queue to the log, so reading in that order misses none.
        let status = self.call_raw(GetStatus::NAME, &json::encode(&SessionRef { session_id: id.clone() })).await?;
        let mut queue: Queue = serde_json::from_str(status.get()).map_err(|cause| unreadable("The status", cause))?;
        if let Some(queued) = queue.queued.pop() {
            return Ok(queued);
        }
        let last_message = ReadLogParams {
            cursor: None,
            max: Some(1),
            types: Some(EventTypes::Some(vec!["user.message".into(), "tenuto.run_retried".into()])),
            direction: Some(Direction::Backward),
            ..page_after(id, 0)
        };
        if let Some(event) = self.call::<ReadLog>(&last_message).await?.events.pop() {
            return Ok(Entry::new(event)?.data::<MessageRef>()?.message_id);
        }
        Err(Error::new(ErrorCode::RunNotFound, format!("The thread {id} has no message to wait for. Send one first.")))
    }
}
