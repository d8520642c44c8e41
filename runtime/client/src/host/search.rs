//! Finding the stalls that are a host's: those in the list, and then those in the feed.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use tenuto_protocol::methods::{Method, Watch};
use tenuto_protocol::{Error, Result, Stall, WatchParams};
use tokio::sync::watch;
use tokio::time::{Instant, sleep};

use super::Shared;
use super::hosted::Errand;
use crate::feed::NOW;
use crate::link::unreadable;
use crate::outage::Backoff;

pub(super) struct Search {
    host: Arc<Shared>,
    cursor: String,
    listed: Vec<Stall>,
}

/// A host reads only this much of the feed, so that a newer runtime's kinds of entry cannot stop it.
#[derive(Deserialize)]
struct Page {
    entries: Vec<Entry>,
    cursor: String,
}

#[derive(Deserialize)]
struct Entry {
    stall: Option<Stall>,
}

/// Another host may see a stall first, and die or give up before it has changed anything. The feed says nothing then.
const LONGEST_BETWEEN_LISTS: Duration = Duration::from_secs(30);
const SHORTEST_BETWEEN_LISTS: Duration = Duration::from_millis(250);

impl Search {
    /// The cursor is taken before the list, so every stall is in the list or after the cursor.
    pub async fn begin(host: Arc<Shared>) -> Result<Self> {
        let end = WatchParams { cursor: Some(NOW.into()), wait_ms: Some(0), ..WatchParams::default() };
        let cursor = host.client.call::<Watch>(&end).await?.cursor;
        let listed = host.client.list_stalls(host.labels.clone()).await?;
        Ok(Self { host, cursor, listed })
    }

    pub async fn run(mut self, mut deadline: watch::Receiver<Option<Instant>>) {
        std::mem::take(&mut self.listed).into_iter().for_each(|stall| self.offer(stall));
        tokio::select! {
            biased;
            _ = deadline.wait_for(Option::is_some) => {}
            reason = self.host.link().closed() => {
                self.host.link().warn(format!("The host for {:?} has ended with its client. {reason}", self.host.labels));
            }
            () = self.follow_feed() => {}
            () = self.list_from_time_to_time() => {}
        }
    }

    async fn follow_feed(&self) {
        let mut cursor = self.cursor.clone();
        let mut backoff = Backoff::new(Duration::from_secs(1), LONGEST_BETWEEN_LISTS);
        loop {
            match self.read_page(cursor).await {
                Ok(next) => cursor = next,
                // The cursor may be at fault, as it is when the store has been restored from a backup.
                Err(error) => {
                    self.warn(&error);
                    backoff.wait().await;
                    cursor = NOW.into();
                }
            }
        }
    }

    /// Returns the next cursor.
    async fn read_page(&self, cursor: String) -> Result<String> {
        let has_skipped = cursor == NOW;
        let page = self.host.client.feed_page(Some(cursor)).await?;
        let page: Page = serde_json::from_str(page.get()).map_err(|cause| unreadable(Watch::NAME, cause))?;
        page.entries.into_iter().filter_map(|entry| entry.stall).for_each(|stall| self.offer(stall));
        if has_skipped {
            self.list().await?;
        }
        Ok(page.cursor)
    }

    async fn list_from_time_to_time(&self) {
        loop {
            sleep(SHORTEST_BETWEEN_LISTS).await;
            self.host.setbacks.end_next_pauses(Instant::now() + LONGEST_BETWEEN_LISTS).await;
            if let Err(error) = self.list().await {
                self.warn(&error);
            }
        }
    }

    async fn list(&self) -> Result<()> {
        let Shared { client, labels, setbacks, sessions, .. } = &*self.host;
        let stalls = client.link().through_outages(|| client.list_stalls(labels.clone())).await?;
        let mut current: HashSet<_> = sessions.lock().keys().cloned().collect();
        current.extend(stalls.iter().map(|stall| stall.session_id.clone()));
        setbacks.forget_unless(|id| current.contains(id));
        stalls.into_iter().for_each(|stall| self.offer(stall));
        Ok(())
    }

    fn offer(&self, stall: Stall) {
        if !stall.cause.held && self.host.is_for(&stall.labels) && !self.host.setbacks.is_paused(&stall.session_id) {
            self.host.give(&stall.session_id.clone(), Errand::Stall(stall));
        }
    }

    fn warn(&self, error: &Error) {
        let labels = &self.host.labels;
        self.host.link().warn(format!("The host for {labels:?} cannot look for stalls, and will try again. {error}"));
    }
}
