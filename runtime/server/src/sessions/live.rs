use std::collections::HashMap;
use std::sync::Arc;

use tenuto_engine::{Opening, Session, State};
use tenuto_protocol::{ClientId, Error, ErrorCode, Headers, MessageId, Result, Scope, SessionId, Timestamp};
use tenuto_store::SessionKey;
use tenuto_tools::{Rules, ToolContext};
use uuid::Uuid;

use super::audience::{Access, Audience, Guest};
use super::job::Needs;
use super::recent::Recent;
use super::toolbox::{Toolbox, directory_of};
use super::waiters::Waiters;
use crate::Runtime;
use crate::config::Right;
use crate::connection::Connection;
use crate::telemetry::SessionMeter;

/// A loaded session, as a command sees it.
pub(crate) struct Live {
    pub engine: Session,
    pub waiters: Waiters,
    pub recent: Recent,
    /// By the message whose run they are for. They may be credentials, so they are not stored.
    pub request_headers: HashMap<MessageId, Headers>,
    pub(super) toolbox: Toolbox,
    pub(super) meter: SessionMeter,
    /// None until it is stored.
    pub(super) key: Option<SessionKey>,
    pub(super) audience: Audience,
    pub(super) started: Timestamp,
    /// The `seq` of the last event that is known to be committed.
    pub(super) committed: u64,
    /// As last committed: it was cut off, and not stopped, so a server should carry it on.
    pub(super) goes_on: bool,
}

impl Live {
    pub(super) fn new(
        runtime: &Runtime,
        state: State,
        audience: Audience,
        key: Option<SessionKey>,
        started: Timestamp,
        goes_on: bool,
    ) -> Self {
        let meter = SessionMeter::new(&audience.session, &state);
        let mut engine = Session::new(audience.session.clone(), state, Uuid::new_v4());
        let (committed, toolbox) = (engine.seq(), Toolbox::new(runtime));
        let (waiters, recent, request_headers) = Default::default();
        engine.recover(Timestamp::now());
        engine.equip(toolbox.kit());
        engine.rejoin(audience.clients());
        Self { engine, waiters, recent, request_headers, toolbox, meter, key, audience, started, committed, goes_on }
    }

    /// It must come before the command that makes it necessary, or that could start a turn with the old files.
    pub fn read_workspace_again(&mut self) {
        self.toolbox.invalidate();
        self.engine.equip(self.toolbox.kit());
    }

    pub(super) fn take_toolbox_change(&mut self, runtime: &Arc<Runtime>) {
        let Audience { session, access, .. } = &self.audience;
        for warning in self.toolbox.connect(runtime, session, &self.engine.setup().settings, &access.servers) {
            self.engine.warn("workspace", warning);
        }
        self.engine.equip(self.toolbox.kit());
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
            secret_paths,
            secret_variables: config.secret_variables(),
            scratch: runtime.scratch_of(&self.audience.session),
            rules: Rules::parse(&rule_sets, session_rules)?,
        })
    }

    /// Carries on what was cut off, unless a stop has come since.
    pub fn go_on(&mut self) {
        if self.goes_on {
            self.engine.wake();
        }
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

    /// Attaches a client, by a create or a resume, and returns the `seq` after which it gets every event.
    pub fn attach(&mut self, connection: Arc<Connection>, access: Access, mut opening: Opening) -> u64 {
        let seq = self.engine.seq();
        // A client that joins others shares their provider, unless it brings its own.
        let shared = if self.engine.is_active() { self.audience.access.clone() } else { Access::default() };
        self.audience.access = access.or(shared);
        self.read_workspace_again();
        opening.client.since = self.audience.remove(&connection.id).map_or(seq, |before| before.client.since);
        connection.note_joined(&self.audience.session);
        self.audience.guests.push(Guest { connection, client: opening.client.clone() });
        if seq == 0 {
            self.engine.create(opening);
        } else {
            self.engine.resume(opening);
        }
        seq
    }
}
