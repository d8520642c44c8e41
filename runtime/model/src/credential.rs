//! Credentials that expire, and so are fetched for each request.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use tenuto_protocol::Secret;

/// Gives an endpoint's key or token. Any caching is the source's own.
pub trait KeySource: Send + Sync {
    /// `refused` is the key that the endpoint has just answered with a 401, which a cache must not give again.
    fn key(&self, refused: Option<Secret>) -> BoxFuture<'_, Result<Secret, KeyFault>>;
}

#[derive(Clone, Debug)]
pub enum KeyFault {
    /// The source will give no more keys, and the call has to wait for another provider.
    Gone,
    /// This attempt failed. The text completes "got no credential:", and holds no secret.
    Failed(String),
}

/// A source, and how what it gives is sent.
#[derive(Clone)]
pub enum Credential {
    /// As the provider's `apiKey` would be.
    ApiKey(Arc<dyn KeySource>),
    /// As its `bearerToken` would be.
    BearerToken(Arc<dyn KeySource>),
}
