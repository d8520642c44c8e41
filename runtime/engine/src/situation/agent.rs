//! The loop of an agent: call the model, wait for its calls, and again until it has finished. The session's own agent
//! and every sub-agent run this one loop.

use tenuto_protocol::{CallId, ErrorCode, Fault, HookType, limits};

use super::{Decision, Obstacle, Situation, Step};
use crate::effects::{Hooked, Query};
use crate::state::{AgentId, Call, Phase, Queued, Repeats, Run, Turn, is_handoff_command};
use crate::validation::SchemaCheck;
use crate::{Entry, notices};

/// An agent that is at work.
struct Agent<'a> {
    id: AgentId,
    turn: &'a Turn,
    /// For how many turns in a row it has got nowhere.
    fruitless_turns: u32,
    repeats: &'a Repeats,
    /// Only the session's own agent has one, and with it a queue that can steer it and a format for its reply.
    run: Option<&'a Run>,
}

impl Agent<'_> {
    fn hooked(&self) -> Hooked {
        match &self.id {
            AgentId::Own => Hooked::Run,
            AgentId::Task(task) => Hooked::Call(task.clone()),
        }
    }
}

impl Situation {
    pub(crate) fn decide_for_own_agent(&self) -> Decision {
        let Some(run) = &self.state.run else { return self.between_runs() };
        let fruitless_turns = run.turn_number - run.last_fruitful_turn;
        self.decide_for(&Agent {
            id: AgentId::Own,
            turn: &run.turn,
            fruitless_turns,
            repeats: &run.repeats,
            run: Some(run),
        })
    }

    pub(super) fn decide_for_subagent(&self, task: &CallId) -> Decision {
        let Some(subagent) = self.subagent(Some(task)) else { return Obstacle::Input.into() };
        let id = AgentId::Task(task.clone());
        self.decide_for(&Agent {
            id,
            turn: &subagent.turn,
            fruitless_turns: subagent.fruitless_turns,
            repeats: &subagent.repeats,
            run: None,
        })
    }

    fn decide_for(&self, agent: &Agent) -> Decision {
        if agent.turn.phase == Phase::AwaitingCalls {
            return self.after_reply(agent);
        }
        if self.volatile.effects.turn_of(&agent.id).is_some() || self.end_of_wait(agent.turn).is_some() {
            return Obstacle::Input.into();
        }
        if let Some(obstacle) = self.obstacle_to_work() {
            return obstacle.into();
        }
        match agent.turn.phase {
            Phase::BeforeTurn => self.before_turn(agent),
            _ => self.before_model_call(agent),
        }
    }

    /// What keeps the runtime from calling a model or starting a tool for this session, if anything does.
    pub(super) fn obstacle_to_work(&self) -> Option<Obstacle> {
        if !self.volatile.awake || self.is_cleaning_up() || !self.has_endpoint() {
            return Some(Obstacle::Input);
        }
        if self.env.must_wait_its_turn { Some(Obstacle::Turn) } else { None }
    }

    pub(crate) fn may_work(&self) -> bool {
        self.obstacle_to_work().is_none()
    }

    fn between_runs(&self) -> Decision {
        if !self.has_work() {
            return Obstacle::Input.into();
        }
        if let Some(obstacle) = self.obstacle_to_work() {
            return obstacle.into();
        }
        if self.state.handoff.is_some() {
            return self.during_handoff();
        }
        let Some(next) = self.state.queue.front() else { return Obstacle::Input.into() };
        // The command stays in the queue until its handoff is done, so a stop treats it as any other message.
        if is_handoff_command(&next.message) {
            return Step::OpenHandoff(next.id.clone()).into();
        }
        // Those that will steer it are vetted first too, so nothing comes between a message and its turn.
        match self.hook_before_message(|queued| queued.id == next.id || queued.is_steering()) {
            Some(obstacle) => obstacle.into(),
            None => Step::Deliver(next.id.clone()).into(),
        }
    }

    fn during_handoff(&self) -> Decision {
        if self.volatile.effects.recap().is_some() { Obstacle::Input.into() } else { Step::AskForNote.into() }
    }

    fn before_turn(&self, agent: &Agent) -> Decision {
        if agent.run.is_none() {
            return match self.hook_due(HookType::SubagentStart, agent.hooked()) {
                Some(obstacle) => obstacle.into(),
                None => self.before_model_call(agent),
            };
        }
        if self.has_lost_its_steering() {
            return self.check_output(agent).unwrap_or(Step::Finish(AgentId::Own).into());
        }
        if self.state.handoff.is_some() {
            return self.during_handoff();
        }
        if let Some(decision) = self.break_circles(agent) {
            return decision;
        }
        match self.hook_before_message(Queued::is_steering) {
            Some(obstacle) => obstacle.into(),
            None => Step::StartTurn.into(),
        }
    }

    fn before_model_call(&self, agent: &Agent) -> Decision {
        if agent.run.is_none()
            && let Some(decision) = self.break_circles(agent)
        {
            return decision;
        }
        if self.state.setup.ceiling != self.env.ceiling {
            return Step::NoteCeiling.into();
        }
        if let Some(fault) = self.spent_budget() {
            return Step::CutOff(fault).into();
        }
        if !self.env.resources.is_complete() {
            return Obstacle::Resources.into();
        }
        if agent.run.is_some()
            && let Some(fault) = self.missing_role().or_else(|| self.circle_of_jobs())
        {
            return Step::Fail(AgentId::Own, fault).into();
        }
        if let Some(decision) = self.transform_system_message() {
            return decision;
        }
        if let Some(decision) = self.compact_before_turn(&agent.id) {
            return decision;
        }
        Step::CallModel(agent.id.clone()).into()
    }

    fn after_reply(&self, agent: &Agent) -> Decision {
        let calls = || self.state.calls.iter().filter(|call| call.is_by(agent.id.task()));
        if calls().any(Call::is_open) {
            if agent.run.is_some() && self.should_reply_while_waiting() {
                return Step::LeaveCallsWaiting.into();
            }
            return Obstacle::Input.into();
        }
        if let Some(obstacle) = self.hook_after_calls(agent.id.task()) {
            return obstacle.into();
        }
        // Neither a hook nor a format can keep a run going that a person's refusal or a terminal tool has ended.
        if calls().any(Call::ends_run) {
            return Step::Finish(agent.id.clone()).into();
        }
        // A message that cannot join at once may yet be discarded, and would leave the model nothing to answer.
        let is_steered = agent.run.is_some() && self.may_work() && self.state.queue.iter().any(Queued::keeps_run_going);
        let has_news = self.subagent(agent.id.task()).is_some_and(|subagent| !subagent.untold.is_empty());
        if calls().next().is_some() || is_steered || has_news || agent.turn.must_go_on {
            return Step::EndTurn(agent.id.clone()).into();
        }
        if let Some(decision) = self.check_output(agent) {
            return decision;
        }
        if agent.turn.empty_replies > limits::EMPTY_REPLY_RETRIES {
            let message = format!(
                "The model gave {} empty replies in a row, so the task may be unfinished. Send a message to go on, or \
                 use another model.",
                agent.turn.empty_replies
            );
            return Step::Fail(agent.id.clone(), Fault { code: ErrorCode::ModelInvalidResponse, message }).into();
        }
        if agent.turn.empty_replies > 0 {
            return Step::RefuseEmptyReply(agent.id.clone()).into();
        }
        let stop_hook = if agent.run.is_some() { HookType::AgentStop } else { HookType::SubagentStop };
        if !agent.turn.is_stop_vetted
            && let Some(obstacle) = self.hook_due(stop_hook, agent.hooked())
        {
            return obstacle.into();
        }
        Step::Finish(agent.id.clone()).into()
    }

    /// Gives `None` while the agent is getting somewhere.
    fn break_circles(&self, agent: &Agent) -> Option<Decision> {
        let fail = |code, message| Some(Step::Fail(agent.id.clone(), Fault { code, message }).into());
        let &Repeats { count, told_at, crashes, .. } = agent.repeats;
        // A message that is about to join gives the model something new to go by.
        if agent.run.is_some() && self.state.queue.iter().any(Queued::is_steering) {
            return fail_if_fruitless(agent);
        }
        if crashes >= limits::CRASHES {
            let message = format!(
                "The model made the same call {crashes} times, and each time the process that ran it died. Find out \
                 why, and then retry the run."
            );
            return fail(ErrorCode::CrashLoop, message);
        }
        let most = self.most_repeats();
        match told_at {
            None if count >= most.div_ceil(2) => Some(Step::NoticeLoop(agent.id.clone(), count).into()),
            Some(told_at) if count >= most && count > told_at => {
                let message = format!(
                    "For {count} turns the model only repeated its calls and got the same results, even after it was \
                     told so. Send a message that shows it another way, or raise `budget.maxRepeats`."
                );
                fail(ErrorCode::LoopDetected, message)
            }
            _ => fail_if_fruitless(agent),
        }
    }

    pub(crate) fn most_repeats(&self) -> u64 {
        self.state.setup.budget().max_repeats.unwrap_or(limits::REPEATS)
    }

    /// Each notice may start a run of its own, so the turns of one run do not show such a circle.
    fn circle_of_jobs(&self) -> Option<Fault> {
        let count = self.state.jobs.repeats();
        if count <= self.most_repeats() {
            return None;
        }
        let message = format!(
            "The model started the same job {count} times more, and each time it soon ended in the same way. Send a \
             message that shows it another way, or raise `budget.maxRepeats`."
        );
        Some(Fault { code: ErrorCode::LoopDetected, message })
    }

    /// The run went on only for a message, which a hook refused, or which was discarded while it had to wait.
    fn has_lost_its_steering(&self) -> bool {
        matches!(self.state.context.history.last(), Some(Entry::Assistant(_)))
            && self.state.context.notices.is_empty()
            && !self.state.queue.iter().any(Queued::keeps_run_going)
    }

    /// A role narrows what the agent may do, so it does not run without it.
    fn missing_role(&self) -> Option<Fault> {
        let name = self.state.setup.settings.agent.as_ref()?;
        if self.role().is_some() {
            return None;
        }
        let message = notices::no_such("custom agent", name, self.custom_agents().map(|agent| agent.name.as_str()));
        Some(Fault { code: ErrorCode::InvalidParams, message })
    }

    /// Gives `None` if the final reply fits the run's format, or if the run has none.
    fn check_output(&self, agent: &Agent) -> Option<Decision> {
        let run = agent.run?;
        let misfit = match self.check_of_output()? {
            Err(reason) => reason,
            Ok(check) if check.is_quick() => format!("The reply's fields {}.", check.run().err()?),
            Ok(_) => match &self.volatile.findings.misfit {
                Some((messages, cause)) if *messages == self.state.messages => {
                    format!("The reply's fields {}.", cause.as_ref()?)
                }
                _ => return Some(Obstacle::Query(Query::OutputCheck(self.state.messages)).into()),
            },
        };
        if run.outputs_refused < limits::OUTPUT_REPAIRS {
            return Some(Step::RefuseOutput(misfit).into());
        }
        let tries = limits::OUTPUT_REPAIRS + 1;
        let message = format!("None of {tries} replies fitted `responseFormat`. {misfit} Simplify the schema.");
        Some(Step::Fail(AgentId::Own, Fault { code: ErrorCode::InvalidOutput, message }).into())
    }

    /// What the final reply has to pass, or why it cannot. `None` if the run has no format.
    pub(super) fn check_of_output(&self) -> Option<Result<SchemaCheck<'_>, String>> {
        let format = self.state.run.as_ref()?.format.as_ref()?;
        let Some(Entry::Assistant(reply)) = self.state.context.history.last() else {
            return Some(Err("The reply is empty.".into()));
        };
        Some(SchemaCheck::of_text(&format.json_schema.schema, &reply.text))
    }
}

fn fail_if_fruitless(agent: &Agent) -> Option<Decision> {
    if agent.fruitless_turns <= limits::FRUITLESS_TURNS {
        return None;
    }
    let message = format!(
        "For {} turns no call could run, or a hook refused every reply. Check the tools, approvers and hooks.",
        limits::FRUITLESS_TURNS
    );
    let code = if agent.run.is_some() { ErrorCode::ModelInvalidResponse } else { ErrorCode::Failure };
    Some(Step::Fail(agent.id.clone(), Fault { code, message }).into())
}
