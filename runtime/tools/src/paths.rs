//! Where a path really leads.

use std::path::{Component, Path, PathBuf};
use std::{fs, io};

const MAX_LINKS: usize = 40;

/// Joins `path` to `directory`, or to the home directory if it starts with `~`.
pub fn absolute(directory: &Path, path: impl AsRef<Path>) -> PathBuf {
    let path = path.as_ref();
    match path.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest))) {
        Some(in_home) => in_home,
        None => directory.join(path),
    }
}

/// Resolves `..` and symlinks. Unlike `canonicalize`, it works for a path that does not exist yet.
pub fn resolve(path: &Path) -> io::Result<PathBuf> {
    resolve_noting(path, &mut Vec::new())
}

/// Adds to `links` the place of each symlink on the way.
pub fn resolve_noting(path: &Path, links: &mut Vec<PathBuf>) -> io::Result<PathBuf> {
    let mut real = PathBuf::new();
    for component in std::path::absolute(path)?.components() {
        step(&mut real, component);
        if let Ok(target) = fs::read_link(&real) {
            if links.len() >= MAX_LINKS {
                return Err(io::Error::other("its symlinks form a loop"));
            }
            links.push(real.clone());
            real.pop();
            real = resolve_noting(&real.join(target), links)?;
        }
    }
    Ok(real)
}

/// Removes `.` and `..`, without a look at the disk.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    path.components().for_each(|component| step(&mut tidy, component));
    tidy
}

fn step(path: &mut PathBuf, component: Component) {
    match component {
        Component::CurDir => {}
        Component::ParentDir => drop(path.pop()),
        name => path.push(name),
    }
}

/// The glob that takes square brackets as text, and not as a class of characters. So it takes braces, unless they
/// could hold alternatives.
pub fn escape_brackets(glob: &str) -> String {
    let mut escaped = String::new();
    for character in glob.chars() {
        let is_bracket = matches!(character, '[' | ']') || (matches!(character, '{' | '}') && !glob.contains(','));
        if is_bracket && !escaped.ends_with('\\') {
            escaped.push('\\');
        }
        escaped.push(character);
    }
    escaped
}
