//! JSON text in about a third of the bytes, and back again exactly. This file and `phrases.txt` are part of the stored format.
//!
//! Most of an event is ids, times and the names of fields. Each line of `phrases.txt` is such a phrase, in which `#` stands
//! for a hexadecimal digit. A phrase is stored as a mark, the number of its line from 0, and its digits, two to a byte. If
//! the result is long, it is then compressed as one LZ4 block. A first byte says whether it has been.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::sync::LazyLock;

use lz4_flex::block;

const PLAIN: u8 = 0;
const COMPRESSED: u8 = 1;
/// UTF-8 has no such byte, so no text can be mistaken for a mark.
const MARK: u8 = 0xff;
/// This stands in place of a line's number, and the eight bytes after it are the id of a part.
const PART: u8 = 0xff;
const DIGITS: &[u8; 16] = b"0123456789abcdef";
/// Anything shorter is mostly random digits.
const WORTH_COMPRESSING: usize = 160;
/// LZ4 cannot make anything smaller than this many times.
const GREATEST_RATIO: usize = 255;

/// Each begins with a quote.
static PHRASES: LazyLock<Vec<Phrase>> = LazyLock::new(|| {
    let lines = include_str!("phrases.txt").lines();
    (0..PART).zip(lines).map(|(number, line)| Phrase { number, pattern: line.as_bytes() }).collect()
});

/// For each byte, the phrases that may have it after their quote, with the longest first.
static CANDIDATES: LazyLock<Vec<Vec<&Phrase>>> = LazyLock::new(|| {
    let having = |byte| {
        let mut phrases: Vec<_> = PHRASES.iter().filter(|phrase| fits(phrase.pattern[1], byte)).collect();
        phrases.sort_by_key(|phrase| Reverse(phrase.pattern.len()));
        phrases
    };
    (0..=u8::MAX).map(having).collect()
});

struct Phrase {
    number: u8,
    pattern: &'static [u8],
}

/// Gathers a text, stretch by stretch, and then packs it.
#[derive(Default)]
pub struct Packer {
    marked: Vec<u8>,
}

impl Packer {
    pub fn add_text(&mut self, text: &str) {
        self.marked.reserve(text.len());
        let mut rest = text.as_bytes();
        while let Some(quote) = memchr::memchr(b'"', rest) {
            self.marked.extend_from_slice(&rest[..quote]);
            rest = &rest[quote..];
            if let Some(phrase) = Phrase::at_start_of(rest) {
                phrase.shorten(rest, &mut self.marked);
                rest = &rest[phrase.pattern.len()..];
            } else {
                self.marked.push(b'"');
                rest = &rest[1..];
            }
        }
        self.marked.extend_from_slice(rest);
    }

    /// Adds a stretch that is stored elsewhere, under this id.
    pub fn add_part(&mut self, id: i64) {
        self.marked.extend_from_slice(&[MARK, PART]);
        self.marked.extend_from_slice(&id.to_le_bytes());
    }

    pub fn finish(self) -> Vec<u8> {
        if self.marked.len() >= WORTH_COMPRESSING {
            let compressed = block::compress_prepend_size(&self.marked);
            if compressed.len() < self.marked.len() {
                return [&[COMPRESSED], &compressed[..]].concat();
            }
        }
        [&[PLAIN], &self.marked[..]].concat()
    }
}

pub fn pack(text: &str) -> Vec<u8> {
    let mut packer = Packer::default();
    packer.add_text(text);
    packer.finish()
}

/// Returns `None` if the bytes are damaged, or if `part` does not find the text of a part that they name.
pub fn unpack(packed: &[u8], mut part: impl FnMut(i64) -> Option<Vec<u8>>) -> Option<Vec<u8>> {
    let marked = decompress(packed)?;
    let mut text = Vec::with_capacity(marked.len() + 512);
    let mut rest = &marked[..];
    while let Some(mark) = memchr::memchr(MARK, rest) {
        text.extend_from_slice(&rest[..mark]);
        let (&number, after_number) = rest[mark + 1..].split_first()?;
        if number == PART {
            let (id, after_id) = after_number.split_first_chunk()?;
            text.append(&mut part(i64::from_le_bytes(*id))?);
            rest = after_id;
        } else {
            rest = PHRASES.get(usize::from(number))?.restore(after_number, &mut text)?;
        }
    }
    text.extend_from_slice(rest);
    Some(text)
}

fn decompress(packed: &[u8]) -> Option<Cow<'_, [u8]>> {
    match packed.split_first()? {
        (&PLAIN, marked) => Some(marked.into()),
        (&COMPRESSED, sized) => {
            let (size, compressed) = block::uncompressed_size(sized).ok()?;
            // A damaged size must not ask for gigabytes.
            if size / GREATEST_RATIO > compressed.len() {
                return None;
            }
            block::decompress(compressed, size).ok().map(Cow::from)
        }
        _ => None,
    }
}

impl Phrase {
    fn at_start_of(text: &[u8]) -> Option<&'static Self> {
        let is_there = |phrase: &&Self| {
            let mut pairs = phrase.pattern.iter().zip(text);
            text.len() >= phrase.pattern.len() && pairs.all(|(wanted, found)| fits(*wanted, *found))
        };
        CANDIDATES[usize::from(*text.get(1)?)].iter().copied().find(is_there)
    }

    fn shorten(&self, text: &[u8], marked: &mut Vec<u8>) {
        let places = self.pattern.iter().zip(text).filter(|(wanted, _)| **wanted == b'#');
        let mut digits = places.filter_map(|(_, found)| digit_value(*found));
        marked.extend_from_slice(&[MARK, self.number]);
        while let Some(first) = digits.next() {
            marked.push(first << 4 | digits.next().unwrap_or(0));
        }
    }

    /// Returns what follows the digits.
    fn restore<'a>(&self, marked: &'a [u8], text: &mut Vec<u8>) -> Option<&'a [u8]> {
        let start = text.len();
        text.extend_from_slice(self.pattern);
        let mut digits_read: usize = 0;
        for place in text[start..].iter_mut().filter(|byte| **byte == b'#') {
            let pair = marked.get(digits_read / 2)?;
            let digit = if digits_read.is_multiple_of(2) { pair >> 4 } else { pair & 0xf };
            *place = DIGITS[usize::from(digit)];
            digits_read += 1;
        }
        marked.get(digits_read.div_ceil(2)..)
    }
}

fn fits(wanted: u8, found: u8) -> bool {
    if wanted == b'#' { digit_value(found).is_some() } else { wanted == found }
}

/// A capital is no digit here, since it would not come back as it was.
fn digit_value(byte: u8) -> Option<u8> {
    const NONE: u8 = 16;
    // Digits and letters come in random order, so a table is several times quicker than a branch.
    const VALUES: [u8; 256] = {
        let mut values = [NONE; 256];
        let mut value = 0;
        while value < NONE {
            values[DIGITS[value as usize] as usize] = value;
            value += 1;
        }
        values
    };
    let value = VALUES[usize::from(byte)];
    if value == NONE { None } else { Some(value) }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EVENT: &str = r#"{"type":"assistant.turn_start","id":"3f925210-4b06-4435-b2a3-d70c7c4461fb","timestamp":"2026-12-31T08:19:13.968Z","parentId":"9d458115-12d6-454e-a6e4-306ebb5ed1ff","seq":2391,"data":{"turnId":"0"}}"#;

    fn no_parts(_: i64) -> Option<Vec<u8>> {
        None
    }

    #[test]
    fn an_event_takes_under_a_third_of_its_bytes() {
        assert!(pack(EVENT).len() < EVENT.len() / 3, "{} bytes", pack(EVENT).len());
    }

    #[test]
    fn text_that_is_nearly_an_id_or_a_time_comes_back_as_it_was() {
        for at in 0..EVENT.len() {
            for other in ["", "\"", "A", "f", "#", "@", "-", "é", "\0", "\\"] {
                let text = format!("{}{other}{}", &EVENT[..at], &EVENT[at + 1..]);
                assert_eq!(unpack(&pack(&text), no_parts), Some(text.into_bytes()));
            }
            assert_eq!(unpack(&pack(&EVENT[..at]), no_parts).as_deref(), Some(&EVENT.as_bytes()[..at]));
        }
    }

    #[test]
    fn the_most_repetitive_text_is_not_taken_for_damage() {
        let text = "a".repeat(1 << 22);
        assert_eq!(unpack(&pack(&text), no_parts), Some(text.into_bytes()));
    }

    #[test]
    fn bytes_that_are_cut_short_never_give_the_whole() {
        let packed = pack(EVENT);
        for end in 0..packed.len() {
            assert_ne!(unpack(&packed[..end], no_parts).as_deref(), Some(EVENT.as_bytes()));
        }
        assert_eq!(unpack(&[COMPRESSED, 0xff, 0xff, 0xff, 0xff, 0], no_parts), None);
    }

    #[test]
    fn a_part_is_put_back_in_its_place() {
        let mut packer = Packer::default();
        packer.add_text("{\"tools\":");
        packer.add_part(-1);
        packer.add_text("}");
        let packed = packer.finish();
        assert_eq!(unpack(&packed, |id| Some(format!("[{id}]").into())), Some(b"{\"tools\":[-1]}".to_vec()));
        assert_eq!(unpack(&packed, no_parts), None);
    }
}
