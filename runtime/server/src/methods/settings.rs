//! Changing a session's stored options.

use tenuto_engine::{ignored_in_switch, ignored_options, merge};
use tenuto_protocol::*;
use tenuto_tools::Rules;

use super::Caller;
use super::reports::inspect;
use super::usage::check_prices;
use crate::config::{Right, Tenant};
use crate::sessions::{Access, Live, Needs, Route};
use crate::{Config, Runtime, access, rights, seats};

pub async fn update(caller: Caller, options: SessionOptions) -> Result<Success> {
    let id = required_id(&options)?;
    check_options(&caller, &options)?;
    if let Some(name) =
        options.tools.as_ref().map(|_| "tools").or(options.seat.as_ref().map(|_| "seat")).or(unstored(&options))
    {
        let message = format!("session.options.update cannot change `{name}`. Resume the session with it.");
        return Err(Error::new(ErrorCode::Unsupported, message));
    }
    let ignored = ignored_options(&options);
    let model = options.settings.model.clone();
    let _hold = model.as_ref().map(|_| caller.order.hold(&id));
    let leaves_provider = check_model(&caller, &id, model.as_deref()).await?;
    let runtime = caller.runtime().clone();
    change(&caller, &id, move |live, grant| {
        check_detached(live.engine.seat().is_some(), &options.settings)?;
        check_guards(grant, live, &options.settings)?;
        check_prices(&merged(live, &options.settings), live.access(), &runtime.options.config)?;
        live.read_workspace_again();
        live.engine.update(options.settings);
        if leaves_provider {
            live.engine.give_up_own_provider();
        }
        warn_of_ignored(live, &ignored);
        Ok(())
    })
    .await?;
    Ok(Success::YES)
}

/// Changes an attached session's options, and holds its workers to the result.
pub(super) async fn change(
    caller: &Caller,
    id: &SessionId,
    act: impl FnOnce(&mut Live, &Grant) -> Result<()> + Send + 'static,
) -> Result<()> {
    let grant = caller.grant()?;
    let changed = caller.runtime().ask(id, Needs::Attached, move |live| {
        act(live, &grant)?;
        Ok(live.engine.seat().cloned())
    });
    seats::pass_limits_on(caller.runtime(), changed.await?).await
}

/// Refuses a model that no provider of the session has. Returns whether a session that lacks its own provider is
/// being given one of the runtime's models.
async fn check_model(caller: &Caller, id: &SessionId, model: Option<&str>) -> Result<bool> {
    let Some(model) = model else { return Ok(false) };
    let config = &caller.runtime().options.config;
    let seen = caller.runtime().ask(id, Needs::Attached, |live| {
        Ok((live.access().clone(), live.engine.setup().clone(), live.engine.lacks_provider()))
    });
    let (access, setup, lacks_provider) = seen.await?;
    if lacks_provider {
        return Ok(is_new_model_of_runtime(config, model, setup.settings.model.as_deref()).await);
    }
    confirm_model(model, &access, config, setup.endpoint.as_ref()).await.map(|()| false)
}

/// A runtime without an endpoint still takes a model's name, and fails only the call that needs it.
pub(super) async fn confirm_model(
    model: &str,
    access: &Access,
    config: &Config,
    last_used: Option<&EndpointRef>,
) -> Result<()> {
    match Route::find(Some(model), access, config, last_used) {
        Ok(route) => route.confirm(access).await,
        Err(refusal) if access.has_provider() => Err(refusal),
        Err(_) => Ok(()),
    }
}

/// To repeat the session's model chooses nothing, even if the runtime has a model of that name too.
pub(super) async fn is_new_model_of_runtime(config: &Config, model: &str, before: Option<&str>) -> bool {
    if before == Some(model) {
        return false;
    }
    match config.endpoint_for(Some(model)) {
        _ if config.route(model).is_some() => true,
        Ok((endpoint, _)) => endpoint.offers(model).await,
        Err(_) => false,
    }
}

pub async fn set_name(caller: Caller, SetNameParams { session_id, name }: SetNameParams) -> Result<()> {
    let settings = Settings { name: Some(name), ..Settings::default() };
    update(caller, SessionOptions { session_id: Some(session_id), settings, ..SessionOptions::default() })
        .await
        .map(drop)
}

pub async fn switch_model(caller: Caller, mut params: SwitchModelParams) -> Result<ModelSwitched> {
    if let Some(provider) = &params.provider_id
        && !params.model_id.starts_with(&format!("{provider}/"))
    {
        params.model_id = format!("{provider}/{}", params.model_id);
    }
    let _hold = caller.order.hold(&params.session_id);
    let leaves_provider = check_model(&caller, &params.session_id, Some(&params.model_id)).await?;
    let runtime = caller.runtime().clone();
    let switched = caller.runtime().ask(&params.session_id.clone(), Needs::Attached, move |live| {
        let model_id = params.model_id.clone();
        let wanted = merged(live, &Settings { model: Some(model_id.clone()), ..Settings::default() });
        check_prices(&wanted, live.access(), &runtime.options.config)?;
        warn_of_ignored(live, &ignored_in_switch(&params));
        live.choose_agents_models_again();
        live.engine.switch_model(params);
        if leaves_provider {
            live.engine.give_up_own_provider();
        }
        Ok(ModelSwitched { model_id, deferred: false })
    });
    switched.await
}

pub async fn current_model(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<CurrentModel> {
    let settings = inspect(caller.runtime(), &session_id, |session| session.setup().settings.clone()).await?;
    Ok(CurrentModel { model_id: settings.model, reasoning_effort: settings.reasoning_effort })
}

pub async fn set_approve_all(
    caller: Caller,
    ApproveAllParams { session_id, enabled }: ApproveAllParams,
) -> Result<Success> {
    let set = caller.runtime().ask(&session_id, Needs::Attached, move |live| {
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

/// The first option given that reaches outside the runtime, and so may hold a credential.
fn unstored(options: &SessionOptions) -> Option<&'static str> {
    let mut agents = options.settings.custom_agents.iter().flatten();
    first_given([
        ("provider", options.provider.is_some()),
        ("providers", options.providers.is_some() || options.models.is_some()),
        ("mcpServers", options.mcp_servers.is_some() || agents.any(|agent| agent.mcp_servers.is_some())),
    ])
}

fn first_given<const N: usize>(options: [(&'static str, bool); N]) -> Option<&'static str> {
    options.into_iter().find(|(_, is_given)| *is_given).map(|(name, _)| name)
}

/// Some options name a URL, a file or a command, which the runtime would open or run with its own rights.
pub(super) fn check_options(caller: &Caller, options: &SessionOptions) -> Result<()> {
    let (grant, settings) = (caller.grant()?, &options.settings);
    let reaching = first_given([
        ("sandbox", settings.sandbox.is_some()),
        ("skillDirectories", settings.skill_directories.is_some()),
        ("instructionDirectories", settings.instruction_directories.is_some()),
        ("requireWorkspaceTrust", settings.require_workspace_trust == Some(false)),
        ("prices", settings.prices.is_some() && !caller.runtime().options.config.prices.is_empty()),
        ("enableConfigDiscovery", settings.enable_config_discovery == Some(true)),
    ]);
    if let Some(name) = unstored(options).or(reaching) {
        access::check(&grant, Scope::Owner, &format!("A session's own `{name}`"))?;
    }
    check_rights(caller.runtime().tenant(), options)?;
    Rules::parse(&settings.permission_rules.iter().collect::<Vec<_>>(), &[])?;
    if let Some(directory) = &options.settings.working_directory {
        caller.runtime().options.config.workspaces.authorise(directory.as_ref(), grant.scope)?;
    }
    tenuto_engine::check_options(options)
}

fn check_rights(tenant: &Tenant, options: &SessionOptions) -> Result<()> {
    let settings = &options.settings;
    let named = options.providers.iter().flatten().map(|named| &named.config);
    for provider in options.provider.iter().chain(named) {
        tenant.check(Right::Endpoints, "A session's own provider")?;
        if provider.ca_file.is_some() || provider.record.is_some() || provider.kind.as_deref() == Some("scripted") {
            tenant.check_is_operator("A provider that is scripted or has a `caFile`")?;
        }
    }
    let of_agents = settings.custom_agents.iter().flatten().flat_map(|agent| &agent.mcp_servers);
    for (_, server) in options.mcp_servers.iter().chain(of_agents).flatten() {
        server.command.iter().try_for_each(|_| tenant.check(Right::McpCommands, "An MCP server with a `command`"))?;
        server.url.iter().try_for_each(|_| tenant.check(Right::Endpoints, "An MCP server with a `url`"))?;
    }
    let folders = first_given([
        ("`skillDirectories`", settings.skill_directories.as_ref().is_some_and(|given| !given.is_empty())),
        ("`instructionDirectories`", settings.instruction_directories.as_ref().is_some_and(|given| !given.is_empty())),
    ]);
    folders.map_or(Ok(()), |name| tenant.check(Right::Tools, name))?;
    settings.sandbox.iter().try_for_each(|_| tenant.check_is_operator("Choosing a `sandbox`"))
}

/// A stored option may be an owner's guard, so anybody else can only narrow it.
pub(super) fn check_guards(grant: &Grant, live: &Live, given: &Settings) -> Result<()> {
    let stored = &live.engine.setup().settings;
    let takes_hooks = given.hooks == Some(false) || (given.hooks.is_some() && live.engine.has_hook_host());
    if stored.hooks == Some(true) && takes_hooks {
        access::check(grant, Scope::Owner, "Changing a session's `hooks`")?;
    }
    if grant.scope == Scope::Owner || live.engine.seq() == 0 {
        return Ok(());
    }
    check_narrows(grant, live, &merged(live, given))
}

/// The options that the session would have with these.
pub(super) fn merged(live: &Live, given: &Settings) -> Settings {
    let mut wanted = live.engine.setup().settings.clone();
    merge(&mut wanted, given.clone());
    wanted
}

pub(super) fn check_narrows(grant: &Grant, live: &Live, wanted: &Settings) -> Result<()> {
    match rights::first_widened(wanted, &live.engine.setup().settings) {
        Some(name) => access::check(grant, Scope::Owner, &format!("Widening a session's `{name}`")),
        None => Ok(()),
    }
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
