//! What differs between platforms.

use std::fs::{DirBuilder, OpenOptions};
use std::io;
use std::path::Path;

/// Tells a file from another that later takes its name. `None` if there is no file.
pub(super) fn identity(path: &Path) -> Option<u64> {
    // Opening the file to ask would, on closing it, drop the locks that SQLite holds on it.
    let metadata = std::fs::metadata(path).ok()?;
    std::cfg_select! {
        unix => Some(std::os::unix::fs::MetadataExt::ino(&metadata)),
        _ => metadata.is_file().then_some(0),
    }
}

/// Makes a folder, and any above it, that only this user can enter.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(path)
}

pub(super) fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(false);
    options
}
