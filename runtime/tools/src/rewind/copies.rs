//! The old contents that a session keeps. Each is a file named by its digest, so it is kept once however many points
//! need it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::PathBuf;
use std::time::SystemTime;

use super::MOST_BYTES;
use super::archive::Archive;
use super::version::Version;
use crate::digest;

/// A copy takes at least a block of the disk.
const LEAST_BYTES: u64 = 4096;

pub struct Copies {
    folder: PathBuf,
    /// It is counted when it is first needed, and kept up from there.
    bytes: Option<u64>,
    most_bytes: u64,
}

impl Copies {
    pub fn of(archive: &Archive) -> Self {
        Self { folder: archive.copies_folder(), bytes: None, most_bytes: MOST_BYTES }
    }

    /// Does nothing for a version that has no content. With `must_last`, the copy outlasts a loss of power.
    pub fn keep(&mut self, version: &Version, content: &[u8], must_last: bool) -> io::Result<()> {
        let Some(digest) = version.digest() else { return Ok(()) };
        let path = self.folder.join(digest);
        let file = if self.read(version).is_ok() {
            let file = File::options().write(true).open(path)?;
            file.set_modified(SystemTime::now())?;
            file
        } else {
            let mut draft = tempfile::NamedTempFile::new_in(&self.folder)?;
            draft.write_all(content)?;
            self.bytes = self.bytes.map(|bytes| bytes + LEAST_BYTES.max(content.len() as u64));
            draft.persist(path)?
        };
        if must_last { file.sync_all() } else { Ok(()) }
    }

    /// Fails if the copy is gone or damaged.
    pub fn read(&self, version: &Version) -> io::Result<Vec<u8>> {
        let Some(digest) = version.digest() else { return Ok(Vec::new()) };
        let content = fs::read(self.folder.join(digest))?;
        if digest::sha256(&[&content]) == digest { Ok(content) } else { Err(io::ErrorKind::InvalidData.into()) }
    }

    /// Erases the copies that were kept longest ago, until the rest are within the bound.
    pub fn trim(&mut self) -> io::Result<()> {
        if self.bytes.is_some_and(|bytes| bytes <= self.most_bytes) {
            return Ok(());
        }
        let mut copies = Vec::new();
        for entry in fs::read_dir(&self.folder)? {
            let entry = entry?;
            let metadata = entry.metadata()?;
            copies.push((metadata.modified()?, LEAST_BYTES.max(metadata.len()), entry.path()));
        }
        copies.sort_unstable();
        let mut bytes: u64 = copies.iter().map(|(_, size, _)| size).sum();
        for (_, size, path) in copies {
            if bytes <= self.most_bytes {
                break;
            }
            fs::remove_file(path)?;
            bytes -= size;
        }
        self.bytes = Some(bytes);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn past_the_bound_the_copy_that_was_kept_longest_ago_goes() {
        let folder = tempfile::tempdir().unwrap();
        let mut copies = Copies { folder: folder.path().into(), bytes: None, most_bytes: 2 * LEAST_BYTES };
        let version = |content: &[u8]| Version::File { digest: digest::sha256(&[content]), mode: 0o644 };
        for (age, content) in [(30, b"a"), (20, b"b"), (10, b"c")] {
            copies.keep(&version(content), content, false).unwrap();
            let file = File::options().write(true).open(folder.path().join(version(content).digest().unwrap()));
            file.unwrap().set_modified(SystemTime::now() - Duration::from_secs(age)).unwrap();
        }
        copies.keep(&version(b"a"), b"a", false).unwrap();
        copies.trim().unwrap();
        assert_eq!([b"a", b"b", b"c"].map(|content| copies.read(&version(content)).is_ok()), [true, false, true]);
    }
}
