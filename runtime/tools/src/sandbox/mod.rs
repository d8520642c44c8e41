//! What a sandboxed call may reach. The kernel holds commands to it; the file tools check each path against it.

#[cfg(target_os = "linux")]
#[path = "linux.rs"]
mod platform;
#[cfg(not(target_os = "linux"))]
#[path = "unavailable.rs"]
mod platform;

use std::io;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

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
        platform::enter(self).map_err(|cause| {
            io::Error::other(format!("The sandbox cannot be enforced, so the call was refused. {cause}"))
        })
    }
}
