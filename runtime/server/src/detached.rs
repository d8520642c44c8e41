//! Looking after this machine's detached commands, whichever runtime started them and whether or not their sessions are
//! loaded.

use std::sync::Arc;
use std::time::Duration;

use tenuto_protocol::{CallId, Result};
use tenuto_tools::jobs::CommandFolder;
use tokio::task::spawn_blocking;

use crate::Runtime;
use crate::sessions::Needs;

/// Another runtime on this machine may start one, and die, without a word to this one.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

pub(crate) async fn keep_watch(runtime: Arc<Runtime>) {
    loop {
        // The first look waits too, so that a runtime starts no thread before it has work.
        tokio::time::sleep(LOOK_AGAIN).await;
        if !runtime.jobs.has_detached() {
            continue;
        }
        let jobs = runtime.jobs.clone();
        let with_life = |(call, folder): (CallId, CommandFolder)| (call, folder.is_alive(), folder);
        let listing = spawn_blocking(move || jobs.detached().into_iter().map(with_life).collect::<Vec<_>>());
        for (call, is_alive, folder) in listing.await.unwrap_or_default() {
            if let Err(error) = look_after(&runtime, call, is_alive, folder).await {
                tracing::debug!("cannot look after a detached command: {error}");
            }
        }
    }
}

async fn look_after(runtime: &Arc<Runtime>, call: CallId, is_alive: bool, folder: CommandFolder) -> Result<()> {
    match runtime.store.sessions_with_call(&call.as_str().into()).await?.pop() {
        // A session that is loaded looks for its commands, and so hears of this one's end.
        Some(session) if !is_alive && runtime.may_wake(&session) => {
            runtime.ask(&session, Needs::Stored, |_| Ok(())).await?
        }
        Some(_) => {}
        // It was stopped from another machine, or by a runtime that died before it could pass the stop on.
        None if is_alive => drop(spawn_blocking(move || folder.ask_to_stop())),
        None => {
            let jobs = runtime.jobs.clone();
            spawn_blocking(move || jobs.unlist(&call));
        }
    }
    Ok(())
}
