//! A session's task while the session is loaded: gather inputs, commit, release, and again.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use async_channel::Receiver;
use tenuto_engine::{EffectId, Report};
use tenuto_protocol::{Error, ErrorCode, Handle, Result, SessionState, Settings, Timestamp};
use tenuto_store::SessionStatus;
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::Live;
use super::audience::Audience;
use super::errand::{Command, Errand, Needs, command};
use super::idle_memory::IdleShare;
use super::outgoing::Outgoing;
use super::pace::Pace;
use super::task::not_attached;
use super::work::Work;
use crate::{Runtime, seats};

pub(super) struct Driver<'a> {
    pub runtime: &'a Arc<Runtime>,
    pub errands: &'a Receiver<Errand>,
    /// Jobs that were taken from the mailbox but belong to a later batch.
    pub held: VecDeque<Errand>,
    /// It is boxed because a future keeps a copy of each large value that is passed through it.
    pub live: Box<Live>,
    pub work: Work,
    pace: Pace,
    /// The context that the stored checkpoint is of.
    pub checkpointed: u64,
    /// What the store says of the session, once this driver has told it.
    pub stored: Option<SessionStatus>,
    /// When it is unloaded, if it has nothing to do by then.
    rest_due: Option<Instant>,
    /// Set after a failed commit.
    pub retry_at: Option<Instant>,
    has_committed: bool,
    is_reports_turn: bool,
}

enum Input {
    Errand(Errand),
    Report(EffectId, Report),
    Toolbox,
    Time,
}

/// The commands behind one commit.
#[derive(Default)]
pub(super) struct Batch {
    pub commands: Vec<(Needs, Box<dyn Command>)>,
    /// Who was attached before a command that changes that.
    pub audience_before: Option<Audience>,
    /// The runtime is ending, which cuts work off but does not stop it.
    pub is_last: bool,
    /// A client has gone, which no refusal can undo.
    pub is_leaving: bool,
}

impl Batch {
    pub fn fail(&mut self, error: &Error) {
        self.commands.drain(..).for_each(|(_, command)| drop(command.finish(Err(error))));
    }
}

pub(super) enum Step {
    Again,
    Unload,
}

impl<'a> Driver<'a> {
    pub fn new(
        runtime: &'a Arc<Runtime>,
        mut live: Box<Live>,
        errands: &'a Receiver<Errand>,
        held: VecDeque<Errand>,
    ) -> Self {
        let (work, checkpointed, rest_due) = (Work::new(&mut live), live.engine.context_number(), rest_due(runtime));
        Self {
            runtime,
            errands,
            held,
            live,
            work,
            pace: Pace::default(),
            checkpointed,
            stored: None,
            rest_due,
            retry_at: None,
            has_committed: false,
            is_reports_turn: false,
        }
    }

    /// Runs until the session is unloaded. Returns its clients, and the errands that it took and did not do.
    pub async fn run(mut self, first: Errand) -> (Audience, VecDeque<Errand>) {
        self.runtime.alarms.set(self.live.id(), None);
        let mut input = Input::Errand(first);
        while let Step::Again = self.step(input).await {
            input = self.next_input().await;
        }
        let deadline = self.live.engine.next_deadline();
        self.runtime.alarms.set(self.live.id(), self.alarm(deadline));
        if deadline.is_some() || self.live.goes_on {
            self.runtime.signals.work_parked.notify_one();
        }
        (self.live.audience, self.held)
    }

    /// When this runtime has to wake the session, if it will not learn that from the store.
    fn alarm(&self, deadline: Option<Timestamp>) -> Option<Timestamp> {
        // The store lists the deadlines only of sessions that nobody has claimed.
        if self.live.has_clients() {
            return deadline;
        }
        if self.runtime.options.wakes_any_session() {
            return None;
        }
        self.stored.as_ref().map_or(deadline, |stored| stored.outlook.deadline)
    }

    async fn next_input(&mut self) -> Input {
        if let Some(errand) = self.held.pop_front() {
            return Input::Errand(errand);
        }
        self.pace.give_way().await;
        // Commands and reports take turns, so that a flood of either does not hold the other up.
        if std::mem::take(&mut self.is_reports_turn)
            && let Some((id, report)) = self.work.next_if_ready()
        {
            return Input::Report(id, report);
        }
        let deadline = self.live.engine.next_deadline().map(|due| Instant::from_std(self.live.clock.wake_for(due)));
        let rests_at = self.rests_at();
        let alarm = self.retry_at.or(deadline.into_iter().chain(rests_at).min());
        // An MCP server may hold state that no log has, and a store that fails would refuse the unloading too.
        let can_make_room = rests_at.is_some() && self.live.toolbox.servers.is_none() && self.retry_at.is_none();
        let (context_bytes, room) = (self.live.engine.context_bytes(), self.runtime.options.idle_bytes);
        tokio::select! {
            biased;
            Ok(errand) = self.errands.recv() => Input::Errand(errand),
            (id, report) = self.work.next() => Input::Report(id, report),
            () = self.live.toolbox.changed() => Input::Toolbox,
            () = async { tokio::time::sleep_until(alarm.unwrap_or_else(Instant::now)).await }, if alarm.is_some() => Input::Time,
            () = async { IdleShare::take(context_bytes, room).crowded_out().await }, if can_make_room => {
                self.rest_due = Some(Instant::now());
                Input::Time
            }
        }
    }

    /// When the session will have been idle for long enough to unload it.
    fn rests_at(&mut self) -> Option<Instant> {
        let Live { engine, waiters, request_headers, .. } = &mut *self.live;
        let is_needed = engine.session_state() == SessionState::Running
            || engine.next_deadline_of_work().is_some()
            || engine.effects().next().is_some();
        let may_rest = !is_needed && waiters.are_none() && request_headers.is_empty();
        self.rest_due.filter(|_| may_rest)
    }

    async fn step(&mut self, input: Input) -> Step {
        let input = match input {
            Input::Errand(Errand::Peek(look)) => {
                look(&mut self.live);
                return Step::Again;
            }
            Input::Errand(Errand::LetGo) => return Step::Again,
            Input::Errand(Errand::Delete(reply)) => return self.stop_for_deletion(reply).await,
            Input::Errand(Errand::Rewind(rewinding, reply)) => return Box::pin(self.rewind(*rewinding, reply)).await,
            input => self.prepare(input).await,
        };
        let mut batch = Batch::default();
        let limits = self.limits_of_lead().await;
        let gather = || {
            self.pace.begin_step();
            self.live.offer_endpoint(self.runtime);
            self.live.engine.set_has_turn(self.runtime.quotas.runs.has(&self.live.audience.session));
            self.live.clock.tell(&mut self.live.engine);
            if let Ok(Some(limits)) = &limits {
                self.live.hold_to(limits);
            }
            self.gather(input, &mut batch);
            if self.live.engine.awaits_turn() && self.runtime.quotas.take_turn_or_wait(self.live.id()) {
                self.live.engine.set_has_turn(true);
            }
            self.live.note_endpoint(&self.runtime.options.config);
            limits.map(drop)
        };
        let gathered = catch_unwind(AssertUnwindSafe(gather)).unwrap_or_else(|_| Err(bug()));
        let outgoing = Outgoing::take_from(&mut self.live.engine);
        self.pace.end_step();
        let is_resting = outgoing.is_empty() && self.rests_at().is_some_and(|at| at <= Instant::now());
        let state = if is_resting { SessionState::Parked } else { self.live.engine.session_state() };
        let committed = match gathered {
            Ok(()) => self.commit(&outgoing, state, outgoing.parked && !batch.is_last, &mut batch).await,
            Err(bug) => Err(tenuto_store::StoreError::Refused(bug)),
        };
        if let Err(error) = committed {
            return Box::pin(self.roll_back(batch, error)).await;
        }

        self.retry_at = None;
        self.has_committed = true;
        self.live.engine.committed();
        self.live.clock.committed();
        if state != SessionState::Running {
            self.runtime.give_turn_back(self.live.id());
        }
        self.runtime.quotas.sessions.note(self.live.id(), true);
        self.work.follow(&mut self.live, self.runtime);
        if state != SessionState::Parked {
            self.live.toolbox.start_if_due(self.runtime, self.live.engine.setup(), &self.live.audience.access);
        }
        let (early, late): (Vec<_>, _) = batch.commands.into_iter().partition(|(needs, _)| *needs == Needs::Recipient);
        // A caller writes its reply as it takes the result, so these replies go out before the events.
        for (_, command) in early {
            let _ = command.finish(Ok(())).await;
        }
        outgoing.release(self.runtime, &mut self.live);
        late.into_iter().for_each(|(_, command)| drop(command.finish(Ok(()))));
        if state == SessionState::Parked { Step::Unload } else { Step::Again }
    }

    /// Takes a step from within another.
    pub fn step_with(&mut self, errand: Errand) -> futures_util::future::BoxFuture<'_, Step> {
        Box::pin(self.step(Input::Errand(errand)))
    }

    /// A worker's lead may have lost rights while the worker was not loaded.
    async fn limits_of_lead(&mut self) -> Result<Option<Settings>> {
        match self.live.engine.seat() {
            Some(seat) if !seat.is_lead() && !self.has_committed => {
                seats::limits_in(self.runtime, &seat.workspace).await
            }
            _ => Ok(None),
        }
    }

    /// Tells the engine what it needs for this input, and only the store knows.
    async fn prepare(&mut self, input: Input) -> Input {
        let (store, id) = (&self.runtime.store, &self.live.audience.session);
        let engine = &self.live.engine;
        let (handle, seat) = match &input {
            Input::Errand(errand) => (self.forgotten(errand).cloned(), None),
            Input::Report(id, _) if engine.is_note(*id) => (None, engine.seat().cloned()),
            _ => (None, None),
        };
        if let Some(seat) = seat {
            self.live.engine.set_workers(seats::workers_of(self.runtime, &seat.workspace).await.unwrap_or_default());
        }
        let Some(handle) = handle else { return input };
        match (store.find(id, &handle).await, input) {
            (Err(error), Input::Errand(Errand::Command(_, command))) => {
                drop(command.finish(Err(&error.into())));
                Input::Time
            }
            (found, input) => {
                found.iter().flatten().for_each(|event| self.live.engine.recall(event));
                input
            }
        }
    }

    fn forgotten<'j>(&self, errand: &'j Errand) -> Option<&'j Handle> {
        let Errand::Command(_, command) = errand else { return None };
        command.handle().filter(|handle| self.live.engine.may_have_forgotten(handle))
    }

    /// Feeds the engine `first`, and whatever else is ready and may share a commit with it.
    fn gather(&mut self, first: Input, batch: &mut Batch) {
        let is_of_errands = matches!(first, Input::Errand(_));
        self.is_reports_turn = is_of_errands;
        let mut input = first;
        for taken in 1.. {
            match input {
                Input::Time => {}
                Input::Toolbox => self.live.take_toolbox_change(self.runtime),
                Input::Report(id, report) => {
                    self.rest_due = rest_due(self.runtime);
                    self.live.engine.report(id, report);
                }
                Input::Errand(errand) if taken > 1 && (errand.is_alone() || self.forgotten(&errand).is_some()) => {
                    return self.held.push_front(errand);
                }
                Input::Errand(errand) if errand.is_alone() => return self.do_errand(errand, batch),
                Input::Errand(errand) => self.do_errand(errand, batch),
            }
            match self.ready_input(taken, is_of_errands) {
                Some(next) => input = next,
                None => return,
            }
        }
    }

    /// Where the store can be away, errands and progress do not share a commit: an outage refuses the one, and must not
    /// take the other with it.
    fn ready_input(&mut self, taken: usize, is_of_errands: bool) -> Option<Input> {
        if !self.pace.has_room(taken, self.errands.len()) {
            return None;
        }
        let may_mix = !self.runtime.options.config.store.location.is_postgres();
        if (may_mix || is_of_errands)
            && let Some(errand) = self.held.pop_front().or_else(|| self.errands.try_recv().ok())
        {
            return Some(Input::Errand(errand));
        }
        // The first report of a note has to come through `prepare`.
        let awaits_note = self.live.engine.effects().any(|id| self.live.engine.is_note(id));
        if (!may_mix && is_of_errands) || awaits_note {
            return None;
        }
        self.work.next_if_ready().map(|(id, report)| Input::Report(id, report))
    }

    fn do_errand(&mut self, errand: Errand, batch: &mut Batch) {
        self.rest_due = rest_due(self.runtime);
        let live = &mut self.live;
        match errand {
            Errand::Command(Needs::New, command) if live.committed > 0 => {
                drop(command.finish(Err(&Error::session_exists(&live.audience.session))));
            }
            Errand::Command(needs, command) if !live.meets(needs) => {
                drop(command.finish(Err(&not_attached(&live.audience.session))));
            }
            Errand::Command(needs, mut command) => {
                batch.audience_before = needs.is_alone().then(|| live.audience.clone());
                command.run(live);
                batch.commands.push((needs, command));
            }
            // A client that has gone stays gone, whether or not the commit succeeds.
            Errand::Leave(client, reply) => {
                live.detach(self.runtime, &client);
                batch.is_leaving = true;
                let mut confirm = command(None, |_| Ok(()), reply, oneshot::channel().1);
                confirm.run(live);
                batch.commands.push((Needs::StoredAlone, confirm));
            }
            Errand::ParkIfLoaded => {
                live.engine.park();
                batch.is_last = true;
                batch.audience_before = Some(Audience::new(&live.audience.session));
            }
            Errand::ConfirmClaim => self.stored = None,
            Errand::Peek(_) | Errand::Delete(_) | Errand::Rewind(..) | Errand::LetGo => self.held.push_front(errand),
        }
    }

    /// Stops the hosts' handlers and ends the run, as far as that can be stored, before the session is erased.
    async fn stop_for_deletion(&mut self, reply: oneshot::Sender<Result<bool>>) -> Step {
        let by = tenuto_protocol::Actor { client: "runtime".into(), name: None };
        self.live.clock.tell(&mut self.live.engine);
        self.live.engine.abort(&by);
        self.live.engine.park();
        let outgoing = Outgoing::take_from(&mut self.live.engine);
        match self.commit(&outgoing, SessionState::Parked, true, &mut Batch::default()).await {
            Ok(()) => outgoing.release(self.runtime, &mut self.live),
            Err(error) => self.live.waiters.fail_all(&error.into()),
        }
        self.held.push_front(Errand::Delete(reply));
        Step::Unload
    }
}

fn rest_due(runtime: &Runtime) -> Option<Instant> {
    Instant::now().checked_add(runtime.options.idle_timeout?)
}

pub(crate) fn bug() -> Error {
    Error::new(ErrorCode::Internal, "The session hit a bug, and went back to its last commit. Report it, with the log.")
}
