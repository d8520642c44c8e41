use std::sync::Arc;

use tenuto_engine::Client;
use tenuto_model::{Endpoint, Registry};
use tenuto_protocol::methods::SESSION_EVENT;
use tenuto_protocol::peer::Peer;
use tenuto_protocol::{ClientId, Event, EventJson, SessionId, json};

use super::{OfferedServers, TokenGiver};
use crate::connection::Connection;

/// A session's attached clients, and the credentials that they brought.
#[derive(Clone)]
pub(super) struct Audience {
    pub session: SessionId,
    /// Oldest first, as in the engine.
    pub guests: Vec<Guest>,
    pub access: Access,
}

#[derive(Clone)]
pub(super) struct Guest {
    pub connection: Arc<Connection>,
    pub client: Client,
    /// The providers that it brought, which serve again if those of a later client are lost.
    pub brought: Option<Arc<Access>>,
}

/// How the session reaches its model and its MCP servers. None of this is stored.
#[derive(Clone, Default)]
pub(crate) struct Access {
    pub provider: Option<Endpoint>,
    pub models: Registry,
    /// The clients without which `provider` or `models` would get no tokens.
    pub provider_giver: Option<TokenGiver>,
    pub models_giver: Option<TokenGiver>,
    pub client_name: Option<String>,
    pub servers: OfferedServers,
}

impl Access {
    pub fn has_provider(&self) -> bool {
        self.provider.is_some() || !self.models.is_empty()
    }

    fn givers(&self) -> impl Iterator<Item = &TokenGiver> {
        self.provider_giver.iter().chain(&self.models_giver)
    }

    pub(super) fn or(self, other: Self) -> Self {
        Self {
            provider_giver: if self.provider.is_none() { other.provider_giver } else { self.provider_giver },
            models_giver: if self.models.is_empty() { other.models_giver } else { self.models_giver },
            provider: self.provider.or(other.provider),
            models: if self.models.is_empty() { other.models } else { self.models },
            client_name: self.client_name.or(other.client_name),
            servers: self.servers.or(other.servers),
        }
    }
}

impl Audience {
    pub fn new(session: &SessionId) -> Self {
        Self { session: session.clone(), guests: Vec::new(), access: Access::default() }
    }

    pub fn clients(&self) -> Vec<Client> {
        self.guests.iter().map(|guest| guest.client.clone()).collect()
    }

    pub fn has(&self, client: &ClientId) -> bool {
        self.guests.iter().any(|guest| guest.client.id == *client)
    }

    pub fn peer_of(&self, client: &ClientId) -> Option<&Peer> {
        self.guests.iter().find(|guest| guest.client.id == *client).map(|guest| &guest.connection.peer)
    }

    pub fn remove(&mut self, client: &ClientId) -> Option<Guest> {
        let guest = self.guests.remove(self.guests.iter().position(|guest| guest.client.id == *client)?);
        guest.connection.note_left(&self.session);
        Some(guest)
    }

    /// Drops the session's providers if a client that gave their tokens has gone. They all go, since a model of one
    /// that is missing would otherwise be sent to another. An earlier client's providers take over if they
    /// lead to the same endpoint.
    pub fn drop_lost_providers(&mut self, leads_to_same_endpoint: impl Fn(&Access) -> bool) {
        for giver in self.access.givers().filter(|giver| !self.has(&giver.client)) {
            giver.note_gone();
        }
        let is_lost = |access: &Access| access.givers().any(TokenGiver::is_gone);
        if !is_lost(&self.access) {
            return;
        }
        let mut brought = self.guests.iter().rev().filter_map(|guest| guest.brought.as_deref());
        let earlier = brought.find(|access| !is_lost(access) && leads_to_same_endpoint(access));
        let earlier = earlier.cloned().unwrap_or_default();
        let Access { client_name, servers, .. } = std::mem::take(&mut self.access);
        self.access = Access { client_name, servers, ..earlier };
    }

    /// Goes back to who was attached before a command that could not be stored.
    pub fn restore(&mut self, before: Self) {
        let newcomers = self.guests.iter().filter(|guest| !before.has(&guest.client.id));
        newcomers.for_each(|guest| guest.connection.note_left(&self.session));
        *self = before;
    }

    pub fn dismiss(&mut self) {
        self.guests.drain(..).for_each(|guest| guest.connection.note_left(&self.session));
    }

    pub fn tell<'a>(&self, events: impl Iterator<Item = (&'a Event, &'a EventJson, &'a [ClientId])>) {
        let session = json::encode(&self.session);
        for (event, json, hidden_from) in events {
            for Guest { connection, client, .. } in &self.guests {
                let is_spared = event.seq.is_some_and(|seq| seq <= client.since)
                    || hidden_from.contains(&client.id)
                    || (event.is_delta() && connection.peer.is_behind());
                if !is_spared {
                    let params = [r#"{"sessionId":"#, session.get(), r#","event":"#, json.as_str(), "}"];
                    connection.peer.notify(SESSION_EVENT, &params);
                }
            }
        }
    }
}
