//! Storing a new session that is made of another's events. It can be as long as any log, so it is worked out off the
//! sessions' thread and stored in pieces, between which other sessions write.

use std::sync::Arc;

use tenuto_engine::{Outlook, Output, Session, State};
use tenuto_protocol::{
    Event, EventJson, Lifecycle, LifecycleKind, LifecycleMetadata, Payload, Result, SessionId, SessionState, Settings,
    Setup, Timestamp,
};
use tenuto_store::{Commit, SessionStatus};
use uuid::Uuid;

use super::bug;
use crate::Runtime;

const EVENTS_IN_A_PIECE: usize = 200;

type Piece = Vec<(Arc<Event>, EventJson)>;

pub async fn store(
    runtime: &Runtime,
    id: &SessionId,
    settings: Settings,
    source: Setup,
    events: Vec<Payload>,
) -> Result<()> {
    let now = Timestamp::now();
    let mut fork = Session::new(id.clone(), State::default(), Uuid::new_v4());
    let worked_out = tokio::task::spawn_blocking(move || {
        fork.set_time(now);
        fork.create_fork(settings, source, events);
        (pieces_of(&mut fork), fork.checkpoint())
    });
    let (pieces, checkpoint) = worked_out.await.map_err(|_| bug())?;
    let mut checkpoint = Some(checkpoint);
    let mut key = None;
    let mut after = 0;
    let count = pieces.len();
    for (number, events) in (1..).zip(pieces) {
        let is_last = number == count;
        let state = if is_last { SessionState::Parked } else { SessionState::Idle };
        let status = SessionStatus { state, keeps_claim: !is_last, outlook: Outlook::default() };
        let length = events.len() as u64;
        let checkpoint = if is_last { checkpoint.take() } else { None };
        let commit = Commit {
            session: id.clone(),
            key,
            after,
            events,
            status,
            state_before: None,
            had_stall: false,
            checkpoint,
        };
        match runtime.store.commit(&Arc::new(commit)).await {
            Ok(stored) => key = Some(stored),
            Err(error) => {
                let _ = runtime.store.delete(id).await;
                return Err(error.into());
            }
        }
        after += length;
    }
    let metadata = Some(LifecycleMetadata { start_time: now, modified_time: now });
    runtime.announce(&Lifecycle { kind: LifecycleKind::Created, session_id: id.clone(), metadata });
    runtime.signals.session_changed(id, false);
    Ok(())
}

/// A piece ends only where a turn or a run has ended and the settings are the final ones. So whatever a crash leaves is a
/// sound fork of an earlier point, with no call open.
fn pieces_of(fork: &mut Session) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let mut piece = Piece::new();
    let mut has_final_setup = true;
    let mut follows_an_end = false;
    for output in fork.take_outputs() {
        let Output::Event { event: event @ Event { seq: Some(_), .. }, .. } = output else { continue };
        let ends_run = matches!(event.payload, Payload::RunEnded(_));
        if follows_an_end && !ends_run && has_final_setup && piece.len() >= EVENTS_IN_A_PIECE {
            pieces.push(std::mem::take(&mut piece));
        }
        follows_an_end = ends_run || matches!(event.payload, Payload::TurnEnd(_));
        if let Some(setup) = event.payload.setup() {
            has_final_setup = setup == fork.setup();
        }
        let json = event.encode();
        piece.push((Arc::new(event), json));
    }
    pieces.push(piece);
    pieces
}
