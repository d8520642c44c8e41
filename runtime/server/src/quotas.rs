//! What a tenant may use of one node. A stop or an answer is never refused, so work that was let in can finish: a run
//! that an answer lets go on waits for its turn.

use std::collections::{HashSet, VecDeque};

use parking_lot::Mutex;
use tenuto_protocol::{Error, ErrorCode, Result, SessionId};
use tokio::time::Instant;

use crate::config::Tenant;

pub(crate) struct Quotas {
    /// The sessions that are loaded, or that have a client.
    pub sessions: Places,
    /// The sessions that are at work.
    pub runs: Places,
    /// The sessions that wait for one of those places, longest first.
    waiting: Mutex<VecDeque<SessionId>>,
    rate: Option<Mutex<Bucket>>,
}

pub(crate) struct Places {
    key: &'static str,
    most: Option<u64>,
    /// Kept only where there is a limit.
    taken: Mutex<HashSet<SessionId>>,
}

/// It holds a second's worth of requests.
struct Bucket {
    per_second: f64,
    left: f64,
    filled: Instant,
}

impl Quotas {
    pub fn of(tenant: &Tenant) -> Self {
        let places = |key, most| Places { key, most, taken: Mutex::default() };
        let bucket = |rate| Bucket { per_second: rate as f64, left: rate as f64, filled: Instant::now() }.into();
        Self {
            sessions: places("max_sessions", tenant.max_sessions),
            runs: places("max_runs", tenant.max_runs),
            waiting: Mutex::default(),
            rate: tenant.requests_per_second.map(bucket),
        }
    }

    pub fn admit_request(&self) -> Result<()> {
        let Some(mut bucket) = self.rate.as_ref().map(Mutex::lock) else { return Ok(()) };
        let idle = std::mem::replace(&mut bucket.filled, Instant::now()).elapsed();
        bucket.left = bucket.per_second.min(bucket.left + idle.as_secs_f64() * bucket.per_second);
        if bucket.left < 1.0 {
            return Err(exceeded("requests_per_second", bucket.per_second as u64, "Try again in a second."));
        }
        bucket.left -= 1.0;
        Ok(())
    }

    /// For a command that sets a session to work.
    pub fn admit_work(&self, id: &SessionId) -> Result<()> {
        self.sessions.take(id).and_then(|()| self.runs.take(id))
    }

    /// Gives a session that has work to go on with a place if one is free, and otherwise puts it in line.
    pub fn take_turn_or_wait(&self, id: &SessionId) -> bool {
        if self.runs.take(id).is_ok() {
            return true;
        }
        if !self.is_waiting(id) {
            self.waiting.lock().push_back(id.clone());
        }
        false
    }

    pub fn is_waiting(&self, id: &SessionId) -> bool {
        self.waiting.lock().contains(id)
    }

    /// Returns the session that has the place now, and has to be told so.
    pub fn pass_turn_on(&self, id: &SessionId) -> Option<SessionId> {
        if !self.runs.taken.lock().remove(id) {
            return None;
        }
        let next = self.waiting.lock().pop_front()?;
        self.runs.note(&next, true);
        Some(next)
    }
}

impl Places {
    /// A session that has a place keeps it. Its task gives the place up if the command comes to nothing.
    pub fn take(&self, id: &SessionId) -> Result<()> {
        let Some(most) = self.most else { return Ok(()) };
        let mut taken = self.taken.lock();
        if taken.len() as u64 >= most && !taken.contains(id) {
            return Err(exceeded(self.key, most, "Try again when another session has finished or been parked."));
        }
        taken.insert(id.clone());
        Ok(())
    }

    pub fn has(&self, id: &SessionId) -> bool {
        self.most.is_none() || self.taken.lock().contains(id)
    }

    pub fn note(&self, id: &SessionId, has_place: bool) {
        if self.most.is_some() {
            let mut taken = self.taken.lock();
            let _ = if has_place { taken.insert(id.clone()) } else { taken.remove(id) };
        }
    }
}

fn exceeded(key: &str, most: u64, cure: &str) -> Error {
    Error::new(ErrorCode::QuotaExceeded, format!("This tenant has reached its `{key}` of {most}. {cure}"))
        .with("quota", key)
}
