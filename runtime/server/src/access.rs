//! Who may do what. Every front's requests pass [`check`] in the routing table, and no front has rules of its own.

use std::sync::Arc;

use subtle::ConstantTimeEq;
use tenuto_protocol::{Error, ErrorCode, Grant, Result, Scope, Secret, json};

use crate::Node;
use crate::config::Token;
use crate::transport::owner_token;

/// The tokens that open a front. With none, whoever reaches it is the owner.
#[derive(Clone, Default)]
pub struct Keys(Arc<[Token]>);

impl Keys {
    /// The owner's token, made if there is none, and those of `tenuto.toml`.
    pub fn load(node: &Node) -> Result<Self> {
        let (runtime, tenant) = (&node.operator, node.operator.tenant().name.clone());
        let owner = Token { secret: owner_token(&runtime.options.home)?, scope: Scope::Owner, name: None, tenant };
        let named = runtime.options.config.tokens()?;
        if let Some(twin) = named.iter().find(|token| token.secret.expose() == owner.secret.expose()) {
            let name = twin.name.as_deref().unwrap_or_default();
            let message = format!("The token `{name}` is the same as the owner's. Give each its own value.");
            return Err(Error::new(ErrorCode::InvalidConfig, message));
        }
        Ok(Self(named.iter().cloned().chain([owner]).collect()))
    }

    pub fn are_needed(&self) -> bool {
        !self.0.is_empty()
    }

    /// Stock SDKs match on the words in capitals.
    pub(crate) fn open(&self, node: &Node, given: Option<&Secret>) -> Result<Grant> {
        let grant = |scope, name, tenant: &str| Grant {
            scope,
            name,
            tenant: tenant.into(),
            read_only: node.operator.is_read_only(),
        };
        let fits = |token: &&Token| {
            given.is_some_and(|given| token.secret.expose().as_bytes().ct_eq(given.expose().as_bytes()).into())
        };
        match self.0.iter().find(fits) {
            Some(token) => Ok(grant(token.scope, token.name.clone(), &token.tenant)),
            None if self.are_needed() => Err(Error::new(
                ErrorCode::AuthenticationFailed,
                "AUTHENTICATION_FAILED: the token is wrong or missing. Send one of the runtime's tokens.",
            )),
            None if given.is_none() => Ok(grant(Scope::Owner, None, &node.operator.tenant().name)),
            None => Err(Error::new(
                ErrorCode::AuthenticationNotConfigured,
                "AUTHENTICATION_NOT_CONFIGURED: this runtime has no token. Send none, or start it with one.",
            )),
        }
    }
}

/// Anything that needs more than a viewer's scope is a write.
pub(crate) fn check(grant: &Grant, needed: Scope, what: &str) -> Result<()> {
    if grant.read_only && needed > Scope::Viewer {
        let message = format!("The runtime is read-only, so it refuses {what}. Start it without read-only mode.");
        return Err(Error::new(ErrorCode::ReadOnly, message));
    }
    if grant.scope < needed {
        let (needed, held) = (json::encode(&needed), json::encode(&grant.scope));
        let message = format!("{what} needs the scope {needed}, and this token has {held}. Use another token.");
        return Err(Error::new(ErrorCode::Forbidden, message));
    }
    Ok(())
}
