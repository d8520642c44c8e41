//! Landlock confines files and signals, seccomp the network, and mounts guard parts of writable directories.

use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::{fs, io};

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, Scope,
};
use rustix::fs::{CWD, Mode, OFlags, ResolveFlags};
use rustix::thread::CapabilitySet;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use super::Confinement;
use super::mounts::Mounts;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The first that can refuse to truncate a file.
const REQUIRED: ABI = ABI::V3;
const WANTED: ABI = ABI::V9;
const DEVICES: [&str; 5] = ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom"];
const SHARED_MEMORY: &str = "/dev/shm";

pub fn check() -> Result<()> {
    ruleset().map(drop)
}

/// It changes this process, which should end next.
pub fn can_mount() -> bool {
    Mounts::begin(&[]).and_then(|mut mounts| mounts.make_read_only(Path::new("/dev/null"))).is_ok()
}

pub fn enter(confinement: &Confinement, read_only: &[PathBuf]) -> Result<()> {
    let mut ruleset = ruleset()?;
    let (inside, outside): (Vec<&Path>, Vec<&Path>) = (confinement.hidden.iter().map(PathBuf::as_path))
        .partition(|secret| confinement.writable.iter().any(|root| secret.starts_with(root)));
    let inside: BTreeSet<&Path> = inside.into_iter().filter(|secret| secret.exists()).collect();
    let first_guarded = inside.first().copied().or(read_only.first().map(PathBuf::as_path));
    if let Some(guarded) = first_guarded {
        mount_guards(&confinement.writable, &inside, read_only).map_err(|cause| {
            let cure = "Move it out of the writable directories, or allow user namespaces";
            format!("{} cannot be hidden or protected: {cause}. {cure}.", guarded.display())
        })?;
    }

    grant(&mut ruleset, Path::new("/"), AccessFs::ReadDir.into())?;
    grant_reading_around(&mut ruleset, Path::new("/"), &outside)?;
    for root in &confinement.readable {
        grant_reading_around(&mut ruleset, root, &outside)?;
    }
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

fn mount_guards(writable: &[PathBuf], secrets: &BTreeSet<&Path>, read_only: &[PathBuf]) -> io::Result<()> {
    let mut mounts = Mounts::begin(writable)?;
    for path in read_only {
        mounts.make_read_only(path)?;
    }
    for secret in secrets {
        mounts.hide(secret)?;
    }
    mounts.finish()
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
