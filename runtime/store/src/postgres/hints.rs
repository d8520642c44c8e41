//! Tells other nodes what this one has written, and hears the same from them, by `NOTIFY` and `LISTEN`.
//!
//! Hints are sent after their commits and not in them, because PostgreSQL makes the commits that notify take turns.
//! Wherever one may have been lost, [`News::Anything`] takes its place.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tenuto_protocol::json;
use tokio::sync::Notify;
use uuid::Uuid;

use super::connection::Pending;
use super::{Connection, Shared};
use crate::News;
use crate::failure::Attempt;

/// Under load, what comes within this time shares a notification.
const GATHER: Duration = Duration::from_millis(3);
/// A node notifies itself this often, to learn whether it hears at all. Behind a transaction pooler it does not.
const ECHO: Duration = Duration::from_secs(1);
const POLL_WHEN_DEAF: Duration = Duration::from_millis(250);
const HINTS_WAITING: usize = 4096;
/// A payload holds under 8,000 bytes, and a hint takes well under 1,000.
const PAYLOAD_BYTES: usize = 6000;
pub(super) const LAST_HINTS: Duration = Duration::from_millis(200);

/// For one tenant, or else for all.
pub(super) type Hint = (Option<String>, News);

#[derive(Default)]
pub(super) struct Hints {
    waiting: Mutex<HashSet<Hint>>,
    added: Notify,
    /// Nothing waits any more.
    pub drained: Notify,
}

impl Hints {
    pub fn send(&self, hints: Vec<Hint>) {
        if hints.is_empty() {
            return;
        }
        let mut waiting = self.waiting.lock();
        waiting.extend(hints);
        if waiting.len() > HINTS_WAITING {
            *waiting = HashSet::from([(None, News::Anything)]);
        }
        self.added.notify_one();
    }
}

/// Runs for as long as the process does.
pub(super) fn exchange(shared: &Shared) {
    let (me, mut has_failed) = (Uuid::new_v4(), false);
    loop {
        if let Ok(mut connection) = Connection::open(&shared.address) {
            let Err(failure) = serve(shared, &mut connection, me, has_failed);
            tracing::debug!("cannot exchange hints with other nodes: {failure:?}");
        }
        has_failed = true;
        std::thread::sleep(POLL_WHEN_DEAF);
    }
}

fn serve(
    shared: &Shared,
    connection: &mut Connection,
    me: Uuid,
    has_failed: bool,
) -> Attempt<std::convert::Infallible> {
    let Shared { hints, subscribers, .. } = shared;
    connection.script("LISTEN tenuto")?;
    subscribers.publish(None, &News::Anything);
    if has_failed {
        hints.send(vec![(None, News::Anything)]);
    }
    let (mut heard, mut polled) = (None::<Instant>, Instant::now());
    loop {
        let waiting = std::mem::take(&mut *hints.waiting.lock());
        let notify = |payload: String| Pending::new("SELECT pg_notify('tenuto', ?1)::text", &[&payload]);
        connection.send(&payloads(me, waiting).into_iter().map(notify).collect::<Vec<_>>())?;
        if hints.waiting.lock().is_empty() {
            hints.drained.notify_waiters();
        }
        let is_deaf = heard.is_none_or(|heard| heard.elapsed() > ECHO * 2);
        if is_deaf && polled.elapsed() >= POLL_WHEN_DEAF {
            subscribers.publish(None, &News::Anything);
            polled = Instant::now();
        }
        let until_due = async {
            tokio::time::sleep(GATHER).await;
            let _ = tokio::time::timeout(if is_deaf { POLL_WHEN_DEAF } else { ECHO }, hints.added.notified()).await;
        };
        connection.listen(until_due, |payload| match serde_json::from_str::<(Uuid, Vec<Hint>)>(payload) {
            Ok((sender, _)) if sender == me => heard = Some(Instant::now()),
            Ok((_, hints)) => hints.iter().for_each(|(tenant, news)| subscribers.publish(tenant.as_deref(), news)),
            Err(_) => subscribers.publish(None, &News::Anything),
        })?;
    }
}

/// There is always one, for the echo.
fn payloads(me: Uuid, hints: HashSet<Hint>) -> Vec<String> {
    let (mut payloads, mut batch, mut bytes) = (Vec::new(), Vec::new(), 0);
    for hint in hints.iter().map(json::encode) {
        if bytes > PAYLOAD_BYTES {
            payloads.push(json::encode(&(me, std::mem::take(&mut batch))).get().into());
            bytes = 0;
        }
        bytes += hint.get().len() + 1;
        batch.push(hint);
    }
    payloads.push(json::encode(&(me, batch)).get().into());
    payloads
}
