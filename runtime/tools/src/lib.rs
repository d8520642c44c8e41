//! What the runtime itself does for an agent: built-in tools, their processes and rules, MCP servers, and the files that
//! a workspace offers. Nothing here knows of sessions or the log.

mod builtin;
pub mod mcp;
mod outcome;
mod paths;
mod place;
pub mod process;
mod rules;
mod sandbox;
mod shell;
pub mod workspace;

pub use builtin::{image_in, inspect, run, specs, text_in, without_bom};
pub use outcome::Outcome;
pub use place::Place;
pub use rules::Rules;
