//! The editor's requests.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use agent_client_protocol_schema::{ProtocolVersion, v1 as acp};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use tenuto_protocol::methods::{Delete, Detach, List};
use tenuto_protocol::peer::{Handler, Peer};
use tenuto_protocol::{
    Error, ErrorCode, ListFilter, ListParams, RUNTIME_VERSION, Result, SessionId, SessionMetadata, SessionRef, json,
    limits,
};
use tenuto_server::Visitor;

use crate::Policy;
use crate::choices::{self, Choices};
use crate::editor::{Abilities, Editor};
use crate::joining::{self, Joiner};
use crate::session::{Session, SessionHandle};

pub struct Front(Arc<Agent>);

struct Agent {
    visitor: Visitor,
    peer: Peer,
    policy: Arc<dyn Policy>,
    choices: Choices,
    /// Known once the editor has called `initialize`.
    abilities: Mutex<Option<Abilities>>,
    sessions: Mutex<HashMap<SessionId, SessionHandle>>,
}

/// What the editor gets of a stored session's past.
#[derive(PartialEq)]
enum History {
    Replayed,
    Skipped,
}

impl Front {
    pub fn new(visitor: Visitor, peer: Peer, policy: Arc<dyn Policy>) -> Self {
        let choices = Choices::new(visitor.clone());
        Self(Arc::new(Agent {
            visitor,
            peer,
            policy,
            choices,
            abilities: Mutex::default(),
            sessions: Mutex::default(),
        }))
    }

    fn serve<Params, Reply, Work>(
        &self,
        method: &str,
        params: &str,
        serve: impl FnOnce(Arc<Agent>, Params) -> Work,
    ) -> BoxFuture<'static, Result<Box<RawValue>>>
    where
        Params: DeserializeOwned,
        Reply: Serialize,
        Work: Future<Output = Result<Reply>> + Send + 'static,
    {
        let parsed = tenuto_server::parse_params(method, params, "the schema of ACP v1");
        let work = parsed.map(|params| serve(self.0.clone(), params));
        async move { Ok(json::encode(&work?.await?)) }.boxed()
    }
}

impl Handler for Front {
    fn request(&self, method: &str, params: &str) -> BoxFuture<'static, Result<Box<RawValue>>> {
        match method {
            "initialize" => self.serve(method, params, Agent::initialize),
            "session/new" => self.serve(method, params, Agent::create),
            "session/load" => self.serve(method, params, Agent::load),
            "session/resume" => self.serve(method, params, Agent::resume),
            "session/list" => self.serve(method, params, Agent::list),
            "session/close" => self.serve(method, params, Agent::close),
            "session/delete" => self.serve(method, params, Agent::delete),
            "session/prompt" => self.serve(method, params, Agent::prompt),
            "session/set_mode" => self.serve(method, params, Agent::set_mode),
            "session/set_config_option" => self.serve(method, params, Agent::set_option),
            _ => {
                let message = format!("Tenuto has no method {method:.200}. Use those that `initialize` announces.");
                std::future::ready(Err(Error::new(ErrorCode::MethodNotFound, message))).boxed()
            }
        }
    }

    fn notification(&self, method: &str, params: &str) -> Option<BoxFuture<'static, ()>> {
        match method {
            "session/cancel" => Some(self.serve(method, params, Agent::cancel).map(drop).boxed()),
            _ => None,
        }
    }

    fn frame_limit(&self) -> usize {
        limits::FRAME_BYTES
    }

    fn pushes_back(&self) -> bool {
        true
    }

    /// An editor that quits has stopped nothing. Its sessions park, and their requests stay open.
    fn input_ended(&self) {
        self.0.sessions.lock().clear();
    }
}

impl Agent {
    async fn initialize(self: Arc<Self>, request: acp::InitializeRequest) -> Result<acp::InitializeResponse> {
        *self.abilities.lock() = Some(Abilities::of(&request.client_capabilities));
        self.visitor.introduce(request.client_info.map_or("editor".into(), |client| client.name))?;
        let sessions = acp::SessionCapabilities::new()
            .list(acp::SessionListCapabilities::new())
            .resume(acp::SessionResumeCapabilities::new())
            .close(acp::SessionCloseCapabilities::new())
            .delete(acp::SessionDeleteCapabilities::new());
        let capabilities = acp::AgentCapabilities::new()
            .load_session(true)
            .prompt_capabilities(acp::PromptCapabilities::new().image(true).embedded_context(true))
            .mcp_capabilities(acp::McpCapabilities::new().http(true).sse(true))
            .session_capabilities(sessions);
        let tenuto = acp::Implementation::new("tenuto", RUNTIME_VERSION).title("Tenuto");
        Ok(acp::InitializeResponse::new(ProtocolVersion::V1).agent_capabilities(capabilities).agent_info(tenuto))
    }

    async fn create(self: Arc<Self>, request: acp::NewSessionRequest) -> Result<acp::NewSessionResponse> {
        refuse_unannounced(&request.additional_directories, request.system_prompt.as_ref())?;
        let id = SessionId::from(uuid::Uuid::new_v4());
        let editor = self.editor_for(&id)?;
        let joiner = self.joiner_for(&id, &request.cwd, request.mcp_servers)?;
        let observer = self.visitor.observe_after(id.clone(), 0)?;
        joiner.create().await?;
        let chosen = self.choices.of(&id).await?;
        let session = Session::new(self.visitor.clone(), editor.clone(), joiner, self.choices.clone(), observer);
        self.sessions.lock().insert(id, session.start(Vec::new()));
        Ok(acp::NewSessionResponse::new(editor.session).modes(chosen.modes).config_options(chosen.options))
    }

    async fn load(self: Arc<Self>, request: acp::LoadSessionRequest) -> Result<acp::LoadSessionResponse> {
        refuse_unannounced(&request.additional_directories, request.system_prompt.as_ref())?;
        let chosen = self.open(&request.session_id, &request.cwd, request.mcp_servers, History::Replayed).await?;
        Ok(acp::LoadSessionResponse::new().modes(chosen.modes).config_options(chosen.options))
    }

    async fn resume(self: Arc<Self>, request: acp::ResumeSessionRequest) -> Result<acp::ResumeSessionResponse> {
        refuse_unannounced(&request.additional_directories, request.system_prompt.as_ref())?;
        let chosen = self.open(&request.session_id, &request.cwd, request.mcp_servers, History::Skipped).await?;
        Ok(acp::ResumeSessionResponse::new().modes(chosen.modes).config_options(chosen.options))
    }

    /// The session's task starts last, so the editor has the reply before it is asked anything.
    async fn open(
        &self,
        id: &acp::SessionId,
        directory: &Path,
        servers: Vec<acp::McpServer>,
        history: History,
    ) -> Result<choices::Chosen> {
        let id = session_id(id);
        let editor = self.editor_for(&id)?;
        let joiner = self.joiner_for(&id, directory, servers)?;
        let standing = self.visitor.standing(&id).await.map_err(|failure| match failure.code {
            ErrorCode::SessionNotFound => Error::session_not_found(&id, "Check the id against session/list."),
            _ => failure,
        })?;
        let start = if history == History::Replayed { 0 } else { standing.seq };
        let observer = self.visitor.observe_after(id.clone(), start)?;
        joiner.join().await?;
        self.sessions.lock().remove(&id);
        let mut session = Session::new(self.visitor.clone(), editor, joiner, self.choices.clone(), observer);
        if history == History::Replayed {
            session.replay(standing.seq).await?;
        }
        let chosen = self.choices.of(&id).await?;
        self.sessions.lock().insert(id, session.start(standing.requests));
        Ok(chosen)
    }

    async fn list(self: Arc<Self>, request: acp::ListSessionsRequest) -> Result<acp::ListSessionsResponse> {
        let unknown =
            |_| Error::new(ErrorCode::InvalidCursor, "The cursor is not Tenuto's. Give `nextCursor`, or none.");
        let skipped: usize = request.cursor.map_or(Ok(0), |cursor| cursor.parse()).map_err(unknown)?;
        let cwd = request.cwd.as_deref().map(joining::directory_name).transpose()?;
        let filter = Some(ListFilter { cwd, ..ListFilter::default() });
        let found = self.visitor.ask::<List>(&ListParams { filter }).await?;
        let mut rest = found.sessions.into_iter().filter_map(describe).skip(skipped);
        let page: Vec<_> = rest.by_ref().take(limits::PAGE_DEFAULT).collect();
        let next = rest.next().map(|_| (skipped + page.len()).to_string());
        Ok(acp::ListSessionsResponse::new(page).next_cursor(next))
    }

    async fn close(self: Arc<Self>, request: acp::CloseSessionRequest) -> Result<acp::CloseSessionResponse> {
        let session_id = session_id(&request.session_id);
        let cancelled = self.with_session(&session_id, SessionHandle::cancel)?.await;
        self.sessions.lock().remove(&session_id);
        self.visitor.ask::<Detach>(&SessionRef { session_id }).await?;
        cancelled.map(|()| acp::CloseSessionResponse::new())
    }

    async fn delete(self: Arc<Self>, request: acp::DeleteSessionRequest) -> Result<acp::DeleteSessionResponse> {
        let session_id = session_id(&request.session_id);
        self.visitor.ask::<Delete>(&SessionRef { session_id: session_id.clone() }).await?;
        self.sessions.lock().remove(&session_id);
        Ok(acp::DeleteSessionResponse::new())
    }

    async fn prompt(self: Arc<Self>, request: acp::PromptRequest) -> Result<acp::PromptResponse> {
        let turn = self.with_session(&session_id(&request.session_id), |session| session.prompt(request.prompt))?;
        turn.await.map(acp::PromptResponse::new)
    }

    async fn cancel(self: Arc<Self>, request: acp::CancelNotification) -> Result<()> {
        self.with_session(&session_id(&request.session_id), SessionHandle::cancel)?.await
    }

    async fn set_mode(self: Arc<Self>, request: acp::SetSessionModeRequest) -> Result<acp::SetSessionModeResponse> {
        let id = session_id(&request.session_id);
        self.with_session(&id, |_| ())?;
        self.choices.set(&id, choices::MODE, &request.mode_id.0).await?;
        Ok(acp::SetSessionModeResponse::new())
    }

    async fn set_option(
        self: Arc<Self>,
        request: acp::SetSessionConfigOptionRequest,
    ) -> Result<acp::SetSessionConfigOptionResponse> {
        let id = session_id(&request.session_id);
        self.with_session(&id, |_| ())?;
        let acp::SessionConfigOptionValue::ValueId { value } = &request.value else {
            return Err(Error::invalid_params("No option is a switch. Give the `value` of one of its choices."));
        };
        self.choices.set(&id, &request.config_id.0, &value.0).await?;
        Ok(acp::SetSessionConfigOptionResponse::new(self.choices.of(&id).await?.options))
    }

    fn with_session<T>(&self, id: &SessionId, act: impl FnOnce(&SessionHandle) -> T) -> Result<T> {
        let not_open = || Error::session_not_found(id, "It is not open here. Open it with session/load.");
        self.sessions.lock().get(id).map(act).ok_or_else(not_open)
    }

    fn editor_for(&self, id: &SessionId) -> Result<Editor> {
        let too_early =
            || Error::new(ErrorCode::InvalidRequest, "The connection is not set up. Call `initialize` first.");
        Ok(Editor::new(self.peer.clone(), id, self.abilities.lock().ok_or_else(too_early)?))
    }

    fn joiner_for(&self, id: &SessionId, directory: &Path, servers: Vec<acp::McpServer>) -> Result<Joiner> {
        Joiner::new(self.visitor.clone(), self.policy.clone(), id.clone(), directory, servers)
    }
}

fn session_id(id: &acp::SessionId) -> SessionId {
    SessionId::from(&*id.0)
}

/// ACP has no form for a session without a directory.
fn describe(session: SessionMetadata) -> Option<acp::SessionInfo> {
    let info = acp::SessionInfo::new(acp::SessionId::new(session.session_id.as_str()), session.context?.cwd);
    Some(info.title(session.summary).updated_at(session.modified_time.to_string()))
}

fn refuse_unannounced(directories: &[std::path::PathBuf], system_prompt: Option<&acp::SystemPrompt>) -> Result<()> {
    if !directories.is_empty() {
        return Err(Error::unsupported("additionalDirectories"));
    }
    system_prompt.map_or(Ok(()), |_| Err(Error::unsupported("systemPrompt")))
}
