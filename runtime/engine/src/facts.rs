//! What a fresh context is told of the past by the log itself, whatever a model's summary or note leaves out.

use std::collections::VecDeque;
use std::fmt::Write;

use serde::{Deserialize, Serialize};
use serde_json::Value;

const FIRST_REQUEST_CHARS: usize = 2_000;
const ITEM_CHARS: usize = 600;
const ARGUMENTS_CHARS: usize = 200;
const ITEMS: usize = 10;
pub(crate) const NOTE_CHARS: usize = 5_000;

/// A sentence of a person's that has one of these words is taken for a constraint.
const BINDING_WORDS: [&str; 8] = ["always", "avoid", "don't", "don’t", "must", "mustn't", "never", "only"];
const FILE_ARGUMENTS: [&str; 5] = ["file", "filePath", "file_path", "filename", "path"];

/// Bounded, however long the log.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Facts {
    first_request: Option<String>,
    requests: Capped,
    constraints: Capped,
    files: Capped,
    actions: Capped,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Capped {
    kept: VecDeque<String>,
    left_out: u64,
}

impl Facts {
    /// Takes a person's message.
    pub fn requested(&mut self, text: &str) {
        match self.first_request {
            None => self.first_request = Some(clip(text, FIRST_REQUEST_CHARS)),
            Some(_) => self.requests.add(text, 0),
        }
        // The earliest constraints tend to be the ground rules, so later ones displace only each other.
        sentences(text).filter(|it| is_binding(it)).for_each(|it| self.constraints.add(it, ITEMS / 2));
    }

    /// Takes a call that had started. `verdict` is `None` for one that only reads.
    pub fn called(&mut self, tool: &str, arguments: &Value, verdict: Option<&str>) {
        FILE_ARGUMENTS.iter().filter_map(|name| arguments[name].as_str()).for_each(|file| self.files.add(file, 0));
        if let Some(verdict) = verdict {
            self.actions.push(format!("{tool} {}: {verdict}", clip(&arguments.to_string(), ARGUMENTS_CHARS)), 0);
        }
    }

    /// What stands in for the messages that a compaction removed.
    pub fn with_summary(&self, summary: &str) -> String {
        let mut text = String::from("The earlier part of this conversation was replaced by a summary, to make room.\n");
        self.write_asked(&mut text);
        text + "\n## Summary\n" + summary
    }

    /// All that the context after a handoff starts from.
    pub fn brief(&self, whose: &str, workers: &[String], note: Option<&str>) -> String {
        let mut text = format!("This is a fresh context for {whose}. The one before it has handed off to you.\n");
        self.write_asked(&mut text);
        self.requests.write("The user's latest requests", &mut text);
        self.files.write("Files that calls named", &mut text);
        self.actions.write("Latest actions", &mut text);
        let mut listed = Capped::default();
        workers.iter().for_each(|worker| listed.add(worker, 0));
        listed.write("Live workers", &mut text);
        let note = note.map_or("The note is missing: that context wrote none.".into(), |note| clip(note, NOTE_CHARS));
        text + "\n## Its note\n" + &note
    }

    fn write_asked(&self, text: &mut String) {
        if let Some(request) = &self.first_request {
            let _ = write!(text, "\n## The user's original request\n{request}\n");
        }
        self.constraints.write("Constraints, in the user's words", text);
    }
}

impl Capped {
    /// A repeat is no news.
    fn add(&mut self, item: &str, pinned: usize) {
        let item = clip(item, ITEM_CHARS);
        if !self.kept.contains(&item) {
            self.push(item, pinned);
        }
    }

    /// When it is full, the oldest item after the first `pinned` gives way.
    fn push(&mut self, item: String, pinned: usize) {
        if self.kept.len() == ITEMS {
            self.kept.remove(pinned);
            self.left_out += 1;
        }
        self.kept.push_back(item);
    }

    fn write(&self, heading: &str, text: &mut String) {
        if !self.kept.is_empty() {
            let cut = if self.left_out > 0 { format!(" ({} more left out)", self.left_out) } else { String::new() };
            let _ = writeln!(text, "\n## {heading}{cut}");
            // Indenting keeps a tool's argument from passing for a heading of the brief.
            text.extend(self.kept.iter().map(|item| format!("- {}\n", item.replace('\n', "\n  "))));
        }
    }
}

/// Cuts on a character boundary, and says so.
pub(crate) fn clip(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{} [cut: {} more characters]", &text[..end], text[end..].chars().count()),
        None => text.into(),
    }
}

fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.lines().flat_map(|line| line.split_inclusive(". ")).flat_map(|part| part.split_inclusive("! "));
    parts.flat_map(|part| part.split_inclusive("? ")).map(str::trim)
}

fn is_binding(sentence: &str) -> bool {
    let words = || sentence.split_whitespace().map(|word| word.trim_matches(|it: char| !it.is_alphanumeric()));
    let is = |word: &str, known: &str| word.eq_ignore_ascii_case(known);
    words().any(|word| BINDING_WORDS.iter().any(|known| is(word, known)))
        || words().zip(words().skip(1)).any(|(first, second)| is(first, "do") && is(second, "not"))
}
