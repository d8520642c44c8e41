//! A session as a state machine: commands in, events out. It has no I/O, no clock and no randomness.
//!
//! [`State`] is a fold over the log, so resuming and running are the same code. [`Session`] adds what lasts only
//! while the session is loaded, and decides which events come next.

mod builtin;
mod facts;
mod kit;
mod model;
mod notices;
mod options;
mod prompt;
mod session;
mod state;
mod tools;
mod transcript;
mod validation;

pub use builtin::{SeatTool, agent_tools, agents as builtin_agents};
pub use kit::{Kit, McpOffer};
pub use model::*;
pub use options::{check_message, check_options, check_settings, ignored_options, strip_agent};
pub use prompt::is_transformed;
pub use session::{
    Answer, Callback, Chore, ChoreId, Client, Finding, Launch, ModelCallId, Opening, Output, SeatCall, Serves, Session,
    merge,
};
pub use state::{BegunCall, BegunRun, Conversation, Finished, State, Trail};
pub use transcript::TranscriptBuilder;
