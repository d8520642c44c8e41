//! Reading a log into a state.

use tenuto_engine::{Refold, State};
use tenuto_protocol::{Payload, SessionId};
use tenuto_store::{Store, StoreResult, replay};

pub(super) struct Folded {
    pub state: State,
    /// How many events had to be read, beyond the checkpoint.
    pub events_read: u64,
}

pub(crate) async fn fold(store: &Store, id: &SessionId) -> StoreResult<State> {
    Ok(fold_counting(store, id).await?.state)
}

pub(super) async fn fold_counting(store: &Store, id: &SessionId) -> StoreResult<Folded> {
    let mut state = store.checkpoint(id).await?.as_deref().and_then(State::from_checkpoint).unwrap_or_default();
    let checkpointed = state.seq();
    let mut cuts = Vec::new();
    replay(store, id, checkpointed, |event| {
        state.apply(&event);
        if let Payload::Truncated(cut) = event.payload {
            cuts.push(cut.from_seq);
        }
    })
    .await?;
    // A truncation is stored with a checkpoint, so this second reading is needed only after an upgrade.
    if !cuts.is_empty() {
        state = fold_until(store, id, Refold::new(cuts), u64::MAX).await?;
    }
    Ok(Folded { events_read: state.seq() - checkpointed, state })
}

/// Folds the events before the one with the `seq` `end`.
pub(crate) async fn fold_until(store: &Store, id: &SessionId, mut refold: Refold, end: u64) -> StoreResult<State> {
    replay(store, id, 0, |event| {
        if event.seq.is_some_and(|seq| seq < end) {
            refold.apply(&event);
        }
    })
    .await?;
    Ok(refold.finish())
}
