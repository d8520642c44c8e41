//! This process's stdin and stdout, as the two halves of a connection.

use std::fs::File;
use std::io;

use tokio::io::{AsyncRead, AsyncWrite};

type Halves = (Box<dyn AsyncRead + Send + Unpin>, Box<dyn AsyncWrite + Send + Unpin>, Unblocked);

/// What is to block again after the halves' last use: the mode is shared with whichever program has the pipe next.
#[derive(Default)]
pub(super) struct Unblocked(#[cfg(unix)] Vec<socket2::Socket>);

#[cfg(unix)]
impl Drop for Unblocked {
    fn drop(&mut self) {
        for descriptor in &self.0 {
            let _ = descriptor.set_nonblocking(false);
        }
    }
}

/// Pipes, and the sockets that Node gives in their place, are polled. That spares two threads and a hop each way.
#[cfg(unix)]
pub(super) fn open() -> io::Result<Halves> {
    use std::os::fd::AsFd;
    use std::os::unix::fs::FileTypeExt;

    use tokio::net::unix::pipe::{Receiver, Sender};

    let input = File::from(io::stdin().as_fd().try_clone_to_owned()?);
    let output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    let kinds = [input.metadata()?.file_type(), output.metadata()?.file_type()];
    if !kinds.iter().all(|kind| kind.is_fifo() || kind.is_socket()) {
        return Ok(through_threads(output));
    }
    let mut unblocked = Unblocked::default();
    for descriptor in [&input, &output].map(socket2::SockRef::from) {
        if !descriptor.nonblocking()? {
            unblocked.0.push(descriptor.try_clone()?);
            descriptor.set_nonblocking(true)?;
        }
    }
    Ok((Box::new(Receiver::from_file_unchecked(input)?), Box::new(Sender::from_file_unchecked(output)?), unblocked))
}

#[cfg(not(unix))]
pub(super) fn open() -> io::Result<Halves> {
    use std::os::windows::io::AsHandle;

    Ok(through_threads(io::stdout().as_handle().try_clone_to_owned()?.into()))
}

/// The usual stdout flushes at each newline, and so would wake the client for a frame's header alone.
fn through_threads(output: File) -> Halves {
    (Box::new(tokio::io::stdin()), Box::new(tokio::fs::File::from(output)), Unblocked::default())
}
