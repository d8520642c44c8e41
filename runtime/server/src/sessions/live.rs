use std::collections::HashMap;
use std::sync::Arc;

use tenuto_engine::{Opening, Session, State};
use tenuto_protocol::{ClientId, Headers, MessageId, Result, SessionId, Timestamp};
use tenuto_store::{Store, replay};
use uuid::Uuid;

use super::audience::{Access, Audience, Guest};
use super::job::Needs;
use super::recent::Recent;
use super::waiters::Waiters;
use crate::connection::Connection;

/// A loaded session, as a command sees it.
pub(crate) struct Live {
    pub engine: Session,
    pub waiters: Waiters,
    pub recent: Recent,
    /// By the message whose run they are for. They may be credentials, so they are not stored.
    pub request_headers: HashMap<MessageId, Headers>,
    pub(super) audience: Audience,
    pub(super) started: Timestamp,
    /// The `seq` of the last event that is known to be committed.
    pub(super) committed: u64,
    /// As last committed: it was cut off, and not stopped, so a server should carry it on.
    pub(super) goes_on: bool,
}

impl Live {
    pub(super) fn new(state: State, audience: Audience, started: Timestamp, goes_on: bool) -> Self {
        let mut engine = Session::new(audience.session.clone(), state, Uuid::new_v4());
        let committed = engine.seq();
        engine.recover(Timestamp::now());
        engine.rejoin(audience.clients());
        let (waiters, recent, request_headers) = Default::default();
        Self { engine, waiters, recent, request_headers, audience, started, committed, goes_on }
    }

    /// Carries on what was cut off, unless a stop has come since.
    pub fn go_on(&mut self) {
        if self.goes_on {
            self.engine.wake();
        }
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
        self.audience.access = Access {
            provider: access.provider.or(shared.provider),
            client_name: access.client_name.or(shared.client_name),
        };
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

pub(crate) async fn fold(store: &dyn Store, id: &SessionId) -> Result<State> {
    let mut state = store.checkpoint(id).await?.as_deref().and_then(State::from_checkpoint).unwrap_or_default();
    replay(store, id, state.seq(), |event| state.apply(&event)).await?;
    Ok(state)
}
