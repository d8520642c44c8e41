use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use uuid::Uuid;

use super::files;

/// This runtime's proof of life: a locked file. The operating system unlocks it when the process dies, however it
/// dies, so a dead owner's claims lapse at once and a live but slow one's never do.
pub(super) struct Presence {
    pub id: String,
    folder: PathBuf,
    /// Empty, unless it is a server's.
    lock: File,
}

impl Presence {
    /// The caller holds the lock for opening, so no other runtime is between creating its file and locking it.
    pub fn announce(folder: &Path) -> io::Result<Self> {
        let id = Uuid::new_v4().to_string();
        let lock = files::private_file().open(folder.join(&id))?;
        lock.lock()?;
        let presence = Self { id, folder: folder.into(), lock };
        for entry in fs::read_dir(folder)?.flatten() {
            if entry.file_name().to_str().is_some_and(|name| Uuid::try_parse(name).is_ok() && !presence.is_alive(name))
            {
                let _ = fs::remove_file(entry.path());
            }
        }
        Ok(presence)
    }

    pub fn is_alive(&self, runtime: &str) -> bool {
        if runtime == self.id {
            return true;
        }
        match Uuid::try_parse(runtime).map(|_| File::open(self.folder.join(runtime))) {
            Ok(Ok(file)) => matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock | TryLockError::Error(_))),
            Ok(Err(cause)) => cause.kind() != io::ErrorKind::NotFound,
            Err(_) => false,
        }
    }

    pub fn set_is_server(&self, is_server: bool) -> io::Result<()> {
        self.lock.set_len(is_server.into())
    }

    pub fn has_server(&self) -> io::Result<bool> {
        let mut marked = fs::read_dir(&self.folder)?.flatten().filter(|it| it.metadata().is_ok_and(|it| it.len() > 0));
        Ok(marked.any(|entry| entry.file_name().to_str().is_some_and(|name| self.is_alive(name))))
    }

    pub fn has_company(&self) -> io::Result<bool> {
        let mut entries = fs::read_dir(&self.folder)?.flatten();
        Ok(entries.any(|entry| entry.file_name().to_str().is_some_and(|name| name != self.id && self.is_alive(name))))
    }
}
