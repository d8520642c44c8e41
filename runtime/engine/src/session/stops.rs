//! The five ways to stop. None of them waits for anybody.

use tenuto_protocol::events::{Abort, ExternalToolCompleted, Interrupted, PermissionCompleted};
use tenuto_protocol::{Actor, CallId, Empty, ErrorCode, Outcome, Payload, Ruling, RulingKind, ToolCallId};

use super::jobs::Telling;
use super::{Output, Session};
use crate::situation::{Ending, Idle};
use crate::state::{Call, Stage};
use crate::{job_notices, notices};

impl Session {
    /// Ends the call with this `toolCallId` or `callId`, and returns whether there was one.
    pub fn cancel(&mut self, id: &ToolCallId, by: &Actor) -> bool {
        let Some(call) =
            self.state.open_calls().find(|call| call.tool_call_id == *id || call.id.as_str() == id.as_str())
        else {
            return false;
        };
        // Nobody can be told to stop a call whose host has gone. It can only be given up.
        let reason = if self.is_host_lost(call) { ErrorCode::OutcomeUnknown } else { ErrorCode::Cancelled };
        self.stop_call(&call.id.clone(), reason, Some(by));
        self.wake();
        true
    }

    pub fn interrupt(&mut self, by: &Actor) {
        if self.stop_calls(ErrorCode::UserAborted, by) {
            self.set_awake(true);
        }
        self.record(Payload::Interrupted(Interrupted { by: by.clone() }));
        self.advance();
    }

    pub fn abort(&mut self, by: &Actor) {
        self.cancel_handoff();
        if self.state.run.is_some() {
            self.cut_reply_short();
            self.record(Payload::Abort(Abort { reason: "user_initiated".into() }));
        }
        self.stop_calls(ErrorCode::Aborted, by);
        self.end_run(Outcome::Aborted, None);
        if self.discard_from(0) {
            self.volatile_mut().idle_due = Some(Idle::Stopped);
        }
        self.advance();
    }

    pub fn suspend(&mut self, by: &Actor) {
        self.cancel_handoff();
        self.cut_reply_short();
        self.stop_calls(ErrorCode::Suspended, by);
        self.end_run(Outcome::Suspended, None);
        if !self.state.queue.is_empty() && !self.state.queue_held {
            self.record(Payload::QueueHeld(Empty {}));
            self.volatile_mut().idle_due = Some(Idle::Stopped);
        }
        self.advance();
    }

    /// Detaches every client and leaves the log as a crash would: requests stay open, and the turn waits for its
    /// model call to be made again.
    pub fn park(&mut self) {
        for agent in self.state.agents().collect::<Vec<_>>() {
            self.drop_recap(&agent);
            self.retract_reply(&agent);
        }
        self.abandon_cleanups(|_| true);
        self.wait_for(Vec::new());
        self.end_attached_commands();
        self.begin_grace();
        self.volatile_mut().parks += 1;
        self.volatile_mut().lost_calls_end_at = None;
        // A `wait` has no effect to finish, and whoever asked for a form will not be there for the answer.
        for id in self.state.open_call_ids(|call| matches!(call.stage, Stage::Waiting { .. }) || call.is_form()) {
            self.stop_call(&id, ErrorCode::Cancelled, None);
        }
        self.announce(Payload::Parked(Empty {}));
        self.outputs.push(Output::Parked);
        self.situation.env.clients.clear();
        self.set_awake(false);
        self.follow_seat_call();
        self.follow_detached_commands();
    }

    /// Returns whether there were any.
    fn stop_calls(&mut self, reason: ErrorCode, by: &Actor) -> bool {
        let open = self.state.open_call_ids(|_| true);
        open.iter().for_each(|id| self.stop_call(id, reason, Some(by)));
        self.report_stopped_jobs();
        !open.is_empty()
    }

    /// Ends a call at whatever stage it is. Its request is settled in the same commit, so no answer can follow.
    pub(super) fn stop_call(&mut self, id: &CallId, reason: ErrorCode, by: Option<&Actor>) {
        let Some(call) = self.state.open_call(id).cloned() else { return };
        let (decided_by, stopped) = (by.cloned(), Some(reason));
        let is_lifetime_over = reason == ErrorCode::Timeout && call.job.is_some() && call.deadline == call.due();
        let verdict = match call.stage {
            _ if is_lifetime_over => job_notices::LIFETIME_OVER.into(),
            Stage::Watching { .. } => notices::stopped(reason, false),
            _ => notices::stopped(reason, call.has_started()),
        };
        let mut ending = self.with_output(&call, reason, verdict);
        match &call.stage {
            Stage::Asking { request, .. } => {
                let mut kind = RulingKind::Cancelled;
                if reason == ErrorCode::Timeout && call.deadline.is_none_or(|deadline| deadline > self.env.now) {
                    kind = RulingKind::DeniedUnanswered;
                    ending = Ending::refusal(ErrorCode::Denied, notices::APPROVAL_EXPIRED);
                }
                self.record(Payload::PermissionCompleted(PermissionCompleted {
                    request_id: request.clone(),
                    result: Ruling { kind, feedback: None, reason: Some(describe(reason).into()) },
                    tool_call_id: call.tool_call_id.clone(),
                    call_id: call.id.clone(),
                    decided_by,
                    stopped,
                    edited_arguments: None,
                    session_rules: Vec::new(),
                }));
            }
            Stage::Questioning { .. } => {
                self.close_question(&call, reason, decided_by);
                ending = Ending::refusal(reason, notices::unanswered(reason));
            }
            Stage::Delegated => {
                let is_given_up = reason == ErrorCode::OutcomeUnknown;
                let is_covered =
                    |child: &&Call| child.parent.as_ref() == Some(id) && !(is_given_up && child.is_detached_job());
                for child in self.state.open_calls().filter(is_covered).cloned().collect::<Vec<_>>() {
                    let is_unstarted = is_given_up && !child.has_started();
                    self.stop_call(&child.id, if is_unstarted { ErrorCode::NotStarted } else { reason }, by);
                    self.report_job(&child.id, Telling::Quietly);
                }
            }
            Stage::Dispatched(dispatch) => {
                let (request_id, call_id) = (dispatch.request.clone(), call.id.clone());
                self.record(Payload::ExternalToolCompleted(ExternalToolCompleted {
                    request_id,
                    call_id,
                    decided_by,
                    stopped,
                }));
                if reason != ErrorCode::OutcomeUnknown && !self.is_host_lost(&call) {
                    self.open_cleanup_window(&call, dispatch);
                }
            }
            _ => {}
        }
        self.end_call(id, ending);
    }
}

fn describe(reason: ErrorCode) -> &'static str {
    match reason {
        ErrorCode::Aborted => "Session aborted",
        ErrorCode::Suspended => "Session suspended",
        ErrorCode::UserAborted => "Interrupted by the user",
        ErrorCode::Timeout => "Deadline passed",
        ErrorCode::NotStarted => "Call closed before it started",
        _ => "Call cancelled",
    }
}
