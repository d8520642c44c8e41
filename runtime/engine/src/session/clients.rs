//! Clients coming and going.

use std::sync::Arc;

use tenuto_protocol::events::{SessionResume, SessionStart};
use tenuto_protocol::{
    Capabilities, ClientId, EndpointRef, ErrorCode, Outcome, Payload, RUNTIME_VERSION, SessionContext, Settings, Setup,
    ToolSpec, UiCapabilities,
};

use super::Session;
use super::settings::merge;

/// An attached client, and what it offers.
#[derive(Clone, Debug, PartialEq)]
pub struct Client {
    pub id: ClientId,
    pub tools: Arc<[ToolSpec]>,
    pub answers_permissions: bool,
    /// It answers a stopped call once its handler has cleaned up.
    pub cleans_up: bool,
    /// The `seq` at which it attached. It knows nothing of earlier calls, even those that went to its connection.
    pub since: u64,
    pub serves: Serves,
}

/// What else a client answers.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Serves {
    pub hooks: bool,
    pub questions: bool,
    pub forms: bool,
    pub transforms: bool,
}

/// What a create or a resume brings.
#[derive(Clone, Debug)]
pub struct Opening {
    pub client: Client,
    pub settings: Settings,
    pub own_provider: bool,
    /// Where its model calls would go, if that is known.
    pub endpoint: Option<EndpointRef>,
    pub continue_pending_work: bool,
}

impl Client {
    pub(super) fn offers(&self, tool: &str) -> bool {
        self.tools.iter().any(|spec| spec.name == tool)
    }
}

impl Session {
    pub fn create(&mut self, opening: Opening) {
        self.clients.push(opening.client);
        self.start_hook_due = Some("new");
        self.has_provider = opening.own_provider;
        let setup = self.offered_setup_with(opening.settings);
        self.start(Setup { own_provider: opening.own_provider, endpoint: opening.endpoint, ..setup });
    }

    /// Creates a session that has no client.
    pub fn create_unattended(&mut self, settings: Settings, endpoint: Option<EndpointRef>) {
        self.start(Setup { endpoint, ..self.offered_setup_with(settings) });
    }

    fn start(&mut self, setup: Setup) {
        self.record(Payload::SessionStart(Box::new(SessionStart {
            session_id: self.id.clone(),
            version: 1,
            producer: "tenuto".into(),
            copilot_version: RUNTIME_VERSION.into(),
            start_time: self.now,
            selected_model: setup.settings.model.clone(),
            reasoning_effort: setup.settings.reasoning_effort.clone(),
            context: context(&setup),
            setup,
        })));
        self.wake();
    }

    /// Whether a resume now would be warm: a client is attached, or the session is at work without one.
    pub fn is_active(&self) -> bool {
        !self.clients.is_empty() || self.aside.is_some() || (self.awake && self.is_at_work())
    }

    pub fn resume(&mut self, opening: Opening) {
        let Opening { client, settings, own_provider, endpoint, continue_pending_work } = opening;
        let (session_was_active, could_elicit) = (self.is_active(), self.can_elicit());
        self.start_hook_due = self.start_hook_due.or((!session_was_active).then_some("resume"));
        self.clients.retain(|attached| attached.id != client.id);
        self.clients.push(client);

        self.end_calls_if_moving(&settings);
        let mut merged = self.state.setup.settings.clone();
        merge(&mut merged, settings);
        let mut setup = self.offered_setup_with(merged);
        self.has_provider = own_provider || (session_was_active && self.has_provider);
        setup.own_provider |= own_provider;
        setup.endpoint = endpoint.or(setup.endpoint);
        setup.approve_all &= session_was_active;
        self.record(Payload::SessionResume(Box::new(SessionResume {
            resume_time: self.now,
            event_count: self.state.seq,
            continue_pending_work,
            session_was_active,
            selected_model: setup.settings.model.clone(),
            reasoning_effort: setup.settings.reasoning_effort.clone(),
            context: context(&setup),
            setup: (setup != self.state.setup).then_some(setup),
        })));

        self.forget_inspections();
        self.announce_capabilities(could_elicit);
        if !session_was_active && !continue_pending_work {
            self.close_pending_work();
        }
        self.wake();
    }

    /// Takes back the clients that stayed attached while the session was unloaded for being idle.
    pub fn rejoin(&mut self, clients: Vec<Client>) {
        self.awake = !clients.is_empty();
        self.replace_clients(clients);
    }

    /// Detaches a client. The session parks when the last has left, unless it runs detached.
    pub fn leave(&mut self, client: &ClientId) {
        let Some(index) = self.clients.iter().position(|attached| attached.id == *client) else { return };
        let could_elicit = self.can_elicit();
        self.clients.remove(index);
        self.announce_capabilities(could_elicit);
        self.abandon_cleanups(|host| host == client);
        if !self.clients.is_empty() {
            self.configure(self.offered_setup());
        } else if self.state.setup.settings.detached != Some(true) {
            self.park();
        }
        self.advance();
    }

    /// Records nothing, since no commit follows a roll-back. The next step stores what these clients offer.
    pub(super) fn replace_clients(&mut self, clients: Vec<Client>) {
        self.clients = clients;
        self.offers_in_doubt = true;
    }

    /// A call must be judged by its host's declaration, never by that of a client whose leaving was not stored.
    pub(super) fn confirm_offers(&mut self) {
        if std::mem::take(&mut self.offers_in_doubt) && !self.clients.is_empty() {
            self.configure(self.offered_setup());
        }
    }

    pub(super) fn client(&self, id: &ClientId) -> Option<&Client> {
        self.clients.iter().find(|client| client.id == *id)
    }

    fn offered_setup(&self) -> Setup {
        self.offered_setup_with(self.state.setup.settings.clone())
    }

    /// The stored set-up, with what the attached clients offer. Of two tools with one name the later counts, as its
    /// client is the host.
    pub(super) fn offered_setup_with(&self, settings: Settings) -> Setup {
        let mut tools = settings.deferred_tools.clone().unwrap_or_default();
        tools.iter_mut().for_each(|tool| tool.metadata.get_or_insert_default().deferred = Some(true));
        for client in &self.clients {
            tools.retain(|tool| !client.offers(&tool.name));
            tools.extend_from_slice(&client.tools);
        }
        let Setup { own_provider, approve_all, .. } = self.state.setup;
        let endpoint = self.state.setup.endpoint.clone();
        let has_approver = self.clients.iter().any(|client| client.answers_permissions);
        let has_respondent = self.clients.iter().any(|client| client.serves.questions);
        Setup { settings, tools, has_approver, has_respondent, own_provider, endpoint, approve_all }
    }

    fn announce_capabilities(&mut self, could_elicit: bool) {
        let elicitation = self.can_elicit();
        if elicitation != could_elicit {
            self.announce(Payload::CapabilitiesChanged(Capabilities { ui: UiCapabilities { elicitation } }));
        }
    }

    fn close_pending_work(&mut self) {
        self.cancel_handoff();
        for call in self.state.open_calls().cloned().collect::<Vec<_>>() {
            let reason = if call.has_started() { ErrorCode::OutcomeUnknown } else { ErrorCode::NotStarted };
            self.stop_call(&call.id, reason, None);
        }
        self.end_run(Outcome::Aborted, None);
        // The new client would take an idle event for the end of its first message.
        self.idle_due = None;
    }
}

fn context(setup: &Setup) -> Option<SessionContext> {
    setup.settings.working_directory.clone().map(|cwd| SessionContext { cwd })
}
