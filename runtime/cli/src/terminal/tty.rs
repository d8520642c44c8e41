//! The controlling terminal, which is there even when the standard streams lead elsewhere.

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::termios::{
    FlushArg, InputFlags, LocalFlags, SetArg, SpecialCharacterIndices, Termios, tcflush, tcgetattr, tcsetattr,
};
use nix::unistd::{getpgrp, tcgetpgrp};

use super::Style;

const PATH: &str = "/dev/tty";
/// A blocking read could not be withdrawn, and not every system's event queue takes this device.
const LOOK_FOR_LINE: Duration = Duration::from_millis(25);
const BRACKETED_PASTE_ON: &str = "\x1b[?2004h";
const BRACKETED_PASTE_OFF: &str = "\x1b[?2004l";

pub struct Tty {
    screen: File,
    keys: File,
    typed: Vec<u8>,
}

impl Tty {
    /// A job in the background has none, since reading would suspend it.
    pub fn open() -> Option<Self> {
        let keys = OpenOptions::new().read(true).custom_flags(libc::O_NONBLOCK).open(PATH).ok()?;
        let screen = OpenOptions::new().write(true).open(PATH).ok()?;
        (tcgetpgrp(&keys).ok()? == getpgrp()).then(|| Self { screen, keys, typed: Vec::new() })
    }

    pub fn write(&mut self, style: Style, text: &str) {
        let painted = style.paint(text, &self.screen);
        let _ = self.screen.write_all(painted.as_bytes());
    }

    pub fn discard_typing(&mut self) {
        self.typed.clear();
        let _ = tcflush(&self.keys, FlushArg::TCIFLUSH);
    }

    /// Gives `None` at Ctrl-D, or when the terminal has gone. It is cancel-safe.
    pub async fn read_line(&mut self) -> Option<String> {
        let mut piece = [0; 4096];
        while !self.typed.ends_with(b"\n") && !self.typed.ends_with(b"\r") {
            match self.keys.read(&mut piece) {
                Ok(length @ 1..) => self.typed.extend(&piece[..length]),
                Err(cause) if cause.kind() == ErrorKind::WouldBlock => tokio::time::sleep(LOOK_FOR_LINE).await,
                _ => return None,
            }
        }
        Some(String::from_utf8_lossy(&std::mem::take(&mut self.typed)).trim().into())
    }
}

/// The terminal's settings from before a prompt. They hold again once this is dropped.
pub struct Modes(Tty, Termios);

impl Modes {
    pub fn save() -> Option<Self> {
        let tty = Tty::open()?;
        tcgetattr(&tty.keys).ok().map(|settings| Self(tty, settings))
    }

    /// With `for_editor`, each key can be read at once and is not shown, as a line editor has it.
    pub fn show_prompt(&mut self, text: &str, for_editor: bool) {
        if for_editor {
            let mut raw = self.1.clone();
            raw.local_flags -= LocalFlags::ICANON | LocalFlags::ECHO | LocalFlags::ISIG | LocalFlags::IEXTEN;
            raw.input_flags -= InputFlags::ICRNL | InputFlags::IXON;
            raw.control_chars[SpecialCharacterIndices::VMIN as usize] = 1;
            raw.control_chars[SpecialCharacterIndices::VTIME as usize] = 0;
            let _ = tcsetattr(&self.0.keys, SetArg::TCSANOW, &raw);
            self.0.write(Style::Plain, BRACKETED_PASTE_ON);
        }
        self.0.write(Style::Plain, text);
    }

    pub fn erase_prompt(&mut self) {
        self.0.write(Style::Plain, if super::takes_controls(&self.0.screen) { "\r\x1b[K" } else { "\n" });
    }

    /// It leaves the key unread, and returns too if the terminal has gone.
    pub async fn key_pressed(&self) {
        while poll(&mut [PollFd::new(self.0.keys.as_fd(), PollFlags::POLLIN)], PollTimeout::ZERO) == Ok(0) {
            tokio::time::sleep(LOOK_FOR_LINE).await;
        }
    }
}

impl Drop for Modes {
    fn drop(&mut self) {
        let _ = tcsetattr(&self.0.keys, SetArg::TCSANOW, &self.1);
        if super::takes_controls(&self.0.screen) {
            self.0.write(Style::Plain, BRACKETED_PASTE_OFF);
        }
    }
}

/// What goes into a pipe may come out on the terminal, as it does through `tee`.
pub fn is_stdout_piped_at_terminal() -> bool {
    let kind = io::stdout().as_fd().try_clone_to_owned().and_then(|stdout| File::from(stdout).metadata());
    !kind.is_ok_and(|it| it.is_file()) && File::open(PATH).is_ok()
}

/// Finds out without writing anything.
pub fn has_stdout_lost_its_reader() -> bool {
    let stdout = io::stdout();
    let mut watched = [PollFd::new(stdout.as_fd(), PollFlags::empty())];
    poll(&mut watched, PollTimeout::ZERO).is_ok()
        && watched[0].revents().is_some_and(|events| events.intersects(PollFlags::POLLERR | PollFlags::POLLHUP))
}
