use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use tenuto_engine::{ModelEvent, ModelReply, ReplyCall};
use tenuto_protocol::limits::{CALLS_IN_A_TURN, STORED_JSON_DEPTH};
use tenuto_protocol::{ProviderData, Usage, json};

use super::calls::Calls;
use super::chunk::{self, Choice, Chunk, Message, Part};
use super::names::Aliases;
use crate::failure::Failure;
use crate::http::REPLY_BYTES;

/// A reply so far.
#[derive(Default)]
pub(super) struct Reply {
    model: String,
    text: String,
    reasoning: String,
    calls: Calls,
    echo: Echo,
    usage: Option<Usage>,
    finish_reason: Option<String>,
    has_message: bool,
    bytes: usize,
}

/// What one chunk added.
#[derive(Default)]
pub(super) struct Delta {
    text: String,
    reasoning: String,
    /// The chunk was more than a keep-alive.
    pub progressed: bool,
}

/// What a provider wants to see again with its message. It is stored, as [`ProviderData`].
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
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ReasoningField {
    ReasoningContent,
    Reasoning,
}

impl Reply {
    pub fn has_finished(&self) -> bool {
        self.finish_reason.is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.bytes == 0
    }

    pub fn absorb_whole(&mut self, body: Vec<u8>) -> Result<Delta, Failure> {
        // Blank lines are keep-alives, and a body of nothing else was given up on.
        if body.trim_ascii().is_empty() {
            return Err(Failure::cut_short());
        }
        let delta = self.absorb(body)?;
        if !self.has_message && !self.has_finished() {
            return Err(Failure::invalid("sent a reply with no message in it"));
        }
        Ok(delta)
    }

    pub fn absorb(&mut self, mut payload: Vec<u8>) -> Result<Delta, Failure> {
        if json::repair(&mut payload) > STORED_JSON_DEPTH {
            return Err(Failure::invalid(format!("sent JSON nested more than {STORED_JSON_DEPTH} deep")));
        }
        let payload = String::from_utf8(payload).unwrap_or_else(|bad| String::from_utf8_lossy(bad.as_bytes()).into());
        let chunk: Chunk<'_> = serde_json::from_str(&payload).map_err(|_| malformed(&payload))?;
        if let Some(error) = chunk.error.filter(|error| is_stated(error)) {
            return Err(Failure::from_payload(&error));
        }
        if let Some(model) = chunk.model.filter(|_| self.model.is_empty()) {
            self.model = model.0.into();
        }
        if let Some(counts) = chunk.usage {
            self.usage = chunk::updated_usage(self.usage, counts);
        }
        let (before, had_finished) = (self.bytes, self.has_finished());
        let mut delta = Delta::default();
        // Only one choice is ever asked for, so its index, which some providers change at will, means nothing.
        for choice in chunk.choices.into_iter().flatten() {
            self.absorb_choice(choice, &mut delta)?;
        }
        self.text.push_str(&delta.text);
        self.reasoning.push_str(&delta.reasoning);
        self.bytes += delta.text.len() + delta.reasoning.len();
        if self.bytes > REPLY_BYTES {
            return Err(Failure::too_large(REPLY_BYTES));
        }
        Ok(Delta { progressed: self.bytes > before || self.has_finished() != had_finished, ..delta })
    }

    fn absorb_choice(&mut self, choice: Choice<'_>, delta: &mut Delta) -> Result<(), Failure> {
        if let Some(error) = choice.error.filter(|error| is_stated(error)) {
            return Err(Failure::from_payload(&error));
        }
        match choice.finish_reason {
            Some(reason) if reason == "error" => {
                let cause = choice.native_finish_reason.map_or_else(|| "it gave no reason".into(), |cause| *cause);
                return Err(Failure::from_payload(&cause));
            }
            Some(reason) if !reason.is_empty() => self.finish_reason = Some(reason),
            _ => {}
        }
        match (choice.delta, choice.message) {
            // A whole message after deltas only sums them up.
            (_, Some(message)) if !self.has_message && self.has_finished() => {
                self.absorb_message(*message, true, delta)
            }
            (Some(message), _) => self.absorb_message(message, false, delta),
            (None, Some(message)) if !self.has_message => self.absorb_message(*message, true, delta),
            (None, _) => Ok(()),
        }
    }

    fn absorb_message(&mut self, message: Message<'_>, whole: bool, delta: &mut Delta) -> Result<(), Failure> {
        self.has_message = true;
        if let Some(content) = message.content {
            delta.add_content(content).map_err(|_| malformed(content.get()))?;
        }
        delta.text.extend(message.refusal);
        // An empty field still has to go back, but must not hide a full one under the other name.
        let fields = [
            (ReasoningField::ReasoningContent, message.reasoning_content),
            (ReasoningField::Reasoning, message.reasoning),
        ];
        for (field, reasoning) in fields {
            let Some(reasoning) = reasoning.filter(|_| delta.reasoning.is_empty()) else { continue };
            if self.echo.reasoning_field.is_none() || !reasoning.is_empty() {
                self.echo.reasoning_field = Some(field);
            }
            delta.reasoning = reasoning;
        }
        for fragment in message.reasoning_details.into_iter().flatten() {
            self.bytes += json::encode(&fragment).get().len();
            self.echo.add_detail(fragment);
        }
        if message.extra_content.is_some() {
            self.echo.extra_content = message.extra_content;
        }
        for call in message.tool_calls.into_iter().flatten() {
            self.bytes += self.calls.absorb(call, whole);
            if self.calls.0.len() > CALLS_IN_A_TURN {
                return Err(Failure::invalid(format!("asked for more than {CALLS_IN_A_TURN} tool calls at once")));
            }
        }
        Ok(())
    }

    /// `asked` is the model that the request named.
    pub fn finish(mut self, asked: String, origin: &str, aliases: &Aliases) -> ModelReply {
        let (mut calls, extras): (Vec<ReplyCall>, Vec<Option<Value>>) = (self.calls.0.into_iter())
            .map(|open| (ReplyCall { name: aliases.resolve(open.call.name), ..open.call }, open.extra_content))
            .unzip();
        if extras.iter().any(Option::is_some) {
            self.echo.call_extras = extras;
        }
        match calls.last_mut() {
            // Arguments that the token limit cut off before they began must not pass for an empty object.
            Some(last) if last.arguments.trim().is_empty() && self.finish_reason.as_deref() == Some("length") => {
                last.arguments = "{".into();
            }
            Some(_) => {}
            None => self.echo.reasoning_field = None,
        }
        let data = (self.echo != Echo::default()).then(|| serde_json::to_value(self.echo).ok()).flatten();
        ModelReply {
            model: if self.model.is_empty() { asked } else { self.model },
            text: self.text,
            reasoning: Some(self.reasoning).filter(|reasoning| !reasoning.is_empty()),
            calls,
            provider_data: data.map(|data| ProviderData { origin: origin.into(), data }),
            usage: self.usage,
            finish_reason: self.finish_reason,
            context_window: None,
        }
    }
}

impl Delta {
    pub fn events(self) -> impl Iterator<Item = ModelEvent> {
        let reasoning = (!self.reasoning.is_empty()).then_some(ModelEvent::Reasoning(self.reasoning));
        reasoning.into_iter().chain((!self.text.is_empty()).then_some(ModelEvent::Text(self.text)))
    }

    fn add_content(&mut self, content: &RawValue) -> serde_json::Result<()> {
        if content.get().starts_with('"') {
            self.text.push_str(&serde_json::from_str::<chunk::Text<'_>>(content.get())?.0);
            return Ok(());
        }
        for part in serde_json::from_str::<Vec<Part>>(content.get())? {
            self.text.extend(part.text);
            self.reasoning.extend(part.thinking.into_iter().flatten().filter_map(|thought| thought.text));
        }
        Ok(())
    }
}

impl Echo {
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

/// Reads the data of an event whose type is `error`.
pub(super) fn error_event(data: &str) -> Failure {
    let mut bytes = data.as_bytes().to_vec();
    json::repair(&mut bytes);
    let payload: Value = serde_json::from_slice(&bytes).unwrap_or_else(|_| data.into());
    Failure::from_payload(payload.get("error").unwrap_or(&payload))
}

/// Servers that write out every field give a blank `error` when there is none.
fn is_stated(error: &Value) -> bool {
    error != false && error != "" && !error.as_object().is_some_and(Map::is_empty)
}

fn malformed(payload: &str) -> Failure {
    Failure::invalid("sent something other than a chat completion").quoting(payload)
}
