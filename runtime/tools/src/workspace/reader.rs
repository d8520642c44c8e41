use std::collections::{HashSet, VecDeque};
use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use super::Search;
use crate::paths;
use crate::rules::{OrdinaryFiles, Target, holds_secrets};

/// Reads files within limits, each at most once, and keeps a warning for whatever it skips.
#[derive(Default)]
pub(super) struct Reader {
    seen: HashSet<PathBuf>,
    hidden: Vec<PathBuf>,
    only_within: Option<Vec<PathBuf>>,
    bytes: usize,
    warnings: Vec<String>,
}

/// Where the links on a path may lead.
#[derive(Clone, Copy)]
pub(super) enum Bounds<'a> {
    /// The session named the place, and so vouches for it.
    Anywhere,
    /// The place may be a stranger's, whose link could put a private file into the prompt.
    Within(&'a Path),
}

const FILE_BYTES: usize = 256 << 10;
const TOTAL_BYTES: usize = 16 << 20;
const FILES: usize = 2_000;
const DIRECTORY_ENTRIES: usize = 1_000;
/// A folder of agents or rules may have folders this far below it.
const DEPTH: usize = 4;

impl Reader {
    pub fn new(search: &Search) -> Self {
        let hidden = search.secret_paths.iter().flat_map(|path| path.canonicalize()).collect();
        Self { hidden, only_within: search.only_within.clone(), ..Self::default() }
    }

    pub fn may_enter(&self, real: &Path) -> bool {
        self.only_within.as_ref().is_none_or(|folders| folders.iter().any(|folder| real.starts_with(folder)))
    }

    /// Gives a file's text, with `\n` for line ends and no blank lines around it, to `parse`.
    pub fn parse<T>(
        &mut self,
        path: &Path,
        bounds: Bounds,
        parse: impl FnOnce(&str) -> Result<T, String>,
    ) -> Option<T> {
        let parsed = self.text(path, bounds).transpose()?.and_then(|text| parse(trim_lines(&text)));
        parsed.map_err(|cause| self.skip(path, cause)).ok()
    }

    /// Whether a file that another one names could be read with no approval. It warns if not.
    pub fn may_import(&mut self, path: &Path, bounds: Bounds) -> bool {
        let checked = resolve(path, bounds).and_then(|real| {
            let directory = match bounds {
                Bounds::Within(directory) => directory.canonicalize().map_err(unreadable)?,
                Bounds::Anywhere => real.ancestors().last().unwrap_or(&real).to_owned(),
            };
            if OrdinaryFiles::new(&directory, &self.hidden).include(&Target { named: paths::tidy(path), real }) {
                return Ok(());
            }
            Err("it is in a place that usually holds secrets. Move it elsewhere.".into())
        });
        checked.map_err(|cause| self.skip(path, cause)).is_ok()
    }

    /// The entries of a directory in order of name. There are none if it does not exist.
    pub fn list(&mut self, directory: &Path, bounds: Bounds) -> Vec<PathBuf> {
        if fs::symlink_metadata(directory).is_err_and(|error| is_absent(&error)) {
            return Vec::new();
        }
        entries(directory, bounds).map_err(|cause| self.skip(directory, cause)).unwrap_or_default()
    }

    /// The files with one of the suffixes, in a directory and in those below it.
    pub fn list_below(&mut self, directory: &Path, suffixes: &[&str], bounds: Bounds) -> Vec<PathBuf> {
        let mut files = Vec::new();
        self.walk(directory, bounds, |path| {
            let is_wanted = suffixes.iter().any(|suffix| stem(path, suffix).is_some());
            if is_wanted {
                files.push(path.to_owned());
            }
            !is_wanted
        });
        files
    }

    /// Shows `visit` the entries of a directory, the shallowest first. It says whether to look into each.
    pub fn walk(&mut self, directory: &Path, bounds: Bounds, mut visit: impl FnMut(&Path) -> bool) {
        let mut pending = VecDeque::from([(directory.to_owned(), 0)]);
        // Links can lead to one directory in any number of ways.
        let mut entered = HashSet::new();
        while let Some((next, depth)) = pending.pop_front() {
            if entered.len() == DIRECTORY_ENTRIES {
                return self.skip(&next, format!("{} has too many folders. Remove some.", directory.display()));
            }
            if !entered.insert(next.canonicalize().unwrap_or_else(|_| next.clone())) {
                continue;
            }
            for entry in self.list(&next, bounds) {
                let is_hidden = entry.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
                if visit(&entry) && !is_hidden && depth < DEPTH && entry.is_dir() {
                    pending.push_back((entry, depth + 1));
                }
            }
        }
    }

    /// The text of a file that several others may name. The error completes "Skipped FILE: ".
    pub fn read_again(&mut self, path: &Path) -> Result<String, String> {
        self.seen.remove(&resolve(path, Bounds::Anywhere)?);
        Ok(self.text(path, Bounds::Anywhere)?.unwrap_or_default())
    }

    /// Resolves a directory that the session named in `option`.
    pub fn named(&mut self, base: &Path, directory: &Path, option: &str) -> Option<PathBuf> {
        let directory = base.join(directory);
        if !directory.is_dir() {
            self.skip(&directory, format!("it is not a directory. Check `{option}`."));
            return None;
        }
        Some(directory)
    }

    pub fn skip(&mut self, path: &Path, cause: impl Display) {
        self.warn(format!("Skipped {}: {cause}", path.display()));
    }

    pub fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }

    pub fn into_warnings(self) -> Vec<String> {
        self.warnings
    }

    fn text(&mut self, path: &Path, bounds: Bounds) -> Result<Option<String>, String> {
        let real = resolve(path, bounds)?;
        if self.seen.contains(&real) {
            return Ok(None);
        }
        if self.hidden.iter().any(|hidden| real.starts_with(hidden)) {
            return Err("it is one of the runtime's own files, which the sandbox hides. Move it elsewhere.".into());
        }
        if !self.may_enter(&real) {
            return Err("it is outside the tenant's workspaces. Move it into one.".into());
        }
        // Opening a pipe could block for ever.
        if !real.is_file() {
            return Err("it is not a regular file. Replace it with one.".into());
        }
        if self.seen.len() >= FILES || self.bytes >= TOTAL_BYTES {
            return Err(format!("a session reads at most {FILES} files and {} MiB. Remove some.", TOTAL_BYTES >> 20));
        }
        let mut bytes = Vec::new();
        File::open(&real)
            .and_then(|file| file.take(FILE_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(unreadable)?;
        self.seen.insert(real);
        if bytes.len() > FILE_BYTES {
            return Err(format!("it is larger than {} KiB. Shorten it.", FILE_BYTES >> 10));
        }
        self.bytes += bytes.len();
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed || text.contains('\0') {
            return Err("it is not UTF-8 text. Save it as UTF-8.".into());
        }
        Ok(Some(text.replace("\r\n", "\n").replace('\r', "\n")))
    }
}

/// Finds a file under the usual spellings of its name, which is cheaper than listing a directory of any size.
pub(super) fn find(directory: &Path, name: &str) -> Option<PathBuf> {
    let lower = name.to_ascii_lowercase();
    let capitalised = name[..1].to_ascii_uppercase() + &lower[1..];
    let spellings = [name, &lower, &capitalised, &name.to_ascii_uppercase()];
    spellings.into_iter().map(|name| directory.join(name)).find(|path| fs::symlink_metadata(path).is_ok())
}

/// Names in backquotes, for a warning.
pub(super) fn quoted(names: &[impl AsRef<str>]) -> String {
    names.iter().map(|name| format!("`{:.100}`", name.as_ref())).collect::<Vec<_>>().join(", ")
}

/// What precedes `suffix`, in any letter case, in a file's name.
pub(super) fn stem<'a>(path: &'a Path, suffix: &str) -> Option<&'a str> {
    let name = path.file_name()?.to_str()?;
    let (stem, end) = name.split_at_checked(name.len().checked_sub(suffix.len())?)?;
    (end.eq_ignore_ascii_case(suffix) && !stem.is_empty() && !stem.starts_with('.')).then_some(stem)
}

/// Drops the blank lines around a text, and keeps the indent of its first line.
pub(super) fn trim_lines(text: &str) -> &str {
    let blank = &text[..text.len() - text.trim_start().len()];
    text[blank.rfind('\n').map_or(0, |end| end + 1)..].trim_end()
}

fn entries(directory: &Path, bounds: Bounds) -> Result<Vec<PathBuf>, String> {
    let listing = fs::read_dir(resolve(directory, bounds)?).map_err(unreadable)?;
    let paths = listing.take(DIRECTORY_ENTRIES + 1).map(|entry| Ok(directory.join(entry?.file_name())));
    let mut paths = paths.collect::<io::Result<Vec<_>>>().map_err(unreadable)?;
    if paths.len() > DIRECTORY_ENTRIES {
        return Err(format!("it has more than {DIRECTORY_ENTRIES} entries. Remove some."));
    }
    paths.sort();
    Ok(paths)
}

fn resolve(path: &Path, bounds: Bounds) -> Result<PathBuf, String> {
    let real = path.canonicalize().map_err(unreadable)?;
    if let Bounds::Within(directory) = bounds {
        let inner = real.strip_prefix(directory.canonicalize().map_err(unreadable)?);
        // A checkout's `.git` is not its author's work, and often holds a token.
        if !inner.as_ref().is_ok_and(|inner| inner.iter().all(|part| !part.eq_ignore_ascii_case(".git"))) {
            return Err(format!("a link leads out of {}, or into .git. Replace it with a copy.", directory.display()));
        }
        // A stranger can link to the `.env` that the user will add. An MCP config is such a file under its own name.
        let is_secret = |relative: &Path| holds_secrets(relative, || real.is_dir());
        if inner.is_ok_and(is_secret) && !path.strip_prefix(directory).is_ok_and(is_secret) {
            return Err("a link leads to a file that usually holds secrets. Replace it with a copy.".into());
        }
    }
    Ok(real)
}

fn is_absent(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

fn unreadable(error: io::Error) -> String {
    format!("it cannot be read: {error}. Check its permissions, and where it links to.")
}
