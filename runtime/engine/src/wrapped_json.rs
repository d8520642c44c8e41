//! Finding the JSON in a reply that was to be JSON alone. Models put it in a code fence or in tags, after their
//! reasoning, or between sentences.

use serde::de::IgnoredAny;
use serde_json::Value;

use crate::validation::SchemaCheck;

const REASONING_TAGS: [(&str, &str); 6] = [
    ("<think>", "</think>"),
    ("<thinking>", "</thinking>"),
    ("<thought>", "</thought>"),
    ("<reasoning>", "</reasoning>"),
    ("[THINK]", "[/THINK]"),
    ("◁think▷", "◁/think▷"),
];
const FENCES: [&str; 2] = ["```", "~~~"];
/// Each value is checked against the schema on the sessions' thread. A reply with more is an essay, and is refused.
const MOST_VALUES: usize = 8;
/// A longer reply is not searched, for the same reason. It has to be JSON alone.
const MOST_BYTES: usize = 1 << 20;

/// Gives the one value that the reply offers, as the model spelled it. It gives `None` if the reply needs no unwrapping,
/// or if it would take a guess to say which value is meant. Nothing is ever mended.
pub(crate) fn unwrap<'a>(reply: &'a str, schema: &Value) -> Option<&'a str> {
    if reply.len() > MOST_BYTES || is_json(reply) {
        return None;
    }
    let answer = after_reasoning(reply.trim_start_matches('\u{feff}').trim())?.trim();
    let bare = answer.trim_matches('`').trim();
    if is_json(bare) {
        return Some(bare);
    }
    let mut values = in_fences(answer);
    if values.is_empty() {
        values = in_prose(answer)?;
    }
    values.dedup();
    if (2..=MOST_VALUES).contains(&values.len()) {
        values.retain(|value| may_fit(value, schema));
        values.dedup();
    }
    if let [value] = values[..] { Some(value) } else { None }
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(text).is_ok()
}

fn may_fit(value: &str, schema: &Value) -> bool {
    SchemaCheck::of_text(schema, value).is_ok_and(|check| !check.is_quick() || check.run().is_ok())
}

/// A value within the reasoning is a draft. So reasoning that never ends leaves no answer.
fn after_reasoning(reply: &str) -> Option<&str> {
    for (open, close) in REASONING_TAGS {
        if reply.starts_with(open) {
            return Some(reply.split_once(close)?.1);
        }
        // Some chat templates put the opening tag in the prompt. No JSON string holds a line break, so this is in none.
        if let Some((before, after)) = reply.split_once(close)
            && (before.ends_with('\n') || after.starts_with(['\r', '\n']))
        {
            return Some(after);
        }
    }
    Some(reply)
}

/// Gives the fenced blocks that are JSON. The last fence may be left open.
fn in_fences(text: &str) -> Vec<&str> {
    let mut blocks = Vec::new();
    let mut block_start = None;
    let mut position = 0;
    for line in text.split_inclusive('\n') {
        if FENCES.iter().any(|fence| line.trim_start().starts_with(fence)) {
            match block_start.take() {
                Some(start) => blocks.push(&text[start..position]),
                None => block_start = Some(position + line.len()),
            }
        }
        position += line.len();
    }
    blocks.extend(block_start.map(|start| &text[start..]));
    blocks.into_iter().map(str::trim).filter(|block| is_json(block)).collect()
}

/// Gives the outermost objects and arrays. It gives `None` if the text holds broken JSON, since that may be the answer,
/// and no part of it may pass for the whole.
fn in_prose(text: &str) -> Option<Vec<&str>> {
    let mut values = Vec::new();
    let mut rest = text;
    while let Some(start) = rest.find(['{', '[']) {
        let (before, from_bracket) = rest.split_at(start);
        let mut stream = serde_json::Deserializer::from_str(from_bracket).into_iter::<IgnoredAny>();
        if let Some(Ok(_)) = stream.next() {
            let value;
            (value, rest) = from_bracket.split_at(stream.byte_offset());
            if value.starts_with('{') || introduces_value(before) {
                values.push(value);
            }
        } else {
            let aside;
            (aside, rest) = from_bracket.split_at(bracketed_length(from_bracket)?);
            if aside.contains('"') {
                return None;
            }
        }
    }
    Some(values)
}

/// An array within a sentence is more likely a footnote, as in "see [1]".
fn introduces_value(before: &str) -> bool {
    let before = before.trim_end_matches(' ');
    before.is_empty() || before.ends_with(['\n', ':', '>', '`']) || before.ends_with("`json")
}

/// `text` starts with a bracket. This gives its length up to and with the bracket that closes that one.
fn bracketed_length(text: &str) -> Option<usize> {
    let mut depth = 0;
    for (position, byte) in text.bytes().enumerate() {
        match byte {
            b'{' | b'[' => depth += 1,
            b'}' | b']' if depth == 1 => return Some(position + 1),
            b'}' | b']' => depth -= 1,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const VALUE: &str = r#"{"count": 3, "note": "``` </think> } ["}"#;

    fn found(reply: &str) -> Option<String> {
        let schema = json!({ "type": "object", "required": ["count"] });
        unwrap(&reply.replace('@', VALUE), &schema).map(String::from)
    }

    #[test]
    fn a_value_is_taken_from_its_wrapping_as_it_was_spelled() {
        for reply in [
            "```json\n@\n```",
            "```JSON\r\n@\r\n```\r\n",
            "```\n@",
            "~~~json\n@\n~~~",
            "```json @```",
            "```json\n@```",
            "`@`",
            "\u{feff}@",
            "Here it is:\n\n  ```json\n  @\n  ```\nAsk if {\"count\": 4} was meant.",
            "```sh\necho {\"count\"\n```\n```json\n@\n```",
            "```json\n{\"type\": \"object\"}\n```\nSo:\n```json\n@\n```",
            "<think>Is it {\"count\": 2}?</think>@",
            "<thinking>\n```json\n{\"count\": 2}\n```\n</thinking>\n```json\n@\n```",
            "Is it {\"count\": 2}?\n</think>\n\n@",
            "<answer>@</answer>",
            "<|begin_of_box|>@<|end_of_box|>",
            "By [the list](a.md), {name} and note [1], the answer is @. Ask again!",
            "@\n@",
        ] {
            assert_eq!(found(reply).as_deref(), Some(VALUE), "{reply}");
        }
    }

    #[test]
    fn arrays_and_plain_values_are_found_too() {
        for (reply, value) in [("Found: [1, 2]", "[1, 2]"), ("```json\n1.50\n```", "1.50"), ("<think></think>7", "7")] {
            assert_eq!(found(reply).as_deref(), Some(value), "{reply}");
        }
    }

    #[test]
    fn nothing_is_guessed() {
        for reply in [
            "@",
            "",
            "There are 3, see [1].",
            "Either @ or {\"count\": 4}.",
            "```json\n@\n```\n```json\n{\"count\": 4}\n```",
            "<think>It may be {\"count\": 2}",
            "```json\n{\"inner\": @, \"count\":",
            "{inner: {\"count\": 3}}",
            "[@, @,]",
            "At first @, but in fact {\"count\": 4,}",
        ] {
            assert_eq!(found(reply), None, "{reply}");
        }
        assert_eq!(found(&"[1,".repeat(100_000)), None);
    }
}
