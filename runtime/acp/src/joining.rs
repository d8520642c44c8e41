//! Attaching to a session, with the editor's directory and MCP servers.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use agent_client_protocol_schema::v1 as acp;
use tenuto_protocol::methods::{Create, Resume};
use tenuto_protocol::{
    Error, ErrorCode, McpServerConfig, McpServers, PermissionRoute, Result, SessionId, SessionOptions, Settings, Setup,
};
use tenuto_server::Visitor;

use crate::{Policy, UntrustedServers};

#[derive(Clone)]
pub struct Joiner {
    visitor: Visitor,
    policy: Arc<dyn Policy>,
    pub id: SessionId,
    pub directory: String,
    servers: McpServers,
}

impl Joiner {
    pub fn new(
        visitor: Visitor,
        policy: Arc<dyn Policy>,
        id: SessionId,
        directory: &Path,
        servers: Vec<acp::McpServer>,
    ) -> Result<Self> {
        let name = directory_name(directory)?;
        if !directory.is_dir() {
            let message = format!("`cwd` is {name:.300}, which is not a directory. Give the project's folder.");
            return Err(Error::new(ErrorCode::WorkspaceNotFound, message));
        }
        let mut configs = McpServers::new();
        for server in servers {
            let (name, config) = read_server(server)?;
            if configs.insert(name.clone(), config).is_some() {
                return Err(Error::invalid_params(format!("Two MCP servers are named {name:.100}. Rename one.")));
            }
        }
        Ok(Self { visitor, policy, id, directory: name, servers: configs })
    }

    /// The session runs detached and asks through the inbox, so that it outlasts the editor.
    pub async fn create(&self) -> Result<()> {
        let settings = Settings {
            working_directory: Some(self.directory.clone()),
            detached: Some(true),
            streaming: Some(true),
            permissions: Some(PermissionRoute::Inbox),
            ..self.policy.of_new_session()
        };
        self.visitor.ask::<Create>(&self.options(settings)).await.map(drop)
    }

    /// Attaches to a stored session, and carries its work on. A session that another runtime has, or whose work needs
    /// an application's tools, is left where it is. Its events can be followed and its requests answered all the same.
    pub async fn join(&self) -> Result<()> {
        let standing = self.visitor.standing(&self.id).await?;
        let setup = self.visitor.setup(&self.id, standing.seq).await?;
        let changes = Settings {
            working_directory: self.new_directory(&setup.settings)?,
            ..self.policy.changes(&setup.settings)
        };
        let has_changes = changes != Settings::default();
        if !(standing.has_work && has_hosted_tools(&setup)) {
            let options = SessionOptions { continue_pending_work: Some(true), ..self.options(changes) };
            match self.visitor.ask::<Resume>(&options).await {
                Err(refusal) if refusal.code == ErrorCode::SessionInUse => {}
                resumed => return resumed.map(drop),
            }
        }
        if has_changes {
            let message = format!(
                "The session {} is in use elsewhere, so the flags of `tenuto acp` cannot be put into force. Try again \
                 when it has parked.",
                self.id
            );
            return Err(Error::new(ErrorCode::SessionInUse, message));
        }
        Ok(())
    }

    pub fn is_attached(&self) -> bool {
        self.visitor.is_attached(&self.id)
    }

    pub async fn servers_to_trust(self) -> Option<UntrustedServers> {
        let seq = self.visitor.standing(&self.id).await.ok()?.seq;
        if self.visitor.setup(&self.id, seq).await.ok()?.settings.enable_config_discovery != Some(true) {
            return None;
        }
        tokio::task::spawn_blocking(move || self.policy.servers_to_trust(self.directory.as_ref())).await.ok()?
    }

    fn options(&self, settings: Settings) -> SessionOptions {
        SessionOptions {
            session_id: Some(self.id.clone()),
            settings,
            request_permission: Some(true),
            mcp_servers: Some(self.servers.clone()),
            ..SessionOptions::default()
        }
    }

    /// A session's approvals and rules were meant for its own directory, so it moves only if that is gone.
    fn new_directory(&self, stored: &Settings) -> Result<Option<String>> {
        let Some(own) = stored.working_directory.as_ref().and_then(|own| Path::new(own).canonicalize().ok()) else {
            return Ok(Some(self.directory.clone()));
        };
        if Path::new(&self.directory).canonicalize().is_ok_and(|given| given == own) {
            return Ok(None);
        }
        let own = own.display();
        Err(Error::invalid_params(format!("The session {} works in {own}. Open it with that as `cwd`.", self.id)))
    }
}

/// The path as a session stores it, with no slash at its end.
pub fn directory_name(directory: &Path) -> Result<String> {
    let name = directory.components().collect::<PathBuf>().display().to_string();
    if !directory.is_absolute() {
        return Err(Error::invalid_params(format!(
            "`cwd` is `{name:.300}`, which is relative. Give an absolute path."
        )));
    }
    Ok(name)
}

fn has_hosted_tools(setup: &Setup) -> bool {
    let own = setup.settings.deferred_tools.as_deref().unwrap_or_default();
    setup.tools.iter().any(|tool| own.iter().all(|own| own.name != tool.name))
}

fn read_server(server: acp::McpServer) -> Result<(String, McpServerConfig)> {
    match server {
        acp::McpServer::Stdio(server) => {
            let config = McpServerConfig {
                command: Some(server.command.display().to_string()),
                args: Some(server.args),
                env: Some(server.env.into_iter().map(|variable| (variable.name, variable.value.into())).collect()),
                ..McpServerConfig::default()
            };
            Ok((server.name, config))
        }
        acp::McpServer::Http(server) => Ok((server.name, remote_server("http", server.url, server.headers))),
        acp::McpServer::Sse(server) => Ok((server.name, remote_server("sse", server.url, server.headers))),
        _ => {
            Err(Error::new(ErrorCode::Unsupported, "An MCP server has a type that Tenuto lacks. Use stdio or `http`."))
        }
    }
}

fn remote_server(kind: &str, url: String, headers: Vec<acp::HttpHeader>) -> McpServerConfig {
    let headers = headers.into_iter().map(|header| (header.name, header.value.into())).collect();
    McpServerConfig { kind: Some(kind.into()), url: Some(url), headers: Some(headers), ..McpServerConfig::default() }
}
