//! Looking after this machine's detached commands, whichever runtime started them and whether or not their sessions are
//! loaded.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use tenuto_protocol::{CallId, Result, SessionId};
use tenuto_tools::jobs::Detached;
use tokio::task::spawn_blocking;

use crate::{Runtime, waking};

/// Another runtime on this machine may start one, and die, without a word to this one.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

pub(crate) async fn keep_watch(runtime: Arc<Runtime>) {
    let mut of_other_stores = HashSet::new();
    loop {
        // The first look waits too, so that a runtime starts no thread before it has work.
        tokio::time::sleep(LOOK_AGAIN).await;
        let commands = list(&runtime).await;
        of_other_stores.retain(|call| commands.iter().any(|command| command.call == *call));
        for command in commands {
            if !of_other_stores.contains(&command.call)
                && let Err(error) = look_after(&runtime, command, &mut of_other_stores).await
            {
                tracing::debug!("cannot look after a detached command: {error}");
            }
        }
    }
}

/// This comes before a session is deleted, since afterwards the store cannot tell which commands were its own.
pub(crate) async fn adopt_own(runtime: &Runtime) -> Result<()> {
    for command in list(runtime).await {
        if command.names_other_server && session_of(runtime, &command.call).await?.is_some() {
            let jobs = runtime.jobs.clone();
            let _ = spawn_blocking(move || jobs.adopt(&command.folder)).await;
        }
    }
    Ok(())
}

async fn list(runtime: &Runtime) -> Vec<Detached> {
    if !runtime.jobs.has_detached() {
        return Vec::new();
    }
    let jobs = runtime.jobs.clone();
    spawn_blocking(move || jobs.detached()).await.unwrap_or_default()
}

async fn session_of(runtime: &Runtime, call: &CallId) -> Result<Option<SessionId>> {
    Ok(runtime.store.sessions_with_call(&call.as_str().into()).await?.pop())
}

async fn look_after(runtime: &Arc<Runtime>, command: Detached, of_other_stores: &mut HashSet<CallId>) -> Result<()> {
    let Detached { call, folder, is_alive, names_other_server } = command;
    let jobs = runtime.jobs.clone();
    match session_of(runtime, &call).await? {
        // A session that is loaded looks for its commands, and so hears of this one's end.
        Some(session) if !is_alive => waking::load_early(runtime, &session).await,
        // This is its database, which has moved or has two addresses.
        Some(_) if names_other_server => drop(spawn_blocking(move || jobs.adopt(&folder))),
        Some(_) => {}
        // Another database has the same name, and only that one can tell what should become of the command.
        None if names_other_server => {
            of_other_stores.insert(call);
        }
        // It was stopped from another machine, or by a runtime that died before it could pass the stop on.
        None if is_alive => drop(spawn_blocking(move || folder.ask_to_stop())),
        None => drop(spawn_blocking(move || jobs.unlist(&call))),
    }
    Ok(())
}
