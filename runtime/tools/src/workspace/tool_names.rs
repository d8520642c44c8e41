//! Other runtimes' names for tools, as an agent's file lists them. A name never stands for a tool that can do more
//! than the one that it names: VS Code's `runTests` gives no shell.

const SHELL: &[&str] = &["bash", "read_bash", "stop_bash", "list_bash"];
const WRITING: &[&str] = &["create", "edit"];
const SEARCHING: &[&str] = &["grep", "glob"];
const EXPLORING: &[&str] = &["view", "grep", "glob"];

/// The tools that an agent keeps if its file says that it only reads.
pub(super) const READING: &[&str] = &["view", "grep", "glob", "web_fetch", "skill", "ask_user", "update_todos"];

/// Names in lower case and without `_`, each with the tools that do its work here.
const NAMES: &[(&[&str], &[&str])] = &[
    (&["view", "read", "readfile"], &["view"]),
    (&["create", "createfile"], &["create"]),
    (&["edit", "multiedit", "strreplace", "replacestringinfile"], &["edit"]),
    (&["write", "editfiles", "applypatch"], WRITING),
    (&["grep", "rg", "textsearch", "grepsearch"], &["grep"]),
    (&["glob", "filesearch"], &["glob"]),
    (&["search"], SEARCHING),
    (&["codebase", "semanticsearch"], EXPLORING),
    (&["bash", "shell", "execute", "powershell", "terminal", "terminalcommand", "runcommands", "runinterminal"], SHELL),
    (&["readbash", "bashoutput", "getterminaloutput", "awaitterminal"], &["read_bash"]),
    (&["stopbash", "killbash", "killshell", "killterminal"], &["stop_bash"]),
    (&["listbash"], &["list_bash"]),
    (&["schedule"], &["schedule"]),
    (&["web", "fetch", "webfetch", "fetchwebpage"], &["web_fetch"]),
    (&["task", "agent", "custom-agent", "runsubagent"], &["task"]),
    (&["skill"], &["skill"]),
    (&["askuser", "askuserquestion", "askquestions"], &["ask_user"]),
    (&["todo", "todos", "todowrite", "updatetodos", "managetodolist"], &["update_todos"]),
    (&["exitplanmode"], &["exit_plan_mode"]),
];

/// Names of tools that do only a part of what a tool here does, each with that tool. They do not give it.
const PARTS: &[(&[&str], &str)] = &[
    (&["viewimage", "notebookread", "ls", "listdir", "listdirectory"], "view"),
    (&["createdirectory", "createjupyternotebook"], "create"),
    (&["notebookedit", "editnotebook"], "edit"),
    (&["usages"], "grep"),
    (&["findtestfiles"], "glob"),
    (&["runtests", "runtask", "runtasks", "createandruntask", "runnotebookcell", "changes"], "bash"),
];

/// VS Code writes a tool after its set, as in `edit/editFiles`. Any other word before a slash names an MCP server.
const TOOL_SETS: [&str; 9] = ["agent", "browser", "edit", "execute", "read", "runCommands", "search", "vscode", "web"];

/// A name that stands for no built-in tool.
#[derive(Clone, Debug, PartialEq)]
pub struct OtherTool {
    /// As the file has it.
    pub written: String,
    /// The MCP server, or the application's tool, that would have to exist.
    pub source: String,
}

/// A file's list, in the notation of `availableTools`.
#[derive(Default)]
pub(super) struct Selection {
    pub patterns: Vec<String>,
    pub others: Vec<OtherTool>,
    /// The only agents that may be given a task, if the list says so with `Task(a, b)`.
    pub agents: Option<Vec<String>>,
    /// Entries such as `Bash(git diff:*)`, which allow or withhold only some calls of a tool.
    pub partial: Vec<String>,
}

impl Selection {
    /// A tool of which only some calls are allowed is left out.
    pub fn allowing(names: &[String]) -> Self {
        // To Copilot and VS Code `edit` is every tool that writes. Beside Tenuto's own names, it is one of those.
        let has_own_names = names.iter().any(|name| matches!(name.as_str(), "view" | "create"));
        let mut selection = Self::default();
        for name in names {
            match name.split_once('(') {
                Some((_, "*)" | ":*)")) => selection.add(tool_of(name)),
                Some((tool, agents)) if built_in(tool) == Some(&["task"]) => {
                    let agents = agents.trim_end_matches(')').split(',').map(|agent| agent.trim().to_owned());
                    selection.agents.get_or_insert_default().extend(agents);
                    selection.add(tool);
                }
                Some((tool, _)) if built_in(tool).is_some() => selection.partial.push(name.clone()),
                _ if matches!(name.as_str(), "edit" | "edit/*") && !has_own_names => selection.extend(WRITING),
                _ => selection.add(name),
            }
        }
        // An agent that has the whole tool does not miss the part.
        let is_given = |tool: &str| selection.patterns.iter().any(|pattern| pattern == tool || pattern == "*");
        selection.others.retain(|other| !whole_of(&other.written).is_some_and(is_given));
        selection
    }

    /// A tool of which only some calls are withheld is withheld whole.
    pub fn withholding(names: &[String]) -> Self {
        let mut selection = Self::default();
        for name in names {
            if name.contains('(') || whole_of(name).is_some() {
                selection.partial.push(name.clone());
            }
            match whole_of(name).unwrap_or(tool_of(name)) {
                // Whoever withholds only this one means the agent to go on editing.
                "Write" => selection.extend(&["create"]),
                "edit" | "edit/*" => selection.extend(WRITING),
                tool if tool.ends_with(":*") => selection.add(tool),
                // Only a whole name can be a wildcard, so this withholds all that the pattern could match.
                tool if tool.trim_end_matches("/*").trim_end_matches("__*").contains('*') => {
                    selection.extend(&[if tool.starts_with("mcp__") { "mcp:*" } else { "*" }]);
                }
                tool => selection.add(tool),
            }
        }
        selection
    }

    fn add(&mut self, name: &str) {
        if let Some(tools) = built_in(name) {
            self.extend(tools);
            // The application may have a tool of its own by such an ordinary word.
            if !tools.contains(&name) && name.chars().all(|it| it.is_ascii_lowercase() || it == '_') {
                self.extend(&[&format!("custom:{name}")]);
            }
        } else if name == "*" || name.contains(':') {
            self.extend(&[name]);
        } else if name == "mcp__*" {
            self.extend(&["mcp:*"]);
        } else if let Some(rest) = name.strip_prefix("mcp__") {
            let (server, tool) = rest.split_once("__").unwrap_or((rest, "*"));
            self.add_other(name, server, &[&format!("{server}/{tool}")]);
        } else if let Some((server, _)) = name.rsplit_once('/') {
            self.add_other(name, server, &[name]);
        } else {
            // VS Code takes a bare word for a whole server, or for one tool of any server.
            self.add_other(name, name, &[name, &format!("{name}/*"), &format!("*/{name}")]);
        }
    }

    fn add_other(&mut self, written: &str, source: &str, patterns: &[&str]) {
        self.others.push(OtherTool { written: written.into(), source: source.into() });
        self.extend(patterns);
    }

    fn extend(&mut self, patterns: &[&str]) {
        for pattern in patterns {
            if !self.patterns.iter().any(|known| known == pattern) {
                self.patterns.push((*pattern).into());
            }
        }
    }
}

fn tool_of(entry: &str) -> &str {
    entry.split('(').next().unwrap_or(entry).trim()
}

fn built_in(name: &str) -> Option<&'static [&'static str]> {
    let name = letters(name);
    NAMES.iter().find(|(names, _)| names.contains(&name.as_str())).map(|(_, tools)| *tools)
}

/// The tool that does the work of the one with this name, and more.
fn whole_of(name: &str) -> Option<&'static str> {
    let name = letters(name);
    PARTS.iter().find(|(names, _)| names.contains(&name.as_str())).map(|(_, tool)| *tool)
}

/// The name as the tables have it.
fn letters(name: &str) -> String {
    let name = match name.split_once('/') {
        Some((set, "*")) if TOOL_SETS.contains(&set) => set,
        Some((set, tool)) if TOOL_SETS.contains(&set) => tool,
        _ => name,
    };
    name.trim().replace('_', "").to_ascii_lowercase()
}
