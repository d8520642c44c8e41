//! What a person has said about starting the MCP servers that a workspace names.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::ServerFile;

/// The answers in a state folder. Each is a file, named after the workspace and the content that it is about.
#[derive(Clone, Debug, PartialEq)]
pub struct TrustStore {
    folder: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Trust {
    Granted,
    Declined,
}

impl TrustStore {
    pub fn in_state_folder(state_folder: &Path) -> Self {
        Self { folder: state_folder.join("trust") }
    }

    /// An answer that cannot be read counts as none.
    pub fn answer(&self, file: &ServerFile) -> Option<Trust> {
        let text = fs::read_to_string(self.folder.join(&file.digest)).ok()?;
        let word = text.split_whitespace().next()?;
        [Trust::Granted, Trust::Declined].into_iter().find(|trust| trust.word() == word)
    }

    pub fn remember(&self, file: &ServerFile, trust: Trust) -> io::Result<()> {
        let mut folder = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        folder.recursive(true).create(&self.folder)?;
        let mut draft = NamedTempFile::new_in(&self.folder)?;
        // The path is there for a person who looks for an answer to delete.
        writeln!(draft, "{} {}", trust.word(), file.path.display())?;
        draft.persist(self.folder.join(&file.digest))?;
        Ok(())
    }
}

impl Trust {
    fn word(self) -> &'static str {
        match self {
            Self::Granted => "trusted",
            Self::Declined => "declined",
        }
    }
}

/// The directory is part of it, since the same command may run a different program in another directory.
pub(super) fn digest(real_directory: &Path, text: &str) -> String {
    crate::digest::sha256(&[real_directory.as_os_str().as_encoded_bytes(), b"\0", text.as_bytes()])
}
