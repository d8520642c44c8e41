//! What a sandboxed call may reach. The kernel holds commands to it; the file tools check each path against it.

#[cfg(target_os = "linux")]
#[path = "linux.rs"]
mod platform;
#[cfg(not(target_os = "linux"))]
#[path = "unavailable.rs"]
mod platform;

use std::fmt::Display;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub use self::platform::Directory;

/// Every path is absolute, and free of `..` and symlinks.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Confinement {
    pub writable: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    pub network: bool,
}

impl Confinement {
    /// Confines this process for good. It must have one thread.
    pub(crate) fn enter(&self) -> io::Result<()> {
        platform::enter(self).map_err(refusal)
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
