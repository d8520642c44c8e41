use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tenuto_protocol::methods::SESSION_LIFECYCLE;
use tenuto_protocol::{Lifecycle, LifecycleKind, SessionId, ToolCallId, json};
use tenuto_store::Store;
use tenuto_tools::jobs::JobsFolder;
use tokio::sync::Semaphore;
use uuid::Uuid;

use crate::config::Tenant;
use crate::node::Connections;
use crate::observer::Observers;
use crate::quotas::Quotas;
use crate::schemas::SchemaChecker;
use crate::sessions::Registry;
use crate::signals::Signals;
use crate::waking::Alarms;
use crate::{Config, detached, neighbours, relay, retention, seats, waking};

const WHOLE_READS: usize = 2;

/// What the connections and sessions of one tenant share, within one process.
pub(crate) struct Runtime {
    pub options: Options,
    pub store: Store,
    pub sessions: Registry,
    pub signals: Signals,
    pub quotas: Quotas,
    /// Each read of a whole log holds all of it, so only a few may run at once.
    pub whole_reads: Semaphore,
    pub observers: Observers,
    pub schemas: SchemaChecker,
    pub jobs: JobsFolder,
    pub alarms: Alarms,
    /// Those of every tenant.
    connections: Connections,
    /// Direct calls from the moment they arrive, so that a cancel finds one that is not yet stored.
    pub direct_calls: Mutex<Vec<(ToolCallId, SessionId)>>,
}

pub struct Options {
    /// The state folder.
    pub home: PathBuf,
    pub config: Config,
    /// How long a session with nothing running stays loaded. For ever, if `None`.
    pub idle_timeout: Option<Duration>,
    /// How much memory such sessions may hold, before some are unloaded sooner.
    pub idle_bytes: usize,
    pub unattended: Unattended,
    /// Every session is treated as if it had `requireWorkspaceTrust`.
    pub requires_workspace_trust: bool,
}

/// When this runtime calls its own model endpoint for a session that has no client.
#[derive(Clone, Copy, PartialEq)]
pub enum Unattended {
    /// It leaves that to a server, since it will not last.
    Never,
    /// When a message, an answer or a deadline wakes the session here.
    WhenWoken {
        /// It may end at any moment, so it heeds only the deadlines of sessions that it has had loaded.
        only_own_sessions: bool,
    },
    /// It also carries on the detached sessions that any runtime left unfinished.
    Always,
}

impl Options {
    /// Whether it wakes the sessions that any runtime has parked, and not only those in its [`Alarms`].
    pub(crate) fn wakes_any_session(&self) -> bool {
        self.unattended != Unattended::WhenWoken { only_own_sessions: true }
    }

    /// Whether the work that any runtime on the store leaves unfinished is safe with this one.
    pub(crate) fn carries_work_on(&self) -> bool {
        self.unattended == Unattended::Always && self.config.default_endpoint().is_ok()
    }

    /// It goes by the database's name alone, so that commands are found again after the database has moved.
    fn jobs_folder(&self) -> JobsFolder {
        let location = &self.config.store.location;
        let owner = format!("{}/{}", self.config.tenant.name, location.database().unwrap_or_default());
        let root = self.home.join("jobs").join(Uuid::new_v5(&Uuid::nil(), owner.as_bytes()).to_string());
        JobsFolder::new(std::path::absolute(&root).unwrap_or(root), location.server().unwrap_or_default())
    }
}

impl Runtime {
    pub fn start(options: Options, store: Store, connections: Connections) -> Arc<Self> {
        let (quotas, whole_reads) = (Quotas::of(&options.config.tenant), Semaphore::new(WHOLE_READS));
        let (sessions, signals, observers, schemas, direct_calls) = Default::default();
        let runtime = Arc::new(Self {
            jobs: options.jobs_folder(),
            alarms: Alarms::default(),
            options,
            store,
            sessions,
            signals,
            quotas,
            whole_reads,
            observers,
            schemas,
            connections,
            direct_calls,
        });
        if !runtime.is_read_only() {
            tokio::spawn(waking::keep(runtime.clone()));
            tokio::spawn(detached::keep_watch(runtime.clone()));
            tokio::spawn(seats::postman::keep(runtime.clone()));
            tokio::spawn(relay::keep_receiving(runtime.clone()));
            let Options { config, unattended, .. } = &runtime.options;
            if let Some(age) = config.store.retention.filter(|_| *unattended == Unattended::Always) {
                tokio::spawn(retention::keep(runtime.clone(), age));
            }
        }
        tokio::spawn(neighbours::follow(runtime.clone(), runtime.store.news()));
        runtime
    }

    pub fn tenant(&self) -> &Tenant {
        &self.options.config.tenant
    }

    /// For a session's long outputs. It is outside the state folder, which a sandbox hides.
    pub fn scratch_of(&self, id: &SessionId) -> PathBuf {
        let path = self.options.home.join(&self.tenant().name).join(id.as_str());
        std::env::temp_dir().join(format!("tenuto-{}", Uuid::new_v5(&Uuid::nil(), path.as_os_str().as_encoded_bytes())))
    }

    pub fn is_read_only(&self) -> bool {
        self.options.config.read_only
    }

    pub fn announce(&self, lifecycle: &Lifecycle) {
        let params = json::encode(lifecycle);
        for connection in self.connections.lock().values().filter(|connection| connection.belongs_to(self)) {
            if lifecycle.kind != LifecycleKind::Updated || !connection.peer.is_behind() {
                connection.peer.notify(SESSION_LIFECYCLE, &[params.get()]);
            }
        }
    }

    pub fn close_connections_of(&self, id: &SessionId) {
        for connection in self.connections.lock().values().filter(|it| it.belongs_to(self) && it.has_joined(id)) {
            connection.peer.close();
        }
    }

    pub async fn note_deleted(&self, id: &SessionId) {
        self.erase_copies_of(id).await;
        let scratch = self.scratch_of(id);
        if scratch.exists() {
            let _ = tokio::fs::remove_dir_all(scratch).await;
        }
        let (jobs, session) = (self.jobs.clone(), id.clone());
        let _ = tokio::task::spawn_blocking(move || jobs.erase_session(&session)).await;
        self.alarms.set(id, None);
        self.announce(&Lifecycle { kind: LifecycleKind::Deleted, session_id: id.clone(), metadata: None });
        self.signals.session_changed(id, false);
        self.signals.mail_changed();
        self.observers.session_deleted(id);
    }
}
