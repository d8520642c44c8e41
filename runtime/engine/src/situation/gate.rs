//! The one pipeline that every call goes through. In order: filters, marker, plan, schema, its turn, hook, rules,
//! permission, and then whoever carries it out.

use tenuto_protocol::{
    ASK_USER, ClientId, EXIT_PLAN_MODE, Effect, ErrorCode, Inspection, PermissionRoute, PermissionRules, ToolSpec,
    UPDATE_TODOS, Verdict, limits,
};

use super::{Decision, Ending, Obstacle, Situation, Step};
use crate::builtin::{SKILL, TASK};
use crate::effects::{Hooked, Query};
use crate::job_tools::{self, LIST_BASH, READ_BASH, SCHEDULE, STOP_BASH};
use crate::notices;
use crate::state::{Asked, Call, Dispatch, Stage, Vetting};
use crate::tools::{self, Source};
use crate::validation::SchemaCheck;

/// What lies ahead of a call among those of its own agent. It is built up as they are gone through in order, so that
/// no call has to look at the others.
#[derive(Default)]
pub(crate) struct Lane {
    has_reader: bool,
    has_writer: bool,
    has_rejection: bool,
    /// Timers are numbered as they are added, so the calls of `schedule` keep their order.
    has_schedule: bool,
    /// How many calls are running or are being looked into.
    busy: usize,
}

impl Lane {
    /// If so, the new calls behind are not looked at yet. That keeps the cost of a step apart from their number.
    pub fn is_full(&self) -> bool {
        self.busy >= 2 * limits::CALLS_AT_ONCE
    }

    /// Takes a call into account for those behind it. `obstacle` is what it waits for, if it was judged.
    pub fn pass(&mut self, situation: &Situation, call: &Call, obstacle: Option<&Obstacle>) {
        if call.is_command_job() {
            return;
        }
        if let Stage::Ended { ends_run, is_error, .. } = call.stage {
            self.has_rejection |= ends_run && is_error;
            return;
        }
        self.has_schedule |= call.is_builtin(SCHEDULE);
        match situation.effect_of_builtin(call) {
            Some(Effect::Read) => self.has_reader = true,
            Some(_) => self.has_writer = true,
            None => {}
        }
        let is_unstarted = matches!(call.stage, Stage::New | Stage::Approved);
        let is_being_looked_into = is_unstarted && !matches!(obstacle, None | Some(Obstacle::Input));
        if is_being_looked_into || matches!(call.stage, Stage::Launched { .. }) {
            self.busy += 1;
        }
    }
}

impl Situation {
    /// Whether [`Self::judge`] could have anything to say of the call.
    pub(crate) fn may_move(&self, call: &Call) -> bool {
        match &call.stage {
            Stage::New | Stage::Approved | Stage::Delegated | Stage::Questioning { .. } => true,
            Stage::Watching { .. } => true,
            Stage::Dispatched(dispatch) => dispatch.safe_to_repeat && self.is_host_lost(call),
            Stage::Asking { .. } | Stage::Waiting { .. } | Stage::AtSeat | Stage::Launched { .. } => false,
            Stage::Ended { .. } => false,
        }
    }

    /// `marker` is as it was before the first of the turn's calls was judged, so that it refuses them all.
    pub(crate) fn judge(&self, call: &Call, lane: &Lane, marker: bool) -> Decision {
        match &call.stage {
            Stage::New | Stage::Approved => self.judge_unstarted(call, lane, marker),
            Stage::Delegated => self.decide_for_subagent(&call.id),
            Stage::Dispatched(_) => self.judge_lost(call),
            Stage::Watching { .. } => self.read_job(call),
            // A client that attaches later is asked too, since protocol v3 has no way for it to find an open question.
            Stage::Questioning { request, asked: Asked::Question(_), .. }
                if self.last_client(|client| client.serves.questions).is_some() =>
            {
                Obstacle::Query(Query::Question(request.clone())).into()
            }
            Stage::Questioning { request, asked: Asked::Plan(_), .. }
                if self.last_client(|client| client.serves.plans).is_some() =>
            {
                Obstacle::Query(Query::Question(request.clone())).into()
            }
            _ => Obstacle::Input.into(),
        }
    }

    fn judge_unstarted(&self, call: &Call, lane: &Lane, marker: bool) -> Decision {
        let id = || call.id.clone();
        let own_effect = self.effect_of_builtin(call);
        // A person who has ended the run by rejecting a call is not asked about those that waited behind it.
        if lane.has_rejection && call.stage == Stage::New && own_effect.is_some() {
            return Step::StopCall(id(), ErrorCode::NotStarted).into();
        }
        let found = self.tool_of(call);
        // The marker would be used up by the time the resources came.
        let meets_marker = marker && found.is_some_and(|(_, tool)| changes_something(tool));
        if self.needs_resources(call) && !meets_marker && !self.env.resources.is_complete() {
            return Obstacle::Resources.into();
        }
        if found.is_none() && call.stage == Stage::New && call.is_direct() && call.name == tools::WAIT {
            return Step::StartWait(id()).into();
        }
        let is_offered = self.passes_filters(call);
        let (source, tool) = match found {
            Some(found) if is_offered => found,
            // Its tool left with a client, and the call waits for another host. An MCP server comes with a client too.
            None if is_offered && (call.source == Source::Custom || !self.has_clients()) => {
                return Obstacle::Input.into();
            }
            _ => {
                return refuse(
                    call,
                    ErrorCode::UnknownTool,
                    self.explain_unknown_tool(call.parent.as_ref(), &call.name),
                );
            }
        };
        if meets_marker {
            return Step::RefuseAtMarker(id()).into();
        }
        if let Some(decision) = self.hold_to_plan(call, source, tool) {
            return decision;
        }
        if let Some(decision) = self.check_arguments(call, tool).or_else(|| self.check_job_or_timer(call)) {
            return decision;
        }
        // A built-in tool sees what the calls before it have written, and so do its approver and the rules.
        let must_wait = match own_effect {
            Some(own) => lane.has_writer || (lane.has_reader && own != Effect::Read),
            None if call.is_builtin(SCHEDULE) => lane.has_schedule,
            None => lane.has_writer && source == Source::Builtin && job_tools::is_job_tool(&call.name),
        };
        if must_wait {
            return Obstacle::EarlierCalls.into();
        }
        self.ask_hook(call)
            .or_else(|| self.seek_permission(call, tool))
            .unwrap_or_else(|| self.carry_out(call, source, tool))
    }

    fn needs_resources(&self, call: &Call) -> bool {
        match call.source {
            Source::Mcp => true,
            Source::Builtin if [SKILL, TASK].contains(&call.name.as_str()) => true,
            _ => call.parent.is_some() || self.state.setup.settings.agent.is_some(),
        }
    }

    /// A call whose host has gone is dispatched again only if that can do no harm. It has been dispatched once, so it
    /// is neither refused nor put to an approver again.
    fn judge_lost(&self, call: &Call) -> Decision {
        let Some((_, tool)) = self.tool_of(call) else { return Obstacle::Input.into() };
        if self.needs_resources(call) && !self.env.resources.is_complete() {
            return Obstacle::Resources.into();
        }
        let is_barred = (self.state.marker || self.is_held_to_plan(&call.id)) && changes_something(tool);
        if !tool.is_safe_to_repeat() || is_barred || !self.passes_filters(call) {
            return Obstacle::Input.into();
        }
        let is_permitted = match self.inspection(call, tool).map(|found| found.and_then(|it| it.verdict.as_ref())) {
            Err(obstacle) => return obstacle.into(),
            Ok(Some(Verdict::Deny { .. })) => false,
            Ok(Some(Verdict::Allow)) => true,
            Ok(Some(Verdict::Ask)) => call.approved,
            Ok(None) => call.approved || call.vetting == Some(Vetting::Allowed) || !self.needs_permission(tool),
        };
        if is_permitted { self.dispatch_if_hosted(call, tool) } else { Obstacle::Input.into() }
    }

    /// An approver's own arguments were checked when they were given.
    fn check_arguments(&self, call: &Call, tool: &ToolSpec) -> Option<Decision> {
        if !tool.is_validated() || call.stage != Stage::New || self.volatile.findings.checked.contains(&call.id) {
            return None;
        }
        let check = SchemaCheck::of_arguments(tool, &call.arguments)?;
        // Many quick checks in one step would add up to a slow one.
        if check.is_quick() && self.state.calls.len() <= limits::CALLS_AT_ONCE {
            return Some(Step::CheckArguments(call.id.clone()).into());
        }
        Some(Obstacle::Query(Query::ArgumentCheck(call.id.clone())).into())
    }

    fn ask_hook(&self, call: &Call) -> Option<Decision> {
        if !self.has_hooks() || call.vetting.is_some() {
            return None;
        }
        if !self.has_hook_host() && self.has_clients() {
            return Some(refuse(call, ErrorCode::Denied, notices::NO_HOOK_HOST.into()));
        }
        self.hook_due(tenuto_protocol::HookType::PreToolUse, Hooked::Call(call.id.clone())).map(Decision::from)
    }

    /// Gives `None` if the call may run. A deny rule holds even against an approver.
    fn seek_permission(&self, call: &Call, tool: &ToolSpec) -> Option<Decision> {
        let inspection = match self.inspection(call, tool) {
            Ok(inspection) => inspection,
            Err(obstacle) => return Some(obstacle.into()),
        };
        let verdict = inspection.and_then(|it| it.verdict.as_ref());
        if let Some(Verdict::Deny { rule }) = verdict {
            return Some(refuse(call, ErrorCode::Denied, notices::denied_by_rule(rule)));
        }
        let is_allowed = verdict == Some(&Verdict::Allow) || call.vetting == Some(Vetting::Allowed);
        if call.stage == Stage::Approved || (!self.must_ask(call) && (is_allowed || !self.needs_permission(tool))) {
            return None;
        }
        let setup = &self.state.setup;
        Some(match inspection {
            Some(Inspection { failure: Some(failure), directory_is_gone: true, .. }) => {
                Step::EndWithoutDirectory(call.id.clone(), failure.clone()).into()
            }
            Some(Inspection { failure: Some(failure), .. }) => {
                refuse(call, ErrorCode::Failure, self.without_vain_advice(call, failure.clone()))
            }
            _ if setup.has_approver || setup.settings.permissions == Some(PermissionRoute::Inbox) => {
                Step::AskPermission(call.id.clone()).into()
            }
            _ => {
                let parts = inspection.map_or(&[][..], |it| &it.not_allowed);
                refuse(call, ErrorCode::Denied, notices::with_parts_not_allowed(notices::NO_APPROVER, parts))
            }
        })
    }

    /// A rule or a hook wants a person to decide, whatever else allows the call.
    pub(crate) fn must_ask(&self, call: &Call) -> bool {
        let inspection = self.volatile.findings.inspections.get(&call.id);
        inspection.is_some_and(|it| it.verdict == Some(Verdict::Ask)) || call.vetting == Some(Vetting::MustAsk)
    }

    fn needs_permission(&self, tool: &ToolSpec) -> bool {
        tool.skip_permission != Some(true) && !self.state.setup.approve_all
    }

    /// The session's own rules, and the allow rules that approvals have added.
    pub fn rules(&self) -> (Option<&PermissionRules>, &[String]) {
        (self.state.setup.settings.permission_rules.as_ref(), &self.state.session_rules)
    }

    /// Gives `None` if there are no rules to apply and nothing to show.
    fn inspection(&self, call: &Call, tool: &ToolSpec) -> Result<Option<&Inspection>, Obstacle> {
        if let Some(found) = self.volatile.findings.inspections.get(&call.id) {
            return Ok(Some(found));
        }
        let has_rules = self.env.resources.has_rules || self.rules() != (None, &[]);
        let may_be_shown = call.stage == Stage::New && (self.needs_permission(tool) || call.vetting.is_some());
        if has_rules || (may_be_shown && self.effect_of_builtin(call).is_some()) {
            return Err(Obstacle::Query(Query::Inspection(call.id.clone())));
        }
        Ok(None)
    }

    fn carry_out(&self, call: &Call, source: Source, tool: &ToolSpec) -> Decision {
        let id = call.id.clone();
        match (source, call.name.as_str()) {
            (Source::Custom, _) => self.dispatch_if_hosted(call, tool),
            (Source::Seat, _) if self.is_cleaning_up() || !self.is_next_at_seat(call) => Obstacle::EarlierCalls.into(),
            (Source::Seat, _) => Step::StartSeatCall(id).into(),
            (Source::Builtin, ASK_USER) => Step::AskUser(id).into(),
            (Source::Builtin, SKILL) => Step::LoadSkill(id).into(),
            (Source::Builtin, EXIT_PLAN_MODE) => Step::AskForReview(id).into(),
            (Source::Builtin, UPDATE_TODOS) => Step::UpdateTodos(id).into(),
            (Source::Builtin, READ_BASH) => self.read_job(call),
            (Source::Builtin, STOP_BASH) => self.stop_job(call),
            (Source::Builtin, LIST_BASH) => self.list_jobs(call),
            (Source::Builtin, SCHEDULE) => Step::Schedule(id).into(),
            (Source::Builtin, TASK) if !self.has_room_for_subagent(call) => Obstacle::EarlierCalls.into(),
            (Source::Builtin, TASK) => Step::Delegate(id).into(),
            (Source::Builtin | Source::Mcp, _) => self.launch_if_free(call),
        }
    }

    /// Each depth has a limit of its own, or sub-agents that fill every place would wait for their own for ever. Jobs have
    /// theirs too.
    fn has_room_for_subagent(&self, call: &Call) -> bool {
        let depth = self.subagent(call.parent.as_ref()).map_or(0, |superior| superior.superiors.len() + 1);
        let is_job = |task| self.state.calls.find(task).is_some_and(|call| call.job.is_some());
        let peers = self.state.subagents.iter().filter(|it| it.superiors.len() == depth && !is_job(&it.task));
        call.asks_to_be_job() || peers.count() < limits::CALLS_AT_ONCE
    }

    /// One of a seat's calls runs at a time, so that messages are sent in the order in which they were asked for.
    fn is_next_at_seat(&self, call: &Call) -> bool {
        let is_waiting = |other: &&Call| {
            matches!(other.stage, Stage::New | Stage::Approved)
                && matches!(self.tool_of(other), Some((Source::Seat, _)))
        };
        self.state.seat_call().is_none() && self.state.calls.iter().find(is_waiting).is_some_and(|it| it.id == call.id)
    }

    /// With no client that offers its tool, or during a clean-up, the call waits.
    fn dispatch_if_hosted(&self, call: &Call, tool: &ToolSpec) -> Decision {
        let has_host = tool.is_deferred() || self.last_client(|client| client.offers(&call.name)).is_some();
        if has_host && !self.is_cleaning_up() { Step::Dispatch(call.id.clone()).into() } else { Obstacle::Input.into() }
    }

    /// A runtime that could not go on with the run is about to exit, and would cut the call off.
    fn launch_if_free(&self, call: &Call) -> Decision {
        if let Some(obstacle) = self.obstacle_to_work() {
            return obstacle.into();
        }
        let launched = || self.volatile.effects.launches().filter_map(|(_, launch)| self.state.open_call(&launch.call));
        let running = || launched().filter(|call| !call.is_command_job());
        // Two agents may mean one file.
        let writes_a_file =
            |call: &Call| call.source == Source::Builtin && self.env.resources.builtins.writes_a_file(&call.name);
        if running().count() >= limits::CALLS_AT_ONCE || (writes_a_file(call) && running().any(writes_a_file)) {
            return Obstacle::EarlierCalls.into();
        }
        Step::Launch(call.id.clone()).into()
    }

    /// Gives `None` unless it is a call of a tool for files or processes.
    pub(crate) fn effect_of_builtin(&self, call: &Call) -> Option<Effect> {
        if call.source != Source::Builtin {
            return None;
        }
        self.env.resources.builtins.specs.iter().find(|tool| tool.name == call.name).map(ToolSpec::effect)
    }

    pub(crate) fn is_host_lost(&self, call: &Call) -> bool {
        let Stage::Dispatched(Dispatch { host: Some(host), seq, .. }) = &call.stage else { return false };
        self.client(host).is_none_or(|client| *seq <= client.since)
    }

    /// The client that has the call, if one has and is still attached.
    pub(crate) fn host_of<'a>(&self, call: &'a Call) -> Option<&'a ClientId> {
        match &call.stage {
            Stage::Dispatched(Dispatch { host: Some(host), .. }) if !self.is_host_lost(call) => Some(host),
            _ => None,
        }
    }
}

fn changes_something(tool: &ToolSpec) -> bool {
    matches!(tool.effect(), Effect::Transient | Effect::Write)
}

fn refuse(call: &Call, code: ErrorCode, text: String) -> Decision {
    Step::EndCall(call.id.clone(), Ending::refusal(code, text)).into()
}
