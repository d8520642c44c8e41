use std::path::{Path, PathBuf};

use tenuto_protocol::Instructions;

use super::document::Document;
use super::reader::{Bounds, Reader, find, stem};
use super::{Search, imports};
use crate::paths;

/// Instructions go into every request, so they have a tighter limit than other files.
const TOTAL_BYTES: usize = 256 << 10;
/// So much of that may go to a workspace's topics that hold only for some files or tasks.
const CONDITIONAL_BYTES: usize = 32 << 10;
/// So much more may go to the lines that name the topics for which there was no room.
const POINTER_BYTES: usize = 128 << 10;
const IMPORT_DEPTH: usize = 5;
const TOPIC_SUFFIX: &str = ".instructions.md";

/// Each is a folder and a name. They hold for all work below their directory.
const GENERAL: [(&str, &str); 6] = [
    ("", "AGENTS.md"),
    (".github", "copilot-instructions.md"),
    ("", "CLAUDE.md"),
    (".claude", "CLAUDE.md"),
    ("", "CLAUDE.local.md"),
    ("", ".cursorrules"),
];

/// The folders with a file for each topic, and the suffixes of those files.
const TOPICS: [(&str, &[&str]); 3] =
    [(".github/instructions", &[TOPIC_SUFFIX]), (".claude/rules", &[".md"]), (".cursor/rules", &[".mdc", ".md"])];

/// `directories` run from the repository's root to the working directory.
pub(super) fn read(reader: &mut Reader, search: &Search, directories: &[PathBuf]) -> Vec<Instructions> {
    let mut book = Book { reader, files: Vec::new(), bytes: 0, conditional_bytes: 0, pointer_bytes: 0 };
    if search.reads_instructions {
        for directory in directories {
            book.add_general_files(directory, Bounds::Within(directory));
        }
        for directory in directories {
            // A topic's globs start at its own directory.
            let base = Some(directory.as_path()).filter(|_| Some(directory) != directories.last());
            book.add_topics(directory, base, Bounds::Within(directory));
        }
    }
    for directory in &search.instruction_directories {
        let Some(directory) = book.reader.named(&search.directory, directory, "instructionDirectories") else {
            continue;
        };
        book.add_general_files(&directory, Bounds::Anywhere);
        for path in book.reader.list(&directory, Bounds::Anywhere) {
            if stem(&path, TOPIC_SUFFIX).is_some() {
                book.add_topic(&path, None, Bounds::Anywhere);
            }
        }
        book.add_topics(&directory, None, Bounds::Anywhere);
    }
    book.files
}

/// The instructions so far, and the room that they take.
struct Book<'a> {
    reader: &'a mut Reader,
    files: Vec<Instructions>,
    bytes: usize,
    conditional_bytes: usize,
    pointer_bytes: usize,
}

impl Book<'_> {
    fn add_general_files(&mut self, directory: &Path, bounds: Bounds) {
        for (folder, name) in GENERAL {
            if let Some(path) = find(&directory.join(folder), name) {
                self.add_general(&path, bounds, if name.starts_with("CLAUDE") { IMPORT_DEPTH } else { 0 });
            }
        }
    }

    fn add_general(&mut self, path: &Path, bounds: Bounds, import_depth: usize) {
        let Some(text) = self.reader.parse(path, bounds, |text| Ok(text.to_owned())) else { return };
        // Repositories keep one text under several names, for several runtimes.
        let is_copy = self.files.iter().any(|file| file.content == text);
        if self.bytes + text.len() > TOTAL_BYTES {
            return self.reader.skip(path, too_long());
        }
        if !is_copy && !text.is_empty() {
            self.bytes += text.len();
            self.files.push(Instructions { path: path.display().to_string(), content: text.clone() });
        }
        if import_depth > 0 {
            for imported in imports::in_text(&text) {
                let imported = paths::absolute(path.parent().unwrap_or(path), imported);
                if self.reader.may_import(&imported, bounds) {
                    self.add_general(&imported, bounds, import_depth - 1);
                }
            }
        }
    }

    fn add_topics(&mut self, directory: &Path, base: Option<&Path>, bounds: Bounds) {
        for (folder, suffixes) in TOPICS {
            for path in self.reader.list_below(&directory.join(folder), suffixes, bounds) {
                self.add_topic(&path, base, bounds);
            }
        }
    }

    fn add_topic(&mut self, path: &Path, base: Option<&Path>, bounds: Bounds) {
        let Some(topic) = self.reader.parse(path, bounds, |text| Topic::parse(path, base, text)) else { return };
        if topic.text.is_empty() {
            return;
        }
        let whole = match &topic.scope {
            Scope::Always | Scope::OnRequest => topic.text.clone(),
            Scope::Files(globs) => format!("For files that match {globs}:\n\n{}", topic.text),
            Scope::Task(task) => format!("For this kind of task: {task}\n\n{}", topic.text),
        };
        let is_rationed = topic.scope != Scope::Always && matches!(bounds, Bounds::Within(_));
        let has_room = self.bytes + whole.len() <= TOTAL_BYTES
            && (!is_rationed || self.conditional_bytes + whole.len() <= CONDITIONAL_BYTES);
        let content = if has_room && topic.scope != Scope::OnRequest {
            self.bytes += whole.len();
            self.conditional_bytes += if is_rationed { whole.len() } else { 0 };
            whole
        } else {
            let pointer = topic.scope.pointer();
            self.pointer_bytes += path.as_os_str().len() + pointer.len();
            if self.pointer_bytes > POINTER_BYTES {
                return self.reader.skip(path, too_long());
            }
            if topic.scope == Scope::Always {
                self.reader.warn(format!("The model is only told to read {}: {}", path.display(), too_long()));
            }
            pointer
        };
        self.files.push(Instructions { path: path.display().to_string(), content });
    }
}

fn too_long() -> String {
    format!("the instructions would pass {} KiB in all. Shorten them.", TOTAL_BYTES >> 10)
}

struct Topic {
    scope: Scope,
    text: String,
}

/// When a topic holds.
#[derive(PartialEq)]
enum Scope {
    Always,
    /// For the files that match these globs.
    Files(String),
    /// For the work that this describes.
    Task(String),
    /// When a person names it.
    OnRequest,
}

impl Topic {
    fn parse(path: &Path, base: Option<&Path>, text: &str) -> Result<Self, String> {
        let document = Document::parse(text)?;
        if document
            .list("excludeAgent")?
            .iter()
            .flatten()
            .any(|agent| agent == "coding-agent" || agent == "cloud-agent")
        {
            return Err("its `excludeAgent` keeps it from a coding agent. Remove that to use it here.".into());
        }
        let mut globs = Vec::new();
        for key in ["applyTo", "paths", "globs"] {
            globs.extend(document.list(key)?.unwrap_or_default());
        }
        let always = document.flag("alwaysApply")?;
        // Claude Code applies each rule that names no paths, whatever else it says of itself.
        let is_claude_rule = path.ancestors().any(|folder| folder.ends_with(".claude/rules"));
        let scope = if always == Some(true) || globs.iter().any(|glob| matches!(glob.as_str(), "*" | "**" | "**/*")) {
            Scope::Always
        } else if !globs.is_empty() {
            let place = base.map(|base| format!(" in {}", base.display())).unwrap_or_default();
            Scope::Files(format!("{:.1000}{place}", globs.join(",")))
        } else if let Some(task) = document.text("description")?.filter(|_| !is_claude_rule) {
            Scope::Task(format!("{task:.1000}"))
        } else if always == Some(false) {
            Scope::OnRequest
        } else {
            Scope::Always
        };
        Ok(Self { scope, text: document.body.into() })
    }
}

impl Scope {
    /// What stands in the system message for a topic whose text does not.
    fn pointer(&self) -> String {
        match self {
            Self::Always => "Read that file before you start, and follow it.".into(),
            Self::Files(globs) => {
                format!("Read that file, and follow it, before you work on files that match {globs}.")
            }
            Self::Task(task) => format!("Read that file, and follow it, for this kind of task: {task}"),
            Self::OnRequest => "Read that file only if the user names it.".into(),
        }
    }
}
