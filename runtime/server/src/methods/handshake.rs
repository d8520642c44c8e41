//! Methods about the runtime itself.

use tenuto_protocol::*;

use super::Caller;
use crate::sessions::builtin_tools;

pub async fn connect(caller: Caller, params: ConnectParams) -> Result<Connected> {
    let grant = caller.keys.open(&caller.node, params.token.as_ref())?;
    let skew = params.tenuto.as_ref().map_or(Ok(false), check_version)?;
    caller.admit(grant, params.tenuto.and_then(|hello| hello.name))?;
    let features = methods::NAMES.iter().filter(|name| name.starts_with("tenuto.")).map(|name| name.to_string());
    Ok(Connected {
        ok: true,
        protocol_version: PROTOCOL_VERSION,
        version: RUNTIME_VERSION.into(),
        tenuto: RuntimeHello {
            version: EXTENSION_VERSION.into(),
            features: features.collect(),
            client: caller.id.clone(),
            skew,
        },
    })
}

/// Returns whether the minor versions differ.
fn check_version(hello: &ClientHello) -> Result<bool> {
    let ours = parse_version(EXTENSION_VERSION);
    let theirs = parse_version(&hello.version);
    let meets_floor =
        hello.min_version.as_deref().is_none_or(|floor| parse_version(floor).is_some_and(|it| Some(it) <= ours));
    if theirs.map(|(major, _)| major) == ours.map(|(major, _)| major) && meets_floor {
        return Ok(theirs != ours);
    }
    let floor = hello.min_version.as_ref().map(|floor| format!(" and needs at least {floor:.40}")).unwrap_or_default();
    let message = format!(
        "The client speaks version {:.40} of Tenuto's extensions{floor}, and this runtime speaks {EXTENSION_VERSION}. Upgrade the older one.",
        hello.version
    );
    Err(Error::new(ErrorCode::VersionTooOld, message)
        .with("clientVersion", &hello.version)
        .with("runtimeVersion", EXTENSION_VERSION))
}

fn parse_version(version: &str) -> Option<(u32, u32)> {
    let mut parts = version.split('.');
    Some((parts.next()?.parse().ok()?, parts.next().unwrap_or("0").parse().ok()?))
}

pub async fn access(caller: Caller, _: Empty) -> Result<Grant> {
    caller.grant()
}

pub async fn ping(_: Caller, params: PingParams) -> Result<Pong> {
    let message = params.message.map_or("pong".into(), |message| format!("pong: {message}"));
    Ok(Pong { message, timestamp: Timestamp::now(), protocol_version: PROTOCOL_VERSION })
}

pub async fn runtime_status(_: Caller, _: Empty) -> Result<RuntimeStatus> {
    Ok(RuntimeStatus { version: RUNTIME_VERSION.into(), protocol_version: PROTOCOL_VERSION })
}

pub async fn auth_status(caller: Caller, _: Empty) -> Result<AuthStatus> {
    Ok(match caller.runtime().options.config.default_endpoint() {
        Ok(_) => AuthStatus {
            is_authenticated: true,
            auth_type: Some("api-key".into()),
            status_message: "The runtime has a model endpoint.".into(),
        },
        Err(error) => AuthStatus { is_authenticated: false, auth_type: None, status_message: error.message },
    })
}

pub async fn list_models(caller: Caller, _: Empty) -> Result<ModelList> {
    Ok(ModelList { models: caller.runtime().options.config.default_endpoint()?.list_models().await? })
}

pub async fn list_tools(caller: Caller, _: Empty) -> Result<ToolList> {
    Ok(ToolList {
        tools: builtin_tools(caller.runtime()).iter().chain(tenuto_engine::agent_tools()).cloned().collect(),
    })
}
