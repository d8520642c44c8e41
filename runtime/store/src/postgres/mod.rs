//! The store that nodes on many machines share: the schema `tenuto` of one PostgreSQL database.

mod address;
mod connection;
mod hints;
mod lease;
mod open;
mod text;
mod tls;
mod transaction;
mod writer;

use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, oneshot, watch};
use tokio::time::timeout;

pub(crate) use self::address::Address;
use self::connection::PATIENCE;
pub(crate) use self::connection::{Connection, LONG_PATIENCE};
use self::hints::{Hints, LAST_HINTS};
pub(crate) use self::lease::Lease;
pub(crate) use self::open::{open, open_existing};
pub(crate) use self::transaction::Transaction;
use self::writer::{Order, Writer};
use crate::backend::{Backend, Errand, READERS};
use crate::failure::{Attempt, Failure};
use crate::news::Subscribers;

/// How long an exit waits for a server that may be away. The lease runs out in any case.
const TIME_TO_CLOSE: Duration = Duration::from_secs(2);

/// Connects, and starts its threads, only when it is first used.
pub(crate) struct Postgres {
    shared: Arc<Shared>,
    writer: OnceLock<mpsc::Sender<Order>>,
    read_slots: Arc<Semaphore>,
}

struct Shared {
    address: Address,
    lease: Lease,
    hints: Hints,
    subscribers: Subscribers,
    lease_lost: watch::Sender<()>,
    idle_readers: Mutex<Vec<Connection>>,
}

impl Postgres {
    pub fn new(address: Address, lease: Duration, subscribers: Subscribers, lease_lost: watch::Sender<()>) -> Self {
        let (lease, (hints, idle_readers)) = (Lease::new(lease), Default::default());
        let shared = Arc::new(Shared { address, lease, hints, subscribers, lease_lost, idle_readers });
        Self { shared, writer: OnceLock::new(), read_slots: Semaphore::new(READERS).into() }
    }

    /// If a thread cannot start, the channel closes and every write reports it.
    fn writer(&self) -> &mpsc::Sender<Order> {
        self.writer.get_or_init(|| {
            let ((sender, orders), shared) = (mpsc::channel(), self.shared.clone());
            let writer = Writer::new(shared.clone());
            let _ = std::thread::Builder::new()
                .name("hints".into())
                .spawn(move || hints::exchange(&shared))
                .and_then(|_| std::thread::Builder::new().name("store".into()).spawn(move || writer.run(&orders)));
            sender
        })
    }
}

impl Shared {
    fn read(&self, errand: &mut dyn Errand) -> Attempt<()> {
        let (idle, started) = (self.idle_readers.lock().pop(), Instant::now());
        match idle.map(|connection| self.read_with(connection, errand)) {
            // Only using a connection shows that it was closed while it was idle.
            Some(Err(Failure::Away(_))) if started.elapsed() < PATIENCE => self.idle_readers.lock().clear(),
            Some(read) => return read,
            None => {}
        }
        self.read_with(open(&self.address)?, errand)
    }

    fn read_with(&self, mut connection: Connection, errand: &mut dyn Errand) -> Attempt<()> {
        let mut read = errand.run(&Transaction::for_reading(&mut connection, &self.lease));
        if let Err(Failure::Contended(_)) = read {
            connection.script("ROLLBACK")?;
            read = errand.run(&Transaction::for_reading(&mut connection, &self.lease));
        }
        if !matches!(read, Err(Failure::Away(_))) && connection.script("ROLLBACK").is_ok() {
            self.idle_readers.lock().push(connection);
        }
        read
    }
}

#[async_trait]
impl Backend for Postgres {
    fn write(&self, errand: Box<dyn Errand>) {
        let _ = self.writer().send(Order::Write(errand));
    }

    async fn read(&self, mut errand: Box<dyn Errand>) {
        // A node that only reads must still hear hints, and notice that another has died.
        self.writer();
        let shared = self.shared.clone();
        let Ok(slot) = timeout(PATIENCE, self.read_slots.clone().acquire_owned()).await else {
            return errand.finish(Err(shared.address.explain(Failure::Away("earlier reads have not finished".into()))));
        };
        tokio::task::spawn_blocking(move || {
            let read = shared.read(&mut *errand);
            drop(slot);
            errand.finish(read.map_err(|failure| shared.address.explain(failure)));
        });
    }

    fn exists(&self) -> bool {
        true
    }

    fn lease(&self) -> Duration {
        self.shared.lease.length
    }

    fn is_leased(&self, me: &str) -> bool {
        self.shared.lease.is_certain(me)
    }

    async fn close(&self) {
        let (Some(writer), (closed, on_close)) = (self.writer.get(), oneshot::channel()) else { return };
        let _ = writer.send(Order::Close(closed));
        let _ = timeout(TIME_TO_CLOSE, on_close).await;
        let drained = self.shared.hints.drained.notified();
        self.shared.hints.send(vec![(None, crate::News::Anything)]);
        let _ = timeout(LAST_HINTS, drained).await;
    }
}
