use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{CallToolRequestParams, Tool};
use serde_json::{Map, Value};
use tenuto_protocol::{Error, McpServer, McpServerConfig, McpStatus, McpToolInfo, Result};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::catalogue::{self, McpTool};
use super::connection::Connection;
use super::content::cut;
use super::handler::{Elicit, Handler};
use super::link::{Failure, Link};
use super::secrets::Secrets;
use crate::Outcome;

/// One configured server, through all its connections.
pub(super) struct Server {
    name: String,
    config: McpServerConfig,
    secrets: Secrets,
    surroundings: Arc<Surroundings>,
    state: watch::Sender<State>,
    halt: CancellationToken,
}

/// What a session's servers have in common.
pub(super) struct Surroundings {
    pub names: Vec<String>,
    pub directory: PathBuf,
    pub secret_variables: Vec<String>,
    pub elicit: Elicit,
    pub announce: watch::Sender<()>,
}

struct State {
    phase: Phase,
    tools: Vec<McpTool>,
}

#[derive(Clone)]
enum Phase {
    Pending,
    Connected(Arc<Link>),
    /// Until a call asks for the server again.
    Failed(String),
    Disabled,
    Stopped,
}

/// Long enough for a package manager to fetch the server first.
const START_TIMEOUT: Duration = Duration::from_secs(120);
const CALL_TIMEOUT: Duration = Duration::from_secs(10 * 60);
const LIST_TIMEOUT: Duration = Duration::from_secs(30);
/// A server that announces a change at every listing must not keep the runtime busy.
const LIST_PAUSE: Duration = Duration::from_millis(250);
const CAUSE_BYTES: usize = 4 << 10;

impl Server {
    pub fn start(
        name: String,
        config: McpServerConfig,
        is_disabled: bool,
        surroundings: Arc<Surroundings>,
        halt: CancellationToken,
    ) -> Arc<Self> {
        let phase = if is_disabled { Phase::Disabled } else { Phase::Pending };
        let state = watch::Sender::new(State { phase, tools: Vec::new() });
        let server = Arc::new(Self { name, secrets: Secrets::of(&config), config, surroundings, state, halt });
        if !is_disabled {
            tokio::spawn(server.clone().run());
        }
        server
    }

    pub fn status(&self) -> McpServer {
        let (status, error) = match &self.state.borrow().phase {
            Phase::Pending => (McpStatus::Pending, None),
            Phase::Connected(_) => (McpStatus::Connected, None),
            Phase::Failed(error) => (McpStatus::Failed, Some(error.clone())),
            Phase::Disabled => (McpStatus::Disabled, None),
            Phase::Stopped => (McpStatus::Stopped, None),
        };
        McpServer { name: self.name.clone(), status, error }
    }

    pub fn tools(&self) -> Vec<McpTool> {
        self.state.borrow().tools.clone()
    }

    pub fn connected_tools(&self) -> Result<Vec<McpToolInfo>> {
        if self.status().status != McpStatus::Connected {
            let message = format!("The MCP server `{}` is not connected. See session.mcp.list for why.", self.name);
            return Err(Error::invalid_params(message));
        }
        let info = |tool: McpTool| McpToolInfo { name: tool.name, description: tool.spec.description };
        Ok(self.tools().into_iter().map(info).collect())
    }

    pub async fn settled(&self) {
        self.until(|phase| !matches!(phase, Phase::Pending)).await;
    }

    pub async fn stop(&self) {
        self.halt.cancel();
        self.until(|phase| matches!(phase, Phase::Stopped | Phase::Disabled)).await;
    }

    /// An error is the text for the model.
    pub async fn call(
        &self,
        tool: &str,
        arguments: Value,
        meta: Option<Map<String, Value>>,
    ) -> Result<Outcome, String> {
        let name = &self.name;
        let mut params = CallToolRequestParams::new(tool.to_owned());
        params.meta = meta.map(Into::into);
        params.arguments = Some(match arguments {
            Value::Object(arguments) => arguments,
            Value::Null => Map::new(),
            _ => return Err("The arguments are not a JSON object. Call again with one.".into()),
        });
        let link = self.link().await.map_err(|cause| format!("The call was not made. {cause}"))?;
        if !self.state.borrow().tools.iter().any(|offered| offered.name == tool) {
            return Err(format!("The MCP server `{name}` does not offer the tool `{tool}`. Use another."));
        }
        let limit = self.config.timeout.map_or(CALL_TIMEOUT, Duration::from_millis);
        link.call(params, limit, &self.secrets).await.map_err(|failure| match failure {
            Failure::Refused(cause) => format!("The MCP server `{name}` failed the call: {}.", self.quote(&cause)),
            Failure::Unknown(cause) => format!(
                "The MCP server `{name}` gave no result: {}. The outcome is unknown: the call may have taken effect, \
                 and was not repeated. Check before you call again.",
                self.quote(&cause)
            ),
        })
    }

    /// A working connection, for which a failed server is started again, once.
    async fn link(&self) -> Result<Arc<Link>, String> {
        let mut has_waited_for_start = false;
        loop {
            let is_closing = |phase: &Phase| matches!(phase, Phase::Connected(link) if !link.is_usable());
            self.until(|phase| !is_closing(phase)).await;
            let phase = self.state.borrow().phase.clone();
            match phase {
                Phase::Connected(link) => return Ok(link),
                Phase::Failed(error) if has_waited_for_start => return Err(error),
                Phase::Failed(_) => self.enter(Phase::Pending),
                Phase::Pending => {}
                Phase::Disabled | Phase::Stopped => {
                    return Err(format!("The MCP server `{}` is turned off in this session.", self.name));
                }
            }
            self.settled().await;
            has_waited_for_start = true;
        }
    }

    async fn run(self: Arc<Self>) {
        loop {
            let mut connection = Connection::default();
            let Some(cause) = self.halt.run_until_cancelled(self.serve(&mut connection)).await else {
                connection.close().await;
                break;
            };
            let last_words = connection.retire(&self.secrets, &self.halt).await;
            let error = format!("The MCP server `{}` {}.{last_words}", self.name, self.quote(&cause));
            tracing::warn!("{error}");
            self.enter(Phase::Failed(error));
            let is_wanted = self.until(|phase| matches!(phase, Phase::Pending));
            if self.halt.run_until_cancelled(is_wanted).await.is_none() {
                break;
            }
        }
        self.state.send_modify(|state| state.tools.clear());
        self.enter(Phase::Stopped);
    }

    /// Connects, and keeps the tools current. Gives the end of the sentence "The MCP server ..." when that is over.
    async fn serve(&self, connection: &mut Connection) -> String {
        let opening = async {
            let handler = Handler::new(self.name.clone(), self.surroundings.elicit.clone());
            let link = connection.open(&self.config, &self.surroundings, handler).await?;
            self.offer(link.tools().await?);
            Ok::<_, String>(link)
        };
        let link = match timeout(START_TIMEOUT, opening).await {
            Ok(Ok(link)) => link,
            Ok(Err(cause)) => return format!("did not start: {cause}"),
            Err(_) => return format!("did not start within {} s", START_TIMEOUT.as_secs()),
        };
        self.enter(Phase::Connected(link.clone()));
        let following = async {
            loop {
                link.handler.tools_changed.notified().await;
                if let Ok(Ok(tools)) = timeout(LIST_TIMEOUT, link.tools()).await {
                    self.offer(tools);
                }
                sleep(LIST_PAUSE).await;
            }
        };
        let cause = tokio::select! {
            cause = connection.ended(&link) => cause,
            never = following => never,
            never = link.listen() => match never {},
        };
        format!("was lost: {cause}")
    }

    fn offer(&self, tools: Vec<Tool>) {
        let tools = catalogue::offer(&self.name, &self.surroundings.names, self.config.tools.as_deref(), tools);
        if self.state.borrow().tools != tools {
            self.state.send_modify(|state| state.tools = tools);
            self.surroundings.announce.send_replace(());
        }
    }

    fn enter(&self, phase: Phase) {
        self.state.send_modify(|state| state.phase = phase);
        self.surroundings.announce.send_replace(());
    }

    async fn until(&self, holds: impl Fn(&Phase) -> bool) {
        let _ = self.state.subscribe().wait_for(|state| holds(&state.phase)).await;
    }

    fn quote(&self, cause: &str) -> String {
        cut(self.secrets.hide(cause.trim_end().trim_end_matches('.')), CAUSE_BYTES)
    }
}
