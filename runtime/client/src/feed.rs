//! The feed of what happens in all sessions.

use std::collections::VecDeque;

use serde_json::value::RawValue;
use tenuto_protocol::methods::{Method, Watch};
use tenuto_protocol::{Result, WatchEntry, WatchPage, WatchParams, json};

use crate::Client;
use crate::link::decode;

/// Requests opened and settled, and runs stalled and ended, in order.
///
/// It goes on from its cursor after any outage of the connection, the runtime or the store, so it misses and repeats
/// nothing. Reading is cancel-safe.
pub struct Feed {
    client: Client,
    cursor: Option<String>,
    ready: VecDeque<WatchEntry>,
}

/// The cursor that stands for the feed's end.
pub(crate) const NOW: &str = "now";

impl Client {
    /// Reads the feed from its start, from just after an entry's `cursor`, or from `now`.
    pub async fn watch(&self, cursor: Option<&str>) -> Result<Feed> {
        let params = WatchParams { cursor: cursor.map(String::from), wait_ms: Some(0), ..WatchParams::default() };
        let WatchPage { entries, cursor } = self.call::<Watch>(&params).await?;
        Ok(Feed { client: self.clone(), cursor: Some(cursor), ready: entries.into() })
    }

    /// Waits for the page after `cursor`, for as long as the runtime is away.
    pub(crate) async fn feed_page(&self, cursor: Option<String>) -> Result<Box<RawValue>> {
        // A wait that began at `now` would begin at a later `now` when it is repeated, so that page comes at once.
        let wait_ms = if cursor.as_deref() == Some(NOW) { Some(0) } else { None };
        let params = json::encode(&WatchParams { cursor, wait_ms, ..WatchParams::default() });
        self.link().through_outages(|| self.link().repeat(Watch::NAME, params.get())).await
    }
}

impl Feed {
    /// Fails when the client closes.
    pub async fn next(&mut self) -> Result<WatchEntry> {
        loop {
            if let Some(entry) = self.ready.pop_front() {
                return Ok(entry);
            }
            let page = decode::<Watch>(&self.client.feed_page(self.cursor.clone()).await?)?;
            self.cursor = Some(page.cursor);
            self.ready = page.entries.into();
        }
    }
}
