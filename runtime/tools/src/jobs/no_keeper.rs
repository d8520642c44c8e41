//! Where commands have no supervisor, none can be detached.

use std::io;
use std::path::PathBuf;

use tenuto_protocol::Timestamp;

use super::CommandFolder;
use crate::process::Launch;

pub fn start(_: Launch, _: Option<PathBuf>, _: CommandFolder, _: Timestamp, _: &str) -> io::Result<()> {
    Err(io::Error::other("this system has no detached commands"))
}

pub fn keep_if_asked() {}

impl CommandFolder {
    pub fn is_alive(&self) -> bool {
        false
    }

    pub fn ask_to_stop(&self) -> bool {
        false
    }
}
