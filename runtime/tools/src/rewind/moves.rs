//! Which files a command has moved in from a place that is not tracked, such as an ignored folder.
//!
//! Such a file looks new, but a rewind cannot put it back where it was, and so must not remove it. It is told by being
//! older than the calls that are taken back, and by an inode that has not come from a tracked path.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::differences::Difference;
use super::stamp::TICK;
use super::version::any_path;

/// It is stored, so a field may be added, but never changed. Times are in nanoseconds since 1970.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Moves {
    /// When the changes began.
    began: Option<i64>,
    /// The inodes that the changed paths had before.
    earlier_inodes: Vec<u64>,
    arrivals: Vec<Arrival>,
}

/// A file that was made before it came to its path.
#[derive(Clone, Serialize, Deserialize)]
struct Arrival {
    #[serde(with = "any_path")]
    path: PathBuf,
    inode: u64,
    born: i64,
}

impl Moves {
    pub fn since(began: Option<i64>) -> Self {
        Self { began, ..Self::default() }
    }

    pub fn note(&mut self, difference: &Difference) {
        let path = &difference.change.path;
        self.earlier_inodes.extend(difference.inode_before);
        if let Some(inode) = difference.inode_after
            && difference.inode_before != Some(inode)
            && let Some(born) = birth_of_only_link(path)
            && is_before(born, self.began)
        {
            self.arrivals.push(Arrival { path: path.clone(), inode, born });
        }
    }

    /// The paths to which such a file has come in the course of `all`, which are in order.
    pub fn paths_moved_in<'a>(all: impl Iterator<Item = &'a Self>) -> HashSet<&'a Path> {
        let (mut began, mut is_from_elsewhere, mut paths) = (None, HashMap::new(), HashSet::new());
        for moves in all {
            began = began.or(moves.began);
            for inode in &moves.earlier_inodes {
                is_from_elsewhere.entry(*inode).or_insert(false);
            }
            for arrival in moves.arrivals.iter().filter(|arrival| is_before(arrival.born, began)) {
                if *is_from_elsewhere.entry(arrival.inode).or_insert(true) {
                    paths.insert(arrival.path.as_path());
                }
            }
        }
        paths
    }
}

fn is_before(born: i64, began: Option<i64>) -> bool {
    began.is_some_and(|began| born.saturating_add(TICK) < began)
}

/// Gives `None` if the file has another name too, or if its file system keeps no time of birth.
#[cfg(unix)]
fn birth_of_only_link(path: &Path) -> Option<i64> {
    use std::os::unix::fs::MetadataExt;
    let metadata = path.symlink_metadata().ok().filter(|metadata| metadata.nlink() == 1)?;
    metadata.created().ok().map(super::stamp::nanoseconds).filter(|born| *born > 0)
}

#[cfg(not(unix))]
fn birth_of_only_link(_: &Path) -> Option<i64> {
    None
}
