//! The files that a workspace offers an agent: instructions, skills, custom agents and MCP servers. They are read where
//! Copilot, Claude Code, VS Code and Cursor keep them, and in the forms that those take.
//!
//! Only conventional places are looked at, so the cost does not grow with the tree. Everything here blocks.

mod agents;
mod document;
mod front_matter;
mod imports;
mod instructions;
mod models;
mod reader;
mod server_entry;
mod servers;
mod skills;
mod tool_names;
mod trust;
mod variables;

use std::path::{Path, PathBuf};

use tenuto_protocol::{CustomAgent, Instructions, McpServers, Skill};

pub use agents::AgentFile;
pub use models::ModelMenu;
use reader::{Reader, quoted};
pub use servers::ServerFile;
pub use trust::{Trust, TrustStore};

const WARNINGS: usize = 50;

/// Where to look. The directories that it names are read whatever its flags say, and are relative to `directory`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Search {
    pub directory: PathBuf,
    /// Reads the instruction files of `directory`, and of its parents up to the root of its repository.
    pub reads_instructions: bool,
    /// Reads the skills, custom agents and MCP servers of the same directories.
    pub discovers: bool,
    pub servers: ServerPolicy,
    pub instruction_directories: Vec<PathBuf>,
    pub skill_directories: Vec<PathBuf>,
    /// Nothing under these is read, whatever link leads there.
    pub secret_paths: Vec<PathBuf>,
    /// No server's config gets the value of one of these.
    pub secret_variables: Vec<String>,
    /// If given, nothing outside these real paths is read.
    pub only_within: Option<Vec<PathBuf>>,
}

/// Which of the MCP servers that a workspace names may start.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum ServerPolicy {
    #[default]
    All,
    /// Those of the files that are trusted there.
    Trusted(TrustStore),
    /// None may, since a server runs outside the sandbox, and the agent could write the file that names it.
    Sandboxed,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Found {
    /// From the most general to the most specific.
    pub instructions: Vec<Instructions>,
    pub skills: Vec<Skill>,
    pub agents: Vec<CustomAgent>,
    /// One for each of `agents`, in the same order.
    pub agent_files: Vec<AgentFile>,
    /// Each has passed [`crate::mcp::check`], as has each server of an agent.
    pub mcp_servers: McpServers,
    /// What was skipped, and why.
    pub warnings: Vec<String>,
}

pub fn read(search: &Search) -> Found {
    let mut reader = Reader::new(search);
    let mut directories = from_root(&search.directory);
    directories.retain(|directory| reader.may_enter(directory));
    let mut found = Found { instructions: instructions::read(&mut reader, search, &directories), ..Found::default() };
    // Of two things with one name the first wins, and that should be the nearer one.
    directories.reverse();
    if !search.discovers {
        directories.clear();
    }
    found.skills = skills::read(&mut reader, search, &directories);
    let (agents, of_agents) = agents::read(&mut reader, &directories);
    (found.agents, found.agent_files) = agents.into_iter().unzip();
    let mut files = servers::read(&mut reader, &directories);
    files.extend(of_agents);
    servers::admit(&mut reader, search, files, &mut found);
    found.warnings = reader.into_warnings();
    found
}

/// The files that name servers for `directory`, to show to a person. Each names at least one that could start.
pub fn read_server_files(directory: &Path) -> Vec<ServerFile> {
    let mut reader = Reader::default();
    let mut directories = from_root(directory);
    directories.reverse();
    let mut files = servers::read(&mut reader, &directories);
    files.extend(agents::read(&mut reader, &directories).1);
    files
}

impl Found {
    /// Warns of the tools that agents name and will not get. `is_given` says whether the session itself has a tool or
    /// a server of a name.
    pub fn warn_of_missing_tools(&mut self, is_given: impl Fn(&str) -> bool) {
        for (agent, file) in self.agents.iter().zip(&self.agent_files) {
            let has_server = |name: &str| {
                self.mcp_servers.contains_key(name) || agent.mcp_servers.iter().any(|own| own.contains_key(name))
            };
            let missing = file.other_tools.iter().filter(|tool| !has_server(&tool.source) && !is_given(&tool.source));
            let names: Vec<&str> = missing.map(|tool| tool.written.as_str()).collect();
            if !names.is_empty() {
                self.warnings.push(format!(
                    "The agent in {} names {}, which Tenuto does not have. It goes without, unless an MCP server has a \
                     tool of such a name.",
                    file.path.display(),
                    quoted(&names)
                ));
            }
        }
    }

    pub fn names_models(&self) -> bool {
        self.agent_files.iter().any(|file| !file.models.is_empty())
    }

    /// Gives each agent the first of its models that is on the menu, and otherwise the session's.
    pub fn choose_models(&mut self, menu: &ModelMenu) {
        let mut unserved = Vec::new();
        for (agent, file) in self.agents.iter_mut().zip(&self.agent_files) {
            agent.model = file.models.iter().find_map(|wanted| menu.find(wanted));
            if agent.model.is_none() && !file.models.is_empty() {
                unserved.push(format!("`{}` ({:.100})", agent.name, file.models.join(", ")));
            }
        }
        if !unserved.is_empty() {
            self.warnings.push(format!(
                "These agents use the session's model, since its endpoint does not list theirs: {}.",
                unserved.join(", ")
            ));
        }
    }

    /// Takes as many of the warnings as a person would read.
    pub fn take_warnings(&mut self) -> Vec<String> {
        let mut warnings = std::mem::take(&mut self.warnings);
        if warnings.len() > WARNINGS {
            let more = warnings.drain(WARNINGS..).len();
            warnings
                .push(format!("There are {more} more warnings about the workspace. `tenuto doctor` shows them all."));
        }
        warnings
    }
}

/// The real directories from the repository's root down to `directory`, or only that one outside a repository.
pub fn from_root(directory: &Path) -> Vec<PathBuf> {
    let Ok(directory) = directory.canonicalize() else { return Vec::new() };
    let depth = directory.ancestors().position(|parent| parent.join(".git").exists()).unwrap_or(0);
    let mut chain: Vec<_> = directory.ancestors().take(depth + 1).map(PathBuf::from).collect();
    chain.reverse();
    chain
}

/// The folders, below a directory, that hold agents. An agent's file may name a command to start.
pub(crate) const AGENT_FOLDERS: [&str; 5] =
    [".github/agents", ".agents/agents", ".claude/agents", ".cursor/agents", ".github/chatmodes"];

/// Whether a session in some directory would take MCP servers from this path, or from a file below it.
pub(crate) fn can_name_servers(path: &Path) -> bool {
    servers::FILES.iter().any(|(folder, name)| path.ends_with(Path::new(folder).join(name)))
        || path.ancestors().any(|place| AGENT_FOLDERS.iter().any(|folder| place.ends_with(folder)))
}
