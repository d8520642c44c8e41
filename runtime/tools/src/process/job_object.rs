//! On Windows a job object does the supervisor's work. It holds every process that the command starts, and the system
//! ends them all when it is told to, or when the runtime dies and so lets go of the object.

use std::io;
use std::process::Command;

use process_wrap::tokio::{ChildWrapper, CommandWrap, JobObject, KillOnDrop};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::time::{Instant, timeout_at};

use super::{Happening, LINGER, Launch};

pub struct Child {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<ChildStdout>,
    pub stderr: Option<ChildStderr>,
    job: Box<dyn ChildWrapper>,
    keeps_leftovers: bool,
    exited_at: Option<Instant>,
    has_told: bool,
}

pub fn command(launch: &Launch) -> io::Result<Command> {
    if let Some(confinement) = &launch.confinement {
        confinement.enter(&[])?;
    }
    let mut command = Command::new(&launch.program);
    command.args(&launch.arguments);
    Ok(command)
}

/// The command stays suspended until it is in the job object, so nothing that it starts is left outside.
pub fn start(command: tokio::process::Command, launch: &Launch) -> io::Result<Child> {
    let mut job = CommandWrap::from(command).wrap(KillOnDrop).wrap(JobObject).spawn()?;
    let (stdin, stdout, stderr) = (job.stdin().take(), job.stdout().take(), job.stderr().take());
    Ok(Child { stdin, stdout, stderr, job, keeps_leftovers: launch.keeps_leftovers, exited_at: None, has_told: false })
}

pub fn ask_to_stop(child: &mut Child) {
    child.keeps_leftovers = false;
    let _ = child.job.start_kill();
}

/// Gives [`Happening::LeftRunning`] at most once, and then [`Happening::Ended`]. Cancel safe.
pub async fn watch(child: &mut Child) -> io::Result<Happening> {
    let code = child.job.inner_mut().wait().await?.code().unwrap_or(1);
    if !child.keeps_leftovers {
        ask_to_stop(child);
    } else if !child.has_told {
        let exited_at = *child.exited_at.get_or_insert_with(Instant::now);
        if timeout_at(exited_at + LINGER, child.job.wait()).await.is_err() {
            child.has_told = true;
            return Ok(Happening::LeftRunning(code));
        }
    }
    child.job.wait().await?;
    Ok(Happening::Ended(code))
}
