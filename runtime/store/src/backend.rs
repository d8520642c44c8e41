//! What a database must do for a [`Store`].

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::sync::watch;

use crate::failure::Attempt;
use crate::location::Target;
use crate::news::Subscribers;
use crate::postgres::Postgres;
use crate::sql::Sql;
use crate::sqlite::{self, InlineSqlite, Sqlite};
use crate::{Interceptor, Location, Store, StoreResult};

/// Connections for reading. They are the reader's own, so a long read holds up no commit.
pub(crate) const READERS: usize = 4;
pub(crate) const ERRANDS_IN_A_GROUP: usize = 256;

#[async_trait]
pub(crate) trait Backend: Send + Sync {
    /// Errands that arrive during one commit share the next, and so its sync.
    fn write(&self, errand: Box<dyn Errand>);
    /// Runs the errand on one snapshot.
    async fn read(&self, errand: Box<dyn Errand>);
    /// False while asking anything would create it.
    fn exists(&self) -> bool;
    /// How long a dead runtime keeps its claims. Zero where they lapse with its process.
    fn lease(&self) -> Duration;
    /// Whether no other runtime can yet have taken this one for dead, since it wrote as `me`.
    fn is_leased(&self, me: &str) -> bool;
    /// Gives up every claim.
    async fn close(&self);
}

pub(crate) trait Errand: Send {
    /// It is run again if its transaction is.
    fn run(&mut self, sql: &dyn Sql) -> Attempt<()>;
    /// What `run` found may be told only if `committed` is `Ok`.
    fn finish(self: Box<Self>, committed: StoreResult<()>);
    fn tenant(&self) -> &str;
    fn erases(&self) -> bool;
}

/// One database, for all of its tenants. It is opened when it is first used.
pub struct Storage {
    backend: Arc<dyn Backend>,
    subscribers: Subscribers,
    lease_lost: watch::Sender<()>,
    interceptor: Option<Arc<dyn Interceptor>>,
}

impl Storage {
    /// `lease` applies to PostgreSQL only.
    pub fn new(location: &Location, lease: Duration) -> Self {
        let subscribers = Subscribers::default();
        let lease_lost = watch::Sender::default();
        let backend: Arc<dyn Backend> = match location.0.clone() {
            Target::File(file) => Arc::new(Sqlite::new(file, subscribers.clone())),
            Target::Postgres(address) => {
                Arc::new(Postgres::new(*address, lease, subscribers.clone(), lease_lost.clone()))
            }
        };
        Self { backend, subscribers, lease_lost, interceptor: None }
    }

    /// Opens the SQLite file of a state folder with no thread of its own. Each operation blocks its caller, and every
    /// wait is on tokio's clock, so the order of events does not depend on the machine. It needs a tokio runtime.
    pub fn inline(home: &Path) -> Self {
        let subscribers = Subscribers::default();
        let backend = Arc::new(InlineSqlite::new(sqlite::file_in(home), subscribers.clone()));
        Self { backend, subscribers, lease_lost: watch::Sender::default(), interceptor: None }
    }

    /// Passes every operation of every tenant through `interceptor`.
    pub fn intercepted_by(self, interceptor: Arc<dyn Interceptor>) -> Self {
        Self { interceptor: Some(interceptor), ..self }
    }

    pub fn of_tenant(&self, tenant: &str) -> Store {
        Store::new(self.backend.clone(), tenant.into(), self.subscribers.clone(), self.interceptor.clone())
    }

    /// Changes when this runtime finds that another took it for dead. It has then lost every claim that it had.
    pub fn lease_lost(&self) -> watch::Receiver<()> {
        self.lease_lost.subscribe()
    }

    /// Lets other runtimes have this one's sessions at once.
    pub async fn close(&self) {
        self.backend.close().await;
    }
}
