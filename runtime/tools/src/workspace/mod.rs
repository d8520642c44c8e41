//! The files that a workspace offers an agent: instructions, skills, custom agents and MCP servers.
//!
//! Only conventional places are looked at, so the cost does not grow with the tree. Everything here blocks.

mod agents;
mod document;
mod instructions;
mod reader;
mod servers;
mod skills;

use std::path::PathBuf;

use tenuto_protocol::{CustomAgent, Instructions, McpServers, Skill};

use reader::Reader;

/// Where to look. The directories that it names are read whatever its flags say, and are relative to `directory`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Search {
    pub directory: PathBuf,
    /// Reads the instruction files of `directory`, and of its parents up to the root of its repository.
    pub reads_instructions: bool,
    /// Reads the skills, custom agents and MCP servers of `directory`.
    pub discovers: bool,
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
        found.mcp_servers = servers::read(&mut reader, &search.directory);
    }
    found.warnings = reader.into_warnings();
    found
}
