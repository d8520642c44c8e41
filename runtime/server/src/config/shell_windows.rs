//! A command line in `cmd.exe`, in a job object of its own.

use std::io;
use std::process::ExitStatus;

use process_wrap::tokio::{ChildWrapper, CommandWrap, JobObject};
use tokio::process::{ChildStdout, Command};

pub fn command(line: &str) -> Command {
    let mut command = Command::new("cmd.exe");
    // With `/S`, the shell takes off the outer quotes and reads the rest as it was written.
    command.raw_arg(format!("/D /S /C \"{line}\""));
    command
}

/// A command that is given up on is killed, with whatever it started.
pub struct Running(Box<dyn ChildWrapper>);

impl Running {
    pub fn start(command: Command) -> io::Result<Self> {
        CommandWrap::from(command).wrap(JobObject).spawn().map(Self)
    }

    pub fn take_stdout(&mut self) -> Option<ChildStdout> {
        self.0.stdout().take()
    }

    /// Waits for the shell alone, which may leave a helper running.
    pub async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.0.inner_mut().wait().await
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // A child that has been waited for has no id.
        if self.0.id().is_some() {
            let _ = self.0.start_kill();
        }
    }
}
