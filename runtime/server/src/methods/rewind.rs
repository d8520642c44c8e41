//! Listing rewind points, previewing a rewind, and asking for one.

use std::sync::Arc;

use tenuto_engine::Situation;
use tenuto_protocol::*;
use tenuto_tools::rewind::{History, Plan};

use super::Caller;
use super::history::{find_cut, read_outline};
use super::reports::inspect;
use crate::Runtime;
use crate::command::{Command, Reply};
use crate::rewind::survey::Survey;
use crate::rewind::{on_disk, unreadable};
use crate::sessions::{Rewinding, Truncation, bug, fold_until};

struct Standing {
    tracks_files: bool,
    is_at_rest: bool,
    began: Timestamp,
}

fn standing(session: &Situation) -> Standing {
    Standing {
        tracks_files: session.tracks_files(),
        is_at_rest: session.check_is_at_rest().is_ok(),
        began: session.began(),
    }
}

pub async fn list_points(caller: Caller, SessionRef { session_id: id }: SessionRef) -> Result<RewindPoints> {
    let runtime = caller.runtime();
    let Standing { tracks_files, is_at_rest, began } = inspect(runtime, &id, standing).await?;
    let mut listed =
        RewindPoints { file_change_tracking_enabled: tracks_files, unavailable_reason: None, points: Vec::new() };
    if !is_at_rest {
        return Ok(RewindPoints { unavailable_reason: Some(RewindObstacle::SessionBusy), ..listed });
    }
    let _turn = runtime.whole_reads.acquire().await;
    let survey = Survey::read(&runtime.store, &id).await?;
    let archive = runtime.archives().of(id, began);
    let listing = on_disk(move || {
        let seqs: Vec<u64> = survey.points().map(|point| point.seq).collect();
        let tallies = History::read(&archive)?.tally(&seqs, |seq| survey.outline.is_kept(seq));
        for (point, tally) in survey.points().zip(tallies) {
            listed.points.push(RewindPoint {
                event_id: point.event_id,
                user_message: point.text.clone(),
                timestamp: point.timestamp,
                can_restore_files: tracks_files && tally.restorable_files > 0,
                file_count: tally.files,
                turn_changed_files: tally.has_own_changes,
                lines_added: tally.lines.added,
                lines_removed: tally.lines.removed,
                is_autopilot_continuation: false,
            });
        }
        Ok(listed)
    });
    unreadable(listing.await)
}

pub async fn preview(caller: Caller, params: PreviewRewindParams) -> Result<RewindPreview> {
    let (runtime, id) = (caller.runtime(), params.session_id);
    let Standing { tracks_files, is_at_rest, began } = inspect(runtime, &id, standing).await?;
    let _turn = runtime.whole_reads.acquire().await;
    let survey = Survey::read(&runtime.store, &id).await?;
    let (_, from_seq) = find_cut(&survey.outline, &params.event_id)?;
    let reason = match (tracks_files, is_at_rest) {
        (false, _) => Some(RewindObstacle::FileChangeTrackingDisabled),
        (true, false) => Some(RewindObstacle::SessionBusy),
        (true, true) => None,
    };
    let archive = runtime.archives().of(id, began);
    let previewing = on_disk(move || {
        let history = History::read(&archive)?;
        let mut plan = Plan::default();
        if tracks_files {
            plan = Plan::since(&archive, &history, from_seq, params.include_job_changes == Some(true))?;
        }
        Ok(RewindPreview {
            available: reason.is_none(),
            reason,
            file_count: plan.files.len() as u64,
            files: plan.files,
            skipped_files: plan.skipped,
            irreversible_calls: survey.irreversible_calls(from_seq, &history.completed_calls()),
        })
    });
    unreadable(previewing.await)
}

pub async fn rewind(caller: Caller, params: RewindParams) -> Result<Rewound> {
    let id = params.session_id.clone();
    let _hold = caller.order.hold(&id);
    submit(&caller, &id, Command::Rewind(params)).await
}

pub async fn undo(caller: Caller, SessionRef { session_id }: SessionRef) -> Result<Rewound> {
    submit(&caller, &session_id, Command::UndoRewind).await
}

async fn submit(caller: &Caller, id: &SessionId, command: Command) -> Result<Rewound> {
    match caller.runtime().submit(id, command).await? {
        Reply::Rewound(rewound) => Ok(rewound),
        _ => Err(bug()),
    }
}

/// Fails with `session_in_use` if another runtime has the session.
pub(crate) async fn rewind_here(runtime: Arc<Runtime>, params: RewindParams) -> Result<Rewound> {
    let RewindParams { session_id: id, event_id, mode, include_job_changes } = params;
    let turn = runtime.whole_reads.acquire().await;
    let outline = read_outline(&runtime, &id).await?;
    let (event, from_seq) = find_cut(&outline, &event_id)?;
    let before = fold_until(&runtime.store, &id, outline.refold(), from_seq).await?;
    drop(turn);
    let truncation = Truncation { last_seq: outline.last_seq(), before, event, removed: outline.count_from(from_seq) };
    let rewinding = match mode {
        RewindMode::Conversation => Rewinding::Conversation(truncation),
        RewindMode::ConversationAndFiles => {
            Rewinding::ConversationAndFiles { truncation, includes_job_changes: include_job_changes == Some(true) }
        }
    };
    runtime.rewind(&id, rewinding).await
}
