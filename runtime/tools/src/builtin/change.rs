//! `create` and `edit`. A file is written beside its place and renamed, so a crash leaves the old one or the new.

use std::fs::Metadata;
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::call::{Create, Edit};
use super::files::{Files, failure};
use super::text::{self, Mismatch};
use super::{Result, said};
use crate::Outcome;

const MAX_EDITED_BYTES: u64 = 16 << 20;

/// The calls of a turn run at once, and two edits of one file must not start from the same text.
static CHANGING: Mutex<()> = Mutex::new(());

/// An edit that is worked out, and not yet written.
pub struct Revision {
    pub before: Vec<u8>,
    pub after: Vec<u8>,
    real: PathBuf,
    metadata: Metadata,
}

pub fn create(files: &Files, Create { path, file_text }: Create) -> Result<Outcome> {
    let exists = || format!("{path} exists already. Change it with edit, or choose another name.");
    if path.ends_with(std::path::is_separator) {
        return Err(format!("{path} names a directory. Add the name of the file."));
    }
    let _alone = CHANGING.lock();
    let real = files.writable(&path)?;
    if real.exists() {
        return Err(exists());
    }
    match files.make_parents(&real).and_then(|()| write(files, &real, file_text.as_bytes(), None)) {
        Ok(()) => Ok(said(format!("Created {path}, with {} bytes.", file_text.len()))),
        Err(cause) if cause.kind() == ErrorKind::AlreadyExists => Err(exists()),
        Err(cause) => Err(failure(&path, &cause)),
    }
}

pub fn edit(files: &Files, call: Edit) -> Result<Outcome> {
    let _alone = CHANGING.lock();
    let Revision { after, real, metadata, .. } = revise(files, &call)?;
    files.check_stop()?;
    write(files, &real, &after, Some(&metadata)).map_err(|cause| failure(&call.path, &cause))?;
    Ok(said(format!("Edited {}.", call.path)))
}

pub fn revise(files: &Files, Edit { path, old_str, new_str }: &Edit) -> Result<Revision> {
    let real = files.writable(path)?;
    let failed = |cause| failure(path, &cause);
    let reader = files.open(&real).map_err(failed)?;
    let metadata = reader.file.metadata().map_err(failed)?;
    if metadata.permissions().readonly() {
        return Err(format!("{path} is read-only. If it is meant to change, make it writable first."));
    }
    let mut before = Vec::new();
    if reader.take(MAX_EDITED_BYTES + 1).read_to_end(&mut before).map_err(failed)? as u64 > MAX_EDITED_BYTES {
        return Err(format!("{path} is over {} MiB, too large for edit. Use bash.", MAX_EDITED_BYTES >> 20));
    }
    let after = text::replace(&before, old_str, new_str).map_err(|mismatch| match mismatch {
        Mismatch::Binary => format!("{path} is not a text file. Use bash to change it."),
        Mismatch::Missing => format!(
            "`old_str` does not occur in {path}. View the file, and copy the text exactly, with its white space and \
             without line numbers."
        ),
        Mismatch::Ambiguous(_) if old_str.is_empty() => {
            "`old_str` is empty. To insert text, give a neighbouring line, and repeat it in `new_str`.".into()
        }
        Mismatch::Ambiguous(lines) => format!(
            "`old_str` occurs more than once in {path}, first on lines {lines:?}. Add neighbouring text to make it unique."
        ),
        Mismatch::Unchanged => "`old_str` and `new_str` are the same. Put the changed text in `new_str`.".into(),
        Mismatch::Unencodable => format!(
            "{path} is not UTF-8, and `new_str` has a character that Windows-1252 lacks. Leave it out, or convert the \
             file with iconv first."
        ),
    })?;
    Ok(Revision { before, after, real, metadata })
}

fn write(files: &Files, real: &Path, bytes: &[u8], replaced: Option<&Metadata>) -> io::Result<()> {
    let held = files.hold(real)?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    if replaced.is_none() {
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    }
    let mut draft = builder.prefix(".tenuto-").tempfile_in(held.path.parent().unwrap_or(&held.path))?;
    draft.write_all(bytes)?;
    if let Some(metadata) = replaced {
        #[cfg(unix)]
        {
            // Only root may give a file away, but a member may still keep its group.
            use std::os::unix::fs::{MetadataExt, fchown};
            let _ = fchown(draft.as_file(), None, Some(metadata.gid()));
            let _ = fchown(draft.as_file(), Some(metadata.uid()), None);
        }
        draft.as_file().set_permissions(metadata.permissions())?;
    }
    draft.as_file().sync_all()?;
    if replaced.is_some() { draft.persist(&held.path) } else { draft.persist_noclobber(&held.path) }?;
    Ok(())
}
