//! All that surrounds a session: its driver, its store, its clients and the clock.

mod commands;
mod finish;

use tenuto_engine::{Client, ModelCallId, Opening, Output, Session, State};
use tenuto_protocol::{Error, ErrorCode, Event, PermissionRoute, SessionState, Settings, Timestamp};
use uuid::Uuid;

use crate::checker::{Act, Checker, Exchange, Ledger, Promise, Verdict, ensure, guarded};
use crate::coverage::Coverage;
use crate::offers::{self, Offer};
use crate::schedule::{Command, Conditions, Fate, Schedule, Step};

/// A stored session with client 0 attached, which offers every tool and cleans up.
pub struct World<'a> {
    conditions: Conditions,
    checker: Checker<'a>,
    now: Timestamp,
    log: Vec<Event>,
    loaded: Option<Session>,
    clients: Vec<Client>,
    in_flight: Option<ModelCallId>,
    dropped: Option<ModelCallId>,
    /// No connection outlives its runtime, so client ids count the crashes.
    crashes: u32,
    /// The source of seeds, prompts and arguments that never repeat.
    serial: u64,
}

/// Runs a schedule to its end, and gives its log.
pub fn replay(schedule: &Schedule, coverage: &mut Coverage) -> Verdict<Vec<Event>> {
    guarded(|| {
        let mut world = World::new(schedule.conditions, coverage)?;
        schedule.steps.iter().try_for_each(|step| world.step(step))?;
        world.finish()
    })
}

impl<'a> World<'a> {
    pub fn new(conditions: Conditions, coverage: &'a mut Coverage) -> Verdict<Self> {
        let mut world = Self {
            conditions,
            checker: Checker::new(coverage),
            now: Timestamp::from_millis(1_700_000_000_000),
            log: Vec::new(),
            loaded: None,
            clients: Vec::new(),
            in_flight: None,
            dropped: None,
            crashes: 0,
            serial: 0,
        };
        let settings = Settings {
            streaming: Some(true),
            detached: Some(conditions.detached),
            permissions: conditions.inbox.then_some(PermissionRoute::Inbox),
            permission_timeout_ms: conditions.approvals_expire.then_some(1_500),
            deferred_tools: conditions.keeps_a_tool.then(offers::kept),
            ..Settings::default()
        };
        let client = world.client(0, Offer::Everything, true, 0);
        let mut session = world.load();
        session.create(Opening { client: client.clone(), settings, own_provider: false, continue_pending_work: false });
        world.clients.push(client.clone());
        world.commit(vec![exchange(Act::Attach { client, continues: true }, &mut session)])?;
        world.loaded = Some(session);
        Ok(world)
    }

    pub fn ledger(&self) -> &Ledger {
        &self.checker.ledger
    }

    pub fn is_model_called(&self) -> bool {
        self.in_flight.is_some()
    }

    /// The four steps that [`Session`] asks of its driver.
    pub fn step(&mut self, step: &Step) -> Verdict {
        self.now = self.now.plus_millis(step.millis);
        if let (None, [Command::Disconnect { client }]) = (&self.loaded, &step.commands[..]) {
            // A session is not loaded just to be left, so its log never hears of this.
            let left = self.disconnect(*client).map(|id| Exchange { act: Act::Leave(id), outputs: Vec::new() });
            return self.commit(left.into_iter().collect());
        }
        let clients_before = self.clients.clone();
        let mut session = self.loaded.take().unwrap_or_else(|| self.load());
        let mut batch = vec![exchange(Act::Load, &mut session)];
        session.set_time(self.now);
        batch.push(exchange(Act::Time, &mut session));
        for command in &step.commands {
            batch.extend(self.perform(command, &mut session).map(|act| exchange(act, &mut session)));
        }

        match step.fate {
            Fate::CrashBeforeCommit => return self.crash(),
            Fate::CrashBeforeRelease => return self.commit(batch).and_then(|()| self.crash()),
            Fate::CommitFails if batch.iter().any(|it| it.stored().next().is_some()) => {
                self.roll_back(&mut session, &batch, clients_before)?;
            }
            _ => {
                self.commit(batch)?;
                self.checker.at_rest(session.model_call().is_some(), session.next_deadline())?;
            }
        }
        self.follow_model_call(&session)?;
        let status = session.status();
        self.checker.status(&status)?;

        match status.state {
            SessionState::Parked => self.dropped = None,
            SessionState::Idle | SessionState::Waiting if step.fate == Fate::Unloaded => self.dropped = None,
            _ => self.loaded = Some(session),
        }
        Ok(())
    }

    fn load(&mut self) -> Session {
        let mut session = Session::new("simulated".into(), self.fold(), Uuid::from_u64_pair(0, self.next_serial()));
        session.set_credentials(self.conditions.credentials);
        session.recover(self.now);
        session.rejoin(self.clients.clone());
        session
    }

    fn fold(&self) -> State {
        let mut state = State::default();
        self.log.iter().for_each(|event| state.apply(event));
        state
    }

    fn commit(&mut self, batch: Vec<Exchange>) -> Verdict {
        for exchange in batch {
            self.checker.committed(self.now, &exchange)?;
            for output in exchange.outputs {
                let Output::Event { event: event @ Event { seq: Some(_), .. }, .. } = output else { continue };
                if self.conditions.json {
                    let read = event.encode().decode();
                    ensure!(read.as_ref().ok() == Some(&event), Promise::Stored, "{event:?} is read back as {read:?}");
                    self.log.extend(read);
                } else {
                    self.log.push(event);
                }
            }
        }
        Ok(())
    }

    /// Every command of the batch is refused, but a connection that has closed stays closed.
    fn roll_back(&mut self, session: &mut Session, batch: &[Exchange], mut clients: Vec<Client>) -> Verdict {
        clients.retain(|client| !batch.iter().any(|it| matches!(&it.act, Act::Leave(id) if *id == client.id)));
        self.clients = clients.clone();
        let error = Error::new(ErrorCode::StoreFull, "The disk is full.");
        session.roll_back(self.fold(), clients, self.in_flight, &error);
        self.checker.rolled_back(self.now, &self.clients, &session.take_outputs())
    }

    fn crash(&mut self) -> Verdict {
        self.clients.clear();
        (self.in_flight, self.dropped) = (None, None);
        self.crashes += 1;
        self.checker.crashed();
        Ok(())
    }

    fn follow_model_call(&mut self, session: &Session) -> Verdict {
        let wanted = session.model_call();
        if wanted != self.in_flight {
            self.dropped = std::mem::replace(&mut self.in_flight, wanted).or(self.dropped);
            self.checker.model_called(wanted.map(|_| session.model_request()).as_ref())?;
        }
        Ok(())
    }

    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }
}

fn exchange(act: Act, session: &mut Session) -> Exchange {
    Exchange { act, outputs: session.take_outputs() }
}
