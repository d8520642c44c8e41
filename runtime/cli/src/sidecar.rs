//! The commands are clients like any other: each launches this same executable on the state folder.

use std::time::Duration;

use tenuto_client::{Client, Launch};
use tenuto_protocol::{Error, ErrorCode, Result};
use tenuto_server::{Config, Sources};

use crate::home;
use crate::terminal::notes;

pub struct Sidecar {
    pub client: Client,
    /// Whether it can call a model for a session that brings no provider.
    pub default_endpoint: Result<()>,
    pub config: Config,
}

impl Sidecar {
    /// The variable `secret` reaches no tool and no MCP server.
    pub async fn launch(sources: &Sources, flags: &[&str], secret: Option<&str>) -> Result<Self> {
        let home = home::state_folder()?;
        // The sidecar would refuse a faulty file too, but its words would come wrapped in a failed launch.
        let config = Config::load(sources, &home, None)?;
        let default_endpoint = config.default_endpoint().map(drop);
        // The runtime may need a secret that it knows of, and withholds that one itself.
        let withheld = secret.map(String::from).filter(|name| !config.secret_variables().contains(name));
        let executable = std::env::current_exe().map_err(|cause| {
            Error::new(ErrorCode::LaunchFailed, format!("Cannot find its own executable: {cause}. Install it again."))
        })?;
        let config_flag = sources.file.as_ref().map(|file| format!("--config={}", file.display()));
        let store = sources.store.clone().map(|url| ("TENUTO_STORE".into(), Some(url)));
        let launch = Launch {
            args: flags.iter().map(ToString::to_string).chain(config_flag).collect(),
            // Anyone on the machine can read a flag, and the URL may hold a password.
            env: withheld.map(|name| (name, None)).into_iter().chain(store).collect(),
            home: Some(home),
            name: Some(std::env::var("USER").unwrap_or_else(|_| "command line".into())),
            ..Launch::new(executable)
        };
        Ok(Self { client: Client::launch(launch).await?, default_endpoint, config })
    }

    /// Parks what it has loaded, and nothing that another runtime has.
    pub async fn stop(&self) {
        self.client.stop(Duration::ZERO).await;
    }
}

/// For a command that ends at once. Its sidecar starts no model call, which it would only cut off.
pub async fn briefly(sources: &Sources, work: impl AsyncFnOnce(&Client) -> Result<()>) -> Result<()> {
    let sidecar = Sidecar::launch(sources, &["--only-attended"], None).await?;
    let result = notes::waiting_for("the store, or the runtime that has the session", work(&sidecar.client)).await;
    sidecar.stop().await;
    result
}
