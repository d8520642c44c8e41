use std::sync::Arc;

use tenuto_engine::{Callback, Output, Session};
use tenuto_protocol::events::RunEnded;
use tenuto_protocol::{
    CallId, ClientId, Error, Event, EventJson, Lifecycle, LifecycleKind, LifecycleMetadata, Outcome, Payload, Result,
    ToolResult, json,
};
use tenuto_store::is_in_feed;

use super::Live;
use crate::{Observed, Runtime};

/// What the engine has put out since the last commit. None of it may leave until the next one has succeeded.
#[derive(Default)]
pub(super) struct Outgoing {
    events: Vec<(Arc<Event>, EventJson, Vec<ClientId>)>,
    direct_results: Vec<(CallId, Result<ToolResult>)>,
    tellings: Vec<Callback>,
    pub parked: bool,
}

impl Outgoing {
    pub fn take_from(engine: &mut Session) -> Self {
        let mut outgoing = Self::default();
        for output in engine.take_outputs() {
            match output {
                Output::Event { event, hidden_from } => {
                    let json = event.encode();
                    outgoing.events.push((Arc::new(event), json, hidden_from));
                }
                Output::DirectCallEnded { call_id, result } => outgoing.direct_results.push((call_id, result)),
                Output::Tell(callback) => outgoing.tellings.push(callback),
                Output::Parked => outgoing.parked = true,
            }
        }
        outgoing
    }

    pub fn is_empty(&self) -> bool {
        self.events.is_empty()
    }

    pub fn stored_events(&self) -> Vec<(Arc<Event>, EventJson)> {
        let stored = self.events.iter().filter(|(event, ..)| event.seq.is_some());
        stored.map(|(event, json, _)| (event.clone(), json.clone())).collect()
    }

    pub fn release(self, runtime: &Runtime, live: &mut Live) {
        let id = live.audience.session.clone();
        let kind = if live.committed == 0 { LifecycleKind::Created } else { LifecycleKind::Updated };
        let observed = self.events.iter().scan(live.committed, |last, (event, json, _)| {
            let after = std::mem::replace(last, event.seq.unwrap_or(*last));
            Some(Observed { after, is_stored: event.seq.is_some(), json: json.clone(), event: Some(event.clone()) })
        });
        // A create that found its id taken must not reach the observers of the session that has it.
        if !self.is_empty() && live.committed > 0 {
            runtime.observers.publish(&id, observed);
        }
        live.meter.observe(&live.engine.setup().settings, self.events.iter().map(|(event, ..)| &**event));
        let (mut modified, mut feed_grew) = (None, false);
        for (event, json, _) in &self.events {
            match event.seq {
                Some(seq) => (live.committed, modified) = (seq, Some(event.timestamp)),
                None => live.recent.note(live.committed, event, json),
            }
            feed_grew |= is_in_feed(&event.payload);
            if let Payload::RunEnded(ended) = &event.payload {
                live.request_headers.remove(&ended.message_id);
            }
            if let (Payload::UserMessage(_), Some(seq), Some(tracker)) = (&event.payload, event.seq, live.tracker.get())
            {
                tracker.pass_point(seq);
            }
            // The store has left a notice for whoever sent the mail that these lost or left unanswered.
            if let Payload::Unseated(_)
            | Payload::RunEnded(RunEnded {
                outcome: Outcome::Discarded | Outcome::Failed | Outcome::Aborted,
                ..
            }) = event.payload
            {
                runtime.signals.mail_changed();
            }
        }
        if let Some(modified_time) = modified {
            let metadata = Some(LifecycleMetadata { start_time: live.started, modified_time });
            runtime.announce(&Lifecycle { kind, session_id: id.clone(), metadata });
        }
        for Callback { client, method, params } in &self.tellings {
            drop(live.audience.peer_of(client).map(|peer| peer.call_raw(method, json::encode(params).get())));
        }
        live.audience.tell(self.events.iter().map(|(event, json, hidden_from)| (&**event, json, &hidden_from[..])));
        if modified.is_some() {
            runtime.signals.session_changed(&id, feed_grew);
        } else if !self.is_empty() {
            runtime.signals.ephemeral_events_came(&id);
        }

        live.waiters.observe(self.events.iter().map(|(event, json, _)| (&**event, json)));
        self.direct_results.into_iter().for_each(|(call, result)| live.waiters.call_ended(&call, result));
        if !live.engine.is_stopping() {
            live.waiters.stopped();
        }
        if live.toolbox.has_started_servers() {
            live.waiters.servers_started(&live.toolbox.servers);
        }
        if self.parked {
            live.audience.dismiss();
            live.waiters.fail_all(&Error::session_parked(&id));
        }
    }
}
