//! The session's mode, and what changes to its plan do.

use serde::{Deserialize, Serialize};
use tenuto_protocol::events::UserMessage;
use tenuto_protocol::{AgentMode, Delivery, ExitPlanModeRequested, PlanChanged, SessionMode};

use super::{Asked, Stage, State, wording};

/// A truncation leaves this as it is, so going back never lets an agent out of plan mode.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Modes {
    pub of_session: SessionMode,
    /// A client's last message asked for a plan. That holds for whatever wakes the session before the next one.
    is_plan_asked_for: bool,
}

impl Modes {
    pub fn is_planning(self) -> bool {
        self.of_session == SessionMode::Plan || self.is_plan_asked_for
    }

    pub(super) fn delivered(&mut self, message: &UserMessage) {
        if message.agent_mode == Some(AgentMode::Plan) {
            self.is_plan_asked_for = true;
        } else if message.delivery != Delivery::Steering && message.mail.is_none() {
            self.is_plan_asked_for = false;
        }
    }

    pub(super) fn changed_to(&mut self, mode: SessionMode) {
        *self = Self { of_session: mode, is_plan_asked_for: false };
    }

    pub fn current(self) -> SessionMode {
        if self.is_planning() { SessionMode::Plan } else { self.of_session }
    }
}

impl State {
    pub(super) fn plan_changed(&mut self, changed: &PlanChanged) {
        self.facts.agenda.plan = changed.content.clone();
        if changed.call_id.is_none() {
            // An editor may save many times between two turns, and only the last text counts.
            self.context.notices.retain(|notice| !notice.starts_with(wording::PLAN_EDITED));
            self.context.notices.push(wording::plan_edited(changed.content.as_deref()));
        }
    }

    pub(super) fn review_requested(&mut self, asked: &ExitPlanModeRequested) {
        let stage = Stage::Questioning {
            request: asked.request_id.clone(),
            asked: Asked::Plan(Box::new(asked.review.clone())),
            deadline: asked.deadline,
        };
        self.set_stage(&asked.call_id, stage);
    }
}
