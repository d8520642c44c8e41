//! All that a session has changed in files, in order. It is a file of JSON lines that only grows.
//!
//! A rewind is a change like any other. So the versions of a path form one unbroken chain, unless somebody else has
//! changed it in between.

use std::collections::{BTreeMap, HashSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tenuto_protocol::CallId;

use super::archive::Archive;
use super::differences::Lines;
use super::moves::Moves;
use super::version::{Change, Version};

pub struct History(Vec<Record>);

/// It is stored, so a field may be added, but never changed.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    /// The session's last event when the change began.
    pub seq: u64,
    pub changes: Vec<Change>,
    pub moves: Moves,
    pub lines: Lines,
    /// With this record, all that this call changed has been recorded.
    pub completes: Option<CallId>,
    /// Only jobs were running, so the changes may as well be a person's.
    pub is_in_doubt: bool,
    /// The changes are those of a restoration, and not of a call.
    pub restoration: Option<Restored>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Restored {
    pub id: String,
    /// It gave back what a rewind had overwritten.
    pub is_undo: bool,
}

/// What has become of one path since some point.
pub struct Chain {
    pub first: Version,
    pub last: Version,
    /// One of the changes was made while only jobs were running.
    pub is_in_doubt: bool,
    /// A command has moved a file here from a place to which it cannot go back.
    pub is_moved_in: bool,
    /// Somebody else left these versions, and the session then changed them further.
    foreign: Vec<Version>,
    /// What the earliest change so far left.
    second: Version,
}

/// What a rewind to one point has to do with files.
#[derive(Default)]
pub struct Tally {
    pub files: u64,
    pub restorable_files: u64,
    /// This and `lines` count only the calls from this point to the next.
    pub has_own_changes: bool,
    pub lines: Lines,
}

impl Record {
    pub fn append_to(&self, archive: &Archive) -> io::Result<File> {
        // The line break comes first, so that a line which a kill has cut off does not spoil the next.
        let line = format!("\n{}", serde_json::to_string(self)?);
        let mut file = File::options().create(true).append(true).open(path_in(archive))?;
        file.write_all(line.as_bytes())?;
        Ok(file)
    }
}

impl History {
    /// First records what the calls changed that a kill has cut off.
    pub fn read(archive: &Archive) -> io::Result<Self> {
        super::pending::settle_abandoned(archive)?;
        let bytes = match fs::read(path_in(archive)) {
            Err(cause) if cause.kind() == ErrorKind::NotFound => Vec::new(),
            read => read?,
        };
        Ok(Self::parse(&bytes))
    }

    /// A line that is no record was cut off by a kill, and is passed over.
    pub fn parse(bytes: &[u8]) -> Self {
        Self(bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect())
    }

    /// The calls of which every change to a file has been recorded.
    pub fn completed_calls(&self) -> HashSet<&CallId> {
        self.0.iter().filter_map(|record| record.completes.as_ref()).collect()
    }

    /// `points` has the `seq` of each point, in order. `is_kept` says that no truncation has removed an event.
    pub fn tally(&self, points: &[u64], is_kept: impl Fn(u64) -> bool) -> Vec<Tally> {
        let mut chains: BTreeMap<&Path, Chain> = BTreeMap::new();
        let mut records = self.0.iter().rev().peekable();
        let mut tallies: Vec<Tally> = Vec::new();
        for point in points.iter().rev() {
            let later = tallies.last().map_or((0, 0), |later| (later.files, later.restorable_files));
            let mut tally = Tally { files: later.0, restorable_files: later.1, ..Tally::default() };
            while let Some(record) = records.next_if(|record| record.seq >= *point) {
                for change in &record.changes {
                    let before = chains.get(change.path.as_path()).map_or((0, 0), Chain::counts);
                    let after = prepend(&mut chains, change, record.is_in_doubt).counts();
                    tally.files = tally.files + after.0 - before.0;
                    tally.restorable_files = tally.restorable_files + after.1 - before.1;
                }
                if record.restoration.is_none() && !record.is_in_doubt && is_kept(record.seq) {
                    tally.has_own_changes |= record.changes.iter().any(Change::is_of_file);
                    tally.lines.added = tally.lines.added.saturating_add(record.lines.added);
                    tally.lines.removed = tally.lines.removed.saturating_add(record.lines.removed);
                }
            }
            tallies.push(tally);
        }
        tallies.reverse();
        tallies
    }

    pub(super) fn chains_since(&self, seq: u64) -> BTreeMap<&Path, Chain> {
        let records = self.0.iter().filter(|record| record.seq >= seq);
        let mut chains = chains_of(records.clone());
        for path in Moves::paths_moved_in(records.map(|record| &record.moves)) {
            chains.entry(path).and_modify(|chain| chain.is_moved_in = true);
        }
        chains
    }

    /// Gives `None` if there has been no rewind of files, or the last one has been undone.
    pub(super) fn chains_of_last_rewind(&self) -> Option<BTreeMap<&Path, Chain>> {
        let last = self.0.iter().rfind(|record| record.restoration.is_some())?;
        if last.restoration.as_ref()?.is_undo { None } else { Some(chains_of([last].into_iter())) }
    }

    pub(super) fn has(&self, restoration: &Restored) -> bool {
        self.0.iter().any(|record| record.restoration.as_ref() == Some(restoration))
    }
}

impl Chain {
    /// Whether going back to the first version would lose what somebody else wrote on the way.
    pub fn has_foreign_work(&self) -> bool {
        self.foreign.iter().any(|version| *version != self.first)
    }

    /// How many files it counts as, and how many that can be restored.
    fn counts(&self) -> (u64, u64) {
        let is_changed_file = self.first != self.last && (self.first.is_file_like() || self.last.is_file_like());
        let is_copied = !self.first.is_uncopied() && !self.last.is_uncopied();
        let is_restorable = is_copied && !self.has_foreign_work() && !self.is_in_doubt;
        (is_changed_file.into(), (is_changed_file && is_restorable).into())
    }
}

fn chains_of<'a>(records: impl DoubleEndedIterator<Item = &'a Record>) -> BTreeMap<&'a Path, Chain> {
    let mut chains = BTreeMap::new();
    for record in records.rev() {
        for change in &record.changes {
            prepend(&mut chains, change, record.is_in_doubt);
        }
    }
    chains
}

/// Takes a change that came before all those so far.
fn prepend<'a, 'b>(chains: &'b mut BTreeMap<&'a Path, Chain>, change: &'a Change, is_in_doubt: bool) -> &'b Chain {
    let Change { path, before, after } = change;
    let start = || Chain {
        first: after.clone(),
        last: after.clone(),
        second: after.clone(),
        foreign: Vec::new(),
        is_in_doubt: false,
        is_moved_in: false,
    };
    let chain = chains.entry(path).or_insert_with(start);
    // An edit that is made while a command runs is seen for both.
    let is_repeat = chain.first == *before && chain.second == *after;
    if !is_repeat && chain.first != *after {
        chain.foreign.push(chain.first.clone());
    }
    chain.is_in_doubt |= is_in_doubt && !is_repeat;
    chain.first = before.clone();
    chain.second = after.clone();
    chain
}

fn path_in(archive: &Archive) -> PathBuf {
    archive.folder().join("history.jsonl")
}
