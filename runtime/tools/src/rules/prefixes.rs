//! What models put before a command without changing what it does: `cd` within the project, and `timeout`.

use std::path::{Component, Path, PathBuf};

use crate::paths;
use crate::shell::{Command, Script, Word};

/// Each `cd` doubles the places in which a script may be.
const CHANGES_OF_DIRECTORY: usize = 4;

/// The command that `timeout` runs, if the words are that and nothing more.
pub(super) fn within_timeout(words: &[Word]) -> Option<&[Word]> {
    let (name, mut rest) = words.split_first()?;
    if name.literal.as_deref() != Some("timeout") {
        return None;
    }
    loop {
        let (word, after) = rest.split_first()?;
        rest = match word.literal.as_deref()? {
            "-k" | "-s" | "--kill-after" | "--signal" => after.split_first().filter(|(it, _)| it.literal.is_some())?.1,
            "-v" | "--foreground" | "--preserve-status" | "--verbose" => after,
            option if option.starts_with("--kill-after=") || option.starts_with("--signal=") => after,
            duration if duration.starts_with(|it: char| it.is_ascii_digit()) => {
                // To `timeout`, what looks like an assignment is the name of a program.
                return Some(after).filter(|it| it.first().is_some_and(|program| !program.text().contains('=')));
            }
            _ => return None,
        };
    }
}

pub(super) fn is_cd(command: &Command) -> bool {
    command.words.first().is_some_and(|name| name.literal.as_deref() == Some("cd"))
}

/// The real directories in which the script's commands may run, if each is sure to be inside `project`. The text
/// cannot tell which `cd` takes effect, so each is tried from every place that the earlier ones could have led to.
pub(super) fn places(script: &Script, start: &Path, project: &Path) -> Option<Vec<PathBuf>> {
    let changes: Vec<&Command> = script.commands.iter().filter(|command| is_cd(command)).collect();
    // With CDPATH, a relative name may be looked for anywhere.
    let has_search_path = std::env::var_os("CDPATH").is_some_and(|path| !path.is_empty());
    if changes.len() > CHANGES_OF_DIRECTORY || script.has_loop || has_search_path {
        return None;
    }
    let mut places = vec![start.to_owned()];
    for change in changes {
        let [Word { literal: Some(target), .. }] = change.arguments() else { return None };
        // The shell takes `..` off the path as it was named, which a symlink makes differ from the real one.
        if target.starts_with('-') || Path::new(target).components().any(|part| part == Component::ParentDir) {
            return None;
        }
        for from in places.clone() {
            places.push(paths::resolve(&from.join(target)).ok().filter(|place| place.starts_with(project))?);
        }
    }
    Some(places)
}
