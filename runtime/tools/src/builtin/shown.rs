//! Holds a call to the request that its approver saw. A request can wait for days, and the files do not wait with it.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use serde_json::Value;
use tenuto_protocol::{PermissionRequest, Subject};

use super::Result;
use crate::digest;

/// A diff shows this many lines after a change.
const CONTEXT_LINES: usize = 3;
const EDITS_REMEMBERED: usize = 64;
const MAX_REMEMBERED_BYTES: usize = 64 << 10;

/// What an approver saw of a call. It is empty if nobody was asked.
#[derive(Default)]
pub struct Shown(Option<Subject>);

impl Shown {
    pub fn new(request: Option<PermissionRequest>, arguments: &Value) -> Self {
        // An approver who sent the call to another place has chosen that place, whatever was shown of the first.
        let is_same_place = |request: &PermissionRequest| {
            ["path", "paths", "pattern", "cwd"].iter().all(|name| match request.args.get(name) {
                Some(asked) => arguments.get(name) == Some(asked),
                None => arguments.get(name).is_none(),
            })
        };
        Self(request.filter(is_same_place).map(|request| request.subject))
    }

    /// Fails if a path leads elsewhere than it did. `real` is written as the request writes it.
    pub fn check_place(&self, real: &str) -> Result<()> {
        let shown = match &self.0 {
            Some(Subject::Read { path, .. }) => path,
            Some(Subject::Write { file_name, .. }) => file_name,
            Some(Subject::Shell { cwd: Some(cwd), .. }) => cwd,
            _ => return Ok(()),
        };
        if shown == real {
            return Ok(());
        }
        Err(format!(
            "The call was approved for {shown}, but its path now leads elsewhere, so nothing was done. Look again, and \
             make a new call if it is still needed."
        ))
    }

    pub fn subject(&self) -> Option<&Subject> {
        self.0.as_ref()
    }
}

/// Stands for all that gives a change its meaning: the file from its start, where any heading above the change is, to
/// the last line that the diff shows.
pub fn fingerprint(file: &[u8], change_end: usize) -> String {
    let last_line_end = memchr::memchr_iter(b'\n', &file[change_end..]).nth(CONTEXT_LINES);
    let length = last_line_end.map_or(file.len(), |offset| change_end + offset);
    format!("{length}:{}", digest::sha256(&[&file[..length]]))
}

fn has_fingerprint(file: &[u8], fingerprint: &str) -> bool {
    let Some((length, expected)) = fingerprint.split_once(':') else { return false };
    let start = length.parse().ok().and_then(|length| file.get(..length));
    start.is_some_and(|start| digest::sha256(&[start]) == expected)
}

/// The last edits that this runtime made. A model often asks for several edits of one file in a turn, and their
/// approvals must not lapse merely because the first has been made.
pub struct RecentEdits(VecDeque<RecentEdit>);

struct RecentEdit {
    /// The session's scratch folder, which no other session shares.
    session: PathBuf,
    file: PathBuf,
    digest_after: String,
    start: usize,
    inserted_length: usize,
    removed: Vec<u8>,
}

impl RecentEdits {
    pub const fn new() -> Self {
        Self(VecDeque::new())
    }

    pub fn remember(&mut self, session: &Path, file: &Path, before: &[u8], after: &[u8]) {
        let (start, same_end) = super::text::common_ends(before, after);
        let removed = &before[start..before.len() - same_end];
        if removed.len() > MAX_REMEMBERED_BYTES {
            return;
        }
        self.0.truncate(EDITS_REMEMBERED - 1);
        self.0.push_front(RecentEdit {
            session: session.into(),
            file: file.into(),
            digest_after: digest::sha256(&[after]),
            start,
            inserted_length: after.len() - same_end - start,
            removed: removed.into(),
        });
    }

    /// Whether the file has the fingerprint, or had it before edits that were all this session's own.
    pub fn explain(&self, session: &Path, file: &Path, content: &[u8], fingerprint: &str) -> bool {
        let mut content = content.to_vec();
        let mut own_edits = self.0.iter().filter(|edit| edit.session == session && edit.file == file);
        while !has_fingerprint(&content, fingerprint) {
            let Some(edit) = own_edits.next() else { return false };
            if edit.digest_after != digest::sha256(&[&content]) {
                return false;
            }
            content.splice(edit.start..edit.start + edit.inserted_length, edit.removed.iter().copied());
        }
        true
    }
}
