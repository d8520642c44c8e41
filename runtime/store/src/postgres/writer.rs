//! The one thread of a node that writes. It also keeps the lease, so a node that cannot write loses that.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use tokio::sync::oneshot;

use super::connection::{LONG_PATIENCE, PATIENCE};
use super::hints::Hint;
use super::{Connection, Shared, Transaction, lease, open};
use crate::backend::{ERRANDS_IN_A_GROUP, Errand};
use crate::failure::{Attempt, Failure};
use crate::sql::Sql;
use crate::{News, StoreError, StoreResult};

/// How long callers wait to learn what became of a commit, before they are told that it is in doubt.
const TIME_TO_RESOLVE: Duration = Duration::from_secs(3);
const BETWEEN_TRIES: Duration = Duration::from_millis(50);
const TRIES: usize = 3;

pub(super) enum Order {
    Write(Box<dyn Errand>),
    Close(oneshot::Sender<()>),
}

pub(super) struct Writer {
    shared: Arc<Shared>,
    connection: Option<Connection>,
    /// The number of the last transaction.
    number: u64,
    contact: Option<Contact>,
    /// So that an outage is logged once.
    is_away: bool,
}

/// A stretch of time without a failure or a long silence.
#[derive(Clone, Copy)]
struct Contact {
    since: Instant,
    last: Instant,
}

impl Writer {
    pub fn new(shared: Arc<Shared>) -> Self {
        Self { shared, connection: None, number: 0, contact: None, is_away: false }
    }

    pub fn run(mut self, orders: &Receiver<Order>) {
        let mut beat_at = Instant::now();
        loop {
            let first = match orders.recv_timeout(beat_at.saturating_duration_since(Instant::now())) {
                Err(RecvTimeoutError::Disconnected) => return,
                first => first.ok(),
            };
            let mut group = Vec::new();
            for order in first.into_iter().chain(orders.try_iter()).take(ERRANDS_IN_A_GROUP) {
                match order {
                    Order::Write(errand) => group.push(errand),
                    Order::Close(closed) => {
                        self.write(group);
                        let _ = self.transact(PATIENCE, |sql| lease::end(sql, &sql.me()));
                        return closed.send(()).unwrap_or_default();
                    }
                }
            }
            let outage = self.write(group);
            // What has queued up behind a silent server need not wait as long again.
            if let Some(outage) = outage.filter(|_| self.connection.is_none()) {
                for order in orders.try_iter() {
                    let Order::Write(errand) = order else { return };
                    errand.finish(Err(outage.clone()));
                }
            }
            if beat_at <= Instant::now() {
                self.beat();
                beat_at = Instant::now() + self.shared.lease.beat();
            }
        }
    }

    /// After an outage every lease has run out, so the others get time to renew theirs before any is ended.
    fn beat(&mut self) {
        let lease = &self.shared.lease;
        let may_end =
            self.contact.is_some_and(|it| it.since.elapsed() > lease.beat() * 2 && !it.is_stale(lease.length));
        if let Ok(true) = self.transact(PATIENCE, |sql| Ok(may_end && lease::end_lapsed(sql)?)) {
            self.shared.subscribers.publish(None, &News::Anything);
        }
    }

    /// Returns the error for later errands, if the server is away.
    fn write(&mut self, mut group: Vec<Box<dyn Errand>>) -> Option<StoreError> {
        if group.is_empty() {
            return None;
        }
        // Every node then takes the tenants' locks in one order.
        group.sort_by(|a, b| a.tenant().cmp(b.tenant()));
        let patience = if group.iter().any(|errand| errand.erases()) { LONG_PATIENCE } else { PATIENCE };
        match self.transact(patience, |sql| {
            group.iter_mut().map(|errand| run(&mut **errand, sql)).collect::<Attempt<Vec<_>>>()
        }) {
            Ok(results) => group.into_iter().zip(results).for_each(|(errand, result)| errand.finish(result)),
            // A connection can break just after one errand was refused, and that refusal is no answer to the others.
            Err(error) if (self.is_away && !error.is_about_a_session()) || group.len() == 1 => {
                group.into_iter().for_each(|errand| errand.finish(Err(error.clone())));
                return self.is_away.then(|| self.shared.address.explain(Failure::Away("contact was lost".into())));
            }
            // One of them is to blame.
            Err(_) => {
                let mut outage = None;
                for errand in group {
                    match &outage {
                        None => outage = self.write(vec![errand]),
                        Some(outage) => errand.finish(Err(outage.clone())),
                    }
                }
                return outage;
            }
        }
        None
    }

    /// Tries again where that is safe and may help.
    fn transact<T>(&mut self, patience: Duration, mut work: impl FnMut(&Transaction) -> Attempt<T>) -> StoreResult<T> {
        let mut tries = 0;
        let failure = loop {
            tries += 1;
            let (was_connected, started) = (self.connection.is_some(), Instant::now());
            match self.attempt(patience, &mut work) {
                Ok(found) => {
                    if std::mem::take(&mut self.is_away) {
                        tracing::info!("the store {} is back", self.shared.address);
                    }
                    return Ok(found);
                }
                Err(Failure::Away(_)) if was_connected && started.elapsed() < PATIENCE && tries < TRIES => {}
                Err(Failure::Contended(_)) if tries < TRIES => {}
                Err(Failure::LeaseLost) if tries < TRIES => {
                    tracing::warn!("this node's lease has lapsed, so it lets go of its sessions");
                    self.shared.lease.start_afresh();
                    self.shared.lease_lost.send_replace(());
                }
                Err(failure) => break failure,
            }
        };
        let error = self.shared.address.explain(failure);
        let is_away = self.connection.is_none() || error.is_outage();
        if is_away && !self.is_away {
            tracing::error!("{error}");
        }
        self.is_away = is_away;
        Err(error)
    }

    fn attempt<T>(&mut self, patience: Duration, work: &mut impl FnMut(&Transaction) -> Attempt<T>) -> Attempt<T> {
        let (shared, contact) = (self.shared.clone(), self.contact.take());
        let mut connection = self.connection.take().map_or_else(|| open(&shared.address), Ok)?;
        (connection.patience, self.number) = (patience + shared.lease.length / 2, self.number + 1);
        let sql = Transaction::for_writing(&mut connection, &shared.lease);
        let found = shared
            .lease
            .check(&sql, &shared.address)
            .and_then(|()| work(&sql))
            .and_then(|found| sql.flush().map(|_| found));
        let sent = Instant::now();
        let committed = found.map(|found| (found, shared.lease.renew(&sql, self.number).and_then(|()| sql.commit())));
        let hints = sql.hints.take();
        let found = match committed {
            Ok((found, Ok(()))) => {
                (self.connection, self.contact) = (Some(connection), contact);
                found
            }
            Ok((found, Err(Failure::Away(cause)))) => {
                drop(connection);
                self.resolve(&hints)?.then_some(found).ok_or(Failure::Away(cause))?
            }
            Ok((_, Err(failure))) | Err(failure) => {
                if !matches!(failure, Failure::Away(_)) && connection.script("ROLLBACK").is_ok() {
                    (self.connection, self.contact) = (Some(connection), contact);
                }
                return Err(failure);
            }
        };
        shared.lease.note_renewal(sent);
        let since = self.contact.filter(|contact| !contact.is_stale(shared.lease.length)).map(|contact| contact.since);
        self.contact = Some(Contact { since: since.unwrap_or_else(Instant::now), last: Instant::now() });
        shared.hints.send(hints);
        Ok(found)
    }

    /// Whether the last transaction was committed, though its reply never came.
    fn resolve(&mut self, hints: &[Hint]) -> Attempt<bool> {
        let (shared, started) = (&self.shared, Instant::now());
        while started.elapsed() < TIME_TO_RESOLVE {
            let asked = open(&shared.address).and_then(|mut connection| {
                let was_committed =
                    lease::has_receipt(&Transaction::for_writing(&mut connection, &shared.lease), self.number)?;
                // A commit that was cut off shows before a standby has it. A later one waits until it has both.
                connection.patience = TIME_TO_RESOLVE;
                connection.script(if was_committed { "COMMIT" } else { "ROLLBACK" })?;
                Ok((connection, was_committed))
            });
            if let Ok((connection, was_committed)) = asked {
                self.connection = Some(connection);
                return Ok(was_committed);
            }
            std::thread::sleep(BETWEEN_TRIES);
        }
        shared.hints.send(hints.to_vec());
        Err(StoreError::InDoubt.into())
    }
}

impl Contact {
    fn is_stale(self, lease: Duration) -> bool {
        self.last.elapsed() > lease / 2
    }
}

/// An errand that is refused before it has written anything need not hold up the rest of its group.
fn run(errand: &mut dyn Errand, sql: &Transaction) -> Attempt<StoreResult<()>> {
    let writes = sql.writes.get();
    match errand.run(sql) {
        // Its query also sends what the errands before it have left waiting, so a fence that fails there is not its own.
        Err(Failure::Refused(refusal)) if sql.writes.get() == writes && !sql.has_failed.get() => Ok(Err(refusal)),
        ran => ran.map(Ok),
    }
}
