//! Commands between runtimes that share a store. Only a session's owner writes its log.

use std::sync::Arc;
use std::time::Duration;

use tenuto_protocol::{Error, ErrorCode, Result, SessionId, json, limits};
use tenuto_store::{Relay, StoreError, Tracking};
use tokio::time::Instant;

use crate::Runtime;
use crate::command::{Command, Reply};

/// A recipient's death writes nothing, so the sender has to look.
const LOOK_SOONEST: Duration = Duration::from_millis(10);
const LOOK_LATEST: Duration = Duration::from_millis(100);
const RETRY_STORE: Duration = Duration::from_millis(250);
/// A compaction's verdict comes after a model call, and a rewind's after any number of files.
const LONG_WORK: Duration = Duration::from_mins(10);

/// A caller can repeat a message that is in doubt only under its key, which may be one that the relay made up.
fn explain(command: &Command, error: StoreError) -> Error {
    match (command, &error) {
        (Command::Send(message), StoreError::InDoubt) => {
            Error::from(error).with("idempotencyKey", &message.idempotency_key)
        }
        _ => error.into(),
    }
}

/// Leaves work for the session's owner, and waits for its verdict. `None` means that the session has changed
/// hands, and the work should be tried again.
pub(crate) async fn send(runtime: &Runtime, id: &SessionId, command: &Command) -> Result<Option<Reply>> {
    let store = &runtime.store;
    let Some(relay) =
        store.relay(id, json::encode(command).get().into()).await.map_err(|error| explain(command, error))?
    else {
        return Ok(None);
    };
    let started = Instant::now();
    let patience = match command {
        Command::Compact { .. } | Command::Rewind { .. } | Command::UndoRewind => LONG_WORK,
        _ => limits::OWNER_VERDICT,
    };
    let tracking = loop {
        tokio::time::sleep((started.elapsed() / 10).clamp(LOOK_SOONEST, LOOK_LATEST)).await;
        match relay.track().await {
            Ok(Tracking::Waiting) if started.elapsed() < patience + store.lease() => {}
            tracking => break tracking,
        }
    };
    let was_taken = relay.withdraw().await.unwrap_or(true);
    let in_doubt =
        |error: StoreError| explain(command, if was_taken && error.is_outage() { StoreError::InDoubt } else { error });
    match tracking.map_err(in_doubt)? {
        Tracking::Lost if was_taken && !command.is_safe_to_repeat() => {
            let message = format!(
                "The runtime that had the session {id} ended before it answered, and may have done this. Read the \
                 session's log, and ask again if need be."
            );
            Err(Error::new(ErrorCode::OutcomeUnknown, message))
        }
        Tracking::Lost => Ok(None),
        Tracking::Answered(verdict) => match serde_json::from_str::<Result<_>>(&verdict).map_err(unreadable)? {
            Err(refusal) if matches!(refusal.code, ErrorCode::SessionInUse | ErrorCode::ShuttingDown) => Ok(None),
            verdict => verdict.map(Some),
        },
        Tracking::Waiting => {
            let effect = if was_taken { "It may still act on this" } else { "Nothing was done" };
            let message = format!(
                "The runtime that has the session {id} does not answer. {effect}. End that process, or try again."
            );
            Err(Error::new(ErrorCode::SessionInUse, message))
        }
    }
}

pub(crate) async fn keep_receiving(runtime: Arc<Runtime>) {
    loop {
        runtime.signals.relay_left.notified().await;
        loop {
            match runtime.store.take_relays().await {
                Ok(relays) => break relays.into_iter().for_each(|relay| deliver(&runtime, relay)),
                Err(error) if error.is_outage() => tokio::time::sleep(RETRY_STORE).await,
                Err(error) => break tracing::debug!("cannot read what another runtime left: {error}"),
            }
        }
    }
}

fn deliver(runtime: &Arc<Runtime>, relay: Relay) {
    let queued =
        serde_json::from_str::<Command>(&relay.command).map(|command| command.run_here(runtime, &relay.session));
    let runtime = runtime.clone();
    tokio::spawn(async move {
        let verdict = json::encode(&match queued {
            Ok(reply) => reply.await,
            Err(cause) => Err(unreadable(cause)),
        });
        while let Err(error) = runtime.store.reply(relay.id, verdict.get().into()).await {
            if !error.is_outage() {
                return tracing::warn!("cannot answer another runtime: {error}");
            }
            tokio::time::sleep(RETRY_STORE).await;
        }
    });
}

fn unreadable(cause: serde_json::Error) -> Error {
    let message =
        format!("Two runtimes on one store do not understand each other ({cause}). Run one version of Tenuto.");
    Error::new(ErrorCode::VersionTooOld, message)
}
