//! Landlock confines files and signals, seccomp the network, and mounts hide secrets inside writable directories.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::{fs, io};

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, Scope,
};
use nix::mount::{MsFlags, mount};
use nix::sched::{CloneFlags, unshare};
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags};
use rustix::thread::CapabilitySet;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::Confinement;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The first that can refuse to truncate a file.
const REQUIRED: ABI = ABI::V3;
const WANTED: ABI = ABI::V9;
const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];
const SHARED_MEMORY: &str = "/dev/shm";

pub fn check() -> Result<()> {
    ruleset().map(drop)
}

pub fn enter(confinement: &Confinement) -> Result<()> {
    let mut ruleset = ruleset()?;
    // Landlock only grants, and a grant holds for all that is below it, so it cannot hide part of a writable directory.
    let (inside, outside): (Vec<&Path>, Vec<&Path>) = (confinement.hidden.iter().map(PathBuf::as_path))
        .partition(|secret| confinement.writable.iter().any(|root| secret.starts_with(root)));
    for secret in inside.into_iter().filter(|secret| secret.exists()).collect::<BTreeSet<_>>() {
        cover(secret, &confinement.writable).map_err(|cause| {
            let cure = "Move it out of the writable directories, or allow user namespaces";
            format!("{} cannot be hidden: {cause}. {cure}.", secret.display())
        })?;
    }

    grant(&mut ruleset, Path::new("/"), AccessFs::ReadDir.into())?;
    grant_reading_around(&mut ruleset, Path::new("/"), &outside)?;
    for root in &confinement.writable {
        grant(&mut ruleset, root, AccessFs::from_all(WANTED) & !(AccessFs::MakeBlock | AccessFs::MakeChar))?;
    }
    for device in DEVICES {
        grant(&mut ruleset, Path::new(device), AccessFs::WriteFile | AccessFs::Truncate)?;
    }
    // POSIX semaphores are files there. A grant would hold for a secret below it too.
    if !confinement.hidden.iter().any(|secret| secret.starts_with(SHARED_MEMORY)) {
        let access = AccessFs::MakeReg | AccessFs::WriteFile | AccessFs::Truncate | AccessFs::RemoveFile;
        grant(&mut ruleset, Path::new(SHARED_MEMORY), access)?;
    }
    drop_capabilities()?;
    ruleset.restrict_self()?;
    if !confinement.network {
        deny_network().map_err(|cause| format!("The network cannot be denied: {cause}. Use a kernel with seccomp."))?;
    }
    Ok(())
}

fn ruleset() -> Result<RulesetCreated> {
    let required = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(AccessFs::from_all(REQUIRED))
        .map_err(
            |_| "It needs Linux 6.2 or later with Landlock enabled. Use such a kernel, or turn the sandbox off.",
        )?;
    let wanted = required.set_compatibility(CompatLevel::BestEffort).handle_access(AccessFs::from_all(WANTED))?;
    Ok(wanted.scope(Scope::from_all(WANTED))?.create()?)
}

/// What is missing needs no grant, and a symlink gets none: its target has its own.
fn grant(ruleset: &mut RulesetCreated, path: &Path, access: BitFlags<AccessFs>) -> Result<()> {
    if let Ok(handle) = rustix::fs::open(path, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty()) {
        ruleset.add_rule(PathBeneath::new(handle, access))?;
    }
    Ok(())
}

fn grant_reading_around(ruleset: &mut RulesetCreated, path: &Path, secrets: &[&Path]) -> Result<()> {
    if !secrets.iter().any(|secret| secret.starts_with(path)) {
        return grant(ruleset, path, AccessFs::from_read(REQUIRED));
    }
    if !secrets.contains(&path) {
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            grant_reading_around(ruleset, &entry.path(), secrets)?;
        }
    }
    Ok(())
}

/// Mounts something empty over `secret`, for this process and its descendants alone.
fn cover(secret: &Path, writable: &[PathBuf]) -> Result<()> {
    const NONE: Option<&str> = None;
    // The cover of a directory above it has hidden it already.
    if !secret.exists() {
        return Ok(());
    }
    let directory = std::env::current_dir()?;
    if unshare(CloneFlags::CLONE_NEWNS).is_err() {
        let (user, group) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS)?;
        fs::write("/proc/self/setgroups", "deny")?;
        fs::write("/proc/self/uid_map", format!("{user} {user} 1"))?;
        fs::write("/proc/self/gid_map", format!("{group} {group} 1"))?;
    }
    mount(NONE, "/", NONE, MsFlags::MS_REC | MsFlags::MS_PRIVATE, NONE)?;
    // A mount point cannot be renamed, so the secret cannot be carried to a path that the next call does not hide.
    let is_movable = |path: &&Path| writable.iter().any(|root| path.starts_with(root) && path != root);
    for parent in secret.ancestors().skip(1).filter(is_movable) {
        mount(Some(parent), parent, NONE, MsFlags::MS_BIND | MsFlags::MS_REC, NONE)?;
    }
    if secret.is_dir() {
        mount(Some("tmpfs"), secret, Some("tmpfs"), MsFlags::MS_RDONLY, NONE)?;
    } else {
        mount(Some("/dev/null"), secret, NONE, MsFlags::MS_BIND, NONE)?;
    }
    // The old working directory may lie under one of the new mounts, and would see past them.
    Ok(std::env::set_current_dir(directory)?)
}

/// Root keeps what it needs to work on other users' files, and nothing that reaches around Landlock.
fn drop_capabilities() -> Result<()> {
    let mut sets = rustix::thread::capabilities(None)?;
    sets.permitted &= CapabilitySet::CHOWN | CapabilitySet::DAC_OVERRIDE | CapabilitySet::FOWNER;
    sets.effective &= sets.permitted;
    sets.inheritable = CapabilitySet::empty();
    Ok(rustix::thread::set_capabilities(None, sets)?)
}

/// Refuses every socket but a Unix one, and io_uring, which can open sockets by itself.
fn deny_network() -> Result<()> {
    const X32_CALL: i64 = 0x4000_0000;
    let not_unix = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Ne, libc::AF_UNIX as u64)?;
    let mut rules = BTreeMap::from([
        (libc::SYS_socket, vec![SeccompRule::new(vec![not_unix])?]),
        (libc::SYS_io_uring_setup, vec![]),
    ]);
    if cfg!(target_arch = "x86_64") {
        rules.extend([libc::SYS_socket, libc::SYS_io_uring_setup].map(|call| (call | X32_CALL, vec![])));
    }
    let refuse = SeccompAction::Errno(libc::EACCES as u32);
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, refuse, std::env::consts::ARCH.try_into()?)?;
    Ok(seccompiler::apply_filter(&BpfProgram::try_from(filter)?)?)
}

/// A directory reached without a symlink and held open, so that a command cannot swap it after its path was checked.
pub struct Directory(OwnedFd);

impl Directory {
    pub fn hold(real: &Path) -> io::Result<Self> {
        let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::CLOEXEC;
        Ok(Self(rustix::fs::openat2(CWD, real, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)?))
    }

    pub fn path(&self) -> PathBuf {
        format!("/proc/self/fd/{}", self.0.as_raw_fd()).into()
    }
}
