//! The plan and the to-do list. A summary would only paraphrase them, so a fresh context gets them as they are.

use std::fmt::Write;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tenuto_protocol::{Todo, TodoStatus, limits};

use crate::facts::clip;
use crate::state::wording::{continue_lines, quote};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Agenda {
    pub plan: Option<String>,
    pub todos: Vec<Todo>,
}

impl Agenda {
    /// Adds both to a summary or a brief. Each may take half of `room` characters. These words are not stored, so
    /// they are part of the stored format.
    pub fn write(&self, text: &mut String, room: usize) {
        if let Some(plan) = &self.plan {
            let _ = write!(text, "\n## The session's plan\n{}\n", quote(&clip(plan, room / 2)));
        }
        if !self.todos.is_empty() {
            let _ = write!(text, "\n## Your to-do list\n{}\n", clip(&list(&self.todos), room / 2));
        }
    }
}

fn list(todos: &[Todo]) -> String {
    let line = |todo: &Todo| {
        let status = match todo.status {
            TodoStatus::Pending => "pending",
            TodoStatus::InProgress => "in_progress",
            TodoStatus::Done => "done",
            TodoStatus::Blocked => "blocked",
        };
        format!("{}. [{status}] {}", todo.id, continue_lines(&todo.title, " "))
    };
    todos.iter().map(line).collect::<Vec<_>>().join("\n")
}

/// Reads the `todos` of a call. Models know other runtimes' lists, so their words are understood too. The error
/// completes the sentence "The arguments ...".
pub(crate) fn read_todos(given: &Value) -> Result<Vec<Todo>, String> {
    let unquoted = given.as_str().filter(|text| text.len() <= limits::PLAN_BYTES).map(serde_json::from_str::<Value>);
    let given = unquoted.as_ref().and_then(|parsed| parsed.as_ref().ok()).unwrap_or(given);
    let items = given.as_array().ok_or("need `todos`, a list of objects with a `title` and a `status`")?;
    if items.len() > limits::TODOS {
        return Err(format!("have {} to-dos, and a list holds {}", items.len(), limits::TODOS));
    }
    (1..).zip(items).map(|(number, item)| read_todo(number, item)).collect()
}

fn read_todo(number: usize, item: &Value) -> Result<Todo, String> {
    let named = ["title", "content", "step", "task", "text", "description"].iter().find_map(|it| item[it].as_str());
    let title = named.or(item.as_str()).unwrap_or_default().trim();
    if title.is_empty() || title.chars().nth(limits::TODO_CHARS).is_some() {
        return Err(format!("need a `title` of 1 to {} characters for to-do {number}", limits::TODO_CHARS));
    }
    let word = item["status"].as_str().unwrap_or("pending");
    let status = match word.to_ascii_lowercase().replace(['-', ' '], "_").as_str() {
        "pending" | "todo" | "not_started" => TodoStatus::Pending,
        "in_progress" | "doing" => TodoStatus::InProgress,
        "done" | "completed" | "complete" => TodoStatus::Done,
        "blocked" => TodoStatus::Blocked,
        _ => return Err(format!("need `pending`, `in_progress`, `done` or `blocked` as the status of to-do {number}")),
    };
    Ok(Todo { id: number.to_string(), title: title.into(), status })
}
