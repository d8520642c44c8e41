//! What a fresh context is told of the past by the log itself, whatever a model's summary or note leaves out.

use std::collections::VecDeque;
use std::fmt::Write;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Entry;
use crate::agenda::Agenda;
use crate::loaded_skills::LoadedSkills;
use crate::state::wording::{continue_lines, quote};

const FIRST_REQUEST_CHARS: usize = 2_000;
const ITEM_CHARS: usize = 600;
const ARGUMENTS_CHARS: usize = 200;
const ITEMS: usize = 10;
pub(crate) const NOTE_CHARS: usize = 5_000;
const NO_NOTE: &str = "The note is missing: that context wrote none.";

/// A sentence of a person's that has one of these words is taken for a constraint.
const BINDING_WORDS: [&str; 8] = ["always", "avoid", "don't", "don’t", "must", "mustn't", "never", "only"];
const FILE_ARGUMENTS: [&str; 5] = ["file", "filePath", "file_path", "filename", "path"];

/// Bounded, however long the log.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Facts {
    first_request: Option<String>,
    first_mail: Option<String>,
    /// The message that started the current run, and the latest of those that steered it.
    in_hand: InHand,
    /// The last summary or note.
    last_account: Option<String>,
    requests: Capped,
    constraints: Capped,
    files: Capped,
    actions: Capped,
    pub skills: LoadedSkills,
    pub agenda: Agenda,
    /// The day that a notice in the present context has named.
    pub date_told: Option<String>,
}

pub(crate) type InHand = Vec<(Author, String)>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Author {
    Person,
    /// Its text is quoted already, under its sender.
    Mail,
    /// As `Mail`, from the runtime.
    Notice,
    Program,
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

    /// Takes any message of the current run, as the model got it.
    pub fn took_up(&mut self, author: Author, text: &str) {
        if author == Author::Mail {
            self.first_mail.get_or_insert_with(|| clip(text, FIRST_REQUEST_CHARS));
        }
        if self.in_hand.len() > ITEMS {
            self.in_hand.remove(1);
        }
        self.in_hand.push((author, text.into()));
    }

    /// Returns the run's messages.
    pub fn run_ended(&mut self) -> InHand {
        std::mem::take(&mut self.in_hand)
    }

    pub fn take_up_again(&mut self, in_hand: InHand) {
        self.in_hand = in_hand;
    }

    /// Takes a summary or a note.
    pub fn accounted(&mut self, text: &str) {
        self.last_account = Some(text.into());
    }

    /// Takes a call that had started. `verdict` is `None` for one that only reads.
    pub fn called(&mut self, tool: &str, arguments: &Value, verdict: Option<&str>) {
        FILE_ARGUMENTS.iter().filter_map(|name| arguments[name].as_str()).for_each(|file| self.files.add(file, 0));
        if let Some(verdict) = verdict {
            self.actions.push(format!("{tool} {}: {verdict}", clip(&arguments.to_string(), ARGUMENTS_CHARS)), 0);
        }
    }

    /// What stands in for the messages that a compaction removed, before those that it `kept`.
    pub fn with_summary(&self, summary: &str, skills: &str, kept: &[Entry], room: usize) -> String {
        let mut text = String::from("The earlier part of this conversation was replaced by a summary, to make room.\n");
        self.write_asked(&mut text, kept, room);
        text + skills + "\n## Summary, in a model's words and not the user's\n" + &quote(summary)
    }

    /// All that the context after a handoff starts from.
    pub fn brief(&self, whose: &str, workers: &[String], skills: &str, note: Option<&str>, room: usize) -> String {
        let mut text = format!("This is a fresh context for {whose}. The one before it has handed off to you.\n");
        self.write_asked(&mut text, &[], room);
        self.requests.write("The user's latest requests", &mut text);
        self.files.write("Files that calls named", &mut text);
        self.actions.write("Latest actions", &mut text);
        let mut listed = Capped::default();
        workers.iter().for_each(|worker| listed.add(worker, 0));
        listed.write("Live workers", &mut text);
        text += skills;
        text += "\n## Its note, in a model's words and not the user's\n";
        text + &match (note, &self.last_account) {
            (Some(note), _) => quote(&clip(note, NOTE_CHARS)),
            (None, Some(last)) => format!("{NO_NOTE} This is the last summary or note before it.\n{}", quote(last)),
            (None, None) => NO_NOTE.into(),
        }
    }

    /// The message that started the run may take `room` characters, and those that steered it share half as many.
    fn write_asked(&self, text: &mut String, kept: &[Entry], room: usize) {
        let is_kept = |message| kept.iter().any(|entry| matches!(entry, Entry::User { text } if text == message));
        let in_hand = || self.in_hand.iter().enumerate().filter(|(_, (_, message))| !is_kept(message));
        let is_in_hand = |first: &str| {
            let is_no_shorter = room >= FIRST_REQUEST_CHARS;
            is_no_shorter && in_hand().any(|(at, (_, it))| at == 0 && clip(it, FIRST_REQUEST_CHARS) == first)
        };
        let firsts =
            [("The user's original request", &self.first_request), ("This seat's first mail", &self.first_mail)];
        for (heading, first) in firsts {
            if let Some(first) = first.as_ref().filter(|first| !is_in_hand(first)) {
                let _ = write!(text, "\n## {heading}\n{first}\n");
            }
        }
        self.constraints.write("Constraints, in the user's words", text);
        for (at, (author, message)) in in_hand() {
            let message = clip(message, if at == 0 { room } else { room / 2 / (self.in_hand.len() - 1) });
            let (whose, message) = match author {
                Author::Person => ("The user's message", message),
                Author::Mail | Author::Notice => ("The mail", message),
                Author::Program => ("A program's message", quote(&message)),
            };
            let _ = write!(text, "\n## {whose} that was being worked on\n{message}\n");
        }
        self.agenda.write(text, room);
    }
}

impl Capped {
    /// A repeat moves to the end, since it may undo what came between. A pinned one keeps its place.
    fn add(&mut self, item: &str, pinned: usize) {
        let item = clip(item, ITEM_CHARS);
        match self.kept.iter().position(|kept| *kept == item) {
            Some(at) if at < pinned => return,
            Some(at) => drop(self.kept.remove(at)),
            None => {}
        }
        self.push(item, pinned);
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
            text.extend(self.kept.iter().map(|item| format!("- {}\n", continue_lines(item, "\n  "))));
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

/// A message may be megabytes long, so this and the next each pass over it once.
fn sentences(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let is_end = |pair: &[u8]| matches!(pair, [b'\n', _] | [b'.' | b'!' | b'?', b' ']);
        let length = rest.as_bytes().windows(2).position(is_end).map_or(rest.len(), |at| at + 1);
        let (sentence, after) = rest.split_at(length);
        rest = after;
        Some(sentence.trim())
    })
}

fn is_binding(sentence: &str) -> bool {
    let mut previous = "";
    for word in sentence.split_whitespace().map(|word| word.trim_matches(|it: char| !it.is_alphanumeric())) {
        let is_do_not = previous.eq_ignore_ascii_case("do") && word.eq_ignore_ascii_case("not");
        if is_do_not || BINDING_WORDS.iter().any(|known| word.eq_ignore_ascii_case(known)) {
            return true;
        }
        previous = word;
    }
    false
}
