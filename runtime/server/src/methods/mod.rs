//! One function for each method. Each checks its params, and then asks a session's task or reads the store.

pub(crate) mod agents;
pub(crate) mod calls;
pub(crate) mod context;
pub(crate) mod forms;
pub(crate) mod handshake;
pub(crate) mod history;
pub(crate) mod inbox;
pub(crate) mod lifetime;
pub(crate) mod listing;
pub(crate) mod log;
pub(crate) mod mcp;
pub(crate) mod messages;
pub(crate) mod planning;
pub(crate) mod reports;
pub(crate) mod rewind;
pub(crate) mod seats;
pub(crate) mod settings;
pub(crate) mod stops;
pub(crate) mod tasks;
pub(crate) mod threads;
pub(crate) mod timers;
pub(crate) mod unconfined;
pub(crate) mod usage;

use std::sync::Arc;

use tenuto_protocol::{Error, ErrorCode, Result, limits};
use tenuto_store::Page;

use crate::connection::Connection;

type Caller = Arc<Connection>;

fn page_size(limit: Option<usize>) -> Result<usize> {
    match limit.unwrap_or(limits::PAGE_DEFAULT) {
        limit @ 1..=limits::PAGE_ITEMS => Ok(limit),
        _ => Err(Error::invalid_params(format!("A page holds 1 to {} items. Ask for that many.", limits::PAGE_ITEMS))),
    }
}

fn page(cursor: Option<&str>, limit: Option<usize>) -> Result<Page> {
    Ok(Page { from: cursor.map(str::parse).transpose().map_err(|_| invalid_cursor())?, limit: page_size(limit)? })
}

fn checked_search(search: Option<String>) -> Result<Option<String>> {
    let most = limits::TITLE_CHARS;
    if search.as_ref().is_some_and(|text| text.chars().count() > most) {
        return Err(Error::invalid_params(format!("`search` takes {most} characters. Give a part of the title.")));
    }
    Ok(search.filter(|text| !text.trim().is_empty()))
}

fn invalid_cursor() -> Error {
    Error::new(
        ErrorCode::InvalidCursor,
        "This cursor did not come from this method and store. Start again without one.",
    )
}
