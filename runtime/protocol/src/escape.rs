//! Spells out the characters that would act on a terminal, or hide from whoever reads a request.

use std::fmt::Write;

/// Keeps lines, tabs, and the joiners that scripts and emoji need.
pub fn prose(text: &str) -> String {
    spell_out(&text.replace('\r', ""), |it| (it.is_control() && !matches!(it, '\n' | '\t')) || reorders(it))
}

/// For text that may be data as well: it loses nothing but the power to start a control sequence.
pub fn controls(text: &str) -> String {
    spell_out(text, |it| it.is_control() && !matches!(it, '\n' | '\r' | '\t'))
}

/// For a name: one line, in which every character can be seen.
pub fn name(text: &str) -> String {
    spell_out(text, is_unseen)
}

/// For a line of a file or a script: as [`name`], but it keeps its tabs.
pub fn code(line: &str) -> String {
    spell_out(line, |it| it != '\t' && is_unseen(it))
}

/// For a title or a glimpse: one line, cut off after `length` characters.
pub fn brief(text: &str, length: usize) -> String {
    let mut characters = text.trim().chars().map(|it| if it.is_whitespace() { ' ' } else { it });
    let start = prose(&characters.by_ref().take(length).collect::<String>());
    if characters.next().is_some() { start + "..." } else { start }
}

/// The same JSON value, in which every character can be seen.
pub fn json(encoded: &str) -> String {
    let mut shown = String::with_capacity(encoded.len());
    for character in encoded.chars() {
        // Below the space, JSON has escaped everything but its own layout.
        if character > ' ' && is_unseen(character) {
            for unit in character.encode_utf16(&mut [0; 2]) {
                let _ = write!(shown, "\\u{unit:04x}");
            }
        } else {
            shown.push(character);
        }
    }
    shown
}

/// One word of a command that a person may paste into a shell.
pub fn shell_word(text: &str) -> String {
    let is_plain = text.chars().all(|it| it.is_ascii_alphanumeric() || "-_.:@".contains(it));
    if is_plain { text.into() } else { format!("'{}'", text.replace('\'', r"'\''")) }
}

fn spell_out(text: &str, is_unsafe: impl Fn(char) -> bool) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unsafe(character) { shown.extend(character.escape_unicode()) } else { shown.push(character) }
    }
    shown
}

fn reorders(character: char) -> bool {
    matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn is_unseen(character: char) -> bool {
    match character {
        _ if character.is_ascii() => character.is_ascii_control(),
        // Fillers and variation selectors count as printable, and print nothing.
        '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{3164}' | '\u{ffa0}' => true,
        '\u{fe00}'..='\u{fe0f}' | '\u{e0100}'..='\u{e01ef}' => true,
        // After a letter, the standard library escapes just what it cannot print, and leaves accents alone.
        _ => format!("a{character}").escape_debug().nth(2).is_some(),
    }
}
