//! Keeps collaborators from driving a session that an owner has let out of the operator's sandbox. Its commands could
//! read the owner's token. They may still watch it, stop it, and refuse its requests.

use serde::Deserialize;
use serde_json::Value;
use tenuto_protocol::methods::*;
use tenuto_protocol::{Address, Error, ErrorCode, Result, Scope, SessionId, Settings};

use super::Caller;
use super::reports::inspect;
use crate::{access, rights, seats};

/// The parts of any method's params that say which session it acts on, and whether it only refuses a request.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Target {
    session_id: Option<SessionId>,
    answer: Option<Value>,
    result: Option<Value>,
}

/// The routing table calls it for every write by a collaborator that is not a stop.
pub async fn check_request(caller: &Caller, method: &str, params: &str) -> Result<()> {
    let target: Target = serde_json::from_str(params)
        .map_err(|_| Error::invalid_params(format!("Invalid params for {method}. See `tenuto schema`.")))?;
    let decision = match method {
        AnswerRequest::NAME => target.answer,
        AnswerPermission::NAME => target.result,
        _ => None,
    };
    // Feedback would tell the model what to do next.
    let only_refuses = decision
        .is_some_and(|it| (it["kind"] == "reject" || it["kind"] == "user-not-available") && it["feedback"].is_null());
    match target.session_id {
        Some(id) if !only_refuses && method != Create::NAME => {
            let _hold = caller.order.hold(&id);
            check_session(caller, &id).await
        }
        _ => Ok(()),
    }
}

/// A worker takes its sandbox from its lead, so the lead stands for a seat that is empty.
pub async fn check_seat(caller: &Caller, seat: &Address) -> Result<()> {
    if caller.grant()?.scope == Scope::Owner {
        return Ok(());
    }
    for seat in [seat, &Address::lead_of(&seat.workspace)] {
        if let Some(session) = seats::occupant(caller.runtime(), seat).await? {
            check_session(caller, &session).await?;
        }
    }
    Ok(())
}

async fn check_session(caller: &Caller, id: &SessionId) -> Result<()> {
    let policy = &caller.runtime().options.config.policy;
    let Some(usual) = policy.sandbox_for(&Settings::default()) else { return Ok(()) };
    let sandbox = match inspect(caller.runtime(), id, |session| session.setup().settings.sandbox.clone()).await {
        Err(error) if error.code == ErrorCode::SessionNotFound => return Ok(()),
        sandbox => sandbox?,
    };
    let own = policy.sandbox_for(&Settings { sandbox, ..Settings::default() });
    if rights::is_less_confined(&own, &Some(usual)) {
        access::check(&caller.grant()?, Scope::Owner, "Driving a session that is outside the usual sandbox")?;
    }
    Ok(())
}
