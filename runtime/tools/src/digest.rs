//! A short name for some content, which no other content can be made to have.

use ring::digest::{Context, SHA256};

/// The SHA-256 of the parts, one after another, in hexadecimal.
pub fn sha256(parts: &[&[u8]]) -> String {
    let mut digest = Context::new(&SHA256);
    for part in parts {
        digest.update(part);
    }
    digest.finish().as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}
