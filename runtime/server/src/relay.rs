//! Errands and messages between runtimes that share a store. Only a session's owner writes its log.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tenuto_protocol::{Error, ErrorCode, Message, Result, SendParams, SessionId, json, limits};
use tenuto_store::{Relay, Tracking, in_doubt, is_outage};
use tokio::time::Instant;

use crate::Runtime;
use crate::errand::{Action, Errand};
use crate::methods::context::compact_here;
use crate::methods::messages::send_here;

/// A recipient's death writes nothing, so the sender has to look.
const LOOK_SOONEST: Duration = Duration::from_millis(10);
const LOOK_LATEST: Duration = Duration::from_millis(100);
const RETRY_STORE: Duration = Duration::from_millis(250);
/// A compaction's verdict comes after a model call.
const COMPACTION: Duration = Duration::from_mins(10);

#[derive(Serialize, Deserialize)]
pub(crate) enum Relayed {
    Errand(Errand),
    Message(Message),
    Compact(Option<String>),
    Delete,
}

impl Relayed {
    /// A message has a key, an answer finds its request settled, and a stop was not acknowledged the first time.
    fn is_safe_to_repeat(&self) -> bool {
        !matches!(self, Self::Compact(_) | Self::Errand(Errand { action: Action::HandOff, .. }))
    }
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
    let started = Instant::now();
    let patience = if let Relayed::Compact(_) = relayed { COMPACTION } else { limits::OWNER_VERDICT };
    let tracking = loop {
        tokio::time::sleep((started.elapsed() / 10).clamp(LOOK_SOONEST, LOOK_LATEST)).await;
        match store.track(relay).await {
            Ok(Tracking::Waiting) if started.elapsed() < patience + store.lease() => {}
            tracking => break tracking,
        }
    };
    let was_taken = store.withdraw(relay).await.unwrap_or(true);
    match tracking.map_err(|error| if was_taken && is_outage(&error) { in_doubt() } else { error })? {
        Tracking::Lost if was_taken && !relayed.is_safe_to_repeat() => {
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
                Err(error) if is_outage(&error) => tokio::time::sleep(RETRY_STORE).await,
                Err(error) => break tracing::debug!("cannot read what another runtime left: {error}"),
            }
        }
    }
}

fn deliver(runtime: &Arc<Runtime>, relay: Relay) {
    let verdict = match serde_json::from_str(&relay.command) {
        Ok(Relayed::Errand(errand)) => errand.run_here(runtime, &relay.session).map(|it| json::encode(&it)).boxed(),
        Ok(Relayed::Message(message)) => {
            send_here(runtime, SendParams::new(relay.session, message)).map(|it| json::encode(&it)).boxed()
        }
        Ok(Relayed::Compact(instructions)) => {
            compact_here(runtime, &relay.session, instructions).map(|it| json::encode(&it)).boxed()
        }
        Ok(Relayed::Delete) => runtime.delete(&relay.session).map(|it| json::encode(&it)).boxed(),
        Err(cause) => std::future::ready(json::encode(&Result::<()>::Err(unreadable(cause)))).boxed(),
    };
    let runtime = runtime.clone();
    tokio::spawn(async move {
        let verdict = verdict.await;
        while let Err(error) = runtime.store.reply(relay.id, verdict.get().into()).await {
            if !is_outage(&error) {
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
