//! Runs that cannot go on, and what they lack.

use std::convert::Infallible;
use std::time::Duration;

use serde::Deserialize;
use tenuto_protocol::methods::{ListStalls, Method, WaitForRun};
use tenuto_protocol::{Labels, ListStallsParams, MessageId, Result, RunWaitParams, SessionId, Stall, StallNeed, json};

use crate::Client;
use crate::link::{Link, unreadable};
use crate::outage::Backoff;

/// A host ends a stall within moments, so only one that lasts is worth a warning.
const LOOKS: Backoff = Backoff::new(Duration::from_secs(4), Duration::from_secs(300));

impl Client {
    /// Gives the stalls of the sessions that have all of `labels`.
    pub async fn list_stalls(&self, labels: Labels) -> Result<Vec<Stall>> {
        self.list::<ListStalls>(&ListStallsParams { labels: Some(labels), ..ListStallsParams::default() }, None).await
    }
}

impl Link {
    /// Says what keeps a message's run from going on, if anything does.
    pub async fn stall_of(&self, session: &SessionId, message: &MessageId) -> Result<Option<Stall>> {
        #[derive(Deserialize)]
        struct Report {
            stall: Option<Stall>,
        }
        let (session_id, message_id) = (session.clone(), message.clone());
        let params = RunWaitParams { session_id, message_id, timeout_ms: Some(0), until_ended: None };
        let report = self.repeat(WaitForRun::NAME, json::encode(&params).get()).await?;
        let report: Report = serde_json::from_str(report.get()).map_err(|cause| unreadable("A report", cause))?;
        Ok(report.stall)
    }

    /// Runs beside a wait for a run, which a host may yet carry on, and so must neither fail nor hang in silence.
    pub async fn warn_of_stalls(&self, session: &SessionId, message: &MessageId) -> Infallible {
        let mut looks = LOOKS;
        let mut warned_since = None;
        loop {
            looks.wait().await;
            if let Ok(Some(stall)) = self.stall_of(session, message).await
                && warned_since.replace(stall.since) != Some(stall.since)
            {
                self.warn(format!(
                    "The session {session} is stalled: it waits for {}. Resume it with that, or run a host for it.",
                    lack_of(&stall)
                ));
            }
        }
    }
}

/// Finishes the sentence "It waits for".
pub(crate) fn lack_of(stall: &Stall) -> String {
    match stall.cause.needs {
        StallNeed::Host => format!("a client with the tools `{}`", stall.cause.tools.join("`, `")),
        StallNeed::Provider => "its provider".into(),
        StallNeed::Resume => "a client".into(),
    }
}
