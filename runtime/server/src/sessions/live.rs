use std::collections::HashMap;
use std::sync::Arc;

use tenuto_engine::{ModelAccess, Opening, Printed, Session};
use tenuto_protocol::{
    CallId, ClientId, Error, ErrorCode, Headers, MessageId, Result, Scope, Secret, SessionId, Settings, Timestamp,
};
use tenuto_store::{Granted, SessionKey};
use tenuto_tools::{Rules, ToolContext};
use tokio_util::task::TaskTracker;
use uuid::Uuid;

use super::audience::{Access, Audience, Guest};
use super::clock::Clock;
use super::errand::Needs;
use super::fold::Folded;
use super::recent::Recent;
use super::route::Route;
use super::toolbox::{Toolbox, directory_of};
use super::waiters::Waiters;
use crate::config::Right;
use crate::connection::Connection;
use crate::telemetry::SessionMeter;
use crate::{Config, Runtime, Unattended, rights};

/// A loaded session, as a command sees it.
pub(crate) struct Live {
    pub engine: Session,
    pub waiters: Waiters,
    pub recent: Recent,
    /// By the message whose run they are for. They may be credentials, so they are not stored.
    pub request_headers: HashMap<MessageId, Headers>,
    /// The calls of its seat's tools that are under way. A stop cannot cut one off, so its reply waits for them.
    pub seat_calls: TaskTracker,
    /// The `seq` that the stored checkpoint is of.
    pub(super) checkpointed_seq: u64,
    pub(super) toolbox: Toolbox,
    pub(super) tracker: std::sync::OnceLock<tenuto_tools::rewind::Tracker>,
    pub(super) meter: SessionMeter,
    /// None until it is stored.
    pub(super) key: Option<SessionKey>,
    pub(super) audience: Audience,
    pub(super) started: Timestamp,
    /// The `seq` of the last event that is known to be committed.
    pub(super) committed: u64,
    /// As last committed: it was cut off, and not stopped, so a server should carry it on.
    pub(super) goes_on: bool,
    /// The store may have a stall of this session.
    pub(super) has_stall: bool,
    pub(super) clock: Clock,
    /// The commands that the log showed running. Recovery may have ended them, and then their files have to go.
    pub(super) commands_at_load: Vec<CallId>,
}

impl Live {
    pub(super) fn new(
        runtime: &Runtime,
        Folded { state, events_read }: Folded,
        audience: Audience,
        claim: Option<Granted>,
        outputs: Vec<(CallId, Printed)>,
    ) -> Self {
        let meter = SessionMeter::new(&audience.session, &state);
        let mut engine = Session::new(audience.session.clone(), state, Uuid::new_v4());
        let (committed, toolbox) = (engine.seq(), Toolbox::new(runtime));
        engine.set_model_access(ModelAccess { has_provider: audience.access.has_provider(), works_unattended: false });
        engine.set_has_turn(runtime.quotas.runs.has(&audience.session));
        engine.set_ceiling(runtime.options.config.budget());
        let clock = Clock::start();
        engine.recover(clock.now(), toolbox.resources(), &outputs);
        if let Some(crashes) = claim.as_ref().and_then(|claim| claim.crash_loop) {
            tracing::error!("{crashes} runtimes in a row died in the same step of this session, so its run fails");
            engine.end_crash_loop(crashes);
        }
        engine.rejoin(audience.clients());
        Self {
            engine,
            waiters: Waiters::default(),
            recent: Recent::default(),
            request_headers: HashMap::new(),
            seat_calls: TaskTracker::new(),
            checkpointed_seq: committed - events_read,
            toolbox,
            tracker: Default::default(),
            meter,
            key: claim.as_ref().map(|claim| claim.key),
            audience,
            started: claim.as_ref().map_or(clock.now(), |claim| claim.started),
            committed,
            goes_on: claim.as_ref().is_some_and(|claim| claim.goes_on),
            has_stall: claim.is_some_and(|claim| claim.has_stall),
            clock,
            commands_at_load: outputs.into_iter().map(|(call, _)| call).collect(),
        }
    }

    /// It must come before the command that makes it necessary, or that could start a turn with the old files.
    pub fn read_workspace_again(&mut self) {
        self.toolbox.invalidate();
        self.engine.equip(self.toolbox.resources());
    }

    /// An agent's file names models in words that mean something else at another endpoint.
    pub fn choose_agents_models_again(&mut self) {
        if self.toolbox.has_agents_with_models() {
            self.read_workspace_again();
        }
    }

    /// From now on, MCP servers that want a token wait for this client's answer, if it is attached.
    pub fn add_token_giver(&mut self, client: ClientId) {
        if self.is_attached(&client) {
            self.toolbox.add_token_giver(client);
            self.engine.equip(self.toolbox.resources());
        }
    }

    /// Says whether the request was still open.
    pub fn give_token(&self, request: &str, token: Option<Secret>) -> bool {
        self.toolbox.token_host.answer(request, token)
    }

    pub(super) fn take_toolbox_change(&mut self, runtime: &Arc<Runtime>) {
        let Audience { session, access, .. } = &self.audience;
        for warning in self.toolbox.connect(runtime, session, self.engine.setup(), &access.servers) {
            self.engine.warn("workspace", warning);
        }
        for notice in self.toolbox.token_host.take_notices() {
            self.engine.pass_on(notice);
        }
        self.engine.equip(self.toolbox.resources());
    }

    pub(super) fn tool_context(&self, runtime: &Runtime) -> Result<ToolContext> {
        let (config, settings) = (&runtime.options.config, &self.engine.setup().settings);
        let (own_rules, session_rules) = self.engine.rules();
        let rule_sets: Vec<_> = std::iter::once(&config.policy.rules).chain(own_rules).collect();
        let directory = directory_of(settings);
        if config.tenant.has(Right::Tools) {
            config.workspaces.authorise(&directory, Scope::Owner)?;
        }
        let secret_paths = runtime.hidden_from_tools_in(&directory).map_err(|cause| {
            let message = format!("The sandbox cannot be set up: {cause}. Let the runtime's user list `/`.");
            Error::new(ErrorCode::Internal, message)
        })?;
        Ok(ToolContext {
            directory,
            sandbox: config.policy.sandbox_for(settings),
            secret_variables: config.secret_variables(),
            scratch: runtime.scratch_of(&self.audience.session),
            baselines: runtime.options.home.join("sandbox"),
            rules: Rules::parse(&rule_sets, session_rules)?.with_secret_paths(&secret_paths),
            secret_paths,
            is_read_only: false,
        })
    }

    pub fn access(&self) -> &Access {
        &self.audience.access
    }

    pub fn route(&self, model: Option<&str>, config: &Config) -> Result<Route> {
        if self.engine.lacks_provider() {
            let message = "This session was held with a provider of its own. Resume it with that provider.";
            return Err(Error::new(ErrorCode::ModelNotConfigured, message));
        }
        Route::find(model, &self.audience.access, config, self.engine.setup().endpoint.as_ref())
    }

    /// Tells the engine whether it may call the model, with a client and without one.
    pub(super) fn offer_endpoint(&mut self, runtime: &Runtime) {
        let config = &runtime.options.config;
        let setup = self.engine.setup();
        self.audience.drop_lost_providers(|earlier| {
            let route = Route::find(self.engine.model_name(), earlier, config, setup.endpoint.as_ref());
            route.is_ok_and(|route| setup.endpoint.as_ref().is_some_and(|last| last.origin == route.reference.origin))
        });
        let has_provider = self.audience.access.has_provider();
        // A sidecar belongs to one program, and the state folder may hold the sessions of others.
        let is_same_endpoint = || match &setup.endpoint {
            Some(last_used) => {
                config.endpoint_for(self.engine.model_name()).is_ok_and(|(_, now)| now.origin == last_used.origin)
            }
            None => !self.engine.has_history(),
        };
        let lends_endpoint = match runtime.options.unattended {
            Unattended::Never => false,
            Unattended::WhenWoken { .. } => is_same_endpoint(),
            Unattended::Always => true,
        };
        let may_borrow = !setup.own_provider && lends_endpoint && config.default_endpoint().is_ok();
        self.engine.set_model_access(ModelAccess { has_provider, works_unattended: has_provider || may_borrow });
    }

    /// Comes before a command that sets the session to work, and refuses it if the tenant has no room.
    pub fn admit_work(&mut self, runtime: &Runtime) -> Result<()> {
        runtime.quotas.admit_work(self.id())?;
        self.engine.set_has_turn(true);
        Ok(())
    }

    /// Stores the endpoint in the commit that comes before a model call, or that holds a client's choice of model.
    pub(super) fn note_endpoint(&mut self, config: &Config) {
        if (self.has_clients() || self.engine.is_calling_model())
            && let Ok(route) = self.route(self.engine.model_name(), config)
        {
            self.engine.note_endpoint(route.reference);
        }
    }

    /// Takes from a worker whatever its lead may not do.
    pub fn hold_to(&mut self, limits: &Settings) {
        let own = &self.engine.setup().settings;
        let narrowed = rights::within(own, limits);
        if narrowed != *own {
            self.read_workspace_again();
            self.engine.update(Settings { name: None, ..narrowed });
        }
    }

    /// Carries on what was cut off, unless a stop has come since.
    pub fn go_on(&mut self) {
        if self.goes_on {
            self.engine.wake();
        }
    }

    /// Whether a host that attached now would be the one to carry the work on.
    pub fn is_free_for_host(&self) -> bool {
        self.engine.outlook(self.goes_on).stall.is_some_and(|stall| !stall.held)
    }

    pub fn id(&self) -> &SessionId {
        &self.audience.session
    }

    pub fn has_clients(&self) -> bool {
        !self.audience.guests.is_empty()
    }

    pub(super) fn meets(&self, needs: Needs) -> bool {
        self.has_clients() || needs.is_met_unattended(self.engine.setup().settings.detached == Some(true))
    }

    pub fn is_attached(&self, client: &ClientId) -> bool {
        self.audience.has(client)
    }

    pub fn detach(&mut self, runtime: &Runtime, client: &ClientId) {
        self.audience.remove(client);
        self.toolbox.token_host.remove_listener(client);
        self.offer_endpoint(runtime);
        self.engine.leave(client);
    }

    /// Attaches a client, by a create or a resume, and returns the `seq` after which it gets every event.
    pub fn attach(&mut self, connection: Arc<Connection>, access: Access, mut opening: Opening) -> u64 {
        let seq = self.engine.seq();
        let brought = if access.has_provider() { Some(Arc::new(access.clone())) } else { None };
        // A client that joins others shares their provider, unless it brings its own.
        let shared = if self.engine.is_active() { self.audience.access.clone() } else { Access::default() };
        self.audience.access = access.or(shared);
        let stored = self.engine.setup();
        if self.audience.access.has_provider() || !stored.own_provider {
            let model = opening.settings.model.as_deref().or(stored.settings.model.as_deref());
            let config = &connection.runtime().options.config;
            let route = Route::find(model, &self.audience.access, config, stored.endpoint.as_ref());
            opening.endpoint = route.ok().map(|route| route.reference);
        }
        self.read_workspace_again();
        opening.client.since = self.audience.remove(&connection.id).map_or(seq, |before| before.client.since);
        connection.note_joined(&self.audience.session);
        self.audience.guests.push(Guest { connection, client: opening.client.clone(), brought });
        if seq == 0 {
            self.engine.create(opening);
        } else {
            self.engine.resume(opening);
        }
        seq
    }
}
