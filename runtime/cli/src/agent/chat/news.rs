//! What happens in a session while its chat waits at the prompt.

use std::collections::HashSet;

use tenuto_client::{Client, Events};
use tenuto_protocol::{Delivery, Envelope, OpenRequest, Payload, RequestId, Result, SessionId};

use crate::agent::follow::Target;
use crate::{lookup, standing};

pub enum News {
    /// A job's end, a timer or another client has started a run. The text is that of another client's message.
    Run(Box<Target>, Option<String>),
    /// A job waits for a person, and no run does.
    Request(Box<OpenRequest>),
}

pub struct Watch {
    client: Client,
    session: SessionId,
    events: Events,
    /// The last stored event that has been read.
    seq: u64,
}

impl Watch {
    pub fn after(seq: u64, client: &Client, session: &SessionId) -> Self {
        let events = client.observe(session.clone(), Some(seq));
        Self { client: client.clone(), session: session.clone(), events, seq }
    }

    /// `put_off` has the requests that the person has left for later.
    pub async fn next(mut self, put_off: &HashSet<RequestId>) -> Result<News> {
        loop {
            if let Some(run) = self.run_begun().await? {
                return Ok(run);
            }
            let open = lookup::open_requests(&self.client, Some(self.session.clone())).await?;
            let is_due =
                |it: &OpenRequest| it.needs_person && it.message_id.is_some() && !put_off.contains(&it.request_id);
            if let Some(request) = open.into_iter().find(is_due) {
                // Its run may have begun only now, and is then followed from its start.
                return Ok(self.run_begun().await?.unwrap_or(News::Request(Box::new(request))));
            }
            if let Some(run) = self.read_stored_event().await? {
                return Ok(run);
            }
        }
    }

    /// Gives the first run that has begun up to now, without waiting for one.
    pub async fn run_begun(&mut self) -> Result<Option<News>> {
        let last = standing::status(&self.client, &self.session).await?.seq;
        while self.seq < last {
            if let Some(run) = self.read_stored_event().await? {
                return Ok(Some(run));
            }
        }
        Ok(None)
    }

    async fn read_stored_event(&mut self) -> Result<Option<News>> {
        let mut event = self.events.next().await?;
        while event.seq.is_none() {
            event = self.events.next().await?;
        }
        let before = std::mem::replace(&mut self.seq, event.seq.unwrap_or_default());
        let Payload::UserMessage(message) = event.payload else { return Ok(None) };
        if message.delivery == Delivery::Steering {
            return Ok(None);
        }
        let is_wake_up = message.mail.as_ref().is_some_and(Envelope::is_wake_up);
        let target = Target {
            session: self.session.clone(),
            first: message.message_id.clone(),
            last: message.message_id,
            events: self.client.observe(self.session.clone(), Some(before)),
            seq: before,
            may_stop: is_wake_up,
        };
        Ok(Some(News::Run(Box::new(target), if is_wake_up { None } else { Some(message.content) })))
    }
}
