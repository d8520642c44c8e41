//! Git's ignore rules, as they hold in one directory.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};

use super::MOST_FILE_BYTES;
use super::git_index::git_directory;

#[derive(Clone, Default)]
pub struct IgnoreRules {
    /// The nearest comes last.
    files: Vec<Arc<IgnoreFile>>,
    /// It differs whenever the rules do.
    pub fingerprint: u64,
    ignores_all: bool,
}

/// Most scans find nothing new to judge, so it is compiled only at need.
struct IgnoreFile {
    directory: PathBuf,
    text: Vec<u8>,
    compiled: OnceLock<Gitignore>,
}

impl IgnoreRules {
    /// What holds in a working directory before its own `.gitignore` is read.
    pub fn above(directory: &Path, repository: Option<&Path>) -> Self {
        let Some(repository) = repository else { return Self::default() };
        let mut rules = Self::of_repository(repository);
        let mut between: Vec<&Path> = directory.ancestors().take_while(|it| it.starts_with(repository)).collect();
        between.reverse();
        for pair in between.windows(2) {
            rules = rules.with(pair[0], read(&pair[0].join(".gitignore")));
            // Somebody who works in an ignored folder means it as a project of its own.
            if rules.ignores(pair[1], true) {
                return Self::default();
            }
        }
        rules
    }

    /// The rules of the user and of the repository, which hold below its root in place of any from above.
    pub fn of_repository(root: &Path) -> Self {
        let mut rules = Self::default().with(root, gitconfig_excludes_path().map(|it| read(&it)).unwrap_or_default());
        if let Some(own) = git_directory(root) {
            let common = String::from_utf8_lossy(&read(&own.join("commondir"))).trim().to_owned();
            rules = rules.with(root, read(&own.join(common).join("info/exclude")));
        }
        rules
    }

    pub fn with(mut self, directory: &Path, text: Vec<u8>) -> Self {
        if !text.is_empty() {
            self.mix_in(&(directory, &text));
            self.files.push(Arc::new(IgnoreFile { directory: directory.into(), text, compiled: OnceLock::new() }));
        }
        self
    }

    /// The rules within an ignored directory.
    pub fn ignoring_all(mut self) -> Self {
        self.mix_in(&"all");
        self.ignores_all = true;
        self
    }

    pub fn mix_in(&mut self, value: &impl Hash) {
        let mut hasher = DefaultHasher::new();
        (self.fingerprint, value).hash(&mut hasher);
        self.fingerprint = hasher.finish();
    }

    pub fn ignores(&self, path: &Path, is_directory: bool) -> bool {
        let mut verdicts = self.files.iter().rev().map(|file| file.compiled().matched(path, is_directory));
        self.ignores_all || matches!(verdicts.find(|verdict| !verdict.is_none()), Some(Match::Ignore(_)))
    }
}

impl IgnoreFile {
    fn compiled(&self) -> &Gitignore {
        self.compiled.get_or_init(|| {
            let mut builder = GitignoreBuilder::new(&self.directory);
            for line in String::from_utf8_lossy(&self.text).trim_start_matches('\u{feff}').lines() {
                // Git passes over a line that it cannot read, too.
                let _ = builder.add_line(None, line);
            }
            builder.build().unwrap_or_else(|_| Gitignore::empty())
        })
    }
}

/// Gives nothing for what is missing, or is no plain file.
pub fn read(path: &Path) -> Vec<u8> {
    read_up_to(path, MOST_FILE_BYTES)
}

pub fn read_up_to(path: &Path, most_bytes: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    if let Ok(real) = path.canonicalize()
        && let Ok(file) = crate::builtin::open_options().read(true).open(real)
        && file.metadata().is_ok_and(|metadata| metadata.is_file())
    {
        let _ = file.take(most_bytes).read_to_end(&mut bytes);
    }
    bytes
}
