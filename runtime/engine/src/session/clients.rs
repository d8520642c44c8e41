//! Clients coming and going.

use tenuto_protocol::events::{SessionResume, SessionStart};
use tenuto_protocol::{
    Capabilities, ClientId, EndpointRef, Outcome, Payload, RUNTIME_VERSION, SessionContext, SessionStartSource,
    Settings, Setup, UiCapabilities, limits,
};

use super::Session;
use super::settings::merge;
use crate::Client;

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

impl Session {
    pub fn create(&mut self, opening: Opening) {
        self.situation.env.clients.push(opening.client);
        self.volatile_mut().start_hook_due = Some(SessionStartSource::New);
        self.situation.env.access.has_provider = opening.own_provider;
        let setup = self.offered_setup_with(opening.settings);
        self.start(Setup { own_provider: opening.own_provider, endpoint: opening.endpoint, ..setup });
    }

    /// Creates a session that has no client.
    pub fn create_unattended(&mut self, settings: Settings, endpoint: Option<EndpointRef>) {
        self.start(Setup { endpoint, ..self.offered_setup_with(settings) });
    }

    pub(super) fn start(&mut self, setup: Setup) {
        self.record(Payload::SessionStart(Box::new(SessionStart {
            session_id: self.id.clone(),
            version: 1,
            producer: "tenuto".into(),
            copilot_version: RUNTIME_VERSION.into(),
            start_time: self.env.now,
            selected_model: setup.settings.model.clone(),
            reasoning_effort: setup.settings.reasoning_effort.clone(),
            context: context(&setup),
            setup,
        })));
        self.wake();
    }

    pub fn resume(&mut self, opening: Opening) {
        let Opening { client, settings, own_provider, endpoint, continue_pending_work } = opening;
        let session_was_active = self.is_active();
        let could_elicit = self.can_elicit();
        if !session_was_active {
            self.volatile_mut().start_hook_due.get_or_insert(SessionStartSource::Resume);
        }
        self.situation.env.clients.retain(|attached| attached.id != client.id);
        self.situation.env.clients.push(client);

        self.end_calls_if_moving(&settings);
        let mut merged = self.state.setup.settings.clone();
        merge(&mut merged, settings);
        let mut setup = self.offered_setup_with(merged);
        self.situation.env.access.has_provider = own_provider || (session_was_active && self.env.access.has_provider);
        setup.own_provider |= own_provider;
        setup.endpoint = endpoint.or(setup.endpoint);
        setup.approve_all &= session_was_active;
        self.record(Payload::SessionResume(Box::new(SessionResume {
            resume_time: self.env.now,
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

    /// Follows the resume of a host that takes up a stalled session. A call that another host lost, and that is not safe
    /// to repeat, would keep the run waiting for ever, so it is given up unless its result comes soon.
    pub fn give_up_lost_calls_soon(&mut self) {
        if self.state.calls.iter().any(|call| self.is_host_lost(call)) {
            let at = self.env.now.plus_millis(limits::LOST_HOST_GRACE.as_millis() as u64);
            self.volatile_mut().lost_calls_end_at = Some(at);
        }
    }

    /// Takes back the clients that stayed attached while the session was unloaded for being idle.
    pub fn rejoin(&mut self, clients: Vec<Client>) {
        self.set_awake(!clients.is_empty());
        self.replace_clients(clients);
    }

    /// Detaches a client. The session parks when the last has left, unless it runs detached.
    pub fn leave(&mut self, client: &ClientId) {
        let Some(index) = self.env.clients.iter().position(|attached| attached.id == *client) else { return };
        let could_elicit = self.can_elicit();
        self.situation.env.clients.remove(index);
        self.announce_capabilities(could_elicit);
        self.abandon_cleanups(|host| host == client);
        if self.env.clients.is_empty() {
            self.volatile_mut().lost_calls_end_at = None;
        }
        if !self.env.clients.is_empty() {
            self.configure(self.offered_setup());
        } else if self.state.setup.settings.detached != Some(true) {
            self.park();
        }
        self.advance();
    }

    /// Records nothing, since no commit follows a roll-back. The next step stores what these clients offer.
    pub(super) fn replace_clients(&mut self, clients: Vec<Client>) {
        self.situation.env.clients = clients;
        self.volatile_mut().offers_in_doubt = true;
    }

    /// A call must be judged by its host's declaration, never by that of a client whose leaving was not stored.
    pub(super) fn confirm_offers(&mut self) {
        if self.volatile.offers_in_doubt {
            self.volatile_mut().offers_in_doubt = false;
            if self.has_clients() {
                self.configure(self.offered_setup());
            }
        }
    }

    /// An MCP server's tools may become known only after a tool was offered under one of their names.
    pub(super) fn drop_tools_with_taken_names(&mut self) {
        if self.state.setup.tools.iter().any(|tool| self.takes_anothers_name(tool)) {
            let mut setup = self.state.setup.clone();
            setup.tools.retain(|tool| !self.takes_anothers_name(tool));
            self.configure(setup);
        }
    }

    fn offered_setup(&self) -> Setup {
        self.offered_setup_with(self.state.setup.settings.clone())
    }

    /// The stored set-up, with what the attached clients offer. Of two tools with one name the later counts, as its
    /// client is the host.
    pub(super) fn offered_setup_with(&self, settings: Settings) -> Setup {
        let mut tools = settings.deferred_tools.clone().unwrap_or_default();
        tools.retain(|tool| !self.takes_anothers_name(tool));
        tools.iter_mut().for_each(|tool| tool.metadata.get_or_insert_default().deferred = Some(true));
        for client in &self.env.clients {
            tools.retain(|tool| !client.offers(&tool.name));
            tools.extend_from_slice(&client.tools);
        }
        let Setup { own_provider, approve_all, ceiling, .. } = self.state.setup;
        let endpoint = self.state.setup.endpoint.clone();
        let has_approver = self.env.clients.iter().any(|client| client.answers_permissions);
        let has_respondent = self.env.clients.iter().any(|client| client.serves.questions);
        let has_plan_reviewer = self.env.clients.iter().any(|client| client.serves.plans);
        Setup {
            settings,
            tools,
            has_approver,
            has_respondent,
            has_plan_reviewer,
            own_provider,
            endpoint,
            approve_all,
            ceiling,
        }
    }

    fn announce_capabilities(&mut self, could_elicit: bool) {
        let elicitation = self.can_elicit();
        if elicitation != could_elicit {
            self.announce(Payload::CapabilitiesChanged(Capabilities { ui: UiCapabilities { elicitation } }));
        }
    }

    fn close_pending_work(&mut self) {
        self.cancel_handoff();
        self.give_up_calls(|call| !call.is_detached_job());
        self.discard_where(|queued| queued.mail.as_ref().is_some_and(|mail| mail.cut_off));
        self.end_run(Outcome::Aborted, None);
        // The new client would take an idle event for the end of its first message.
        self.volatile_mut().idle_due = None;
    }
}

fn context(setup: &Setup) -> Option<SessionContext> {
    setup.settings.working_directory.clone().map(|cwd| SessionContext { cwd })
}
