//! `grep` and `glob`, on ripgrep's libraries.

mod pattern;
mod results;
mod walk;

use std::io::{self, Read};

use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkContext, SinkMatch};

pub use self::pattern::FilePattern;
use self::pattern::Filter;
use self::results::{Gap, Results};
use self::walk::{Found, Kind, walk};
use super::call::{Glob, Grep, OutputMode};
use super::files::{Files, failure};
use super::{Result, text};
use crate::{Outcome, paths};

const MAX_SEARCH_BUFFER: usize = 64 << 20;
/// How much of a file is read to tell whether it is UTF-8.
const SAMPLE_BYTES: u64 = 1 << 20;

pub fn glob(files: &Files, Glob { pattern, roots }: Glob) -> Result<Outcome> {
    let pattern = FilePattern::parse(&pattern)?;
    let mut results = Results::new(&files.context, None);
    let mut starts = Vec::new();
    for root in roots.list() {
        paths::absolute(&files.context.directory, root).metadata().map_err(|cause| failure(root, &cause))?;
        let start = pattern.start(root);
        if starts.contains(&start) || files.readable(&start)?.real.try_exists().is_ok_and(|exists| !exists) {
            continue;
        }
        walk(files, &start, pattern.depth, &mut results, |found, results| list(found, &pattern, results))?;
        starts.push(start);
    }
    Ok(results.finish("No file matches. The pattern is relative to `path`; start it with **/ to look at any depth."))
}

fn list(found: &Found, pattern: &FilePattern, results: &mut Results) {
    let name = || found.shown.display().to_string();
    let is_match = pattern.matches(&found.relative);
    let could_hold_matches =
        || pattern.depth.is_none_or(|depth| found.relative.iter().count() < depth) && found.real.is_dir();
    match found.kind {
        Kind::File | Kind::Symlink if is_match => drop(results.add(name())),
        Kind::Directory if is_match => results.note(Gap::Directory, name()),
        Kind::Symlink if could_hold_matches() => results.note(Gap::Symlink, name()),
        Kind::Ignored if is_match || could_hold_matches() => results.note(Gap::Ignored, name()),
        _ => {}
    }
}

pub fn grep(files: &Files, call: Grep) -> Result<Outcome> {
    let mut search = ContentSearch::new(&call)?;
    let mut results = Results::new(&files.context, call.head_limit.filter(|&limit| limit > 0));
    for root in call.roots.list() {
        walk(files, root, None, &mut results, |found, results| search.visit(files, found, results))?;
    }
    if search.filter.is_some() && !search.has_admitted_a_file {
        return Ok(
            results.finish("Nothing was searched, because no file is like `glob`. Write one such as `*.{ts,js}`.")
        );
    }
    Ok(results.finish("No matches."))
}

/// One call of `grep`.
pub struct ContentSearch {
    matcher: RegexMatcher,
    searcher: Searcher,
    filter: Option<Filter>,
    mode: OutputMode,
    is_pattern_ascii: bool,
    has_admitted_a_file: bool,
}

impl ContentSearch {
    pub fn new(call: &Grep) -> Result<Self> {
        let matcher = (RegexMatcherBuilder::new().multi_line(true).crlf(true).line_terminator(Some(b'\n')))
            .case_insensitive(call.ignore_case.unwrap_or(false))
            .build(&call.pattern)
            .map_err(|cause| {
                format!("`pattern` is not valid: {cause}\nMatch within one line, and escape literals with \\.")
            })?;
        let filter = match call.glob.as_deref() {
            None | Some("") => None,
            Some(glob) => Some(Filter::parse(glob)?),
        };
        let mode = call.output_mode.unwrap_or_default();
        let context = |side: Option<u16>| match mode {
            OutputMode::Content => side.or(call.around).unwrap_or(0).into(),
            OutputMode::FilesWithMatches | OutputMode::Count => 0,
        };
        let searcher = SearcherBuilder::new()
            .line_number(call.line_numbers.unwrap_or(true))
            .before_context(context(call.before))
            .after_context(context(call.after))
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(MAX_SEARCH_BUFFER))
            .build();
        let is_pattern_ascii = call.pattern.is_ascii();
        Ok(Self { matcher, searcher, filter, mode, is_pattern_ascii, has_admitted_a_file: false })
    }

    fn visit(&mut self, files: &Files, found: &Found, results: &mut Results) {
        let is_admitted = self.filter.as_ref().is_none_or(|filter| filter.admits(found));
        let name = found.shown.display().to_string();
        match found.kind {
            Kind::File if is_admitted => self.search(files, found, name, results),
            Kind::Symlink if is_admitted || found.real.is_dir() => results.note(Gap::Symlink, name),
            Kind::Ignored if is_admitted || found.real.is_dir() => results.note(Gap::Ignored, name),
            _ => {}
        }
    }

    fn search(&mut self, files: &Files, found: &Found, name: String, results: &mut Results) {
        self.has_admitted_a_file = true;
        let mut sink = Matches { results, name: &name, mode: self.mode, count: 0, is_binary: false };
        let searched =
            files.open(&found.real).and_then(|reader| self.searcher.search_reader(&self.matcher, reader, &mut sink));
        let Matches { count, is_binary, .. } = sink;
        if let Err(cause) = searched {
            return results.note(Gap::Unreadable, format!("{name} ({cause})"));
        }
        if count == 0 {
            if is_binary {
                results.note(Gap::Binary, name);
            } else if !self.is_pattern_ascii && results.is_empty() && !is_unicode(files, found) {
                results.note(Gap::NotUtf8, name);
            }
            return;
        }
        match self.mode {
            OutputMode::FilesWithMatches => {
                results.add(name);
                return;
            }
            OutputMode::Count => drop(results.add(format!("{name}:{count}"))),
            OutputMode::Content => {}
        }
        if is_binary {
            results.note(Gap::PartlyBinary, name);
        }
    }
}

fn is_unicode(files: &Files, found: &Found) -> bool {
    let mut sample = Vec::new();
    let read =
        files.open(&found.real).and_then(|file| text::without_bom(file).take(SAMPLE_BYTES).read_to_end(&mut sample));
    read.is_ok() && text::starts_as_utf8(&sample)
}

struct Matches<'a> {
    results: &'a mut Results,
    name: &'a str,
    mode: OutputMode,
    count: u64,
    is_binary: bool,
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

    fn binary_data(&mut self, _: &Searcher, _offset: u64) -> io::Result<bool> {
        self.is_binary = true;
        Ok(true)
    }
}
