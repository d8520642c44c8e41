//! Creating, resuming, leaving and deleting sessions.

use serde_json::json;
use tenuto_engine::{Client, Opening, Serves, ignored_options, is_transformed, merge};
use tenuto_model::{Endpoint, Registry};
use tenuto_protocol::*;
use uuid::Uuid;

use super::Caller;
use super::reports::inspect;
use super::settings::{
    check_detached, check_guards, check_options, check_stored_directory, confirm_model, is_new_model_of_runtime,
    merged, required_id, warn_of_ignored,
};
use super::usage::check_prices;
use crate::command::Command;
use crate::seats::{pass_limits_on, plan_seating};
use crate::sessions::{Access, Live, Needs, OfferedServers, TokenGiver};

pub async fn create(caller: Caller, mut options: SessionOptions) -> Result<SessionOpened> {
    let id = options.session_id.take().unwrap_or_else(|| Uuid::new_v4().into());
    check_id(&id)?;
    if options.seat.is_none() && options.settings.working_directory.is_none() {
        options.settings.working_directory = caller.runtime().options.config.workspaces.usual_directory()?;
    }
    attach(caller, id, Needs::New, options).await
}

pub async fn resume(caller: Caller, options: SessionOptions) -> Result<SessionOpened> {
    attach(caller, required_id(&options)?, Needs::StoredAlone, options).await
}

pub async fn detach(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<Success> {
    caller.note_detached(&session_id);
    caller.runtime().leave(&session_id, caller.id.clone()).await.map(|()| Success::YES)
}

pub async fn release(caller: Caller, ReleaseParams { session_id, seq }: ReleaseParams) -> Result<Success> {
    let connection = caller.clone();
    let released = caller.runtime().ask(&session_id, Needs::StoredAlone, move |live| {
        let is_unchanged = live.engine.seq() == seq;
        if is_unchanged {
            live.detach(connection.runtime(), &connection.id);
        }
        Ok(Success { success: is_unchanged, error: None })
    });
    released.await
}

pub async fn delete(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<Success> {
    Ok(match caller.runtime().submit(&session_id, Command::Delete).await?.done()?.success {
        true => Success::YES,
        false => Success {
            success: false,
            error: Some(format!("Session file not found for {session_id}. Check the id against session.list.")),
        },
    })
}

/// How a session stood once a client had attached to it.
struct Attached {
    seq: u64,
    elicitation: bool,
    seat: Option<Address>,
    lacks_provider: bool,
    model_before: Option<String>,
}

async fn attach(caller: Caller, id: SessionId, needs: Needs, mut options: SessionOptions) -> Result<SessionOpened> {
    check_options(&caller, &options)?;
    let ignored = ignored_options(&options);
    let providers = providers_of(&options, TokenGiver::new(&caller, &id))?;
    let mut servers =
        OfferedServers::new(options.mcp_servers, options.settings.custom_agents.as_deref_mut().unwrap_or_default());
    let mut token_storage =
        ["mcpOAuthTokenStorage", "mcpOauthTokenStorage"].iter().flat_map(|it| options.other.get(*it));
    servers.ignores_logins = token_storage.any(|storage| storage == "in-memory");
    tenuto_tools::mcp::check(&servers.configs)?;
    let access = Access { client_name: options.client_name, servers, ..providers };
    let model = options.settings.model.clone();
    if let Some(model) = &model {
        let _hold = caller.order.hold(&id);
        let runtime = caller.runtime();
        let mut last_used = None;
        if needs != Needs::New && runtime.options.config.has_several_providers() {
            last_used = inspect(runtime, &id, |session| session.setup().endpoint.clone()).await?;
        }
        // A session that lacks its own provider stalls, whatever model it names.
        if needs == Needs::New || access.has_provider() || last_used.as_ref().is_some_and(|last| !last.is_own) {
            confirm_model(model, &access, &runtime.options.config, last_used.as_ref()).await?;
        }
    }
    let seating = options.seat.map(|seat| plan_seating(caller.runtime(), seat, None)).transpose()?;
    let client = Client {
        id: caller.id.clone(),
        tools: options.tools.unwrap_or_default().into(),
        answers_permissions: options.request_permission == Some(true),
        cleans_up: options.cleanup_window == Some(true),
        since: 0,
        serves: Serves {
            hooks: options.settings.hooks == Some(true),
            questions: options.request_user_input == Some(true),
            forms: options.request_elicitation == Some(true),
            plans: options.request_exit_plan_mode == Some(true),
            transforms: is_transformed(&options.settings, None),
        },
    };
    let is_host = options.if_stalled == Some(true);
    let continues = if is_host { Some(true) } else { options.continue_pending_work };
    let mut opening = Opening {
        client,
        settings: options.settings,
        own_provider: access.has_provider(),
        endpoint: None,
        continue_pending_work: continues == Some(true),
    };
    let connection = caller.clone();
    let attached = caller.runtime().ask(&id, needs, move |live| {
        if is_host && !live.is_free_for_host() {
            let message =
                "The session has not stalled, or somebody has held its queue. Leave it, or leave out `ifStalled`.";
            return Err(Error::new(ErrorCode::NotStalled, message));
        }
        check_guards(&connection.grant()?, live, &opening.settings)?;
        // A session that is stored already can be opened whatever has become of its prices. Its run then says so.
        if needs == Needs::New || opening.settings.budget.is_some() {
            check_prices(&merged(live, &opening.settings), &access, &connection.runtime().options.config)?;
        }
        check_detached(seating.is_some() || live.engine.seat().is_some(), &opening.settings)?;
        let seated = seating.map(|seating| settle_in(live, &mut opening.settings, seating)).transpose()?.flatten();
        if opening.settings.working_directory.is_none() {
            check_stored_directory(connection.runtime(), live)?;
        }
        // A detached run has not been left behind, though it is unloaded while it waits.
        opening.continue_pending_work |=
            continues.is_none() && live.engine.setup().settings.detached == Some(true) && live.engine.has_work();
        match opening.continue_pending_work && live.engine.has_work() {
            true => live.admit_work(connection.runtime())?,
            false => connection.runtime().quotas.sessions.take(live.id())?,
        }
        let model_before = live.engine.setup().settings.model.clone();
        let seq = live.attach(connection, access, opening);
        if is_host {
            live.engine.give_up_lost_calls_soon();
        }
        seated.into_iter().for_each(|seated| live.engine.take_seat(seated));
        warn_of_ignored(live, &ignored);
        Ok(Attached {
            seq,
            elicitation: live.engine.can_elicit(),
            seat: live.engine.seat().cloned(),
            lacks_provider: live.engine.lacks_provider(),
            model_before,
        })
    });
    let Attached { seq, elicitation, seat, lacks_provider, model_before } = attached.await?;
    if lacks_provider {
        go_on_without_provider(&caller, &id, model, model_before).await?;
    }
    pass_limits_on(caller.runtime(), seat).await?;
    let capabilities = json!({ "ui": { "elicitation": elicitation, "mcpApps": false }, "extensions": false });
    Ok(SessionOpened { seq, session_id: id, capabilities })
}

fn providers_of(options: &SessionOptions, giver: TokenGiver) -> Result<Access> {
    let mut access = Access::default();
    if let Some(provider) = &options.provider {
        let credential = giver.credential_for("default", provider);
        access.provider_giver = credential.as_ref().map(|_| giver.clone());
        access.provider = Some(Endpoint::with_credential(provider, credential)?);
    }
    let providers = options.providers.as_deref().unwrap_or_default();
    let credential_of = |provider: &NamedProvider| giver.credential_for(&provider.name, &provider.config);
    access.models =
        Registry::with_credentials(providers, options.models.as_deref().unwrap_or_default(), credential_of)?;
    if !access.models.is_empty() && providers.iter().any(|provider| credential_of(provider).is_some()) {
        access.models_giver = Some(giver);
    }
    Ok(access)
}

/// The session stalls, unless the resume named one of the runtime's models in place of its own provider's.
async fn go_on_without_provider(
    caller: &Caller,
    id: &SessionId,
    model: Option<String>,
    model_before: Option<String>,
) -> Result<()> {
    let is_chosen = match model {
        Some(model) => is_new_model_of_runtime(&caller.runtime().options.config, &model, model_before.as_deref()).await,
        None => false,
    };
    let settled = caller.runtime().ask(id, Needs::Stored, move |live| {
        if is_chosen && live.engine.lacks_provider() {
            live.engine.give_up_own_provider();
        }
        live.engine.warn_if_it_lacks_provider();
        Ok(())
    });
    settled.await
}

/// Puts what a seat implies under the options that are stored or given. `None` if the session has that seat already.
fn settle_in(live: &Live, given: &mut Settings, (seated, mut settings): (Seated, Settings)) -> Result<Option<Seated>> {
    match live.engine.seat() {
        Some(held) if *held == seated.seat => return Ok(None),
        Some(held) => {
            return Err(Error::new(
                ErrorCode::SeatTaken,
                format!("This session has the seat {held}. Despawn that first."),
            ));
        }
        None => {}
    }
    merge(&mut settings, live.engine.setup().settings.clone());
    merge(&mut settings, std::mem::take(given));
    *given = Settings { detached: Some(true), ..settings };
    Ok(Some(seated))
}

/// Applications make file names of session ids, so none may reach outside a folder.
pub(super) fn check_id(id: &SessionId) -> Result<()> {
    let text = id.as_str();
    let is_unsafe =
        text.contains(|it: char| it.is_control() || it == '/' || it == '\\') || matches!(text, "" | "." | "..");
    if is_unsafe || text.len() > limits::SESSION_ID_BYTES {
        return Err(Error::invalid_params(format!(
            "Rejected session.create request with invalid sessionId: {text:.300}. Use 1 to {} bytes, with no slash or control character.",
            limits::SESSION_ID_BYTES
        )));
    }
    Ok(())
}
