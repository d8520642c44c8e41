//! A directory that is held open, so that no command can swap it for a symlink while it is used.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Permissions};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, fchown};
use std::path::Path;

use rustix::fs::{self, AtFlags, Dir, FileType, Mode, OFlags};

use super::stamp::{Kind, NANOSECONDS, Stamp};

/// Linux can hold a directory that it may enter and not list.
#[cfg(target_os = "linux")]
const HOLD: OFlags = OFlags::PATH.union(OFlags::DIRECTORY);
#[cfg(not(target_os = "linux"))]
const HOLD: OFlags = OFlags::DIRECTORY;

pub struct Folder(OwnedFd);

impl Folder {
    /// Opens the root of a file system.
    pub fn root(path: &Path) -> io::Result<Self> {
        Ok(Self(fs::open(path, HOLD | OFlags::CLOEXEC, Mode::empty())?))
    }

    pub fn child(&self, name: &OsStr) -> io::Result<Self> {
        self.open(name, HOLD).map(Self)
    }

    #[allow(clippy::unnecessary_cast, reason = "the types of these fields differ between systems")]
    pub fn stamp_of(&self, name: &OsStr) -> io::Result<Stamp> {
        let stat = fs::statat(&self.0, name, AtFlags::SYMLINK_NOFOLLOW)?;
        let kind = match FileType::from_raw_mode(stat.st_mode) {
            FileType::RegularFile => Kind::File,
            FileType::Directory => Kind::Directory,
            FileType::Symlink => Kind::Symlink,
            _ => Kind::Other,
        };
        // A file that is restored may get another owner, so it must not come back as setuid.
        let kept_bits = if kind == Kind::Directory { 0o7777 } else { 0o777 };
        Ok(Stamp {
            kind,
            mode: stat.st_mode as u32 & kept_bits,
            size: stat.st_size as u64,
            inode: stat.st_ino as u64,
            modified: (stat.st_mtime as i64).wrapping_mul(NANOSECONDS).wrapping_add(stat.st_mtime_nsec as i64),
            changed: (stat.st_ctime as i64).wrapping_mul(NANOSECONDS).wrapping_add(stat.st_ctime_nsec as i64),
        })
    }

    /// Gives each name, and whether it is that of a directory.
    pub fn names(&self) -> io::Result<Vec<(OsString, bool)>> {
        let mut names = Vec::new();
        for entry in Dir::new(self.open(".".as_ref(), OFlags::DIRECTORY)?)? {
            let entry = entry?;
            let name = OsStr::from_bytes(entry.file_name().to_bytes());
            let is_directory = match entry.file_type() {
                FileType::Unknown => self.stamp_of(name).is_ok_and(|stamp| stamp.kind == Kind::Directory),
                kind => kind == FileType::Directory,
            };
            if name != "." && name != ".." {
                names.push((name.into(), is_directory));
            }
        }
        Ok(names)
    }

    /// It does not wait if the file has become a pipe.
    pub fn open_file(&self, name: &OsStr) -> io::Result<File> {
        self.open(name, OFlags::NONBLOCK).map(File::from)
    }

    pub fn read_link(&self, name: &OsStr) -> io::Result<Vec<u8>> {
        Ok(fs::readlinkat(&self.0, name, Vec::new())?.into_bytes())
    }

    /// Makes an empty file that is to take the place of `successor_of`.
    pub fn create_file(&self, name: &OsStr, mode: u32, successor_of: &OsStr) -> io::Result<File> {
        let file = File::from(self.open(name, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?);
        self.take_owner(&file, successor_of);
        file.set_permissions(Permissions::from_mode(mode))?;
        Ok(file)
    }

    pub fn create_link(&self, name: &OsStr, target: &[u8]) -> io::Result<()> {
        Ok(fs::symlinkat(OsStr::from_bytes(target), &self.0, name)?)
    }

    /// A directory that exists only gets the mode.
    pub fn create_directory(&self, name: &OsStr, mode: u32) -> io::Result<()> {
        let is_new = match fs::mkdirat(&self.0, name, Mode::RWXU) {
            Err(rustix::io::Errno::EXIST) => false,
            made => made.map(|()| true)?,
        };
        let directory = File::from(self.open(name, OFlags::DIRECTORY)?);
        if is_new {
            self.take_owner(&directory, ".".as_ref());
        }
        directory.set_permissions(Permissions::from_mode(mode))
    }

    pub fn rename(&self, from: &OsStr, to: &OsStr) -> io::Result<()> {
        Ok(fs::renameat(&self.0, from, &self.0, to)?)
    }

    pub fn remove(&self, name: &OsStr, is_directory: bool) -> io::Result<()> {
        Ok(fs::unlinkat(&self.0, name, if is_directory { AtFlags::REMOVEDIR } else { AtFlags::empty() })?)
    }

    pub fn sync(&self) -> io::Result<()> {
        Ok(fs::fsync(self.open(".".as_ref(), OFlags::DIRECTORY)?)?)
    }

    /// A runtime that runs as root must not leave a user's files as root's. Any other cannot give files away.
    fn take_owner(&self, file: &File, of: &OsStr) {
        if let Ok(stat) = fs::statat(&self.0, of, AtFlags::SYMLINK_NOFOLLOW).or_else(|_| fs::fstat(&self.0)) {
            let _ = fchown(file, Some(stat.st_uid), Some(stat.st_gid));
        }
    }

    fn open(&self, name: &OsStr, flags: OFlags) -> io::Result<OwnedFd> {
        Ok(fs::openat(&self.0, name, flags | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::RUSR | Mode::WUSR)?)
    }
}
