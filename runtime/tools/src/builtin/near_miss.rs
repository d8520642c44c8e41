//! What a call that cannot work most likely meant.

use std::fs;
use std::path::Path;

use super::files::Files;
use crate::paths;
use crate::rules::Target;

const SHOWN_BYTES: usize = 2 << 10;
/// Only so many names of a directory are compared.
const NAMES: usize = 5_000;

/// The one of `known` that differs from `given` by a slip or two, and by less than any other.
pub fn closest<'a>(given: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let most = (given.len() / 4).clamp(1, 3);
    let given = given.to_lowercase();
    let comparable = known.filter(|name| name.len().abs_diff(given.len()) <= most);
    let ranked = comparable.map(|name| (strsim::osa_distance(&given, &name.to_lowercase()), name));
    ranked.filter(|(slips, _)| *slips <= most).min().map(|(_, name)| name)
}

/// The path that exists, if `given` is that with one name misspelt. Only the working directory is looked in, and only
/// for what the model may list.
pub fn path(files: &Files, given: &str) -> Option<String> {
    let directory = paths::resolve(&files.context.directory).ok()?;
    let real = Target::new(&directory, given).ok()?.real;
    let parent = real.ancestors().find(|place| place.exists()).filter(|place| place.starts_with(&directory))?;
    let mut missing = real.strip_prefix(parent).ok()?.iter();
    let wrong = missing.next()?.to_str()?;
    let judge = files.context.rules.for_paths("view", &directory);
    let may_list = |path: &Path| {
        let verdict = judge.verdict(&Target { named: path.into(), real: path.into() });
        files.is_visible(path) && matches!(verdict, None | Some(tenuto_protocol::Verdict::Allow))
    };
    let entries = fs::read_dir(parent).ok()?.take(NAMES).flatten();
    let names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    let has_same_stem = |name: &&str| Path::new(name).file_stem() == Path::new(wrong).file_stem();
    let names = names.iter().map(String::as_str);
    let name = closest(wrong, names.clone()).or_else(|| names.filter(has_same_stem).min())?;
    let meant: std::path::PathBuf = parent.join(name).iter().chain(missing).collect();
    let is_plain = paths::resolve(&meant).is_ok_and(|real| real == meant);
    if !(is_plain && meant.exists() && may_list(&meant)) {
        return None;
    }
    Some(meant.strip_prefix(&directory).ok()?.display().to_string())
}

/// Says where `file` has `wanted` but for white space, kinds of quote and dash, or the line numbers of `view`.
pub fn passage(file: &str, wanted: &str, path: &str) -> Option<String> {
    let unnumbered = without_line_numbers(wanted);
    let (start, end) = find_loosely(file, unnumbered.as_deref().unwrap_or(wanted))?;
    let line = 1 + file[..start].matches('\n').count();
    if unnumbered.is_some() {
        return Some(format!(
            "`old_str` has line numbers in it, which are not part of {path}. Give the text from line {line} without them."
        ));
    }
    let start = file[..start].trim_end_matches([' ', '\t']).len();
    let found = file[start..end].replace("\r\n", "\n");
    let is_only_space = found.split_whitespace().collect::<String>() == wanted.split_whitespace().collect::<String>();
    let difference = if is_only_space { "white space" } else { "white space, quotes or dashes" };
    Some(format!(
        "`old_str` does not occur in {path}, but the text at line {line} differs from it only in {difference}. Give it \
         as the file has it, which in JSON is:\n{}",
        spelled_out(&found[..found.floor_char_boundary(SHOWN_BYTES)])
    ))
}

/// The range of the first passage that has the same visible characters.
fn find_loosely(file: &str, wanted: &str) -> Option<(usize, usize)> {
    let wanted: String = visible(wanted).map(|(_, character)| character).collect();
    let text: String = visible(file).map(|(_, character)| character).collect();
    let skipped = text[..text.find(&wanted)?].chars().count();
    let mut places = visible(file).skip(skipped).take(wanted.chars().count()).map(|(place, _)| place);
    let first = places.next()?;
    let last = places.last().unwrap_or(first);
    Some((first, file.ceil_char_boundary(last + 1)))
}

/// Each character that shows, in its plainest form, after its place.
fn visible(text: &str) -> impl Iterator<Item = (usize, char)> {
    let plain = |character| match character {
        '\u{2018}' | '\u{2019}' => '\'',
        '\u{201c}' | '\u{201d}' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        other => other,
    };
    text.char_indices().filter(|(_, it)| !is_invisible(*it)).map(move |(place, character)| (place, plain(character)))
}

fn is_invisible(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}')
}

/// Gives `None` unless every line starts as those of `view` do.
fn without_line_numbers(text: &str) -> Option<String> {
    let mut lines = Vec::new();
    for line in text.lines() {
        let (number, rest) = line.trim_start().split_once('.')?;
        number.parse::<u32>().ok().filter(|_| rest.is_empty() || rest.starts_with(' '))?;
        lines.push(rest);
    }
    Some(lines.join("\n"))
}

/// A JSON string in which no character can pass for a space.
fn spelled_out(text: &str) -> String {
    let spell = |character: char| match character {
        _ if is_invisible(character) && !character.is_ascii() => format!("\\u{:04x}", u32::from(character)),
        _ => character.into(),
    };
    serde_json::Value::from(text).to_string().chars().map(spell).collect()
}
