use serde_json::Value;
use tenuto_engine::ReplyCall;
use tenuto_protocol::{ErrorCode, Usage};

use crate::cost;
use crate::ending::Ending;
use crate::failure::Failure;
use crate::layout::{Labels, Layout, Slot};
use crate::reply::{Draft, Reader, arguments_of, check_error, list_of, parse_object, text_of};
use crate::request::json::stated;

/// Deltas are only passed on. The reply is made from finished items, which servers agree on far better.
#[derive(Default)]
pub(super) struct ResponsesReader {
    items: Vec<Value>,
    /// The calls that have begun, each with its index in the output.
    arriving: Vec<(Option<u64>, ReplyCall)>,
    /// The next delta of text, or of reasoning, starts a paragraph.
    new_text: bool,
    new_reasoning: bool,
    /// The items' text. It replaces what was streamed, should the two differ.
    text: String,
    calls: Vec<ReplyCall>,
    layout: Layout,
}

const FAILED: &str = "failed";

impl Reader for ResponsesReader {
    fn absorb(&mut self, payload: &str, draft: &mut Draft) -> Result<(), Failure> {
        let mut event = parse_object(payload)?;
        let delta = text_of(&event["delta"]);
        match text_of(&event["type"]).strip_prefix("response.") {
            Some("output_text.delta") => append(&mut draft.text, delta, &mut self.new_text),
            Some("refusal.delta") => draft.refusal += delta,
            Some("reasoning_summary_text.delta" | "reasoning_text.delta") => {
                append(&mut draft.reasoning, delta, &mut self.new_reasoning);
            }
            Some("reasoning_summary_part.added") => self.new_reasoning = true,
            Some("function_call_arguments.delta") => {
                draft.other_bytes += delta.len();
                let index = event["output_index"].as_u64();
                if let Some(place) = self.arriving.iter().rposition(|(known, _)| index.is_none() || *known == index) {
                    self.arriving[place].1.arguments += delta;
                    draft.grown_calls.push(place);
                }
            }
            Some("output_item.added") => {
                draft.other_bytes += payload.len();
                if event["item"]["type"] == "function_call" {
                    let [id, name] = ["call_id", "name"].map(|field| text_of(&event["item"][field]).into());
                    let call = ReplyCall { id, name, arguments: String::new() };
                    self.arriving.push((event["output_index"].as_u64(), call));
                }
                self.new_text |= event["item"]["type"] == "message";
            }
            Some("output_item.done") => {
                draft.other_bytes += payload.len();
                self.items.push(event["item"].take());
            }
            Some(status @ ("completed" | "incomplete" | "failed" | "cancelled")) => {
                self.conclude(&event["response"], status, draft)?;
            }
            Some(_) => {}
            None if event["output"].is_array() || event["status"].is_string() => {
                self.conclude(&event, "completed", draft)?
            }
            None => {}
        }
        Ok(())
    }

    fn calls(&self) -> usize {
        self.calls.len().max(self.arriving.len())
    }

    fn arriving_call(&self, place: usize) -> Option<&ReplyCall> {
        self.arriving.get(place).map(|(_, call)| call)
    }

    fn finish(self: Box<Self>, draft: &mut Draft) -> Result<(Vec<ReplyCall>, Option<Value>), Failure> {
        match draft.finish_reason.as_deref() {
            Some(FAILED) => return Err(Failure::from_payload(&"the response failed, and it gave no reason".into())),
            Some("stop" | "tool_calls") if self.calls.len() < self.arriving.len() => return Err(Failure::cut_short()),
            Some(_) => {}
            None => return Err(Failure::cut_short()),
        }
        if !self.text.is_empty() {
            draft.text = self.text;
        }
        Ok((self.calls, self.layout.into_data()))
    }
}

impl ResponsesReader {
    fn conclude(&mut self, response: &Value, implied_status: &str, draft: &mut Draft) -> Result<(), Failure> {
        check_error(response.get("error"))?;
        let stated_reason = text_of(&response["incomplete_details"]["reason"]);
        // The API's reasons for a limit all start alike, and their list grows.
        draft.note_ending(if stated_reason.starts_with("max_") { "length" } else { stated_reason });
        let reason = match (response["status"].as_str().unwrap_or(implied_status), draft.ending()) {
            ("completed" | "incomplete", ending) if ending.is_at_limit() => "length",
            ("completed", _) => "stop",
            ("incomplete", ending) if ending != Ending::Complete => stated_reason,
            // Azure sends the cause in an event of its own, after this one.
            (FAILED, _) => {
                draft.finish_reason = Some(FAILED.into());
                return Ok(());
            }
            ("cancelled", _) => {
                return Err(Failure::new(
                    ErrorCode::ModelUnavailable,
                    "cancelled its reply",
                    "Send the message again.",
                ));
            }
            _ => return Err(Failure::cut_short().quoting(stated_reason)),
        };
        let (streamed, listed) = (std::mem::take(&mut self.items), list_of(&response["output"]));
        let mut reasoning = String::new();
        let items = if listed.len() >= streamed.len() { listed } else { &streamed };
        for item in items {
            self.absorb_item(item, &mut reasoning);
        }
        if draft.refusal.is_empty() {
            let parts = items.iter().flat_map(|item| list_of(&item["content"]));
            draft.refusal = parts.map(|part| text_of(&part["refusal"])).collect();
        }
        if let Some(rest) = self.text.strip_prefix(&draft.text) {
            draft.text += rest;
        }
        if draft.reasoning.is_empty() {
            draft.reasoning = reasoning;
        }
        let usage = &response["usage"];
        let input_tokens = usage["input_tokens"].as_u64();
        // Some servers leave reasoning out of `output_tokens`, but bill it and count it in the total.
        let total_tokens = usage["total_tokens"].as_u64();
        let beyond_input = total_tokens.zip(input_tokens).and_then(|(total, input)| total.checked_sub(input));
        draft.usage = Some(Usage {
            input_tokens,
            output_tokens: usage["output_tokens"].as_u64().max(beyond_input),
            cache_read_tokens: usage["input_tokens_details"]["cached_tokens"].as_u64(),
            cache_write_tokens: usage["input_tokens_details"]["cache_write_tokens"].as_u64(),
            reasoning_tokens: usage["output_tokens_details"]["reasoning_tokens"].as_u64(),
            cost_usd: cost::stated_in(usage),
        });
        draft.model = text_of(&response["model"]).into();
        draft.finish_reason =
            Some(if reason == "stop" && !self.calls.is_empty() { "tool_calls" } else { reason }.into());
        draft.ended = true;
        Ok(())
    }

    fn absorb_item(&mut self, item: &Value, reasoning: &mut String) {
        let labels = || -> Labels { stated(["id", "phase"].map(|name| (name, item[name].clone()))) };
        match text_of(&item["type"]) {
            "message" => {
                let text: String = list_of(&item["content"]).iter().map(|part| text_of(&part["text"])).collect();
                append(&mut self.text, &text, &mut true);
                self.layout.0.push(Slot::Text(self.text.len() - text.len()..self.text.len(), labels()));
            }
            "reasoning" => {
                for part in list_of(&item["summary"]).iter().chain(list_of(&item["content"])) {
                    append(reasoning, text_of(&part["text"]), &mut true);
                }
                self.layout.0.push(Slot::Reasoning(item.clone()));
            }
            "function_call" => {
                let [id, name] = ["call_id", "name"].map(|field| text_of(&item[field]).into());
                self.calls.push(ReplyCall { id, name, arguments: arguments_of(&item["arguments"]) });
                self.layout.0.push(Slot::Call(labels()));
            }
            _ => {}
        }
    }
}

fn append(text: &mut String, more: &str, starts_paragraph: &mut bool) {
    if !more.is_empty() && std::mem::take(starts_paragraph) && !text.is_empty() {
        *text += "\n\n";
    }
    *text += more;
}
