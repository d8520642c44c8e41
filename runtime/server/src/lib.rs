//! Drives sessions and serves them: one task for each loaded session, and JSON-RPC over stdio and TCP.
//!
//! A message flows from a connection to its session's task, through the engine, into a commit, and only then out.

mod config;
mod connection;
mod deadlines;
mod errand;
mod mail;
mod methods;
mod routes;
mod runtime;
mod sessions;
mod signals;
mod transport;

pub use config::Config;
pub use runtime::{Options, Runtime};
pub use transport::{TcpAccess, TcpServer, serve_stdio};
