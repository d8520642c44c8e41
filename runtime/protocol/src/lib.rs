//! What both ends of a Tenuto connection share: wire types, the method table, framing and the JSON-RPC peer.
//!
//! The base is Copilot SDK protocol v3. Its enums are closed, because a stock SDK fails on a value that it does not
//! know; Tenuto adds only `tenuto.*` methods, `tenuto.*` events and optional fields.

/// Makes a struct a camelCase wire object whose absent fields are left out.
macro_rules! object {
    ($item:item) => {
        #[serde_with::skip_serializing_none]
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "camelCase")]
        $item
    };
}

/// Makes an enum a closed set of snake_case words.
macro_rules! words {
    ($item:item) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
        #[serde(rename_all = "snake_case")]
        $item
    };
}

mod access;
mod agents;
mod context;
mod error;
pub mod escape;
mod event;
pub mod events;
mod handle;
mod handshake;
mod history;
mod hooks;
mod ids;
mod inbox;
mod jobs;
pub mod json;
pub mod limits;
mod listing;
mod log;
mod mcp;
mod media;
mod message;
pub mod methods;
mod options;
pub mod peer;
mod permission;
mod planning;
mod policy;
mod provider;
mod questions;
mod redaction;
mod rewind;
mod schema;
mod seats;
mod stalls;
mod status;
mod threads;
mod timers;
mod timestamp;
mod tool;
mod trace;
mod usage;

pub use access::*;
pub use agents::*;
pub use context::*;
pub use error::*;
pub use event::*;
pub use handle::*;
pub use handshake::*;
pub use history::*;
pub use hooks::*;
pub use ids::*;
pub use inbox::*;
pub use jobs::*;
pub use listing::*;
pub use log::*;
pub use mcp::*;
pub use media::*;
pub use message::*;
pub use options::*;
pub use permission::*;
pub use planning::*;
pub use policy::*;
pub use provider::*;
pub use questions::*;
pub use redaction::*;
pub use rewind::*;
pub use schema::*;
pub use seats::*;
pub use stalls::*;
pub use status::*;
pub use threads::*;
pub use timers::*;
pub use timestamp::*;
pub use tool::*;
pub use trace::*;
pub use usage::*;

use macro_rules_attribute::apply;

fn is_false(flag: &bool) -> bool {
    !flag
}
