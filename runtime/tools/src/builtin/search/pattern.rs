//! The globs with which a model names files.

use std::path::Path;

use globset::{GlobBuilder, GlobSet};

use super::walk::Found;
use crate::builtin::Result;
use crate::paths;

/// `glob`'s pattern. The directories at its start are taken as a path, so it can begin with `/`, `~` or `..`, and can
/// lead into a directory that is ignored or is a symlink.
pub struct FilePattern {
    base: String,
    below: GlobSet,
    /// How deep below the base a match can be.
    pub depth: Option<usize>,
}

impl FilePattern {
    pub fn parse(pattern: &str) -> Result<Self> {
        let pattern = pattern.trim_start_matches("./");
        let first_wildcard = pattern.find(['*', '?', '[', '{', '\\']).unwrap_or(pattern.len());
        let (base, rest) = pattern.split_at(pattern[..first_wildcard].rfind('/').map_or(0, |slash| slash + 1));
        // A pattern that ends with a slash names a directory, and so asks for the files in it.
        let rest = if rest.is_empty() || rest.ends_with('/') { format!("{rest}*") } else { rest.into() };
        if rest.starts_with('!') && base.is_empty() {
            return Err("`pattern` cannot exclude files. Say which to find, such as `src/**/*.rs`.".into());
        }
        let depth = if rest.contains("**") { None } else { Some(rest.split('/').count()) };
        Ok(Self { base: base.into(), below: compile(&rest)?, depth })
    }

    /// The directory in which matches can be, for a search of `root`.
    pub fn start(&self, root: &str) -> String {
        match self.base.trim_end_matches('/') {
            _ if self.base.starts_with('/') || self.base.starts_with("~/") => self.base.clone(),
            "" => root.into(),
            base => Path::new(root).join(base).display().to_string(),
        }
    }

    pub fn matches(&self, below_start: &Path) -> bool {
        self.below.is_match(below_start)
    }
}

/// `grep`'s `glob`. Without a slash it is about the file's name, at any depth.
pub struct Filter {
    globs: GlobSet,
    excludes: bool,
}

impl Filter {
    pub fn parse(given: &str) -> Result<Self> {
        let pattern = given.strip_prefix('!').unwrap_or(given);
        let depth = if pattern.contains('/') { "" } else { "**/" };
        Ok(Self { globs: compile(&format!("{depth}{pattern}"))?, excludes: pattern != given })
    }

    pub fn admits(&self, found: &Found) -> bool {
        let shown = found.shown.strip_prefix(".").unwrap_or(&found.shown);
        let is_named = [&found.relative, shown, &found.real].iter().any(|path| self.globs.is_match(path));
        is_named != self.excludes
    }
}

fn compile(pattern: &str) -> Result<GlobSet> {
    let pattern = pattern.trim_start_matches("./");
    if pattern.split('/').any(|part| part == "..") {
        return Err("`..` cannot be matched there. Put the directory in `path`.".into());
    }
    let build = |glob: &str| GlobBuilder::new(glob).literal_separator(true).empty_alternates(true).build();
    // Web frameworks name directories `[slug]`, so brackets may be a class of characters or be meant as they are.
    let globs = match (build(pattern), build(&paths::escape_brackets(pattern))) {
        (Err(cause), Err(_)) => return Err(format!("{cause}. Write a glob such as `src/**/*.rs`.")),
        (as_classes, as_text) => [as_classes, as_text].into_iter().flatten().collect::<Vec<_>>(),
    };
    GlobSet::new(globs).map_err(|cause| format!("{cause}. Write a shorter glob."))
}
