//! Commands whose processes cannot outlive their owner.
//!
//! Each command runs under a supervisor, which is this executable again. The supervisor ends all its descendants when
//! it is told to, when the runtime dies, and unless they may go on, when the command exits. It exits last, so its exit
//! means that all are gone. On Windows a job object takes its place.

mod bash_program;
#[cfg(target_os = "linux")]
#[path = "descendants_linux.rs"]
mod descendants;
#[cfg(all(unix, not(target_os = "linux")))]
#[path = "descendants_group.rs"]
mod descendants;
mod running;
#[cfg(unix)]
mod supervisor;
#[cfg(windows)]
#[path = "job_object.rs"]
mod supervisor;

use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

pub(crate) use self::bash_program::bash_program;
pub(crate) use self::running::{Happening, Running};
pub use crate::sandbox::Confinement;

/// The exit code of a command that never ran.
pub(crate) const CANNOT_START: i32 = 127;
/// Starts each line that the supervisor itself writes to stderr.
pub(crate) const COMPLAINT: &str = "tenuto: ";
/// Starts the line with which the supervisor says that the command has exited, with this code, and left others running.
const LEFT_RUNNING: &str = "tenuto: others run on after exit code ";
/// What ends this soon after the command, such as the far end of a pipe, was not left running.
const LINGER: Duration = Duration::from_millis(200);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Launch {
    pub program: String,
    pub arguments: Vec<String>,
    pub directory: PathBuf,
    /// Taken out of the environment that the command inherits.
    pub secret_variables: Vec<String>,
    /// Set after that, so a secret can be handed over on purpose.
    pub variables: Vec<(String, String)>,
    pub confinement: Option<Confinement>,
    /// What the command leaves running goes on, until it ends or is stopped.
    pub keeps_leftovers: bool,
}

/// A running command. Dropping it stops the command, without waiting.
pub struct Process {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
    supervisor: supervisor::Child,
}

/// A program that cannot be started shows as the exit code 127, with the cause on its stderr. On Windows it is an error.
pub fn spawn(launch: Launch) -> io::Result<Process> {
    let mut command = Command::from(supervisor::command(&launch)?);
    for name in &launch.secret_variables {
        command.env_remove(name);
    }
    command.envs(launch.variables.iter().cloned()).current_dir(&launch.directory);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut supervisor = supervisor::start(command, &launch)?;
    let (stdin, stdout, stderr) = (supervisor.stdin.take(), supervisor.stdout.take(), supervisor.stderr.take());
    Ok(Process { stdin, stdout, stderr, supervisor })
}

/// A command that starts this executable again, in one of its internal roles.
pub fn this_executable(role: &str) -> io::Result<std::process::Command> {
    // The link still works after an upgrade has replaced the file.
    let path = if cfg!(target_os = "linux") { "/proc/self/exe".into() } else { std::env::current_exe()? };
    let mut command = std::process::Command::new(path);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::arg0(&mut command, "supervisor");
    command.arg(role);
    Ok(command)
}

/// Must come first in the `main` of an executable that calls [`spawn`]. In a supervisor it does not return.
pub fn supervise_if_asked() {
    #[cfg(unix)]
    supervisor::run_if_asked();
    crate::jobs::keep_if_asked();
}

impl Process {
    /// Waits until the command and all that it started are gone. A death by signal N gives 128 + N. Cancel safe.
    pub async fn wait(&mut self) -> io::Result<i32> {
        loop {
            if let Happening::Ended(code) = supervisor::watch(&mut self.supervisor).await? {
                return Ok(code);
            }
        }
    }

    /// Sends every process SIGTERM, and SIGKILL a second later, and waits until they are gone. Windows kills at once.
    pub async fn stop(&mut self) -> io::Result<i32> {
        supervisor::ask_to_stop(&mut self.supervisor);
        self.wait().await
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        supervisor::ask_to_stop(&mut self.supervisor);
    }
}
