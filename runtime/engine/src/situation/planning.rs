//! What the session's mode allows, and what the model is told of the day.

use tenuto_protocol::{
    CallId, Effect, ErrorCode, PermissionRoute, SectionAction, SessionMode, SystemMessageMode, Timestamp, Todo,
    ToolSpec,
};

use super::{Decision, Ending, Obstacle, Situation, Step};
use crate::builtin::TASK;
use crate::effects::Query;
use crate::notices;
use crate::state::Call;
use crate::tools::Source;

/// A conversation that began this shortly before midnight is still about the day on which it began.
const SAME_SITTING_MS: u64 = 60 * 60 * 1000;

impl Situation {
    /// It is `plan` too while a message's `agentMode` holds the session to that.
    pub fn mode(&self) -> SessionMode {
        self.state.modes.current()
    }

    pub fn plan(&self) -> Option<&str> {
        self.state.facts.agenda.plan.as_deref()
    }

    pub fn todos(&self) -> &[Todo] {
        &self.state.facts.agenda.todos
    }

    pub(crate) fn is_planning(&self) -> bool {
        self.state.modes.is_planning()
    }

    /// Whether the call must run where it cannot write. A client's direct calls are its own affair, as jobs too.
    pub fn is_held_to_plan(&self, call: &CallId) -> bool {
        let is_an_agents = |call: &Call| call.run.is_some() || call.parent.is_some();
        self.is_planning() && self.state.calls.find(call).is_none_or(is_an_agents)
    }

    /// Gives `None` if the mode lets the call go on.
    pub(super) fn hold_to_plan(&self, call: &Call, source: Source, tool: &ToolSpec) -> Option<Decision> {
        // A sub-agent may start, since each of its own calls comes here too.
        let starts_subagent = source == Source::Builtin && call.name == TASK;
        if !self.is_held_to_plan(&call.id) || starts_subagent || matches!(tool.effect(), Effect::Read | Effect::Control)
        {
            return None;
        }
        if self.effect_of_builtin(call).is_some() && !self.env.resources.builtins.writes_a_file(&call.name) {
            match self.volatile.findings.inspections.get(&call.id) {
                None => return Some(Obstacle::Query(Query::Inspection(call.id.clone())).into()),
                Some(inspection) if inspection.only_looks => return None,
                Some(_) => {}
            }
        }
        let refusal = Ending::refusal(ErrorCode::Denied, notices::refused_while_planning(&call.name));
        Some(Step::EndCall(call.id.clone(), refusal).into())
    }

    pub(super) fn can_have_plan_reviewed(&self) -> bool {
        let setup = &self.state.setup;
        self.is_planning() && (setup.has_plan_reviewer || setup.settings.permissions == Some(PermissionRoute::Inbox))
    }

    /// The day that the system message names. For the session's own agent it never changes, so the cache holds.
    pub(super) fn date_in_prompt(&self, is_subagent: bool) -> String {
        match &self.state.facts.date_told {
            Some(date) if is_subagent => date.clone(),
            _ => self.day_of(self.state.began),
        }
    }

    /// Gives today's date if the model takes it for another day.
    pub(crate) fn date_to_tell(&self) -> Option<String> {
        let today = self.day_of(self.env.now);
        let is_known = match &self.state.facts.date_told {
            Some(told) => *told == today,
            None => {
                self.env.now < self.state.began.plus_millis(SAME_SITTING_MS) || self.day_of(self.state.began) == today
            }
        };
        if is_known || !self.has_date_in_prompt() { None } else { Some(today) }
    }

    /// An application that has taken the date out of the system message wants no notice of it either.
    fn has_date_in_prompt(&self) -> bool {
        let Some(custom) = &self.state.setup.settings.system_message else { return true };
        let edit = custom.sections.as_ref().and_then(|sections| sections.get("environment_context"));
        let is_gone = edit.is_some_and(|edit| matches!(edit.action, SectionAction::Remove | SectionAction::Replace));
        custom.mode != Some(SystemMessageMode::Replace) && !is_gone
    }

    fn day_of(&self, instant: Timestamp) -> String {
        let local = instant.millis().saturating_add_signed(i64::from(self.env.resources.utc_offset_seconds) * 1000);
        let mut text = Timestamp::from_millis(local).to_string();
        text.truncate("2026-01-31".len());
        text
    }
}
