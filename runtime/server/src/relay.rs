//! Errands and messages between runtimes that share a store. Only a session's owner writes its log.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tenuto_protocol::{Error, ErrorCode, Message, Result, SendParams, SessionId, json, limits};
use tenuto_store::{Relay, Tracking};
use tokio::time::Instant;

use crate::Runtime;
use crate::errand::Errand;
use crate::methods::messages::send_here;

/// A recipient's death writes nothing, so the sender has to look.
const LOOK_FOR_VERDICT: Duration = Duration::from_millis(10);

#[derive(Serialize, Deserialize)]
pub(crate) enum Relayed {
    Errand(Errand),
    Message(Message),
}

/// Leaves work for the session's owner, and waits for its verdict. `None` means that the session has changed
/// hands, and the work should be tried again.
pub(crate) async fn send<T: DeserializeOwned>(
    runtime: &Runtime,
    id: &SessionId,
    relayed: &Relayed,
) -> Result<Option<T>> {
    let store = &runtime.store;
    let Some(relay) = store.relay(id, json::encode(relayed).get().into()).await? else { return Ok(None) };
    let give_up = Instant::now() + limits::OWNER_VERDICT;
    let tracking = loop {
        tokio::time::sleep(LOOK_FOR_VERDICT).await;
        match store.track(relay).await {
            Ok(Tracking::Waiting) if Instant::now() < give_up => {}
            tracking => break tracking,
        }
    };
    let was_taken = store.withdraw(relay).await.unwrap_or(true);
    match tracking? {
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

pub(crate) async fn receive(runtime: &Arc<Runtime>) -> Result<()> {
    runtime.store.take_relays().await?.into_iter().for_each(|relay| deliver(runtime, relay));
    Ok(())
}

fn deliver(runtime: &Arc<Runtime>, relay: Relay) {
    let verdict = match serde_json::from_str(&relay.command) {
        Ok(Relayed::Errand(errand)) => errand.run_here(runtime, &relay.session).map(|it| json::encode(&it)).boxed(),
        Ok(Relayed::Message(message)) => {
            send_here(runtime, SendParams::new(relay.session, message)).map(|it| json::encode(&it)).boxed()
        }
        Err(cause) => std::future::ready(json::encode(&Result::<()>::Err(unreadable(cause)))).boxed(),
    };
    let runtime = runtime.clone();
    tokio::spawn(async move {
        if let Err(error) = runtime.store.reply(relay.id, verdict.await.get().into()).await {
            tracing::warn!("cannot answer another runtime: {error}");
        }
    });
}

fn unreadable(cause: serde_json::Error) -> Error {
    let message =
        format!("Two runtimes on one store do not understand each other ({cause}). Run one version of Tenuto.");
    Error::new(ErrorCode::VersionTooOld, message)
}
