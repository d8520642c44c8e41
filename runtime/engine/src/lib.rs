//! A session as a state machine: commands in, events out. It has no I/O, no clock and no randomness.
//!
//! [`State`] is a fold over the log, so resuming and running are the same code. A [`Situation`] adds what lasts only
//! while the session is loaded, and decides what comes next. A [`Session`] acts on that.

mod agenda;
mod builtin;
mod cleanups;
mod commands;
mod effects;
mod facts;
mod job_notices;
mod job_tools;
mod loaded_skills;
mod model;
mod notices;
mod options;
mod outline;
mod prompt;
mod resources;
mod session;
mod situation;
mod state;
mod timing;
mod tools;
mod transcript;
mod validation;
mod wrapped_json;

pub use builtin::{SeatTool, agent_tools, agents as builtin_agents};
pub use commands::{Outlasting, Printed};
pub use effects::{Callback, Effect, EffectId, Launch, LaunchResult, ModelUse, Question, Report, SeatCall};
pub use model::*;
pub use options::{
    check_message, check_options, check_settings, ignored_in_switch, ignored_options, invalid_format, strip_agent,
};
pub use outline::{Outline, Refold};
pub use prompt::is_transformed;
pub use resources::{Builtins, McpOffer, Resources};
pub use session::{Answer, AnswerCheck, Opening, Output, Session, merge};
pub use situation::{Client, GoesOn, ModelAccess, Outlook, Serves, Situation};
pub use state::{BegunCall, BegunRun, Finished, State, Trail};
pub use transcript::TranscriptBuilder;
pub use validation::{CheckOrder, SchemaCheck};
