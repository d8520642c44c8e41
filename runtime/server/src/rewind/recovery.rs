//! Finishing or rolling back a rewind whose runtime ended in the middle of it. The log says which.

use std::io;

use tenuto_protocol::{Error, ErrorCode, Payload, Result, SessionId};
use tenuto_store::replay;
use tenuto_tools::rewind::{Cut, Restoration};

use super::on_disk;
use crate::Runtime;

/// This comes before a runtime serves anybody. What fails here is tried again when its session is loaded.
pub(crate) async fn settle_all(runtime: &Runtime) {
    let archives = runtime.archives();
    if runtime.is_read_only() || !Restoration::is_any_left(&archives) {
        return;
    }
    for restoration in on_disk(move || Ok(Restoration::all_abandoned(&archives))).await.unwrap_or_default() {
        if let Err(error) = settle(runtime, restoration).await {
            tracing::warn!("cannot settle an unfinished rewind: {}", error.message);
        }
    }
}

/// This comes before a session is loaded, so that it never works in files that are half rewound.
pub(crate) async fn settle_session(runtime: &Runtime, id: &SessionId) -> Result<()> {
    let (archives, id) = (runtime.archives(), id.clone());
    match on_disk(move || Restoration::left_for(&archives, &id)).await.map_err(unsettled)? {
        Some(restoration) => settle(runtime, restoration).await.map(drop),
        None => Ok(()),
    }
}

/// Returns whether the rewind counts.
pub(crate) async fn settle(runtime: &Runtime, restoration: Restoration) -> Result<bool> {
    let owner = restoration.archive.owner.clone();
    // Several stores may share one state folder.
    let record = runtime.store.session(&owner.session).await?;
    if record.is_none_or(|record| record.metadata.start_time != owner.began) {
        return Ok(false);
    }
    let is_committed = is_in_log(runtime, &owner.session, restoration.cut()).await?;
    let settled = on_disk(move || {
        let counts = is_committed || restoration.is_recorded()?;
        if counts { restoration.finish() } else { restoration.roll_back() }.map(|()| counts)
    });
    settled.await.map_err(unsettled)
}

async fn is_in_log(runtime: &Runtime, id: &SessionId, cut: Cut) -> Result<bool> {
    let mut first = None;
    replay(&runtime.store, id, cut.last_seq, |event| {
        if let Payload::Truncated(truncated) = event.payload {
            first.get_or_insert(truncated.from_seq);
        }
    })
    .await?;
    Ok(first.is_some() && first == cut.from_seq)
}

fn unsettled(cause: io::Error) -> Error {
    let message =
        format!("A rewind of this session is half done: {cause}. Make that writable, and resume the session.");
    Error::new(ErrorCode::Failure, message)
}
