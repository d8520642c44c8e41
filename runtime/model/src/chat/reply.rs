use std::ops::Range;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use tenuto_engine::ReplyCall;
use tenuto_protocol::json;
use tenuto_protocol::limits::CALLS_IN_A_TURN;

use super::calls::Calls;
use super::chunk::{self, Choice, Chunk, Message, Part};
use crate::ending::Ending;
use crate::failure::Failure;
use crate::reply::{Draft, Reader, check_error, malformed};

#[derive(Default)]
pub(super) struct ChatReader {
    calls: Calls,
    echo: Echo,
}

/// What a provider wants to see again with its message. It is stored, as provider data.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Echo {
    /// The name under which the reasoning came. Providers refuse the other.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reasoning_field: Option<ReasoningField>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reasoning_details: Vec<Map<String, Value>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra_content: Option<Box<Value>>,
    /// Each call's `extra_content`, in order.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub call_extras: Vec<Option<Value>>,
    /// The reasoning that came as parts of the content, as Mistral's does.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub thoughts: Vec<Thought>,
}

#[derive(PartialEq, Serialize, Deserialize)]
pub(super) struct Thought {
    /// Where its text is in the reply's reasoning.
    pub range: Range<usize>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ReasoningField {
    ReasoningContent,
    Reasoning,
}

impl Reader for ChatReader {
    fn absorb(&mut self, payload: &str, draft: &mut Draft) -> Result<(), Failure> {
        let chunk: Chunk<'_> = serde_json::from_str(payload).map_err(|_| malformed(payload))?;
        check_error(chunk.error.as_deref())?;
        if let Some(model) = chunk.model.filter(|_| draft.model.is_empty()) {
            draft.model = model.0.into();
        }
        if let Some(counts) = chunk.usage {
            draft.usage = chunk::updated_usage(draft.usage, counts);
        }
        // Only one choice is ever asked for, so its index, which some providers change at will, means nothing.
        chunk.choices.into_iter().flatten().try_for_each(|choice| self.absorb_choice(choice, draft))
    }

    fn calls(&self) -> usize {
        self.calls.0.len()
    }

    fn arriving_call(&self, place: usize) -> Option<&ReplyCall> {
        self.calls.0.get(place).map(|open| &open.call)
    }

    fn finish(self: Box<Self>, _: &mut Draft) -> Result<(Vec<ReplyCall>, Option<Value>), Failure> {
        let Self { calls, mut echo } = *self;
        let (calls, extras): (Vec<ReplyCall>, Vec<Option<Value>>) =
            calls.0.into_iter().map(|open| (open.call, open.extra_content)).unzip();
        if extras.iter().any(Option::is_some) {
            echo.call_extras = extras;
        }
        Ok((calls, (echo != Echo::default()).then(|| serde_json::to_value(echo).ok()).flatten()))
    }
}

impl ChatReader {
    fn absorb_choice(&mut self, choice: Choice<'_>, draft: &mut Draft) -> Result<(), Failure> {
        check_error(choice.error.as_deref())?;
        if let Some(counts) = choice.usage {
            draft.usage = chunk::updated_usage(draft.usage, counts);
        }
        // A gateway may report an ordinary end, and keep what really happened in the provider's own words.
        if let Some(native) = choice.native_finish_reason.as_deref().and_then(Value::as_str) {
            draft.note_ending(native);
        }
        match choice.finish_reason {
            Some(reason) if reason == "error" && draft.ending() < Ending::Filtered => {
                let cause = choice.native_finish_reason.map_or_else(|| "it gave no reason".into(), |cause| *cause);
                return Err(Failure::from_payload(&cause));
            }
            Some(reason) if !reason.is_empty() => {
                draft.note_ending(&reason);
                draft.finish_reason = Some(reason);
            }
            _ => {}
        }
        match (choice.delta, choice.message) {
            // A whole message after deltas only sums them up.
            (_, Some(message)) if !draft.has_message && draft.finish_reason.is_some() => {
                self.absorb_message(*message, true, draft)
            }
            (Some(message), _) => self.absorb_message(message, false, draft),
            (None, Some(message)) if !draft.has_message => self.absorb_message(*message, true, draft),
            (None, _) => Ok(()),
        }
    }

    fn absorb_message(&mut self, message: Message<'_>, whole: bool, draft: &mut Draft) -> Result<(), Failure> {
        draft.has_message = true;
        let known_reasoning = draft.reasoning.len();
        if let Some(content) = message.content {
            add_content(draft, &mut self.echo, content).map_err(|_| malformed(content.get()))?;
        }
        draft.refusal.extend(message.refusal);
        // An empty field still has to go back, but must not hide a full one under the other name.
        let fields = [
            (ReasoningField::ReasoningContent, message.reasoning_content),
            (ReasoningField::Reasoning, message.reasoning),
        ];
        for (field, reasoning) in fields {
            let Some(reasoning) = reasoning.filter(|_| draft.reasoning.len() == known_reasoning) else { continue };
            if self.echo.reasoning_field.is_none() || !reasoning.is_empty() {
                self.echo.reasoning_field = Some(field);
            }
            draft.reasoning += &reasoning;
        }
        for fragment in message.reasoning_details.into_iter().flatten() {
            draft.other_bytes += json::encode(&fragment).get().len();
            self.echo.add_detail(fragment);
        }
        if message.extra_content.is_some() {
            self.echo.extra_content = message.extra_content;
        }
        for call in message.tool_calls.into_iter().flatten() {
            // The reply fails past the limit, and each further call would be compared with all before it.
            if self.calls() <= CALLS_IN_A_TURN {
                self.calls.absorb(call, whole, draft);
            }
        }
        Ok(())
    }
}

fn add_content(draft: &mut Draft, echo: &mut Echo, content: &RawValue) -> serde_json::Result<()> {
    if content.get().starts_with('"') {
        draft.text.push_str(&serde_json::from_str::<chunk::Text<'_>>(content.get())?.0);
        return Ok(());
    }
    for part in serde_json::from_str::<Vec<Part>>(content.get())? {
        draft.text.extend(part.text);
        draft.refusal.extend(part.refusal);
        if let Some(thinking) = part.thinking {
            let start = draft.reasoning.len();
            draft.reasoning.extend(thinking.into_iter().filter_map(|thought| thought.text));
            let signature = part.signature.filter(|signature| !signature.is_empty());
            draft.other_bytes += signature.as_ref().map_or(0, String::len);
            echo.add_thought(Thought { range: start..draft.reasoning.len(), signature });
        }
    }
    Ok(())
}

impl Echo {
    /// A thought streams as fragments, and its signature ends it.
    fn add_thought(&mut self, fragment: Thought) {
        match self.thoughts.last_mut() {
            Some(open) if open.signature.is_none() => {
                open.range.end = fragment.range.end;
                open.signature = fragment.signature;
            }
            _ if fragment.range.is_empty() && fragment.signature.is_none() => {}
            _ => self.thoughts.push(fragment),
        }
    }

    /// A block of text streams as fragments that share its type and index, with its signature in the last.
    fn add_detail(&mut self, fragment: Map<String, Value>) {
        let continues = |block: &&mut Map<String, Value>| {
            !block.contains_key("data") && ["type", "index"].iter().all(|key| block.get(*key) == fragment.get(*key))
        };
        let Some(block) = self.reasoning_details.last_mut().filter(continues) else {
            return self.reasoning_details.push(fragment);
        };
        for (key, value) in fragment {
            match (block.get_mut(&key), value) {
                (Some(Value::String(known)), Value::String(more)) if key == "text" || key == "summary" => {
                    *known += &more
                }
                (Some(_), value) if value.is_null() || value == "" => {}
                (_, value) => drop(block.insert(key, value)),
            }
        }
    }
}

impl ReasoningField {
    pub fn name(self) -> &'static str {
        match self {
            Self::ReasoningContent => "reasoning_content",
            Self::Reasoning => "reasoning",
        }
    }
}
