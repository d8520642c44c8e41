//! Counts the situations that the schedules reached. A check that is never put to the test proves nothing.

use std::fmt;

use tenuto_protocol::{CleanupOutcome, Delivery, ErrorCode, Outcome, Payload};

use crate::checker::{Act, Ledger};

macro_rules! situations {
    ($($name:ident)*) => {
        #[derive(Clone, Copy)]
        enum Situation { $($name),* }
        const NAMES: &[&str] = &[$(stringify!($name)),*];
    };
}

situations! {
    Completed Failed FailedByTheStore Aborted AbortedByColdResume Suspended Discarded
    Steered DeliveredFromQueue SentAgain KeyConflict ReplyCutShort ReplyRetracted StaleReplyIgnored
    ApprovedAsShown ApprovedWithEdit ApprovedWhileParked ApprovalExpired AskedAfterUnknownOutcome
    AnswerRepeated AnswerAfterStop AnswerUnusable
    DispatchedAmongRivals DispatchedAgain DispatchedToNobody DirectCallBusy WaitCutOff
    CallCancelled CallInterrupted CallTimedOut CallOutcomeUnknown CallNotStarted CallMalformed
    MarkerConsumed MarkerPassedByRead MarkerClearedByMessage MarkerOutlastsMessage
    CleanupDone CleanupFailed CleanupTimedOut CleanupUnconfirmed
    CrashDuringModelCall CrashDuringApproval CrashDuringTool CrashDuringCleanup CrashWithMarker
    FailedCommitDuringModelCall FailedCommitDuringApproval FailedCommitDuringTool FailedCommitDuringCleanup
}
use Situation::*;

pub struct Coverage([u64; NAMES.len()]);

impl Coverage {
    pub fn event(&mut self, ledger: &Ledger, act: &Act, payload: &Payload) {
        match payload {
            Payload::RunEnded(ended) => self.reach(match (ended.outcome, act) {
                (Outcome::Completed, _) => Completed,
                (Outcome::Failed, Act::Model(_)) => Failed,
                (Outcome::Failed, _) => FailedByTheStore,
                (Outcome::Aborted, Act::Abort) => Aborted,
                (Outcome::Aborted, _) => AbortedByColdResume,
                (Outcome::Suspended, _) => Suspended,
                (Outcome::Discarded, _) => Discarded,
            }),
            Payload::UserMessage(message) => {
                self.reach_if(message.delivery == Delivery::Steering, Steered);
                self.reach_if(message.delivery == Delivery::Queued, DeliveredFromQueue);
                if let Some((set_in, queued)) = ledger.marker_set_in.zip(ledger.message(&message.message_id)) {
                    self.reach_if(queued.is_a_persons && queued.accepted_in > set_in, MarkerClearedByMessage);
                    self.reach_if(queued.is_a_persons && queued.accepted_in < set_in, MarkerOutlastsMessage);
                }
            }
            Payload::AssistantMessage(reply) => self.reach_if(reply.cut_short, ReplyCutShort),
            Payload::MessageRetracted(_) => self.reach(ReplyRetracted),
            Payload::PermissionRequested(asked) => {
                self.reach_if(asked.permission_request.earlier_call.is_some(), AskedAfterUnknownOutcome);
            }
            Payload::PermissionCompleted(ruled) => {
                let is_approved = ruled.result.kind == tenuto_protocol::RulingKind::Approved;
                self.reach_if(is_approved && ruled.edited_arguments.is_none(), ApprovedAsShown);
                self.reach_if(ruled.edited_arguments.is_some(), ApprovedWithEdit);
                self.reach_if(is_approved && ledger.is_dormant, ApprovedWhileParked);
                self.reach_if(ruled.stopped == Some(ErrorCode::Timeout), ApprovalExpired);
            }
            Payload::ExternalToolRequested(sent) => {
                self.reach_if(ledger.offering(&sent.tool_name).count() > 1, DispatchedAmongRivals);
                self.reach_if(sent.attempt > 1, DispatchedAgain);
                self.reach_if(sent.host.is_none(), DispatchedToNobody);
                self.reach_if(ledger.marker_set_in.is_some(), MarkerPassedByRead);
            }
            Payload::ToolComplete(complete) => match (complete.error.as_ref().map(|error| error.code), act) {
                (_, Act::Load) => self.reach(WaitCutOff),
                (Some(ErrorCode::Cancelled), _) => self.reach(CallCancelled),
                (Some(ErrorCode::UserAborted), Act::Interrupt) => self.reach(CallInterrupted),
                (Some(ErrorCode::Timeout), _) => self.reach(CallTimedOut),
                (Some(ErrorCode::OutcomeUnknown), _) => self.reach(CallOutcomeUnknown),
                (Some(ErrorCode::NotStarted), _) => self.reach(CallNotStarted),
                (Some(ErrorCode::InvalidArguments), _) => self.reach(CallMalformed),
                _ => {}
            },
            Payload::MarkerConsumed(_) => self.reach(MarkerConsumed),
            Payload::CleanupEnded(ended) => self.reach(match ended.outcome {
                CleanupOutcome::Done => CleanupDone,
                CleanupOutcome::Failed => CleanupFailed,
                CleanupOutcome::Timeout => CleanupTimedOut,
                CleanupOutcome::Unconfirmed => CleanupUnconfirmed,
            }),
            _ => {}
        }
    }

    pub fn reply(&mut self, ledger: &Ledger, act: &Act) {
        match act {
            Act::Send { reply: Ok(sent), .. } => self.reach_if(sent.already_present, SentAgain),
            Act::Send { reply: Err(_), .. } => self.reach(KeyConflict),
            Act::Answer { reply: Ok(told), .. } => match told.reason.as_deref() {
                None | Some("unknown_request") => {}
                Some("already_answered") => self.reach(AnswerRepeated),
                Some(_) => self.reach(AnswerAfterStop),
            },
            Act::Answer { reply: Err(_), .. } => self.reach(AnswerUnusable),
            Act::Execute { reply: Err(_), .. } => self.reach(DirectCallBusy),
            Act::StaleReply => self.reach_if(ledger.model_call.is_some(), StaleReplyIgnored),
            _ => {}
        }
    }

    pub fn crash(&mut self, ledger: &Ledger) {
        self.mishap(ledger, [CrashDuringModelCall, CrashDuringApproval, CrashDuringTool, CrashDuringCleanup]);
        self.reach_if(ledger.marker_set_in.is_some(), CrashWithMarker);
    }

    pub fn failed_commit(&mut self, ledger: &Ledger) {
        self.mishap(
            ledger,
            [
                FailedCommitDuringModelCall,
                FailedCommitDuringApproval,
                FailedCommitDuringTool,
                FailedCommitDuringCleanup,
            ],
        );
    }

    pub fn missed(&self) -> Vec<&'static str> {
        NAMES.iter().zip(self.0).filter(|(_, count)| *count == 0).map(|(name, _)| *name).collect()
    }

    fn mishap(&mut self, ledger: &Ledger, [model_call, approval, tool, cleanup]: [Situation; 4]) {
        let open = || ledger.requests.iter().filter(|request| request.is_open());
        self.reach_if(ledger.model_call.is_some(), model_call);
        self.reach_if(open().any(|request| request.is_permission), approval);
        self.reach_if(open().any(|request| !request.is_permission), tool);
        self.reach_if(!ledger.windows.is_empty(), cleanup);
    }

    fn reach(&mut self, situation: Situation) {
        self.reach_if(true, situation);
    }

    fn reach_if(&mut self, holds: bool, situation: Situation) {
        self.0[situation as usize] += u64::from(holds);
    }
}

impl Default for Coverage {
    fn default() -> Self {
        Self([0; NAMES.len()])
    }
}

impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        NAMES.iter().zip(self.0).try_for_each(|(name, count)| writeln!(f, "{count:>10} {name}"))
    }
}
