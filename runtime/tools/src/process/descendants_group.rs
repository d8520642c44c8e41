//! Without a subreaper, the command's process group stands for its descendants. One that leaves the group is missed.

use std::io;
use std::time::Duration;

use rustix::process::{self, Pid, Signal};

pub const ORPHAN_CHECK: Duration = Duration::from_millis(200);

pub fn adopt() -> io::Result<()> {
    Ok(())
}

/// Whether descendants may be left although no child is.
pub fn have_strays(command: Pid) -> bool {
    process::test_kill_process_group(command).is_ok()
}

/// A group's id is not given out again while the group has a member.
pub fn signal(command: Pid, signal: Signal) {
    let _ = process::kill_process_group(command, signal);
}
