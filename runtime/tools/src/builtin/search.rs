//! `grep` and `glob`, on ripgrep's libraries.

use std::path::{Path, PathBuf};
use std::{fs, io};

use globset::{GlobBuilder, GlobMatcher};
use grep_regex::RegexMatcherBuilder;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};
use ignore::WalkBuilder;

use super::call::{Glob, Grep, OutputMode, Roots};
use super::capture::Capture;
use super::files::{Files, failure};
use super::{Result, said, text};
use crate::Outcome;

const MAX_SEARCH_BUFFER: usize = 64 << 20;

pub fn glob(files: &Files, Glob { pattern, roots }: Glob) -> Result<Outcome> {
    let matcher = compile(&pattern)?;
    let is_absolute = Path::new(&pattern).is_absolute();
    let depth = (!is_absolute && !pattern.contains("**")).then(|| pattern.split('/').count());
    let mut results = Results::new(files, None);
    walk(files, &roots, depth, &mut results, |found, results| {
        if found.matches(&matcher) {
            results.add(found.shown.display().to_string());
        }
    })?;
    Ok(results.finish("No file matches. The pattern is relative to `path`; start it with **/ to look at any depth."))
}

pub fn grep(files: &Files, call: Grep) -> Result<Outcome> {
    let matcher = (RegexMatcherBuilder::new().multi_line(true).crlf(true).line_terminator(Some(b'\n')))
        .case_insensitive(call.ignore_case.unwrap_or(false))
        .build(&call.pattern)
        .map_err(|cause| {
            format!("`pattern` is not valid: {cause}\nMatch within one line, and escape literals with \\.")
        })?;
    let filter = call.glob.as_deref().filter(|glob| !glob.is_empty()).map(Filter::new).transpose()?;
    let mode = call.output_mode.unwrap_or_default();
    let context = |side: Option<u16>| side.or(call.around).filter(|_| mode == OutputMode::Content).unwrap_or(0).into();
    let mut searcher = SearcherBuilder::new()
        .line_number(call.line_numbers.unwrap_or(true))
        .before_context(context(call.before))
        .after_context(context(call.after))
        .binary_detection(BinaryDetection::quit(0))
        .heap_limit(Some(MAX_SEARCH_BUFFER))
        .build();

    let mut results = Results::new(files, call.head_limit.filter(|&limit| limit > 0));
    walk(files, &call.roots, None, &mut results, |found, results| {
        if found.is_link || filter.as_ref().is_some_and(|filter| !filter.admits(found)) {
            return;
        }
        let name = found.shown.display().to_string();
        let mut sink = Matches { results, name: &name, mode, count: 0 };
        let searched = files.open(&found.real).and_then(|reader| searcher.search_reader(&matcher, reader, &mut sink));
        match (searched, mode, sink.count) {
            (Err(cause), ..) => results.note_unread(format!("{name}: {cause}")),
            (_, OutputMode::Content, _) | (_, _, 0) => {}
            (_, OutputMode::FilesWithMatches, _) => drop(results.add(name)),
            (_, OutputMode::Count, count) => drop(results.add(format!("{name}:{count}"))),
        }
    })?;
    Ok(results.finish("No matches."))
}

struct Found {
    real: PathBuf,
    /// From the root of the search.
    relative: PathBuf,
    /// Under the root as the model spelled it.
    shown: PathBuf,
    is_link: bool,
}

impl Found {
    fn matches(&self, glob: &GlobMatcher) -> bool {
        let is_absolute = Path::new(glob.glob().glob()).is_absolute();
        if is_absolute {
            glob.is_match(&self.shown) || glob.is_match(&self.real)
        } else {
            glob.is_match(&self.relative)
        }
    }
}

/// Visits files in order. It follows no symlink below a root, so every path that it meets is real.
fn walk(
    files: &Files,
    roots: &Roots,
    depth: Option<usize>,
    results: &mut Results,
    mut visit: impl FnMut(&Found, &mut Results),
) -> Result<()> {
    let judge = files.judge();
    for given in roots.list() {
        let root = files.readable(given)?;
        if !fs::metadata(&root.real).map_err(|cause| failure(given, &cause))?.is_dir() {
            files.open(&root.real).map_err(|cause| failure(given, &cause))?;
            let relative = root.real.file_name().unwrap_or_default().into();
            visit(&Found { real: root.real, relative, shown: given.into(), is_link: false }, results);
            continue;
        }
        let is_permitted = judge.within(&root);
        let mut builder = WalkBuilder::new(&root.real);
        // Only with `require_git` do the ignore files end at a repository's root. Outside one, it would turn them off.
        let is_in_repository = root.real.ancestors().any(|directory| directory.join(".git").exists());
        builder.hidden(false).require_git(is_in_repository).max_depth(depth).sort_by_file_name(Ord::cmp);
        for entry in builder.filter_entry(|entry| entry.file_name() != ".git").build() {
            files.check_stop()?;
            if results.is_cut {
                return Ok(());
            }
            let entry = match entry {
                Ok(entry) => entry,
                Err(cause) => {
                    cause.io_error().into_iter().for_each(|cause| results.note_unread(format!("a directory: {cause}")));
                    continue;
                }
            };
            let is_link = entry.path_is_symlink();
            let is_file = is_link || entry.file_type().is_some_and(|kind| kind.is_file());
            if is_file && files.is_visible(entry.path()) && is_permitted(entry.path()) {
                let relative = entry.path().strip_prefix(&root.real).unwrap_or(entry.path()).to_owned();
                let shown = Path::new(given).join(&relative);
                visit(&Found { real: entry.into_path(), relative, shown, is_link }, results);
            }
        }
    }
    files.check_stop()
}

fn compile(pattern: &str) -> Result<GlobMatcher> {
    let glob =
        GlobBuilder::new(pattern.trim_start_matches("./")).literal_separator(true).empty_alternates(true).build();
    glob.map(|glob| glob.compile_matcher()).map_err(|cause| format!("{cause}. Write a glob such as `src/**/*.rs`."))
}

/// `grep`'s `glob`. Without a slash it is about the file's name, at any depth.
struct Filter {
    glob: GlobMatcher,
    excludes: bool,
}

impl Filter {
    fn new(given: &str) -> Result<Self> {
        let pattern = given.strip_prefix('!').unwrap_or(given);
        let depth = if pattern.contains('/') { "" } else { "**/" };
        Ok(Self { glob: compile(&format!("{depth}{pattern}"))?, excludes: pattern != given })
    }

    fn admits(&self, found: &Found) -> bool {
        (found.matches(&self.glob) || self.glob.is_match(&found.shown)) != self.excludes
    }
}

struct Results {
    capture: Capture,
    lines_left: usize,
    is_cut: bool,
    /// How many places could not be read, and the first of them.
    unread: Option<(usize, String)>,
}

impl Results {
    fn new(files: &Files, limit: Option<usize>) -> Self {
        Self {
            capture: Capture::new(&files.context),
            lines_left: limit.unwrap_or(usize::MAX),
            is_cut: false,
            unread: None,
        }
    }

    /// Says whether the search should go on.
    fn add(&mut self, line: String) -> bool {
        self.is_cut = self.lines_left == 0 || self.capture.is_full();
        if !self.is_cut {
            self.lines_left -= 1;
            self.capture.push(&(line + "\n"));
        }
        !self.is_cut
    }

    fn note_unread(&mut self, what: String) {
        self.unread.get_or_insert((0, what)).0 += 1;
    }

    fn finish(self, if_empty: &str) -> Outcome {
        let mut text = self.capture.finish_or(if_empty);
        if self.is_cut {
            text += "\n[There are more results. Narrow the search to see them.]";
        }
        if let Some((count, first)) = self.unread {
            text += &format!("\n[Could not read {count} of the paths, among them {first}.]");
        }
        said(text)
    }
}

struct Matches<'a> {
    results: &'a mut Results,
    name: &'a str,
    mode: OutputMode,
    count: u64,
}

impl Matches<'_> {
    fn show(&mut self, separator: char, number: Option<u64>, line: &[u8]) -> bool {
        let number = number.map(|number| format!("{number}{separator}")).unwrap_or_default();
        self.results.add(format!("{}{separator}{number}{}", self.name, text::show_line(line)))
    }
}

impl Sink for Matches<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch) -> io::Result<bool> {
        self.count += 1;
        Ok(match self.mode {
            OutputMode::FilesWithMatches => false,
            OutputMode::Count => true,
            OutputMode::Content => self.show(':', found.line_number(), found.bytes()),
        })
    }

    fn context(&mut self, _: &Searcher, context: &SinkContext) -> io::Result<bool> {
        Ok(self.show('-', context.line_number(), context.bytes()))
    }

    fn context_break(&mut self, _: &Searcher) -> io::Result<bool> {
        Ok(self.results.add("--".into()))
    }
}
