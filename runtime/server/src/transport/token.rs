use std::io::{self, Write};
use std::path::Path;

use tenuto_protocol::{Error, ErrorCode, Result, Secret};
use uuid::Uuid;

const VARIABLES: [&str; 2] = ["COPILOT_CONNECTION_TOKEN", "TENUTO_TOKEN"];

/// The owner's token: from the environment, else from a file that only this user can read.
pub(crate) fn owner_token(home: &Path) -> Result<Secret> {
    if let Some(token) = VARIABLES.into_iter().find_map(crate::environment::variable) {
        return Ok(token.into());
    }
    let file = home.join("token");
    let refuse = |cause: &dyn std::fmt::Display| {
        let message = format!("Cannot use the token file {}: {cause}. Delete it, or set TENUTO_TOKEN.", file.display());
        Error::new(ErrorCode::InvalidConfig, message)
    };
    let text =
        make_if_missing(home, &file).and_then(|()| std::fs::read_to_string(&file)).map_err(|cause| refuse(&cause))?;
    let token = text.trim_start_matches('\u{feff}').trim();
    if token.is_empty() {
        return Err(refuse(&"it is empty"));
    }
    tracing::info!("clients must connect with the token in {}", file.display());
    Ok(token.to_owned().into())
}

/// The file appears whole or not at all, so runtimes that start together agree on one token.
fn make_if_missing(home: &Path, file: &Path) -> io::Result<()> {
    if file.exists() {
        return Ok(());
    }
    tenuto_store::create_private_folder(home)?;
    let mut draft = tempfile::NamedTempFile::new_in(home)?;
    writeln!(draft, "{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple())?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(file) {
        Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => Err(failure.error),
        _ => Ok(()),
    }
}
