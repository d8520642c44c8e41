//! Where there is no supervisor, a command runs directly, and a stop reaches only its first process.

use std::io;
use std::process::{Command, ExitStatus};

use super::Launch;

pub fn command(launch: &Launch) -> io::Result<Command> {
    launch.confinement.as_ref().map_or(Ok(()), |confinement| confinement.enter())?;
    let mut command = Command::new(&launch.program);
    command.args(&launch.arguments);
    Ok(command)
}

pub fn ask_to_stop(child: &mut tokio::process::Child) {
    let _ = child.start_kill();
}

pub fn exit_code(status: ExitStatus) -> i32 {
    status.code().unwrap_or(1)
}
