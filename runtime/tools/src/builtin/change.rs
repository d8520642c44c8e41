//! `create` and `edit`.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::PathBuf;
use std::time::Duration;

use parking_lot::Mutex;
use similar::TextDiff;
use tenuto_protocol::Subject;

use super::call::{Create, Edit};
use super::files::{Files, failure};
use super::shown::{self, Shown};
use super::text::{self, Mismatch};
use super::{Result, near_miss, save};
use crate::Outcome;

const MAX_EDITED_BYTES: u64 = 16 << 20;
const MAX_DIFF_BYTES: usize = 256 << 10;
/// After this the diff is still right, though maybe not the shortest.
const DIFF_TIME: Duration = Duration::from_millis(500);

/// Sub-agents and sessions work side by side, and two edits of one file must not start from the same text.
static EDITING: Mutex<()> = Mutex::new(());

pub fn create(files: &Files, call: Create, shown: &Shown) -> Result<Outcome> {
    let real = place_of_new_file(files, &call)?;
    if matches!(shown.subject(), Some(Subject::Read { .. })) {
        return Err(format!("{} could not be created when this call was approved. Ask again.", call.path));
    }
    let Create { path, file_text } = call;
    let saved = files.make_parents(&real).and_then(|()| save::new_file(&files.hold(&real)?.path, file_text.as_bytes()));
    match saved {
        Ok(()) => Ok(Outcome::success(format!("Created {path}, with {} bytes.", file_text.len()))),
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Err(exists_already(&path)),
        Err(cause) => Err(failure(&path, &cause)),
    }
}

/// What an approver is shown of a `create`, or why it cannot work.
pub fn describe_create(files: &Files, call: &Create) -> Result<Subject> {
    let file_name = place_of_new_file(files, call)?.display().to_string();
    let diff = diff("/dev/null", &file_name, "", &call.file_text);
    Ok(Subject::Write { intention: format!("Create {}", call.path), file_name, diff, fingerprint: None })
}

fn place_of_new_file(files: &Files, Create { path, .. }: &Create) -> Result<PathBuf> {
    let real = files.writable(path)?;
    if real.exists() {
        return Err(exists_already(path));
    }
    if real.ancestors().any(|parent| parent.is_file()) {
        return Err(format!("A part of {path} is a file, and not a directory. Choose another name."));
    }
    Ok(real)
}

fn exists_already(path: &str) -> String {
    format!("{path} exists already. Use edit to change it. For a new file, choose another name.")
}

pub fn edit(files: &Files, call: Edit, shown: &Shown) -> Result<Outcome> {
    let _alone = EDITING.lock();
    let revision = Revision::work_out(files, &call)?;
    let Revision { real, before, after, .. } = &revision;
    let is_as_shown = match shown.subject() {
        None => true,
        // Text that was added at the end could hold one more occurrence.
        Some(Subject::Write { fingerprint: Some(fingerprint), .. }) if call.replace_all == Some(true) => {
            *fingerprint == shown::fingerprint(before, before.len())
        }
        Some(Subject::Write { fingerprint: Some(fingerprint), .. }) => shown::has_fingerprint(before, fingerprint),
        Some(Subject::Write { diff, .. }) => *diff == revision.diff(),
        Some(_) => false,
    };
    if !is_as_shown {
        return Err(format!(
            "{} has changed since this edit was shown for approval, so the edit was not made. View the file again, and \
             ask for the edit that it needs now.",
            call.path
        ));
    }
    files.check_stop()?;
    let saved = files.hold(real).and_then(|held| save::over(&revision.file, &held.path, after));
    saved.map_err(|cause| failure(&call.path, &cause))?;
    Ok(Outcome::success(match revision.places {
        1 => format!("Edited {}.", call.path),
        places => format!("Edited {} in {places} places.", call.path),
    }))
}

/// What an approver is shown of an `edit`, or why it cannot work.
pub fn describe_edit(files: &Files, call: &Edit) -> Result<Subject> {
    let revision = Revision::work_out(files, call)?;
    let same_end = match call.replace_all {
        Some(true) => 0,
        _ => text::common_ends(&revision.before, &revision.after).1,
    };
    Ok(Subject::Write {
        intention: format!("Edit {}", call.path),
        file_name: revision.real.display().to_string(),
        diff: revision.diff(),
        fingerprint: Some(shown::fingerprint(&revision.before, revision.before.len() - same_end)),
    })
}

/// An edit that is worked out, and not yet written.
struct Revision {
    real: PathBuf,
    file: File,
    before: Vec<u8>,
    after: Vec<u8>,
    /// How many occurrences it replaces.
    places: usize,
}

impl Revision {
    fn work_out(files: &Files, call: &Edit) -> Result<Self> {
        let path = &call.path;
        let real = files.writable(path)?;
        let failed = |cause| files.failure(path, &cause);
        let mut reader = files.open(&real).map_err(failed)?;
        if reader.file.metadata().map_err(failed)?.permissions().readonly() {
            return Err(format!("{path} is read-only. If it is meant to change, make it writable first."));
        }
        let mut before = Vec::new();
        reader.by_ref().take(MAX_EDITED_BYTES + 1).read_to_end(&mut before).map_err(failed)?;
        if before.len() as u64 > MAX_EDITED_BYTES {
            return Err(format!("{path} is over {} MiB, too large for edit. Use bash.", MAX_EDITED_BYTES >> 20));
        }
        let replaced = text::replace(&before, &call.old_str, &call.new_str, call.replace_all == Some(true));
        let (after, places) = replaced.map_err(|cause| explain(cause, call, &before))?;
        Ok(Self { real, file: reader.file, before, after, places })
    }

    fn diff(&self) -> String {
        let name = self.real.display().to_string();
        diff(&name, &name, &text::decode_file(&self.before), &text::decode_file(&self.after))
    }
}

fn explain(mismatch: Mismatch, Edit { path, old_str, .. }: &Edit, file: &[u8]) -> String {
    match mismatch {
        Mismatch::Binary => format!("{path} is not a text file. Use bash to change it."),
        Mismatch::Missing => near_miss::passage(&text::decode_file(file), old_str, path).unwrap_or_else(|| {
            format!(
                "`old_str` does not occur in {path}. View the file, and copy the text exactly, with its white space \
                 and without line numbers."
            )
        }),
        Mismatch::TooLarge => {
            format!("The edit would add more than {} MiB to {path}. Use bash.", text::GROWTH_BYTES >> 20)
        }
        Mismatch::Ambiguous(_) if old_str.is_empty() => {
            "`old_str` is empty. To insert text, give a neighbouring line, and repeat it in `new_str`.".into()
        }
        Mismatch::Ambiguous(lines) => format!(
            "`old_str` occurs more than once in {path}, first on lines {lines:?}. Add neighbouring text to make it unique, \
             or set `replace_all`."
        ),
        Mismatch::Unchanged => "`old_str` and `new_str` differ only in line ends, which edit keeps. Use bash.".into(),
        Mismatch::UnknownEncoding => format!(
            "{path} is not valid UTF-8, and its encoding is unknown, so this edit could damage it. Only ASCII text can \
             be replaced there, by ASCII text, and not straight after another kind of character. For more, find out the \
             encoding and use iconv."
        ),
    }
}

fn diff(old_name: &str, new_name: &str, before: &str, after: &str) -> String {
    let lines = TextDiff::configure().timeout(DIFF_TIME).diff_lines(before, after);
    let mut diff = lines.unified_diff().header(old_name, new_name).to_string();
    if diff.len() > MAX_DIFF_BYTES {
        diff.truncate(diff.floor_char_boundary(MAX_DIFF_BYTES));
        diff += "\n\\ The diff is cut here. The call's arguments hold the whole change.\n";
    }
    diff
}
