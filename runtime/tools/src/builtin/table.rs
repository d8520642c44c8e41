//! The table of built-in tools. The offer, the rules, the parser and the engine all read it.

use std::sync::LazyLock;

use serde_json::{Map, Value};
use tenuto_protocol::{Effect, ToolMetadata, ToolSpec};

use super::call::{Call, typed};
use super::specs::{self, Manual};
use crate::rules::Access;

pub struct Tool {
    pub name: &'static str,
    /// It decides which rules judge the tool, and whether the tool counts as changing something.
    pub access: Access,
    /// What models that know other runtimes call it, in lower case and without `_`.
    other_names: &'static [&'static str],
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
        other_names: &["read", "readfile", "viewfile", "ls", "listdir", "listdirectory"],
        manual: specs::view,
        spellings: &[FILE],
        parse: |arguments| typed(arguments).map(Call::View),
    },
    Tool {
        name: "create",
        access: Access::Create,
        other_names: &["write", "writefile", "createfile"],
        manual: specs::create,
        spellings: &[FILE, ("file_text", &["content", "contents", "text"])],
        parse: |arguments| typed(arguments).map(Call::Create),
    },
    Tool {
        name: "edit",
        access: Access::Edit,
        other_names: &["editfile", "strreplace", "replacestringinfile"],
        manual: specs::edit,
        spellings: &[
            FILE,
            ("old_str", &["old_string", "oldString", "old_text", "oldText"]),
            ("new_str", &["new_string", "newString", "new_text", "newText"]),
            ("replace_all", &["replaceAll", "all"]),
        ],
        parse: |arguments| typed(arguments).map(Call::Edit),
    },
    Tool {
        name: "grep",
        access: Access::Search,
        other_names: &["rg", "grepsearch"],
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
        other_names: &["filesearch", "findfiles"],
        manual: specs::glob,
        spellings: &[DIRECTORY, ("pattern", &["glob", "glob_pattern"])],
        parse: |arguments| typed(arguments).map(Call::Glob),
    },
    Tool {
        name: "bash",
        access: Access::Command,
        other_names: &["shell", "runcommand", "runinterminal", "runshellcommand", "runterminalcmd"],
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
    Tool {
        name: "web_fetch",
        access: Access::Fetch,
        other_names: &["fetch", "fetchurl", "fetchwebpage"],
        manual: specs::web_fetch,
        spellings: &[("url", &["uri", "link", "address"])],
        parse: |arguments| typed(arguments).map(Call::WebFetch),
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
        self.properties().into_iter().flat_map(Map::keys).map(String::as_str).collect()
    }

    /// Gives the type that its schema has for a parameter.
    pub fn type_of(&self, parameter: &str) -> Option<&'static str> {
        self.properties()?.get(parameter)?["type"].as_str()
    }

    fn properties(&self) -> Option<&'static Map<String, Value>> {
        specs().iter().find(|spec| spec.name == self.name)?.parameters.as_ref()?["properties"].as_object()
    }

    fn spec(&self) -> ToolSpec {
        let manual = (self.manual)();
        let effect = match self.access {
            Access::Read | Access::Search | Access::Fetch => Effect::Read,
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

/// As [`specs`], for a session whose sandbox denies the network.
pub fn specs_without_network() -> &'static [ToolSpec] {
    static SPECS: LazyLock<Vec<ToolSpec>> =
        LazyLock::new(|| TOOLS.iter().filter(|tool| tool.access != Access::Fetch).map(Tool::spec).collect());
    &SPECS
}

/// The built-in tool that a model means by another runtime's name for it, such as `Read` or `functions.bash`.
pub fn meant_tool(name: &str) -> Option<&'static str> {
    let letters = |name: &str| name.replace('_', "").to_ascii_lowercase();
    let given = letters(name.strip_prefix("functions.").unwrap_or(name));
    let is_meant = |tool: &&Tool| letters(tool.name) == given || tool.other_names.contains(&given.as_str());
    TOOLS.iter().find(is_meant).map(|tool| tool.name)
}
