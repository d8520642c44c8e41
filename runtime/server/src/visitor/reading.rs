//! What a front reads of a session in order to follow it. All of it comes from the store, so it holds whichever runtime
//! has the session, and loads nothing.

use std::ops::Range;

use tenuto_protocol::methods::{ListRequests, Method, ReadLog};
use tenuto_protocol::{Error, Event, OpenRequest, Payload, Result, SessionId, SessionState, Setup, Stall, limits};
use tenuto_store::{LogQuery, Page, SessionRecord};

use super::Visitor;
use crate::observer::decode;

/// How a session stood at one instant.
pub struct Standing {
    /// The last stored event.
    pub seq: u64,
    /// A model, a tool or a host is at work.
    pub is_running: bool,
    /// A run is open, or a message waits for one.
    pub has_work: bool,
    /// The open requests that no host is working on, oldest first.
    pub requests: Vec<OpenRequest>,
}

impl Visitor {
    pub async fn standing(&self, id: &SessionId) -> Result<Standing> {
        self.check(ListRequests::NAME)?;
        let mut record = self.record(id).await?;
        let mut requests = Vec::new();
        while record.metadata.open_requests > 0 {
            let found = self.open_requests(id).await?;
            // The two reads hold together only if nothing was committed between them.
            let seq_before = record.seq;
            record = self.record(id).await?;
            if record.seq == seq_before {
                requests = found;
                break;
            }
        }
        requests.retain(|request| request.needs_person);
        let is_running = record.metadata.state == SessionState::Running;
        Ok(Standing { seq: record.seq, is_running, has_work: record.metadata.has_work, requests })
    }

    pub async fn stall(&self, id: &SessionId) -> Result<Option<Stall>> {
        self.check(ListRequests::NAME)?;
        Ok(self.0.runtime().store.stall_of(id).await?)
    }

    /// The set-up as of the event `seq`.
    pub async fn setup(&self, id: &SessionId, mut seq: u64) -> Result<Setup> {
        const KINDS: &[&str] = &["session.start", "session.resume", "tenuto.configured"];
        while let Some(event) = self.last_event(id, KINDS, seq).await? {
            if let Some(setup) = event.payload.setup() {
                return Ok(setup.clone());
            }
            seq = event.seq.unwrap_or_default().saturating_sub(1);
        }
        Err(Error::no_such_session(id))
    }

    /// The last event of one of these types, up to the event `seq`.
    pub async fn last_event(&self, id: &SessionId, kinds: &[&str], seq: u64) -> Result<Option<Event>> {
        let page = Page { from: Some(seq + 1), limit: 1 };
        Ok(self.read(id, kinds, page, true).await?.0.pop())
    }

    /// Hands over each event of these types in order, up to the event `seq`.
    pub async fn each_event(
        &self,
        id: &SessionId,
        kinds: &[&str],
        seq: u64,
        mut take: impl FnMut(Event),
    ) -> Result<()> {
        let _turn = self.0.runtime().whole_reads.acquire().await;
        let mut from = Some(0);
        while from.is_some_and(|from| from < seq) {
            let (events, next) = self.read(id, kinds, Page { from, limit: limits::PAGE_ITEMS }, false).await?;
            events.into_iter().take_while(|event| event.seq <= Some(seq)).for_each(&mut take);
            from = next;
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    /// The stretches of the log, up to the event `seq`, that are no longer part of the conversation.
    pub async fn truncated(&self, id: &SessionId, seq: u64) -> Result<Vec<Range<u64>>> {
        let mut stretches = Vec::new();
        let note = |event: Event| {
            if let (Payload::Truncated(cut), Some(end)) = (event.payload, event.seq) {
                stretches.push(cut.from_seq..end);
            }
        };
        self.each_event(id, &["tenuto.truncated"], seq, note).await?;
        Ok(stretches)
    }

    async fn read(
        &self,
        id: &SessionId,
        kinds: &[&str],
        page: Page,
        backward: bool,
    ) -> Result<(Vec<Event>, Option<u64>)> {
        self.check(ReadLog::NAME)?;
        let kinds = Some(kinds.iter().map(ToString::to_string).collect());
        let found = self.0.runtime().store.read(id, LogQuery { page, backward, kinds }).await?;
        let events = found.items.iter().map(|(_, json)| decode(json)).collect::<Result<_>>()?;
        Ok((events, found.next))
    }

    async fn record(&self, id: &SessionId) -> Result<SessionRecord> {
        self.0.runtime().store.session(id).await?.ok_or_else(|| Error::no_such_session(id))
    }

    async fn open_requests(&self, id: &SessionId) -> Result<Vec<OpenRequest>> {
        let mut requests = Vec::new();
        let mut page = Page { from: None, limit: limits::PAGE_ITEMS };
        loop {
            let found = self.0.runtime().store.open_requests(Some(id.clone()), page).await?;
            requests.extend(found.items);
            if found.next.is_none() {
                return Ok(requests);
            }
            page.from = found.next;
        }
    }
}
