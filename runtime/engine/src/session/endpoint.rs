//! Whether the session has a model endpoint that was chosen for it.

use tenuto_protocol::{EndpointRef, Setup};

use super::Session;

const LACKS_PROVIDER: &str = "This session was held with a provider of its own, which is never stored, so its runs \
    wait. Resume it with that provider, or switch it to one of the runtime's models.";

impl Session {
    /// Says whether the model can be called while no client is attached.
    pub fn set_credentials(&mut self, available: bool) {
        self.has_credentials = available;
    }

    /// Says whether a client has brought a provider of its own.
    pub fn set_has_provider(&mut self, has_provider: bool) {
        self.has_provider = has_provider;
    }

    /// If so, it calls no model, since the runtime's endpoint was not chosen for this conversation.
    pub fn lacks_provider(&self) -> bool {
        self.state.setup.own_provider && !self.has_provider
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
            self.warn("provider", LACKS_PROVIDER.into());
        }
    }

    /// The model that the session's own agent would be asked with now.
    pub fn model_name(&self) -> Option<&str> {
        self.role().and_then(|role| role.model.as_deref()).or(self.state.setup.settings.model.as_deref())
    }

    /// Whether there is a conversation that could go astray.
    pub fn has_history(&self) -> bool {
        !self.state.context.history.is_empty()
    }

    pub(super) fn has_endpoint(&self) -> bool {
        !self.lacks_provider() && (self.has_credentials || !self.clients.is_empty())
    }
}
