//! Drives sessions and serves them: one task for each loaded session, and JSON-RPC over stdio and TCP.
//!
//! A message flows from a connection to its session's task, through the engine, into a commit, and only then out.

mod access;
mod attachments;
mod command;
mod config;
mod connection;
mod detached;
pub mod environment;
mod hiding;
mod methods;
mod neighbours;
mod node;
mod observer;
mod quotas;
mod readiness;
mod relay;
mod request_order;
mod retention;
mod rewind;
mod rights;
mod routes;
mod runtime;
mod schemas;
mod seats;
mod sessions;
mod signals;
mod telemetry;
mod time_zone;
mod transport;
mod visitor;
mod waking;

pub use access::Keys;
pub use config::{Config, Sources};
pub use node::Node;
pub use observer::{Observed, Observer};
pub use routes::parse_params;
use runtime::Runtime;
pub use runtime::{Options, Unattended};
pub use schemas::check_schema_if_asked;
pub use signals::Listener;
pub use telemetry::{Traces, metrics};
pub use transport::{Door, Tls, serve_peer_on_stdio, serve_stdio, serve_tcp};
pub use visitor::{ShownReply, Standing, Visitor};
