//! The files that a workspace offers an agent: instructions, skills, custom agents and MCP servers.
//!
//! Only conventional places are looked at, so the cost does not grow with the tree. Everything here blocks.

mod agents;
mod document;
mod instructions;
mod reader;
mod servers;
mod skills;
mod trust;

use std::path::{Path, PathBuf};

use tenuto_protocol::{CustomAgent, Instructions, McpServers, Skill};

use reader::Reader;
pub use servers::ServerFile;
pub use trust::{Trust, TrustStore};

/// Where to look. The directories that it names are read whatever its flags say, and are relative to `directory`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Search {
    pub directory: PathBuf,
    /// Reads the instruction files of `directory`, and of its parents up to the root of its repository.
    pub reads_instructions: bool,
    /// Reads the skills, custom agents and MCP servers of `directory`.
    pub discovers: bool,
    /// If given, MCP servers are found only in a file that is trusted there.
    pub trust: Option<TrustStore>,
    pub instruction_directories: Vec<PathBuf>,
    pub skill_directories: Vec<PathBuf>,
    /// Nothing under these is read, whatever link leads there.
    pub secret_paths: Vec<PathBuf>,
    /// If given, nothing outside these real paths is read.
    pub only_within: Option<Vec<PathBuf>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Found {
    /// From the most general to the most specific.
    pub instructions: Vec<Instructions>,
    pub skills: Vec<Skill>,
    pub agents: Vec<CustomAgent>,
    /// Each has passed [`crate::mcp::check`].
    pub mcp_servers: McpServers,
    /// What was skipped, and why.
    pub warnings: Vec<String>,
}

pub fn read(search: &Search) -> Found {
    let mut reader = Reader::new(search);
    let mut found = Found {
        instructions: instructions::read(&mut reader, search),
        skills: skills::read(&mut reader, search),
        ..Found::default()
    };
    if search.discovers {
        found.agents = agents::read(&mut reader, &search.directory);
        if let Some(file) = servers::read(&mut reader, &search.directory) {
            if search.trust.as_ref().is_none_or(|store| store.answer(&file) == Some(Trust::Granted)) {
                found.mcp_servers = file.servers;
            } else {
                reader.warn(file.untrusted_warning());
            }
        }
    }
    found.warnings = reader.into_warnings();
    found
}

/// The servers that `directory` names, to show to a person. There is no file if it names none that could start.
pub fn read_server_file(directory: &Path) -> Option<ServerFile> {
    servers::read(&mut Reader::default(), directory)
}
