//! A way to stand between a [`Store`](crate::Store) and its database.

use async_trait::async_trait;
use tenuto_protocol::SessionId;

use crate::{Commit, StoreResult};

/// One call of a [`Store`](crate::Store)'s method that reaches the database.
#[derive(Clone, Copy)]
pub enum Operation<'a> {
    Claim(&'a SessionId),
    Commit(&'a Commit),
    /// This is also what `abandon` does.
    Release(&'a SessionId),
    Delete(&'a SessionId),
    /// Any other write, such as one of mail or of a relay.
    Write,
    Read,
}

/// An interceptor sees every operation, and may delay it or make it fail.
#[async_trait]
pub trait Interceptor: Send + Sync {
    /// Runs first. If it fails, the database is not asked and the caller gets the error.
    async fn before(&self, _operation: Operation<'_>) -> StoreResult<()> {
        Ok(())
    }

    /// Runs once the operation has succeeded. If it fails, the caller gets the error although the work is done.
    async fn after(&self, _operation: Operation<'_>) -> StoreResult<()> {
        Ok(())
    }
}
