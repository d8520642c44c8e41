//! What a bash script would run, as far as its text can tell.

mod looking;
mod parse;

use std::borrow::Cow;

/// Programs that run the command in their arguments.
const WRAPPERS: [&str; 17] = [
    "builtin", "busybox", "command", "coproc", "doas", "env", "exec", "find", "flock", "nice", "nohup", "setsid",
    "stdbuf", "sudo", "time", "timeout", "xargs",
];
const SHELLS: [&str; 5] = ["bash", "dash", "ksh", "sh", "zsh"];
/// Programs that change nothing, whatever their arguments.
const READERS: [&str; 12] = ["cat", "cd", "echo", "false", "grep", "head", "ls", "pwd", "tail", "true", "wc", "which"];
/// How far into a wrapper's arguments its command is looked for.
const MAX_WRAPPER_WORDS: usize = 16;

#[derive(Default)]
pub struct Script {
    /// Those in substitutions, loops and functions too.
    pub commands: Vec<Command>,
    /// Those in text that is handed to `eval`, `trap` or `sh -c`.
    quoted: Vec<Command>,
    /// Those to and from files. Descriptors and `/dev/null` are left out.
    pub redirections: Vec<Redirection>,
    /// No command can have been missed.
    pub is_legible: bool,
    /// It is legible, and does nothing but run its commands and redirections.
    pub is_plain: bool,
    /// A command of it may run more than once.
    pub has_loop: bool,
}

pub struct Command {
    pub words: Vec<Word>,
    /// How many of the first words set variables.
    pub assignments: usize,
}

#[derive(Clone)]
pub struct Word {
    pub source: String,
    /// Its value, unless that depends on an expansion.
    pub literal: Option<String>,
}

pub struct Redirection {
    pub path: Option<String>,
    pub writes: bool,
}

impl Script {
    pub fn changes_directory(&self) -> bool {
        self.readings().any(|words| words.first().is_some_and(|name| matches!(name.text(), "cd" | "pushd" | "popd")))
    }

    /// Each command as written, and as what it comes to without assignments, wrappers and the program's directory.
    pub fn readings(&self) -> impl Iterator<Item = Cow<'_, [Word]>> {
        self.commands.iter().chain(&self.quoted).flat_map(|command| {
            let unwrapped = command.unwrapped().flat_map(|words| {
                let mut bare = words.to_vec();
                bare[0].literal = words[0].program().map(Into::into);
                [Cow::Borrowed(words), Cow::Owned(bare)]
            });
            [Cow::Borrowed(&command.words[..])].into_iter().chain(unwrapped)
        })
    }
}

impl Command {
    pub fn name(&self) -> Option<&Word> {
        self.words.get(self.assignments)
    }

    pub fn arguments(&self) -> &[Word] {
        self.words.get(self.assignments + 1..).unwrap_or_default()
    }

    pub fn only_reads(&self) -> bool {
        self.assignments == 0 && self.name().is_some_and(|name| READERS.contains(&name.text()))
    }

    /// The words from each place where a program's name may stand. None is empty.
    fn unwrapped(&self) -> impl Iterator<Item = &[Word]> {
        let words = &self.words[self.assignments..];
        let is_wrapper = self.name().and_then(Word::program).is_some_and(|name| WRAPPERS.contains(&name));
        (0..words.len().min(if is_wrapper { MAX_WRAPPER_WORDS } else { 1 })).map(|start| &words[start..])
    }

    /// The text that it hands to a shell. An entry is absent where that text cannot be known.
    fn scripts(&self) -> impl Iterator<Item = Option<String>> {
        // After any other wrapper, `.` is a directory.
        let runs_builtins =
            self.name().is_some_and(|name| matches!(name.text(), "." | "source" | "builtin" | "command" | "time"));
        self.unwrapped().filter_map(move |words| {
            let (program, arguments) = (words[0].program()?, &words[1..]);
            let mut operands = arguments.iter().filter(|word| !word.text().starts_with('-'));
            if program == "eval" {
                let words = arguments.iter().map(|word| word.literal.as_deref()).collect::<Option<Vec<_>>>();
                Some(words.map(|words| words.join(" ")))
            } else if program == "trap" {
                Some(operands.next()?.literal.clone())
            } else if runs_builtins && matches!(program, "." | "source") {
                operands.next()?.may_be_stream().then_some(None)
            } else if SHELLS.contains(&program) {
                script_of_shell(arguments)
            } else {
                None
            }
        })
    }
}

/// Nothing if the shell runs a file, and an absent text if its script cannot be known.
fn script_of_shell(arguments: &[Word]) -> Option<Option<String>> {
    let (mut rest, mut flags) = (arguments.iter(), String::new());
    let operand = loop {
        let Some(word) = rest.next() else { break None };
        let values = match word.text() {
            "-" | "--" => break rest.next(),
            text if !text.starts_with(['-', '+']) => break Some(word),
            _ if word.literal.is_none() => return Some(None),
            "--rcfile" | "--init-file" => 1,
            text if text.starts_with("--") => 0,
            text => {
                flags.push_str(text);
                text.matches(['o', 'O']).count()
            }
        };
        if rest.by_ref().take(values).any(Word::may_be_stream) {
            return Some(None);
        }
    };
    match operand {
        Some(text) if flags.contains('c') => Some(text.literal.clone()),
        Some(file) if !flags.contains('s') && !file.may_be_stream() => None,
        _ => Some(None),
    }
}

impl Word {
    pub fn text(&self) -> &str {
        self.literal.as_deref().unwrap_or(&self.source)
    }

    /// As the name of a script, it may stand for the input or a pipe.
    fn may_be_stream(&self) -> bool {
        let text = self.text();
        let name = text.rsplit('/').next().unwrap_or(text).trim_matches(['"', '\'']);
        let is_open =
            self.literal.is_none() && (text.starts_with("<(") || name.contains(['$', '`', '*', '?', '[', '{', ')']));
        is_open || matches!(name, "stdin" | "stdout" | "stderr") || name.parse::<u32>().is_ok()
    }

    fn program(&self) -> Option<&str> {
        self.literal.as_deref()?.rsplit('/').next()
    }
}
