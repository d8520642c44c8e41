//! A driver's commits, and what it does when one fails or the store is away.

use std::sync::Arc;
use std::time::Duration;

use tenuto_engine::GoesOn;
use tenuto_protocol::{Error, ErrorCode, LogLevel, SessionId, SessionState, StallCause, StallNeed};
use tenuto_store::{Commit, SessionStatus, StoreError, StoreResult};
use tokio::time::Instant;

use super::driver::{Batch, Driver, Step};
use super::errand::Errand;
use super::fold;
use super::outgoing::Outgoing;
use crate::{Options, Unattended, metrics};

const EVENTS_TO_A_CHECKPOINT: u64 = 2_000;
const RETRY_STORE: Duration = Duration::from_secs(1);
const RETRY_IN_OUTAGE: Duration = Duration::from_millis(200);

impl Driver<'_> {
    /// It outlasts an outage, so that a model's reply or a tool's result is not lost to it. But callers are not kept
    /// waiting: what they asked for is given up, unless it may be stored already.
    pub(super) async fn commit(
        &mut self,
        outgoing: &Outgoing,
        state: SessionState,
        is_stopped: bool,
        batch: &mut Batch,
    ) -> StoreResult<()> {
        let (events, live) = (outgoing.stored_events(), &self.live);
        let engine = &live.engine;
        let status = SessionStatus {
            state,
            // Clients that rest here are still attached, so no other runtime may have their session.
            keeps_claim: state != SessionState::Parked || (live.has_clients() && !outgoing.parked),
            outlook: engine.outlook(live.goes_on && !is_stopped),
        };
        if events.is_empty() && (self.stored.as_ref() == Some(&status) || live.key.is_none()) {
            return Ok(());
        }
        // Writing a checkpoint costs about what folding an event does for each 256 bytes of it.
        let is_far_behind =
            engine.seq() - live.checkpointed_seq >= EVENTS_TO_A_CHECKPOINT.max(engine.context_bytes() as u64 / 256);
        let has_checkpoint = engine.context_number() != self.checkpointed || is_far_behind;
        let checkpoint = if has_checkpoint { Some(engine.checkpoint()) } else { None };
        let (session, key, after) = (live.audience.session.clone(), live.key, live.committed);
        let state_before = self.stored.as_ref().map(|stored| stored.state);
        let had_stall = live.has_stall;
        let commit = Arc::new(Commit { session, key, after, events, status, state_before, had_stall, checkpoint });
        // A commit that fails may have been stored all the same.
        self.live.has_stall |= commit.status.outlook.stall.is_some();
        self.live.key = loop {
            match metrics::time_commit(self.runtime.store.commit(&commit)).await {
                Ok(key) => break Some(key),
                Err(error)
                    if error == StoreError::InDoubt
                        || (error.is_outage() && (batch.commands.is_empty() || batch.is_leaving)) =>
                {
                    batch.fail(&error.clone().into());
                    Box::pin(self.wait_for_store(error)).await?;
                }
                Err(error) => return Err(error),
            }
        };
        tracing::debug!(events = commit.events.len(), seq = self.live.engine.seq(), ?state, "committed");
        self.checkpointed = self.live.engine.context_number();
        if has_checkpoint {
            self.live.checkpointed_seq = self.live.engine.seq();
        }
        let outlook = &commit.status.outlook;
        let stall_before = self.stored.as_ref().and_then(|stored| stored.outlook.stall.as_ref());
        if let Some(stall) = &outlook.stall
            && outlook.goes_on == GoesOn::No
            && stall_before != Some(stall)
        {
            report_stall(stall, &commit.session, &self.runtime.options);
        }
        self.live.goes_on = outlook.goes_on != GoesOn::No;
        self.live.has_stall = outlook.stall.is_some();
        self.stored = Some(commit.status.clone());
        self.runtime.signals.session_changed(&commit.session, self.live.has_stall);
        Ok(())
    }

    /// Nothing of a batch that was not committed gets out: its callers get the error, and the engine goes back to the log.
    pub(super) async fn roll_back(&mut self, mut batch: Batch, failure: StoreError) -> Step {
        let error = Error::from(failure.clone());
        tracing::debug!("rolling back: {}", error.message);
        // What the lost step has stopped ends now, since the store may be away for long.
        self.work.stop_unwanted(&self.live.engine);
        let (runtime, id) = (self.runtime, self.live.audience.session.clone());
        if let Some(before) = batch.audience_before.take() {
            self.live.audience.restore(before);
        }
        let is_still_ours = self.live.key.is_some() && !failure.is_claim_lost();
        if failure.is_outage() {
            batch.fail(&error);
        }
        let mut stored = None;
        while is_still_ours && stored.is_none() {
            match fold(&runtime.store, &id).await {
                Ok(state) => stored = Some(state),
                Err(away) if away.is_outage() && self.wait_for_store(away.clone()).await.is_ok() => {}
                Err(_) => break,
            }
        }
        let live = &mut self.live;
        let step = match stored {
            Some(state) => {
                live.engine.roll_back(state, live.audience.clients(), &error);
                live.committed = live.engine.seq();
                // A full disk passes, and until it does nothing can be stored that would have the session woken.
                let is_hopeless = !is_passing(&error) && !live.has_clients() && self.retry_at.is_some();
                if batch.is_last || is_hopeless { Step::Unload } else { Step::Again }
            }
            None => {
                Outgoing::take_from(&mut live.engine);
                live.engine.log(LogLevel::Error, error.message.clone(), true);
                Step::Unload
            }
        };
        Outgoing::take_from(&mut live.engine).release(runtime, live);
        if let Step::Unload = step {
            live.waiters.fail_all(&error);
            if is_still_ours {
                runtime.give_up(&id, failure.is_temporary()).await;
            }
        } else {
            self.work.follow(live, runtime);
            live.toolbox.start_if_due(runtime, live.engine.setup(), &live.audience.access);
        }
        batch.fail(&error);
        self.stored = None;
        self.retry_at = Some(Instant::now() + self.retry_at.map_or(Duration::ZERO, |_| RETRY_STORE));
        step
    }

    /// Refuses commands for a moment. Fails if the runtime is shutting down, and so cannot wait.
    async fn wait_for_store(&mut self, outage: StoreError) -> StoreResult<()> {
        let (until, refusal) = (Instant::now() + RETRY_IN_OUTAGE, Error::from(outage.clone().without_doubt()));
        self.runtime.sessions.check_open().map_err(|_| outage)?;
        let mut waiting = std::mem::take(&mut self.held);
        loop {
            for errand in waiting.drain(..) {
                match errand {
                    Errand::Command(_, command) => drop(command.finish(Err(&refusal))),
                    Errand::Delete(reply) => drop(reply.send(Err(refusal.clone()))),
                    Errand::Rewind(_, reply) => drop(reply.send(Err(refusal.clone()))),
                    Errand::Peek(_) => {}
                    Errand::Leave(..) | Errand::ParkIfLoaded | Errand::ConfirmClaim | Errand::LetGo => {
                        self.held.push_back(errand)
                    }
                }
            }
            match tokio::time::timeout_at(until, self.errands.recv()).await {
                Ok(Ok(errand)) => waiting.push_back(errand),
                _ => return Ok(()),
            }
        }
    }
}

/// A command that only looks at the store tells its user in its own words.
fn report_stall(stall: &StallCause, session: &SessionId, options: &Options) {
    if stall.held || options.unattended == Unattended::Never {
        return;
    }
    match stall.needs {
        StallNeed::Host => {
            tracing::warn!(%session, "a run has stalled: no client hosts {:.200}", stall.tools.join(", "));
        }
        StallNeed::Provider => tracing::warn!(%session, "a run has stalled: no client has brought its provider"),
        // This is what any park in the middle of a run comes to.
        StallNeed::Resume => tracing::debug!("a run has stalled until its session is resumed"),
    }
}

pub(crate) fn is_passing(error: &Error) -> bool {
    matches!(error.code, ErrorCode::StoreFull | ErrorCode::StoreUnavailable)
}
