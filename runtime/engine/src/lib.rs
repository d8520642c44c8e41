//! A session as a state machine: commands in, events out. It has no I/O, no clock and no randomness.
//!
//! [`State`] is a fold over the log, so resuming and running are the same code. [`Session`] adds what lasts only
//! while the session is loaded, and decides which events come next.

mod builtin;
mod facts;
mod model;
mod notices;
mod options;
mod prompt;
mod session;
mod state;
mod tools;
mod transcript;
mod validation;

pub use builtin::SeatTool;
pub use model::*;
pub use options::{check_options, check_settings, ignored_options};
pub use session::{Answer, Client, ModelCallId, Opening, Output, SeatCall, Session, merge};
pub use state::State;
pub use transcript::TranscriptBuilder;
