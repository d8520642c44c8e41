//! The table of built-in tools. The offer, the rules, the parser and the engine all read it.

use std::sync::LazyLock;

use serde_json::Value;
use tenuto_protocol::{Effect, ToolMetadata, ToolSpec};

use super::call::{Call, typed};
use super::specs::{self, Manual};
use crate::rules::Access;

pub struct Tool {
    pub name: &'static str,
    /// It decides which rules judge the tool, and whether the tool counts as changing something.
    pub access: Access,
    manual: fn() -> Manual,
    /// Each documented parameter, with the other spellings that models use for it.
    pub spellings: &'static [Spellings],
    /// The variant of [`Call`] that this gives must be handled wherever a call is checked, inspected and run.
    pub parse: fn(Value) -> Result<Call, String>,
}

type Spellings = (&'static str, &'static [&'static str]);

const FILE: Spellings =
    ("path", &["file_path", "filePath", "filepath", "file", "filename", "absolute_path", "target_file"]);
const DIRECTORY: Spellings = ("path", &["directory", "dir", "dir_path", "target_directory", "cwd"]);

static TOOLS: &[Tool] = &[
    Tool {
        name: "view",
        access: Access::Read,
        manual: specs::view,
        spellings: &[FILE],
        parse: |arguments| typed(arguments).map(Call::View),
    },
    Tool {
        name: "create",
        access: Access::Create,
        manual: specs::create,
        spellings: &[FILE, ("file_text", &["content", "contents", "text"])],
        parse: |arguments| typed(arguments).map(Call::Create),
    },
    Tool {
        name: "edit",
        access: Access::Edit,
        manual: specs::edit,
        spellings: &[
            FILE,
            ("old_str", &["old_string", "oldString", "old_text", "oldText"]),
            ("new_str", &["new_string", "newString", "new_text", "newText"]),
        ],
        parse: |arguments| typed(arguments).map(Call::Edit),
    },
    Tool {
        name: "grep",
        access: Access::Search,
        manual: specs::grep,
        spellings: &[
            DIRECTORY,
            ("pattern", &["regex"]),
            ("glob", &["include", "file_pattern"]),
            ("-i", &["i", "ignore_case", "ignoreCase", "case_insensitive"]),
            ("-n", &["n", "line_numbers"]),
            ("-A", &["A"]),
            ("-B", &["B"]),
            ("-C", &["C", "context"]),
            ("head_limit", &["limit", "max_results"]),
        ],
        parse: |arguments| typed(arguments).map(Call::Grep),
    },
    Tool {
        name: "glob",
        access: Access::Search,
        manual: specs::glob,
        spellings: &[DIRECTORY, ("pattern", &["glob", "glob_pattern"])],
        parse: |arguments| typed(arguments).map(Call::Glob),
    },
    Tool {
        name: "bash",
        access: Access::Command,
        manual: specs::bash,
        spellings: &[
            ("command", &["cmd", "script"]),
            ("timeout", &["initial_wait"]),
            ("background", &["run_in_background", "is_background", "isBackground"]),
            ("detach", &["detached"]),
            ("cwd", &["workdir", "working_directory", "workingDirectory", "working_dir", "directory", "dir_path"]),
        ],
        parse: |arguments| typed(arguments).map(Call::Bash),
    },
];

impl Tool {
    pub fn named(name: &str) -> Option<&'static Self> {
        TOOLS.iter().find(|tool| tool.name == name)
    }

    pub fn all_names() -> Vec<&'static str> {
        TOOLS.iter().map(|tool| tool.name).collect()
    }

    /// Gives the names in its schema.
    pub fn parameters(&self) -> Vec<&'static str> {
        let schema = specs().iter().find(|spec| spec.name == self.name).and_then(|spec| spec.parameters.as_ref());
        let properties = schema.and_then(|schema| schema["properties"].as_object());
        properties.into_iter().flat_map(|properties| properties.keys()).map(String::as_str).collect()
    }

    fn spec(&self) -> ToolSpec {
        let manual = (self.manual)();
        let effect = match self.access {
            Access::Read | Access::Search => Effect::Read,
            Access::Create | Access::Edit | Access::Command => Effect::Write,
        };
        ToolSpec {
            name: self.name.into(),
            description: Some(manual.description.into()),
            parameters: Some(manual.schema),
            metadata: Some(ToolMetadata { effect: Some(effect), ..ToolMetadata::default() }),
            ..ToolSpec::default()
        }
    }
}

/// Gives what the model is told of each tool.
pub fn specs() -> &'static [ToolSpec] {
    static SPECS: LazyLock<Vec<ToolSpec>> = LazyLock::new(|| TOOLS.iter().map(Tool::spec).collect());
    &SPECS
}
