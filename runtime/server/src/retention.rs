//! Erasing the sessions that have been finished for longer than the operator keeps them.

use std::sync::Arc;
use std::time::Duration;

use tenuto_protocol::{Result, Timestamp};

use crate::Runtime;

const BETWEEN_ROUNDS: Duration = Duration::from_hours(1);
const AFTER_FAILURE: Duration = Duration::from_secs(10);

pub(crate) async fn keep(runtime: Arc<Runtime>, retention: Duration) {
    loop {
        let round = make_round(&runtime, retention).await;
        let round = round.inspect_err(|error| tracing::debug!("cannot erase old sessions: {error}"));
        tokio::time::sleep(if round.is_ok() { BETWEEN_ROUNDS } else { AFTER_FAILURE }).await;
    }
}

async fn make_round(runtime: &Runtime, retention: Duration) -> Result<()> {
    let cutoff = Timestamp::from_millis(Timestamp::now().millis().saturating_sub(retention.as_millis() as u64));
    loop {
        let expired = runtime.store.expire(cutoff).await?;
        if expired.is_empty() {
            return Ok(());
        }
        for id in &expired {
            runtime.note_deleted(id).await;
        }
    }
}
