//! Keeping what calls change in files, and taking that back.
//!
//! A [`Tracker`] looks at the disk before and after each call that may write. For a file tool it looks at the one file.
//! Nobody knows what a command will touch, so for a command it brings a *mirror* of the working directory up to date,
//! and compares. What has changed goes into the session's [`History`], and the old content among its *copies*. A
//! [`Restoration`] puts files back under a journal, so that a kill leaves nothing that cannot be finished or undone.
//!
//! All of this runs outside any sandbox, so it follows no symlink.

mod archive;
mod copies;
mod differences;
#[cfg(unix)]
#[path = "folder_unix.rs"]
mod folder;
#[cfg(not(unix))]
#[path = "folder_portable.rs"]
mod folder;
mod git_index;
mod history;
mod ignoring;
mod listing;
mod mirror;
mod moves;
mod pack;
mod pending;
mod plan;
mod restoration;
mod scan;
mod stamp;
mod tracker;
mod version;

pub use self::archive::{Archive, Archives};
/// The way in for `fuzz/`.
#[cfg(fuzzing)]
pub use self::git_index::GitIndex;
pub use self::history::{History, Tally};
pub use self::plan::Plan;
pub use self::restoration::{Cut, Restoration};
pub use self::tracker::{TrackedCall, Tracker, Watch};

/// A larger file is not copied, so a change to it is named and not undone.
const MOST_FILE_BYTES: u64 = 16 << 20;
/// It bounds a mirror, and also a session's copies.
const MOST_BYTES: u64 = 1 << 30;
const MOST_ENTRIES: u64 = 300_000;
