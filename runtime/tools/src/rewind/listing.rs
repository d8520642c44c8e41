//! A mirror's record of one directory. A mirror is only a cache, so its format may change freely.

use std::ffi::{OsStr, OsString};

use serde::{Deserialize, Serialize};

use super::pack::Place;
use super::stamp::Stamp;
use super::version::Version;

#[derive(Default, Serialize, Deserialize)]
pub struct Listing {
    /// Stands for the ignore rules by which its entries were judged.
    pub rules: u64,
    /// They are sorted by name.
    pub entries: Vec<Entry>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub name: OsString,
    pub standing: Standing,
    pub stamp: Stamp,
    /// The content cannot have changed for as long as the stamp is the same.
    pub is_settled: bool,
    pub content: Content,
    /// It counts all that lies below a directory.
    pub weight: Weight,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Standing {
    #[default]
    Included,
    /// An ignore rule matches it, which does not count for a file that Git has in its index.
    Ignored,
    /// It is Git's own, or holds secrets.
    Excluded,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Content {
    /// It was not looked at, or could not be. A change to or from this is none.
    #[default]
    Unknown,
    /// It went away during the scan.
    Absent,
    Uncopied,
    /// These are a file's bytes or a symlink's target.
    Bytes(Place),
    Listing(Place),
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Weight {
    pub entries: u64,
    pub bytes: u64,
}

impl Listing {
    pub fn find(&self, name: &OsStr) -> Option<&Entry> {
        let position = self.entries.binary_search_by(|entry| entry.name.as_os_str().cmp(name)).ok()?;
        self.entries.get(position)
    }

    pub fn weight(&self) -> Weight {
        let mut total = Weight { entries: 0, bytes: 0 };
        for entry in &self.entries {
            total.entries += 1 + entry.weight.entries;
            total.bytes += entry.weight.bytes;
        }
        total
    }
}

impl Entry {
    pub fn version(&self) -> Option<Version> {
        match &self.content {
            Content::Unknown => None,
            Content::Absent => Some(Version::Absent),
            Content::Bytes(place) => Some(Version::of(&self.stamp, Some(place.digest_in_hex()))),
            Content::Uncopied | Content::Listing(_) => Some(Version::of(&self.stamp, None)),
        }
    }

    /// The same name, with nothing known of it but this.
    pub fn with_only(&self, content: Content) -> Self {
        Self { name: self.name.clone(), standing: self.standing, content, ..Self::default() }
    }
}
