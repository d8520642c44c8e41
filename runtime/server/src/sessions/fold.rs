//! Reading a log into a state.

use std::collections::HashMap;

use tenuto_engine::{Conversation, State};
use tenuto_protocol::{Payload, Result, SessionId};
use tenuto_store::{Store, replay};

pub(crate) async fn fold(store: &Store, id: &SessionId) -> Result<State> {
    let mut state = store.checkpoint(id).await?.as_deref().and_then(State::from_checkpoint).unwrap_or_default();
    let mut cuts = Vec::new();
    replay(store, id, state.seq(), |event| {
        state.apply(&event);
        if let Payload::Truncated(cut) = event.payload {
            cuts.push(cut.from_seq);
        }
    })
    .await?;
    // A truncation is stored with a checkpoint, so this second reading is needed only after an upgrade.
    if cuts.is_empty() { Ok(state) } else { fold_until(store, id, &cuts, u64::MAX).await }
}

/// Folds the events before the one with the `seq` `end`. `cuts` has the `fromSeq` of each truncation among them.
pub(crate) async fn fold_until(store: &Store, id: &SessionId, cuts: &[u64], end: u64) -> Result<State> {
    let (mut state, mut before) = (State::default(), HashMap::new());
    replay(store, id, 0, |event| {
        let seq = state.seq() + 1;
        if seq >= end {
            return;
        }
        if cuts.contains(&seq) {
            before.insert(seq, Conversation::of(&state));
        }
        state.apply(&event);
        if let Payload::Truncated(cut) = event.payload {
            before.get(&cut.from_seq).cloned().into_iter().for_each(|conversation| state.rewind(conversation));
        }
    })
    .await?;
    Ok(state)
}
