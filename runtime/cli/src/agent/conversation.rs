//! The session behind a `run` or a `chat`.
//!
//! Attaching takes a session from other runtimes and replaces its hosted tools. So an existing session is joined only
//! when nothing else will do, and never while it has work that needs an application's tools.

use tenuto_client::{Client, Events, Opening, SessionConfig, Verdict};
use tenuto_protocol::methods::{Cancel, Delete, SendMessage, SetMode};
use tenuto_protocol::{
    Attachment, CancelParams, Error, ErrorCode, Message, Payload, PermissionRoute, ProviderConfig, ResponseFormat,
    Result, SendParams, SessionId, SessionMode, SessionRef, SetModeParams, Settings,
};
use tenuto_server::Sources;

use super::follow::{Follower, Target};
use super::output::Output;
use super::report::{Exit, Report};
use super::trust::{self, Consent};
use super::{endpoint, policy, prompt};
use crate::flags::{AgentFlags, OnAsk, PolicyFlags};
use crate::lookup;
use crate::sidecar::Sidecar;
use crate::standing::{self, Standing};
use crate::terminal::signals::Signals;
use crate::terminal::{Style, notes};

pub struct Conversation {
    sidecar: Sidecar,
    /// A new session is made with its first message, so that a command which sends none leaves none.
    pub id: Option<SessionId>,
    /// Until the session has stored it.
    pub model: Option<String>,
    pub starts_in_plan_mode: bool,
    provider: Option<ProviderConfig>,
    policy: PolicyFlags,
    consent: Consent,
    /// Where a stored session is to work from now on, until it has stored that.
    new_directory: Option<String>,
    /// Until a message has taken them.
    attachments: Vec<Attachment>,
    pub format: Option<Box<ResponseFormat>>,
    /// Each message asks that the jobs of its run end with that run.
    pub ends_jobs: bool,
    pub on_ask: OnAsk,
    /// The last stored event that has been shown, or passed over.
    pub seen: u64,
    /// Another runtime has the session, so its calls outlast this command.
    pub is_elsewhere: bool,
}

impl Conversation {
    pub async fn open(mut flags: AgentFlags, sources: &Sources) -> Result<Self> {
        let provider = endpoint::provider(&flags)?;
        let attachments = flags.attach.iter().map(|path| prompt::attachment(path)).collect::<Result<_>>()?;
        // Its runtime may end at any moment, so it must not take up another session's timer or job.
        let runtime_flags = ["--require-workspace-trust", "--only-own-sessions"];
        let sidecar = Sidecar::launch(sources, &runtime_flags, flags.api_key_env.as_deref()).await?;
        flags.policy.add_usual_writable(&sidecar.config);
        let consent = match flags.on_ask {
            _ if flags.trust => Consent::Given,
            OnAsk::Ask => Consent::AskAtTerminal,
            _ => Consent::NeverAsk,
        };
        let here = std::env::current_dir().ok().map(|directory| directory.display().to_string());
        let mut conversation = Self {
            sidecar,
            id: None,
            model: flags.model,
            starts_in_plan_mode: false,
            provider,
            policy: flags.policy,
            consent,
            new_directory: if flags.move_here { here.clone() } else { None },
            attachments,
            format: None,
            ends_jobs: false,
            seen: 0,
            on_ask: flags.on_ask,
            is_elsewhere: false,
        };
        let checked = match &flags.resume {
            Some(given) => {
                notes::waiting_for("the store", lookup::session(conversation.client(), given)).await.map(Some)
            }
            None if flags.continues => lookup::latest_session_in(conversation.client(), here).await.map(Some),
            None => conversation.check_endpoint().map(|()| None),
        };
        let checked = match checked {
            Ok(id) => conversation.check_workspace(id.as_ref()).await.map(|()| id),
            refusal => refusal,
        };
        if checked.is_err() {
            conversation.close().await;
        }
        conversation.id = checked?;
        Ok(conversation)
    }

    /// Stops if a stored session's directory is gone, and settles whether the workspace's MCP servers may start.
    async fn check_workspace(&self, id: Option<&SessionId>) -> Result<()> {
        let stored = match id {
            Some(id) => Standing::read(self.client(), id).await?.setup.settings,
            None => policy::of_new_session(&self.policy),
        };
        let directory = self.new_directory.clone().or(stored.working_directory).unwrap_or_else(|| ".".into());
        let directory = std::path::Path::new(&directory);
        if !directory.is_dir() {
            let message = format!(
                "The session's working directory {} is gone. If the project has moved, go there and add --move-here.",
                directory.display()
            );
            return Err(Error::new(ErrorCode::WorkspaceNotFound, message));
        }
        if stored.enable_config_discovery == Some(true) && !self.policy.untrusted {
            trust::settle(directory, self.consent).await?;
        }
        Ok(())
    }

    pub async fn close(&self) {
        self.sidecar.stop().await;
    }

    pub fn has_own_endpoint(&self) -> bool {
        self.provider.is_some()
    }

    /// Sends a message and follows its run. Without one it follows the last run, whether or not that has ended.
    pub async fn take_turn(&mut self, message: Option<Message>, output: &mut Output, signals: &mut Signals) -> Report {
        // A signal waits for this, since a send that was given up could still start a run, which nobody would stop.
        let begun = notes::waiting_for("the store, or the runtime that has the session", self.begin(message)).await;
        match begun {
            Ok(target) => self.follow(target, output, signals).await,
            Err(error) => self.in_terms_of_flags(Report::failed(error)).await,
        }
    }

    pub async fn follow(&mut self, target: Target, output: &mut Output, signals: &mut Signals) -> Report {
        let report = Follower::new(self, target, output).follow(signals).await;
        self.in_terms_of_flags(report).await
    }

    /// Fails if another runtime has the session.
    pub async fn attach(&mut self, id: &SessionId) -> Result<()> {
        if !self.is_attached(id) {
            let standing = Standing::read(self.client(), id).await?;
            self.check_model_for(&standing)?;
            self.join(id, &standing).await?;
        }
        if !self.is_attached(id) {
            let message = format!("The session {id} is in use by another runtime. Try again when it has parked.");
            return Err(Error::new(ErrorCode::SessionInUse, message));
        }
        Ok(())
    }

    async fn in_terms_of_flags(&self, mut report: Report) -> Report {
        if let Some((fault, provider)) = report.error.as_mut().zip(self.provider.as_ref()) {
            fault.message = fault.message.replace("The provider's `baseUrl`", "--base-url");
            if fault.code == ErrorCode::ModelAuthentication && provider.api_key.is_none() {
                fault.message += " --base-url gets no key unless --api-key-env names a variable.";
            }
        }
        if let Some(fault) = &mut report.error {
            fault.message = fault.message.replace("`responseFormat`", "--schema");
            if report.exit == Exit::BudgetSpent {
                fault.message = self.how_to_go_on_after(&fault.message).await;
            }
        }
        report
    }

    async fn how_to_go_on_after(&self, budget_spent: &str) -> String {
        let Some(id) = &self.id else { return budget_spent.into() };
        let Ok(standing) = Standing::read(self.client(), id).await else { return budget_spent.into() };
        let cause = budget_spent.split_inclusive(". ").next().unwrap_or_default();
        let schema = if self.format.is_some() { " --schema FILE" } else { "" };
        format!(
            "{cause}Its work is kept. A new message gets the same budget again, unless --max-turns, --max-tokens or \
             --max-time changes it:\n  {}{schema} 'Go on.'",
            standing.resume_command()
        )
    }

    async fn begin(&mut self, message: Option<Message>) -> Result<Target> {
        let is_new = self.id.is_none();
        self.is_elsewhere = false;
        let session = match self.id.clone() {
            Some(id) => id,
            None => self.create().await?,
        };
        self.id = Some(session.clone());
        let client = self.client().clone();
        let Some(message) = message else { return self.take_up(session).await };
        self.prepare_to_send(&session).await?;
        let seq = standing::status(&client, &session).await?.seq;
        let events = client.observe(session.clone(), Some(seq));
        let ends_jobs = if self.ends_jobs { Some(true) } else { None };
        let message = Message { response_format: self.format.clone(), ends_jobs, ..message };
        let attachments = Some(std::mem::take(&mut self.attachments)).filter(|all| !all.is_empty());
        let sent =
            client.call::<SendMessage>(&SendParams { attachments, ..SendParams::new(session.clone(), message) }).await;
        if is_new && sent.as_ref().is_err_and(|refusal| refusal.code == ErrorCode::InvalidParams) {
            client.call::<Delete>(&SessionRef { session_id: session.clone() }).await?;
            self.id = None;
        }
        let message = sent?.message_id;
        self.model = None;
        Ok(Target { session, first: message.clone(), last: message, events, seq, may_stop: true })
    }

    async fn create(&mut self) -> Result<SessionId> {
        let mut config = self.config(policy::of_new_session(&self.policy));
        let settings = &mut config.options.settings;
        (settings.detached, settings.streaming) = (Some(true), Some(true));
        settings.permissions = Some(PermissionRoute::Inbox);
        let (session, events) = self.client().attach(Opening::Create, config).await?;
        tokio::spawn(show_early_warnings(events));
        if self.starts_in_plan_mode {
            let params = SetModeParams { session_id: session.id().clone(), mode: SessionMode::Plan };
            self.client().call::<SetMode>(&params).await?;
        }
        Ok(session.id().clone())
    }

    pub async fn prepare_to_send(&mut self, id: &SessionId) -> Result<()> {
        if self.is_attached(id) {
            return Ok(());
        }
        let standing = Standing::read(self.client(), id).await?;
        if standing.is_loaded() {
            return self.leave_with_owner(id, &standing);
        }
        self.check_model_for(&standing)?;
        if self.changes_model()
            || self.changes_policy(&standing)
            || self.changes_endpoint(&standing)
            || !standing.is_detached()
        {
            self.join(id, &standing).await?;
        }
        Ok(())
    }

    async fn take_up(&mut self, session: SessionId) -> Result<Target> {
        let client = self.client().clone();
        // A runtime whose command was killed takes a moment to park. A cancel of no call changes nothing, and returns
        // once the session's owner has either answered it or gone.
        let nothing = CancelParams { tool_call_id: "".into(), session_id: Some(session.clone()) };
        if Standing::read(&client, &session).await?.is_loaded() {
            client.call::<Cancel>(&nothing).await?;
        }
        let standing = Standing::read(&client, &session).await?;
        let last_delivered = standing::last_in_log(&client, &session, &["user.message"], |event| match event.payload {
            Payload::UserMessage(message) => Some((message.message_id, event.seq? - 1)),
            _ => None,
        });
        // The queue was read first, so a message that has left it since is found in the log.
        let (last_delivered, status) = (last_delivered.await?, &standing.status);
        let next_queued = status.queued.first().map(|id| (id.clone(), status.seq));
        let start = match status.message_id {
            Some(_) => last_delivered,
            None => next_queued.or(last_delivered),
        };
        let (first, seq) = start.ok_or_else(|| {
            Error::invalid_params(format!("The session {session} has no run to carry on. Give a prompt."))
        })?;
        let last = status.queued.last().unwrap_or(&first).clone();
        let events = client.observe(session.clone(), Some(seq));

        if standing.is_loaded() {
            self.leave_with_owner(&session, &standing)?;
        } else if self.changes_policy(&standing) || (standing.has_work() && self.changes_model()) {
            self.check_model_for(&standing)?;
            self.join(&session, &standing).await?;
        } else {
            self.wake(&session).await?;
        }
        let may_stop = !standing.is_loaded() && !standing.has_hosted_tools();
        Ok(Target { session, first, last, events, seq, may_stop })
    }

    /// Carries a parked run on, if that can be done here without harm.
    pub async fn wake(&mut self, id: &SessionId) -> Result<()> {
        let standing = Standing::read(self.client(), id).await?;
        if standing.needs_waking() && !standing.has_hosted_tools() {
            // A model call that cannot succeed would end the run for good.
            match self.check_model_for(&standing) {
                Ok(()) => self.join(id, &standing).await?,
                Err(obstacle) => notes::say(Style::Yellow, &obstacle.message),
            }
        }
        Ok(())
    }

    async fn join(&mut self, id: &SessionId, standing: &Standing) -> Result<()> {
        if standing.has_hosted_tools() && standing.has_work() {
            let message = format!(
                "The session {id} has unfinished work that needs its application's tools. Resume it there, or start \
                 a new session."
            );
            return Err(Error::new(ErrorCode::SessionBusy, message));
        }
        let mut config = self.config(policy::changes(&self.policy, &standing.setup.settings));
        config.options.session_id = Some(id.clone());
        match self.client().attach(Opening::Resume, config).await {
            Err(refusal) if refusal.code == ErrorCode::SessionInUse => return self.leave_with_owner(id, standing),
            joined => tokio::spawn(show_early_warnings(joined?.1)),
        };
        self.model = None;
        self.new_directory = None;
        if standing.has_hosted_tools() {
            notes::say(Style::Yellow, "The session goes on without its application's tools, until that resumes it.");
        }
        Ok(())
    }

    fn leave_with_owner(&mut self, id: &SessionId, standing: &Standing) -> Result<()> {
        self.is_elsewhere = true;
        if self.changes_policy(standing) {
            let message = format!(
                "The session {id} is in use by another runtime, so its rules, sandbox, budget and trust cannot be \
                 changed. Try again when it has parked."
            );
            return Err(Error::new(ErrorCode::SessionInUse, message));
        }
        if self.changes_model() {
            let message = format!(
                "The session {id} is in use by another runtime, which chooses its model. Leave out --model and \
                 --base-url, or try again when it has parked."
            );
            return Err(Error::new(ErrorCode::SessionInUse, message));
        }
        Ok(())
    }

    /// A conversation that was held with one endpoint is never sent to another unasked.
    fn check_model_for(&self, standing: &Standing) -> Result<()> {
        if standing.setup.own_provider && self.provider.is_none() {
            let message = "This session has a model endpoint of its own, which is never stored. Give --base-url.";
            return Err(Error::new(ErrorCode::ModelNotConfigured, message));
        }
        self.check_endpoint()
    }

    fn check_endpoint(&self) -> Result<()> {
        match &self.sidecar.default_endpoint {
            _ if self.provider.is_some() => Ok(()),
            Err(absent) if absent.code == ErrorCode::ModelNotConfigured => Err(Error::new(
                absent.code,
                "No model endpoint is configured. Give --base-url, set the key of the model's vendor (OPENAI_API_KEY \
                 or ANTHROPIC_API_KEY), set OPENAI_BASE_URL for another server, or add a provider to tenuto.toml.",
            )),
            endpoint => endpoint.clone(),
        }
    }

    /// The follower answers requests, whoever has the session. The handler only keeps them from being denied unasked.
    fn config(&self, settings: Settings) -> SessionConfig {
        let mut config = SessionConfig::default().on_permission(|_| async { Ok(Verdict::LeaveOpen) });
        config.keep_lost_calls = true;
        config.options.provider = self.provider.clone();
        config.options.settings =
            Settings { model: self.model.clone(), working_directory: self.new_directory.clone(), ..settings };
        config
    }

    fn changes_policy(&self, standing: &Standing) -> bool {
        self.new_directory.is_some() || policy::changes(&self.policy, &standing.setup.settings) != Settings::default()
    }

    /// A sidecar sends a session to another endpoint than its last only once a client has resumed it.
    fn changes_endpoint(&self, standing: &Standing) -> bool {
        let now = self.sidecar.config.endpoint_for(standing.setup.settings.model.as_deref());
        now.ok().map(|(_, reference)| reference) != standing.setup.endpoint
    }

    fn changes_model(&self) -> bool {
        self.model.is_some() || self.provider.is_some()
    }

    fn is_attached(&self, id: &SessionId) -> bool {
        self.client().session(id).is_ok()
    }

    pub fn client(&self) -> &Client {
        &self.sidecar.client
    }
}

/// The workspace is read as soon as a client attaches, so its warnings can come before any run is followed.
async fn show_early_warnings(mut events: Events) {
    while let Ok(event) = events.next().await {
        match event.payload {
            Payload::SessionWarning(warning) if warning.warning_type == "workspace" => {
                notes::warn_once(&warning.message)
            }
            Payload::AssistantMessage(_) => return,
            _ => {}
        }
    }
}
