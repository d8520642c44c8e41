//! Bringing a mirror up to date with the disk.
//!
//! A file whose stamp is as it was is not read, and a directory whose stamp is as it was is not listed. So a scan that
//! finds nothing costs one `stat` for each entry, and writes nothing.

use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio_util::sync::CancellationToken;

use super::folder::Folder;
use super::git_index::GitIndex;
use super::ignoring::IgnoreRules;
use super::listing::{Content, Entry, Listing, Standing, Weight};
use super::pack::{Pack, Place};
use super::stamp::{Kind, Stamp};
use super::version::{is_absence, read_content};
use super::{MOST_BYTES, MOST_ENTRIES, MOST_FILE_BYTES};

const MOST_DEPTH: usize = 100;
/// Fewer entries than this are not worth a thread.
const ENTRIES_FOR_A_THREAD: u64 = 1_000;
/// A directory that has never been listed is taken to hold this many.
const ENTRIES_GUESSED: u64 = 500;

pub struct Scan<'a> {
    /// Without a pack, it only measures.
    pub pack: Option<&'a Pack>,
    pub index: &'a GitIndex,
    pub excluded: &'a [PathBuf],
    /// When the scan began, in nanoseconds since 1970.
    pub now: i64,
    pub stop: &'a CancellationToken,
    pub new_entries: AtomicU64,
    pub new_bytes: AtomicU64,
}

/// A directory that a scan is in.
pub struct Within<'a> {
    pub folder: &'a Folder,
    pub path: &'a Path,
    pub rules: &'a IgnoreRules,
    pub depth: usize,
}

impl Scan<'_> {
    /// Gives `None` if the entry is as it was.
    pub fn refresh(&self, within: &Within, old: &Entry, threads: usize) -> io::Result<Option<Entry>> {
        let is_wanted = match old.standing {
            Standing::Included => true,
            Standing::Ignored => self.index.covers(&within.path.join(&old.name)),
            Standing::Excluded => false,
        };
        let looked =
            if is_wanted { self.look(within, old, threads) } else { Ok(Some(old.with_only(Content::Unknown))) };
        let new = match looked {
            Ok(None) => return Ok(None),
            Ok(Some(new)) => new,
            Err(cause) if is_absence(&cause) => old.with_only(Content::Absent),
            Err(cause) if cause.kind() == ErrorKind::PermissionDenied => old.with_only(Content::Unknown),
            Err(cause) => return Err(cause),
        };
        Ok(if new == *old { None } else { Some(new) })
    }

    fn look(&self, within: &Within, old: &Entry, threads: usize) -> io::Result<Option<Entry>> {
        let stamp = within.folder.stamp_of(&old.name)?;
        let is_as_it_was = old.is_settled && old.stamp == stamp;
        let (content, weight) = match stamp.kind {
            Kind::Directory if within.depth == MOST_DEPTH => (Content::Unknown, Weight::default()),
            Kind::Directory => self.directory(within, old, is_as_it_was, threads)?,
            _ if is_as_it_was => return Ok(None),
            Kind::Other => (Content::Unknown, Weight::default()),
            Kind::File | Kind::Symlink => self.file(within.folder, old, &stamp)?,
        };
        Ok(Some(Entry { stamp, is_settled: stamp.is_settled_at(self.now), weight, ..old.with_only(content) }))
    }

    fn file(&self, folder: &Folder, old: &Entry, stamp: &Stamp) -> io::Result<(Content, Weight)> {
        if stamp.size > MOST_FILE_BYTES {
            return Ok((Content::Uncopied, Weight::default()));
        }
        self.spend(&self.new_bytes, stamp.size, MOST_BYTES)?;
        let weight = Weight { entries: 0, bytes: stamp.size };
        let Some(pack) = self.pack else { return Ok((Content::Uncopied, weight)) };
        let earlier = if let Content::Bytes(place) = old.content { Some(place) } else { None };
        Ok(match read_content(folder, &old.name, stamp)? {
            Some(bytes) => (Content::Bytes(pack.add(&bytes, earlier)?), weight),
            None => (Content::Uncopied, Weight::default()),
        })
    }

    fn directory(
        &self,
        parent: &Within,
        old: &Entry,
        has_same_names: bool,
        threads: usize,
    ) -> io::Result<(Content, Weight)> {
        let folder = parent.folder.child(&old.name)?;
        let path = parent.path.join(&old.name);
        let earlier = if let Content::Listing(place) = old.content { Some(place) } else { None };
        let listing = match (self.pack, &earlier) {
            (Some(pack), Some(place)) => pack.listing(place, true)?,
            _ => Arc::default(),
        };
        let mut names = if has_same_names && earlier.is_some() { None } else { Some(sorted_names(&folder)?) };
        let has = |name: &str| match &names {
            Some(names) => names.iter().any(|(it, _)| it == name),
            None => listing.find(name.as_ref()).is_some(),
        };

        let mut rules =
            if parent.depth > 0 && has(".git") { self.rules_of_nested(&path) } else { parent.rules.clone() };
        if old.standing == Standing::Ignored {
            rules = rules.ignoring_all();
        } else if has(".gitignore") {
            rules = rules.with(&path, read_ignore_file(&folder).unwrap_or_default());
        }
        if names.is_none() && rules.fingerprint != listing.rules {
            names = Some(sorted_names(&folder)?);
        }
        let within = Within { folder: &folder, path: &path, rules: &rules, depth: parent.depth + 1 };
        let relisted = names.map(|names| self.relist(&within, &listing, names)).transpose()?;

        let changed = self.refresh_all(&within, relisted.as_deref().unwrap_or(&listing.entries), 0, threads)?;
        if relisted.is_none() && changed.is_empty() {
            return Ok((old.content, old.weight));
        }
        let mut entries = relisted.unwrap_or_else(|| listing.entries.clone());
        for (position, entry) in changed {
            entries[position] = entry;
        }
        let listing = Listing { rules: rules.fingerprint, entries };
        let weight = listing.weight();
        let place = self.pack.map_or(Ok(Place::default()), |pack| pack.add_listing(listing, earlier))?;
        Ok((Content::Listing(place), weight))
    }

    fn rules_of_nested(&self, repository: &Path) -> IgnoreRules {
        let mut rules = IgnoreRules::of_repository(repository);
        rules.mix_in(&self.excluded);
        rules
    }

    /// Gives an entry for each name, with what was known of it before.
    fn relist(&self, within: &Within, old: &Listing, names: Vec<(OsString, bool)>) -> io::Result<Vec<Entry>> {
        self.spend(&self.new_entries, names.len().saturating_sub(old.entries.len()) as u64, MOST_ENTRIES)?;
        let excluded: Vec<&OsStr> = self
            .excluded
            .iter()
            .filter(|it| it.parent() == Some(within.path))
            .filter_map(|it| it.file_name())
            .collect();
        let entry = |(name, is_directory): (OsString, bool)| {
            let standing = if name.eq_ignore_ascii_case(".git") || excluded.contains(&name.as_os_str()) {
                Standing::Excluded
            } else if within.rules.ignores(&within.path.join(&name), is_directory) {
                Standing::Ignored
            } else {
                Standing::Included
            };
            let stamp = Stamp { kind: if is_directory { Kind::Directory } else { Kind::Other }, ..Stamp::default() };
            let known = old.find(&name).cloned();
            Entry { standing, ..known.unwrap_or(Entry { name, stamp, ..Entry::default() }) }
        };
        Ok(names.into_iter().map(entry).collect())
    }

    /// Gives the entries that have changed, with their positions. `first` is the position of the first of `entries`.
    fn refresh_all(
        &self,
        within: &Within,
        entries: &[Entry],
        first: usize,
        threads: usize,
    ) -> io::Result<Vec<(usize, Entry)>> {
        self.spend(&self.new_entries, 0, MOST_ENTRIES)?;
        if threads > 1
            && let Some(middle) = middle_by_weight(entries)
        {
            let (front, back) = entries.split_at(middle);
            return std::thread::scope(|scope| {
                let refresh_back = || self.refresh_all(within, back, first + middle, threads / 2);
                let back = std::thread::Builder::new().spawn_scoped(scope, refresh_back)?;
                let mut changed = self.refresh_all(within, front, first, threads - threads / 2)?;
                changed.extend(back.join().map_err(|_| io::Error::other("the scan hit a bug"))??);
                Ok(changed)
            });
        }
        let mut changed = Vec::new();
        for (position, entry) in (first..).zip(entries) {
            if let Some(new) = self.refresh(within, entry, threads)? {
                changed.push((position, new));
            }
        }
        Ok(changed)
    }

    /// Fails once the scan is stopped, or has passed a bound.
    fn spend(&self, spent: &AtomicU64, amount: u64, most: u64) -> io::Result<()> {
        if self.stop.is_cancelled() {
            return Err(ErrorKind::Interrupted.into());
        }
        if spent.fetch_add(amount, Ordering::Relaxed) + amount > most { Err(too_large()) } else { Ok(()) }
    }
}

pub fn too_large() -> io::Error {
    let message = format!("it has over {MOST_ENTRIES} files or {} MiB that Git does not ignore", MOST_BYTES >> 20);
    io::Error::new(ErrorKind::FileTooLarge, message)
}

fn sorted_names(folder: &Folder) -> io::Result<Vec<(OsString, bool)>> {
    let mut names = folder.names()?;
    names.sort_unstable();
    Ok(names)
}

/// Git does not follow a `.gitignore` that is a symlink.
fn read_ignore_file(folder: &Folder) -> Option<Vec<u8>> {
    let name = OsStr::new(".gitignore");
    let stamp = folder.stamp_of(name).ok().filter(|stamp| stamp.kind == Kind::File)?;
    read_content(folder, name, &stamp).ok()?
}

/// Where to part the entries so that two threads have about as much to do. `None` if either would have too little.
fn middle_by_weight(entries: &[Entry]) -> Option<usize> {
    let weight_of = |entry: &Entry| match (entry.stamp.kind, entry.content) {
        (Kind::Directory, Content::Unknown) if entry.standing == Standing::Included => ENTRIES_GUESSED,
        _ => 1 + entry.weight.entries,
    };
    let total: u64 = entries.iter().map(weight_of).sum();
    let mut front = 0;
    for (position, entry) in entries.iter().enumerate() {
        let weight = weight_of(entry);
        if 2 * front + weight >= total {
            // A part that is much the smaller would keep half of the threads from the other.
            let smaller = front.min(total - front);
            return if smaller >= ENTRIES_FOR_A_THREAD.max(total / 8) { Some(position) } else { None };
        }
        front += weight;
    }
    None
}
