use std::sync::Arc;

use serde_json::value::RawValue;
use tenuto_protocol::methods::{Method, Observe, ReadLog};
use tenuto_protocol::{Direction, Error, ErrorCode, LogPage, ObserveParams, ReadLogParams, SessionId, json};
use tokio::sync::oneshot;
use uuid::Uuid;

use crate::events::page_after;
use crate::fanout::{Entry, Fanout};
use crate::link::{Link, Reply};
use crate::outage::{Backoff, is_outage};
use crate::{Client, Events};

/// One `tenuto.observe`, which is asked again on each new connection.
struct Observation {
    link: Arc<Link>,
    fanout: Arc<Fanout>,
    params: ObserveParams,
}

impl Client {
    /// A session's events after the stored event `after`, or else from now on, without attaching to it.
    ///
    /// The request is queued before this returns, so a message that is sent next loses no event. Dropping the stream
    /// cancels it. Reading fails if the session is absent or deleted, or the client closes; a park does not end it.
    pub fn observe(&self, session: impl Into<SessionId>, after: Option<u64>) -> Events {
        let (link, fanout) = (self.link().clone(), Arc::<Fanout>::default());
        let params = ObserveParams { session_id: session.into(), observer_id: Uuid::new_v4().to_string(), after };
        let mut events = Events::new(self.clone(), params.session_id.clone(), fanout.subscribe(None));
        let (reader, reader_gone) = oneshot::channel();
        events.on_drop = Some(reader);
        link.observers.lock().insert(params.observer_id.clone(), fanout.clone());

        let observation = Observation { link, fanout, params };
        after.into_iter().for_each(|seq| observation.fanout.attached_at(seq));
        let last_event = after.is_none().then(|| observation.ask_for_last_event());
        let request = observation.ask(after);
        tokio::spawn(async move {
            tokio::select! {
                biased;
                _ = reader_gone => {}
                reason = observation.link.closed() => observation.fanout.end(reason),
                reason = observation.keep_up(request, last_event) => observation.fanout.end(reason),
            }
            observation.link.observers.lock().remove(&observation.params.observer_id);
        });
        events
    }
}

impl Observation {
    fn ask(&self, after: Option<u64>) -> Reply {
        self.link.request(Observe::NAME, json::encode(&ObserveParams { after, ..self.params.clone() }).get())
    }

    /// Says where "now" was, in case the connection drops before any stored event has come.
    fn ask_for_last_event(&self) -> Reply {
        let page = page_after(&self.params.session_id, 0);
        let params = ReadLogParams { cursor: None, max: Some(1), direction: Some(Direction::Backward), ..page };
        self.link.request(ReadLog::NAME, json::encode(&params).get())
    }

    async fn keep_up(&self, mut request: Reply, last_event: Option<Reply>) -> Error {
        let start = match last_event {
            Some(reply) => reply.await.ok().and_then(|page| seq_of_last(&page)),
            None => self.params.after,
        };
        let mut backoff = Backoff::brisk();
        loop {
            match request.await {
                Err(refusal) if !is_outage(&refusal) => return refusal,
                Err(refusal) if refusal.code != ErrorCode::ConnectionLost => backoff.wait().await,
                _ => {}
            }
            start.into_iter().for_each(|seq| self.fanout.attached_at(seq));
            if let Err(closed) = self.link.through_outages(|| self.link.reconnected()).await {
                return closed;
            }
            if !self.fanout.is_live() {
                let message = "The connection dropped before the observing began. Observe again, from a known `seq`.";
                return Error::new(ErrorCode::ConnectionLost, message);
            }
            request = self.ask(Some(self.fanout.seq()));
        }
    }
}

fn seq_of_last(page: &RawValue) -> Option<u64> {
    Entry::new(serde_json::from_str::<LogPage>(page.get()).ok()?.events.pop()?).ok()?.seq
}
