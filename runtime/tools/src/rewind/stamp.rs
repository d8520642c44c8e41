//! What the file system says of a file without its being read.

use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

pub const NANOSECONDS: i64 = 1_000_000_000;
/// A file's times come from a clock that ticks only every few milliseconds.
pub const TICK: i64 = NANOSECONDS / 50;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub kind: Kind,
    /// The permission bits.
    pub mode: u32,
    pub size: u64,
    pub inode: u64,
    /// Like `changed`, it is in nanoseconds since 1970.
    pub modified: i64,
    /// Unlike `modified`, no program can set it back.
    pub changed: i64,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    File,
    Symlink,
    Directory,
    #[default]
    Other,
}

impl Stamp {
    /// Whether any change after `now` would give another stamp. One in the same tick as the last would not.
    pub fn is_settled_at(&self, now: i64) -> bool {
        let has_whole_seconds = self.changed % NANOSECONDS == 0;
        self.changed.saturating_add(if has_whole_seconds { 2 * NANOSECONDS } else { TICK }) < now
    }
}

pub fn now() -> i64 {
    nanoseconds(SystemTime::now())
}

pub fn nanoseconds(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH).unwrap_or_default().as_nanos().try_into().unwrap_or(i64::MAX)
}
