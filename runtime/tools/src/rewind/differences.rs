//! What has changed between two snapshots, and by how many lines.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use similar::{DiffTag, TextDiff};

use super::listing::{Content, Entry, Listing};
use super::mirror::Snapshot;
use super::version::{Change, Version};

/// After this the counts are still those of a true diff, though maybe not of the shortest.
const DIFF_TIME: Duration = Duration::from_millis(50);

/// A change, with the contents on either side. Its versions are the same if a file has only been replaced by its like.
pub struct Difference {
    pub change: Change,
    /// It is absent if the mirror's copy is damaged.
    pub before: Option<Vec<u8>>,
    pub after: Vec<u8>,
    /// No sooner than the change was made, in nanoseconds since 1970.
    pub changed: i64,
    /// This and the next are absent where there is no file or symlink.
    pub inode_before: Option<u64>,
    pub inode_after: Option<u64>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Lines {
    pub added: u64,
    pub removed: u64,
}

pub struct Comparison<'a> {
    pub before: &'a Snapshot,
    pub after: &'a Snapshot,
}

type Visit<'a> = dyn FnMut(Difference) -> io::Result<()> + 'a;

impl Comparison<'_> {
    pub fn visit(&self, directory: &Path, visit: &mut Visit) -> io::Result<()> {
        self.compare(directory, Some(&self.before.root), Some(&self.after.root), 0, visit)
    }

    fn compare(
        &self,
        path: &Path,
        old: Option<&Entry>,
        new: Option<&Entry>,
        parent_changed: i64,
        visit: &mut Visit,
    ) -> io::Result<()> {
        let version_of = |entry: Option<&Entry>| entry.map_or(Some(Version::Absent), Entry::version);
        // What was ignored before and is not now has not been created, and a rewind must not delete it.
        let (Some(before), Some(after)) = (version_of(old), version_of(new)) else { return Ok(()) };
        let changed = new.map_or(parent_changed, |entry| entry.stamp.changed);
        let inode_before = old.filter(|_| before.is_file_like()).map(|entry| entry.stamp.inode);
        let inode_after = new.filter(|_| after.is_file_like()).map(|entry| entry.stamp.inode);
        if before != after || inode_before != inode_after {
            visit(Difference {
                change: Change { path: path.into(), before, after },
                before: bytes_of(self.before, old).ok(),
                after: bytes_of(self.after, new).unwrap_or_default(),
                changed,
                inode_before,
                inode_after,
            })?;
        }
        let (old, new) = (listing_of(self.before, old)?, listing_of(self.after, new)?);
        let differing = |one: &Listing, other: &Listing| {
            let differs = |entry: &&Entry| other.find(&entry.name).is_none_or(|it| !is_same(entry, it));
            one.entries.iter().filter(differs).map(|entry| entry.name.clone()).collect::<BTreeSet<_>>()
        };
        for name in differing(&old, &new).union(&differing(&new, &old)) {
            self.compare(&path.join(name), old.find(name), new.find(name), changed, visit)?;
        }
        Ok(())
    }
}

fn is_same(one: &Entry, other: &Entry) -> bool {
    let has_same_content = match (&one.content, &other.content) {
        (Content::Bytes(one), Content::Bytes(other)) | (Content::Listing(one), Content::Listing(other)) => {
            one.has_content_of(other)
        }
        (one, other) => one == other,
    };
    has_same_content && one.stamp == other.stamp
}

fn bytes_of(snapshot: &Snapshot, entry: Option<&Entry>) -> io::Result<Vec<u8>> {
    match entry.map(|entry| &entry.content) {
        Some(Content::Bytes(place)) => snapshot.pack.read(place),
        _ => Ok(Vec::new()),
    }
}

fn listing_of(snapshot: &Snapshot, entry: Option<&Entry>) -> io::Result<Arc<Listing>> {
    match entry.map(|entry| &entry.content) {
        Some(Content::Listing(place)) => snapshot.pack.listing(place, false),
        _ => Ok(Arc::default()),
    }
}

impl Lines {
    /// A binary file has no lines.
    pub fn between(before: &[u8], after: &[u8]) -> Self {
        let mut lines = Self::default();
        if before.contains(&0) || after.contains(&0) {
            return lines;
        }
        let (before, after) = (String::from_utf8_lossy(before), String::from_utf8_lossy(after));
        for step in TextDiff::configure().timeout(DIFF_TIME).diff_lines(&*before, &*after).ops() {
            if step.tag() != DiffTag::Equal {
                lines.added += step.new_range().len() as u64;
                lines.removed += step.old_range().len() as u64;
            }
        }
        lines
    }
}
