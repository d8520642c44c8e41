//! How the files were before a call that is still running. It is on the disk, so that what the call changes is not lost
//! if the runtime is killed.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::archive::{Archive, unless_missing};
use super::copies::Copies;
use super::differences::{Comparison, Lines};
use super::history::Record;
use super::listing::Entry;
use super::mirror::{Mirror, Snapshot};
use super::moves::Moves;
use super::pack::Pack;
use super::stamp::{NANOSECONDS, nanoseconds};
use super::version::{Change, Version, any_path, look_at};

/// A call can go on for this long after its runtime's last sign of life. Later changes are somebody else's.
const AFTERLIFE: i64 = 4 * NANOSECONDS;

/// The runtime holds a lock on the file, and touches it every second. It is abandoned once the lock is free.
pub struct Pending {
    path: PathBuf,
    pub file: Arc<File>,
}

#[derive(Serialize, Deserialize)]
pub enum Before {
    Files(FilesBefore),
    Directory(DirectoryBefore),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FilesBefore {
    pub seq: u64,
    pub began: Option<i64>,
    pub files: Vec<FileBefore>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FileBefore {
    #[serde(with = "any_path")]
    pub path: PathBuf,
    pub version: Version,
}

#[derive(Serialize, Deserialize)]
pub struct DirectoryBefore {
    pub seq: u64,
    pub began: Option<i64>,
    pub is_in_doubt: bool,
    #[serde(with = "any_path")]
    pub directory: PathBuf,
    pub excluded: Vec<PathBuf>,
    pub root: Entry,
}

impl Pending {
    pub fn create(archive: &Archive) -> io::Result<Self> {
        let (file, path) = tempfile::Builder::new().prefix("call-").tempfile_in(archive.pending_folder())?.keep()?;
        file.lock()?;
        Ok(Self { path, file: Arc::new(file) })
    }

    pub fn write(&self, before: &Before) -> io::Result<()> {
        let bytes = serde_json::to_vec(before)?;
        (&*self.file).rewind()?;
        (&*self.file).write_all(&bytes)?;
        self.file.set_len(bytes.len() as u64)
    }

    /// Keeps a mirror's pack from going away, whatever becomes of the mirror.
    pub fn hold(&self, pack: &Pack) {
        let _ = fs::remove_file(self.pack_path());
        let _ = fs::hard_link(&pack.path, self.pack_path());
    }

    pub fn remove(self) -> io::Result<()> {
        // Whoever has opened it already then finds nothing to settle.
        self.file.set_len(0)?;
        unless_missing(fs::remove_file(self.pack_path()))?;
        unless_missing(fs::remove_file(&self.path))
    }

    fn pack_path(&self) -> PathBuf {
        self.path.with_extension("pack")
    }
}

impl FilesBefore {
    /// What has changed since, up to the time `until`.
    pub fn changes(&self, copies: &Copies, until: i64) -> io::Result<Record> {
        let mut record = Record { seq: self.seq, moves: Moves::since(self.began), ..Record::default() };
        for FileBefore { path, version } in &self.files {
            let now = look_at(path)?;
            if now.version != *version && now.changed <= until {
                let change = Change { path: path.clone(), before: version.clone(), after: now.version };
                add_change(&mut record, change, &copies.read(version).unwrap_or_default(), &now.content);
            }
        }
        Ok(record)
    }
}

/// Adds to `record` what has changed in a directory up to the time `until`, and keeps the old contents.
pub fn add_differences(
    record: &mut Record,
    comparison: Comparison,
    directory: &Path,
    copies: &mut Copies,
    until: i64,
) -> io::Result<()> {
    comparison.visit(directory, &mut |difference| {
        record.moves.note(&difference);
        if difference.changed <= until && difference.change.before != difference.change.after {
            if let Some(content) = &difference.before {
                copies.keep(&difference.change.before, content, false)?;
            }
            add_change(record, difference.change, &difference.before.unwrap_or_default(), &difference.after);
        }
        Ok(())
    })
}

fn add_change(record: &mut Record, change: Change, before: &[u8], after: &[u8]) {
    let lines = Lines::between(before, after);
    record.lines.added += lines.added;
    record.lines.removed += lines.removed;
    record.changes.push(change);
}

/// Records what the calls of a runtime that was killed had changed. Those calls never count as completely recorded.
pub fn settle_abandoned(archive: &Archive) -> io::Result<()> {
    for entry in fs::read_dir(archive.pending_folder()).into_iter().flatten() {
        let path = entry?.path();
        let Ok(mut file) = File::options().read(true).write(true).open(&path) else { continue };
        let mut bytes = Vec::new();
        if path.extension().is_some() || file.try_lock().is_err() || file.read_to_end(&mut bytes)? == 0 {
            continue;
        }
        let until = nanoseconds(file.metadata()?.modified()?).saturating_add(AFTERLIFE);
        let pending = Pending { path, file: Arc::new(file) };
        let mut copies = Copies::of(archive);
        let record = match serde_json::from_slice(&bytes) {
            Ok(Before::Files(before)) => before.changes(&copies, until),
            Ok(Before::Directory(before)) => changes_in_directory(archive, &pending, before, &mut copies, until),
            Err(torn) => Err(torn.into()),
        };
        match record {
            Ok(record) => drop(record.append_to(archive)?),
            Err(cause) => tracing::warn!("cannot tell what a call changed before its runtime ended: {cause}"),
        }
        pending.remove()?;
    }
    Ok(())
}

fn changes_in_directory(
    archive: &Archive,
    pending: &Pending,
    DirectoryBefore { seq, began, is_in_doubt, directory, excluded, root }: DirectoryBefore,
    copies: &mut Copies,
    until: i64,
) -> io::Result<Record> {
    let before = Snapshot { pack: Arc::new(Pack::open(pending.pack_path())?), root };
    let after = Mirror::new(directory.clone(), excluded).snapshot(archive, &CancellationToken::new())?;
    let mut record = Record { seq, is_in_doubt, moves: Moves::since(began), ..Record::default() };
    add_differences(&mut record, Comparison { before: &before, after: &after }, &directory, copies, until)?;
    Ok(record)
}
