//! Custom agents and skills.

use crate::apply;

/// A role that a session can take, or give to a sub-agent.
#[apply(object)]
#[derive(Default)]
pub struct CustomAgent {
    pub name: String,
    pub display_name: Option<String>,
    pub description: Option<String>,
    /// Added to the system message.
    pub prompt: String,
    /// Narrows the session's tools, in the notation of `availableTools`.
    pub tools: Option<Vec<String>>,
    /// The model may give it a task. True if absent.
    pub infer: Option<bool>,
    /// Skills whose text it starts with.
    pub skills: Option<Vec<String>>,
    pub model: Option<String>,
    pub reasoning_effort: Option<String>,
}

/// A `SKILL.md`.
#[derive(Clone, Debug, PartialEq)]
pub struct Skill {
    pub name: String,
    pub description: String,
    pub path: String,
    /// The text after the front matter.
    pub content: String,
    /// It was found in the working directory, and not in a directory that the session named.
    pub is_discovered: bool,
}

/// A file such as `AGENTS.md`.
#[derive(Clone, Debug, PartialEq)]
pub struct Instructions {
    pub path: String,
    pub content: String,
}
