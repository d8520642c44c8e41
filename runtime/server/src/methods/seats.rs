//! Seats and mail, for clients.

use serde::Deserialize;
use tenuto_protocol::*;
use uuid::Uuid;

use super::Caller;
use super::unconfined::check_seat;
use crate::seats::{self, Sender};

/// Keeps the ids that are made from idempotency keys apart from any others.
const KEYED_MAIL: Uuid = Uuid::from_u128(0x41c9_0de3_b57a_4f62_8c14_93aa_6e20_d7f5);

/// An address whose label does not default to the lead's, so that a slip of the pen despawns nobody.
#[derive(Deserialize)]
pub struct NamedSeat {
    workspace: String,
    label: String,
}

pub async fn list(caller: Caller, params: ListSeatsParams) -> Result<SeatList> {
    seats::list(caller.runtime(), params.workspace.as_deref()).await
}

pub async fn whoami(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<Identity> {
    seats::identity(caller.runtime(), &session_id).await
}

pub async fn send(caller: Caller, params: SendMailParams) -> Result<MailSent> {
    let SendMailParams { to, message, session_id, idempotency_key, confirm } = params;
    super::messages::check_key(idempotency_key.as_deref())?;
    check_seat(&caller, &to).await?;
    let mut from = Sender::default();
    if let Some(session) = session_id {
        let held = seats::identity(caller.runtime(), &session).await?.seat.filter(|seat| seat.session_id.is_some());
        let no_seat = || Error::invalid_params(format!("The session {session} has no seat. Leave `sessionId` out."));
        from.seat = Some(held.ok_or_else(no_seat)?.address);
    }
    let keys = from.seat.as_ref().map_or(KEYED_MAIL, |seat| Uuid::new_v5(&KEYED_MAIL, seat.to_string().as_bytes()));
    let id = idempotency_key.map_or_else(Uuid::new_v4, |key| Uuid::new_v5(&keys, key.as_bytes()));
    let sent = seats::send(caller.runtime(), id.into(), from, to, message).await?;
    if confirm == Some(true) {
        seats::confirm(&caller, &sent).await?;
    }
    Ok(sent)
}

pub async fn list_mail(caller: Caller, params: ListMailParams) -> Result<MailPage> {
    let page = super::page(params.cursor.as_deref(), params.limit)?;
    if let Some(workspace) = &params.workspace {
        caller.runtime().options.config.workspaces.team(&Address::lead_of(workspace))?;
    }
    let found = caller.runtime().store.list_mail(params.workspace, params.label, page).await?;
    Ok(MailPage { mail: found.items, cursor: found.next.map(|next| next.to_string()) })
}

pub async fn spawn(caller: Caller, params: SpawnParams) -> Result<Seat> {
    check_seat(&caller, &params.worker).await?;
    seats::spawn(caller.runtime(), &Uuid::new_v4().to_string(), Sender::default(), params).await
}

pub async fn update(caller: Caller, params: CharterParams) -> Result<Success> {
    check_seat(&caller, &params.worker).await?;
    seats::recharter(caller.runtime(), params).await.map(|()| Success::YES)
}

pub async fn despawn(caller: Caller, NamedSeat { workspace, label }: NamedSeat) -> Result<Success> {
    seats::despawn(caller.runtime(), caller.actor(), Address { workspace, label }).await.map(|()| Success::YES)
}
