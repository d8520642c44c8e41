//! Filling in a form, a line for each field. The runtime checks the whole against its schema.

use std::collections::VecDeque;

use serde_json::{Map, Value};

use crate::terminal::escape;

pub struct Filling {
    due: VecDeque<Field>,
    pub content: Map<String, Value>,
}

struct Field {
    name: String,
    schema: Value,
    is_required: bool,
}

impl Filling {
    pub fn new(schema: &Value) -> Self {
        let field = |(name, field): (&String, &Value)| Field {
            name: name.clone(),
            schema: field.clone(),
            is_required: schema["required"].as_array().into_iter().flatten().any(|required| required == name),
        };
        Self { due: schema["properties"].as_object().into_iter().flatten().map(field).collect(), content: Map::new() }
    }

    /// `None` when no field is left.
    pub fn prompt(&self) -> Option<String> {
        let Field { name, schema, is_required } = self.due.front()?;
        let label = schema["title"].as_str().unwrap_or(name);
        let description = schema["description"].as_str().map(|text| format!(" ({text})")).unwrap_or_default();
        let if_empty = match schema.get("default") {
            Some(default) => format!("; default {}", plain(default)),
            None if *is_required => String::new(),
            None => "; optional".into(),
        };
        Some(escape::name(&format!("{label}{description} [{}{if_empty}]: ", expected(schema))))
    }

    /// Moves on to the next field, unless the line does not suit this one.
    pub fn take(&mut self, line: &str) -> Result<(), String> {
        let Some(Field { name, schema, is_required }) = self.due.front() else { return Ok(()) };
        let value = if line.is_empty() { schema.get("default").cloned() } else { parse(schema, line) };
        if value.is_none() && (*is_required || !line.is_empty()) {
            return Err(escape::name(&format!("Give {}.", expected(schema))));
        }
        self.content.extend(value.map(|value| (name.clone(), value)));
        self.due.pop_front();
        Ok(())
    }
}

fn expected(schema: &Value) -> String {
    let choices: Vec<_> = choices(schema).map(plain).collect();
    match schema["type"].as_str() {
        _ if !choices.is_empty() => format!("one of {}", choices.join(", ")),
        Some("string") => "text".into(),
        Some("boolean") => "y or n".into(),
        Some("integer") => "a whole number".into(),
        Some("number") => "a number".into(),
        Some("array") => format!("a list with commas, each {}", expected(&schema["items"])),
        _ => "JSON".into(),
    }
}

fn parse(schema: &Value, text: &str) -> Option<Value> {
    match schema["type"].as_str() {
        _ if choices(schema).next().is_some() => choices(schema).find(|choice| plain(choice) == text).cloned(),
        Some("string") => Some(text.into()),
        Some("boolean") => match text.to_lowercase().as_str() {
            "y" | "yes" | "true" => Some(true.into()),
            "n" | "no" | "false" => Some(false.into()),
            _ => None,
        },
        Some("integer") => text.parse::<i64>().ok().map(Value::from),
        Some("number") => text.parse().ok().map(Value::Number),
        Some("array") => text.split(',').map(|item| parse(&schema["items"], item.trim())).collect(),
        _ => serde_json::from_str(text).ok(),
    }
}

fn choices(schema: &Value) -> impl Iterator<Item = &Value> {
    let list = |keyword| schema.get(keyword).and_then(Value::as_array).into_iter().flatten();
    list("enum").chain(list("oneOf").chain(list("anyOf")).filter_map(|choice| choice.get("const")))
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
