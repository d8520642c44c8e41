use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tenuto_protocol::methods::SESSION_LIFECYCLE;
use tenuto_protocol::{ClientId, Lifecycle, LifecycleKind, Result, SessionId, ToolCallId, json};
use tenuto_store::{SqliteStore, Store};
use tokio::sync::Semaphore;
use uuid::Uuid;

use crate::connection::Connection;
use crate::observer::Taps;
use crate::routes::Routes;
use crate::sessions::Registry;
use crate::signals::Signals;
use crate::{Config, neighbours, seats, waking};

/// How long an exit waits for clients to read what they were sent.
const LAST_WRITES: Duration = Duration::from_millis(500);

const WHOLE_READS: usize = 2;

/// What every connection and every session of one process share.
pub struct Runtime {
    pub(crate) options: Options,
    pub(crate) store: Box<dyn Store>,
    pub(crate) routes: Routes,
    pub(crate) sessions: Registry,
    pub(crate) signals: Signals,
    /// Each read of a whole log holds all of it, so only a few may run at once.
    pub(crate) whole_reads: Semaphore,
    pub(crate) taps: Taps,
    pub(crate) connections: Mutex<HashMap<ClientId, Arc<Connection>>>,
    /// Direct calls from the moment they arrive, so that a cancel finds one that is not yet stored.
    pub(crate) direct_calls: Mutex<Vec<(ToolCallId, SessionId)>>,
}

pub struct Options {
    /// The state folder.
    pub home: PathBuf,
    pub config: Config,
    /// How long a session with nothing running stays loaded. For ever, if `None`.
    pub idle_timeout: Option<Duration>,
    pub unattended: Unattended,
}

/// When this runtime calls its own model endpoint for a session that has no client.
#[derive(Clone, Copy, PartialEq)]
pub enum Unattended {
    /// It leaves that to a server, since it will not last.
    Never,
    /// When a message, an answer or a deadline wakes the session here.
    WhenWoken,
    /// It also carries on the detached sessions that any runtime left unfinished.
    Always,
}

impl Runtime {
    /// Needs a single-threaded tokio runtime, on which tasks run in the order in which they were woken.
    pub fn start(options: Options) -> Arc<Self> {
        let runtime = Arc::new(Self {
            store: Box::new(SqliteStore::new(&options.home)),
            options,
            routes: Routes::new(),
            sessions: Registry::default(),
            signals: Signals::default(),
            whole_reads: Semaphore::new(WHOLE_READS),
            taps: Taps::default(),
            connections: Mutex::default(),
            direct_calls: Mutex::default(),
        });
        if !runtime.is_read_only() {
            tokio::spawn(waking::keep(runtime.clone()));
            tokio::spawn(seats::postman::keep(runtime.clone()));
        }
        tokio::spawn(neighbours::follow(runtime.clone()));
        runtime
    }

    /// Parks every session and closes every connection.
    pub async fn stop(&self) {
        self.sessions.park_all().await;
        let connections: Vec<_> = self.connections.lock().values().cloned().collect();
        tokio::task::yield_now().await;
        connections.iter().for_each(|connection| connection.peer.close());
        let closed = join_all(connections.iter().map(|connection| connection.peer.closed()));
        let _ = tokio::time::timeout(LAST_WRITES, closed).await;
    }

    /// Fails once the runtime has been told to shut down.
    pub fn check_open(&self) -> Result<()> {
        self.sessions.check_open()
    }

    /// What a sandbox hides.
    pub(crate) fn secret_paths(&self) -> Vec<PathBuf> {
        std::iter::once(self.options.home.as_path()).chain(self.options.config.file()).map(Into::into).collect()
    }

    /// For a session's long outputs. It is outside the state folder, which a sandbox hides.
    pub(crate) fn scratch_of(&self, id: &SessionId) -> PathBuf {
        let name = Uuid::new_v5(&Uuid::nil(), self.options.home.join(id.as_str()).as_os_str().as_encoded_bytes());
        std::env::temp_dir().join(format!("tenuto-{name}"))
    }

    pub(crate) fn is_read_only(&self) -> bool {
        self.options.config.read_only
    }

    pub(crate) fn announce(&self, lifecycle: &Lifecycle) {
        let params = json::encode(lifecycle);
        for connection in self.connections.lock().values().filter(|connection| connection.is_authenticated()) {
            if lifecycle.kind != LifecycleKind::Updated || !connection.peer.is_behind() {
                connection.peer.notify(SESSION_LIFECYCLE, &[params.get()]);
            }
        }
    }
}
