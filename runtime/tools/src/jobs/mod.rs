//! What commands leave on disk, so that it outlasts their turn and their runtime.
//!
//! ```text
//! ROOT/SESSION/CALL/0, 1, …    the output, in segments
//! ROOT/SESSION/CALL/control    a detached command's keeper reads this pipe for as long as it lives
//! ROOT/SESSION/CALL/end        how a detached command ended
//! ROOT/SESSION/CALL/server     the database server that has its session, while there is the link below
//! ROOT/detached/CALL           a link to that folder, until its session knows of the end
//! ```
//!
//! A later release reads what a keeper of this one writes, so this layout is a stored format.

mod follow;
#[cfg(unix)]
mod keeper;
#[cfg(not(unix))]
#[path = "no_keeper.rs"]
mod keeper;
mod output;

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};
use tenuto_protocol::{CallId, SessionId, Timestamp};
use tokio::sync::mpsc::Sender;

pub(crate) use self::keeper::{keep_if_asked, start as start_detached};
pub use self::output::Piece;
pub(crate) use self::output::Recorder;
use crate::digest;

const DETACHED: &str = "detached";
const SERVER: &str = "server";

/// What a command has to say before it ends.
#[derive(Debug)]
pub enum Progress {
    Printed(Piece),
    /// Its turn should wait no longer. This has its output so far, as the model should read it, and the reason.
    StillRunning(Piece),
    /// A detached command has been found alive.
    Found,
}

/// What a call of `bash` needs beside its arguments.
pub struct CommandSetting {
    pub folder: CommandFolder,
    pub progress: Sender<Progress>,
    /// Without this, only a `timeout` of its own makes a job of the command.
    pub has_usual_timeout: bool,
    /// When it has to end if it detaches. It may not detach without one.
    pub detached_until: Option<Timestamp>,
    /// See [`JobsFolder::server`].
    pub server: String,
}

impl CommandSetting {
    /// For a call outside any session. It never becomes a job, and its output is kept in `folder`.
    pub fn unwatched(folder: &Path) -> Self {
        let (progress, _) = tokio::sync::mpsc::channel(1);
        let folder = CommandFolder(folder.into());
        Self { folder, progress, has_usual_timeout: false, detached_until: None, server: String::new() }
    }
}

/// The commands of one tenant. It lies in the state folder, out of a sandboxed command's reach.
#[derive(Clone)]
pub struct JobsFolder {
    root: PathBuf,
    /// Databases of one name share the folder, so a detached command notes the server that its own is on.
    pub server: String,
}

/// A detached command whose session may not know of its end.
pub struct Detached {
    pub call: CallId,
    pub folder: CommandFolder,
    pub is_alive: bool,
    pub names_other_server: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct CommandFolder(PathBuf);

/// Every method that touches the disk blocks.
impl JobsFolder {
    pub fn new(root: PathBuf, server: String) -> Self {
        Self { root, server }
    }

    pub fn command(&self, session: &SessionId, call: &CallId) -> CommandFolder {
        CommandFolder(self.of_session(session).join(call.as_str()))
    }

    /// It is quick, and false from the first time that [`Self::detached`] finds none until one is started.
    pub fn has_detached(&self) -> bool {
        self.root.join(DETACHED).exists()
    }

    pub fn detached(&self) -> Vec<Detached> {
        let mut found = Vec::new();
        for link in fs::read_dir(self.root.join(DETACHED)).into_iter().flatten().flatten() {
            let Ok(call) = link.file_name().into_string() else { continue };
            let folder = CommandFolder(link.path());
            let names_other_server = self.names_other_server(&folder);
            found.push(Detached { call: call.into(), is_alive: folder.is_alive(), names_other_server, folder });
        }
        if found.is_empty() {
            // This fails, as it should, if a command has just been listed.
            let _ = fs::remove_dir(self.root.join(DETACHED));
        }
        found
    }

    /// Notes that a detached command's session is on this server.
    pub fn adopt(&self, command: &CommandFolder) {
        let _ = fs::write(command.0.join(SERVER), &self.server);
    }

    pub fn unlist(&self, call: &CallId) {
        let link = self.root.join(DETACHED).join(call.as_str());
        let _ = fs::remove_file(link.join(SERVER));
        let _ = fs::remove_file(link);
    }

    /// It spares the detached commands of a session that has the same id in another database.
    pub fn erase_session(&self, session: &SessionId) {
        for entry in fs::read_dir(self.of_session(session)).into_iter().flatten().flatten() {
            let command = CommandFolder(entry.path());
            if !self.names_other_server(&command) {
                command.erase();
            }
        }
    }

    fn names_other_server(&self, command: &CommandFolder) -> bool {
        fs::read_to_string(command.0.join(SERVER)).is_ok_and(|server| server != self.server)
    }

    /// A session's id may hold any character.
    fn of_session(&self, session: &SessionId) -> PathBuf {
        self.root.join(digest::sha256(&[session.as_str().as_bytes()]))
    }
}

impl CommandFolder {
    /// A detached command is first told to end, since nobody could reach it afterwards.
    pub fn erase(&self) {
        self.ask_to_stop();
        let _ = fs::remove_dir_all(&self.0);
        // This fails, as it should, while the session has another command.
        let _ = self.0.parent().map(fs::remove_dir);
    }

    fn create(&self) -> io::Result<()> {
        // The session's folder may be removed between the two steps, along with its last other command.
        create_private(&self.0).or_else(|_| create_private(&self.0))
    }
}

fn create_private(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}
