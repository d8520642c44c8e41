//! The event log, who may write it, and the indexes that answer questions about sessions which are not loaded.
//!
//! Every index is derived from events in the transaction that appends them, so none can disagree with the log.
//! `tables` has the queries, written once. `sqlite` and `postgres` run them, behind the traits in `backend` and `sql`.

mod backend;
mod check;
mod copy;
mod error;
mod facts;
mod failure;
mod interceptor;
mod location;
mod news;
mod postgres;
mod records;
mod relays;
mod sql;
mod sqlite;
mod store;
mod tables;

pub use crate::backend::Storage;
pub use crate::check::{Checked, check};
pub use crate::copy::{Copied, Progress, copy};
pub use crate::error::{StoreError, StoreResult};
pub use crate::facts::is_in_feed;
pub use crate::interceptor::{Interceptor, Operation};
pub use crate::location::Location;
pub use crate::news::News;
pub use crate::records::*;
pub use crate::relays::SentRelay;
pub use crate::sqlite::create_private_folder;
pub use crate::store::{Store, replay};
