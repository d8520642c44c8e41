//! Changes to a session's stored set-up, and notes for its log.

use tenuto_protocol::events::{Configured, ModelChange, SessionError, SessionInfo, SessionWarning, TitleChanged};
use tenuto_protocol::{EventId, LogLevel, Payload, Settings, Setup};

use super::Session;

impl Session {
    pub fn setup(&self) -> &Setup {
        &self.state.setup
    }

    pub fn update(&mut self, settings: Settings) {
        let title = settings.name.clone();
        let mut setup = self.state.setup.clone();
        let changes_tools = settings.deferred_tools.is_some();
        merge(&mut setup.settings, settings);
        self.configure(if changes_tools { self.offered_setup_with(setup.settings) } else { setup });
        if let Some(title) = title {
            self.announce(Payload::TitleChanged(TitleChanged { title }));
        }
        self.advance();
    }

    pub fn switch_model(&mut self, new_model: String, reasoning_effort: Option<String>) {
        let previous_model = self.state.setup.settings.model.clone();
        self.record(Payload::ModelChange(ModelChange { new_model, previous_model, reasoning_effort }));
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

    pub fn warn(&mut self, warning_type: &str, message: String) {
        self.announce(Payload::SessionWarning(SessionWarning { warning_type: warning_type.into(), message }));
    }

    pub(super) fn configure(&mut self, setup: Setup) {
        if setup != self.state.setup {
            self.record(Payload::Configured(Box::new(Configured { setup })));
        }
    }
}

/// An option that is left out keeps its stored value.
pub fn merge(stored: &mut Settings, given: Settings) {
    let old = std::mem::take(stored);
    *stored = Settings {
        model: given.model.or(old.model),
        reasoning_effort: given.reasoning_effort.or(old.reasoning_effort),
        system_message: given.system_message.or(old.system_message),
        working_directory: given.working_directory.or(old.working_directory),
        streaming: given.streaming.or(old.streaming),
        available_tools: given.available_tools.or(old.available_tools),
        excluded_tools: given.excluded_tools.or(old.excluded_tools),
        default_agent: given.default_agent.filter(|agent| agent.excluded_tools.is_some()).or(old.default_agent),
        deferred_tools: given.deferred_tools.or(old.deferred_tools),
        permissions: given.permissions.or(old.permissions),
        permission_timeout_ms: given.permission_timeout_ms.or(old.permission_timeout_ms),
        detached: given.detached.or(old.detached),
        infinite_sessions: given.infinite_sessions.or(old.infinite_sessions),
        handoff: given.handoff.or(old.handoff),
        labels: given.labels.or(old.labels),
        name: given.name.or(old.name),
    };
}
