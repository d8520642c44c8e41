//! A seat's tools, in terms of what clients can do.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;
use tenuto_engine::{SeatCall, SeatTool};
use tenuto_protocol::*;

use super::Sender;
use crate::Runtime;

/// Returns what the model is told.
pub async fn carry_out(runtime: Arc<Runtime>, session: SessionId, call: SeatCall) -> Result<String> {
    let SeatCall { id, tool, mut arguments, seat, hops } = call;
    if tool.is_for_leads() && !seat.is_lead() {
        return Err(Error::new(
            ErrorCode::NotALead,
            format!("Only a lead may do this, and {seat} is a worker. Ask your lead."),
        ));
    }
    if tool != SeatTool::List && arguments.get("workspace").is_none() {
        arguments["workspace"] = seat.workspace.as_str().into();
    }
    let by = Actor { client: session.as_str().into(), name: Some(seat.to_string()) };
    let from = Sender { seat: Some(seat), hops };
    let result = match tool {
        SeatTool::List => json::encode(&super::list(&runtime, arguments["workspace"].as_str()).await?),
        SeatTool::WhoAmI => json::encode(&super::identity(&runtime, &session).await?),
        SeatTool::Send => {
            let SendMailParams { to, message, .. } = parse(arguments)?;
            let sent = super::send(&runtime, id.as_str().into(), from, to, message).await?;
            return Ok(format!("Sent to {} as message {}.", sent.to, sent.message_id));
        }
        SeatTool::Spawn => json::encode(&super::spawn(&runtime, id.as_str(), from, parse(arguments)?).await?),
        SeatTool::Update => json::encode(&super::recharter(&runtime, parse(arguments)?).await.map(|()| Success::YES)?),
        SeatTool::Despawn => match parse::<Address>(arguments)? {
            own if own.is_lead() => return Err(Error::new(ErrorCode::ReservedLabel, "That is you. Name a worker.")),
            worker => json::encode(&super::despawn(&runtime, by, worker).await.map(|()| Success::YES)?),
        },
    };
    Ok(result.get().into())
}

fn parse<T: DeserializeOwned>(arguments: Value) -> Result<T> {
    serde_json::from_value(arguments).map_err(|cause| Error::new(ErrorCode::InvalidArguments, cause.to_string()))
}
