//! Mounts that only this process and its descendants see.
//!
//! Landlock only grants, and a grant holds for all that is below it. So it takes a mount to hide or to protect a part of
//! a writable directory.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use rustix::fs::StatVfsMountFlags;

const NONE: Option<&str> = None;

pub struct Mounts<'a> {
    writable: &'a [PathBuf],
    pinned: BTreeSet<PathBuf>,
    working_directory: PathBuf,
}

impl<'a> Mounts<'a> {
    /// Fails where the system lets this user make no mounts.
    pub fn begin(writable: &'a [PathBuf]) -> io::Result<Self> {
        let working_directory = std::env::current_dir()?;
        if unshare(CloneFlags::CLONE_NEWNS).is_err() {
            let user = rustix::process::geteuid().as_raw();
            let group = rustix::process::getegid().as_raw();
            unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS)?;
            fs::write("/proc/self/setgroups", "deny")?;
            fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
            fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
        }
        mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NONE)?;
        Ok(Self { writable, pinned: BTreeSet::new(), working_directory })
    }

    /// Mounts something empty over `secret`.
    pub fn hide(&mut self, secret: &Path) -> io::Result<()> {
        // The cover of a directory above it has hidden it already.
        if !secret.exists() {
            return Ok(());
        }
        self.pin_parents(secret)?;
        if secret.is_dir() {
            mount(Some("tmpfs"), secret, Some("tmpfs"), MsFlags::MS_RDONLY, NONE)?;
        } else {
            mount(Some("/dev/null"), secret, NONE, MsFlags::MS_BIND, NONE)?;
        }
        Ok(())
    }

    pub fn make_read_only(&mut self, path: &Path) -> io::Result<()> {
        self.pin_parents(path)?;
        mount(Some(path), path, NONE, MsFlags::MS_BIND | MsFlags::MS_REC, NONE)?;
        // In a user namespace, the kernel refuses a remount that would drop one of these.
        let present = rustix::fs::statvfs(path)?.f_flag;
        let mut flags = MsFlags::MS_BIND | MsFlags::MS_REMOUNT | MsFlags::MS_RDONLY;
        flags.set(MsFlags::MS_NOSUID, present.contains(StatVfsMountFlags::NOSUID));
        flags.set(MsFlags::MS_NODEV, present.contains(StatVfsMountFlags::NODEV));
        flags.set(MsFlags::MS_NOEXEC, present.contains(StatVfsMountFlags::NOEXEC));
        Ok(mount(NONE, path, NONE, flags, NONE)?)
    }

    /// The old working directory may lie under one of the new mounts, and would see past them.
    pub fn finish(self) -> io::Result<()> {
        std::env::set_current_dir(self.working_directory)
    }

    /// A mount point cannot be renamed, so the path cannot be carried to a place that the next call does not guard.
    fn pin_parents(&mut self, path: &Path) -> io::Result<()> {
        let is_movable = |path: &&Path| self.writable.iter().any(|root| path.starts_with(root) && path != root);
        for parent in path.ancestors().skip(1).filter(is_movable) {
            if self.pinned.insert(parent.into()) {
                mount(Some(parent), parent, NONE, MsFlags::MS_BIND | MsFlags::MS_REC, NONE)?;
            }
        }
        Ok(())
    }
}
