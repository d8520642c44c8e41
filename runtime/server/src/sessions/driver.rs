//! A session's task while the session is loaded: gather inputs, commit, release, and again.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use async_channel::Receiver;
use tenuto_protocol::{Error, ErrorCode, Handle, LogLevel, Result, SessionState, Timestamp};
use tenuto_store::{Commit, Standing};
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::audience::Audience;
use super::job::{Command, Job, Needs, command};
use super::outgoing::Outgoing;
use super::task::not_attached;
use super::work::{Progress, Work};
use super::{Live, fold};
use crate::{Runtime, Unattended, seats};

const INPUTS_IN_A_COMMIT: usize = 256;
const RETRY_STORE: Duration = Duration::from_secs(1);
/// Deadlines are wall-clock times, and the wall clock can jump.
const LONGEST_SLEEP: Duration = Duration::from_secs(30);

pub(super) struct Driver<'a> {
    runtime: &'a Arc<Runtime>,
    jobs: &'a Receiver<Job>,
    /// A job that was taken from the mailbox but belongs to the next batch.
    held: Option<Job>,
    live: Live,
    work: Work,
    /// The context that the stored checkpoint is of.
    checkpointed: u64,
    /// What the store says of the session, once this driver has told it.
    stored: Option<Standing>,
    last_input: Instant,
    /// Set after a failed commit.
    retry_at: Option<Instant>,
}

enum Input {
    Job(Job),
    Progress(Progress),
    Toolbox,
    Time,
}

/// The commands behind one commit.
#[derive(Default)]
struct Batch {
    commands: Vec<(Needs, Box<dyn Command>)>,
    /// Who was attached before a command that changes that.
    audience_before: Option<Audience>,
    /// The runtime is ending, which cuts work off but does not stop it.
    is_last: bool,
}

enum Step {
    Again,
    Unload,
}

impl<'a> Driver<'a> {
    pub fn new(runtime: &'a Arc<Runtime>, live: Live, jobs: &'a Receiver<Job>) -> Self {
        let (work, checkpointed, last_input) = (Work::default(), live.engine.context_number(), Instant::now());
        Self { runtime, jobs, held: None, live, work, checkpointed, stored: None, last_input, retry_at: None }
    }

    /// Runs until the session is unloaded. Returns the job, if any, that it took and did not do.
    pub async fn run(mut self, first: Job) -> Option<Job> {
        let mut input = Input::Job(first);
        while let Step::Again = self.step(input).await {
            input = self.next_input().await;
        }
        if self.live.engine.next_deadline().is_some() || self.live.goes_on {
            self.runtime.signals.work_parked.notify_one();
        }
        self.live.audience.rest(self.runtime);
        self.held
    }

    async fn next_input(&mut self) -> Input {
        if let Some(job) = self.held.take() {
            return Input::Job(job);
        }
        tokio::task::coop::consume_budget().await;
        let until_deadline = self.live.engine.next_deadline().map(|due| due.since(Timestamp::now()).min(LONGEST_SLEEP));
        let deadline = until_deadline.map(|pause| Instant::now() + pause);
        let alarm = self.retry_at.or(deadline.into_iter().chain(self.rests_at()).min());
        tokio::select! {
            biased;
            Ok(job) = self.jobs.recv() => Input::Job(job),
            progress = self.work.next() => Input::Progress(progress),
            () = self.live.toolbox.changed() => Input::Toolbox,
            () = async { tokio::time::sleep_until(alarm.unwrap_or_else(Instant::now)).await }, if alarm.is_some() => Input::Time,
        }
    }

    /// When the session will have been idle for long enough to unload it.
    fn rests_at(&mut self) -> Option<Instant> {
        let Live { engine, waiters, request_headers, .. } = &mut self.live;
        let is_needed = engine.session_state() == SessionState::Running
            || engine.next_deadline().is_some()
            || engine.chores().next().is_some();
        let may_rest = !is_needed && waiters.are_none() && request_headers.is_empty();
        self.last_input.checked_add(self.runtime.options.idle_timeout.filter(|_| may_rest)?)
    }

    async fn step(&mut self, input: Input) -> Step {
        let input = match input {
            Input::Job(Job::Peek(look)) => {
                look(&mut self.live);
                return Step::Again;
            }
            Input::Job(Job::Delete(reply)) => return self.stop_for_deletion(reply).await,
            input => self.prepare(input).await,
        };
        let mut batch = Batch::default();
        let gathered = catch_unwind(AssertUnwindSafe(|| self.gather(input, &mut batch))).map_err(|_| bug());
        let outgoing = Outgoing::take_from(&mut self.live.engine);
        let is_resting = outgoing.is_empty() && self.rests_at().is_some_and(|at| at <= Instant::now());
        let state = if is_resting { SessionState::Parked } else { self.live.engine.session_state() };
        let committed = match gathered {
            Ok(()) => self.commit(&outgoing, state, outgoing.parked && !batch.is_last).await,
            Err(bug) => Err(bug),
        };
        if let Err(error) = committed {
            return Box::pin(self.roll_back(batch, error)).await;
        }

        self.retry_at = None;
        self.work.follow(&mut self.live, self.runtime);
        if state != SessionState::Parked {
            self.live.toolbox.start_if_due(self.runtime, &self.live.engine.setup().settings);
        }
        let (early, late): (Vec<_>, _) = batch.commands.into_iter().partition(|(needs, _)| *needs == Needs::Recipient);
        if !early.is_empty() {
            early.into_iter().for_each(|(_, command)| command.finish(Ok(())));
            tokio::task::yield_now().await;
        }
        outgoing.release(self.runtime, &mut self.live);
        late.into_iter().for_each(|(_, command)| command.finish(Ok(())));
        if state == SessionState::Parked { Step::Unload } else { Step::Again }
    }

    /// Tells the engine what it needs for this input, and only the store knows.
    async fn prepare(&mut self, input: Input) -> Input {
        let (store, id) = (&self.runtime.store, &self.live.audience.session);
        let engine = &self.live.engine;
        let (handle, seat) = match &input {
            Input::Job(job) => (self.forgotten(job).cloned(), None),
            Input::Progress(Progress::Model(call, _)) if engine.aside_call() == Some(*call) => {
                (None, engine.seat().cloned())
            }
            _ => (None, None),
        };
        if let Some(seat) = seat {
            self.live.engine.set_workers(seats::workers_of(self.runtime, &seat.workspace).await.unwrap_or_default());
        }
        let Some(handle) = handle else { return input };
        match (store.find(id, &handle).await, input) {
            (Err(error), Input::Job(Job::Command(_, command))) => {
                command.finish(Err(&error));
                Input::Time
            }
            (found, input) => {
                found.iter().flatten().for_each(|event| self.live.engine.recall(event));
                input
            }
        }
    }

    fn forgotten<'j>(&self, job: &'j Job) -> Option<&'j Handle> {
        let Job::Command(_, command) = job else { return None };
        command.handle().filter(|handle| self.live.engine.may_have_forgotten(handle))
    }

    /// Feeds the engine `first`, and whatever else is ready and may share a commit with it.
    fn gather(&mut self, first: Input, batch: &mut Batch) {
        let options = &self.runtime.options;
        let lends_endpoint = options.unattended != Unattended::Never && options.config.default_endpoint().is_ok();
        let has_credentials =
            self.live.audience.access.has_provider() || (!self.live.engine.setup().own_provider && lends_endpoint);
        self.live.engine.set_credentials(has_credentials);
        self.live.engine.set_time(Timestamp::now());

        let mut input = first;
        for taken in 1.. {
            match input {
                Input::Time => {}
                Input::Toolbox => self.live.take_toolbox_change(self.runtime),
                Input::Progress(progress) => {
                    self.last_input = Instant::now();
                    progress.tell(&mut self.live.engine);
                }
                Input::Job(job) if taken > 1 && (job.is_alone() || self.forgotten(&job).is_some()) => {
                    return self.held = Some(job);
                }
                Input::Job(job) if job.is_alone() => return self.do_job(job, batch),
                Input::Job(job) => self.do_job(job, batch),
            }
            match self.ready_input(taken) {
                Some(next) => input = next,
                None => return,
            }
        }
    }

    fn ready_input(&mut self, taken: usize) -> Option<Input> {
        if taken >= INPUTS_IN_A_COMMIT {
            return None;
        }
        if let Ok(job) = self.jobs.try_recv() {
            return Some(Input::Job(job));
        }
        self.work.model_call().filter(|id| self.live.engine.model_call() == Some(*id))?;
        self.work.next_of_turn_if_ready().map(Input::Progress)
    }

    fn do_job(&mut self, job: Job, batch: &mut Batch) {
        self.last_input = Instant::now();
        let live = &mut self.live;
        match job {
            Job::Command(Needs::New, command) if live.committed > 0 => {
                command.finish(Err(&Error::session_exists(&live.audience.session)));
            }
            Job::Command(needs, command) if !live.meets(needs) => {
                command.finish(Err(&not_attached(&live.audience.session)));
            }
            Job::Command(needs, mut command) => {
                batch.audience_before = needs.is_alone().then(|| live.audience.clone());
                command.run(live);
                batch.commands.push((needs, command));
            }
            // A client that has gone stays gone, whether or not the commit succeeds.
            Job::Leave(client, reply) => {
                live.audience.remove(&client);
                live.engine.leave(&client);
                let mut confirm = command(None, |_| Ok(()), reply);
                confirm.run(live);
                batch.commands.push((Needs::StoredAlone, confirm));
            }
            Job::ParkIfLoaded => {
                live.engine.park();
                batch.is_last = true;
                batch.audience_before = Some(Audience::new(&live.audience.session));
            }
            Job::Peek(_) | Job::Delete(_) => self.held = Some(job),
        }
    }

    async fn commit(&mut self, outgoing: &Outgoing, state: SessionState, is_stopped: bool) -> Result<()> {
        let (events, Live { engine, goes_on, .. }) = (outgoing.stored_events(), &self.live);
        let standing = Standing {
            state,
            // Clients that rest here are still attached, so no other runtime may have their session.
            keeps_claim: state != SessionState::Parked || (self.live.has_clients() && !outgoing.parked),
            deadline: engine.next_deadline(),
            has_work: engine.has_work(),
            goes_on: (engine.is_awake() || (*goes_on && !is_stopped)) && engine.could_go_on_alone(),
        };
        if events.is_empty() && self.stored == Some(standing) {
            return Ok(());
        }
        let checkpoint = (engine.context_number() != self.checkpointed).then(|| engine.checkpoint());
        let (session, after) = (self.live.audience.session.clone(), self.live.committed);
        self.runtime.store.commit(Commit { session, after, events, standing, checkpoint }).await?;
        self.checkpointed = self.live.engine.context_number();
        (self.stored, self.live.goes_on) = (Some(standing), standing.goes_on);
        self.runtime.signals.session_changed(&self.live.audience.session, false);
        Ok(())
    }

    /// Nothing of a batch that was not committed gets out: its callers get the error, and the engine goes back to the log.
    async fn roll_back(&mut self, batch: Batch, error: Error) -> Step {
        let Self { runtime, live, .. } = self;
        let id = live.audience.session.clone();
        if let Some(before) = batch.audience_before {
            live.audience.restore(before);
        }
        let is_still_ours =
            live.committed > 0 && !matches!(error.code, ErrorCode::SessionInUse | ErrorCode::SessionNotFound);
        let stored = if is_still_ours { fold(&*runtime.store, &id).await.ok() } else { None };
        let step = match stored {
            Some(state) => {
                live.engine.roll_back(state, live.audience.clients(), self.work.model_call(), &error);
                live.committed = live.engine.seq();
                // A full disk passes, and until it does nothing can be stored that would have the session woken.
                let is_hopeless = !is_passing(&error) && !live.has_clients() && self.retry_at.is_some();
                if batch.is_last || is_hopeless { Step::Unload } else { Step::Again }
            }
            None => {
                live.engine.log(LogLevel::Error, error.message.clone(), true);
                Step::Unload
            }
        };
        Outgoing::take_from(&mut live.engine).release(runtime, live);
        if let Step::Unload = step {
            live.waiters.fail_all(&error);
            if is_still_ours {
                let store = &runtime.store;
                let _ = if is_passing(&error) { store.release(&id) } else { store.abandon(&id) }.await;
            }
        } else {
            self.work.follow(live, runtime);
            live.toolbox.start_if_due(runtime, &live.engine.setup().settings);
        }
        batch.commands.into_iter().for_each(|(_, command)| command.finish(Err(&error)));
        self.stored = None;
        self.retry_at = Some(Instant::now() + self.retry_at.map_or(Duration::ZERO, |_| RETRY_STORE));
        step
    }

    /// Stops the hosts' handlers and ends the run, as far as that can be stored, before the session is erased.
    async fn stop_for_deletion(&mut self, reply: oneshot::Sender<Result<bool>>) -> Step {
        let by = tenuto_protocol::Actor { client: "runtime".into(), name: None };
        self.live.engine.set_time(Timestamp::now());
        self.live.engine.abort(&by);
        self.live.engine.park();
        let outgoing = Outgoing::take_from(&mut self.live.engine);
        match self.commit(&outgoing, SessionState::Parked, true).await {
            Ok(()) => outgoing.release(self.runtime, &mut self.live),
            Err(error) => self.live.waiters.fail_all(&error),
        }
        self.held = Some(Job::Delete(reply));
        Step::Unload
    }
}

pub(crate) fn is_passing(error: &Error) -> bool {
    matches!(error.code, ErrorCode::StoreFull | ErrorCode::StoreUnavailable)
}

pub(crate) fn bug() -> Error {
    Error::new(ErrorCode::Internal, "The session hit a bug, and went back to its last commit. Report it, with the log.")
}
