//! The bearer tokens that a client gives for the providers that it brought.

use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use tenuto_model::{Credential, KeyFault, KeySource};
use tenuto_protocol::methods::GET_PROVIDER_TOKEN;
use tenuto_protocol::peer::Peer;
use tenuto_protocol::{
    ClientId, ErrorCode, ProviderConfig, ProviderToken, ProviderTokenParams, Secret, SessionId, json,
};
use tokio_util::sync::CancellationToken;

use crate::connection::Connection;

const DEADLINE: Duration = Duration::from_secs(60);

/// A client, as the source of one session's tokens.
#[derive(Clone)]
pub(crate) struct TokenGiver {
    pub client: ClientId,
    session: SessionId,
    peer: Peer,
    /// It is cancelled once the client has left the session or lost its connection.
    gone: CancellationToken,
}

struct ProviderTokens {
    giver: TokenGiver,
    provider_name: String,
}

impl TokenGiver {
    pub fn new(connection: &Connection, session: &SessionId) -> Self {
        Self {
            client: connection.id.clone(),
            session: session.clone(),
            peer: connection.peer.clone(),
            gone: CancellationToken::new(),
        }
    }

    /// Gives `None` for a provider that does not ask for tokens.
    pub fn credential_for(&self, name: &str, provider: &ProviderConfig) -> Option<Credential> {
        if provider.has_bearer_token_provider != Some(true) {
            return None;
        }
        Some(Credential::BearerToken(Arc::new(ProviderTokens { giver: self.clone(), provider_name: name.into() })))
    }

    pub fn is_gone(&self) -> bool {
        self.gone.is_cancelled()
    }

    /// Ends the requests for tokens that are under way, and refuses later ones.
    pub fn note_gone(&self) {
        self.gone.cancel();
    }
}

impl ProviderTokens {
    async fn ask(&self) -> Result<Secret, KeyFault> {
        let TokenGiver { session, peer, .. } = &self.giver;
        let params = ProviderTokenParams { session_id: session.clone(), provider_name: self.provider_name.clone() };
        let asked = peer.call_until_dropped(GET_PROVIDER_TOKEN, json::encode(&params).get());
        let failed = |cause: &str| KeyFault::Failed(format!("the client's token provider {cause}"));
        match tokio::time::timeout(DEADLINE, asked).await {
            // The parser's complaint is left out, since it could quote the token.
            Ok(Ok(reply)) => match serde_json::from_str(reply.get()) {
                Ok(ProviderToken { token }) => Ok(token),
                Err(_) => Err(failed("gave something other than text")),
            },
            Ok(Err(error)) if error.code == ErrorCode::ConnectionLost => {
                self.giver.note_gone();
                Err(KeyFault::Gone)
            }
            Ok(Err(error)) => Err(failed(&format!("failed ({:.500})", error.message))),
            Err(_) => Err(failed(&format!("gave no answer in {DEADLINE:?}"))),
        }
    }
}

impl KeySource for ProviderTokens {
    fn key(&self, _: Option<Secret>) -> BoxFuture<'_, Result<Secret, KeyFault>> {
        let asked = async {
            tokio::select! {
                biased;
                () = self.giver.gone.cancelled() => Err(KeyFault::Gone),
                token = self.ask() => token,
            }
        };
        asked.boxed()
    }
}
