//! Holds a call to the request that its approver saw. A request can wait for days, and the files do not wait with it.

use serde_json::Value;
use tenuto_protocol::{PermissionRequest, Subject};

use super::Result;
use crate::digest;

/// A diff shows this many lines after a change.
const CONTEXT_LINES: usize = 3;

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

pub fn has_fingerprint(file: &[u8], fingerprint: &str) -> bool {
    let Some((length, expected)) = fingerprint.split_once(':') else { return false };
    let start = length.parse().ok().and_then(|length| file.get(..length));
    start.is_some_and(|start| digest::sha256(&[start]) == expected)
}
