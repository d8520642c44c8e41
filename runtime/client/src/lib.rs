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
mod feed;
mod follow;
mod handler;
mod host;
mod invocations;
mod keyed;
mod launch;
mod link;
mod observe;
mod outage;
mod pages;
mod pending;
mod run;
mod session;
mod stalls;
mod text;
mod tls;
mod unattached;

pub use client::Client;
pub use config::{Opening, SessionConfig};
pub use connection::Remote;
pub use events::Events;
pub use feed::Feed;
pub use follow::Snapshot;
pub use handler::{HandlerError, Invocation, PermissionAsk, Stop, Stopped, Tool, Verdict};
pub use host::Host;
pub use launch::{Launch, Transport};
pub use pages::{Paged, SessionQuery};
pub use run::{Position, Run, RunResult, RunSpan};
pub use session::Session;
pub use tenuto_protocol as protocol;
