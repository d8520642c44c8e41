use std::path::{Path, PathBuf};
use std::{fs, io};

use tenuto_protocol::Sandbox;

use crate::sandbox::{self, Confinement};
use crate::{Rules, paths};

/// Where a session's tools work, and what is kept from them.
#[derive(Clone, Default)]
pub struct Place {
    pub directory: PathBuf,
    /// Present only if it is enabled.
    pub sandbox: Option<Sandbox>,
    /// Hidden by the sandbox.
    pub secret_paths: Vec<PathBuf>,
    /// Kept out of every command's environment.
    pub secret_variables: Vec<String>,
    /// The session's own folder, outside the secret paths. It is made when first needed; the caller deletes it.
    pub scratch: PathBuf,
    /// Holds a search to the rules for each file that it comes upon.
    pub rules: Rules,
}

impl Place {
    /// The sandbox in real paths, or an error if it cannot be enforced. It blocks.
    pub fn confinement(&self) -> io::Result<Option<Confinement>> {
        let Some(sandbox) = &self.sandbox else { return Ok(None) };
        sandbox::check()?;
        let further = sandbox.writable.iter().flatten().map(|path| paths::absolute(&self.directory, path));
        let (mut writable, mut links_to) = (Vec::new(), Vec::new());
        for root in [self.directory.clone(), self.scratch.clone()].into_iter().chain(further) {
            let mut links = Vec::new();
            writable.push(paths::resolve_noting(&root, &mut links)?);
            links_to.push(links);
        }
        for (index, link) in links_to.iter().enumerate().flat_map(|(i, links)| links.iter().map(move |link| (i, link)))
        {
            if writable.iter().enumerate().any(|(other, root)| other != index && link.starts_with(root)) {
                let (link, cure) = (link.display(), "Name the directory by its real path.");
                return Err(sandbox::refusal(format!("A command could point the symlink {link} anywhere. {cure}")));
            }
        }
        let hidden = self.secret_paths.iter().map(|path| paths::resolve(path)).collect::<io::Result<Vec<_>>>()?;
        if let Some(both) = writable.iter().find(|root| hidden.contains(root)) {
            let both = both.display();
            return Err(sandbox::refusal(format!("{both} holds the runtime's state. Work in another directory.")));
        }
        Ok(Some(Confinement { writable, hidden, network: sandbox.network.unwrap_or(true) }))
    }

    pub(crate) fn make_scratch(&self) -> io::Result<&Path> {
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(&self.scratch)?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::MetadataExt;
            let found = fs::symlink_metadata(&self.scratch)?;
            if !found.is_dir() || found.uid() != rustix::process::geteuid().as_raw() {
                return Err(io::Error::other(format!("{} is not this user's own directory", self.scratch.display())));
            }
        }
        Ok(&self.scratch)
    }
}
