use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tenuto_protocol::{ClientId, Result};
use tenuto_store::Storage;

use crate::connection::Connection;
use crate::routes::Routes;
use crate::{Options, Runtime};

/// How long an exit waits for clients to read what they were sent.
const LAST_WRITES: Duration = Duration::from_millis(500);

pub(crate) type Connections = Arc<Mutex<HashMap<ClientId, Arc<Connection>>>>;

/// One process. Each tenant has a [`Runtime`] of its own in it, so no id or signal is shared between two.
pub struct Node {
    pub(crate) operator: Arc<Runtime>,
    /// With the operator's.
    tenants: HashMap<String, Arc<Runtime>>,
    pub(crate) routes: Routes,
    pub(crate) connections: Connections,
    storage: Storage,
}

impl Node {
    /// Needs a single-threaded tokio runtime, so that a request reaches its session before the next one is read.
    pub fn start(options: Options) -> Arc<Self> {
        let storage = Storage::new(&options.config.store.location, options.config.store.lease);
        Self::start_on(storage, options)
    }

    /// Starts a node on `storage`, in place of the store that the config names.
    pub fn start_on(storage: Storage, options: Options) -> Arc<Self> {
        let connections = Connections::default();
        let start = |config: crate::Config| {
            let (name, options) =
                (config.tenant.name.clone(), Options { config, home: options.home.clone(), ..options });
            (name.clone(), Runtime::start(options, storage.of_tenant(&name), connections.clone()))
        };
        let tenants: HashMap<_, _> = options.config.of_each_tenant().map(start).collect();
        let operator = tenants[&options.config.tenant.name].clone();
        let node = Arc::new(Self { operator, tenants, routes: Routes::new(), connections, storage });
        let (mut lease_lost, watched) = (node.storage.lease_lost(), node.clone());
        tokio::spawn(async move {
            while lease_lost.changed().await.is_ok() {
                watched.let_go();
            }
        });
        node
    }

    /// Finishes or rolls back the rewinds that a kill has cut off. It comes before any client is served.
    pub async fn settle_rewinds(&self) {
        join_all(self.tenants.values().map(|runtime| crate::rewind::recovery::settle_all(runtime))).await;
    }

    /// Parks every session, hands them over and closes every connection.
    pub async fn stop(&self) {
        self.park_all().await;
        let connections: Vec<_> = self.connections.lock().values().cloned().collect();
        tokio::task::yield_now().await;
        connections.iter().for_each(|connection| connection.peer.close());
        let closed = join_all(connections.iter().map(|connection| connection.peer.closed()));
        let _ = tokio::join!(self.storage.close(), tokio::time::timeout(LAST_WRITES, closed));
    }

    /// Fails once the node has been told to shut down.
    pub fn check_open(&self) -> Result<()> {
        self.operator.sessions.check_open()
    }

    pub(crate) async fn park_all(&self) {
        join_all(self.tenants.values().map(|runtime| runtime.park_all())).await;
    }

    pub(crate) fn tenant(&self, name: &str) -> Option<&Arc<Runtime>> {
        self.tenants.get(name)
    }

    /// The other nodes have taken this one for dead, so to its sessions and their clients it behaves as if it were.
    /// Clients know what to do about a connection that ends.
    fn let_go(&self) {
        self.tenants.values().for_each(|runtime| runtime.sessions.confirm_claims());
        let connections = self.connections.lock();
        connections.values().filter(|it| it.has_joined_any()).for_each(|connection| connection.peer.close());
    }
}
