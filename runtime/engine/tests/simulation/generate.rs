//! Makes up a schedule while running it, so that most commands meet something to act on.

use fastrand::Rng;
use tenuto_protocol::{Budget, Event};

use crate::checker::{Kind, Verdict, guarded};
use crate::coverage::Coverage;
use crate::offers::{BUILT_IN, EQUIPMENT, Offer, TOOLS};
use crate::schedule::{Command, Conditions, Fate, Quirk, Report, Response, Schedule, Sending, Step, Utterance, Word};
use crate::world::World;

/// The schedule of a seed, as far as it ran, with its log or the promise that it broke.
pub fn explore(seed: u64, coverage: &mut Coverage) -> (Schedule, Verdict<Vec<Event>>) {
    let mut dice = Dice { rng: Rng::with_seed(seed), conditions: Conditions::default() };
    dice.conditions = dice.conditions();
    let mut schedule = Schedule { conditions: dice.conditions, steps: Vec::new() };
    let verdict = guarded(|| {
        let mut world = World::new(schedule.conditions, coverage)?;
        // Calm schedules go deep, and rough ones pile mishap on mishap.
        let calm = dice.pick(&[12, 30, 100]);
        for _ in 0..dice.rng.usize(if dice.conditions.equipped { 10..60 } else { 5..40 }) {
            let step = dice.step(&world, calm);
            world.step(schedule.steps.push_mut(step))?;
        }
        world.finish()
    });
    (schedule, verdict)
}

struct Dice {
    rng: Rng,
    conditions: Conditions,
}

impl Dice {
    fn conditions(&mut self) -> Conditions {
        let window = self.weighted(&[(3, None), (1, Some(300)), (1, Some(1_000))]);
        let equipped = self.one_in(3);
        Conditions {
            window,
            equipped,
            hooks: equipped && self.one_in(3),
            rules: equipped && self.one_in(3),
            budget: (equipped && self.one_in(3)).then(|| self.budget()),
            percent_full: self.pick(&[0, 10, 82, 90, 99]),
            never_compacts: self.one_in(10),
            hands_off: window.is_some() && self.one_in(3),
            seated: self.one_in(4),
            json: self.one_in(8),
            credentials: self.one_in(2),
            detached: self.one_in(4),
            inbox: self.one_in(2),
            keeps_a_tool: self.one_in(4),
            approvals_expire: self.one_in(3),
            ends_cold: self.one_in(3),
            ends_by_the_lists: self.one_in(2),
            has_fallback: self.one_in(3),
        }
    }

    fn budget(&mut self) -> Budget {
        match self.rng.u8(..3) {
            0 => Budget { max_turns: Some(self.rng.u64(1..4)), ..Budget::default() },
            1 => Budget { max_tokens: Some(self.pick(&[200, 1_500])), ..Budget::default() },
            _ => Budget { max_duration_ms: Some(self.pick(&[1_000, 2_500])), ..Budget::default() },
        }
    }

    fn step(&mut self, world: &World, calm: u32) -> Step {
        // A park's grace is short, so much must happen in it.
        let is_in_grace = world.ledger().clients.is_empty() && !world.ledger().launches.is_empty();
        let calm = if is_in_grace {
            8
        } else if self.conditions.equipped {
            2 * calm
        } else {
            calm
        };
        let millis = if self.one_in(if is_in_grace || world.ledger().waits_for_time() { 2 } else { 6 }) {
            self.pick(&[500, 999, 1_000, 1_999, 2_000, 86_400_000])
        } else {
            0
        };
        let count = self.weighted(&[(1, 0), (14, 1), (4, 2), (1, 4)]);
        let fate = self.weighted(&[
            (calm, Fate::Committed),
            (2, Fate::Unloaded),
            (3, Fate::CommitFails),
            (1, Fate::CrashBeforeCommit),
            (1, Fate::CrashBeforeRelease),
        ]);
        Step { millis, commands: (0..count).map(|_| self.command(world)).collect(), fate }
    }

    fn command(&mut self, world: &World) -> Command {
        let ledger = world.ledger();
        let is_attached = !ledger.clients.is_empty();
        let is_awaited = !ledger.windows.is_empty() || ledger.requests.iter().any(|request| request.is_open());
        let when = |holds: bool, weight: u32, otherwise: u32| if holds { weight } else { otherwise };
        let (is_cramped, is_seated) = (self.conditions.window.is_some(), self.conditions.seated);
        let make =
            self.weighted::<fn(&mut Self, &World) -> Command>(&[
                (when(is_attached, 5, 25), |dice, _| dice.attach()),
                (when(is_attached, 5, 0), |dice, _| Command::Disconnect { client: dice.rng.u8(..3) }),
                (when(is_attached, when(ledger.running().next().is_some(), 8, 35), 0), |dice, _| dice.send()),
                (when(!is_attached && ledger.is_detached, 20, 0), |dice, _| {
                    if dice.one_in(3) { Command::Wake } else { dice.send() }
                }),
                (when(is_attached, 5, 0), |dice, _| dice.execute()),
                (when(world.is_model_called(), when(self.conditions.equipped, 100, 50), 0), |dice, _| {
                    Command::Model(dice.utterance())
                }),
                (when(is_awaited, 28, 1), Self::answer),
                (when(is_awaited, 4, 1), |dice, _| Command::Cancel {
                    call: dice.rng.usize(..3),
                    by_call_id: dice.one_in(2),
                }),
                (when(ledger.messages.last().is_some_and(|it| it.error.is_some()), 25, 1), |_, _| Command::Retry),
                (3, |_, _| Command::Interrupt),
                (5, |dice, _| dice.pick(&[Command::Abort, Command::Suspend, Command::Park])),
                (3, |dice, _| dice.rarity()),
                (when(world.is_recap_called(), 40, 0), |dice, _| Command::Recap(dice.recap())),
                (when(is_cramped, 10, 0), |dice, _| dice.renewal()),
                (when(is_seated, 12, 0), |dice, _| {
                    dice.weighted(&[(14, Command::Mail), (2, Command::TakeSeat), (1, Command::LeaveSeat)])
                }),
                (when(world.is_seat_called(), 35, 0), |dice, _| Command::SeatResult { fails: dice.one_in(4) }),
                (
                    when(ledger.are_resources_due, when(is_attached, 120, 20), self.conditions.equipped.into()),
                    |dice, _| Command::Resources { has_server: !dice.one_in(8) },
                ),
                (when(!ledger.launches.is_empty(), 25, 0), |dice, world| {
                    let report = dice.weighted(&[(1, Report::Output), (4, Report::Success), (1, Report::Failure)]);
                    Command::Launch(dice.rng.usize(..world.ledger().launches.len()), report)
                }),
                (when(world.queries() > 0, 200, 0), |dice, world| {
                    Command::Query(dice.rng.usize(..world.queries()), dice.word())
                }),
                (when(!ledger.subagent_calls.is_empty(), 90, 0), |dice, world| {
                    Command::Subagent(dice.rng.usize(..world.ledger().subagent_calls.len()), dice.utterance())
                }),
                (when(is_attached && !ledger.launches.is_empty(), 8, 0), |_, _| Command::Park),
                (when(self.conditions.equipped, 2, 0), |_, _| Command::Elicit),
                (when(self.conditions.rules, when(ledger.is_query_due, 12, 4), 0), |_, _| Command::ChangeRules),
            ]);
        make(self, world)
    }

    fn word(&mut self) -> Word {
        use Word::*;
        self.weighted(&[(8, Pass), (4, Allow), (3, Ask), (2, Deny), (3, Modify), (1, Fail)])
    }

    fn attach(&mut self) -> Command {
        let offer = self.weighted(&[(5, Offer::Everything), (2, Offer::Wary), (1, Offer::Nothing)]);
        Command::Attach { client: self.rng.u8(..3), offer, cleans_up: self.one_in(2), continues: !self.one_in(3) }
    }

    fn send(&mut self) -> Command {
        let keyed = Sending::Keyed { key: self.rng.u8(..2), text: self.one_in(5).into() };
        let (rare, steers) = (u32::from(self.conditions.window.is_some()), self.one_in(3));
        Command::Send(self.weighted(&[
            (2 * rare, Sending::Long),
            (rare, Sending::Handoff { steers }),
            (2 * u32::from(self.conditions.equipped), Sending::Formatted),
            (3, Sending::Plain),
            (2, Sending::Steering),
            (1, Sending::Automatic),
            (2, keyed),
        ]))
    }

    fn execute(&mut self) -> Command {
        let tool = if self.one_in(5) { "wait" } else { self.tool() };
        Command::Execute { tool, timeout_ms: self.one_in(3).then(|| self.pick(&[0, 500, 2_000])) }
    }

    fn utterance(&mut self) -> Utterance {
        if self.one_in(2) || (self.conditions.equipped && self.one_in(3)) {
            let quirks = [(9, Quirk::Sound), (1, Quirk::EmptyId), (3, Quirk::SharedId), (1, Quirk::TornArguments)];
            return Utterance::Calls(
                (0..self.rng.usize(1..4)).map(|_| (self.tool(), self.weighted(&quirks))).collect(),
            );
        }
        use Utterance::*;
        let overflows = if self.conditions.window.is_some() { 4 } else { 0 };
        let fits = self.conditions.equipped.into();
        self.weighted(&[
            (4, Delta),
            (1, Retry),
            (1, Failure),
            (2, Busy),
            (overflows, Overflow),
            (4, Text),
            (fits, Json),
            (1, Nothing),
        ])
    }

    fn recap(&mut self) -> Utterance {
        use Utterance::*;
        let astray = Calls(vec![("note", Quirk::Sound)]);
        let with_note = Calls(vec![("note", Quirk::Sound), ("handoff", Quirk::Sound)]);
        self.weighted(&[
            (1, Delta),
            (2, Failure),
            (1, Busy),
            (3, Overflow),
            (10, Text),
            (1, Nothing),
            (3, astray),
            (1, with_note),
        ])
    }

    fn renewal(&mut self) -> Command {
        use Command::*;
        self.weighted(&[
            (6, Compact),
            (2, HandOff),
            (1, StaleRecap),
            (1, DiscardLast),
            (2, Truncate(0)),
            (1, Truncate(1)),
            (2, Fork),
        ])
    }

    /// Mostly an answer that someone waits for, and of the kind that is wanted.
    fn answer(&mut self, world: &World) -> Command {
        use Response::*;
        let ledger = world.ledger();
        let is_careless = self.one_in(5);
        let candidates: Vec<_> = (ledger.requests.iter().rev().enumerate())
            .filter(|(_, it)| is_careless || it.is_open() || ledger.windows.iter().any(|open| open.request == it.id))
            .map(|(age, request)| (age, request.kind))
            .collect();
        let (request, kind) = self.rng.choice(candidates).unwrap_or((0, Kind::Tool));
        let any = self.pick(&[Kind::Permission, Kind::Tool, Kind::Question, Kind::Form]);
        let with = match if self.one_in(9) { any } else { kind } {
            Kind::Question => Words,
            Kind::Form => self.pick(&[Fill, Fill, FillAgainstSchema]),
            Kind::Permission => self.weighted(&[
                (8, Approve),
                (self.conditions.equipped.into(), ApproveForSession),
                (2, Edit),
                (1, EditAgainstSchema),
                (1, Reject),
                (1, RejectWithFeedback),
            ]),
            Kind::Tool => self.weighted(&[(6, Result), (1, FailedResult), (1, Throw), (1, CleanedUp)]),
        };
        Command::Answer { request, with, from_host: !self.one_in(5) }
    }

    fn rarity(&mut self) -> Command {
        use Command::*;
        let (approve_all, exclude) = (ApproveAll(!self.one_in(3)), Exclude(self.tool()));
        self.pick(&[DiscardLast, DiscardQueue, StaleReply, StaleReply, approve_all, exclude])
    }

    fn tool(&mut self) -> &'static str {
        match self.rng.u8(..20) {
            0 => "no such tool",
            1..4 => "pay",
            4..12 if self.conditions.seated => self.pick(&BUILT_IN),
            4..18 if self.conditions.equipped => self.pick(&EQUIPMENT),
            _ => self.pick(&TOOLS),
        }
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.rng.u32(..count) == 0
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn weighted<T: Clone>(&mut self, choices: &[(u32, T)]) -> T {
        let mut roll = self.rng.u32(..choices.iter().map(|(weight, _)| weight).sum::<u32>());
        for (weight, choice) in choices {
            match roll.checked_sub(*weight) {
                Some(rest) => roll = rest,
                None => return choice.clone(),
            }
        }
        unreachable!("the roll is below the sum of the weights")
    }
}
