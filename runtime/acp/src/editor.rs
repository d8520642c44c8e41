use agent_client_protocol_schema::v1 as acp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tenuto_protocol::peer::Peer;
use tenuto_protocol::{Error, Result, SessionId, json};

/// What the editor said that it can show.
#[derive(Clone, Copy)]
pub struct Abilities {
    pub forms: bool,
    pub notices: bool,
}

/// The editor, as one session speaks to it.
#[derive(Clone)]
pub struct Editor {
    pub peer: Peer,
    pub session: acp::SessionId,
    pub abilities: Abilities,
}

impl Abilities {
    pub fn of(client: &acp::ClientCapabilities) -> Self {
        Self {
            forms: client.elicitation.as_ref().is_some_and(|elicitation| elicitation.form.is_some()),
            notices: client.session.as_ref().is_some_and(|session| session.notices.is_some()),
        }
    }
}

impl Editor {
    pub fn new(peer: Peer, session: &SessionId, abilities: Abilities) -> Self {
        Self { peer, session: acp::SessionId::new(session.as_str()), abilities }
    }

    pub fn update(&self, update: acp::SessionUpdate) {
        let params = json::encode(&acp::SessionNotification::new(self.session.clone(), update));
        self.peer.notify("session/update", &[params.get()]);
    }

    /// Adds to the agent's message with this id.
    pub fn say(&self, message: &str, text: &str) {
        self.update(acp::SessionUpdate::AgentMessageChunk(chunk(message, text)));
    }

    /// Tells the person something that is no part of the conversation.
    pub fn notice(&self, severity: acp::NoticeSeverity, text: &str) {
        if self.abilities.notices {
            self.update(acp::SessionUpdate::Notice(acp::Notice::new(severity, text)));
        } else {
            let text = format!("\n\n(Tenuto: {text})\n\n");
            self.update(acp::SessionUpdate::AgentMessageChunk(acp::ContentChunk::new(text.into())));
        }
    }

    pub fn warn(&self, text: &str) {
        self.notice(acp::NoticeSeverity::Warning, text);
    }

    /// Dropping the future withdraws the request.
    pub async fn ask<T: DeserializeOwned>(&self, method: &str, params: &impl Serialize) -> Result<T> {
        let reply = self.peer.call_until_dropped(method, json::encode(params).get()).await?;
        serde_json::from_str(reply.get())
            .map_err(|cause| Error::invalid_params(format!("The reply to {method} is unreadable: {cause}.")))
    }
}

pub fn chunk(message: &str, text: &str) -> acp::ContentChunk {
    acp::ContentChunk::new(text.into()).message_id(acp::MessageId::new(message))
}
