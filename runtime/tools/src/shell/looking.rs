//! Which scripts are plainly meant only to look at things.
//!
//! Such a script still runs in a sandbox that refuses writes, so this need not know each option that writes a file. It
//! has to keep out what that sandbox cannot stop: a change of a file's mode or times, and a request to a local daemon.

use super::{Command, Script, Word};

/// These start no other program, whatever their arguments.
const PLAIN: [&str; 29] = [
    "basename",
    "cmp",
    "column",
    "comm",
    "cut",
    "diff",
    "dirname",
    "du",
    "egrep",
    "file",
    "id",
    "jq",
    "md5sum",
    "nl",
    "od",
    "paste",
    "printenv",
    "readlink",
    "realpath",
    "rev",
    "sha256sum",
    "stat",
    "strings",
    "tac",
    "tr",
    "tree",
    "uname",
    "uniq",
    "whoami",
];
const OF_GIT: [&str; 15] = [
    "blame",
    "branch",
    "cat-file",
    "describe",
    "diff",
    "grep",
    "log",
    "ls-files",
    "ls-tree",
    "merge-base",
    "rev-list",
    "rev-parse",
    "shortlog",
    "show",
    "status",
];

impl Script {
    pub fn only_looks(&self) -> bool {
        let writes = self.redirections.iter().any(|redirection| redirection.writes);
        self.is_plain && !writes && self.commands.iter().all(Command::only_looks)
    }

    /// Whether it changes no file even outside a sandbox.
    pub fn cannot_write(&self) -> bool {
        let may_write = |command: &Command| {
            let has = |start: &str| command.arguments().iter().any(|word| word.text().starts_with(start));
            match command.name().map(Word::text) {
                Some("file" | "sort" | "tree" | "uniq") => true,
                Some("find") => has("-fprint") || has("-fls"),
                Some("git") => has("branch") || has("--ou"),
                _ => false,
            }
        };
        self.only_looks() && !self.commands.iter().any(may_write)
    }
}

impl Command {
    fn only_looks(&self) -> bool {
        let Some(name) = self.name().and_then(|name| name.literal.as_deref()) else { return false };
        if self.assignments > 0 {
            return false;
        }
        if self.only_reads() || PLAIN.contains(&name) {
            return true;
        }
        // An expansion could come to any option.
        let arguments: Option<Vec<&str>> = self.arguments().iter().map(|word| word.literal.as_deref()).collect();
        let Some(arguments) = arguments else { return false };
        let lacks = |options: &[&str]| !arguments.iter().any(|word| options.iter().any(|it| word.starts_with(it)));
        match name {
            "find" => lacks(&["-exec", "-ok", "-delete"]),
            "rg" => lacks(&["--pre", "--hostname-bin"]),
            "sort" => lacks(&["--co"]),
            "sed" => prints_lines(&arguments),
            "git" => git_only_looks(&arguments),
            _ => false,
        }
    }
}

/// Of all that `sed` can do, this allows `sed -n 10,20p FILE`.
fn prints_lines(arguments: &[&str]) -> bool {
    let ["-n", script, files @ ..] = arguments else { return false };
    let is_range = script.chars().all(|it| it.is_ascii_digit() || ",$p;".contains(it));
    is_range && files.iter().all(|file| !file.starts_with('-'))
}

fn git_only_looks(mut arguments: &[&str]) -> bool {
    while let ["--no-pager", rest @ ..] | ["-C", _, rest @ ..] = arguments {
        arguments = rest;
    }
    match arguments {
        ["grep", rest @ ..] => {
            let opens_pager = |word: &&str| word.starts_with("--op") || (word.starts_with('-') && word.contains('O'));
            !rest.iter().any(opens_pager)
        }
        [command, ..] => OF_GIT.contains(command),
        [] => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_options_may_come_before_a_command_of_git() {
        let options = ["-C", "."].repeat(50_000);
        assert!(git_only_looks(&[&options[..], &["status"]].concat()));
        assert!(!git_only_looks(&[&options[..], &["push"]].concat()));
    }
}
