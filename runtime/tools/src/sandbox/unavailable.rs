//! On other systems, every call that asks for the sandbox is refused.

use std::io;
use std::path::{Path, PathBuf};

use super::Confinement;

pub fn check() -> io::Result<()> {
    Err(io::Error::other("It needs Linux. Run Tenuto there, or turn the sandbox off."))
}

pub fn can_mount() -> bool {
    false
}

pub fn enter(_: &Confinement, _: &[PathBuf]) -> io::Result<()> {
    check()
}

pub struct Directory(PathBuf);

impl Directory {
    pub fn hold(real: &Path) -> io::Result<Self> {
        check().map(|()| Self(real.into()))
    }

    pub fn path(&self) -> PathBuf {
        self.0.clone()
    }
}
