//! The paths in Git's index. Git does not ignore a file that is there, whatever rule matches it.
//!
//! The index is read here because to run Git would run whatever the repository's configuration names. The format is that
//! of gitformat-index(5).

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::ignoring::{read, read_up_to};

const MOST_INDEX_BYTES: u64 = 256 << 20;
const STAT_BYTES: usize = 40;
const HAS_MORE_FLAGS: u16 = 0x4000;
const NAME_LENGTH: u16 = 0x0fff;

#[derive(Default)]
pub struct GitIndex {
    root: PathBuf,
    /// The size and the time of the file that was read.
    seen: Option<(u64, SystemTime)>,
    /// They are sorted, and relative to `root`.
    paths: Vec<Vec<u8>>,
}

impl GitIndex {
    /// Reads the index again if it has changed.
    pub fn refresh(&mut self, repository: Option<&Path>) {
        let Some((root, own)) = repository.and_then(|root| Some((root, git_directory(root)?))) else {
            *self = Self::default();
            return;
        };
        let file = own.join("index");
        let seen = file.metadata().and_then(|it| Ok((it.len(), it.modified()?))).ok();
        if seen != self.seen || root != self.root {
            let bytes = read_up_to(&file, MOST_INDEX_BYTES);
            // The file does not say whether its ids are of SHA-1 or of SHA-256.
            let paths = [20, 32].into_iter().find_map(|id_bytes| parse(&bytes, id_bytes)).unwrap_or_default();
            *self = Self { root: root.into(), seen, paths };
        }
    }

    /// Whether it has this path, or one below it.
    pub fn covers(&self, path: &Path) -> bool {
        let Ok(relative) = path.strip_prefix(&self.root) else { return false };
        let names: Vec<&[u8]> = relative.iter().map(|name| name.as_encoded_bytes()).collect();
        let mut wanted = names.join(&b'/');
        if self.paths.binary_search(&wanted).is_ok() {
            return true;
        }
        wanted.push(b'/');
        let next = self.paths.partition_point(|path| *path < wanted);
        self.paths.get(next).is_some_and(|path| path.starts_with(&wanted))
    }
}

/// In a linked worktree or a submodule, `.git` is a file that names the directory.
pub fn git_directory(root: &Path) -> Option<PathBuf> {
    let own = root.join(".git");
    if own.is_dir() {
        return Some(own);
    }
    Some(root.join(String::from_utf8(read(&own)).ok()?.strip_prefix("gitdir:")?.trim()))
}

fn parse(bytes: &[u8], id_bytes: usize) -> Option<Vec<Vec<u8>>> {
    let (version, rest) = bytes.strip_prefix(b"DIRC")?.split_first_chunk()?;
    let (count, mut rest) = rest.split_first_chunk()?;
    let shares_prefixes = u32::from_be_bytes(*version) == 4;
    let mut paths: Vec<Vec<u8>> = Vec::new();
    let mut path_bytes = 0;
    for _ in 0..u32::from_be_bytes(*count) {
        let flags = u16::from_be_bytes(*rest.get(STAT_BYTES + id_bytes..)?.first_chunk()?);
        let mut start = STAT_BYTES + id_bytes + if flags & HAS_MORE_FLAGS == 0 { 2 } else { 4 };
        let mut path = Vec::new();
        if shares_prefixes {
            let (dropped, length) = read_number(rest.get(start..)?)?;
            let previous = paths.last().map_or(&[][..], Vec::as_slice);
            path.extend_from_slice(&previous[..previous.len().checked_sub(dropped)?]);
            start += length;
        }
        let end = start + memchr::memchr(0, rest.get(start..)?)?;
        path.extend_from_slice(&rest[start..end]);
        if path.len() >= usize::from(NAME_LENGTH) || path.len() != usize::from(flags & NAME_LENGTH) {
            return None;
        }
        // Paths that share a prefix can be sixty times as long as their entries.
        path_bytes += path.len() as u64;
        if path_bytes > MOST_INDEX_BYTES {
            return None;
        }
        rest = rest.get(if shares_prefixes { end + 1 } else { (end + 1).next_multiple_of(8) }..)?;
        paths.push(path);
    }
    Some(paths)
}

/// Reads a number in Git's offset encoding. It gives the number, and how many bytes that took.
fn read_number(bytes: &[u8]) -> Option<(usize, usize)> {
    let mut number = 0;
    for (length, byte) in (1..4).zip(bytes) {
        number = (number << 7) | usize::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some((number, length));
        }
        number += 1;
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    /// An index of version 4, in which each entry but the first shares all of the path before it.
    fn index_of_long_paths(count: u32) -> Vec<u8> {
        const LENGTH: u16 = 4_000;
        let mut index = [*b"DIRC", 4_u32.to_be_bytes(), count.to_be_bytes()].concat();
        let mut own_part = vec![b'a'; LENGTH.into()];
        for _ in 0..count {
            index.extend([0; STAT_BYTES + 20]);
            index.extend(LENGTH.to_be_bytes());
            index.push(0);
            index.append(&mut own_part);
            index.push(0);
        }
        index
    }

    #[test]
    fn shared_prefixes_take_no_more_memory_than_the_largest_index() {
        let count_of_paths = |count| parse(&index_of_long_paths(count), 20).map(|paths| paths.len());
        assert_eq!(count_of_paths(100), Some(100));
        assert_eq!(count_of_paths(70_000), None);
    }
}
