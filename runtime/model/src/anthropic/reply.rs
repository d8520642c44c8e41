use std::ops::Range;

use serde_json::Value;
use tenuto_engine::ReplyCall;
use tenuto_protocol::Usage;

use crate::cost;
use crate::ending::Ending;
use crate::failure::Failure;
use crate::layout::{Labels, Layout, Slot};
use crate::reply::{Draft, Reader, arguments_of, list_of, parse_object, text_of};

#[derive(Default)]
pub(super) struct MessagesReader {
    /// Each with its index in the stream.
    blocks: Vec<(Option<u64>, Block)>,
    calls: usize,
    /// In the order of [`COUNTS`].
    counts: [Option<u64>; 5],
}

enum Block {
    Text(Range<usize>),
    Thinking(Value),
    /// The input that the block began with counts only if none is streamed after it.
    Call {
        call: ReplyCall,
        input: Value,
    },
    Unknown,
}

const COUNTS: [&str; 5] = [
    "/input_tokens",
    "/cache_creation_input_tokens",
    "/cache_read_input_tokens",
    "/output_tokens",
    "/output_tokens_details/thinking_tokens",
];

impl Reader for MessagesReader {
    fn absorb(&mut self, payload: &str, draft: &mut Draft) -> Result<(), Failure> {
        let mut event = parse_object(payload)?;
        let index = event["index"].as_u64();
        match text_of(&event["type"]) {
            "message_start" => self.absorb_message(&event["message"], draft),
            "content_block_start" => self.open(index, event["content_block"].take(), draft),
            "content_block_delta" => self.extend(index, &event["delta"], draft),
            "message_delta" => {
                self.absorb_usage(&event["usage"], draft);
                absorb_stop_reason(&event["delta"], draft);
            }
            "message_stop" => draft.ended = true,
            _ if event["content"].is_array() => {
                self.absorb_message(&event, draft);
                draft.has_message = true;
                draft.ended = true;
            }
            _ => {}
        }
        Ok(())
    }

    fn calls(&self) -> usize {
        self.calls
    }

    fn arriving_call(&self, place: usize) -> Option<&ReplyCall> {
        match self.blocks.get(place)? {
            (_, Block::Call { call, .. }) => Some(call),
            _ => None,
        }
    }

    fn finish(self: Box<Self>, draft: &mut Draft) -> Result<(Vec<ReplyCall>, Option<Value>), Failure> {
        if draft.finish_reason.is_none() && !draft.ended {
            return Err(Failure::cut_short());
        }
        let cut_off = draft.ending().is_at_limit().then_some(self.blocks.len());
        let (mut calls, mut layout) = (Vec::new(), Layout::default());
        for ((_, block), number) in self.blocks.into_iter().zip(1..) {
            match block {
                Block::Text(range) => layout.0.push(Slot::Text(range, Labels::new())),
                Block::Thinking(block) => layout.0.push(Slot::Reasoning(block)),
                Block::Call { mut call, input } => {
                    if call.arguments.is_empty() {
                        call.arguments = arguments_of(&input);
                        // The API closes an input that the token limit cut, which must not pass for a whole one.
                        if cut_off == Some(number) {
                            call.arguments.pop();
                        }
                    }
                    calls.push(call);
                    layout.0.push(Slot::Call(Labels::new()));
                }
                Block::Unknown => {}
            }
        }
        Ok((calls, layout.into_data()))
    }
}

impl MessagesReader {
    fn absorb_message(&mut self, message: &Value, draft: &mut Draft) {
        draft.model = text_of(&message["model"]).into();
        for block in list_of(&message["content"]) {
            self.open(None, block.clone(), draft);
        }
        self.absorb_usage(&message["usage"], draft);
        absorb_stop_reason(message, draft);
    }

    fn open(&mut self, index: Option<u64>, block: Value, draft: &mut Draft) {
        draft.other_bytes += block.to_string().len() - text_of(&block["text"]).len();
        let block = match text_of(&block["type"]) {
            "text" => {
                let start = draft.text.len();
                draft.text += text_of(&block["text"]);
                Block::Text(start..draft.text.len())
            }
            "thinking" | "redacted_thinking" => {
                draft.reasoning += text_of(&block["thinking"]);
                Block::Thinking(block)
            }
            "tool_use" => {
                self.calls += 1;
                let [id, name] = ["id", "name"].map(|field| text_of(&block[field]).into());
                Block::Call { call: ReplyCall { id, name, arguments: String::new() }, input: block["input"].clone() }
            }
            _ => Block::Unknown,
        };
        self.blocks.push((index, block));
    }

    fn extend(&mut self, index: Option<u64>, delta: &Value, draft: &mut Draft) {
        let text = text_of(&delta["text"]);
        draft.text += text;
        let Some(place) = self.blocks.iter().rposition(|(known, _)| index.is_none() || *known == index) else { return };
        match &mut self.blocks[place].1 {
            Block::Text(range) => range.end = draft.text.len(),
            Block::Thinking(block) => {
                draft.reasoning += text_of(&delta["thinking"]);
                draft.other_bytes += text_of(&delta["signature"]).len();
                for field in ["thinking", "signature"] {
                    let Some(more) = delta[field].as_str() else { continue };
                    match &mut block[field] {
                        Value::String(known) => *known += more,
                        absent => *absent = more.into(),
                    }
                }
            }
            Block::Call { call, .. } => {
                let more = text_of(&delta["partial_json"]);
                draft.other_bytes += more.len();
                call.arguments += more;
                draft.grown_calls.push(place);
            }
            Block::Unknown => {}
        }
    }

    /// Counts are running totals. The API's input tokens leave out those read from the cache or written to it.
    fn absorb_usage(&mut self, usage: &Value, draft: &mut Draft) {
        for (count, pointer) in self.counts.iter_mut().zip(COUNTS) {
            *count = usage.pointer(pointer).and_then(Value::as_u64).or(*count);
        }
        let [fresh, cache_write_tokens, cache_read_tokens, output_tokens, reasoning_tokens] = self.counts;
        let input_tokens =
            [fresh, cache_write_tokens, cache_read_tokens].into_iter().flatten().reduce(u64::saturating_add);
        let cost_usd = cost::stated_in(usage).or(draft.usage.and_then(|earlier| earlier.cost_usd));
        draft.usage = Some(Usage {
            input_tokens,
            output_tokens,
            cache_read_tokens,
            cache_write_tokens,
            reasoning_tokens,
            cost_usd,
        });
    }
}

fn absorb_stop_reason(holder: &Value, draft: &mut Draft) {
    let stop_reason = text_of(&holder["stop_reason"]);
    let finish_reason = match stop_reason {
        "" => return,
        "end_turn" | "stop_sequence" => "stop",
        "tool_use" => "tool_calls",
        "max_tokens" | "model_context_window_exceeded" => "length",
        other => other,
    };
    draft.finish_reason = Some(finish_reason.into());
    draft.note_ending(stop_reason);
    if Ending::of(stop_reason) == Ending::Refused {
        draft.refusal += text_of(&holder["stop_details"]["explanation"]);
    }
}
