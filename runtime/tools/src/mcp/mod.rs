//! A session's MCP servers. Each has a task of its own, so one that is slow or dead costs only its own calls.

mod catalogue;
mod config;
mod connection;
mod content;
mod handler;
mod http;
mod http_client;
mod link;
mod oauth;
mod requests;
mod resources;
mod secrets;
mod server;
mod sse;
mod stateless;
mod stdio;

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Map, Value};
use tenuto_protocol::{Error, ErrorCode, McpServer, McpServers, McpToolInfo, Result};
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};
use tokio_util::sync::{CancellationToken, DropGuard};

pub use catalogue::McpTool;
pub(crate) use config::SERVERS;
pub use config::check;
pub use handler::Elicit;
pub use oauth::{Login, Logins, TokenHost, TokenSources};
pub use resources::ResourceTool;
use server::{Server, Surroundings};

use crate::Outcome;

/// When the last clone is dropped, every server's processes end.
#[derive(Clone)]
pub struct Servers {
    shared: Arc<Shared>,
    changes: watch::Receiver<()>,
}

struct Shared {
    servers: BTreeMap<String, Arc<Server>>,
    settles_by: Instant,
    _alive: DropGuard,
}

const SETTLING: Duration = Duration::from_secs(5);
const MESSAGE_BYTES: usize = 16 << 20;

/// The way in for `fuzz/`: a value is read as a tool's result and as a page of tools.
#[cfg(fuzzing)]
pub fn read_reply(reply: &Value) -> (Outcome, Vec<McpTool>) {
    let config = tenuto_protocol::McpServerConfig::default();
    let tools = reply["tools"].as_array().cloned().unwrap_or_default();
    let listing = catalogue::Listing { tools, ..Default::default() };
    (
        content::outcome(reply, &secrets::Secrets::of(&config)),
        catalogue::Catalogue::of("s", &[], &config, listing).tools,
    )
}

impl Servers {
    /// Connects in the background. A config that [`check`] refuses gives a failed server.
    pub fn start(
        configs: McpServers,
        disabled: &[String],
        directory: &Path,
        secret_variables: &[String],
        elicit: Elicit,
        tokens: TokenSources,
    ) -> Self {
        let (announce, changes) = watch::channel(());
        let surroundings = Arc::new(Surroundings {
            names: configs.keys().cloned().collect(),
            directory: directory.into(),
            secret_variables: secret_variables.into(),
            elicit,
            tokens,
            announce,
        });
        let alive = CancellationToken::new();
        let servers = configs.into_iter().map(|(name, config)| {
            let is_disabled = disabled.contains(&name);
            (name.clone(), Server::start(name, config, is_disabled, surroundings.clone(), alive.child_token()))
        });
        let servers = servers.collect();
        let shared = Shared { servers, settles_by: Instant::now() + SETTLING, _alive: alive.drop_guard() };
        Self { shared: Arc::new(shared), changes }
    }

    /// For a command that has no session. Nobody answers the servers' questions.
    pub fn without_session(configs: McpServers, directory: &Path, secret_variables: &[String], logins: Logins) -> Self {
        let tokens = TokenSources { logins: Some(logins), ..TokenSources::default() };
        Self::start(configs, &[], directory, secret_variables, Surroundings::default().elicit, tokens)
    }

    /// Waits until no server is pending, for at most `patience`.
    pub async fn settled_within(&self, patience: Duration) {
        let _ = tokio::time::timeout(patience, join_all(self.all().map(|server| server.settled()))).await;
    }

    /// Ends every server, and waits until their processes are gone.
    pub async fn stop_all(&self) {
        join_all(self.all().map(|server| server.stop())).await;
    }

    /// Waits until no server is pending, or until five seconds after the start.
    pub async fn settled(&self) {
        let _ = timeout_at(self.shared.settles_by, join_all(self.all().map(|server| server.settled()))).await;
    }

    /// Waits until tools or statuses have changed since this clone last returned from here. Cancel safe.
    pub async fn changed(&mut self) {
        if self.changes.changed().await.is_err() {
            std::future::pending().await
        }
    }

    /// In order of server and name. A crashed server keeps its tools, since a call restarts it.
    pub fn tools(&self) -> Vec<McpTool> {
        let mut names = HashSet::new();
        self.all().flat_map(Server::tools).filter(|tool| names.insert(tool.spec.name.clone())).collect()
    }

    /// What each server says of how to use it, after the server's name.
    pub fn instructions(&self) -> Vec<(String, String)> {
        self.all().filter_map(Server::instructions).collect()
    }

    /// What the servers list that cannot be offered, and why.
    pub fn warnings(&self) -> Vec<String> {
        self.all().flat_map(Server::warnings).collect()
    }

    /// Has the servers that lack a token connect again, now that somebody can give one.
    pub fn retry_those_that_need_auth(&self) {
        self.all().for_each(Server::retry_if_it_needs_auth);
    }

    /// Calls a method about resources or prompts, and gives its result as the server wrote it.
    pub async fn query(&self, server: &str, method: &'static str, params: Value) -> Result<Value> {
        self.get(server)?.query(method, params).await.map_err(|cause| Error::new(ErrorCode::Failure, cause))
    }

    pub fn statuses(&self) -> Vec<McpServer> {
        self.all().map(Server::status).collect()
    }

    pub fn tools_of(&self, server: &str) -> Result<Vec<McpToolInfo>> {
        self.get(server)?.connected_tools()
    }

    /// Ends a server for good, and waits until its processes are gone.
    pub async fn stop(&self, server: &str) -> Result<()> {
        self.get(server)?.stop().await;
        Ok(())
    }

    /// `stop`, like dropping the future, sends `notifications/cancelled`. The text may be of any length.
    pub async fn call(
        &self,
        server: &str,
        tool: &str,
        arguments: Value,
        meta: Option<Map<String, Value>>,
        stop: CancellationToken,
    ) -> Outcome {
        let call = async { self.get(server).map_err(|error| error.message)?.call(tool, arguments, meta).await };
        let result = tokio::select! {
            biased;
            () = stop.cancelled() => Err("The call was stopped. It may have had some effect by then.".into()),
            result = call => result,
        };
        result.unwrap_or_else(Outcome::failure)
    }

    fn all(&self) -> impl Iterator<Item = &Server> {
        self.shared.servers.values().map(Arc::as_ref)
    }

    fn get(&self, name: &str) -> Result<&Server> {
        let cure = "Check the name against session.mcp.list.";
        let unknown = || Error::invalid_params(format!("The MCP server `{name}` is unknown, so not connected. {cure}"));
        self.shared.servers.get(name).map(Arc::as_ref).ok_or_else(unknown)
    }
}
