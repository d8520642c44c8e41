use serde_json::{Map, Value};

use super::front_matter::{fields, letters};
use super::reader::trim_lines;

/// Markdown, with optional front matter in YAML. Keys match in any letter case, with or without `-` and `_`.
pub(super) struct Document<'a> {
    fields: Map<String, Value>,
    pub body: &'a str,
}

const NAME_CHARS: usize = 128;

impl<'a> Document<'a> {
    pub fn parse(text: &'a str) -> Result<Self, String> {
        let mut lines = text.split_inclusive('\n');
        let Some(opening) = lines.next().filter(|line| line.trim() == "---") else {
            return Ok(Self { fields: Map::new(), body: text });
        };
        let mut end = opening.len();
        for line in lines {
            if line.trim_end() == "---" {
                return Ok(Self { fields: fields(&text[..end])?, body: trim_lines(&text[end + line.len()..]) });
            }
            end += line.len();
        }
        Err("its front matter does not end. Close it with a line of `---`.".into())
    }

    pub fn name(&self, default: &str) -> Result<String, String> {
        let name = self.text("name")?.unwrap_or_else(|| default.into());
        if name.is_empty() || name.chars().count() > NAME_CHARS || name.contains(char::is_control) {
            return Err(format!("its `name` is not one line of at most {NAME_CHARS} characters. Give it a short one."));
        }
        Ok(name)
    }

    pub fn has_front_matter(&self) -> bool {
        !self.fields.is_empty()
    }

    /// The keys that ask for something, and are in none of the lists.
    pub fn keys_besides(&self, known: &[&[&str]]) -> Vec<&str> {
        let is_known = |key: &str| known.iter().copied().flatten().any(|it| letters(it) == letters(key));
        let asking = self.fields.iter().filter(|(_, value)| !value.is_null() && **value != false);
        asking.map(|(key, _)| key.as_str()).filter(|key| !is_known(key)).collect()
    }

    pub fn has(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn text(&self, key: &str) -> Result<Option<String>, String> {
        let text = self.typed(key, "text, in quotes if it starts with a bracket", scalar)?;
        Ok(text.filter(|text| !text.is_empty()))
    }

    pub fn flag(&self, key: &str) -> Result<Option<bool>, String> {
        self.typed(key, "true or false", |value| match scalar(value)?.to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" => Some(false),
            _ => None,
        })
    }

    /// Whether the author keeps the model from starting this skill or agent.
    pub fn is_manual_only(&self) -> Result<bool, String> {
        Ok(self.flag("disable-model-invocation")? == Some(true))
    }

    /// A sequence, or one line with commas.
    pub fn list(&self, key: &str) -> Result<Option<Vec<String>>, String> {
        self.typed(key, "a list of names", |value| match value {
            Value::Array(items) => items.iter().map(scalar).collect(),
            Value::String(line) => Some(split_list(line, |it| it == ',')),
            _ => None,
        })
    }

    fn typed<T>(&self, key: &str, kind: &str, convert: impl Fn(&Value) -> Option<T>) -> Result<Option<T>, String> {
        let complaint = || format!("its `{key}` has the wrong type. Make it {kind}.");
        self.get(key).map(|value| convert(value).ok_or_else(complaint)).transpose()
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        let (_, value) = self.fields.iter().find(|(name, _)| letters(name) == letters(key))?;
        (!value.is_null()).then_some(value)
    }
}

/// A separator within brackets, as in `*.{ts,tsx}` or `Task(a, b)`, belongs to its item.
pub(super) fn split_list(line: &str, is_separator: impl Fn(char) -> bool) -> Vec<String> {
    let mut depth = 0_usize;
    let items = line.split(|character| {
        match character {
            '(' | '{' => depth += 1,
            ')' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        is_separator(character) && depth == 0
    });
    items.map(|item| item.trim().trim_matches(['"', '\''])).filter(|item| !item.is_empty()).map(String::from).collect()
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.trim().into()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}
