//! Puts bytes into a file. They are written beside it and renamed, so a crash leaves the old file or the new.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

/// Fails if the file exists.
pub fn new_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let draft = write_draft(builder, path, bytes)?;
    draft.as_file().sync_all()?;
    draft.persist_noclobber(path)?;
    Ok(())
}

/// Changes the content of `original`, which is open at `path`, and nothing else about it.
pub fn over(original: &File, path: &Path, bytes: &[u8]) -> io::Result<()> {
    let draft = write_draft(tempfile::Builder::new(), path, bytes)?;
    let can_stand_in = copy_attributes(original, draft.as_file()).is_ok();
    draft.as_file().sync_all()?;
    if can_stand_in {
        draft.persist(path)?;
        return Ok(());
    }
    // The draft stays until this is done, so the whole content is on the disk whenever a crash comes.
    let mut file = super::files::options().write(true).open(path)?;
    let written = file.write_all(bytes).and_then(|()| file.set_len(bytes.len() as u64)).and_then(|()| file.sync_all());
    if let Err(cause) = written {
        let (_, kept) = draft.keep()?;
        let name = kept.file_name().unwrap_or_default().display();
        return Err(io::Error::other(format!(
            "{cause}. It may be damaged, and its new content is beside it in {name}"
        )));
    }
    Ok(())
}

fn write_draft(mut builder: tempfile::Builder, path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let mut draft = builder.prefix(".tenuto-").tempfile_in(path.parent().unwrap_or(path))?;
    draft.write_all(bytes)?;
    Ok(draft)
}

/// Gives the draft the original's owner, mode and extended attributes, among which are access lists. It fails if a
/// rename would lose anything.
#[cfg(unix)]
fn copy_attributes(original: &File, draft: &File) -> io::Result<()> {
    use std::os::unix::fs::{MetadataExt, fchown};

    use xattr::FileExt;

    let metadata = original.metadata()?;
    if metadata.nlink() > 1 {
        return Err(io::Error::other("the file has other names"));
    }
    fchown(draft, Some(metadata.uid()), Some(metadata.gid()))?;
    // A file system without extended attributes cannot list them. A draft may have inherited some from its directory.
    for name in draft.list_xattr().into_iter().flatten() {
        if original.get_xattr(&name)?.is_none() {
            draft.remove_xattr(&name)?;
        }
    }
    for name in original.list_xattr().into_iter().flatten() {
        let value = original.get_xattr(&name)?;
        if value != draft.get_xattr(&name)? {
            draft.set_xattr(&name, &value.unwrap_or_default())?;
        }
    }
    draft.set_permissions(metadata.permissions())
}

#[cfg(not(unix))]
fn copy_attributes(original: &File, draft: &File) -> io::Result<()> {
    draft.set_permissions(original.metadata()?.permissions())
}
