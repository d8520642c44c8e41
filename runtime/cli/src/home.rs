use std::path::PathBuf;

use tenuto_protocol::{Error, ErrorCode, Result};

/// Where the store, the token and `tenuto.toml` live.
pub fn state_folder() -> Result<PathBuf> {
    let named = ["TENUTO_HOME", "COPILOT_HOME"]
        .iter()
        .filter_map(std::env::var_os)
        .find(|it| !it.as_encoded_bytes().trim_ascii().is_empty());
    let folder = named.map(PathBuf::from).or_else(|| Some(dirs::data_local_dir()?.join("tenuto")));
    folder
        .and_then(|folder| std::path::absolute(folder).ok())
        .ok_or_else(|| Error::new(ErrorCode::InvalidConfig, "There is no folder to keep state in. Set TENUTO_HOME."))
}
