//! A copy of a working directory as it last was, from which the old content of whatever a command changes is taken.
//!
//! Sessions and processes that work in one directory share its mirror, so only the first command there pays for a copy.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

use super::archive::{Archive, make_private};
use super::git_index::GitIndex;
use super::ignoring::IgnoreRules;
use super::listing::{Content, Entry};
use super::pack::Pack;
use super::scan::{Scan, Within, too_large};
use super::stamp;
use super::version::open_parent;
use super::{MOST_BYTES, MOST_ENTRIES};

/// It names the format too, so raise its number when a listing's changes.
const HEAD: &str = "head-1";
const KEPT_UNUSED: Duration = Duration::from_hours(14 * 24);
const MOST_THREADS: usize = 8;
/// A pack may hold this much that is out of date, and as much again as is current, before it is made afresh.
const SLACK_BYTES: u64 = 64 << 20;
const BYTES_OF_AN_ENTRY: u64 = 200;

pub struct Mirror {
    /// Its real path.
    pub directory: PathBuf,
    pub excluded: Vec<PathBuf>,
    pack: Option<Arc<Pack>>,
    index: GitIndex,
}

/// The directory at one time.
#[derive(Clone)]
pub struct Snapshot {
    pub pack: Arc<Pack>,
    pub root: Entry,
}

#[derive(Serialize, Deserialize)]
struct Head {
    pack: PathBuf,
    root: Entry,
}

impl Mirror {
    pub fn new(directory: PathBuf, excluded: Vec<PathBuf>) -> Self {
        Self { directory, excluded, pack: None, index: GitIndex::default() }
    }

    /// Fails as `FileTooLarge` if the directory is past the bounds.
    pub fn snapshot(&mut self, archive: &Archive, stop: &CancellationToken) -> io::Result<Snapshot> {
        let folder = archive.use_mirror_of(&self.directory)?;
        make_private(&folder)?;
        let mut head = File::options().read(true).write(true).create(true).truncate(false).open(folder.join(HEAD))?;
        head.lock()?;
        let repository = self.directory.ancestors().find(|it| it.join(".git").exists());
        self.index.refresh(repository);
        let mut rules = IgnoreRules::above(&self.directory, repository);
        rules.mix_in(&self.excluded);

        let updated = self.last_snapshot(&folder, &mut head).map(|last| self.update(last, &rules, stop));
        let snapshot = match updated {
            Some(Err(damage)) if damage.kind() == ErrorKind::InvalidData => self.start_afresh(&folder, &rules, stop),
            Some(updated) => updated,
            None => {
                erase_unused(&archive.all.mirrors());
                self.start_afresh(&folder, &rules, stop)
            }
        };
        if snapshot.as_ref().is_err_and(|cause| cause.kind() == ErrorKind::FileTooLarge) {
            self.pack = None;
            fs::remove_dir_all(&folder)?;
        }
        let snapshot = snapshot?;
        self.pack = Some(snapshot.pack.clone());
        let name = snapshot.pack.path.file_name().unwrap_or_default().into();
        let bytes =
            postcard::to_allocvec(&Head { pack: name, root: snapshot.root.clone() }).map_err(io::Error::other)?;
        head.rewind()?;
        head.write_all(&bytes)?;
        Ok(snapshot)
    }

    /// Gives `None` if there is none that is worth going on from.
    fn last_snapshot(&self, folder: &Path, head: &mut File) -> Option<Snapshot> {
        let mut bytes = Vec::new();
        head.read_to_end(&mut bytes).ok()?;
        let Head { pack, root } = postcard::from_bytes(&bytes).ok()?;
        let path = folder.join(pack);
        let pack = match &self.pack {
            Some(open) if open.path == path => open.clone(),
            _ => Arc::new(Pack::open(path).ok()?),
        };
        let current_bytes = root.weight.bytes + root.weight.entries * BYTES_OF_AN_ENTRY;
        if pack.length().ok()? <= 2 * current_bytes + SLACK_BYTES { Some(Snapshot { pack, root }) } else { None }
    }

    fn start_afresh(&self, folder: &Path, rules: &IgnoreRules, stop: &CancellationToken) -> io::Result<Snapshot> {
        for old in fs::read_dir(folder)?.flatten().filter(|entry| entry.file_name() != HEAD) {
            fs::remove_file(old.path())?;
        }
        let root = Entry { name: self.directory.file_name().unwrap_or_default().into(), ..Entry::default() };
        // Measuring first spares a directory that is too large the copying of all that would fit.
        self.scan(None, &root, rules, stop)?;
        let (_, path) = tempfile::Builder::new().prefix("pack-").rand_bytes(16).tempfile_in(folder)?.keep()?;
        self.update(Snapshot { pack: Arc::new(Pack::open(path)?), root }, rules, stop)
    }

    fn update(&self, last: Snapshot, rules: &IgnoreRules, stop: &CancellationToken) -> io::Result<Snapshot> {
        let root = self.scan(Some(&last.pack), &last.root, rules, stop)?.unwrap_or(last.root);
        if root.weight.bytes > MOST_BYTES || root.weight.entries > MOST_ENTRIES {
            return Err(too_large());
        }
        if root.content == Content::Unknown {
            return Err(ErrorKind::PermissionDenied.into());
        }
        Ok(Snapshot { pack: last.pack, root })
    }

    fn scan(
        &self,
        pack: Option<&Pack>,
        root: &Entry,
        rules: &IgnoreRules,
        stop: &CancellationToken,
    ) -> io::Result<Option<Entry>> {
        let (folder, _) = open_parent(&self.directory)?;
        let scan = Scan {
            pack,
            index: &self.index,
            excluded: &self.excluded,
            now: stamp::now(),
            stop,
            new_entries: 0.into(),
            new_bytes: 0.into(),
        };
        let within =
            Within { folder: &folder, path: self.directory.parent().unwrap_or(&self.directory), rules, depth: 0 };
        // The parts are seldom even, so more threads than processors keep them all busy.
        let threads = std::thread::available_parallelism().map_or(1, |count| 2 * count.get());
        scan.refresh(&within, root, threads.min(MOST_THREADS))
    }
}

fn erase_unused(mirrors: &Path) {
    for mirror in fs::read_dir(mirrors).into_iter().flatten().flatten() {
        let used = fs::metadata(mirror.path().join(HEAD)).or_else(|_| mirror.metadata()).and_then(|it| it.modified());
        if used.is_ok_and(|used| used.elapsed().is_ok_and(|unused| unused > KEPT_UNUSED)) {
            let _ = fs::remove_dir_all(mirror.path());
        }
    }
}
