//! What a search found, and where it did not look. A model takes "no match" for a fact.

use std::collections::BTreeMap;

use crate::builtin::capture::Capture;
use crate::{Outcome, ToolContext};

/// How many paths a note names.
const EXAMPLES: usize = 5;

pub struct Results {
    capture: Capture,
    lines: usize,
    max_lines: usize,
    is_cut: bool,
    has_withheld: bool,
    gaps: BTreeMap<Gap, Paths>,
}

/// Why a path gave no result, or not every result.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    Unreadable,
    /// The file had matches, and then turned out to be binary.
    PartlyBinary,
    Ignored,
    Symlink,
    Binary,
    NotUtf8,
    Directory,
}

#[derive(Default)]
struct Paths {
    count: usize,
    examples: Vec<String>,
}

impl Results {
    pub fn new(context: &ToolContext, max_lines: Option<usize>) -> Self {
        Self {
            capture: Capture::new(context),
            lines: 0,
            max_lines: max_lines.unwrap_or(usize::MAX),
            is_cut: false,
            has_withheld: false,
            gaps: BTreeMap::new(),
        }
    }

    /// Says whether the search should go on.
    pub fn add(&mut self, line: String) -> bool {
        self.is_cut = self.lines == self.max_lines || self.capture.is_full();
        if !self.is_cut {
            self.lines += 1;
            self.capture.push(&(line + "\n"));
        }
        !self.is_cut
    }

    pub fn is_empty(&self) -> bool {
        self.lines == 0
    }

    pub fn is_cut(&self) -> bool {
        self.is_cut
    }

    pub fn note(&mut self, gap: Gap, path: String) {
        let paths = self.gaps.entry(gap).or_default();
        paths.count += 1;
        if paths.examples.len() < EXAMPLES {
            paths.examples.push(path);
        }
    }

    /// The rules or the sandbox kept a path from the search. The model learns neither which nor how many.
    pub fn note_withheld(&mut self) {
        self.has_withheld = true;
    }

    pub fn finish(self, if_empty: &str) -> Outcome {
        let is_empty = self.is_empty();
        let mut text = self.capture.finish_or(if_empty);
        if self.is_cut {
            text += "\n[There are more results. Narrow the search to see them.]";
        }
        if self.has_withheld {
            text += "\n[The permission rules or the sandbox kept some paths from this search.]";
        }
        for (gap, Paths { count, examples }) in self.gaps {
            // Every project has ignored and binary files, so beside real results a note on them would be noise.
            if is_empty || matches!(gap, Gap::Unreadable | Gap::PartlyBinary) {
                let more =
                    if count > examples.len() { format!(" and {} more", count - examples.len()) } else { "".into() };
                let (cause, cure) = gap.cause_and_cure();
                text += &format!("\n[{cause}: {}{more}. {cure}]", examples.join(", "));
            }
        }
        Outcome::success(text)
    }
}

impl Gap {
    fn cause_and_cure(self) -> (&'static str, &'static str) {
        match self {
            Self::Unreadable => ("Could not read", "Check the permissions, or use bash."),
            Self::PartlyBinary => ("Searched only up to a NUL byte", "Use `grep -a` in bash for the rest."),
            Self::Ignored => ("Not searched, as ignored by Git", "Name one in `path` to search it."),
            Self::Symlink => ("Not searched, as symlinks", "Name one in `path` to search it."),
            Self::Binary => ("Not searched, as binary", "Use `grep -a` in bash to search one."),
            Self::NotUtf8 => ("Not UTF-8, so only ASCII can match in", "Use iconv in bash to search one."),
            Self::Directory => ("Only files are listed, but directories match", "Add /** to list their files."),
        }
    }
}
