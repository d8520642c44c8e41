//! The placeholders in a server's config: `${NAME}`, `${NAME:-default}`, and those of VS Code, Cursor and Copilot.

use std::collections::HashSet;
use std::path::Path;

/// Copilot's cloud agent takes a value that starts so for the name of a variable.
const COPILOT_PREFIX: &str = "COPILOT_MCP_";

/// An error completes the sentence "It cannot start, since ...".
pub(super) struct Variables<'a> {
    /// The directory that the file is for.
    pub directory: &'a Path,
    /// The variables that hold the runtime's own secrets.
    pub secret: &'a [String],
}

impl Variables<'_> {
    pub fn in_text(&self, text: &str) -> Result<String, String> {
        self.fill(text, &HashSet::new())
    }

    /// For a value of `env` or of a header, which may also end in a bare `$NAME`, as `Bearer $TOKEN` does.
    pub fn in_value(&self, text: &str) -> Result<String, String> {
        if text.starts_with(COPILOT_PREFIX) && is_name(text) {
            return self.look_up(text, None);
        }
        match text.rsplit_once('$') {
            Some((start, name)) if (start.is_empty() || start.ends_with(' ')) && is_upper_case_name(name) => {
                Ok(self.in_text(start)? + &self.look_up(name, None)?)
            }
            _ => self.in_text(text),
        }
    }

    /// A placeholder for one of the server's `own` variables is left to the program, unless the runtime has it too.
    pub fn in_argument(&self, text: &str, own: &HashSet<String>) -> Result<String, String> {
        match text.strip_prefix('$') {
            Some(name) if is_upper_case_name(name) => self.look_up(name, None),
            _ => self.fill(text, own),
        }
    }

    fn fill(&self, text: &str, own: &HashSet<String>) -> Result<String, String> {
        let (mut filled, mut rest) = (String::new(), text);
        while let Some((before, after)) = rest.split_once("${") {
            let (inner, end) = match after.strip_prefix('{') {
                Some(inner) => (inner, "}}"),
                None => (after, "}"),
            };
            let Some((placeholder, next)) = inner.split_once(end) else { break };
            let as_written = &rest[before.len()..rest.len() - next.len()];
            filled += before;
            match self.value_of(placeholder.trim()) {
                Some(Ok(value)) => filled += &value,
                Some(Err(cause)) if !own.contains(placeholder) => return Err(cause),
                _ => filled += as_written,
            }
            rest = next;
        }
        Ok(filled + rest)
    }

    /// Gives `None` for what is no placeholder, such as a shell's `${1}`.
    fn value_of(&self, placeholder: &str) -> Option<Result<String, String>> {
        let (name, default) = match placeholder.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (placeholder, None),
        };
        let path = match name {
            "workspaceFolder" | "workspaceRoot" | "github.workspace" | "CLAUDE_PROJECT_DIR" => self.directory.into(),
            "workspaceFolderBasename" => self.directory.file_name()?.into(),
            "userHome" => std::env::home_dir()?,
            "pathSeparator" | "/" => std::path::MAIN_SEPARATOR_STR.into(),
            _ => return self.variable(name, default),
        };
        Some(Ok(path.display().to_string()))
    }

    fn variable(&self, name: &str, default: Option<&str>) -> Option<Result<String, String>> {
        // An editor would ask a person for an input. Here `${input:api-key}` is the variable API_KEY.
        if let Some(input) = name.strip_prefix("input:") {
            let name = input.to_ascii_uppercase().replace(|it: char| !it.is_ascii_alphanumeric(), "_");
            return Some(self.look_up(&name, default));
        }
        if name.starts_with("command:") || name.starts_with("config:") {
            return Some(Err(format!("only an editor can fill in `${{{name:.100}}}`. Write the value in its place.")));
        }
        let bare = ["env:", "env.", "secrets.", "vars.", "var."].iter().find_map(|prefix| name.strip_prefix(prefix));
        let name = bare.unwrap_or(name);
        if is_name(name) { Some(self.look_up(name, default)) } else { None }
    }

    fn look_up(&self, name: &str, default: Option<&str>) -> Result<String, String> {
        let is_secret = self.secret.iter().any(|secret| secret == name);
        let value = if is_secret || name.is_empty() { None } else { std::env::var(name).ok() };
        match (value, default) {
            (Some(value), Some(default)) if value.is_empty() => Ok(default.into()),
            (Some(value), _) => Ok(value),
            (None, Some(default)) => Ok(default.into()),
            (None, None) if is_secret => {
                Err(format!("{name} is one of the runtime's own secrets. Give the server a variable of another name."))
            }
            (None, None) => {
                Err(format!("the variable {name:.100} is not set. Set it, or give the placeholder a default."))
            }
        }
    }
}

fn is_name(text: &str) -> bool {
    text.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_')
        && text.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
}

fn is_upper_case_name(text: &str) -> bool {
    is_name(text) && !text.contains(|it: char| it.is_ascii_lowercase())
}
