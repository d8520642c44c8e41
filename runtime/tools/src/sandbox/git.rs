//! The parts of a Git repository that make Git run a program.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use crate::paths;

/// In a Git directory, these name commands, or send Git to another directory that does.
const CONTROLLING: [&str; 4] = ["commondir", "config", "config.worktree", "hooks"];
/// How far below a writable directory repositories are looked for, and in how many directories at most.
const SEARCH_DEPTH: usize = 3;
const SEARCH_DIRECTORIES: usize = 2000;
const MAX_CONFIG_BYTES: u64 = 1 << 20;
/// Each key repeats the name of its section, and none that Git knows is this long.
const SECTION_CHARS: usize = 32;

/// What `git init`, `git clone` and everyday settings write. None of it starts a program.
const HARMLESS_KEYS: &[&str] = &[
    "branch.merge",
    "branch.rebase",
    "branch.remote",
    "commit.gpgsign",
    "core.autocrlf",
    "core.bare",
    "core.filemode",
    "core.ignorecase",
    "core.logallrefupdates",
    "core.precomposeunicode",
    "core.repositoryformatversion",
    "core.symlinks",
    "core.worktree",
    "extensions.objectformat",
    "extensions.partialclone",
    "extensions.refstorage",
    "init.defaultbranch",
    "pull.ff",
    "pull.rebase",
    "push.default",
    "remote.fetch",
    "remote.mirror",
    "remote.partialclonefilter",
    "remote.promisor",
    "remote.tagopt",
    "remote.url",
    "submodule.active",
    "submodule.url",
    "user.email",
    "user.name",
];

/// The controlling paths of the repository whose files are in `checkout`. They need not exist.
pub fn own_controls(checkout: &Path) -> Vec<PathBuf> {
    let dot_git = checkout.join(".git");
    let Some(directory) = git_directory(checkout) else { return Vec::new() };
    let common = common_directory(&directory);
    let mut controls = controls_in(&directory);
    if common != directory {
        controls.extend(controls_in(&common));
    }
    if directory != dot_git {
        controls.push(dot_git);
    }
    let configs = ["~/.gitconfig", "~/.config/git/config", "config"].map(|config| paths::absolute(&common, config));
    for (key, value) in configs.iter().filter_map(|config| settings(config)).flatten() {
        match key.as_str() {
            // A tool such as Husky names `.husky/_`, whose scripts run those in the directory above.
            "core.hookspath" => controls.push(paths::absolute(checkout, value.trim_end_matches("/_"))),
            "include.path" | "includeif.path" => controls.push(paths::absolute(&common, value)),
            _ => {}
        }
    }
    let hooks = entries(&common.join("hooks")).filter(|hook| hook.is_symlink());
    controls.extend(hooks.filter_map(|hook| paths::resolve(&hook).ok()));
    controls
}

/// Those of every repository in and below `root`, with their submodules and linked worktrees.
pub fn all_controls(root: &Path) -> Vec<PathBuf> {
    let mut controls = Vec::new();
    let mut pending = VecDeque::from([(root.to_owned(), 0)]);
    for _ in 0..SEARCH_DIRECTORIES {
        let Some((directory, depth)) = pending.pop_front() else { break };
        controls.extend(own_controls(&directory));
        if let Some(git_directory) = git_directory(&directory) {
            add_dependants(&common_directory(&git_directory), SEARCH_DEPTH * 2, &mut controls);
        }
        if depth < SEARCH_DEPTH {
            let is_searched = |path: &PathBuf| !path.ends_with(".git") && !path.ends_with("node_modules");
            pending.extend(subdirectories(&directory).filter(is_searched).map(|path| (path, depth + 1)));
        }
    }
    controls
}

fn add_dependants(git_directory: &Path, depth: usize, controls: &mut Vec<PathBuf>) {
    for worktree in subdirectories(&git_directory.join("worktrees")) {
        controls.extend(controls_in(&worktree));
    }
    // A submodule's name may have slashes in it, so its Git directory may be at any depth.
    let mut pending = vec![(git_directory.join("modules"), depth)];
    while let Some((directory, depth)) = pending.pop() {
        if depth == 0 {
            continue;
        }
        if directory.join("HEAD").is_file() {
            controls.extend(controls_in(&directory));
            add_dependants(&directory, depth - 1, controls);
        } else {
            pending.extend(subdirectories(&directory).map(|path| (path, depth - 1)));
        }
    }
}

/// Whether the path's own names show that it controls a repository, at whatever depth that is.
pub fn is_control(real: &Path) -> bool {
    let mut below = real.iter().skip_while(|name| !name.eq_ignore_ascii_case(".git"));
    if below.next().is_none() {
        return false;
    }
    let is_controlling = |name: &std::ffi::OsStr| CONTROLLING.iter().any(|control| name.eq_ignore_ascii_case(control));
    match below.next() {
        None => true,
        Some(name) if name == "modules" || name == "worktrees" => below.any(is_controlling),
        Some(name) => is_controlling(name),
    }
}

/// The directory outside `checkout` that a commit writes to, if `checkout` is a linked worktree or a submodule.
///
/// A stranger's `.git` file can name any directory, so that directory must name the checkout in return.
pub fn directory_elsewhere(checkout: &Path) -> Option<PathBuf> {
    let directory = git_directory(checkout).filter(|directory| !directory.starts_with(checkout))?;
    if follow(&directory, "gitdir", "") == Some(checkout.join(".git")) {
        let common = common_directory(&directory);
        return (directory.parent() == Some(&common.join("worktrees"))).then_some(common);
    }
    let (_, worktree) = settings(&directory.join("config"))?.into_iter().find(|(key, _)| key == "core.worktree")?;
    (paths::resolve(&directory.join(worktree)).ok()? == checkout).then_some(directory)
}

/// Whether a controlling path that a command has made is just what Git itself makes for a new repository.
pub fn is_harmless(path: &Path) -> bool {
    if path.is_symlink() {
        return false;
    }
    match path.file_name().and_then(|name| name.to_str()) {
        Some("hooks") => entries(path).all(|hook| hook.extension().is_some_and(|ending| ending == "sample")),
        Some("commondir") => read(path).is_some_and(|text| text.trim() == "../.."),
        Some("config") => settings(path).is_some_and(|all| all.iter().all(|(key, _)| HARMLESS_KEYS.contains(&&**key))),
        // The directory that it names has controls of its own, which are checked in their turn.
        Some(".git") => true,
        _ => false,
    }
}

/// A new repository's configuration without the settings that could start a program. Git may need the rest to read the
/// repository at all.
pub fn harmless_part(config: &Path) -> Option<String> {
    let mut kept = String::new();
    let mut reader = ConfigReader::default();
    for line in read(config)?.lines() {
        if reader.take(line).is_none_or(|(key, _)| HARMLESS_KEYS.contains(&key.as_str())) {
            kept += &format!("{line}\n");
        }
    }
    Some(kept)
}

fn controls_in(git_directory: &Path) -> Vec<PathBuf> {
    CONTROLLING.iter().map(|name| git_directory.join(name)).collect()
}

fn git_directory(checkout: &Path) -> Option<PathBuf> {
    let dot_git = checkout.join(".git");
    if dot_git.is_dir() { paths::resolve(&dot_git).ok() } else { follow(checkout, ".git", "gitdir:") }
}

fn common_directory(git_directory: &Path) -> PathBuf {
    follow(git_directory, "commondir", "").unwrap_or_else(|| git_directory.into())
}

/// The real path that a file of one line names after `prefix`.
fn follow(directory: &Path, file: &str, prefix: &str) -> Option<PathBuf> {
    let text = read(&directory.join(file))?;
    paths::resolve(&directory.join(text.strip_prefix(prefix)?.trim())).ok()
}

#[derive(Default)]
struct ConfigReader {
    section: String,
}

impl ConfigReader {
    /// Gives the line's `section.key` in lower case, without its subsection, and its value. A line that this reading
    /// does not fit gives a key that is no real one, so it never passes for harmless.
    fn take(&mut self, line: &str) -> Option<(String, String)> {
        let line = line.trim();
        if line.is_empty() || line.starts_with(['#', ';']) {
            return None;
        }
        if line.ends_with('\\') {
            return Some((line.into(), String::new()));
        }
        let header = line.strip_prefix('[').and_then(|line| line.strip_suffix(']')).filter(|it| !it.contains(']'));
        if let Some(header) = header {
            let name = header.split(' ').next().unwrap_or_default();
            self.section = format!("{name:.SECTION_CHARS$}").to_ascii_lowercase();
            return None;
        }
        let (key, value) = line.split_once('=').unwrap_or((line, ""));
        let key = format!("{}.{}", self.section, key.trim().to_ascii_lowercase());
        Some((key, value.trim().trim_matches('"').into()))
    }
}

fn settings(config: &Path) -> Option<Vec<(String, String)>> {
    let mut reader = ConfigReader::default();
    Some(read(config)?.lines().filter_map(|line| reader.take(line)).collect())
}

/// A FIFO would block the reader, and a device may never end.
fn read(path: &Path) -> Option<String> {
    let metadata = fs::metadata(path).ok()?;
    if !metadata.is_file() || metadata.len() > MAX_CONFIG_BYTES {
        return None;
    }
    Some(String::from_utf8_lossy(&fs::read(path).ok()?).into_owned())
}

fn entries(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
}

fn subdirectories(directory: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_section_name_is_not_repeated_for_each_of_its_keys() {
        let header = format!("[{}]\n", "s".repeat(100_000));
        let config = tempfile::NamedTempFile::new().unwrap();
        fs::write(&config, format!("{header}{}[core]\nbare = true\n", "k\n".repeat(1_000))).unwrap();

        let key_bytes: usize = settings(config.path()).unwrap().iter().map(|(key, _)| key.len()).sum();
        assert!(key_bytes < header.len(), "{key_bytes}");
        assert_eq!(harmless_part(config.path()), Some(format!("{header}[core]\nbare = true\n")));
    }
}
