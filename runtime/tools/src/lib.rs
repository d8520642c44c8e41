//! What the runtime itself does for an agent: built-in tools, their processes and rules, MCP servers, and the files that
//! a workspace offers. Nothing here knows of sessions or the log.

mod builtin;
mod context;
mod digest;
pub mod jobs;
pub mod mcp;
mod outcome;
mod paths;
pub mod process;
pub mod rewind;
mod rules;
mod sandbox;
mod shell;
mod web;
pub mod workspace;

pub use builtin::{
    Reach, as_shown, image_in, inspect, is_file_writer, may_write, meant_tool, reach_of, read_output, respell, run,
    shorten, specs, specs_without_network, text_in, without_bom,
};
pub use context::ToolContext;
pub use outcome::Outcome;
pub use rules::Rules;
pub use web::convert_page_if_asked;
#[cfg(fuzzing)]
pub use web::read_page;
