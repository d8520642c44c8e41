//! A rewind, as one step of a session's task. The task takes no other input meanwhile, so no run can see files that are
//! half restored.

use tenuto_engine::State;
use tenuto_protocol::{Error, EventId, Result, RewindOutcome, Rewound, Scope};
use tenuto_tools::rewind::{Archive, Cut, History, Plan, Restoration, Tracker};
use tokio::sync::oneshot;
use uuid::Uuid;

use super::driver::{Driver, Step};
use super::errand::{Errand, Needs, command};
use super::{Live, bug, directory_of};
use crate::Runtime;
use crate::rewind::{on_disk, recovery, unreadable};

pub(crate) enum Rewinding {
    Conversation(Truncation),
    ConversationAndFiles {
        truncation: Truncation,
        includes_job_changes: bool,
    },
    /// It gives back the files that the last rewind overwrote.
    Undo,
}

pub(crate) struct Truncation {
    /// The end of the log from which the rest was worked out.
    pub last_seq: u64,
    /// The fold of the log up to the cut.
    pub before: State,
    pub event: EventId,
    pub removed: u64,
}

/// How far the files have come when the conversation is to be cut.
enum Files {
    /// The restoration is absent if no file had to change.
    Restored(Plan, Option<Restoration>),
    GivenUp(Rewound),
}

impl Driver<'_> {
    pub(super) async fn rewind(&mut self, rewinding: Rewinding, reply: oneshot::Sender<Result<Rewound>>) -> Step {
        let files = self.restore_files(&rewinding).await;
        let truncation = match (rewinding, &files) {
            (
                Rewinding::Conversation(it) | Rewinding::ConversationAndFiles { truncation: it, .. },
                Ok(Files::Restored(..)),
            ) => Some(it),
            _ => None,
        };
        let events_removed = truncation.as_ref().map(|it| it.removed);
        let cut = move |live: &mut Live| match truncation {
            Some(it) => live.engine.truncate(&it.before, it.event, it.removed),
            None => Ok(()),
        };
        // The step is taken whatever has come of the files, since it also unloads a session that has no client.
        let (verdict, committed) = oneshot::channel();
        let errand = Errand::Command(Needs::StoredAlone, command(None, cut, verdict, oneshot::channel().1));
        let step = self.step_with(errand).await;
        let committed = committed.await.unwrap_or_else(|_| Err(bug()));
        let _ = reply.send(match files {
            Ok(Files::Restored(plan, restoration)) => {
                conclude(self.runtime, restoration, committed).await.map(|()| Rewound {
                    outcome: RewindOutcome::Success,
                    events_removed,
                    restored_files: plan.files.into_iter().map(|file| file.path).collect(),
                    skipped_files: plan.skipped,
                    error: None,
                })
            }
            Ok(Files::GivenUp(rewound)) => Ok(rewound),
            Err(error) => Err(error),
        });
        step
    }

    async fn restore_files(&mut self, rewinding: &Rewinding) -> Result<Files> {
        let engine = &self.live.engine;
        let give_up = |outcome, error| Ok(Files::GivenUp(Rewound::with_nothing_done(outcome, error)));
        let (last_seq, from_seq) = match rewinding {
            Rewinding::Conversation(it) | Rewinding::ConversationAndFiles { truncation: it, .. } => {
                (it.last_seq, Some(it.before.seq() + 1))
            }
            Rewinding::Undo => (engine.seq(), None),
        };
        if let Err(obstacle) = engine.check_is_at_rest() {
            return give_up(RewindOutcome::SessionBusy, Some(obstacle.message));
        }
        if engine.seq() != last_seq {
            return give_up(RewindOutcome::SessionBusy, Some("The session changed meanwhile. Try again.".into()));
        }
        if let Rewinding::Conversation(_) = rewinding {
            return Ok(Files::Restored(Plan::default(), None));
        }
        if !engine.tracks_files() {
            let cure = "The session does not track its changes to files. Rewind only the conversation.";
            return give_up(RewindOutcome::FileChangeTrackingDisabled, Some(cure.into()));
        }
        // The roots may have changed since the calls were made.
        let directory = directory_of(&engine.setup().settings);
        self.runtime.options.config.workspaces.authorise(&directory, Scope::Owner)?;

        let archive = self.live.archive(self.runtime);
        recovery::settle_session(self.runtime, &archive.owner.session).await?;
        let includes_job_changes =
            matches!(rewinding, Rewinding::ConversationAndFiles { includes_job_changes: true, .. });
        let restoring = on_disk(move || {
            let history = History::read(&archive)?;
            let plan = match from_seq {
                Some(seq) => Some(Plan::since(&archive, &history, seq, includes_job_changes)?),
                None => Plan::to_undo_rewind(&archive, &history)?,
            };
            Ok(plan.map(|plan| restore(&archive, plan, Cut { last_seq, from_seq })))
        });
        unreadable(restoring.await)?
            .ok_or_else(|| Error::invalid_params("No rewind of this session's files is left to undo."))
    }
}

/// It blocks.
fn restore(archive: &Archive, plan: Plan, cut: Cut) -> Files {
    let failed = |outcome, cause: String| Files::GivenUp(Rewound::with_nothing_done(outcome, Some(cause)));
    if plan.is_empty() {
        return Files::Restored(plan, None);
    }
    let restoration = match Restoration::prepare(archive, &plan, Uuid::new_v4().to_string(), cut) {
        Ok(restoration) => restoration,
        Err(cause) => return failed(RewindOutcome::FilesRolledBack, format!("No file was changed: {cause}.")),
    };
    let Err(cause) = restoration.apply() else { return Files::Restored(plan, Some(restoration)) };
    match restoration.roll_back() {
        Ok(()) => failed(RewindOutcome::FilesRolledBack, format!("Cannot restore {cause}. All is as it was.")),
        Err(second) => {
            failed(RewindOutcome::RollbackIncomplete, format!("Cannot restore {cause}, nor put back {second}."))
        }
    }
}

/// A commit that fails may have been stored all the same, so the log is asked before any file is rolled back.
async fn conclude(runtime: &Runtime, restoration: Option<Restoration>, committed: Result<()>) -> Result<()> {
    let Some(restoration) = restoration else { return committed };
    let is_undo = restoration.cut().from_seq.is_none();
    match committed {
        Err(error) if !is_undo => {
            if recovery::settle(runtime, restoration).await? {
                Ok(())
            } else {
                Err(error)
            }
        }
        _ => match on_disk(move || restoration.finish()).await {
            // The rewind counts already, and its journal stays until it can be recorded.
            Err(cause) if !is_undo => {
                tracing::warn!("cannot record a rewind: {cause}");
                Ok(())
            }
            finished => unreadable(finished),
        },
    }
}

impl Live {
    fn archive(&self, runtime: &Runtime) -> Archive {
        runtime.archives().of(self.id().clone(), self.engine.began())
    }

    /// Gives `None` if the session does not track its changes to files.
    pub(super) fn tracker(&self, runtime: &Runtime) -> Option<Tracker> {
        if !self.engine.tracks_files() {
            return None;
        }
        Some(self.tracker.get_or_init(|| Tracker::new(self.archive(runtime))).clone())
    }
}
