//! All that surrounds a session: its driver, its store, its clients and the clock.

mod commands;
mod finish;
mod history;
mod model;
mod store;
mod work;

use tenuto_engine::{
    Client, Effect, EffectId, GoesOn, ModelAccess, ModelUse, Opening, Outlook, Output, Resources, Session,
};
use tenuto_protocol::{
    Error, ErrorCode, Event, HandoffPolicy, InfiniteSessions, PermissionRoute, SessionState, Settings, Timestamp,
};
use uuid::Uuid;

use self::store::Store;
use self::work::Work;
use crate::checker::{Act, Checker, Exchange, Ledger, Promise, Verdict, ensure, guarded};
use crate::coverage::{Coverage, Situation};
use crate::offers::{self, Offer};
use crate::schedule::{Command, Conditions, Fate, Schedule, Step};

/// A stored session with client 0 attached, which offers every tool and cleans up.
pub struct World<'a> {
    conditions: Conditions,
    checker: Checker<'a>,
    now: Timestamp,
    store: Store,
    /// As the store has it.
    outlook: Outlook,
    loaded: Option<Session>,
    clients: Vec<Client>,
    turn: Line,
    recap: Line,
    seat_call: Option<EffectId>,
    work: Work,
    /// No connection outlives its runtime, so client ids count the crashes.
    crashes: u32,
    /// The source of seeds, prompts and arguments that never repeat.
    serial: u64,
}

/// One of the two lines to the model.
#[derive(Default)]
struct Line {
    in_flight: Option<EffectId>,
    dropped: Option<EffectId>,
}

impl Line {
    /// Returns whether that is a change.
    fn follow(&mut self, wanted: Option<EffectId>) -> bool {
        let is_change = wanted != self.in_flight;
        if is_change {
            self.dropped = std::mem::replace(&mut self.in_flight, wanted).or(self.dropped);
        }
        is_change
    }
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
            checker: Checker::new(conditions, coverage),
            now: Timestamp::from_millis(1_700_000_000_000),
            store: Store::default(),
            outlook: Outlook::default(),
            loaded: None,
            clients: Vec::new(),
            turn: Line::default(),
            recap: Line::default(),
            seat_call: None,
            work: Work::default(),
            crashes: 0,
            serial: 0,
        };
        let settings = Settings {
            streaming: Some(true),
            detached: Some(conditions.detached),
            permissions: conditions.inbox.then_some(PermissionRoute::Inbox),
            permission_timeout_ms: conditions.approvals_expire.then_some(1_500),
            deferred_tools: conditions.keeps_a_tool.then(offers::kept),
            infinite_sessions: (conditions.never_compacts)
                .then(|| InfiniteSessions { enabled: Some(false), ..InfiniteSessions::default() }),
            handoff: conditions.hands_off.then(HandoffPolicy::default),
            hooks: conditions.hooks.then_some(true),
            budget: conditions.budget,
            retry_for_ms: Some(2_500),
            fallback_models: conditions.has_fallback.then(|| vec!["spare".into()]),
            ..Settings::default()
        };
        let client = world.client(0, Offer::Everything, true, 0);
        let mut session = world.load();
        session.create(Opening {
            client: client.clone(),
            settings,
            own_provider: false,
            endpoint: None,
            continue_pending_work: false,
        });
        if conditions.seated {
            session.take_seat(commands::seated());
        }
        world.clients.push(client.clone());
        world.commit(vec![exchange(Act::Attach { client, continues: true }, &mut session)])?;
        session.committed();
        world.follow_work(&mut session)?;
        world.loaded = Some(session);
        Ok(world)
    }

    pub fn ledger(&self) -> &Ledger {
        &self.checker.ledger
    }

    pub fn is_model_called(&self) -> bool {
        self.turn.in_flight.is_some()
    }

    pub fn is_recap_called(&self) -> bool {
        self.recap.in_flight.is_some()
    }

    pub fn is_seat_called(&self) -> bool {
        self.seat_call.is_some()
    }

    /// The four steps that [`Session`] asks of its driver.
    pub fn step(&mut self, step: &Step) -> Verdict {
        self.now = self.now.plus_millis(step.millis);
        if let (None, [Command::Disconnect { client }]) = (&self.loaded, &step.commands[..]) {
            // A session is not loaded just to be left, so its log never hears of this.
            let left = self.disconnect(*client).map(|id| Exchange { act: Act::Leave(id), outputs: Vec::new() });
            if left.is_some() && self.clients.is_empty() {
                self.lose_owner();
            }
            self.commit(left.into_iter().collect())?;
            return self.checker.stored(&self.outlook, false);
        }
        self.store.begin_batch();
        let clients_before = self.clients.clone();
        let mut session = self.loaded.take().unwrap_or_else(|| self.load());
        let stays_unequipped =
            self.work.are_resources_due && !step.commands.iter().any(|it| matches!(it, Command::Resources { .. }));
        let mut batch = vec![exchange(Act::Load, &mut session)];
        session.set_time(self.now);
        batch.push(exchange(Act::Time, &mut session));
        for command in &step.commands {
            if let Command::Attach { .. } = command {
                // Each client that attaches has the workspace read again.
                batch.extend(
                    self.equip(&mut session, self.work.has_server, false).map(|act| exchange(act, &mut session)),
                );
            }
            batch.extend(self.perform(command, &mut session).map(|act| exchange(act, &mut session)));
        }

        let is_lost = step.fate == Fate::CommitFails && batch.iter().any(|it| it.stored().next().is_some());
        if is_lost {
            self.roll_back(&mut session, &batch, clients_before)?;
        } else if step.fate != Fate::CrashBeforeCommit {
            let is_parked = batch.iter().any(|it| it.outputs.contains(&Output::Parked));
            self.outlook = session.outlook(self.outlook.goes_on != GoesOn::No && !is_parked);
            self.commit(batch)?;
            session.committed();
            self.store.keep_checkpoint(&session)?;
            if self.conditions.equipped && step.fate == Fate::CrashBeforeRelease {
                self.store.read_back(&session)?;
            }
        }
        if matches!(step.fate, Fate::CrashBeforeCommit | Fate::CrashBeforeRelease) {
            return self.crash();
        }
        let is_new_call = model_call(&session, ModelUse::Turn).is_some_and(|id| self.turn.in_flight != Some(id));
        ensure!(
            !(is_new_call && stays_unequipped),
            Promise::Resumes,
            "the model is called before the resources have come"
        );
        self.follow_work(&mut session)?;
        self.follow_calls(&session)?;
        if !is_lost {
            self.checker.at_rest(self.is_seat_called(), session.next_deadline())?;
        }
        if step.commands.contains(&Command::Fork) && !is_lost {
            self.fork(&session)?;
        }
        let status = session.status();
        self.checker.status(&status)?;

        let is_unloaded = match status.state {
            // A driver stays to try the store again.
            _ if is_lost => false,
            SessionState::Parked => true,
            SessionState::Idle | SessionState::Waiting => step.fate == Fate::Unloaded && self.work.queries.is_empty(),
            _ => false,
        };
        if is_unloaded {
            self.checker.unloaded()?;
            (self.turn.dropped, self.recap.dropped) = (None, None);
        } else {
            self.loaded = Some(session);
        }
        // A driver whose commit has failed stores the outlook as soon as it can.
        if is_lost { Ok(()) } else { self.checker.stored(&self.outlook, !is_unloaded) }
    }

    fn load(&mut self) -> Session {
        self.checker.coverage.reach_if(self.store.has_checkpoint(), Situation::LoadedFromCheckpoint);
        let mut session =
            Session::new("simulated".into(), self.store.fold(), Uuid::from_u64_pair(0, self.next_serial()));
        session.set_model_access(ModelAccess { has_provider: false, works_unattended: self.conditions.credentials });
        session.recover(self.now, Resources::default(), &[]);
        self.work = Work::default();
        self.equip(&mut session, false, false);
        session.rejoin(self.clients.clone());
        session
    }

    fn commit(&mut self, batch: Vec<Exchange>) -> Verdict {
        for exchange in batch {
            self.checker.committed(self.now, &exchange)?;
            for output in exchange.outputs {
                let Output::Event { event: event @ Event { seq: Some(_), .. }, .. } = output else { continue };
                if self.conditions.json {
                    let read = event.encode().decode();
                    ensure!(read.as_ref().ok() == Some(&event), Promise::Stored, "{event:?} is read back as {read:?}");
                }
                self.store.append(event);
            }
        }
        Ok(())
    }

    /// Every command of the batch is refused, but a connection that has closed stays closed.
    fn roll_back(&mut self, session: &mut Session, batch: &[Exchange], mut clients: Vec<Client>) -> Verdict {
        clients.retain(|client| !batch.iter().any(|it| matches!(&it.act, Act::Leave(id) if *id == client.id)));
        self.clients = clients.clone();
        let error = Error::new(ErrorCode::StoreFull, "The disk is full.");
        session.roll_back(self.store.fold(), clients, &error);
        let launches: Vec<_> = self.work.launches.iter().map(|(_, call)| call.clone()).collect();
        self.checker.rolled_back(self.now, &self.clients, &launches, batch, &session.take_outputs())
    }

    fn crash(&mut self) -> Verdict {
        self.clients.clear();
        (self.turn, self.recap, self.seat_call, self.work) = Default::default();
        self.crashes += 1;
        self.checker.crashed();
        self.lose_owner();
        self.checker.stored(&self.outlook, false)
    }

    /// What the store does when a session's claim ends without a commit.
    fn lose_owner(&mut self) {
        if self.outlook.stall_if_cut_off.is_some() {
            self.outlook.stall.clone_from(&self.outlook.stall_if_cut_off);
        }
    }

    fn follow_calls(&mut self, session: &Session) -> Verdict {
        let request_of = |id: Option<EffectId>| match session.effect(id?) {
            Some(Effect::Model(request, _)) => Some(request),
            _ => None,
        };
        if self.turn.follow(model_call(session, ModelUse::Turn)) {
            self.checker.model_called(request_of(self.turn.in_flight).as_ref())?;
        }
        if self.recap.follow(model_call(session, ModelUse::Recap)) {
            self.checker.recap_called(request_of(self.recap.in_flight).as_ref())?;
        }
        let before = self.seat_call.take();
        for id in session.effects() {
            if let Some(Effect::SeatCall(call)) = session.effect(id) {
                self.checker.seat_called(&call, before != Some(id))?;
                self.seat_call = Some(id);
            }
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

fn model_call(session: &Session, wanted: ModelUse) -> Option<EffectId> {
    session.effects().find(|id| matches!(session.effect(*id), Some(Effect::Model(_, purpose)) if purpose == wanted))
}
