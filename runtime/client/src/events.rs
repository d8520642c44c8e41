use std::collections::VecDeque;
use std::ops::Range;
use std::sync::{Arc, Weak};

use tenuto_protocol::methods::{GetStatus, ReadLog};
use tenuto_protocol::{
    CursorStatus, Error, ErrorCode, Event, EventJson, MessageId, PartialText, ReadLogParams, Result, SessionId,
    SessionRef, limits,
};
use tokio::sync::oneshot;

use crate::Client;
use crate::fanout::{Entry, Inbox, Item};
use crate::link::{Link, unreadable};
use crate::text::TextSoFar;

/// A session's events, in order.
///
/// Stored events have no gap and no repeat, even if the reader falls behind or the connection drops: they are then
/// read from the log, and only the ephemeral events of that stretch are lost. The deltas of a message always join up
/// to the start of its text, and a message that is abandoned is retracted.
///
/// Reading is cancel-safe.
pub struct Events {
    client: Client,
    session: SessionRef,
    inbox: Arc<Inbox>,
    /// The last stored event that was taken.
    seq: u64,
    /// From the stored event before a gap to the gap's last.
    gap: Range<u64>,
    text: TextSoFar,
    ready: VecDeque<Entry>,
    /// Tells whatever feeds this stream alone that its reader has gone.
    pub(crate) on_drop: Option<oneshot::Sender<()>>,
}

impl Events {
    pub(crate) fn new(client: Client, session_id: SessionId, inbox: Arc<Inbox>) -> Self {
        let session = SessionRef { session_id };
        let (seq, gap, text, ready, on_drop) = Default::default();
        Self { client, session, inbox, seq, gap, text, ready, on_drop }
    }

    pub(crate) fn inbox(&self) -> Weak<Inbox> {
        Arc::downgrade(&self.inbox)
    }

    /// As [`Events::next_entry`], for whoever waits for the run of `message`.
    pub(crate) async fn next_entry_of_run(&mut self, message: &MessageId) -> Result<Entry> {
        let (link, session) = (self.client.link().clone(), self.session.session_id.clone());
        tokio::select! {
            biased;
            entry = self.next_entry() => entry,
            never = link.warn_of_stalls(&session, message) => match never {},
        }
    }

    pub(crate) fn skip_deltas(&self) {
        self.inbox.skip_deltas();
    }

    /// Leaves out what the reader already has.
    pub(crate) fn skip_to(&mut self, seq: u64, partial: Option<&PartialText>) {
        self.seq = seq;
        self.text = TextSoFar::starting_with(partial);
    }

    /// Fails, after the last event, with the reason why this client is no longer attached or observing.
    pub async fn next(&mut self) -> Result<Event> {
        decode(&self.next_json().await?)
    }

    /// As [`Events::next`], undecoded.
    pub async fn next_json(&mut self) -> Result<EventJson> {
        Ok(self.next_entry().await?.event)
    }

    pub(crate) async fn next_entry(&mut self) -> Result<Entry> {
        loop {
            if let Some(entry) = self.ready.pop_front() {
                return Ok(entry);
            }
            if !self.gap.is_empty() {
                for entry in read_some(self.client.link(), &self.session.session_id, &mut self.gap).await? {
                    self.take(entry)?;
                }
            } else if self.text.has_hole() {
                let status = self.client.call::<GetStatus>(&self.session).await;
                self.text.fill(status.ok().and_then(|status| status.partial), &mut self.ready);
            } else {
                match self.inbox.pop().await {
                    Item::Event { entry, after } if entry.seq.unwrap_or(after + 1) > self.seq => self.take(entry)?,
                    Item::Event { .. } | Item::Bookmark(_) => {}
                    Item::Gap { after, until } => self.gap = after.max(self.seq)..until,
                    Item::End(reason) => return Err(reason),
                }
            }
        }
    }

    fn take(&mut self, entry: Entry) -> Result<()> {
        self.seq = entry.seq.unwrap_or(self.seq);
        self.text.pass(entry, &mut self.ready)
    }
}

/// Reads one page of the stored events after `gap.start` and up to `gap.end`, and takes it off `gap`.
pub(crate) async fn read_some(link: &Link, session: &SessionId, gap: &mut Range<u64>) -> Result<Vec<Entry>> {
    let max = Some((gap.end - gap.start).min(limits::PAGE_ITEMS as u64) as usize);
    let params = ReadLogParams { max, ..page_after(session, gap.start) };
    let page = link.through_outages(|| link.call_until_answered::<ReadLog>(&params)).await?;
    let entries = page.events.into_iter().map(Entry::new).collect::<Result<Vec<_>>>()?;
    match entries.last().and_then(|entry| entry.seq) {
        Some(last) if page.cursor_status == CursorStatus::Ok => gap.start = last,
        _ => {
            let message = format!("The log of {session} has no event after {}. Follow the session afresh.", gap.start);
            return Err(Error::new(ErrorCode::InvalidCursor, message));
        }
    }
    Ok(entries)
}

pub(crate) fn page_after(session: &SessionId, seq: u64) -> ReadLogParams {
    ReadLogParams {
        session_id: session.clone(),
        cursor: Some(seq.to_string()),
        max: None,
        wait_ms: None,
        types: None,
        include_ephemeral: Some(false),
        direction: None,
        agent_scope: None,
        agent_ids: None,
    }
}

pub(crate) fn decode(event: &EventJson) -> Result<Event> {
    event.decode().map_err(|cause| unreadable("An event", cause))
}
