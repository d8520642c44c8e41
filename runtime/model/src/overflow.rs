//! Telling whether a request was refused for its length.
//!
//! Providers have no common code for that, and their words change. So known phrases only save time. A refusal in any
//! other words is put to the test, with two requests that differ from the refused one only in their history.

use serde_json::{Value, json};

use crate::api::Facts;
use crate::request::Body;

const KNOWN_PHRASES: &[&str] = &[
    "context_length_exceeded",
    "context length exceeded",
    "context window exceeded",
    "context window exceeds limit",
    "context_window_exceeded",
    "contextwindowexceeded",
    "does not fit in context",
    "exceed context limit",
    "exceed_context_size",
    "exceeded model token limit",
    "exceeds the available context",
    "exceeds the context window",
    "exceeds the maximum number of tokens allowed",
    "greater than the context length",
    "input is too long",
    "longer than the model's context length",
    "max_prompt_tokens_exceeded",
    "maximum allowed input length",
    "maximum context length",
    "maximum prompt length",
    "prompt exceeds max length",
    "prompt is too long",
    "prompt too long",
    "range of input length should be",
    "reduce the length of the messages",
    // It comes as a 429 when one request is more than a minute's allowance, which no wait would cure.
    "request too large",
];
const OF_SIZE: &[&str] = &[
    "too long",
    "too large",
    "too big",
    "too many",
    "length",
    "size",
    "exceed",
    "limit",
    "context",
    "tokens",
    "window",
];
const OF_OTHER_CAUSES: &[&str] = &[
    "does not exist",
    "inappropriate",
    "invalid model",
    "moderation",
    "not found",
    "not supported",
    "policy",
    "safety",
    "temperature",
    "unknown model",
    "unknown parameter",
    "unrecognized",
    "unsupported",
];
/// To summarise a shorter history than this would free nothing.
const SHORTEST_HISTORY_BYTES: usize = 2_048;

/// `error` is in lower case, here and below.
pub(crate) fn is_stated(error: &str) -> bool {
    KNOWN_PHRASES.iter().any(|phrase| error.contains(phrase))
}

pub(crate) fn speaks_of_size(error: &str) -> bool {
    OF_SIZE.iter().any(|word| error.contains(word))
}

pub(crate) fn names_another_cause(error: &str) -> bool {
    OF_OTHER_CAUSES.iter().any(|phrase| error.contains(phrase))
}

/// Length is the cause if the endpoint takes the first of these and refuses the second.
pub(crate) struct Probes {
    /// One short message stands for the history. It fails if the model's name, an option or a tool is at fault.
    pub short: Vec<u8>,
    /// The history has its size and shape, with filler for its text. It passes if what was said is at fault, or if the
    /// refusal was a passing one.
    pub as_long: Vec<u8>,
}

impl Probes {
    /// This takes time in proportion to the request's size.
    pub fn of(refused: &Body, api: &Facts) -> Option<Self> {
        let mut request: Value = serde_json::from_slice(&refused.pieces.concat()).ok()?;
        let history = request[api.history_field].as_array_mut()?;
        let start = usize::from(history.first()?["role"] == "system");
        if serde_json::to_vec(&history[start..]).ok()?.len() < SHORTEST_HISTORY_BYTES {
            return None;
        }
        let mut random = fastrand::Rng::with_seed(0);
        for message in &mut history[start..] {
            fill_in(message, false, &mut random);
        }
        let as_long = serde_json::to_vec(&request).ok()?;

        let history = request[api.history_field].as_array_mut()?;
        history.truncate(start);
        history.push(json!({ "role": "user", "content": "Reply with the word OK." }));
        Some(Self { short: serde_json::to_vec(&request).ok()?, as_long })
    }
}

/// Replaces what was said, and leaves the roles, ids, names and images. `is_data` holds within a call's arguments.
fn fill_in(value: &mut Value, is_data: bool, random: &mut fastrand::Rng) {
    match value {
        Value::String(text) if is_data => *text = filler(text, random),
        Value::Array(items) => items.iter_mut().for_each(|item| fill_in(item, is_data, random)),
        Value::Object(fields) => {
            for (name, field) in fields {
                match (name.as_str(), field) {
                    (_, field) if is_data => fill_in(field, true, random),
                    ("text" | "content" | "output", Value::String(text)) => *text = filler(text, random),
                    ("arguments", Value::String(text)) => {
                        let mut arguments = serde_json::from_str(text).unwrap_or_else(|_| json!({}));
                        fill_in(&mut arguments, true, random);
                        *text = arguments.to_string();
                    }
                    (name, field) => fill_in(field, name == "input", random),
                }
            }
        }
        _ => {}
    }
}

/// It has as many bytes as `text`. Random letters and rare signs take at least as many tokens as real words do.
fn filler(text: &str, random: &mut fastrand::Rng) -> String {
    let replace = |sign: char| match sign.len_utf8() {
        1 if sign.is_ascii_alphabetic() => random.lowercase(),
        1 if sign.is_ascii_digit() => random.digit(10),
        1 => sign,
        2 => random.char('\u{100}'..='\u{24f}'),
        3 => random.char('\u{3400}'..='\u{4dbf}'),
        _ => random.char('\u{20000}'..='\u{2a6df}'),
    };
    text.chars().map(replace).collect()
}
