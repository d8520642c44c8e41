//! Changing the mode, the plan and the to-do list, and having a plan reviewed.

use serde::Deserialize;
use tenuto_protocol::events::DateNoticed;
use tenuto_protocol::*;

use super::Session;
use super::jobs::Telling;
use crate::situation::Ending;
use crate::state::{Call, Stage};
use crate::tools::Source;
use crate::{agenda, notices};

const ACTIONS: [PlanAction; 3] = [PlanAction::Autopilot, PlanAction::Interactive, PlanAction::ExitOnly];

impl Session {
    pub fn set_mode(&mut self, mode: SessionMode) {
        self.change_mode(mode);
        if mode != SessionMode::Plan {
            for id in self.state.open_call_ids(Call::is_review) {
                self.stop_call(&id, ErrorCode::Cancelled, None);
                self.set_awake(true);
            }
        }
        self.stop_changes_if_planning();
        self.advance();
    }

    /// `None` deletes the plan.
    pub fn set_plan(&mut self, content: Option<String>) -> Result<()> {
        if content.as_ref().is_some_and(|content| content.len() > limits::PLAN_BYTES) {
            return Err(Error::invalid_params(format!("A plan holds {} bytes. Shorten it.", limits::PLAN_BYTES)));
        }
        self.change_plan(content, None);
        Ok(())
    }

    fn change_mode(&mut self, new_mode: SessionMode) {
        let previous_mode = self.mode();
        if new_mode != previous_mode || new_mode != self.state.modes.of_session {
            self.record(Payload::ModeChanged(ModeChanged { previous_mode, new_mode }));
        }
    }

    fn change_plan(&mut self, content: Option<String>, call_id: Option<CallId>) {
        let operation = match (self.plan(), content.as_deref()) {
            (old, new) if old == new => return,
            (_, None) => PlanOperation::Delete,
            (None, _) => PlanOperation::Create,
            (Some(_), Some(_)) => PlanOperation::Update,
        };
        self.record(Payload::PlanChanged(PlanChanged { operation, content, call_id }));
    }

    /// A command that began before plan mode did could go on changing the workspace, and so could a job.
    pub(super) fn stop_changes_if_planning(&mut self) {
        let may_write = |call: &Call| {
            let is_launched = matches!(call.stage, Stage::Launched { effect: Effect::Write | Effect::Transient });
            is_launched && call.source == Source::Builtin && self.is_held_to_plan(&call.id)
        };
        for id in self.state.open_call_ids(may_write) {
            self.stop_call(&id, ErrorCode::Cancelled, None);
            self.report_job(&id, Telling::Quietly);
        }
    }

    pub(super) fn ask_for_review(&mut self, id: &CallId) {
        #[derive(Deserialize)]
        struct Arguments {
            #[serde(default)]
            summary: String,
            #[serde(alias = "planContent", alias = "plan_content", alias = "content")]
            plan: Option<String>,
        }
        let Some((call, Arguments { summary, plan })) = self.read_arguments(id) else { return };
        let plan = plan.filter(|plan| !plan.trim().is_empty());
        let plan_content = plan.or(self.plan().map(String::from)).unwrap_or(summary.clone());
        if plan_content.trim().is_empty() || plan_content.len().max(summary.len()) > limits::PLAN_BYTES {
            let cause = format!("need a `plan` of 1 to {} bytes", limits::PLAN_BYTES);
            let text = notices::arguments_refused(&call.name, &cause);
            return self.end_call(id, Ending::refusal(ErrorCode::InvalidArguments, text));
        }
        self.change_plan(Some(plan_content.clone()), Some(id.clone()));
        let request_id = self.new_id().into();
        let review =
            PlanReview { summary, plan_content, actions: ACTIONS.into(), recommended_action: PlanAction::Interactive };
        self.record(Payload::ExitPlanModeRequested(Box::new(ExitPlanModeRequested {
            request_id,
            review,
            tool_call_id: call.tool_call_id.clone(),
            call_id: id.clone(),
            originating_message_id: call.run.clone(),
            deadline: self.deadline_for_person(&call),
        })));
    }

    pub(super) fn answer_review(&mut self, call: &Call, mut answer: PlanAnswer, by: &Actor) {
        let Some(request_id) = call.request().cloned() else { return };
        answer.feedback.take_if(|feedback| feedback.trim().is_empty());
        let action = answer.selected_action.unwrap_or(PlanAction::Interactive);
        answer.selected_action = if answer.approved { Some(action) } else { None };
        let said = answer.feedback.as_ref().map(|text| format!(" The user said: {text}")).unwrap_or_default();
        let ending = match (answer.approved, action) {
            (true, PlanAction::ExitOnly) => {
                Ending { ends_run: true, ..Ending::success(format!("{}{said}", notices::PLAN_SHELVED)) }
            }
            (true, _) => Ending::success(format!("{}{said}", notices::PLAN_APPROVED)),
            (false, _) if said.is_empty() => {
                Ending { ends_run: true, ..Ending::refusal(ErrorCode::Rejected, notices::PLAN_REFUSED) }
            }
            (false, _) => Ending::refusal(ErrorCode::Denied, format!("{}{said}", notices::PLAN_REFUSED)),
        };
        let approved = answer.approved;
        let completed = ExitPlanModeCompleted { request_id, answer, decided_by: Some(by.clone()), stopped: None };
        self.record(Payload::ExitPlanModeCompleted(completed));
        if approved {
            let is_autopilot = matches!(action, PlanAction::Autopilot | PlanAction::AutopilotFleet);
            self.change_mode(if is_autopilot { SessionMode::Autopilot } else { SessionMode::Interactive });
        }
        self.end_call(&call.id, ending);
    }

    /// Takes the reply to `exitPlanMode.request`. A handler that fails has approved nothing.
    pub(super) fn take_clients_review(&mut self, call: &Call, reply: Result<PlanAnswer, String>, by: Actor) {
        match reply {
            Ok(answer) => self.answer_review(call, answer, &by),
            Err(_) => {
                self.close_review(call, ErrorCode::Failure, Some(by));
                self.end_call(&call.id, Ending::refusal(ErrorCode::Failure, notices::PLAN_UNREVIEWED));
            }
        }
    }

    pub(super) fn close_review(&mut self, call: &Call, reason: ErrorCode, decided_by: Option<Actor>) {
        let Some(request_id) = call.request().cloned() else { return };
        let completed =
            ExitPlanModeCompleted { request_id, answer: PlanAnswer::default(), decided_by, stopped: Some(reason) };
        self.record(Payload::ExitPlanModeCompleted(completed));
    }

    pub(super) fn update_todos(&mut self, id: &CallId) {
        let Some(call) = self.state.open_call(id) else { return };
        match agenda::read_todos(&call.arguments["todos"]) {
            Ok(todos) => {
                let done = todos.iter().filter(|todo| todo.status == TodoStatus::Done).count();
                let text = format!("The list is stored, with {done} of {} done.", todos.len());
                self.record(Payload::TodosUpdated(TodosUpdated { todos }));
                self.announce(Payload::TodosChanged(Empty {}));
                self.end_call(id, Ending::success(text));
            }
            Err(cause) => {
                let text = notices::arguments_refused(&call.name, &cause);
                self.end_call(id, Ending::refusal(ErrorCode::InvalidArguments, text));
            }
        }
    }

    /// This comes before a message reaches the model.
    pub(super) fn notice_new_day(&mut self) {
        if let Some(date) = self.date_to_tell() {
            self.record(Payload::DateNoticed(DateNoticed { notice: notices::new_day(&date), date }));
        }
    }
}

/// Reads the decision on a permission as the answer to a plan.
pub(super) fn as_plan_answer(Decision { kind, feedback }: Decision) -> PlanAnswer {
    let approved = !matches!(kind, DecisionKind::Reject | DecisionKind::UserNotAvailable);
    PlanAnswer { approved, selected_action: None, feedback }
}
