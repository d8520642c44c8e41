//! Visits the files below a directory, and notes each place that it leaves out.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;

use super::results::{Gap, Results};
use crate::builtin::Result;
use crate::builtin::files::{Files, failure};

pub struct Found {
    pub real: PathBuf,
    /// From the root of the search.
    pub relative: PathBuf,
    /// Under the root as the model spelled it.
    pub shown: PathBuf,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    File,
    Symlink,
    Directory,
    /// An ignore file excludes it, or it is Git's own directory. Nothing below it is visited.
    Ignored,
}

/// Visits in order. It follows no symlink below the root, so every path that it meets is real.
pub fn walk(
    files: &Files,
    given: &str,
    depth: Option<usize>,
    results: &mut Results,
    mut visit: impl FnMut(&Found, &mut Results),
) -> Result<()> {
    let root = files.readable(given)?;
    if !fs::metadata(&root.real).map_err(|cause| failure(given, &cause))?.is_dir() {
        files.open(&root.real).map_err(|cause| failure(given, &cause))?;
        let relative = root.real.file_name().unwrap_or_default().into();
        visit(&Found { real: root.real, relative, shown: given.into(), kind: Kind::File }, results);
        return Ok(());
    }
    let judge = files.judge();
    let is_permitted = judge.within(&root);
    let mut offer = |real: &Path, kind: Kind, results: &mut Results| {
        if !files.is_visible(real) || !is_permitted(real) {
            return results.note_withheld();
        }
        let relative = real.strip_prefix(&root.real).unwrap_or(real).to_owned();
        let shown = Path::new(given).join(&relative);
        visit(&Found { real: real.into(), relative, shown, kind }, results);
    };

    let mut builder = WalkBuilder::new(&root.real);
    // Only with `require_git` do the ignore files end at a repository's root. Outside one, it would turn them off.
    let is_in_repository = root.real.ancestors().any(|directory| directory.join(".git").exists());
    builder.hidden(false).require_git(is_in_repository).max_depth(depth).sort_by_file_name(Ord::cmp);
    let mut met = HashSet::new();
    let mut entered = Vec::new();
    for entry in builder.filter_entry(|entry| entry.file_name() != ".git").build() {
        files.check_stop()?;
        if results.is_cut() {
            return Ok(());
        }
        let entry = match entry {
            Ok(entry) => entry,
            Err(cause) => {
                if cause.io_error().is_some() {
                    results.note(Gap::Unreadable, cause.to_string());
                }
                continue;
            }
        };
        let Some(kind) = entry.file_type() else { continue };
        if kind.is_symlink() {
            offer(entry.path(), Kind::Symlink, results);
        } else if kind.is_file() {
            offer(entry.path(), Kind::File, results);
        } else if kind.is_dir() && entry.depth() > 0 {
            offer(entry.path(), Kind::Directory, results);
        }
        if results.is_empty() {
            if kind.is_dir() && depth.is_none_or(|depth| entry.depth() < depth) {
                entered.push(entry.path().to_owned());
            }
            met.insert(entry.into_path());
        }
    }

    // The walker does not say what it ignored. That costs a second look, which only an empty result is worth.
    for directory in entered {
        files.check_stop()?;
        if !results.is_empty() {
            break;
        }
        let mut paths: Vec<PathBuf> =
            fs::read_dir(directory).into_iter().flatten().flatten().map(|it| it.path()).collect();
        paths.sort();
        for ignored in paths.iter().filter(|path| !met.contains(*path)) {
            offer(ignored, Kind::Ignored, results);
        }
    }
    Ok(())
}
