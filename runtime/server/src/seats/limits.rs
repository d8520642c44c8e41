//! Holds each worker to what its lead may do, now and not only when it was spawned.
//!
//! A change to a lead is passed on before it is acknowledged. A crash can come between the two, so a worker also looks
//! at its lead whenever it is loaded.

use std::sync::Arc;

use tenuto_engine::SeatTool;
use tenuto_protocol::{Address, Result, Settings, Setup, ToolSpec};

use super::directory::occupant;
use crate::Runtime;
use crate::command::Command;
use crate::methods::reports::inspect;

/// The most that a worker of this workspace may do. `None` if the lead's seat is empty.
pub async fn limits_in(runtime: &Runtime, workspace: &str) -> Result<Option<Settings>> {
    let Some(lead) = occupant(runtime, &Address::lead_of(workspace)).await? else { return Ok(None) };
    Ok(Some(limits_set_by(inspect(runtime, &lead, |lead| lead.setup().clone()).await?)))
}

/// Follows every change to a session's options. It does nothing unless `seat` is a lead's.
pub async fn pass_limits_on(runtime: &Arc<Runtime>, seat: Option<Address>) -> Result<()> {
    let Some(seat) = seat.filter(Address::is_lead) else { return Ok(()) };
    let Some(limits) = limits_in(runtime, &seat.workspace).await? else { return Ok(()) };
    for other in runtime.store.occupants().await? {
        if other.seat.workspace == seat.workspace && !other.seat.is_lead() {
            runtime.submit(&other.session, Command::Limit(Box::new(limits.clone()))).await?;
        }
    }
    Ok(())
}

/// A worker gets no client's tools, and no approval that was given in advance.
fn limits_set_by(Setup { settings: lead, own_provider, tools, .. }: Setup) -> Settings {
    // A lead's own tool in place of one of the runtime's may be a guard, which the real one would get round.
    let mut excluded_tools = lead.excluded_tools.clone();
    for ToolSpec { name, .. } in &tools {
        if SeatTool::named(name).is_some() {
            excluded_tools.get_or_insert_default().push(format!("seat:{name}"));
        } else if tenuto_tools::specs().iter().any(|spec| spec.name == *name) {
            excluded_tools.get_or_insert_default().push(format!("builtin:{name}"));
        }
    }
    // So may its hooks be, and a worker has no client to serve those.
    if lead.hooks == Some(true) {
        excluded_tools.get_or_insert_default().push("builtin:*".into());
    }
    let model = if own_provider { None } else { lead.model.clone() };
    Settings { model, excluded_tools, hooks: None, system_message: None, labels: None, ..lead }
}
