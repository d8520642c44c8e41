//! What a sandboxed call may reach. The kernel holds commands to it; the file tools check each path against it.

mod git;
#[cfg(target_os = "linux")]
mod mounts;
mod places;
#[cfg(target_os = "linux")]
#[path = "linux.rs"]
mod platform;
#[cfg(not(target_os = "linux"))]
#[path = "unavailable.rs"]
mod platform;
#[cfg(unix)]
mod put_back;

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use self::places::{CREDENTIALS, credentials};
pub use self::platform::{Directory, can_mount};
#[cfg(unix)]
pub use self::put_back::Baseline;
use crate::paths;
use crate::workspace::can_name_servers;

/// Every path is absolute, and free of `..` and symlinks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Confinement {
    /// The working directory.
    pub project: PathBuf,
    pub writable: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    /// These may be read even if they lie in a hidden directory.
    #[serde(default)]
    pub readable: Vec<PathBuf>,
    /// What other programs run later, inside the writable directories. These may be absent, and may be symlinks.
    pub protected: Vec<PathBuf>,
    pub network: bool,
    /// The folder in which supervisors keep their copies of the protected paths.
    pub baselines: PathBuf,
}

impl Confinement {
    /// Adds what every sandbox guards, and what a commit in a linked worktree needs. A path that is itself named as
    /// writable is left unguarded.
    pub(crate) fn add_defaults(&mut self) {
        self.writable.extend(git::directory_elsewhere(&self.project));
        self.hidden.extend(places::credentials().into_iter().filter(|place| !self.writable.contains(place)));
        let mut named = places::run_later(&self.project);
        for root in &self.writable {
            named.extend(git::own_controls(root));
        }
        self.protected = self.to_protect(named);
    }

    /// The same sight of the disk, with nothing writable but `scratch`.
    pub(crate) fn without_writing(self, scratch: PathBuf) -> Self {
        Self {
            readable: self.writable,
            writable: vec![scratch.clone()],
            project: scratch,
            protected: Vec::new(),
            ..self
        }
    }

    /// Looks through the writable directories, which takes too long to do for each call of a file tool.
    fn controls_of_repositories(&self) -> Vec<PathBuf> {
        let checkouts = self.writable.iter().filter(|root| !root.ends_with(".git"));
        self.to_protect(checkouts.flat_map(|root| git::all_controls(root)).collect())
    }

    /// Each path where it really is, and each symlink on the way to it, if a command could change them.
    fn to_protect(&self, named: Vec<PathBuf>) -> Vec<PathBuf> {
        let mut protected = Vec::new();
        for path in named {
            let mut links = Vec::new();
            let real = paths::resolve_noting(&path, &mut links).ok();
            if real.as_ref().is_none_or(|real| !self.writable.contains(real)) {
                protected.extend(real.into_iter().chain(links));
            }
        }
        protected.retain(|path| self.may_write(path));
        protected.sort();
        protected.dedup();
        protected
    }

    pub(crate) fn protects(&self, real: &Path) -> bool {
        let is_opened = |root: &PathBuf| real.starts_with(root) && git::is_control(root) && !root.ends_with(".git");
        let is_control = git::is_control(real) && !self.writable.iter().any(is_opened);
        let is_named = |root: &PathBuf| real.starts_with(root) && can_name_servers(root);
        let is_server_file = can_name_servers(real) && !self.writable.iter().any(is_named);
        // A file in the place of a protected path's directory would be in the way of putting that path back.
        is_control
            || is_server_file
            || self.protected.iter().any(|path| real.starts_with(path) || path.starts_with(real))
    }

    /// Confines this process for good. It must have one thread.
    pub(crate) fn enter(&self, read_only: &[PathBuf]) -> io::Result<()> {
        platform::enter(self, read_only).map_err(refusal)
    }

    /// The file tools run inside the runtime, so to them `/proc` would show its environment and memory.
    pub(crate) fn may_read(&self, real: &Path) -> bool {
        let is_exempt = |secret: &Path| {
            self.writable.iter().any(|root| root.starts_with(secret) && real.starts_with(root))
                && !self.writable.iter().any(|root| secret.starts_with(root))
        };
        !real.starts_with("/proc") && self.hidden.iter().all(|secret| !real.starts_with(secret) || is_exempt(secret))
    }

    pub(crate) fn may_write(&self, real: &Path) -> bool {
        self.may_read(real) && self.writable.iter().any(|root| real.starts_with(root))
    }
}

/// Fails where the system has no sandbox.
pub fn check() -> io::Result<()> {
    platform::check().map_err(refusal)
}

pub fn refusal(cause: impl Display) -> io::Error {
    io::Error::other(format!("The sandbox cannot be enforced, so the call was refused. {cause}"))
}
