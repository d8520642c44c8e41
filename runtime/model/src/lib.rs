//! Model calls: the engine's neutral history goes out in a provider's format, and its reply comes back as events.
//!
//! `http` holds what every remote provider needs (connections, deadlines, retries, redaction), and `request` and
//! `reply` what the wire formats share. `chat`, `responses` and `anthropic` each add one format, as an `api::Api`.
//! This crate is strict with configuration and lenient with what providers send.

mod anthropic;
mod api;
mod arriving_calls;
mod asked_wait;
mod call;
mod chat;
mod conversation;
mod cost;
mod credential;
mod ending;
mod endpoint;
mod failure;
// Under `test` too, so that an ordinary build notices when it falls behind.
#[cfg(any(fuzzing, test))]
pub mod fuzzing;
mod http;
mod layout;
mod lessons;
mod overflow;
mod refused_tool;
mod registry;
mod reply;
mod request;
mod responses;
mod scripted;
mod traits;

pub use conversation::{CallOptions, Conversation};
pub use credential::{Credential, KeyFault, KeySource};
pub use endpoint::Endpoint;
pub use http::{check_headers, root_cause, shared_client};
pub use registry::Registry;
pub use traits::is_openai_model;

use tenuto_protocol::Error;

/// Refuses the value of a provider's option. The message never quotes the value, which may be a secret.
fn bad_option(option: &str, complaint: impl std::fmt::Display) -> Error {
    Error::invalid_params(format!("The provider's `{option}` {complaint}")).with("option", option)
}

/// Reads the file that an option names. Only a regular file will do, since a pipe could block for ever.
fn read_named_file(option: &str, path: &str) -> Result<Vec<u8>, Error> {
    const MOST_BYTES: u64 = 16 << 20;
    let unreadable = |error| bad_option(option, format!("names a file that cannot be read: {error}. Check the path."));
    let metadata = std::fs::metadata(path).map_err(unreadable)?;
    if !metadata.is_file() || metadata.len() > MOST_BYTES {
        return Err(bad_option(option, "must name a regular file of at most 16 MiB."));
    }
    let bytes = std::fs::read(path).map_err(unreadable)?;
    Ok(bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec())
}
