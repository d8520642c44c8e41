//! Putting sessions on seats, and taking them off.

use std::sync::Arc;

use tenuto_protocol::*;

use super::directory::occupant;
use super::limits::limits_in;
use super::sending::{self, Sender, check_text};
use crate::Runtime;
use crate::command::Command;
use crate::sessions::Needs;

/// Checks that the seat could be taken, and gives what taking it implies for options that are not set.
pub fn plan_seating(runtime: &Runtime, seat: Address, charter: Option<String>) -> Result<(Seated, Settings)> {
    let workspaces = &runtime.options.config.workspaces;
    let team = workspaces.team(&seat)?;
    let is_plain = seat.label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if !is_plain || !(1..=limits::SEAT_LABEL_BYTES).contains(&seat.label.len()) {
        let most = limits::SEAT_LABEL_BYTES;
        return Err(Error::invalid_params(format!("A label takes 1 to {most} letters, digits, `-` and `_`.")));
    }
    let settings = Settings {
        name: Some(seat.to_string()),
        working_directory: Some(workspaces.find(Some(&seat.workspace))?.directory),
        permissions: Some(PermissionRoute::Inbox),
        handoff: Some(team.handoff.clone()),
        detached: Some(true),
        streaming: Some(true),
        ..Settings::default()
    };
    Ok((Seated { seat, charter, max_workers: Some(team.max_workers) }, settings))
}

/// A repeat with the same `id` adds nothing.
pub async fn spawn(runtime: &Arc<Runtime>, id: &str, from: Sender, params: SpawnParams) -> Result<Seat> {
    let SpawnParams { worker, charter, kick } = params;
    check_worker(&worker, &charter)?;
    kick.as_ref().map(|kick| sending::check(&from, &worker, kick)).transpose()?;
    runtime.options.config.default_endpoint().map_err(|error| {
        let cause = "A worker uses the runtime's default model endpoint, never its lead's own `provider`, and there is \
                     none that can be used. Check the [providers.NAME] tables in tenuto.toml, or set OPENAI_BASE_URL.";
        Error::new(error.code, cause)
    })?;
    let (seated, mut settings) = plan_seating(runtime, worker.clone(), Some(charter))?;
    if let Some(limits) = limits_in(runtime, &worker.workspace).await? {
        settings = Settings {
            working_directory: limits.working_directory.clone().or(settings.working_directory),
            name: settings.name,
            handoff: settings.handoff,
            streaming: settings.streaming,
            ..limits
        };
    }
    let session = SessionId::from(id);
    match create(runtime, &session, seated, settings).await {
        Err(repeat) if repeat.code == ErrorCode::SessionExists => {}
        created => created?,
    }
    if let Some(kick) = kick {
        sending::send(runtime, id.into(), from, worker.clone(), kick).await?;
    }
    super::identity(runtime, &session).await?.seat.ok_or_else(|| Error::unknown_target(&worker))
}

pub async fn recharter(runtime: &Arc<Runtime>, CharterParams { worker, charter }: CharterParams) -> Result<()> {
    check_worker(&worker, &charter)?;
    act_on(runtime, &worker, Command::Recharter { seat: worker.clone(), charter }).await
}

/// The session stays, with its log. A lead's seat is empty until mail next wakes it.
pub async fn despawn(runtime: &Arc<Runtime>, by: Actor, seat: Address) -> Result<()> {
    let is_declared = seat.is_lead() && runtime.options.config.workspaces.team(&seat).is_ok();
    act_on(runtime, &seat, Command::Unseat { seat: seat.clone(), by }).await.map_err(|error| match error.code {
        ErrorCode::UnknownTarget if is_declared => {
            Error::new(error.code, format!("The seat {seat} is empty, so there is nothing to despawn. Mail fills it."))
        }
        _ => error,
    })
}

pub(super) async fn create(runtime: &Arc<Runtime>, id: &SessionId, seated: Seated, settings: Settings) -> Result<()> {
    let endpoint = runtime.options.config.endpoint_for(settings.model.as_deref()).ok().map(|(_, reference)| reference);
    let created = runtime.ask(id, Needs::New, |live| {
        live.engine.create_unattended(settings, endpoint);
        live.engine.take_seat(seated);
        Ok(())
    });
    created.await
}

async fn act_on(runtime: &Arc<Runtime>, seat: &Address, command: Command) -> Result<()> {
    let session = occupant(runtime, seat).await?.ok_or_else(|| Error::unknown_target(seat))?;
    runtime.submit(&session, command).await?.done()?.success.then_some(()).ok_or_else(|| Error::unknown_target(seat))
}

fn check_worker(worker: &Address, charter: &str) -> Result<()> {
    if worker.is_lead() {
        return Err(Error::new(ErrorCode::ReservedLabel, "The label `lead` is not a worker's. Give another."));
    }
    check_text("A charter", charter)
}
