//! Prompts, replies and results as the GenAI conventions shape them, for an operator who has opted in.

use serde_json::{Value, json};
use tenuto_engine::{Entry, ModelReply};

const TEXT_CHARS: usize = 16_384;
/// Messages of one request, or calls of one reply.
const ITEMS: usize = 32;

pub(super) fn clip(text: &str) -> String {
    match text.char_indices().nth(TEXT_CHARS) {
        Some((end, _)) => format!("{} [cut]", &text[..end]),
        None => text.into(),
    }
}

pub(super) fn prompt(text: &str) -> String {
    json!([{ "role": "user", "parts": [text_part(text)] }]).to_string()
}

pub(super) fn answer(text: &str, finish_reason: &str) -> String {
    output(vec![text_part(text)], finish_reason)
}

/// What the model has not seen before. The whole history in each span would grow with the square of a session's length.
pub(super) fn news(history: &[Entry]) -> String {
    let unseen = history.rsplit(|entry| matches!(entry, Entry::Assistant(_))).next().unwrap_or_default();
    let messages = unseen[unseen.len().saturating_sub(ITEMS)..].iter().filter_map(|entry| match entry {
        Entry::User { text } => Some(json!({ "role": "user", "parts": [text_part(text)] })),
        Entry::ToolResult { id, text, .. } => {
            let part = json!({ "type": "tool_call_response", "id": clip(id.as_str()), "response": clip(text) });
            Some(json!({ "role": "tool", "parts": [part] }))
        }
        Entry::Assistant(_) | Entry::Image(_) => None,
    });
    messages.collect::<Value>().to_string()
}

pub(super) fn reply(reply: &ModelReply) -> String {
    let text = Some(&reply.text).filter(|text| !text.is_empty()).map(|text| text_part(text));
    let calls = reply.calls.iter().take(ITEMS).map(|call| {
        let [id, name, arguments] = [&call.id, &call.name, &call.arguments].map(|text| clip(text));
        json!({ "type": "tool_call", "id": id, "name": name, "arguments": arguments })
    });
    output(text.into_iter().chain(calls).collect(), reply.finish_reason.as_deref().unwrap_or("stop"))
}

fn output(parts: Vec<Value>, finish_reason: &str) -> String {
    json!([{ "role": "assistant", "parts": parts, "finish_reason": clip(finish_reason) }]).to_string()
}

fn text_part(text: &str) -> Value {
    json!({ "type": "text", "content": clip(text) })
}
