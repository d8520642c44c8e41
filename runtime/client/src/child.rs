//! What differs between platforms in starting a child.
//!
//! A terminal's Ctrl-C goes to its whole foreground group. What it should stop is the application's to decide, so the
//! child gets a group of its own.

pub(crate) use platform::{Stdin, spawn};

#[cfg(unix)]
mod platform {
    use std::os::fd::OwnedFd;
    use std::os::unix::net::UnixStream;

    use tokio::process::{Child, Command};

    /// Dropping it ends the child's input. A pipe would stay open in every fork of the application.
    pub type Stdin = tokio::net::unix::OwnedWriteHalf;

    pub fn spawn(mut command: Command) -> std::io::Result<(Child, Stdin)> {
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_nonblocking(true)?;
        let (_, stdin) = tokio::net::UnixStream::from_std(ours)?.into_split();
        Ok((command.stdin(OwnedFd::from(theirs)).process_group(0).spawn()?, stdin))
    }
}

#[cfg(windows)]
mod platform {
    use std::process::Stdio;

    use tokio::process::{Child, Command};

    pub type Stdin = tokio::process::ChildStdin;

    const CREATE_NEW_PROCESS_GROUP: u32 = 0x0000_0200;
    const CREATE_NO_WINDOW: u32 = 0x0800_0000;

    pub fn spawn(mut command: Command) -> std::io::Result<(Child, Stdin)> {
        let mut child =
            command.stdin(Stdio::piped()).creation_flags(CREATE_NEW_PROCESS_GROUP | CREATE_NO_WINDOW).spawn()?;
        let stdin = child.stdin.take().expect("stdin is piped");
        Ok((child, stdin))
    }
}
