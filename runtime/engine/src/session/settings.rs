//! Changes to a session's stored set-up, and notes for its log.

use tenuto_protocol::events::{Configured, ModelChange, SessionError, SessionInfo, SessionWarning, TitleChanged};
use tenuto_protocol::{EndpointRef, ErrorCode, EventId, LogLevel, Payload, Settings, Setup, SwitchModelParams};

use super::Session;

impl Session {
    pub fn update(&mut self, settings: Settings) {
        let title = settings.name.clone();
        self.end_calls_if_moving(&settings);
        let mut setup = self.state.setup.clone();
        let changes_tools = settings.deferred_tools.is_some();
        merge(&mut setup.settings, settings);
        self.forget_inspections();
        self.configure(if changes_tools { self.offered_setup_with(setup.settings) } else { setup });
        if let Some(title) = title {
            self.announce(Payload::TitleChanged(TitleChanged { title }));
        }
        self.advance();
    }

    pub fn switch_model(&mut self, params: SwitchModelParams) {
        let SwitchModelParams { model_id: new_model, reasoning_effort, model_capabilities, .. } = params;
        let previous_model = self.state.setup.settings.model.clone();
        self.record(Payload::ModelChange(ModelChange {
            new_model,
            previous_model,
            reasoning_effort,
            model_capabilities,
        }));
        self.advance();
    }

    pub fn deselect_agent(&mut self) {
        let mut setup = self.state.setup.clone();
        setup.settings.agent = None;
        self.configure(setup);
    }

    /// Requests that are already open stay open.
    pub fn set_approve_all(&mut self, approve_all: bool) {
        self.configure(Setup { approve_all, ..self.state.setup.clone() });
    }

    pub fn log(&mut self, level: LogLevel, message: String, ephemeral: bool) -> EventId {
        let kind = String::from("notification");
        let payload = match level {
            LogLevel::Info => Payload::SessionInfo(SessionInfo { info_type: kind, message }),
            LogLevel::Warning => Payload::SessionWarning(SessionWarning { warning_type: kind, message }),
            LogLevel::Error => Payload::SessionError(SessionError {
                error_type: kind,
                message,
                error_code: None,
                status_code: None,
                originating_message_id: None,
            }),
        };
        if ephemeral { self.announce(payload) } else { self.record(payload) }
    }

    /// Sends the clients a notice that the driver has made. Nothing that would be stored can come this way.
    pub fn pass_on(&mut self, notice: Payload) {
        self.announce(notice);
    }

    pub fn warn(&mut self, warning_type: &str, message: String) {
        self.announce(Payload::SessionWarning(SessionWarning { warning_type: warning_type.into(), message }));
    }

    /// A client has named one of the runtime's models, in place of the session's own provider.
    pub fn give_up_own_provider(&mut self) {
        self.configure(Setup { own_provider: false, endpoint: None, ..self.state.setup.clone() });
        self.advance();
    }

    /// Stores where the conversation goes, if that has changed.
    pub fn note_endpoint(&mut self, endpoint: EndpointRef) {
        if self.state.setup.endpoint.as_ref() != Some(&endpoint) {
            self.configure(Setup { endpoint: Some(endpoint), ..self.state.setup.clone() });
        }
    }

    pub fn warn_if_it_lacks_provider(&mut self) {
        if self.lacks_provider() {
            let message = "This session was held with a provider of its own, which is never stored, so its runs wait. \
                           Resume it with that provider, or switch it to one of the runtime's models.";
            self.warn("provider", message.into());
        }
    }

    /// A built-in call that has yet to start was meant, and perhaps approved, for the directory as it was.
    pub(super) fn end_calls_if_moving(&mut self, given: &Settings) {
        if given.working_directory.is_some() && given.working_directory != self.state.setup.settings.working_directory {
            for id in self.state.open_call_ids(|call| self.effect_of_builtin(call).is_some() && !call.has_started()) {
                self.stop_call(&id, ErrorCode::NotStarted, None);
            }
        }
    }

    pub(super) fn configure(&mut self, setup: Setup) {
        if setup != self.state.setup {
            self.record(Payload::Configured(Box::new(Configured { setup })));
        }
    }
}

/// An option that is left out keeps its stored value.
pub fn merge(stored: &mut Settings, mut given: Settings) {
    macro_rules! merged {
        ($($field:ident),*) => { Settings { $($field: given.$field.or(stored.$field.take())),* } };
    }
    given.custom_agents.iter_mut().flatten().for_each(|agent| drop(crate::strip_agent(agent)));
    given.default_agent.take_if(|agent| agent.excluded_tools.is_none());
    *stored = merged! {
        model, reasoning_effort, model_capabilities, system_message, working_directory, streaming, available_tools,
        excluded_tools, default_agent, deferred_tools, permissions, permission_timeout_ms, permission_rules, sandbox,
        budget, hooks, detached, infinite_sessions, handoff, labels, name, custom_agents, agent, excluded_builtin_agents,
        skip_custom_instructions, instruction_directories, enable_config_discovery, enable_skills, skill_directories,
        disabled_skills, disabled_mcp_servers, require_workspace_trust, prices, retry_for_ms, fallback_models,
        reply_while_waiting, job_lifetime_ms, include_sub_agent_streaming_events, enable_file_change_tracking
    };
}
