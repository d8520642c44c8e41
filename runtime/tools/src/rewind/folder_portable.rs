//! A directory, on a system that has no sandbox, and so no command that must be kept from swapping it.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::stamp::{Kind, Stamp, nanoseconds};

pub struct Folder(PathBuf);

impl Folder {
    pub fn root(path: &Path) -> io::Result<Self> {
        Ok(Self(path.into()))
    }

    pub fn child(&self, name: &OsStr) -> io::Result<Self> {
        match self.stamp_of(name)?.kind {
            Kind::Directory => Ok(Self(self.0.join(name))),
            _ => Err(io::ErrorKind::NotADirectory.into()),
        }
    }

    /// A symlink counts as a special file, since few users here may make one.
    pub fn stamp_of(&self, name: &OsStr) -> io::Result<Stamp> {
        let metadata = fs::symlink_metadata(self.0.join(name))?;
        let kind = match metadata.file_type() {
            kind if kind.is_file() => Kind::File,
            kind if kind.is_dir() => Kind::Directory,
            _ => Kind::Other,
        };
        let modified = nanoseconds(metadata.modified()?);
        Ok(Stamp { kind, mode: 0o700, size: metadata.len(), inode: 0, modified, changed: modified })
    }

    pub fn names(&self) -> io::Result<Vec<(OsString, bool)>> {
        let describe = |entry: fs::DirEntry| Ok((entry.file_name(), entry.file_type()?.is_dir()));
        fs::read_dir(&self.0)?.map(|entry| entry.and_then(describe)).collect()
    }

    pub fn open_file(&self, name: &OsStr) -> io::Result<File> {
        File::open(self.0.join(name))
    }

    pub fn read_link(&self, _: &OsStr) -> io::Result<Vec<u8>> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn create_file(&self, name: &OsStr, _: u32, _: &OsStr) -> io::Result<File> {
        File::create_new(self.0.join(name))
    }

    pub fn create_link(&self, _: &OsStr, _: &[u8]) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn create_directory(&self, name: &OsStr, _: u32) -> io::Result<()> {
        fs::create_dir_all(self.0.join(name))
    }

    pub fn rename(&self, from: &OsStr, to: &OsStr) -> io::Result<()> {
        fs::rename(self.0.join(from), self.0.join(to))
    }

    pub fn remove(&self, name: &OsStr, is_directory: bool) -> io::Result<()> {
        if is_directory { fs::remove_dir(self.0.join(name)) } else { fs::remove_file(self.0.join(name)) }
    }

    pub fn sync(&self) -> io::Result<()> {
        Ok(())
    }
}
