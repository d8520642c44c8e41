use std::borrow::Cow;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenuto_engine::{AssistantEntry, Entry};
use tenuto_protocol::ToolCallId;

use super::names;
use super::profile::Profile;
use super::reply::Echo;
use super::request::{write, write_field};

/// A history as Chat Completions messages, each preceded by a comma.
#[derive(Default)]
pub(crate) struct Messages {
    json: Vec<u8>,
    entries: usize,
    /// Of the last entry encoded. It tells a history that grew from one that was rolled back and grew again.
    fingerprint: u64,
    last_role: Option<Role>,
    origin: String,
    profile: Profile,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Role {
    User,
    Assistant,
    Tool,
}

#[derive(Serialize)]
struct ToolCall<'a> {
    id: Cow<'a, str>,
    r#type: &'static str,
    function: Function<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    extra_content: Option<&'a Value>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: Cow<'a, str>,
    arguments: String,
}

const BRIDGE: &str = "I have the tool results.";

impl Messages {
    /// Encodes the entries that are new since the last call, and returns all of them.
    pub(super) fn update(&mut self, history: &[Entry], origin: String, profile: Profile) -> &[u8] {
        let grew = history.get(..self.entries).is_some_and(|known| fingerprint(known) == self.fingerprint);
        if !grew || origin != self.origin || profile != self.profile {
            *self = Self { origin, profile, ..Self::default() };
        }
        for entry in &history[self.entries..] {
            match entry {
                Entry::User { text } => self.push_user(text),
                Entry::Assistant(entry) => self.push_assistant(entry),
                Entry::ToolResult { id, text, .. } => {
                    let id = self.call_id(id);
                    self.open(Role::Tool, Some(text));
                    write_field(&mut self.json, "tool_call_id", &id);
                    self.json.push(b'}');
                }
            }
        }
        (self.entries, self.fingerprint) = (history.len(), fingerprint(history));
        &self.json
    }

    fn push_user(&mut self, text: &str) {
        if self.profile.merge_user_messages && self.last_role == Some(Role::User) {
            // Reopen the last message's string, and write on without a second opening quote.
            let seam = self.json.len() - br#""}"#.len();
            self.json.truncate(seam);
            write(&mut self.json, &format!("\n\n{text}"));
            self.json.remove(seam);
        } else {
            if self.profile.bridge_tool_results && self.last_role == Some(Role::Tool) {
                self.open(Role::Assistant, Some(BRIDGE));
                self.json.push(b'}');
            }
            self.open(Role::User, Some(text));
        }
        self.json.push(b'}');
    }

    fn push_assistant(&mut self, entry: &AssistantEntry) {
        // Providers that let a model say nothing still refuse to be told that it did.
        if entry.text.is_empty() && entry.calls.is_empty() {
            return;
        }
        let own_data = entry.provider_data.as_ref().filter(|data| data.origin == self.origin);
        let echo = own_data.and_then(|data| Echo::deserialize(&data.data).ok()).unwrap_or_default();
        self.open(Role::Assistant, Some(entry.text.as_str()).filter(|text| !text.is_empty()));
        if !entry.calls.is_empty() {
            let calls = entry.calls.iter().enumerate().map(|(at, call)| ToolCall {
                id: self.call_id(&call.id),
                r#type: "function",
                function: Function { name: names::tool_name(&call.name), arguments: call.arguments.to_string() },
                extra_content: echo.call_extras.get(at).and_then(Option::as_ref),
            });
            let calls: Vec<ToolCall<'_>> = calls.collect();
            write_field(&mut self.json, "tool_calls", &calls);
        }
        if self.profile.return_reasoning {
            if let Some(field) = echo.reasoning_field {
                write_field(&mut self.json, field.name(), entry.reasoning.as_deref().unwrap_or_default());
            }
            if !echo.reasoning_details.is_empty() {
                write_field(&mut self.json, "reasoning_details", &echo.reasoning_details);
            }
        }
        if let Some(extra) = &echo.extra_content {
            write_field(&mut self.json, "extra_content", extra);
        }
        self.json.push(b'}');
    }

    fn open(&mut self, role: Role, content: Option<&str>) {
        self.json.extend_from_slice(br#",{"role":"#);
        write(&mut self.json, &role);
        write_field(&mut self.json, "content", &content);
        self.last_role = Some(role);
    }

    fn call_id<'a>(&self, id: &'a ToolCallId) -> Cow<'a, str> {
        if self.profile.short_call_ids { names::short_call_id(id.as_str()) } else { id.as_str().into() }
    }
}

fn fingerprint(history: &[Entry]) -> u64 {
    let mut hasher = DefaultHasher::new();
    match history.last() {
        Some(Entry::User { text }) => text.hash(&mut hasher),
        Some(Entry::Assistant(entry)) => (&entry.text, entry.calls.len()).hash(&mut hasher),
        Some(Entry::ToolResult { id, text, .. }) => (id, text).hash(&mut hasher),
        None => {}
    }
    hasher.finish()
}
