use std::path::{Path, PathBuf};
use std::{fs, io};

use tenuto_protocol::Sandbox;

use crate::sandbox::{self, Confinement};
use crate::{Rules, paths};

/// Where a session's tools work, and what is kept from them.
#[derive(Clone, Default)]
pub struct ToolContext {
    pub directory: PathBuf,
    /// Present only if it is enabled.
    pub sandbox: Option<Sandbox>,
    /// Hidden by the sandbox.
    pub secret_paths: Vec<PathBuf>,
    /// Kept out of every command's environment.
    pub secret_variables: Vec<String>,
    /// The session's own folder, outside the secret paths. It is made when first needed; the caller deletes it.
    pub scratch: PathBuf,
    /// A folder among the secret paths, in which the sandbox keeps its copies of the files that it protects.
    pub baselines: PathBuf,
    /// Holds a search to the rules for each file that it comes upon.
    pub rules: Rules,
    /// A command runs in a sandbox in which it can write only in `scratch`, and has no network.
    pub is_read_only: bool,
}

impl ToolContext {
    /// The sandbox in real paths, or an error if it cannot be enforced. It blocks.
    pub fn confinement(&self) -> io::Result<Option<Confinement>> {
        let Some(sandbox) = &self.sandbox else { return Ok(None) };
        sandbox::check()?;
        let further = sandbox.writable.iter().flatten().map(|path| paths::absolute(&self.directory, path));
        let roots = [self.directory.clone(), self.scratch.clone()].into_iter().chain(further);
        let (writable, links_to_roots) = resolve_all(roots)?;
        let (hidden, links_to_secrets) = resolve_all(self.secret_paths.iter().cloned())?;
        // Paths are resolved for each call, so one call must not be able to change where they lead for the next.
        for (index, root) in writable.iter().enumerate() {
            let to_others =
                links_to_roots.iter().enumerate().filter(|(other, _)| *other != index).map(|(_, links)| links);
            if let Some(link) = to_others.chain(&links_to_secrets).flatten().find(|link| link.starts_with(root)) {
                let (link, cure) = (link.display(), "Name what it leads to by its real path.");
                return Err(sandbox::refusal(format!("A command could point the symlink {link} anywhere. {cure}")));
            }
        }
        if let Some(both) = writable.iter().find(|root| hidden.contains(root)) {
            let both = both.display();
            return Err(sandbox::refusal(format!("{both} holds the runtime's state. Work in another directory.")));
        }
        let mut confinement = Confinement {
            project: paths::resolve(&self.directory)?,
            writable,
            hidden,
            readable: Vec::new(),
            protected: Vec::new(),
            network: sandbox.network.unwrap_or(true),
            baselines: self.baselines.clone(),
        };
        confinement.add_defaults();
        Ok(Some(confinement))
    }

    /// As [`Self::confinement`], for a command.
    pub(crate) fn confinement_of_command(&self) -> io::Result<Option<Confinement>> {
        if !self.is_read_only {
            return self.confinement();
        }
        let sandbox = Sandbox { enabled: true, network: Some(false), ..self.sandbox.clone().unwrap_or_default() };
        let Some(usual) = Self { sandbox: Some(sandbox), ..self.clone() }.confinement()? else { return Ok(None) };
        Ok(Some(usual.without_writing(paths::resolve(&self.scratch)?)))
    }

    /// Fails if the working directory is gone. To make it again would leave the work in a folder that nobody looks at.
    pub(crate) fn check_directory(&self) -> Result<(), String> {
        if self.directory.is_dir() {
            return Ok(());
        }
        Err(format!(
            "The working directory {} is gone, so nothing was done. If the project has moved, resume the session with \
             its new place as `workingDirectory`.",
            self.directory.display()
        ))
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

/// The real paths, and for each the symlinks on the way to it.
fn resolve_all(named: impl Iterator<Item = PathBuf>) -> io::Result<(Vec<PathBuf>, Vec<Vec<PathBuf>>)> {
    let resolve = |path: PathBuf| {
        let mut links = Vec::new();
        Ok((paths::resolve_noting(&path, &mut links)?, links))
    };
    named.map(resolve).collect()
}
