//! What a sandbox keeps from a session's tools.

use std::path::{Path, PathBuf};

use crate::{Options, Runtime};

/// The folders at the root that programs need in order to run.
const SYSTEM: &[&str] = &["bin", "dev", "etc", "lib", "lib32", "lib64", "nix", "opt", "run", "sbin", "sys", "usr"];
/// The places within those that hold other processes' data.
const PRIVATE_IN_SYSTEM: [&str; 4] = ["/dev/shm", "/run/credentials", "/run/secrets", "/run/user"];

impl Runtime {
    /// The runtime's own files, and the workspaces of other tenants.
    pub fn secret_paths(&self) -> Vec<PathBuf> {
        let Options { home, config, .. } = &self.options;
        std::iter::once(home.as_path())
            .chain(config.file())
            .chain(config.tls_key.as_deref())
            .chain(config.workspaces.foreign())
            .map(Into::into)
            .collect()
    }

    pub fn is_secret(&self, path: &Path) -> bool {
        let mut secrets = self.secret_paths().into_iter().flat_map(|secret| secret.canonicalize());
        secrets.any(|secret| path.canonicalize().is_ok_and(|real| real.starts_with(secret)))
    }

    /// No list could name all that is another's, so a tenant sees only the system, besides the folders that it may write.
    pub fn hidden_from_tools_in(&self, directory: &Path) -> std::io::Result<Vec<PathBuf>> {
        let mut hidden = self.secret_paths();
        if self.tenant().is_operator() {
            return Ok(hidden);
        }
        let directory = directory.canonicalize()?;
        for entry in std::fs::read_dir("/")? {
            let path = entry?.path();
            if !path.is_symlink() && path != directory && !SYSTEM.iter().any(|name| path.ends_with(name)) {
                hidden.push(path);
            }
        }
        hidden.extend(PRIVATE_IN_SYSTEM.map(PathBuf::from));
        Ok(hidden)
    }
}
