//! Where in the state folder everything is kept.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use tenuto_protocol::{SessionId, Timestamp};

use crate::digest;

/// One tenant's part of the state folder.
#[derive(Clone)]
pub struct Archives(PathBuf);

/// What is kept for one session.
#[derive(Clone)]
pub struct Archive {
    pub(super) all: Archives,
    pub owner: Owner,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Owner {
    pub session: SessionId,
    /// An id can be used again after another machine has deleted its session, so this tells the two apart.
    pub began: Timestamp,
}

impl Archives {
    pub fn new(state_folder: &Path, tenant: &str) -> Self {
        Self(state_folder.join("rewind").join(name_for(tenant.as_bytes())))
    }

    pub fn of(&self, session: SessionId, began: Timestamp) -> Archive {
        Archive { all: self.clone(), owner: Owner { session, began } }
    }

    /// Erases a session's copies, and the mirrors that it used. Other sessions make those again when they need them.
    pub fn erase(&self, session: &SessionId) -> io::Result<()> {
        let folder = self.folder_of(session);
        for used in fs::read_dir(folder.join("mirrors")).into_iter().flatten() {
            unless_missing(fs::remove_dir_all(self.mirrors().join(used?.file_name())))?;
        }
        unless_missing(fs::remove_file(self.journal_of(session)))?;
        unless_missing(fs::remove_dir_all(folder))
    }

    pub fn has_any_of(&self, session: &SessionId) -> bool {
        self.folder_of(session).exists()
    }

    pub(super) fn mirrors(&self) -> PathBuf {
        self.0.join("mirrors")
    }

    pub(super) fn journals(&self) -> PathBuf {
        self.0.join("journals")
    }

    pub(super) fn journal_of(&self, session: &SessionId) -> PathBuf {
        self.journals().join(name_for(session.as_str().as_bytes()))
    }

    fn folder_of(&self, session: &SessionId) -> PathBuf {
        self.0.join("sessions").join(name_for(session.as_str().as_bytes()))
    }
}

impl Archive {
    pub(super) fn folder(&self) -> PathBuf {
        self.all.folder_of(&self.owner.session).join(self.owner.began.millis().to_string())
    }

    pub(super) fn copies_folder(&self) -> PathBuf {
        self.folder().join("copies")
    }

    pub(super) fn pending_folder(&self) -> PathBuf {
        self.folder().join("pending")
    }

    pub(super) fn make_folders(&self) -> io::Result<()> {
        make_private(&self.copies_folder())?;
        make_private(&self.pending_folder())
    }

    /// Gives the folder of a directory's mirror, and notes that it is to be erased with this session.
    pub(super) fn use_mirror_of(&self, directory: &Path) -> io::Result<PathBuf> {
        let name = name_for(directory.as_os_str().as_encoded_bytes());
        // This fails once the session has been erased, and so no mirror is made that nobody would erase.
        fs::metadata(self.folder())?;
        make_private(&self.all.folder_of(&self.owner.session).join("mirrors").join(&name))?;
        Ok(self.all.mirrors().join(name))
    }
}

pub(super) fn make_private(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

pub(super) fn unless_missing(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

fn name_for(text: &[u8]) -> String {
    let mut name = digest::sha256(&[text]);
    name.truncate(32);
    name
}
