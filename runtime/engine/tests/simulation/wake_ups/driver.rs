//! A session's store, runtime and clock, with a fate for each commit.

use std::sync::{Arc, LazyLock};

use fastrand::Rng;
use serde_json::json;
use tenuto_engine::{
    Answer, Builtins, Client, Effect, EffectId, GoesOn, LaunchResult, ModelAccess, ModelUse, Opening, Outlook, Output,
    Printed, Question, Report, Resources, Serves, Session, State,
};
use tenuto_protocol::{
    Actor, CallId, Decision, DecisionKind, Error, ErrorCode, Event, InfiniteSessions, Message, NewTimer, Payload,
    PermissionRoute, SessionState, Settings, Timestamp, ToolSpec,
};
use uuid::Uuid;

use super::Tally;
use super::ears::{Ears, JobFacts};
use super::moves::Move;
use super::work::{Processes, final_reply, random_reply};
use crate::checker::{Promise, Verdict, ensure};

static BASH: LazyLock<Vec<ToolSpec>> =
    LazyLock::new(|| serde_json::from_value(json!([{ "name": "bash", "skipPermission": true }])).unwrap());

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fate {
    Stored,
    /// It is stored, and the session is then unloaded if nothing is lost by that.
    Unloaded,
    CommitFails,
    CrashBeforeCommit,
    CrashAfterCommit,
}

impl Fate {
    pub fn random(dice: &mut Rng) -> Self {
        match dice.u8(..40) {
            0 => Self::CrashBeforeCommit,
            1 => Self::CrashAfterCommit,
            2..5 => Self::CommitFails,
            5..12 => Self::Unloaded,
            _ => Self::Stored,
        }
    }
}

/// An effect that the runtime has started.
#[derive(Clone, Debug)]
enum Running {
    Model,
    Query(Question),
    Command { is_job: bool },
    Detaching,
    Following { call: CallId, is_found: bool },
    Stopping,
}

pub struct Driver<'a> {
    pub log: Vec<Event>,
    /// As the store has it.
    pub outlook: Outlook,
    pub now: Timestamp,
    pub ears: Ears,
    pub processes: Processes,
    pub tally: &'a mut Tally,
    story: &'a mut Vec<String>,
    dice: Rng,
    is_detached: bool,
    /// Which of the two machines the runtime is on.
    machine: bool,
    loaded: Option<Session>,
    clients: Vec<Client>,
    running: Vec<(EffectId, Running)>,
    launched: Vec<CallId>,
    serial: u64,
}

impl<'a> Driver<'a> {
    pub fn new(mut dice: Rng, story: &'a mut Vec<String>, tally: &'a mut Tally) -> Verdict<Self> {
        let settings = Settings {
            detached: Some(dice.bool()),
            reply_while_waiting: Some(dice.bool()),
            job_lifetime_ms: Some(dice.u64(2_000..20_000)),
            permissions: Some(PermissionRoute::Inbox),
            infinite_sessions: Some(InfiniteSessions { enabled: Some(false), ..InfiniteSessions::default() }),
            ..Settings::default()
        };
        story.push(format!(
            "detached: {:?}, replies while waiting: {:?}",
            settings.detached, settings.reply_while_waiting
        ));
        let mut driver = Self {
            log: Vec::new(),
            outlook: Outlook::default(),
            now: Timestamp::from_millis(1_700_000_000_000),
            ears: Ears::default(),
            processes: Processes::default(),
            tally,
            story,
            dice,
            is_detached: settings.detached == Some(true),
            machine: false,
            loaded: None,
            clients: Vec::new(),
            running: Vec::new(),
            launched: Vec::new(),
            serial: 0,
        };
        let mut session = driver.load();
        session.create(Opening { settings, ..driver.opening(0, false) });
        driver.loaded = Some(session);
        driver.step(0, &[Move::Send], Fate::Stored)?;
        Ok(driver)
    }

    pub fn step(&mut self, millis: u64, moves: &[Move], fate: Fate) -> Verdict {
        self.now = self.now.plus_millis(millis);
        self.story.push(format!("after {millis} ms: {moves:?}, {fate:?}"));
        let clients_before = self.clients.clone();
        let mut session = self.loaded.take().unwrap_or_else(|| self.load());
        session.set_time(self.now);
        for next in moves {
            self.perform(*next, &mut session);
        }
        let outputs = session.take_outputs();
        let is_parked = outputs.contains(&Output::Parked);
        let events = outputs.into_iter().filter_map(|output| match output {
            Output::Event { event, .. } if event.seq.is_some() => Some(event),
            _ => None,
        });
        let events: Vec<Event> = events.collect();

        if fate == Fate::CrashBeforeCommit {
            self.crash();
            return Ok(());
        }
        if fate == Fate::CommitFails && !events.is_empty() {
            let has = |is_it: fn(&Payload) -> bool| events.iter().any(|event| is_it(&event.payload));
            self.tally.note_if(has(|it| matches!(it, Payload::JobEnded(_))), "a commit with a job's end fails");
            self.tally.note_if(has(|it| matches!(it, Payload::TimerFired(_))), "a commit with a timer's firing fails");
            self.clients = if moves.contains(&Move::Leave) { Vec::new() } else { clients_before };
            session.roll_back(self.fold(), self.clients.clone(), &Error::new(ErrorCode::StoreFull, "It is full."));
            session.take_outputs();
            self.start_effects(&session)?;
            self.loaded = Some(session);
            return Ok(());
        }
        self.outlook = session.outlook(self.outlook.goes_on != GoesOn::No && !is_parked);
        for event in events {
            self.story.push(format!("    {} {:.200}", event.payload.kind(), json!(event.payload).to_string()));
            self.ears.stored(&event)?;
            self.log.push(event);
        }
        session.committed();
        if fate == Fate::CrashAfterCommit {
            self.crash();
            return Ok(());
        }
        self.start_effects(&session)?;
        let state = session.session_state();
        let can_rest = fate == Fate::Unloaded && state != SessionState::Running && self.running.is_empty();
        if state == SessionState::Parked || can_rest {
            let is_lost = |(_, work): &&(EffectId, Running)| matches!(work, Running::Command { .. });
            let lost = self.running.iter().filter(is_lost).any(|(id, _)| session.wants(*id));
            ensure!(!lost, Promise::WakesOnce, "the session is unloaded under a running command");
            self.running.clear();
        } else {
            self.loaded = Some(session);
        }
        Ok(())
    }

    /// What comes next when faults have stopped, and nobody does anything but their own work and what the store lists.
    pub fn next_by_the_lists(&self) -> Option<(u64, Move)> {
        if self.running.iter().any(|(_, work)| self.can_report(work)) {
            return Some((0, Move::Finish));
        }
        if !self.ears.requests.is_empty() {
            return Some((0, Move::Approve));
        }
        if !self.processes.alive(self.now).is_empty() {
            return Some((0, Move::Exit));
        }
        let has_exited_here =
            |job: &JobFacts| job.end.is_none() && self.processes.has_exited_on(&job.call, self.machine, self.now);
        let is_wanted = self.outlook.goes_on == GoesOn::Now || self.ears.jobs.values().any(has_exited_here);
        if self.loaded.is_none() && is_wanted {
            return Some((0, Move::GoOn));
        }
        if self.outlook.stall.is_some() {
            return Some((0, Move::Attach { continues: true }));
        }
        Some((self.outlook.deadline?.since(self.now).as_millis() as u64, Move::GoOn))
    }

    fn perform(&mut self, next: Move, session: &mut Session) {
        self.serial += 1;
        let by = Actor { client: "bystander".into(), name: None };
        match next {
            Move::Attach { continues } => session.resume(self.opening(session.seq(), continues)),
            Move::Leave => self.clients.drain(..).for_each(|client| session.leave(&client.id)),
            Move::Send if self.clients.is_empty() && !self.is_detached => {}
            Move::Send => {
                drop(session.send(Message { prompt: format!("prompt {}", self.serial), ..Message::default() }))
            }
            Move::Approve => {
                let decision = Decision { kind: DecisionKind::ApproveOnce, feedback: None };
                if let Some(request) = self.ears.requests.first() {
                    let _ = session.answer(request, Answer::Permission { decision, edited_arguments: None }, &by);
                }
            }
            Move::Work | Move::Finish => self.work(session, next == Move::Finish),
            Move::Exit => {
                if let Some(call) = self.dice.choice(self.processes.alive(self.now)) {
                    self.processes.end(&call, self.now);
                }
            }
            Move::AddTimer => {
                let mut timer = NewTimer { prompt: format!("timer {}", self.serial), ..NewTimer::default() };
                timer.cancel_on_message = Some(self.dice.u8(..4) == 0);
                if self.dice.u8(..4) == 0 {
                    timer.cron = Some("*/2 * * * * *".into());
                } else {
                    timer.after_ms = Some(self.dice.u64(..4_000));
                }
                session.add_timer(timer).expect("the timer is sound");
            }
            Move::StopTimer => drop(session.stop_timer(self.dice.u64(1..4))),
            Move::StopCrons => {
                for timer in self.ears.timers.values().filter(|timer| timer.recurring) {
                    session.stop_timer(timer.id);
                }
            }
            Move::CancelJob { wakes } => drop(session.cancel_task(&format!("job-{}", self.dice.u8(1..4)), wakes, &by)),
            Move::Interrupt => session.interrupt(&by),
            Move::Abort => session.abort(&by),
            Move::Suspend => session.suspend(&by),
            Move::Park => {
                session.park();
                self.clients.clear();
            }
            Move::GoOn if self.outlook.goes_on != GoesOn::No => session.wake(),
            Move::GoOn => {}
        }
    }

    fn can_report(&self, work: &Running) -> bool {
        let Running::Following { call, is_found: true } = work else { return true };
        !self.processes.alive(self.now).contains(call)
    }

    fn work(&mut self, session: &mut Session, finishes: bool) {
        let ready: Vec<usize> = (0..self.running.len()).filter(|at| self.can_report(&self.running[*at].1)).collect();
        let Some(at) = (if finishes { ready.first().copied() } else { self.dice.choice(ready) }) else { return };
        let (id, work) = self.running[at].clone();
        let ended = LaunchResult { text: "[exit code 0]".into(), ..LaunchResult::default() };
        let mut goes_on_as = None;
        let report = match work {
            Running::Model if finishes => Report::Model(final_reply(self.serial)),
            Running::Model => Report::Model(random_reply(&mut self.dice, self.serial)),
            Running::Query(Question::Inspect { .. }) => Report::Inspection(Box::default()),
            Running::Query(Question::Output { from, .. }) => Report::Read(Printed { text: String::new(), end: from }),
            Running::Query(other) => unreachable!("these schedules do not ask {other:?}"),
            Running::Command { is_job: false } if !finishes && self.dice.u8(..5) > 0 => {
                goes_on_as = Some(Running::Command { is_job: true });
                Report::StillRunning(Printed::default())
            }
            Running::Command { is_job: true } if !finishes && session.wants(id) && self.dice.bool() => return,
            Running::Detaching => Report::Ended(LaunchResult { is_detached: true, ..LaunchResult::default() }),
            Running::Following { call, is_found: false }
                if !self.processes.has_exited_on(&call, self.machine, self.now) =>
            {
                let is_here = self.processes.is_on(&call, self.machine);
                self.tally.note_if(!is_here, "a detached command is sought on the other machine");
                goes_on_as = is_here.then_some(Running::Following { call, is_found: true });
                Report::Found(is_here)
            }
            Running::Command { .. } | Running::Following { .. } | Running::Stopping => Report::Ended(ended),
        };
        self.story.push(format!("  {id:?} reports {:.40}", format!("{report:?}")));
        match goes_on_as {
            Some(work) => self.running[at].1 = work,
            None => drop(self.running.remove(at)),
        }
        session.report(id, report);
    }

    fn start_effects(&mut self, session: &Session) -> Verdict {
        // A launch reports its end even if it is stopped.
        let must_report = |work: &Running| matches!(work, Running::Command { .. } | Running::Detaching);
        self.running.retain(|(id, work)| must_report(work) || session.wants(*id));
        for id in session.effects() {
            if self.running.iter().any(|(started, _)| *started == id) {
                continue;
            }
            let work = match session.effect(id) {
                Some(Effect::Model(request, purpose)) => {
                    let agent = if let ModelUse::Subagent(call) = purpose { Some(call.clone()) } else { None };
                    self.ears.model_called(agent, request.history)?;
                    Running::Model
                }
                Some(Effect::Query(question)) => Running::Query(question.clone()),
                Some(Effect::Launch(launch)) => {
                    ensure!(!self.launched.contains(&launch.call), Promise::NothingTwice, "{launch:?} runs again");
                    self.launched.push(launch.call.clone());
                    match launch.outlasting.as_ref().filter(|it| it.may_detach) {
                        Some(detached) => {
                            self.processes.start(&launch.call, self.machine, detached.ends_at);
                            Running::Detaching
                        }
                        None => Running::Command { is_job: false },
                    }
                }
                Some(Effect::Follow(call)) => Running::Following { call: call.clone(), is_found: false },
                Some(Effect::StopDetached(call)) => {
                    if self.processes.is_on(call, self.machine) {
                        self.processes.end(call, self.now);
                    }
                    Running::Stopping
                }
                Some(Effect::SeatCall(_)) | None => continue,
            };
            self.running.push((id, work));
        }
        Ok(())
    }

    fn opening(&mut self, since: u64, continue_pending_work: bool) -> Opening {
        let since = self.clients.first().map_or(since, |client| client.since);
        let (id, tools, serves) = ("client".into(), Arc::from([]), Serves::default());
        let client = Client { id, tools, answers_permissions: true, cleans_up: false, since, serves };
        self.clients = vec![client.clone()];
        Opening { client, settings: Settings::default(), own_provider: false, endpoint: None, continue_pending_work }
    }

    fn fold(&self) -> State {
        let mut state = State::default();
        self.log.iter().for_each(|event| state.apply(event));
        state
    }

    fn load(&mut self) -> Session {
        self.serial += 1;
        let mut session = Session::new("simulated".into(), self.fold(), Uuid::from_u64_pair(0, self.serial));
        session.set_model_access(ModelAccess { has_provider: false, works_unattended: true });
        let builtins = Builtins { specs: &BASH, ..Builtins::default() };
        session.recover(self.now, Resources { builtins, ..Resources::default() }, &[]);
        session.rejoin(self.clients.clone());
        session
    }

    /// The next runtime may be on the other machine.
    fn crash(&mut self) {
        let has_job = self.running.iter().any(|(_, work)| matches!(work, Running::Command { is_job: true }));
        self.tally.note_if(has_job, "a crash cuts a job off");
        self.running.clear();
        self.clients.clear();
        self.machine ^= self.dice.u8(..4) == 0;
        if self.outlook.stall_if_cut_off.is_some() {
            self.outlook.stall.clone_from(&self.outlook.stall_if_cut_off);
        }
    }
}
