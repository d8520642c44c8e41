//! Each check uses the real thing: it calls the model, runs a command in the sandbox, or starts the server.

use std::path::Path;
use std::time::Duration;

use serde::Serialize;
use serde_json::json;
use tenuto_client::{Client, SessionConfig};
use tenuto_protocol::methods::{Delete, ListModels};
use tenuto_protocol::{Empty, Error, ErrorCode, McpServers, McpStatus, Result, Sandbox, SessionRef};
use tenuto_server::{Config, Sources};
use tenuto_tools::ToolContext;
use tenuto_tools::jobs::CommandSetting;
use tenuto_tools::mcp::{Logins, Servers};
use tenuto_tools::workspace::ModelMenu;

use crate::sidecar::Sidecar;

const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Serialize)]
pub struct Check {
    pub name: String,
    pub works: bool,
    pub detail: String,
}

impl Check {
    fn new(name: &str, result: Result<String, String>) -> Self {
        Self { name: name.into(), works: result.is_ok(), detail: result.unwrap_or_else(|cause| cause) }
    }
}

/// With `wants_menu`, it also gives the models that agents could have.
pub async fn model(sources: &Sources, model: Option<String>, wants_menu: bool) -> (Check, Option<ModelMenu>) {
    let sidecar = match Sidecar::launch(sources, &["--only-attended"], None).await {
        Ok(sidecar) => sidecar,
        Err(error) => return (Check::new("model", Err(error.message)), None),
    };
    let answered = ask_model(&sidecar, model.clone()).await.map_err(|error| error.message);
    let mut menu = None;
    if wants_menu && answered.is_ok() {
        let listed = sidecar.client.call::<ListModels>(&Empty {}).await.into_iter().flat_map(|list| list.models);
        menu = Some(ModelMenu { current: model, listed: listed.map(|it| it.id).collect(), routed: Vec::new() });
    }
    sidecar.stop().await;
    (Check::new("model", answered), menu)
}

async fn ask_model(Sidecar { client, config, .. }: &Sidecar, model: Option<String>) -> Result<String> {
    let (endpoint, reference) = config.endpoint_for(model.as_deref())?;
    let name = endpoint.provider_and_model(model.as_deref()).1.unwrap_or("The endpoint's own choice").to_owned();
    say_hello(client, model).await?;
    Ok(format!("{name} answers at {}.", reference.origin))
}

/// Its session is deleted again.
async fn say_hello(client: &Client, model: Option<String>) -> Result<()> {
    let mut config = SessionConfig::default();
    config.options.settings.model = model;
    config.options.settings.skip_custom_instructions = Some(true);
    config.options.settings.available_tools = Some(Vec::new());
    config.options.settings.retry_for_ms = Some(0);
    let session = client.create_session(config).await?;
    let ran = tokio::time::timeout(PATIENCE, session.run("Reply with the word OK.")).await;
    client.call::<Delete>(&SessionRef { session_id: session.id().clone() }).await?;
    let silent = |_| Error::new(ErrorCode::ModelTimeout, "It gave no answer in two minutes. Check the endpoint.");
    match ran.map_err(silent)??.error {
        Some(fault) => Err(Error::new(fault.code, fault.message)),
        None => Ok(()),
    }
}

/// A command must be able to write in its own directory, and not beside it.
pub async fn sandbox(state_folder: &Path) -> Check {
    const SCRIPT: &str = "echo > inside && ! echo 2> /dev/null > ../outside";
    let try_it = async {
        let unusable = |cause| format!("Cannot make a temporary folder: {cause}. Check TMPDIR.");
        let root = tempfile::tempdir().map_err(unusable)?;
        let directory = root.path().join("work");
        std::fs::create_dir(&directory).map_err(unusable)?;
        let context = ToolContext {
            directory: directory.clone(),
            sandbox: Some(Sandbox { enabled: true, network: Some(false), writable: None }),
            secret_paths: vec![state_folder.into()],
            scratch: root.path().join("scratch"),
            baselines: root.path().join("baselines"),
            ..ToolContext::default()
        };
        let setting = CommandSetting::unwatched(&root.path().join("output"));
        let ran =
            tenuto_tools::run(context, "bash", json!({"command": SCRIPT}), None, setting, Default::default()).await;
        match (directory.join("inside").exists(), root.path().join("outside").exists()) {
            (true, false) => Ok("A command in it could write only in its own directory.".into()),
            (true, true) => Err("A command wrote outside it. Do not rely on it on this machine.".into()),
            (false, _) => Err(ran.text),
        }
    };
    Check::new("sandbox", try_it.await)
}

/// Also gives the warnings about their tools.
pub async fn servers(configs: McpServers, config: &Config, state_folder: &Path) -> (Vec<Check>, Vec<String>) {
    let logins = Logins::in_state_folder(state_folder);
    let servers = Servers::without_session(configs, Path::new("."), &config.secret_variables(), logins);
    servers.settled_within(PATIENCE).await;
    let mut checks = Vec::new();
    for server in servers.statuses() {
        let result = match (server.status, servers.tools_of(&server.name)) {
            (McpStatus::Connected, Ok(tools)) if tools.len() == 1 => Ok("It offers 1 tool.".into()),
            (McpStatus::Connected, Ok(tools)) => Ok(format!("It offers {} tools.", tools.len())),
            _ => Err(server
                .error
                .unwrap_or_else(|| "It did not start in two minutes. Run it by hand to see why.".into())),
        };
        checks.push(Check::new(&server.name, result));
    }
    let warnings = servers.warnings();
    servers.stop_all().await;
    (checks, warnings)
}
