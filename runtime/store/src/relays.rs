//! Commands that one runtime leaves for another, which has the session.

use crate::{Operation, RelayId, Store, StoreResult, Tracking};

/// A command that waits in the store. Dropping this withdraws the command.
pub struct SentRelay {
    store: Store,
    id: RelayId,
    is_withdrawn: bool,
}

impl SentRelay {
    pub(crate) fn new(store: Store, id: RelayId) -> Self {
        Self { store, id, is_withdrawn: false }
    }

    /// Looks for the recipient's verdict.
    pub async fn track(&self) -> StoreResult<Tracking> {
        let id = self.id;
        self.store.query(move |tables| tables.track(id)).await
    }

    /// Removes the command, and returns whether the recipient had taken it.
    pub async fn withdraw(mut self) -> StoreResult<bool> {
        let id = self.id;
        let was_taken = self.store.write(Operation::Write, move |tables| tables.withdraw(id)).await?;
        self.is_withdrawn = true;
        Ok(was_taken)
    }
}

impl Drop for SentRelay {
    fn drop(&mut self) {
        let id = self.id;
        if !self.is_withdrawn {
            self.store.write_unobserved(move |tables| tables.withdraw(id));
        }
    }
}
