//! Anthropic Messages.

mod reply;
mod request;
mod schema;
mod thinking;

pub(crate) use request::Messages;
