use std::io;

use super::Confinement;

pub fn enter(_: &Confinement) -> io::Result<()> {
    Err(io::Error::other("It needs Linux. Run Tenuto there, or turn the sandbox off."))
}
