//! Moves stored mail into its seat's session, waking that if need be, or returns it to its sender.
//!
//! Every runtime on a store does this at once. The store sees to it that each message moves once.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use tenuto_protocol::{Address, Error, ErrorCode, MessageId, Result, SessionId, limits};
use tenuto_store::Unopened;
use tokio::time::Instant;
use uuid::Uuid;

use super::workers::{create, plan_seating};
use crate::sessions::{Needs, is_passing};
use crate::{Runtime, Unattended};

/// For mail that is left over: its seat's owner may die, or a disk have room again, with no word of it.
const LOOK_AGAIN: Duration = Duration::from_secs(1);

/// By seat: the oldest message that another runtime should take, and when this one first saw it wait.
type Overdue = HashMap<Address, (MessageId, Instant)>;

pub async fn keep(runtime: Arc<Runtime>) {
    while runtime.options.carries_work_on()
        && let Err(error) = runtime.store.set_is_server(true).await
    {
        tracing::debug!("cannot tell other runtimes to leave mail to this one: {error}");
        tokio::time::sleep(LOOK_AGAIN).await;
    }
    let mut overdue = Overdue::new();
    loop {
        let is_done = make_round(&runtime, &mut overdue).await.unwrap_or_else(|error| {
            tracing::debug!("cannot look for mail: {error}");
            false
        });
        let posted = runtime.signals.mail_posted.notified();
        if is_done { posted.await } else { tokio::time::timeout(LOOK_AGAIN, posted).await.unwrap_or_default() }
    }
}

/// Returns whether there was no mail.
async fn make_round(runtime: &Arc<Runtime>, overdue: &mut Overdue) -> Result<bool> {
    let seats = runtime.store.unopened().await?;
    let before = std::mem::take(overdue);
    let defers = runtime.options.unattended != Unattended::Always && !seats.is_empty();
    let defers = defers && runtime.store.has_server().await?;
    let visits =
        seats.iter().filter(|it| is_ours(runtime, it, defers)).map(|it| visit(runtime, it, before.get(&it.seat)));
    for visited in join_all(visits).await {
        overdue.extend(visited?);
    }
    Ok(seats.is_empty())
}

/// A runtime that cannot run a seat leaves its mail for one that can. A server is the last resort, and returns it.
///
/// A sidecar `defers` to a live server, or a seat would run on whichever model and key happened to be passing.
fn is_ours(runtime: &Runtime, Unopened { seat, session, .. }: &Unopened, defers: bool) -> bool {
    let (config, unattended) = (&runtime.options.config, runtime.options.unattended);
    let could_wake = matches!(unattended, Unattended::WhenWoken { .. }) && config.default_endpoint().is_ok();
    unattended == Unattended::Always
        || (!defers && config.workspaces.team(seat).is_ok() && (session.is_some() || could_wake))
        || session.as_ref().is_some_and(|session| runtime.sessions.has(session))
}

async fn visit(
    runtime: &Arc<Runtime>,
    Unopened { seat, session, .. }: &Unopened,
    overdue: Option<&(MessageId, Instant)>,
) -> Result<Option<(Address, (MessageId, Instant))>> {
    let mail = runtime.store.unopened_at(seat).await?;
    let ids: Vec<_> = mail.iter().map(|mail| mail.message_id.clone()).collect();
    let Some(oldest) = ids.first() else { return Ok(None) };
    let handed_over = async {
        let session = match session {
            Some(session) => session.clone(),
            None => wake_lead(runtime, seat).await?,
        };
        let shared = runtime.clone();
        let received = runtime.ask(&session, Needs::StoredAlone, move |live| {
            live.admit_work(&shared)?;
            mail.into_iter().for_each(|mail| live.engine.receive(mail));
            Ok(())
        });
        received.await
    };
    let Err(error) = handed_over.await else { return Ok(None) };
    let cause = match error.code {
        ErrorCode::SessionInUse => {
            let since = overdue.filter(|(id, _)| id == oldest).map_or_else(Instant::now, |(_, since)| *since);
            if since.elapsed() < limits::OWNER_VERDICT + runtime.store.lease() {
                return Ok(Some((seat.clone(), (oldest.clone(), since))));
            }
            "The runtime that has its session does not answer."
        }
        // Somebody else got there first, and the next round sees how things stand.
        ErrorCode::SeatTaken | ErrorCode::SessionBusy | ErrorCode::SessionNotFound | ErrorCode::ShuttingDown => {
            return Ok(None);
        }
        ErrorCode::QuotaExceeded => return Ok(None),
        _ if is_passing(&error) => return Ok(None),
        _ => &error.message,
    };
    runtime.store.return_mail(ids, Error::dispatch_failed(seat, cause).into()).await?;
    runtime.signals.mail_changed();
    Ok(None)
}

async fn wake_lead(runtime: &Arc<Runtime>, seat: &Address) -> Result<SessionId> {
    runtime.options.config.default_endpoint()?;
    let ((seated, settings), session) = (plan_seating(runtime, seat.clone(), None)?, Uuid::new_v4().into());
    create(runtime, &session, seated, settings).await.map(|()| session)
}
