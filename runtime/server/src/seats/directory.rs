//! Which seats there are. Each answer is worked out afresh from the config and the store.

use tenuto_protocol::{Address, Identity, Result, Seat, SeatList, SeatState, SessionId, SessionState};
use tenuto_store::Occupant;

use crate::Runtime;

pub async fn list(runtime: &Runtime, workspace: Option<&str>) -> Result<SeatList> {
    let workspaces = &runtime.options.config.workspaces;
    workspace.map(|name| workspaces.team(&Address::lead_of(name))).transpose()?;
    let (occupants, unopened) = (runtime.store.occupants().await?, runtime.store.unopened().await?);
    let leads = workspaces.teams().map(|team| Address::lead_of(&team.name));
    let workers = occupants.iter().map(|occupant| occupant.seat.clone()).filter(|seat| !seat.is_lead());
    let describe = |address: Address| {
        let unopened = unopened.iter().find(|it| it.seat == address).map_or(0, |it| it.count);
        let seat = describe(runtime, occupants.iter().find(|it| it.seat == address), address.clone())?;
        Some(Seat { mail_waiting: seat.mail_waiting + unopened, ..seat })
    };
    let wanted = leads.chain(workers).filter(|seat| workspace.is_none_or(|name| name == seat.workspace));
    Ok(SeatList { seats: wanted.filter_map(describe).collect() })
}

pub async fn identity(runtime: &Runtime, session: &SessionId) -> Result<Identity> {
    let Some(address) = runtime.store.last_seat(session).await? else { return Ok(Identity { seat: None }) };
    let occupant = runtime.store.occupants().await?.into_iter().find(|occupant| occupant.session == *session);
    Ok(Identity { seat: describe(runtime, occupant.as_ref(), address) })
}

/// As a brief names them.
pub async fn workers_of(runtime: &Runtime, workspace: &str) -> Result<Vec<String>> {
    let occupants = runtime.store.occupants().await?.into_iter();
    let workers = occupants.filter(|it| it.seat.workspace == workspace && !it.seat.is_lead());
    Ok(workers.map(|it| format!("{}: {}", it.seat, it.charter.as_deref().unwrap_or("no charter"))).collect())
}

pub async fn occupant(runtime: &Runtime, seat: &Address) -> Result<Option<SessionId>> {
    Ok(runtime.store.occupants().await?.into_iter().find(|it| it.seat == *seat).map(|it| it.session))
}

/// `None` if its workspace has left the config.
fn describe(runtime: &Runtime, occupant: Option<&Occupant>, address: Address) -> Option<Seat> {
    let is_loaded = occupant.is_some_and(|occupant| occupant.state != SessionState::Parked);
    Some(Seat {
        org: runtime.options.config.workspaces.team(&address).ok()?.org.clone(),
        state: if is_loaded { SeatState::Running } else { SeatState::Sleeping },
        session_id: occupant.map(|occupant| occupant.session.clone()),
        charter: occupant.and_then(|occupant| occupant.charter.clone()),
        stamp: occupant.map(|occupant| if address.is_lead() { occupant.active_at } else { occupant.seated_at }),
        mail_waiting: occupant.map_or(0, |occupant| occupant.mail_queued),
        address,
    })
}
