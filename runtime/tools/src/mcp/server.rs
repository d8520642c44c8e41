use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use rmcp::model::CallToolRequestParams;
use serde_json::{Map, Value, json};
use tenuto_protocol::{Error, McpServer, McpServerConfig, McpStatus, McpToolInfo, Result, Secret};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::catalogue::{Catalogue, Listing, McpTool};
use super::connection::Connection;
use super::content::{self, cut};
use super::handler::{Elicit, Handler};
use super::link::{Link, Reason, Request, Unopened};
use super::oauth::{Authorizer, Challenge, TokenSources};
use super::resources::{self, ResourceTool};
use super::secrets::Secrets;
use crate::Outcome;

/// One configured server, through all its connections.
pub(super) struct Server {
    name: String,
    config: McpServerConfig,
    secrets: Secrets,
    authorizer: Option<Arc<Authorizer>>,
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
    pub tokens: TokenSources,
    pub announce: watch::Sender<()>,
}

impl Default for Surroundings {
    /// Those of a server outside any session, whose questions nobody answers.
    fn default() -> Self {
        Self {
            names: Vec::new(),
            directory: PathBuf::new(),
            secret_variables: Vec::new(),
            elicit: Arc::new(|_, _, _| Box::pin(async { Value::Null })),
            tokens: TokenSources::default(),
            announce: watch::Sender::default(),
        }
    }
}

struct State {
    phase: Phase,
    catalogue: Catalogue,
}

#[derive(Clone)]
enum Phase {
    Pending,
    Connected(Arc<Link>),
    /// Until a call asks for the server again.
    Failed(String),
    /// Until then too, or until a client comes that can give a token.
    NeedsAuth(String),
    Disabled,
    Stopped,
}

/// Long enough for a package manager to fetch the server first.
const START_TIMEOUT: Duration = Duration::from_secs(120);
const CALL_TIMEOUT: Duration = Duration::from_secs(10 * 60);
const LIST_TIMEOUT: Duration = Duration::from_secs(30);
/// A server that announces a change at every listing must not keep the runtime busy.
const LIST_PAUSE: Duration = Duration::from_millis(250);
/// A server that refuses every token must not keep the runtime asking for new ones.
const RENEWALS: usize = 2;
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
        let state = watch::Sender::new(State { phase, catalogue: Catalogue::default() });
        let secrets = Secrets::of(&config);
        let (tokens, announce) = (surroundings.tokens.clone(), surroundings.announce.clone());
        let authorizer = Authorizer::of(&name, &config, tokens, secrets.clone(), announce);
        let server = Arc::new(Self { name, secrets, authorizer, config, surroundings, state, halt });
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
            Phase::NeedsAuth(error) => (McpStatus::NeedsAuth, Some(error.clone())),
            Phase::Disabled => (McpStatus::Disabled, None),
            Phase::Stopped => (McpStatus::Stopped, None),
        };
        McpServer { name: self.name.clone(), status, error }
    }

    pub fn tools(&self) -> Vec<McpTool> {
        self.state.borrow().catalogue.tools.clone()
    }

    pub fn instructions(&self) -> Option<(String, String)> {
        Some((self.name.clone(), self.state.borrow().catalogue.instructions.clone()?))
    }

    pub fn warnings(&self) -> Vec<String> {
        self.state.borrow().catalogue.warnings.iter().map(|warning| self.secrets.hide(warning)).collect()
    }

    pub fn retry_if_it_needs_auth(&self) {
        if self.status().status == McpStatus::NeedsAuth {
            self.enter(Phase::Pending);
        }
    }

    pub fn connected_tools(&self) -> Result<Vec<McpToolInfo>> {
        if self.status().status != McpStatus::Connected {
            let message = format!("The MCP server `{}` is not connected. See session.mcp.list for why.", self.name);
            return Err(Error::invalid_params(message));
        }
        let info = |tool: McpTool| McpToolInfo { name: tool.name, description: tool.spec.description };
        Ok(self.tools().into_iter().filter(|tool| tool.for_resources.is_none()).map(info).collect())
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
        let arguments = match arguments {
            Value::Object(arguments) => arguments,
            Value::Null => Map::new(),
            _ => return Err("The arguments are not a JSON object. Call again with one.".into()),
        };
        let link = self.link().await.map_err(|cause| format!("The call was not made. {cause}"))?;
        let offered = self.state.borrow().catalogue.tools.iter().find(|it| it.name == tool).map(|it| it.for_resources);
        let result = match offered {
            None => {
                return Err(format!("The MCP server `{}` does not offer the tool `{tool}`. Use another.", self.name));
            }
            Some(Some(tool)) => self.use_resources(&link, tool, &arguments).await?,
            Some(None) => {
                let mut params = CallToolRequestParams::new(tool.to_owned());
                params.meta = meta.map(Into::into);
                params.arguments = Some(arguments);
                self.send(&link, Request::Tool(params)).await?
            }
        };
        let secrets = self.secrets.clone();
        let outcome = tokio::task::spawn_blocking(move || content::outcome(&result, &secrets)).await;
        outcome.map_err(|cause| format!("The call was made, but its result cannot be read: {cause}."))
    }

    /// Calls a method that only reads, and gives its result as the server wrote it.
    pub async fn query(&self, method: &'static str, params: Value) -> Result<Value, String> {
        self.send(&*self.link().await?, Request::Query(method, params)).await
    }

    async fn use_resources(
        &self,
        link: &Link,
        tool: ResourceTool,
        given: &Map<String, Value>,
    ) -> Result<Value, String> {
        let query = |method, params| self.send(link, Request::Query(method, params));
        let text = |name: &str| given.get(name).and_then(Value::as_str).filter(|text| !text.is_empty());
        Ok(match (tool, text("cursor")) {
            (ResourceTool::Read, _) => {
                let uri = text("uri").ok_or("`uri` is missing. Give that of a resource.")?;
                resources::contents(query("resources/read", json!({"uri": uri})).await?)
            }
            (ResourceTool::List, Some(cursor)) => {
                resources::listing(&query("resources/list", json!({"cursor": cursor})).await?, &Value::Null)
            }
            (ResourceTool::List, None) => {
                let page = query("resources/list", json!({})).await?;
                // Many servers that have resources do not know this method.
                resources::listing(&page, &query("resources/templates/list", json!({})).await.unwrap_or_default())
            }
        })
    }

    /// A request that was refused for its token did not run, so it is sent again with a new one.
    async fn send(&self, link: &Link, request: Request) -> Result<Value, String> {
        let name = &self.name;
        let limit = self.config.timeout.map_or(CALL_TIMEOUT, Duration::from_millis);
        let mut renewals = 0;
        loop {
            let token = self.token();
            let trouble = match link.send(request.clone(), limit).await {
                Ok(result) => return Ok(result),
                Err(trouble) => trouble,
            };
            if let (Reason::Challenged(challenge), Some(authorizer)) = (&trouble.reason, &self.authorizer) {
                let renewed = renew(authorizer, challenge, token, &mut renewals).await;
                renewed
                    .map_err(|need| format!("The call was not made. The MCP server `{name}` {}.", self.quote(&need)))?;
                continue;
            }
            let cause = self.quote(&trouble.cause);
            return Err(if trouble.may_have_run && matches!(request, Request::Tool(_)) {
                format!(
                    "The MCP server `{name}` gave no result: {cause}. The outcome is unknown: the call may have taken \
                     effect, and was not repeated. Check before you call again."
                )
            } else {
                format!("The MCP server `{name}` failed the call: {cause}.")
            });
        }
    }

    fn token(&self) -> Option<Secret> {
        self.authorizer.as_ref()?.token()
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
                Phase::Failed(error) | Phase::NeedsAuth(error) if has_waited_for_start => return Err(error),
                Phase::Failed(_) | Phase::NeedsAuth(_) => self.enter(Phase::Pending),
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
        let mut renewals = 0;
        loop {
            let mut connection = Connection::default();
            let Some(Unopened { cause, reason }) = self.halt.run_until_cancelled(self.serve(&mut connection)).await
            else {
                connection.close().await;
                break;
            };
            let last_words = connection.retire(&self.secrets, &self.halt).await;
            let complaint = |cause: &str| {
                let error = format!("The MCP server `{}` {}.{last_words}", self.name, self.quote(cause));
                tracing::warn!("{error}");
                error
            };
            if let (Reason::Challenged(challenge), Some(authorizer)) = (&reason, &self.authorizer) {
                match self.halt.run_until_cancelled(renew(authorizer, challenge, self.token(), &mut renewals)).await {
                    Some(Ok(())) => continue,
                    Some(Err(need)) => self.enter(Phase::NeedsAuth(complaint(&need))),
                    None => break,
                }
            } else {
                self.enter(Phase::Failed(complaint(&cause)));
            }
            renewals = 0;
            let is_wanted = self.until(|phase| matches!(phase, Phase::Pending));
            if self.halt.run_until_cancelled(is_wanted).await.is_none() {
                break;
            }
        }
        self.state.send_modify(|state| state.catalogue = Catalogue::default());
        self.enter(Phase::Stopped);
    }

    /// Connects, and keeps the tools current. When that is over, its cause ends the sentence "The MCP server ...".
    async fn serve(&self, connection: &mut Connection) -> Unopened {
        let opening = async {
            if let Some(authorizer) = &self.authorizer {
                authorizer.start_from_login().await;
            }
            let handler = Handler::new(self.name.clone(), self.surroundings.elicit.clone());
            let link = connection.open(&self.config, &self.surroundings, handler, self.authorizer.clone()).await?;
            self.offer(link.listing().await?);
            Ok::<_, Unopened>(link)
        };
        let link = match timeout(START_TIMEOUT, opening).await {
            Ok(Ok(link)) => link,
            Ok(Err(Unopened { cause, reason })) => {
                return Unopened { cause: format!("did not start: {cause}"), reason };
            }
            Err(_) => return format!("did not start within {} s", START_TIMEOUT.as_secs()).into(),
        };
        self.enter(Phase::Connected(link.clone()));
        let following = async {
            loop {
                link.handler.tools_changed.notified().await;
                if let Ok(Ok(listing)) = timeout(LIST_TIMEOUT, link.listing()).await {
                    self.offer(listing);
                }
                sleep(LIST_PAUSE).await;
            }
        };
        let cause = tokio::select! {
            cause = connection.ended(&link) => cause,
            never = following => never,
            never = link.listen() => match never {},
        };
        format!("was lost: {cause}").into()
    }

    fn offer(&self, listing: Listing) {
        let catalogue = Catalogue::of(&self.name, &self.surroundings.names, &self.config, listing);
        if self.state.borrow().catalogue != catalogue {
            self.state.send_modify(|state| state.catalogue = catalogue);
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

/// `renewals` counts the tokens that one request has been given.
async fn renew(
    authorizer: &Authorizer,
    challenge: &Challenge,
    refused: Option<Secret>,
    renewals: &mut usize,
) -> Result<(), String> {
    *renewals += 1;
    if *renewals > RENEWALS {
        return Err(authorizer.explain(challenge, Some("it refused each new token".into())));
    }
    authorizer.renew(challenge, refused).await
}
