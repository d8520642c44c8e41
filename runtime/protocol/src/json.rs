//! JSON as other programs write it: too deep at times, and with halves of surrogate pairs.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use serde_json::{Number, Value};

/// Replaces each lone surrogate escape in JSON text with `\ufffd`, and returns the text's depth of nesting.
pub fn repair(text: &mut [u8]) -> usize {
    let (mut at, mut depth, mut deepest) = (0, 0usize, 0);
    while let Some(&byte) = text.get(at) {
        match byte {
            b'"' => at = repair_string(text, at + 1),
            b'[' | b'{' => {
                depth += 1;
                deepest = deepest.max(depth);
            }
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        at += 1;
    }
    deepest
}

/// Returns where the string that goes on at `at` has its closing quote.
fn repair_string(text: &mut [u8], mut at: usize) -> usize {
    while let Some(plain) = text.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        at += plain;
        match text[at..] {
            [b'"', ..] => return at,
            [_, b'u', ..] => at += repair_escape(&mut text[at..]),
            _ => at += 2,
        }
    }
    text.len()
}

/// Returns the length of the escape at the start of `text`.
fn repair_escape(text: &mut [u8]) -> usize {
    let unit_at = |at: usize| {
        let digits = text.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    match unit_at(0) {
        Some(0xD800..=0xDBFF) if matches!(unit_at(6), Some(0xDC00..=0xDFFF)) => 12,
        Some(0xD800..=0xDFFF) => {
            text[..6].copy_from_slice(b"\\ufffd");
            6
        }
        _ => 2,
    }
}

/// Refuses JSON text that has so many parts that parsing it would take far more memory than its length.
pub fn check_size(what: &str, text: impl AsRef<[u8]>) -> crate::Result<()> {
    use crate::limits::{JSON_CONTAINERS, JSON_VALUES};
    let bytes = text.as_ref();
    let mut containers = 0;
    let mut commas = 0;
    let mut at = 0;
    while bytes.len() > JSON_CONTAINERS && at < bytes.len() {
        match bytes[at] {
            b'"' => at = end_of_string(bytes, at + 1),
            b'[' | b'{' => containers += 1,
            b',' => commas += 1,
            _ => {}
        }
        if containers > JSON_CONTAINERS || containers + commas > JSON_VALUES {
            return Err(crate::Error::invalid_params(format!(
                "{what} has over {JSON_CONTAINERS} objects and arrays, or over {JSON_VALUES} values. Send fewer, or send \
                 bulky data as a string."
            )));
        }
        at += 1;
    }
    Ok(())
}

fn end_of_string(text: &[u8], mut at: usize) -> usize {
    while let Some(plain) = text.get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if text[at + plain] == b'"' {
            return at + plain;
        }
        at += plain + 2;
    }
    text.len()
}

/// How many arrays and objects enclose the innermost part of `value`.
pub fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// Encodes one of Tenuto's own types.
pub fn encode(value: &impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).expect("wire types have string keys and infallible fields")
}

/// Reads a value as one of Tenuto's own types. It goes by way of text, because serde cannot hold an integer of over 64
/// bits while it tries the cases of an untagged or flattened type.
pub fn decode<T: DeserializeOwned>(value: &Value) -> serde_json::Result<T> {
    serde_json::from_str(encode(value).get())
}

/// Reads a field that is an `Option<f64>`. Numbers keep their digits, so in a flattened or tagged type they reach a
/// field in a form that only [`Number`] can read.
pub fn fraction<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    let Some(number) = Option::<Number>::deserialize(deserializer)? else { return Ok(None) };
    number.as_f64().map(Some).ok_or_else(|| serde::de::Error::custom("the number is too large"))
}

/// As [`fraction`], for a field that must be there.
pub fn number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    fraction(deserializer)?.ok_or_else(|| serde::de::Error::custom("a number is needed here"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn repaired(text: &str) -> String {
        let mut bytes = text.as_bytes().to_vec();
        repair(&mut bytes);
        serde_json::from_slice(&bytes).unwrap()
    }

    #[test]
    fn lone_surrogates_are_replaced_and_pairs_are_kept() {
        assert_eq!(repaired(r#""a\ud83d\ude00b""#), "a😀b");
        assert_eq!(repaired(r#""\ud83d""#), "\u{fffd}");
        assert_eq!(repaired(r#""\ude00\ud83d\ud83d\ude00""#), "\u{fffd}\u{fffd}😀");
        assert_eq!(repaired(r#""\\ud83d""#), r"\ud83d");
    }

    #[test]
    fn brackets_in_strings_do_not_count_as_depth() {
        assert_eq!(repair(&mut br#"{"a":["[[\"[[",{}]}"#.to_vec()), 3);
        assert_eq!(repair(&mut br#""cut \"#.to_vec()), 0);
    }
}
