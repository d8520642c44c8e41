//! The model crate against real sockets.

mod anthropic;
mod apis;
mod azure;
mod busy;
mod every_api;
mod failures;
mod images;
mod options;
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
