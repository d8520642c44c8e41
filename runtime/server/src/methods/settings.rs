//! Changing a session's stored options.

use tenuto_engine::ignored_options;
use tenuto_protocol::*;

use super::Caller;
use crate::sessions::{Live, Needs};
use crate::{Runtime, access};

pub async fn update(caller: Caller, options: SessionOptions) -> Result<Success> {
    let id = required_id(&options)?;
    check_options(&caller, &options)?;
    if options.tools.is_some() || options.provider.is_some() || options.seat.is_some() {
        let message =
            "session.options.update cannot change `tools`, `provider` or `seat`. Resume the session with them.";
        return Err(Error::new(ErrorCode::Unsupported, message));
    }
    let ignored = ignored_options(&options);
    let updated = caller.runtime.ask(&id, Needs::Attached, move |live| {
        check_detached(live.engine.seat().is_some(), &options.settings)?;
        live.engine.update(options.settings);
        warn_of_ignored(live, &ignored);
        Ok(Success::YES)
    });
    updated.await
}

pub async fn set_name(caller: Caller, SetNameParams { session_id, name }: SetNameParams) -> Result<()> {
    let settings = Settings { name: Some(name), ..Settings::default() };
    update(caller, SessionOptions { session_id: Some(session_id), settings, ..SessionOptions::default() })
        .await
        .map(drop)
}

pub async fn switch_model(caller: Caller, params: SwitchModelParams) -> Result<ModelSwitched> {
    let SwitchModelParams { session_id, model_id, reasoning_effort } = params;
    let switched = caller.runtime.ask(&session_id, Needs::Attached, move |live| {
        live.engine.switch_model(model_id.clone(), reasoning_effort);
        Ok(ModelSwitched { model_id, deferred: false })
    });
    switched.await
}

pub async fn set_approve_all(
    caller: Caller,
    ApproveAllParams { session_id, enabled }: ApproveAllParams,
) -> Result<Success> {
    let set = caller.runtime.ask(&session_id, Needs::Attached, move |live| {
        live.engine.set_approve_all(enabled);
        Ok(Success::YES)
    });
    set.await
}

pub(super) fn check_detached(has_seat: bool, given: &Settings) -> Result<()> {
    if has_seat && given.detached == Some(false) {
        return Err(Error::invalid_params("A session with a seat always runs detached. Leave `detached` out."));
    }
    Ok(())
}

/// A provider can name any URL, or any file as its script, and the runtime would open it with its own rights.
pub(super) fn check_options(caller: &Caller, options: &SessionOptions) -> Result<()> {
    let grant = caller.grant()?;
    if options.provider.is_some() {
        access::check(&grant, Scope::Owner, "A session's own `provider`")?;
    }
    if let Some(directory) = &options.settings.working_directory {
        caller.runtime.options.config.workspaces.authorise(directory.as_ref(), grant.scope)?;
    }
    tenuto_engine::check_options(options)
}

/// The roots may have changed since it was stored, or a link been put in its place.
pub(super) fn check_stored_directory(runtime: &Runtime, live: &Live) -> Result<()> {
    let directory = live.engine.setup().settings.working_directory.as_ref();
    directory.map_or(Ok(()), |it| runtime.options.config.workspaces.authorise(it.as_ref(), Scope::Owner))
}

pub(super) fn required_id(options: &SessionOptions) -> Result<SessionId> {
    options.session_id.clone().ok_or_else(|| Error::invalid_params("`sessionId` is missing. Name the session."))
}

pub(super) fn warn_of_ignored(live: &mut Live, options: &[String]) {
    if !options.is_empty() {
        let message = format!("Tenuto ignores these options: {}.", options.join(", "));
        tracing::warn!("{message:.500}");
        live.engine.warn("ignored_options", message);
    }
}
