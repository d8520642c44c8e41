//! The model crate against real sockets.

mod anthropic;
mod apis;
mod arguments;
mod azure;
mod busy;
mod credentials;
mod every_api;
mod failures;
mod habits;
mod images;
mod options;
mod overflow;
mod registry;
mod replies;
mod requests;
mod responses;
mod schemas;
mod scripted;
mod server;
mod support;
mod transport;
mod usage;
