//! The Rust client for Tenuto: it launches or connects to a runtime, opens sessions, and hosts their tools.
//!
//! Start at [`Client`]. It needs a tokio runtime with I/O and time enabled. The SDKs for other languages reach the
//! same code through [`bridge`].

mod attachment;
pub mod bridge;
mod callback;
mod child;
mod client;
mod config;
mod connection;
mod events;
mod fanout;
mod follow;
mod handler;
mod host;
mod launch;
mod link;
mod observe;
mod pending;
mod run;
mod session;
mod text;
mod tls;

pub use client::Client;
pub use config::{Opening, SessionConfig};
pub use connection::Remote;
pub use events::Events;
pub use follow::Snapshot;
pub use handler::{HandlerError, Invocation, PermissionAsk, Stop, Stopped, Tool, Verdict};
pub use launch::{Launch, Transport};
pub use run::{Run, RunResult};
pub use session::Session;
pub use tenuto_protocol as protocol;
