//! The process that stands in for the runtime under a detached command.
//!
//! It starts the command's supervisor, writes the output to disk, holds the command to its lifetime, and notes its end.
//! Runtimes reach it through a named pipe, so none of them ever signals a process that it did not start. If the keeper
//! is killed, the supervisor ends the command, as it does when a runtime is.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{Stdio, exit};
use std::time::Duration;

use nix::sys::stat::Mode;
use rustix::fs::OFlags;
use serde::{Deserialize, Serialize};
use tenuto_protocol::Timestamp;
use tokio::net::unix::pipe;

use super::follow::{CONTROL, END, End};
use super::{CommandFolder, DETACHED, Recorder, SERVER, create_private};
use crate::process::{Happening, Launch, Running, this_executable};

const KEEP: &str = "--internal-keep";
const PLAN: &str = "TENUTO_INTERNAL_PLAN";
const STARTED: &str = "started";
/// The lifetime ends by the wall clock, which can jump, and goes on while the machine sleeps.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);

#[derive(Serialize, Deserialize)]
struct Plan {
    launch: Launch,
    folder: CommandFolder,
    ends_at: Timestamp,
    /// The file that holds a long command.
    script: Option<PathBuf>,
}

/// Returns once the command runs, and no longer depends on this process. It blocks, and needs a tokio runtime.
pub fn start(
    launch: Launch,
    script: Option<PathBuf>,
    folder: CommandFolder,
    ends_at: Timestamp,
    server: &str,
) -> io::Result<()> {
    folder.create()?;
    let control = folder.0.join(CONTROL);
    nix::unistd::mkfifo(&control, Mode::S_IRUSR | Mode::S_IWUSR)?;
    // The keeper inherits the pipe open, so there is no moment in which it lives and looks dead.
    let control = File::options().read(true).write(true).open(control)?;
    folder.list_as_detached(server)?;

    let (mut answer, answering) = io::pipe()?;
    let mut command = tokio::process::Command::from(this_executable(KEEP)?);
    for name in &launch.secret_variables {
        command.env_remove(name);
    }
    command.env(PLAN, serde_json::to_string(&Plan { launch, folder, ends_at, script })?);
    // Tokio reaps a child whose handle was dropped.
    command.stdin(control).stdout(answering).stderr(Stdio::null()).spawn()?;
    drop(command);
    let mut said = String::new();
    answer.read_to_string(&mut said)?;
    if said == STARTED { Ok(()) } else { Err(io::Error::other(format!("its keeper did not start ({said})"))) }
}

/// In a keeper it does not return.
pub fn keep_if_asked() {
    if std::env::args_os().nth(1).is_none_or(|role| role != KEEP) {
        return;
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    if let Err(cause) = runtime.and_then(|runtime| runtime.block_on(keep())) {
        let _ = write!(io::stdout(), "{cause}").and_then(|()| io::stdout().flush());
        exit(1);
    }
    exit(0);
}

async fn keep() -> io::Result<()> {
    let plan: Plan = serde_json::from_str(&std::env::var(PLAN).map_err(io::Error::other)?)?;
    // Leaves the terminal, and the process group that a signal to the runtime may be aimed at.
    rustix::process::setsid()?;
    let control = pipe::Receiver::from_owned_fd(io::stdin().as_fd().try_clone_to_owned()?)?;
    let mut running = Running::start(plan.launch).map_err(io::Error::other)?;
    // The runtime may have died already, which changes nothing.
    let _ = write!(io::stdout(), "{STARTED}").and_then(|()| io::stdout().flush());
    rustix::stdio::dup2_stdout(File::options().write(true).open("/dev/null")?)?;

    let mut recorder = Recorder::new(plan.folder.clone());
    let mut stopped_because = None;
    let end = loop {
        let pause = plan.ends_at.since(Timestamp::now());
        if pause.is_zero() && stopped_because.is_none() {
            stopped_because = Some("The job was stopped, because its lifetime was over.");
            running.stop();
        }
        tokio::select! {
            happening = running.next() => match (happening, stopped_because) {
                // The folder of a command that was told to stop may have been erased, and must not come back.
                (Ok(Happening::Printed(text)), _) if plan.folder.0.exists() => drop(recorder.add(&text)),
                (Ok(Happening::Printed(_) | Happening::LeftRunning(_)), _) => {}
                (Ok(Happening::Ended(code)), None) => break End { text: format!("[exit code {code}]"), is_error: code != 0 },
                (Ok(Happening::Ended(_)), Some(reason)) => break End { text: reason.into(), is_error: true },
                (Err(text), _) => break End { text, is_error: true },
            },
            _ = control.readable(), if stopped_because.is_none() => {
                if control.try_read(&mut [0; 64]).is_ok() {
                    stopped_because = Some("The job was stopped.");
                    running.stop();
                }
            }
            () = tokio::time::sleep(pause.min(LONGEST_SLEEP)), if stopped_because.is_none() => {}
        }
    };
    let _ = plan.script.map(fs::remove_file);
    let mut file = File::create(plan.folder.0.join(END))?;
    file.write_all(&serde_json::to_vec(&end)?)?;
    file.sync_all()
}

impl CommandFolder {
    /// Whether a keeper still has the command.
    pub fn is_alive(&self) -> bool {
        self.open_control().is_ok()
    }

    /// Returns whether there was a keeper to ask.
    pub fn ask_to_stop(&self) -> bool {
        let Ok(mut control) = self.open_control() else { return false };
        let _ = control.write(b"\n");
        true
    }

    /// This fails at once for a pipe that nobody reads.
    fn open_control(&self) -> io::Result<File> {
        File::options().write(true).custom_flags(OFlags::NONBLOCK.bits() as i32).open(self.0.join(CONTROL))
    }

    fn list_as_detached(&self, server: &str) -> io::Result<()> {
        let root = self.0.ancestors().nth(2).ok_or(io::ErrorKind::InvalidInput)?;
        let within_root = self.0.strip_prefix(root).map_err(io::Error::other)?;
        let link = root.join(DETACHED).join(self.0.file_name().unwrap_or_default());
        fs::write(self.0.join(SERVER), server)?;
        let list = || {
            create_private(&root.join(DETACHED))?;
            symlink(Path::new("..").join(within_root), &link)
        };
        // A runtime that finds the list empty removes it, which may fall between the two steps.
        list().or_else(|_| list())
    }
}
