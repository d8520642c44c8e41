//! The writing end of the socket pair that wakes Python's event loop.

#![allow(unsafe_code)]

use std::io::Write;

pub use platform::Socket;

pub fn through(socket: Socket) -> impl Fn() + Send + Sync {
    // SAFETY: Python has detached the socket, so nothing else uses or closes it.
    let stream = unsafe { platform::adopt(socket) };
    // A full socket has woken its reader already, and a closed one has none.
    move || drop((&stream).write(&[0]))
}

#[cfg(unix)]
mod platform {
    use std::os::fd::{FromRawFd, RawFd};
    use std::os::unix::net::UnixStream;

    pub type Socket = RawFd;

    pub unsafe fn adopt(socket: Socket) -> UnixStream {
        unsafe { UnixStream::from_raw_fd(socket) }
    }
}

#[cfg(windows)]
mod platform {
    use std::net::TcpStream;
    use std::os::windows::io::{FromRawSocket, RawSocket};

    pub type Socket = RawSocket;

    pub unsafe fn adopt(socket: Socket) -> TcpStream {
        let stream = unsafe { TcpStream::from_raw_socket(socket) };
        let _ = stream.set_nodelay(true);
        stream
    }
}
