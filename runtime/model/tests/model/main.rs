//! The model crate against real sockets.

mod failures;
mod options;
mod replies;
mod requests;
mod scripted;
mod server;
mod support;
mod transport;
