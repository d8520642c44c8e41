//! The file tools' one way to the disk, which holds them to the sandbox, the rules and the stop.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use tokio_util::sync::CancellationToken;

use super::{Result, STOPPED, near_miss};
use crate::rules::{PathJudge, Target};
use crate::sandbox::{Confinement, Directory};
use crate::{ToolContext, paths};

pub struct Files {
    pub context: ToolContext,
    tool: String,
    confinement: Option<Confinement>,
    stop: CancellationToken,
}

/// A path by which to use a file. In a sandbox it leads through a directory that is held open.
pub struct Held {
    pub path: PathBuf,
    _directory: Option<Directory>,
}

/// Fails once the call is stopped.
pub struct Reader {
    pub file: File,
    stop: CancellationToken,
}

impl Files {
    pub fn new(context: ToolContext, tool: &str, stop: CancellationToken) -> Result<Self> {
        let confinement = context.confinement().map_err(|cause| cause.to_string())?;
        Ok(Self { context, tool: tool.into(), confinement, stop })
    }

    pub fn check_stop(&self) -> Result<()> {
        if self.stop.is_cancelled() { Err(STOPPED.into()) } else { Ok(()) }
    }

    pub fn judge(&self) -> PathJudge<'_> {
        self.context.rules.for_paths(&self.tool, &self.context.directory)
    }

    /// The rules are consulted again, because a symlink may have changed while the call waited for approval.
    pub fn readable(&self, given: &str) -> Result<Target> {
        self.check_stop()?;
        if given.is_empty() {
            return Err("`path` is empty. Name a file, or give `.` for the working directory.".into());
        }
        let target = Target::new(&self.context.directory, given).map_err(|cause| failure(given, &cause))?;
        if let Some(rule) = self.judge().denial(&target) {
            return Err(format!("The rule `{rule}` denies access to {given}. Do without it, or ask the user."));
        }
        if !self.is_visible(&target.real) {
            return Err(format!("The sandbox hides {given}. Do without it."));
        }
        Ok(target)
    }

    pub fn permit_writing(&self, given: &str) -> Result<()> {
        let real = self.readable(given)?.real;
        let Some(confinement) = &self.confinement else { return Ok(()) };
        if !confinement.may_write(&real) {
            let directory = self.context.directory.display();
            return Err(format!("The sandbox does not allow writing to {given}. Write inside {directory}."));
        }
        if confinement.protects(&real) {
            return Err(format!(
                "The sandbox protects {given}, because programs outside it run what that says. Ask the user to make \
                 the change."
            ));
        }
        Ok(())
    }

    pub fn writable(&self, given: &str) -> Result<PathBuf> {
        self.permit_writing(given)?;
        let real = self.readable(given)?.real;
        if paths::resolve(&self.context.scratch).is_ok_and(|scratch| real.starts_with(scratch)) {
            self.context.make_scratch().map_err(|cause| failure(given, &cause))?;
        }
        Ok(real)
    }

    /// As [`failure`], and names the file that was likely meant.
    pub fn failure(&self, given: &str, cause: &io::Error) -> String {
        match if cause.kind() == ErrorKind::NotFound { near_miss::path(self, given) } else { None } {
            Some(meant) => format!("Path {given} does not exist. Did you mean {meant}?"),
            None => failure(given, cause),
        }
    }

    pub fn is_visible(&self, real: &Path) -> bool {
        self.confinement.as_ref().is_none_or(|confinement| confinement.may_read(real))
    }

    pub fn hold(&self, real: &Path) -> io::Result<Held> {
        match (&self.confinement, real.parent(), real.file_name()) {
            (Some(_), Some(parent), Some(name)) => {
                let directory = Directory::hold(parent)?;
                Ok(Held { path: directory.path().join(name), _directory: Some(directory) })
            }
            _ => Ok(Held { path: real.into(), _directory: None }),
        }
    }

    pub fn make_parents(&self, real: &Path) -> io::Result<()> {
        let missing: Vec<&Path> = real.ancestors().skip(1).take_while(|parent| !parent.exists()).collect();
        for directory in missing.into_iter().rev() {
            if self.confinement.as_ref().is_some_and(|confinement| !confinement.may_write(directory)) {
                return Err(ErrorKind::PermissionDenied.into());
            }
            // Another call of the same turn may have made it meanwhile.
            if let Err(cause) = fs::create_dir(&self.hold(directory)?.path)
                && cause.kind() != ErrorKind::AlreadyExists
            {
                return Err(cause);
            }
        }
        Ok(())
    }

    /// Opens only a regular file: a FIFO would block, and a device may never end.
    pub fn open(&self, real: &Path) -> io::Result<Reader> {
        let held = self.hold(real)?;
        require_regular(&fs::symlink_metadata(&held.path)?)?;
        let file = options().read(true).open(&held.path)?;
        require_regular(&file.metadata()?)?;
        Ok(Reader { file, stop: self.stop.clone() })
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.stop.is_cancelled() { Err(io::Error::other("the call was stopped")) } else { self.file.read(buffer) }
    }
}

/// Opens without following a symlink, and without waiting for the other end of a FIFO.
pub fn options() -> fs::OpenOptions {
    let mut options = File::options();
    #[cfg(unix)]
    {
        use rustix::fs::OFlags;
        let flags = OFlags::NONBLOCK | OFlags::NOFOLLOW;
        std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, flags.bits().cast_signed());
    }
    options
}

pub fn failure(given: &str, cause: &io::Error) -> String {
    match cause.kind() {
        ErrorKind::NotFound => format!("Path {given} does not exist. Check its spelling. Use glob to look for it."),
        ErrorKind::IsADirectory => format!("{given} is a directory. Name a file in it."),
        ErrorKind::Unsupported => format!("{given} is a pipe, a socket or a device. Use bash if you must read it."),
        _ => format!("Cannot use {given}: {cause}. Check the path, its permissions and the free space."),
    }
}

fn require_regular(metadata: &fs::Metadata) -> io::Result<()> {
    match metadata.file_type() {
        kind if kind.is_file() => Ok(()),
        kind if kind.is_dir() => Err(ErrorKind::IsADirectory.into()),
        _ => Err(ErrorKind::Unsupported.into()),
    }
}
