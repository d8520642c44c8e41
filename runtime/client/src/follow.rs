use serde::Serialize;
use tenuto_protocol::methods::ListRequests;
use tenuto_protocol::{ListRequestsParams, OpenRequest, PartialText, Result, Transcript};

use crate::attachment::request_of;
use crate::events::{decode, read_some};
use crate::fanout::Kind;
use crate::{Events, Session};

/// A session as it stood after the stored event `transcript.seq`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Snapshot {
    pub transcript: Transcript,
    pub requests: Vec<OpenRequest>,
    /// The text so far of the reply that is being streamed.
    pub partial: Option<PartialText>,
}

impl Session {
    /// Gives what a window that opens in mid-run needs: the session so far, and every event from exactly there on.
    pub async fn follow(&self) -> Result<(Snapshot, Events)> {
        let mut events = self.events();
        let before = self.seq();
        let mut requests = self.list_requests().await?;
        let transcript = self.transcript().await?;
        let status = self.status().await?;

        // The list was made somewhere in this stretch of the log, so replaying the stretch brings it to its end.
        let mut stretch = before..transcript.seq;
        while !stretch.is_empty() {
            let entries = read_some(self.client().link(), self.id(), &mut stretch).await?;
            for entry in entries.iter().filter(|entry| entry.kind == Kind::Request) {
                let event = decode(&entry.event)?;
                let request = request_of(&event.payload);
                requests.retain(|open| Some(&open.request_id) != request);
                requests.extend(OpenRequest::opened_by(self.id(), event.timestamp, event.payload));
            }
        }

        // Text from further on arrives as deltas, after the events that come before it.
        let partial = status.partial.filter(|_| status.seq == transcript.seq);
        events.skip_to(transcript.seq, partial.as_ref());
        Ok((Snapshot { transcript, requests, partial }, events))
    }

    /// Every open request, oldest first.
    pub async fn list_requests(&self) -> Result<Vec<OpenRequest>> {
        let params = ListRequestsParams { session_id: Some(self.id().clone()), ..ListRequestsParams::default() };
        self.client().list::<ListRequests>(&params, None).await
    }
}
