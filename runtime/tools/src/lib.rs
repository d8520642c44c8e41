//! What the runtime itself does for an agent: built-in tools, their processes and rules, MCP servers, and the files that
//! a workspace offers. Nothing here knows of sessions or the log.

pub mod mcp;
mod outcome;
pub mod process;
mod sandbox;
pub mod workspace;

pub use outcome::Outcome;
